"""The reductions."""

import builtins
import math
from functools import partial
from typing import Any

import numpy as np
from dask.array import Array, full

from tenprim._ops.map import functions as each
from tenprim._ops.reduce import functions as fold
from tenprim._ops.rows import ROWS
from tenprim._runtime.arguments import distinct_axes
from tenprim.dask import _summaries as summaries
from tenprim.dask._arrays import is_split, lazy, outline
from tenprim.dask._elementwise import astype
from tenprim.dask._refusals import refuse_options
from tenprim.dask._summaries import summarise
from tenprim.dask._tasks import Axes, Function, cast, chunk_starts, map_chunks, without_axes
from tenprim.traits.tensor import DType, Tensor

__all__ = [
    "all",
    "any",
    "argmax",
    "argmin",
    "logsumexp",
    "max",
    "mean",
    "min",
    "prod",
    "std",
    "sum",
    "var",
]


def named_axes(axis: Any, ndim: int, name: str) -> Axes:
    """For an `axis` that the in-memory function has accepted."""
    if axis is None or ndim == 0:
        return tuple(range(ndim))
    return tuple(sorted(distinct_axes(axis, ndim, name, "axis")))


def _finish(name: str, function: Function, dtype: DType, *merged: Array) -> Array:
    operands = [(summary, range(summary.ndim)) for summary in merged]
    chunks = dict(enumerate(merged[0].chunks))
    return map_chunks(name, partial(function, dtype), operands, chunks, dtype)


def _real_parts(x: Array, dtype: DType) -> list[Array]:
    """x's one or two parts, in the precision of `dtype`."""
    real = np.finfo(dtype).dtype
    parts = [x.real, x.imag] if x.dtype.kind == "c" else [x]
    return [part if part.dtype == real else astype(part, real) for part in parts]


def _quotient(divisor: float, dtype: DType, real: Tensor, imaginary: Tensor | None = None) -> Any:
    result = cast(summaries.total_over(real, divisor), dtype)
    if imaginary is not None:
        result.imag = cast(summaries.total_over(imaginary, divisor), result.imag.dtype)
    return result


def _product(dtype: DType, summary: Tensor) -> Any:
    return cast(summaries.product_of(summary), dtype)


def _spread(name: str, ratio: float, dtype: DType, *parts: Tensor) -> Any:
    deviation = each.hypot(parts[0]["deviation"], parts[1]["deviation"] if parts[1:] else 0.0)
    if name == "std":
        return cast(each.multiply(deviation, math.sqrt(ratio)), dtype)
    return cast(each.multiply(each.multiply(deviation, ratio), deviation), dtype)


def _log_of_sum(dtype: DType, summary: Tensor) -> Any:
    return cast(each.add(summary["peak"], summary["excess"]), dtype)


def _index(dtype: DType, summary: Tensor) -> Any:
    return summary["index"].copy()


def _across_chunks(name: str, x: Array, axes: Axes, dtype: DType, ddof: float) -> Array:
    lengths = tuple(x.shape[axis] for axis in axes)
    count = math.prod(lengths)
    if name in ("max", "min", "all", "any"):
        return summarise(name, summaries.repeated(getattr(fold, name)), x, axes)
    if name in ("argmax", "argmin"):
        starts = [chunk_starts(x.chunks[axis], axis) for axis in axes]
        summary = summaries.positions(name == "argmax", lengths)
        return _finish(name, _index, dtype, summarise(name, summary, x, axes, *starts))
    if name == "logsumexp":
        return _finish(name, _log_of_sum, dtype, summarise(name, summaries.EXPONENTIALS, x, axes))
    if dtype.kind not in "fc" or (name == "prod" and dtype.kind == "c"):
        summary = summaries.repeated(partial(getattr(fold, name), dtype=dtype))
        return summarise(name, summary, x, axes)

    if name == "prod":
        summary, finish = summaries.PRODUCT, partial(_product)
    elif name in ("sum", "mean"):
        summary, finish = summaries.TOTAL, partial(_quotient, count if name == "mean" else 1)
    else:
        ratio = count / (count - ddof) if count > ddof else math.inf
        summary, finish = summaries.MOMENTS, partial(_spread, name, ratio)
    merged = [summarise(name, summary, part, axes) for part in _real_parts(x, dtype)]
    return _finish(name, finish, dtype, *merged)


