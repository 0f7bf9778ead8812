cimport numpy as cnp

from tenprim._kernels.abi.maps cimport MapKernel
from tenprim._ops.map.engine cimport Blend, MapJob
from tenprim._ops.tiling cimport MAX_OPERANDS, Axis, add_axis
from tenprim._runtime.dtypes cimport DTYPES, storage_of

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
cdef cnp.ndarray apart_from(cnp.ndarray out, cnp.ndarray source, str operation)
cpdef check_cast(int result, cnp.ndarray out, str operation)
cdef int start_copy(MapJob* job, cnp.ndarray target, cnp.ndarray source, int via) except -1
cpdef copy_into(cnp.ndarray target, cnp.ndarray source, int via=*)
cdef cnp.ndarray empty_like(cnp.ndarray model, int code, bint keep_order, str operation)
cpdef cnp.ndarray copy_as(cnp.ndarray source, int code, bint keep_order, str operation)
cdef object compare_beyond_range(Elementwise operation, object a, object b, int beyond, object out)


cdef inline int number_code(object value) noexcept:
    """-1 unless it is a Python number."""
    if type(value) is float:
        return PYTHON_FLOAT
    return PYTHON_INT if type(value) is int else PYTHON_COMPLEX if type(value) is complex else -1


cdef inline void add_copied_axis(
    MapJob* job, Py_ssize_t extent, Py_ssize_t target, Py_ssize_t source
) noexcept:
    """One that carries on from the last is merged at once, so a dense copy leaves nothing to plan."""
    cdef Axis* last = &job.space.axes[max(job.space.ndim - 1, 0)]
    cdef Py_ssize_t[MAX_OPERANDS] strides = [target, source, 0, 0]
    if job.space.ndim and last.stride[0] * last.extent == target and last.stride[1] * last.extent == source:
        last.extent = last.tile = last.extent * extent
    else:
        add_axis(&job.space, extent, strides)


cdef inline bint is_readable(cnp.ndarray x, int code) noexcept:
    """Whether kernels for this dtype can read x where it lies."""
    return storage_of(x) == code and cnp.PyArray_ISALIGNED(x)


cdef inline cnp.ndarray readable(cnp.ndarray x, int code, str operation):
    return x if is_readable(x, code) else copy_as(x, code, True, operation)
