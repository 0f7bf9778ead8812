"""softmax and the norms: a reduction over some axes, and then a pass that applies it."""

cimport cython
cimport numpy as cnp
from libc.float cimport DBL_MAX

from tenprim._ops.copies cimport apart_from, copy_as, copy_into, empty_like
from tenprim._ops.reduce.dispatch cimport Method, Reduction, axis_mask, reduction_named
from tenprim._ops.reduce.engine cimport run_reduce
from tenprim._ops.reduce.plan cimport BIAS, OUT, SOURCE, WEIGHT, ReduceJob, start_job
from tenprim._ops.results cimport fact, writable
from tenprim._ops.shapes cimport Shape, broadcast_stride, shape_of
from tenprim._ops.staging cimport conversion, operand_of
from tenprim._ops.tiling cimport MAX_OPERANDS, add_axis, volume
from tenprim._runtime.arrays cimport (
    axis_index, dtype_code, given_output, scalar_if_0d, share_elements, take_array,
)
from tenprim._runtime.dtypes cimport FLOAT32, FLOAT64, code_of, is_inexact, storage_of
from tenprim._runtime.memory cimport new_array

import numbers

import numpy as np

from tenprim._ops.reduce.rules import Rule
from tenprim._ops.rows import Fusion, row
from tenprim.errors import ArgumentTypeError, ValidationError
from tenprim.traits.tensor import ArrayLike, Axes, Tensor

cnp.import_array()

__all__ = ["batch_norm", "layer_norm", "log_softmax", "rms_norm", "softmax"]

cdef Reduction SOFTMAX = Reduction(
    "softmax", Rule("exponentials", "floating", None, "softmax", 6, 2, "exponential")
)
cdef Reduction LOG_SOFTMAX = Reduction(
    "log_softmax", Rule("exponentials", "floating", None, "log_softmax", 7, 4, "affine")
)
cdef Reduction LAYER_NORM = Reduction(
    "layer_norm", Rule("moments", "floating", None, "standard", 3, 2, "affine")
)
cdef Reduction RMS_NORM = Reduction("rms_norm", Rule("moments", "floating", None, "rms", 3, 2, "affine"))
cdef Reduction BATCH_NORM = Reduction(
    "batch_norm", Rule("moments", "floating", None, "standard", 3, 1, "affine", per_channel=True)
)
cdef cnp.ndarray NO_WEIGHT = np.ones((), np.float32), NO_BIAS = np.full((), -0.0, np.float32)


cdef cnp.ndarray parameter(
    object value, str argument, cnp.ndarray x, unsigned long long axes, str operation
):
    """An array that broadcasts to some axes of x, or None."""
    if value is None:
        return None
    cdef cnp.ndarray array = take_array(value, operation, argument)
    cdef int axis, place = cnp.PyArray_NDIM(array)
    cdef bint fits = True
    for axis in range(cnp.PyArray_NDIM(x) - 1, -1, -1):
        if axes >> axis & 1 and place:
            place -= 1
            fits &= cnp.PyArray_DIM(array, place) in (1, cnp.PyArray_DIM(x, axis))
    if place or not fits:
        expected = tuple([n for i, n in enumerate((<object>x).shape) if axes >> i & 1])
        raise ValidationError(
            f"{operation}: {argument} has shape {(<object>array).shape}; expected {expected}"
        )
    return array


cdef int promoted(cnp.ndarray x, tuple parameters, tuple values, str operation) except -2:
    """The dtype that x and its parameters promote to, or -1 if they leave it to x."""
    for array in parameters:
        if array is not None and code_of(<cnp.ndarray>array) != code_of(x):
            break
    else:
        return -1
    given = [
        value if type(value) in (int, float) else array
        for array, value in zip(parameters, values) if array is not None
    ]
    cdef int code = dtype_code(np.result_type(x, *given), operation)
    return code if is_inexact(code) else -1


