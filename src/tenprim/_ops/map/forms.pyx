"""The elementwise functions that have arguments of their own."""

cimport numpy as cnp

from tenprim._ops.copies cimport copy_as, copy_into
from tenprim._ops.map.dispatch cimport Elementwise, apply
from tenprim._ops.results cimport checked_output
from tenprim._runtime.arrays cimport (
    as_dtype, coincide, dtype_code, given_output, scalar_if_0d, share_elements, take_array,
)
from tenprim._runtime.dtypes cimport code_of, is_complex, is_inexact, is_integer
from tenprim._runtime.recording cimport is_recorded

from typing import Literal

import numpy as np

from tenprim._kernels.dtypes import ALL
from tenprim._ops.map.declaring import elementwise, infer_elementwise
from tenprim._ops.rows import ROWS, Fusion, like, row
from tenprim._runtime.arguments import flag
from tenprim._runtime.constants import constant_buffer, freeze
from tenprim.errors import ArgumentTypeError, ValidationError
from tenprim.traits.operators import TypedFact
from tenprim.traits.tensor import ArrayLike, DTypeLike, Tensor

cnp.import_array()

__all__ = ["ascontiguousarray", "astype", "clip", "constant", "gelu", "leaky_relu", "pow", "power"]

cdef Elementwise between = Elementwise("clip")
cdef Elementwise unbounded = Elementwise("positive", "clip", ("a",))
cdef Elementwise at_least = Elementwise("maximum", "clip", ("a", "min"))
cdef Elementwise at_most = Elementwise("minimum", "clip", ("a", "max"))
cdef Elementwise exact_gelu = Elementwise("gelu"), tanh_gelu = Elementwise("gelu_tanh", "gelu")
cdef Elementwise leaking = Elementwise("leaky_relu")
cdef Elementwise general_power = Elementwise("pow")
cdef dict simple_powers = {
    exponent: Elementwise(name, "pow", ("x1",))
    for exponent, name in ((2, "square"), (1, "positive"), (-1, "reciprocal"), (0.5, "sqrt"))
}
cdef dict real_powers = {
    exponent: Elementwise(name, "pow", ("x1",))
    for exponent, name in ((3, "cube"), (4, "fourth_power"), (-2, "inverse_square"), (-3, "inverse_cube"))
}


cdef inline int operand_code(object x) except -1:
    """The dtype of an array or a recorder."""
    return dtype_code(x.dtype, "") if is_recorded(x) else code_of(<cnp.ndarray>x)


@elementwise("pow")
def pow(
    x1: ArrayLike, x2: ArrayLike, /, out: Tensor | None = None, *, dtype: DTypeLike | None = None,
) -> Tensor:
    """`x1 ** x2`.

    For a float `x1`, a Python-number exponent of 2, 1, -1 or 0.5 gives `square`, a copy,
    `reciprocal` or `sqrt`. For a real one, 3, 4, -2 and -3 multiply and divide, within 3 ULP.

    Parameters
    ----------
    x1, x2 : array_like
        The bases and the exponents, which broadcast together.
    out : ndarray, optional
        Where to write the result. The inputs must broadcast to its shape.
    dtype : dtype, optional
        The dtype to compute in.

    Returns
    -------
    ndarray
        In the inputs' promoted dtype. Integers wrap.

    Raises
    ------
    ValidationError
        If an integer has a negative integer exponent, the shapes do not broadcast, or `out`
        does not fit.
    """
    if type(x2) in (int, float) and (x2 in simple_powers or x2 in real_powers) and type(x1) is not int:
        if not is_recorded(x1):
            x1 = take_array(x1, "pow", "x1")
        code = operand_code(x1)
        if x2 in real_powers:
            if dtype is None and is_inexact(code) and not is_complex(code):
                return apply(<Elementwise>real_powers[x2], x1, None, None, out, None)
        elif is_inexact(code):
            return apply(<Elementwise>simple_powers[x2], x1, None, None, out, dtype)
    return apply(general_power, x1, x2, None, out, dtype)


power = pow


