"""The reductions. Each way says how to reduce axes that are cut into several chunks."""

import math
from functools import partial
from typing import Any

import numpy as np
from dask.array import Array, full

from tenprim._ops.map import functions as each
from tenprim._ops.reduce import functions as fold
from tenprim._ops.rows import signature
from tenprim._runtime.arguments import distinct_axes
from tenprim.dask import _summaries as summaries
from tenprim.dask._arrays import is_split
from tenprim.dask._calls import Call
from tenprim.dask._summaries import Summary, summarise
from tenprim.dask._tasks import (
    Axes,
    Function,
    cast,
    chunk_starts,
    converted,
    map_alike,
    map_chunks,
    without_axes,
)
from tenprim.traits.tensor import DType, Tensor


def named_axes(axis: Any, ndim: int, name: str) -> Axes:
    """For an `axis` that the in-memory function has accepted."""
    if axis is None or ndim == 0:
        return tuple(range(ndim))
    return tuple(sorted(distinct_axes(axis, ndim, name, "axis")))


def _reduce(across_chunks: Function, call: Call, *details: Any) -> Array:
    dtype, x, task = call.infer().dtype, call.array(0), call.task(keepdims=True)
    axes = named_axes(call.arguments["axis"], x.ndim, call.name)
    chunks = {i: (1,) if i in axes else sizes for i, sizes in enumerate(x.chunks)}
    if x.size == 0:
        value = task(np.ones([int(n > 0) for n in x.shape], x.dtype)).flat[:1].sum()
        shape = tuple(map(sum, chunks.values()))
        result = full(shape, value, dtype=dtype, chunks=tuple(chunks.values()))
    elif is_split(x, axes):
        result = across_chunks(call, x, axes, dtype, *details)
    else:
        result = map_chunks(call.name, task, [(x, range(x.ndim))], chunks, dtype)
    return without_axes(result, () if call.arguments["keepdims"] else axes)


def real_parts(x: Array, dtype: DType) -> list[Array]:
    """The one or two parts of x, in the precision of `dtype`."""
    parts = [x.real, x.imag] if x.dtype.kind == "c" else [x]
    return [converted(part, np.finfo(dtype).dtype) for part in parts]


def _by_real_parts(
    name: str, summary: Summary, finish: Function, x: Array, axes: Axes, dtype: DType
) -> Array:
    """Summarise each part of x, and finish them together."""
    merged = [summarise(name, summary, part, axes) for part in real_parts(x, dtype)]
    return map_alike(name, partial(finish, dtype), dtype, *merged)


def _merged_by(call: Call, x: Array, axes: Axes, dtype: DType, merge: str) -> Array:
    """`merge` names the reduction that combines the chunks' results."""
    function = getattr(fold, merge)
    if "dtype" in signature(function).parameters:  # or it would widen small integers
        function = partial(function, dtype=dtype)
    return summarise(call.name, summaries.merged_by(function, call.task()), x, axes)


def _length(call: Call, x: Array, axes: Axes, dtype: DType) -> Array:
    """A norm is the norm of its parts' norms, but a count is their sum."""
    of_norms = call.task(ord=call.arguments["ord"] or 1)
    return summarise(call.name, summaries.merged_by(of_norms, call.task()), x, axes)


def quotient(divisor: Any, dtype: DType, real: Tensor, imaginary: Tensor | None = None) -> Any:
    result = cast(summaries.total_over(real, divisor), dtype)
    if imaginary is not None:
        result.imag = cast(summaries.total_over(imaginary, divisor), result.imag.dtype)
    return result


def _total(call: Call, x: Array, axes: Axes, dtype: DType, divisor: int = 1) -> Array:
    if dtype.kind not in "fc":
        return _merged_by(call, x, axes, dtype, "sum")
    return _by_real_parts(call.name, summaries.TOTAL, partial(quotient, divisor), x, axes, dtype)


def _mean(call: Call, x: Array, axes: Axes, dtype: DType) -> Array:
    return _total(call, x, axes, dtype, math.prod(x.shape[axis] for axis in axes))


def _multiplied_out(dtype: DType, summary: Tensor) -> Any:
    return cast(summaries.product_of(summary), dtype)


def _product(call: Call, x: Array, axes: Axes, dtype: DType) -> Array:
    if dtype.kind != "f":
        return _merged_by(call, x, axes, dtype, "prod")
    return _by_real_parts(call.name, summaries.PRODUCT, _multiplied_out, x, axes, dtype)


def from_deviations(squared: bool, ratio: Any, dtype: DType, *parts: Tensor) -> Any:
    deviation = each.hypot(parts[0]["deviation"], parts[1]["deviation"] if parts[1:] else 0.0)
    if squared:
        return cast(each.multiply(each.multiply(deviation, ratio), deviation), dtype)
    return cast(each.multiply(deviation, each.sqrt(ratio)), dtype)


def _spread(squared: bool, call: Call, x: Array, axes: Axes, dtype: DType) -> Array:
    count = math.prod(x.shape[axis] for axis in axes)
    ddof = float(call.arguments["correction"] or call.arguments["ddof"])
    finish = partial(from_deviations, squared, count / (count - ddof) if count > ddof else math.inf)
    return _by_real_parts(call.name, summaries.MOMENTS, finish, x, axes, dtype)


def _log_of_sum(dtype: DType, summary: Tensor) -> Any:
    return cast(each.add(summary["peak"], summary["excess"]), dtype)


def _exponentials(call: Call, x: Array, axes: Axes, dtype: DType) -> Array:
    merged = summarise(call.name, summaries.EXPONENTIALS, x, axes)
    return map_alike(call.name, partial(_log_of_sum, dtype), dtype, merged)


def _index(summary: Tensor) -> Any:
    return summary["index"].copy()


def _position(call: Call, x: Array, axes: Axes, dtype: DType, extreme: str) -> Array:
    """`extreme` names the reduction whose result is looked for."""
    starts = [chunk_starts(x.chunks[axis], axis) for axis in axes]
    lengths = tuple(x.shape[axis] for axis in axes)
    summary = summaries.positions(call.task(), getattr(fold, extreme), lengths)
    return map_alike(call.name, _index, dtype, summarise(call.name, summary, x, axes, *starts))


ACROSS_CHUNKS: dict[str, Function] = {
    "merged by": _merged_by,
    "length": _length,
    "total": _total,
    "mean": _mean,
    "product": _product,
    "variance": partial(_spread, True),
    "deviation": partial(_spread, False),
    "exponentials": _exponentials,
    "position": _position,
}
WAYS = {way: partial(_reduce, across) for way, across in ACROSS_CHUNKS.items()}