cdef double checked_eps(object eps, str operation) except? -1:
    if not (type(eps) is float or isinstance(eps, numbers.Real)):
        raise ArgumentTypeError(f"{operation}: eps is {eps!r}; expected a real number")
    if not 0 <= (eps if type(eps) is int else float(eps)) <= DBL_MAX:
        raise ValidationError(f"{operation}: eps is {eps}; expected a finite number, at least 0")
    return eps


cdef cnp.ndarray unshared(cnp.ndarray array, cnp.ndarray out, str operation):
    if array is None or not share_elements(array, out):
        return array
    return copy_as(array, code_of(array), True, operation)


@cython.final
@cython.no_gc
@cython.freelist(2)
cdef class Checked:
    """A call's arguments, once they have passed."""

    cdef cnp.ndarray x, weight, bias
    cdef tuple moments
    cdef unsigned long long reduced
    cdef int requested
    cdef double eps


cdef Checked checked(Reduction reduction, x, axis, weight=None, bias=None, eps=0.0, mean=None, var=None):
    cdef str name = reduction.name
    cdef Checked call = Checked.__new__(Checked)
    cdef unsigned long long axes
    call.x = take_array(x, name, "x")
    if reduction is BATCH_NORM:
        axes = 1ULL << axis_index(axis, cnp.PyArray_NDIM(call.x), name)
        call.reduced = ~axes
    else:
        call.reduced = axes = axis_mask(axis, cnp.PyArray_NDIM(call.x), name)
    if (mean is None) != (var is None):
        raise ValidationError(f"{name}: only one of mean and var is given; expected both or neither")
    if mean is not None:
        call.moments = parameter(mean, "mean", call.x, axes, name), parameter(var, "var", call.x, axes, name)
    call.weight = parameter(weight, "weight", call.x, axes, name)
    call.bias = parameter(bias, "bias", call.x, axes, name)
    call.requested = -1 if weight is bias is mean is None else promoted(
        call.x, (call.weight, call.bias) + (call.moments or ()), (weight, bias, mean, var), name
    )
    call.eps = checked_eps(eps, name)
    return call


cdef object normalise(Reduction reduction, Checked call, object out):
    cdef str name = reduction.name
    cdef cnp.ndarray x = call.x, weight = call.weight, bias = call.bias, result, given
    cdef unsigned long long reduced = call.reduced
    cdef Method method = reduction.find_method(storage_of(x), call.requested, -1)
    cdef Shape whole
    if out is None:
        result = empty_like(x, method.result, True, name)
    else:
        shape_of(x, &whole)
        result = writable(out, &whole, method.result, name)
        x = apart_from(result, x, name)
        method = reduction.find_method(storage_of(x), call.requested, -1)
        weight, bias = unshared(weight, result, name), unshared(bias, result, name)

    if method.raw == FLOAT32 and call.eps and not 2.0 ** -126 <= call.eps <= 2.0 ** 126:
        method = reduction.find_method(storage_of(x), FLOAT64, -1)

    cdef ReduceJob job
    start_job(&job, &method.reducer)
    job.eps = call.eps
    job.weighted = weight is not None or bias is not None or call.moments is not None
    weight = NO_WEIGHT if weight is None else weight
    bias = NO_BIAS if bias is None else bias
    cdef unsigned long long varying = ~reduced if method.reducer.absorb else reduced
    cdef Py_ssize_t[MAX_OPERANDS] strides
    cdef int axis, passed = 0
    for axis in range(cnp.PyArray_NDIM(x) - 1, -1, -1):
        strides[OUT] = cnp.PyArray_STRIDE(result, axis)
        strides[SOURCE] = cnp.PyArray_STRIDE(x, axis)
        strides[WEIGHT] = strides[BIAS] = 0
        if varying >> axis & 1:
            passed += 1
            strides[WEIGHT] = broadcast_stride(weight, cnp.PyArray_NDIM(weight) - passed)
            strides[BIAS] = broadcast_stride(bias, cnp.PyArray_NDIM(bias) - passed)
        add_axis(&job.reduced if reduced >> axis & 1 else &job.kept, cnp.PyArray_DIM(x, axis), strides)

    cdef Py_ssize_t[2] shape = [2, volume(&job.kept)]
    job.divisor = volume(&job.reduced)
    if shape[1] and job.divisor:
        job.source = operand_of(x, method.loading)
        job.out = operand_of(result, conversion(method.raw, method.result, storage_of(result)))
        if job.weighted:
            job.weight = operand_of(weight, conversion(storage_of(weight), method.raw, method.raw))
            job.bias = operand_of(bias, conversion(storage_of(bias), method.raw, method.raw))
        if call.moments is not None:
            given = new_array(2, shape, NULL, method.raw, name)
            copy_into(given[0], call.moments[0])
            copy_into(given[1], call.moments[1])
            job.moments = cnp.PyArray_BYTES(given)
        run_reduce(&job)
    return scalar_if_0d(result) if out is None else given_output(out)