@elementwise("gelu")
def gelu(
    x: ArrayLike, approximate: Literal["none", "tanh"] = "none", *, out: Tensor | None = None,
    dtype: DTypeLike | None = None,
) -> Tensor:
    """`x` times the standard normal distribution's mass below `x`.

    Parameters
    ----------
    x : array_like
        Real numbers.
    approximate : {"none", "tanh"}, default "none"
        With "tanh", the result is `x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 *
        x**3)))`.
    out : ndarray, optional
        Where to write the result. The inputs must broadcast to its shape.
    dtype : dtype, optional
        The dtype to compute in.

    Returns
    -------
    ndarray
        In the smallest float dtype that holds `x`.

    Raises
    ------
    ArgumentTypeError
        If `x` is complex.
    ValidationError
        If `approximate` is unknown, or `out` does not fit.

    Examples
    --------
    >>> tp.gelu([-1.0, 0.0, 1.0]).round(4)
    array([-0.1587,  0.    ,  0.8413])
    """
    if type(approximate) is not str or approximate not in ("none", "tanh"):
        raise ValidationError(f"gelu: approximate is {approximate!r}; expected 'none' or 'tanh'")
    return apply(exact_gelu if approximate == "none" else tanh_gelu, x, None, None, out, dtype)


@elementwise("leaky_relu")
def leaky_relu(
    x: ArrayLike, negative_slope: ArrayLike = 0.01, *, out: Tensor | None = None,
    dtype: DTypeLike | None = None,
) -> Tensor:
    """`x` where it is positive, and `x * negative_slope` elsewhere.

    Parameters
    ----------
    x : array_like
        Real numbers.
    negative_slope : array_like, default 0.01
        It broadcasts with `x`, so each channel may have its own.
    out : ndarray, optional
        Where to write the result. The inputs must broadcast to its shape.
    dtype : dtype, optional
        The dtype to compute in.

    Returns
    -------
    ndarray
        In the float dtype that `x * negative_slope` would have.

    Raises
    ------
    ArgumentTypeError
        If an input is complex.
    ValidationError
        If the shapes do not broadcast, or `out` does not fit.

    Examples
    --------
    >>> tp.leaky_relu([-2.0, 3.0], 0.25)
    array([-0.5,  3. ])
    """
    return apply(leaking, x, negative_slope, None, out, dtype)


@elementwise("clip", "a a_min a_max min max")
def clip(
    a: ArrayLike, a_min: ArrayLike | None = None, a_max: ArrayLike | None = None, out: Tensor | None = None,
    *, min: ArrayLike | None = None, max: ArrayLike | None = None,
) -> Tensor:
    """`minimum(max, maximum(min, a))`. NaN propagates, from a bound too.

    Parameters
    ----------
    a : array_like
        Real numbers.
    a_min, a_max : array_like, optional
        The bounds, which broadcast with `a`. None is no bound.
    out : ndarray, optional
        Where to write the result. The inputs must broadcast to its shape.
    min, max : array_like, optional
        Other names for `a_min` and `a_max`.

    Returns
    -------
    ndarray
        In the inputs' promoted dtype.

    Raises
    ------
    ArgumentTypeError
        If an input is complex.
    ValidationError
        If a bound is given under both names, the shapes do not broadcast, or `out` does not
        fit.
    """
    if (min is not None and a_min is not None) or (max is not None and a_max is not None):
        raise ValidationError("clip: a bound is given under both of its names")
    low = a_min if min is None else min
    high = a_max if max is None else max
    array = a if is_recorded(a) else take_array(a, "clip", "a")
    if is_integer(operand_code(array)):
        # As in NumPy, a Python integer past the dtype's range is no bound at all.
        limits = np.iinfo(array.dtype)
        if type(low) is int and low < limits.min:
            low = None
        if type(high) is int and high > limits.max:
            high = None
    if high is None:
        return apply(unbounded if low is None else at_least, array, low, None, out, None)
    if low is None:
        return apply(at_most, array, high, None, out, None)
    return apply(between, array, low, high, out, None)


cdef object cast_into(cnp.ndarray array, int code, object out, str operation):
    cdef cnp.ndarray target = checked_output(out, (<object>array).shape, -1, operation)
    if code_of(target) != code:
        raise ArgumentTypeError(
            f"{operation}: out has dtype {target.dtype}; expected {ALL[code]}"
        )
    if share_elements(target, array) and not (
        coincide(target, array) and cnp.PyArray_BYTES(target) == cnp.PyArray_BYTES(array)
    ):
        array = copy_as(array, code_of(array), True, operation)
    copy_into(target, array)
    return given_output(out)


cdef cnp.ndarray with_byte_order(cnp.ndarray result, cnp.dtype dtype):
    """A fresh result, in the byte order that `dtype` asks for."""
    if cnp.PyArray_ISNBO(dtype.byteorder):
        return result
    cdef cnp.ndarray swapped = np.empty_like(result, dtype)
    copy_into(swapped, result)
    return swapped


