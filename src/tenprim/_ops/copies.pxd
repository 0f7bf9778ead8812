cimport numpy as cnp
from cpython.ref cimport PyObject

from tenprim._ops.map.engine cimport MapJob
from tenprim._ops.shapes cimport Shape
from tenprim._ops.tiling cimport MAX_OPERANDS, Axis, add_axis
from tenprim._runtime.dtypes cimport storage_of

cdef cnp.ndarray new_like(const Shape* shape, PyObject** inputs, int count, int code, str operation)
cdef bint run_over(MapJob* job, cnp.ndarray model, PyObject** arrays) except -1
cdef cnp.ndarray apart_from(cnp.ndarray out, cnp.ndarray source, str operation)
cdef int start_copy(MapJob* job, cnp.ndarray target, cnp.ndarray source, int via) except -1
cpdef copy_into(cnp.ndarray target, cnp.ndarray source, int via=*)
cdef cnp.ndarray empty_like(cnp.ndarray model, int code, bint keep_order, str operation)
cpdef cnp.ndarray copy_as(cnp.ndarray source, int code, bint keep_order, str operation)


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