def _infer(name, x, axis, weight=None, bias=None, eps=0.0, mean=None, var=None):
    cdef Reduction reduction = reduction_named(name)
    cdef Checked call = checked(reduction, x, axis, weight, bias, eps, mean, var)
    cdef Shape shape
    shape_of(call.x, &shape)
    return fact(&shape, reduction.find_method(code_of(call.x), call.requested, -1).result)


def _norm(tensors, summary, *samples):
    return row(
        "norms", tensors=tensors, infer=_infer, samples=samples, chunks=("norm", summary),
        fusion=Fusion.NORM, flops=lambda result: result.size,
    )


@_norm("x", "exponentials", "x, 0", "x, 1")
def softmax(x: ArrayLike, axis: Axes = -1, *, out: Tensor | None = None) -> Tensor:
    """`exp(x) / sum(exp(x))` over some axes, with no overflow on the way.

    A slice whose largest value is not finite gives NaN throughout.

    Parameters
    ----------
    x : array_like
        Real numbers.
    axis : int or tuple of int or None, default -1
        The axes to normalise over; None for all.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.

    Returns
    -------
    ndarray
        With the shape of `x`. Bools and integers give float64.

    Raises
    ------
    AxisError
        If an axis is out of range.
    ArgumentTypeError
        If `x` is complex.
    ValidationError
        If `out` does not fit the result.

    Examples
    --------
    >>> tp.softmax([[0.0, 0.0], [1000.0, -np.inf]])
    array([[0.5, 0.5],
           [1. , 0. ]])
    """
    return normalise(SOFTMAX, checked(SOFTMAX, x, axis), out)


@_norm("x", "log exponentials", "x, 0", "x, 1")
def log_softmax(x: ArrayLike, axis: Axes = -1, *, out: Tensor | None = None) -> Tensor:
    """`x - logsumexp(x)` over some axes, accurate however near 0 a result is.

    Parameters
    ----------
    x : array_like
        Real numbers.
    axis : int or tuple of int or None, default -1
        The axes to normalise over; None for all.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.

    Returns
    -------
    ndarray
        With the shape of `x`. Bools and integers give float64.

    Raises
    ------
    AxisError
        If an axis is out of range.
    ArgumentTypeError
        If `x` is complex.
    ValidationError
        If `out` does not fit the result.

    Examples
    --------
    >>> tp.log_softmax([0.0, -50.0])
    array([-1.92874985e-22, -5.00000000e+01])
    """
    return normalise(LOG_SOFTMAX, checked(LOG_SOFTMAX, x, axis), out)


