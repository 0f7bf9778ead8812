"""A convolution as one contraction, whose first operand is the windows of an image."""

cimport numpy as cnp

from tenprim._kernels.abi.windows cimport Sweep
from tenprim._ops.contract.dispatch cimport (
    Semiring, add_free_axis, add_summed_axis, contract, semiring_of, start_job,
)
from tenprim._ops.contract.plan cimport ContractJob
from tenprim._ops.copies cimport readable
from tenprim._ops.tiling cimport MAX_OPERANDS
from tenprim._ops.window.sweeps cimport needs, sweep_of
from tenprim._runtime.arrays cimport dtype_code

import numpy as np

from tenprim._ops.layout.borders import pad_into
from tenprim._ops.window.engine import channels_are_last, new_images

cnp.import_array()


cdef inline void add_output_axis(
    ContractJob* job, Py_ssize_t extent, Py_ssize_t out, Py_ssize_t x, Py_ssize_t w, Py_ssize_t bias
) noexcept:
    cdef Py_ssize_t[MAX_OPERANDS] strides = [out, x, w, bias]
    add_free_axis(job, extent, strides)


cdef bint serves_as_it_is(cnp.ndarray out, cnp.ndarray x, tuple sweeps, bint last) except -1:
    cdef Sweep sweep
    cdef bint pointwise = True
    cdef int axis
    for axis in range(2, cnp.PyArray_NDIM(x)):
        sweep = sweep_of(x, axis, sweeps[axis - 2])
        if sweep.before or needs(&sweep, cnp.PyArray_DIM(out, axis)) > sweep.length:
            return False
        pointwise &= sweep.window == 1
    return pointwise or channels_are_last(x) == last


cdef object padded(x, tuple axes, bint last, str name):
    """A copy of all that lies under the windows, with its channels last or first."""
    result = new_images((*x.shape[:2], *[a.needs(a.outputs) for a in axes]), x.dtype, last, name)
    order = (0, *range(2, x.ndim), 1) if last else range(x.ndim)
    before = [axes[i - 2].before if i > 1 else 0 for i in order]
    pad_into(result.transpose(order), x.transpose(order), before, np.zeros((), x.dtype))
    return result


def convolve(
    cnp.ndarray weights, cnp.ndarray b: Tensor | None, dtype, bint last, epilogue, str name,
    cnp.ndarray out, cnp.ndarray x, tuple sweeps,
):
    """Weights are (group, output channel, input channel, *taps). x is read with channels `last` or first."""
    cdef Semiring semiring = semiring_of(None, name)
    cdef int code = dtype_code(dtype, name), axis
    cdef ContractJob job
    cdef Sweep sweep
    if not serves_as_it_is(out, x, sweeps, last):
        x = padded(readable(x, code, name), sweeps, last, name)
    cdef const Py_ssize_t* w = <const Py_ssize_t*>cnp.PyArray_STRIDES(weights)
    cdef Py_ssize_t outputs = cnp.PyArray_DIM(weights, 1), inputs = cnp.PyArray_DIM(weights, 2)
    cdef Py_ssize_t bias = 0 if b is None else cnp.PyArray_STRIDE(b, 0), channel = cnp.PyArray_STRIDE(out, 1)
    start_job(&job, semiring, code, x, weights)
    add_summed_axis(&job, inputs, cnp.PyArray_STRIDE(x, 1), w[2])
    add_output_axis(&job, outputs, channel, 0, w[1], bias)
    add_output_axis(
        &job, cnp.PyArray_DIM(weights, 0), outputs * channel, inputs * cnp.PyArray_STRIDE(x, 1), w[0],
        outputs * bias,
    )
    for axis in range(cnp.PyArray_NDIM(x) - 1, 1, -1):
        sweep = sweep_of(x, axis, sweeps[axis - 2])
        add_summed_axis(&job, sweep.window, sweep.step * sweep.dilation, w[axis + 1])
        add_output_axis(
            &job, cnp.PyArray_DIM(out, axis), cnp.PyArray_STRIDE(out, axis), sweep.step * sweep.stride, 0, 0
        )
    add_output_axis(&job, cnp.PyArray_DIM(x, 0), cnp.PyArray_STRIDE(out, 0), cnp.PyArray_STRIDE(x, 0), 0, 0)
    contract(&job, semiring, code, out, x, weights, b, epilogue)
