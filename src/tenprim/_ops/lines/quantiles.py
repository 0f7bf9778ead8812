"""Medians and quantiles: select the values at some ranks, and then interpolate between them."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, SupportsIndex

import numpy as np

from tenprim._ops.copies import copy_as, copy_into, usable
from tenprim._ops.lines.order_engine import interpolate, keyed, orderable, select_ranks
from tenprim._ops.map import functions as each
from tenprim._ops.reduce import functions as reductions
from tenprim._ops.results import delivered
from tenprim._ops.rows import row
from tenprim._runtime.arguments import distinct_axes, flag
from tenprim._runtime.arrays import as_array, dtype_code
from tenprim._runtime.memory import empty
from tenprim.errors import ArgumentTypeError, UnsupportedError, ValidationError
from tenprim.traits.operators import TypedFact
from tenprim.traits.tensor import ArrayLike, DType, Tensor

__all__ = ["median", "nanmedian", "nanpercentile", "nanquantile", "percentile", "quantile"]

Axes = SupportsIndex | Sequence[SupportsIndex] | None
Method = Literal["linear", "lower", "higher", "nearest", "midpoint"]
ROUNDINGS: dict[str, Callable[[float], int]] = {
    "lower": math.floor,
    "higher": math.ceil,
    "nearest": round,
}
ROUNDINGS_OF_ARRAYS = {"lower": each.floor, "higher": each.ceil, "nearest": each.rint}
METHODS = ("linear", *ROUNDINGS, "midpoint")
FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)


class Request(NamedTuple):
    x: Tensor
    axes: tuple[int, ...]
    fractions: list[float]
    method: str
    precision: DType  # in which a fraction becomes a rank
    dtype: DType
    shape: tuple[int, ...]


def _fractions(name: str, q: Any) -> Tensor:
    given, whole = as_array(q, name, "q"), 100 if name.endswith("percentile") else 1
    if given.dtype.kind == "c":
        raise ArgumentTypeError(f"{name}: q has dtype {given.dtype}; expected real numbers")
    for value in given.ravel().tolist():
        if not 0 <= value <= whole:
            raise ValidationError(f"{name}: q has the value {value}; expected 0 to {whole}")
    return given if whole == 1 else np.asarray(given / whole)


def _dtypes(name: str, x: Tensor, q: Any, fractions: Tensor, method: Any) -> tuple[DType, DType]:
    """NumPy's, for the ranks and for the result."""
    if not isinstance(method, str) or method not in METHODS:
        raise UnsupportedError(f"{name}: method is {method!r}; expected one of {METHODS}")
    dtype = x.dtype.newbyteorder("=")
    if method in ROUNDINGS or (method == "linear" and fractions.dtype.kind != "f"):
        return FLOAT32 if fractions.dtype == FLOAT32 else FLOAT64, dtype
    if dtype.kind == "b":
        raise ArgumentTypeError(
            f"{name}: a has dtype bool, which {method!r} cannot interpolate; expected numbers"
        )
    if type(q) in (int, float):
        return FLOAT64, dtype if dtype.kind == "f" else FLOAT64
    return FLOAT64, np.result_type(
        dtype, fractions.dtype if fractions.dtype.kind == "f" else FLOAT64
    )


def _request(
    name: str, a: Any, axis: Any, keepdims: Any, q: Any = 0.5, method: Any = ""
) -> Request:
    x = orderable(a, name)
    axes = tuple(range(x.ndim)) if axis is None else distinct_axes(axis, x.ndim, name, "axis")
    last = math.prod([x.shape[i] for i in axes]) - 1
    if last < 0:
        raise ValidationError(
            f"{name}: a has shape {x.shape}, which is empty along axes {axes}; expected some values"
        )
    keep = flag(keepdims, name, "keepdims")
    shape = tuple([1 if i in axes else n for i, n in enumerate(x.shape) if keep or i not in axes])
    if name.endswith("median"):
        dtype = x.dtype.newbyteorder("=") if x.dtype.kind == "f" else FLOAT64
        return Request(x, axes, [0.5], "linear", FLOAT64, dtype, shape)
    fractions = _fractions(name, q)
    precision, dtype = _dtypes(name, x, q, fractions, method)
    precision = precision if last < 1 << 24 else FLOAT64  # float32 holds no odd rank past that
    listed = fractions.ravel().tolist()
    return Request(x, axes, listed, method, precision, dtype, fractions.shape + shape)