@_norm("x weight bias", "moments", "x, y[0]", "x, y[0], z[0]")
def layer_norm(
    x: ArrayLike, weight: ArrayLike | None = None, bias: ArrayLike | None = None, *, axis: Axes = -1,
    eps: float = 1e-5, out: Tensor | None = None,
) -> Tensor:
    """`(x - mean) / sqrt(var + eps) * weight + bias` over some axes.

    The variance divides by the count. A slice whose data are not all finite gives NaN
    throughout.

    Parameters
    ----------
    x : array_like
        Real numbers.
    weight, bias : array_like, optional
        Each broadcasts to the shape of the normalised axes, in the order that `x` has them.
    axis : int or tuple of int or None, default -1
        The axes to normalise over; None for all.
    eps : float, default 1e-5
        Added under the root. It must be finite, and at least 0.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.

    Returns
    -------
    ndarray
        With the shape of `x`, in the inputs' promoted dtype, or float64 if that is no
        float.

    Raises
    ------
    AxisError
        If an axis is out of range.
    ArgumentTypeError
        If an input is complex.
    ValidationError
        If `weight`, `bias` or `out` does not fit, or `eps` is out of range.

    Examples
    --------
    >>> tp.layer_norm([[1.0, 3.0], [10.0, 50.0]], bias=[0.0, 5.0]).round(3)
    array([[-1.,  6.],
           [-1.,  6.]])
    """
    return normalise(LAYER_NORM, checked(LAYER_NORM, x, axis, weight, bias, eps), out)


@_norm("x weight", "mean square", "x, y[0]")
def rms_norm(
    x: ArrayLike, weight: ArrayLike | None = None, *, axis: Axes = -1, eps: float = 1e-5,
    out: Tensor | None = None,
) -> Tensor:
    """`x / sqrt(mean(x**2) + eps) * weight` over some axes.

    Parameters
    ----------
    x : array_like
        Real numbers.
    weight : array_like, optional
        It broadcasts to the shape of the normalised axes, in the order that `x` has them.
    axis : int or tuple of int or None, default -1
        The axes to normalise over; None for all.
    eps : float, default 1e-5
        Added under the root. It must be finite, and at least 0.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.

    Returns
    -------
    ndarray
        With the shape of `x`, in the inputs' promoted dtype, or float64 if that is no
        float.

    Raises
    ------
    AxisError
        If an axis is out of range.
    ArgumentTypeError
        If an input is complex.
    ValidationError
        If `weight` or `out` does not fit, or `eps` is out of range.

    Examples
    --------
    >>> tp.rms_norm([1.0, 7.0]).round(3)
    array([0.2, 1.4])
    """
    return normalise(RMS_NORM, checked(RMS_NORM, x, axis, weight, None, eps), out)


@_norm("x mean var weight bias", "channel moments", "x", "x, y[0], z[0], y[1], z[1]")
def batch_norm(
    x: ArrayLike, mean: ArrayLike | None = None, var: ArrayLike | None = None,
    weight: ArrayLike | None = None, bias: ArrayLike | None = None, *, axis: int = 1, eps: float = 1e-5,
    out: Tensor | None = None,
) -> Tensor:
    """`(x - mean) / sqrt(var + eps) * weight + bias`, with one of each for every channel.

    Parameters
    ----------
    x : array_like
        Real numbers.
    mean, var : array_like, optional
        One value for each channel. Give both, or neither for those of `x` over all of its
        other axes, with a variance that divides by the count.
    weight, bias : array_like, optional
        One value for each channel.
    axis : int, default 1
        The axis of channels.
    eps : float, default 1e-5
        Added under the root. It must be finite, and at least 0.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.

    Returns
    -------
    ndarray
        With the shape of `x`, in the inputs' promoted dtype, or float64 if that is no
        float.

    Raises
    ------
    AxisError
        If an axis is out of range.
    ArgumentTypeError
        If an input is complex.
    ValidationError
        If only one of `mean` and `var` is given, a shape does not fit, or `eps` is out of
        range.

    Examples
    --------
    >>> x = np.array([[1.0, 10.0], [3.0, 50.0]])
    >>> tp.batch_norm(x).round(3)
    array([[-1., -1.],
           [ 1.,  1.]])
    >>> tp.batch_norm(x, mean=[1.0, 0.0], var=[4.0, 100.0], eps=0).round(3)
    array([[0., 1.],
           [1., 5.]])
    """
    return normalise(BATCH_NORM, checked(BATCH_NORM, x, axis, weight, bias, eps, mean, var), out)
