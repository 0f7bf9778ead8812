"""What both drivers know about the axes that windows sweep."""

cimport numpy as cnp

from tenprim._kernels.abi.windows cimport Sweep
from tenprim._ops.layout.borders cimport Span


cdef inline Sweep sweep_of(cnp.ndarray source, int axis, object given):
    """From a Sweep of geometry.py, or None for an axis that has no windows."""
    cdef Sweep sweep = Sweep(cnp.PyArray_DIM(source, axis), 1, 1, 1, 0, cnp.PyArray_STRIDE(source, axis))
    if given is not None:
        sweep.window, sweep.dilation, sweep.before = given[1], given[3], given[4]
        sweep.stride = given[2] if given[6] > 1 else 1
    return sweep


cdef inline Py_ssize_t needs(const Sweep* sweep, Py_ssize_t outputs) noexcept nogil:
    return (outputs - 1) * sweep.stride + (sweep.window - 1) * sweep.dilation + 1


cdef inline Span span_under(
    const Sweep* sweep, Py_ssize_t first, Py_ssize_t outputs, Py_ssize_t buffer_stride
) noexcept nogil:
    cdef Py_ssize_t start = first * sweep.stride - sweep.before
    return Span(start, needs(sweep, outputs), sweep.length, sweep.step, buffer_stride)


cdef inline Py_ssize_t repeat_offsets(
    Py_ssize_t* offsets, Py_ssize_t count, Py_ssize_t times, Py_ssize_t step
) noexcept nogil:
    """Extend a list of offsets along a slower axis, and return its new length."""
    cdef Py_ssize_t time, i
    for time in range(1, times):
        for i in range(count):
            offsets[time * count + i] = offsets[i] + time * step
    return count * times