def _infer(
    name: str, a: Any, axis: Any, keepdims: Any, q: Any = 0.5, method: Any = ""
) -> TypedFact:
    request = _request(name, a, axis, keepdims, q, method)
    return TypedFact(request.dtype, request.shape)


def _as_lines(x: Tensor, axes: tuple[int, ...]) -> Tensor:
    """With the axes as one, in front. They join in memory order, which seldom needs a copy."""
    kept = [i for i in range(x.ndim) if i not in axes]
    joined = sorted(axes, key=lambda i: -abs(x.strides[i])) if axes[1:] else axes
    length = math.prod([x.shape[i] for i in axes])
    return x.transpose(*joined, *kept).reshape(length, *[x.shape[i] for i in kept])


def _interpolated_in(dtype: DType) -> DType:
    return dtype if dtype.kind != "f" or dtype.itemsize > 2 else FLOAT32


def _at_common_ranks(name: str, lines: Tensor, request: Request) -> Tensor:
    places = [float(fraction * (len(lines) - 1)) for fraction in request.fractions]
    if request.precision == FLOAT32:
        places = np.array(places, FLOAT32).tolist()
    if request.method in ROUNDINGS:
        places = list(map(ROUNDINGS[request.method], places))
    elif request.method == "midpoint":
        places = [(math.floor(place) + math.ceil(place)) / 2 for place in places]
    ranks = sorted({*map(math.floor, places), *map(math.ceil, places)})
    ranked = empty((len(ranks), *lines.shape[1:]), lines.dtype, name)
    select_ranks(lines, np.array(ranks, np.intp), ranked)
    if ranks == places:
        return ranked
    values = usable(ranked, _interpolated_in(request.dtype), name).reshape(len(ranks), -1)
    result = empty((len(places), values.shape[1]), values.dtype, name)
    rows = {rank: i for i, rank in enumerate(ranks)}
    for i, place in enumerate(places):
        low = rows[math.floor(place)]
        if place % 1:
            interpolate(values[low], values[low + 1], place % 1, result[i])
        else:
            copy_into(result[i], values[low])
    return result


def _at_own_ranks(name: str, lines: Tensor, missing: Tensor, request: Request) -> Tensor:
    """A line's numbers come before its NaNs, so its ranks follow from their count."""
    lasts = each.maximum(each.subtract(len(lines) - 1, missing), 0)
    fractions = np.array(request.fractions).reshape(-1, *[1] * lasts.ndim)
    places = empty((len(fractions), *lasts.shape), FLOAT64, name)
    each.multiply(fractions, lasts, places, dtype=request.precision)
    ranks = empty((1 if request.method in ROUNDINGS else 2, *places.shape), np.intp, name)
    lows = ROUNDINGS_OF_ARRAYS.get(request.method, each.floor)(places)
    copy_into(ranks[0], lows)
    if len(ranks) == 2:
        copy_into(ranks[1], each.ceil(places))
    ranked = empty((len(ranks) * len(places), *lasts.shape), lines.dtype, name)
    select_ranks(lines, ranks.reshape(ranked.shape), ranked)
    if len(ranks) == 1:
        return ranked
    shares = each.subtract(places, lows, places)
    if request.method == "midpoint":
        each.multiply(each.ceil(shares), 0.5, shares)
    ranked = usable(ranked, _interpolated_in(request.dtype), name)
    result = empty(places.shape, ranked.dtype, name)
    interpolate(ranked[: len(places)], ranked[len(places) :], shares, result)
    return result


def _compute(name: str, request: Request, out: Tensor | None) -> Tensor:
    lines = _as_lines(keyed(request.x, name), request.axes)
    missing = None
    if name.startswith("nan") and lines.dtype.kind == "f" and request.fractions:
        lines = lines if lines.ndim > 1 else lines[:, None]
        missing = reductions.count_nonzero(each.isnan(lines), 0)
    if missing is not None and reductions.any(missing):
        result = _at_own_ranks(name, lines, missing, request)
    else:
        result = _at_common_ranks(name, lines, request)
    if result.dtype != request.dtype:
        result = copy_as(result, dtype_code(request.dtype, name), False, name)
    return delivered(result.reshape(request.shape), out, name)


