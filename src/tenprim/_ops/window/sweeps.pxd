"""What the drivers know about the axes that windows sweep."""

cimport numpy as cnp
from libc.stdint cimport uint8_t

from tenprim._kernels.abi.windows cimport Sweep
from tenprim._ops.layout.borders cimport Span, copy_padded
from tenprim._ops.staging cimport Operand

cdef enum:
    MOST_SWEEPS = 5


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


cdef inline Sweep in_buffer(const Sweep* sweep, Py_ssize_t outputs, Py_ssize_t step) noexcept nogil:
    """The axis of a padded copy of the input under so many outputs.

    Where a stride or a dilation would leave most of it unread, it holds one run of inputs for each tap.
    So it is never more than twice as long as what the windows read.
    """
    cdef Py_ssize_t length = needs(sweep, outputs), read = sweep.window * outputs
    if length > read * min(sweep.window, 2):
        return Sweep(read, sweep.window, 1, outputs, 0, step)
    return Sweep(length, sweep.window, sweep.stride, sweep.dilation, 0, step)


cdef inline void copy_under(
    int ndim, const Sweep* sweeps, const Py_ssize_t* first, const Py_ssize_t* outputs, const Sweep* copies,
    char* buffer, const uint8_t[::1] view, const Operand* source, Py_ssize_t offset, const char* padding,
) noexcept nogil:
    """Copy the input under a box of outputs. A copy's axis steps as the source's does, or has runs."""
    cdef Span[MOST_SWEEPS] spans
    cdef Py_ssize_t runs = 1, run, rest, tap, shift, phase, stride, at
    cdef bint[MOST_SWEEPS] has_runs
    cdef char* target
    cdef int i
    for i in range(ndim):
        spans[i] = span_under(&sweeps[i], first[i], outputs[i], copies[i].step)
        has_runs[i] = copies[i].stride != sweeps[i].stride or copies[i].dilation != sweeps[i].dilation
        runs *= sweeps[i].window if has_runs[i] else 1
    for run in range(runs):
        rest, at, target = run, offset, buffer
        for i in range(ndim):
            if not has_runs[i]:
                continue
            tap, rest = rest % sweeps[i].window, rest // sweeps[i].window
            shift, stride = tap * sweeps[i].dilation - sweeps[i].before, sweeps[i].stride
            phase = (shift % stride + stride) % stride
            at += phase * sweeps[i].step
            target += tap * copies[i].dilation * copies[i].step
            spans[i] = Span(
                first[i] + (shift - phase) // stride, outputs[i],
                (sweeps[i].length - phase + stride - 1) // stride, sweeps[i].step * stride, copies[i].step,
            )
        copy_padded(ndim, spans, target, view, source, at, padding)


cdef inline Py_ssize_t repeat_offsets(
    Py_ssize_t* offsets, Py_ssize_t count, Py_ssize_t times, Py_ssize_t step
) noexcept nogil:
    """Extend a list of offsets along a slower axis, and return its new length."""
    cdef Py_ssize_t time, i
    for time in range(1, times):
        for i in range(count):
            offsets[time * count + i] = offsets[i] + time * step
    return count * times
