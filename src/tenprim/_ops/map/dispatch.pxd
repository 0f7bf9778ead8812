cimport numpy as cnp

from tenprim._kernels.abi cimport MapKernel
from tenprim._ops.map.engine cimport Blend
from tenprim._ops.tiling cimport MAX_OPERANDS


cdef class Loop:
    cdef MapKernel kernel
    cdef MapKernel guard
    cdef int[MAX_OPERANDS] dtypes
    cdef int[MAX_OPERANDS] computed
    cdef bint plain  # the inputs' own dtypes are the kernel's


cdef class Elementwise:
    cdef readonly object row
    cdef str name
    cdef tuple arguments
    cdef int arity
    cdef double cost
    cdef list loops
    cdef dict requested_loops

    cdef Loop find_loop(self, const int* codes, object dtype)


cdef cnp.ndarray run_loop(Elementwise operation, Loop loop, list inputs, object out, const Blend* blend)
cpdef object apply(Elementwise operation, object a, object b, object c, object out, object dtype)
cdef cnp.ndarray apart_from(cnp.ndarray out, cnp.ndarray source, str operation)
cpdef check_cast(int result, cnp.ndarray out, str operation)
cpdef copy_into(cnp.ndarray target, cnp.ndarray source, int via=*)
cdef cnp.ndarray empty_like(cnp.ndarray model, int code, bint keep_order, str operation)
cpdef cnp.ndarray copy_as(cnp.ndarray source, int code, bint keep_order, str operation)