def _selecting(stands_for: str, *samples: str) -> dict[str, Any]:
    fields = {"tensors": "a", "infer": _infer, "chunks": ("whole slices",)}
    return fields | {"samples": samples, "stands_for": stands_for}


@row("order", **_selecting("numpy.median", "signed, -1", "signed, 0, keepdims=True", "signed"))
def median(
    a: ArrayLike,
    axis: Axes = None,
    out: Tensor | None = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Tensor:
    """The middle value along some axes, or the mean of the middle two. NaN propagates.

    Parameters
    ----------
    a : array_like
        Bools, integers or floats.
    axis : int or tuple of int, optional
        The axes to reduce. By default, all.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.
    overwrite_input : bool, default False
        Allows `a` to be changed, which it never is.
    keepdims : bool, default False
        Whether to keep the reduced axes, with length 1.

    Returns
    -------
    ndarray or scalar
        In the dtype of a float `a`, and otherwise float64.

    Raises
    ------
    ArgumentTypeError
        If `a` is complex.
    AxisError
        If an axis is out of range.
    ValidationError
        If a reduced axis is empty, or `out` does not fit.
    """
    return _compute("median", _request("median", a, axis, keepdims), out)


@row(
    "order",
    **_selecting("numpy.quantile", "signed, 0.3, -1", "signed, [0.9, 0.1], 0, method='lower'"),
)
def quantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: Tensor | None = None,
    overwrite_input: bool = False,
    method: Method = "linear",
    keepdims: bool = False,
) -> Tensor:
    """The values that lie some fractions of the way through the sorted data. NaN propagates.

    Parameters
    ----------
    a : array_like
        Integers or floats, or bools if nothing is interpolated.
    q : array_like
        Fractions, from 0 to 1.
    axis : int or tuple of int, optional
        The axes to reduce. By default, all.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.
    overwrite_input : bool, default False
        Allows `a` to be changed, which it never is.
    method : {"linear", "lower", "higher", "nearest", "midpoint"}, default "linear"
        What to give between two values. A quantile that falls on a value is that value.
    keepdims : bool, default False
        Whether to keep the reduced axes, with length 1.

    Returns
    -------
    ndarray or scalar
        With the axes of `q` first. A method that picks a value keeps the dtype of `a`, and one
        that interpolates promotes it with that of `q`, to a float.

    Raises
    ------
    ArgumentTypeError
        If `a` or `q` is complex, or bools would be interpolated.
    AxisError
        If an axis is out of range.
    ValidationError
        If `q` is out of range, a reduced axis is empty, or `out` does not fit.
    UnsupportedError
        For any other method.
    """
    return _compute("quantile", _request("quantile", a, axis, keepdims, q, method), out)


@row("order", **_selecting("numpy.percentile", "signed, [25, 75], -1", "signed, 95"))
def percentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: Tensor | None = None,
    overwrite_input: bool = False,
    method: Method = "linear",
    keepdims: bool = False,
) -> Tensor:
    """As `quantile`, with the fractions as percentages.

    Parameters
    ----------
    a : array_like
        Integers or floats, or bools if nothing is interpolated.
    q : array_like
        Percentages, from 0 to 100.
    axis : int or tuple of int, optional
        The axes to reduce. By default, all.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.
    overwrite_input : bool, default False
        Allows `a` to be changed, which it never is.
    method : {"linear", "lower", "higher", "nearest", "midpoint"}, default "linear"
        What to give between two values. A percentile that falls on a value is that value.
    keepdims : bool, default False
        Whether to keep the reduced axes, with length 1.

    Returns
    -------
    ndarray or scalar
        With the axes of `q` first. A method that picks a value keeps the dtype of `a`, and one
        that interpolates promotes it with that of `q`, to a float.

    Raises
    ------
    ArgumentTypeError
        If `a` or `q` is complex, or bools would be interpolated.
    AxisError
        If an axis is out of range.
    ValidationError
        If `q` is out of range, a reduced axis is empty, or `out` does not fit.
    UnsupportedError
        For any other method.
    """
    return _compute("percentile", _request("percentile", a, axis, keepdims, q, method), out)