@row(
    "layout", tensors="x", infer=infer_elementwise, samples=("x, 'float32'",), chunks=("elementwise",),
    stands_for="numpy.astype",
)
def astype(x: ArrayLike, dtype: DTypeLike, /, *, copy: bool = True, out: Tensor | None = None) -> Tensor:
    """`x` cast to another dtype.

    A float becomes an integer by truncating and saturating, and NaN becomes 0. A complex
    number becomes a real one by losing its imaginary part.

    Parameters
    ----------
    x : array_like
        The values.
    dtype : dtype
        The dtype to cast to.
    copy : bool, default True
        If False, an array that already has `dtype` is returned as it is.
    out : ndarray, optional
        Where to write the result. It must have the shape of `x`, and `dtype`.

    Returns
    -------
    ndarray
        With the shape of `x`.

    Raises
    ------
    ArgumentTypeError
        If `dtype` is not supported, or `out` has another.
    ValidationError
        If `out` does not fit the result.
    """
    copy = copy if type(copy) is bool else flag(copy, "astype", "copy")
    cdef cnp.ndarray array = take_array(x, "astype", "x")
    dtype = as_dtype(dtype, "astype")
    cdef int code = dtype_code(dtype, "astype")
    if out is not None:
        return cast_into(array, code, out, "astype")
    if not copy and array.dtype == dtype:
        return x if isinstance(x, cnp.generic) else array
    array = with_byte_order(copy_as(array, code, True, "astype"), dtype)
    return scalar_if_0d(array) if isinstance(x, cnp.generic) else array


def _infer_contiguous(arguments):
    result = infer_elementwise(ROWS[ascontiguousarray], arguments)
    return TypedFact(result.dtype, result.shape or (1,))


@row(
    "layout", tensors="a", infer=_infer_contiguous, samples=("x[::-1]",),
    chunks=("none", "a Dask array has no one layout"), stands_for="numpy.ascontiguousarray",
)
def ascontiguousarray(a: ArrayLike, dtype: DTypeLike | None = None, *, out: Tensor | None = None) -> Tensor:
    """`a` in C order. An array that is so already is returned as it is.

    Parameters
    ----------
    a : array_like
        The values.
    dtype : dtype, optional
        The dtype to cast to, as by `astype`.
    out : ndarray, optional
        Where to write the result. It must be C-contiguous, with the result's shape and
        dtype.

    Returns
    -------
    ndarray
        With at least one axis.

    Raises
    ------
    ArgumentTypeError
        If `dtype` is not supported, or `out` has another.
    ValidationError
        If `out` does not fit the result.
    """
    cdef cnp.ndarray array = take_array(a, "ascontiguousarray", "a")
    dtype = array.dtype if dtype is None else as_dtype(dtype, "ascontiguousarray")
    cdef int code = dtype_code(dtype, "ascontiguousarray")
    if cnp.PyArray_NDIM(array) == 0:
        array = array.reshape(1)
    if out is not None:
        if cnp.PyArray_Check(out) and not cnp.PyArray_IS_C_CONTIGUOUS(<cnp.ndarray>out):
            raise ValidationError("ascontiguousarray: out is strided; expected a C-contiguous array")
        return cast_into(array, code, out, "ascontiguousarray")
    if cnp.PyArray_IS_C_CONTIGUOUS(array) and array.dtype == dtype:
        return array
    return with_byte_order(copy_as(array, code, False, "ascontiguousarray"), dtype)


@row(
    "products", tensors="w", infer=lambda w: like(take_array(w, "constant", "w")), samples=("x",),
    chunks=("none", "use .persist() to keep weights on the workers"), fusion=Fusion.NONE,
)
def constant(w: ArrayLike) -> Tensor:
    """An immutable copy of `w`, for weights.

    Products and convolutions keep the packed form of a constant, and of its views, for as
    long as it lives. A copy or a pickle of it is an ordinary array.

    Parameters
    ----------
    w : array_like
        The weights. If they are a constant already, they are returned as they are.

    Returns
    -------
    ndarray
        A plain array that cannot be made writeable.

    Raises
    ------
    ArgumentTypeError
        If the dtype is not supported.

    Examples
    --------
    >>> w = tp.constant(np.eye(2))
    >>> w.flags.writeable
    False
    >>> tp.linear([3.0, 4.0], w)
    array([3., 4.])
    """
    cdef cnp.ndarray array = take_array(w, "constant", "w")
    if constant_buffer(array) is not None:
        return array
    return freeze(copy_as(array, code_of(array), True, "constant"))
