cimport numpy as cnp

from tenprim._kernels.abi.maps cimport MapKernel
from tenprim._ops.map.engine cimport Blend
from tenprim._ops.tiling cimport MAX_OPERANDS
from tenprim._runtime.dtypes cimport DTYPES

# Python numbers follow the dtypes' codes.
cdef enum:
    PYTHON_INT = DTYPES
    PYTHON_FLOAT
    PYTHON_COMPLEX
    INPUT_KINDS


cdef class Loop:
    cdef MapKernel kernel
    cdef MapKernel guard
    cdef int[MAX_OPERANDS] dtypes
    cdef int[MAX_OPERANDS] computed
    cdef bint plain  # the arrays' own dtypes are the kernel's
    cdef int widest  # bytes of an element, at any step
    cdef int element_bytes  # of the result and the arrays together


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
cdef object compare_beyond_range(Elementwise operation, object a, object b, int beyond, object out)


cdef inline int number_code(object value) noexcept:
    """-1 unless it is a Python number."""
    if type(value) is float:
        return PYTHON_FLOAT
    return PYTHON_INT if type(value) is int else PYTHON_COMPLEX if type(value) is complex else -1