@row("order", **_selecting("numpy.nanmedian", "signed, -1", "signed, 0, keepdims=True", "signed"))
def nanmedian(
    a: ArrayLike,
    axis: Axes = None,
    out: Tensor | None = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Tensor:
    """As `median`, with NaN left out. A slice of only NaN gives NaN.

    Parameters
    ----------
    a : array_like
        Bools, integers or floats.
    axis : int or tuple of int, optional
        The axes to reduce. By default, all.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.
    overwrite_input : bool, default False
        Allows `a` to be changed, which it never is.
    keepdims : bool, default False
        Whether to keep the reduced axes, with length 1.

    Returns
    -------
    ndarray or scalar
        In the dtype of a float `a`, and otherwise float64.

    Raises
    ------
    ArgumentTypeError
        If `a` is complex.
    AxisError
        If an axis is out of range.
    ValidationError
        If a reduced axis is empty, or `out` does not fit.
    """
    return _compute("nanmedian", _request("nanmedian", a, axis, keepdims), out)


@row(
    "order",
    **_selecting("numpy.nanquantile", "signed, 0.3, -1", "signed, [0.9, 0.1], 0, method='lower'"),
)
def nanquantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: Tensor | None = None,
    overwrite_input: bool = False,
    method: Method = "linear",
    keepdims: bool = False,
) -> Tensor:
    """As `quantile`, with NaN left out. A slice of only NaN gives NaN.

    Parameters
    ----------
    a : array_like
        Integers or floats, or bools if nothing is interpolated.
    q : array_like
        Fractions, from 0 to 1.
    axis : int or tuple of int, optional
        The axes to reduce. By default, all.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.
    overwrite_input : bool, default False
        Allows `a` to be changed, which it never is.
    method : {"linear", "lower", "higher", "nearest", "midpoint"}, default "linear"
        What to give between two values. A quantile that falls on a value is that value.
    keepdims : bool, default False
        Whether to keep the reduced axes, with length 1.

    Returns
    -------
    ndarray or scalar
        With the axes of `q` first. A method that picks a value keeps the dtype of `a`, and one
        that interpolates promotes it with that of `q`, to a float.

    Raises
    ------
    ArgumentTypeError
        If `a` or `q` is complex, or bools would be interpolated.
    AxisError
        If an axis is out of range.
    ValidationError
        If `q` is out of range, a reduced axis is empty, or `out` does not fit.
    UnsupportedError
        For any other method.
    """
    return _compute("nanquantile", _request("nanquantile", a, axis, keepdims, q, method), out)


@row("order", **_selecting("numpy.nanpercentile", "signed, [25, 75], -1", "signed, 95"))
def nanpercentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: Tensor | None = None,
    overwrite_input: bool = False,
    method: Method = "linear",
    keepdims: bool = False,
) -> Tensor:
    """As `percentile`, with NaN left out. A slice of only NaN gives NaN.

    Parameters
    ----------
    a : array_like
        Integers or floats, or bools if nothing is interpolated.
    q : array_like
        Percentages, from 0 to 100.
    axis : int or tuple of int, optional
        The axes to reduce. By default, all.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.
    overwrite_input : bool, default False
        Allows `a` to be changed, which it never is.
    method : {"linear", "lower", "higher", "nearest", "midpoint"}, default "linear"
        What to give between two values. A percentile that falls on a value is that value.
    keepdims : bool, default False
        Whether to keep the reduced axes, with length 1.

    Returns
    -------
    ndarray or scalar
        With the axes of `q` first. A method that picks a value keeps the dtype of `a`, and one
        that interpolates promotes it with that of `q`, to a float.

    Raises
    ------
    ArgumentTypeError
        If `a` or `q` is complex, or bools would be interpolated.
    AxisError
        If an axis is out of range.
    ValidationError
        If `q` is out of range, a reduced axis is empty, or `out` does not fit.
    UnsupportedError
        For any other method.
    """
    return _compute("nanpercentile", _request("nanpercentile", a, axis, keepdims, q, method), out)