def _reduce(name: str, a: Any, axis: Any, out: None, keepdims: bool, **options: Any) -> Array:
    refuse_options(name, out=out)
    x = lazy(a, name, "a")
    in_memory = partial(getattr(fold, name), axis=axis, keepdims=True, **options)
    dtype = in_memory(np.ones((1,) * x.ndim, x.dtype)).dtype
    axes = named_axes(axis, x.ndim, name)
    chunks = {i: (1,) if i in axes else sizes for i, sizes in enumerate(x.chunks)}
    if x.size == 0:
        shape = tuple(map(builtins.sum, chunks.values()))
        row = ROWS[getattr(fold, name)]
        row.ask(row.infer, row.bind(outline(x), axis))  # refuses an empty axis, if it must
        value = in_memory(np.ones([int(n > 0) for n in x.shape], x.dtype)).flat[:1].sum()
        result = full(shape, value, dtype=dtype, chunks=tuple(chunks.values()))
    elif is_split(x, axes):
        ddof = options.get("correction") or options.get("ddof", 0)
        result = _across_chunks(name, x, axes, dtype, float(ddof))
    else:
        result = map_chunks(name, in_memory, [(x, range(x.ndim))], chunks, dtype)
    return without_axes(result, () if keepdims else axes)


def sum(
    a: Any, axis: Any = None, dtype: Any = None, out: None = None, keepdims: bool = False
) -> Array:
    """The sum over `axis`."""
    return _reduce("sum", a, axis, out, keepdims, dtype=dtype)


def prod(
    a: Any, axis: Any = None, dtype: Any = None, out: None = None, keepdims: bool = False
) -> Array:
    """The product over `axis`."""
    return _reduce("prod", a, axis, out, keepdims, dtype=dtype)


def mean(
    a: Any, axis: Any = None, dtype: Any = None, out: None = None, keepdims: bool = False
) -> Array:
    """The arithmetic mean over `axis`."""
    return _reduce("mean", a, axis, out, keepdims, dtype=dtype)


def var(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    correction: float | None = None,
) -> Array:
    """The sum of |a - mean|² over `axis`, divided by count - ddof."""
    return _reduce("var", a, axis, out, keepdims, dtype=dtype, ddof=ddof, correction=correction)


def std(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    correction: float | None = None,
) -> Array:
    """The square root of `var`."""
    return _reduce("std", a, axis, out, keepdims, dtype=dtype, ddof=ddof, correction=correction)


def logsumexp(a: Any, axis: Any = None, out: None = None, keepdims: bool = False) -> Array:
    """log(sum(exp(a))) over `axis`, with no overflow."""
    return _reduce("logsumexp", a, axis, out, keepdims)


def max(a: Any, axis: Any = None, out: None = None, keepdims: bool = False) -> Array:
    """The largest value over `axis`, or NaN if any is."""
    return _reduce("max", a, axis, out, keepdims)


def min(a: Any, axis: Any = None, out: None = None, keepdims: bool = False) -> Array:
    """The smallest value over `axis`, or NaN if any is."""
    return _reduce("min", a, axis, out, keepdims)


def all(a: Any, axis: Any = None, out: None = None, keepdims: bool = False) -> Array:
    """Whether every value over `axis` is nonzero."""
    return _reduce("all", a, axis, out, keepdims)


def any(a: Any, axis: Any = None, out: None = None, keepdims: bool = False) -> Array:
    """Whether some value over `axis` is nonzero."""
    return _reduce("any", a, axis, out, keepdims)


def argmax(a: Any, axis: Any = None, out: None = None, *, keepdims: bool = False) -> Array:
    """The index of the first NaN, else of the first largest value."""
    return _reduce("argmax", a, axis, out, keepdims)


def argmin(a: Any, axis: Any = None, out: None = None, *, keepdims: bool = False) -> Array:
    """The index of the first NaN, else of the first smallest value."""
    return _reduce("argmin", a, axis, out, keepdims)
