"""Reductions that leave values out, or start from an initial one. The rest go to `_reductions`."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from dask.array import Array, concatenate, full, pad

from tenprim._ops.map import functions as each
from tenprim._ops.reduce import functions as fold
from tenprim._ops.reduce import masking
from tenprim._ops.reduce.dispatch import reduction_named
from tenprim._ops.reduce.rules import Rule
from tenprim.dask import _reductions as plain
from tenprim.dask import _summaries as summaries
from tenprim.dask._arrays import is_split, lazy
from tenprim.dask._calls import Call
from tenprim.dask._summaries import Summary, summarise
from tenprim.dask._tasks import (
    Axes,
    Function,
    Operand,
    align,
    chunk_starts,
    converted,
    map_alike,
    map_chunks,
    without_axes,
)
from tenprim.errors import ValidationError
from tenprim.traits.tensor import DType, Tensor


class Masked(NamedTuple):
    """A call whose input and mask are cut alike."""

    call: Call
    rule: Rule
    x: Array
    mask: Operand
    axes: Axes
    dtype: DType

    @property
    def skips_nan(self) -> bool:
        return self.rule.skips_nan and self.x.dtype.kind not in "biu"

    def present(self) -> Array:
        """Which values count."""
        operands = [(self.x, range(self.x.ndim)), self.mask]
        task = partial(_present, self.skips_nan)
        return map_chunks("present", task, operands, dict(enumerate(self.x.chunks)), bool)

    def filled(self) -> Array:
        """With a value that is neutral to a sum, a product or logsumexp in place of the others."""
        neutral = masking.neutral(self.rule.fold, np.dtype(float))
        dtype = each.where(True, np.ones((), self.x.dtype), neutral).dtype
        return map_alike("filled", partial(_filled, neutral), dtype, self.x, self.present())

    def of_parts(self, summary: Summary, x: Array, *extras: Operand) -> list[Array]:
        parts = plain.real_parts(x, self.dtype)
        return [summarise(self.call.name, summary, part, self.axes, *extras) for part in parts]


def _present(skips_nan: bool, x: Tensor, mask: Any) -> Any:
    return each.logical_and(each.equal(x, x), mask) if skips_nan else np.broadcast_to(mask, x.shape)


def _filled(neutral: Any, x: Tensor, present: Tensor) -> Any:
    return each.where(present, x, neutral)


def _without(call: Call, *names: str, **changes: Any) -> Call:
    return Call(call.row, {k: v for k, v in call.arguments.items() if k not in names} | changes)


def _joined(name: str, initial: Any, result: Tensor) -> Tensor:
    result = np.array(result)
    masking.join_initial(reduction_named(name).rule, result, initial, name)
    return result


def _led_by(initial: Tensor, neutral: Any, x: Array, axes: Axes) -> Array:
    """x after one more slice along a reduced axis, which holds each line's initial value."""
    shape = [1 if i in axes else n for i, n in enumerate(x.shape)]
    widths = [(0, n - 1 if i in axes[1:] else 0) for i, n in enumerate(x.shape)]
    chunks = tuple((1,) if i in axes else sizes for i, sizes in enumerate(x.chunks))
    first = full(shape, initial, dtype=x.dtype, chunks=chunks)
    first = pad(first, widths, constant_values=neutral).rechunk({i: x.chunks[i] for i in axes[1:]})
    joined: Array = concatenate([first, x], axes[0])
    return joined


def _by_filling(way: str, m: Masked) -> Array:
    x, initial = m.filled(), m.call.arguments.get("initial")
    if initial is not None:
        initial = masking.initial_array(initial, m.dtype, m.call.name)
        if m.dtype.kind in "fc" and x.size and m.axes and np.isfinite(initial):
            # As a term, it can keep a total within range.
            neutral = masking.neutral(m.rule.fold, m.dtype)
            x, initial = _led_by(initial, neutral, converted(x, m.dtype), m.axes), None
    result: Array = plain.WAYS[way](_without(m.call, "where", "initial", a=x, keepdims=True))
    if initial is None:
        return result
    return map_alike(m.call.name, partial(_joined, m.call.name, initial), m.dtype, result)


def _of_chunk(task: Function, x: Tensor, mask: Any, axes: Axes) -> Any:
    return task(x, mask, axis=axes, keepdims=True)


def _merged_by(m: Masked, merge: str) -> Array:
    """An initial value joins every chunk, which does not change an extreme."""
    merged = summaries.merged_by(getattr(fold, merge), m.call.task())
    summary = Summary(partial(_of_chunk, m.call.task()), merged.merge)
    return summarise(m.call.name, summary, m.x, m.axes, m.mask)


def _quotient(dtype: DType, counts: Tensor, *totals: Tensor) -> Any:
    return plain.quotient(counts, dtype, *totals)


def _mean(m: Masked) -> Array:
    counting = summaries.merged_by(fold.sum, fold.count_nonzero)
    counts = summarise(m.call.name, counting, m.present(), m.axes)
    totals = m.of_parts(summaries.TOTAL, m.filled())
    return map_alike(m.call.name, partial(_quotient, m.dtype), m.dtype, counts, *totals)


def _from_moments(squared: bool, ddof: float, dtype: DType, *parts: Tensor) -> Any:
    count = parts[0]["count"]
    degrees = each.subtract(count, ddof)
    ratio = each.where(each.greater(degrees, 0), each.divide(count, degrees), np.nan)
    return plain.from_deviations(squared, ratio, dtype, *parts)


def _spread(squared: bool, m: Masked) -> Array:
    ddof = float(m.call.arguments["correction"] or m.call.arguments["ddof"])
    parts = m.of_parts(summaries.MASKED_MOMENTS, m.x, (m.present(), range(m.x.ndim)))
    finish = partial(_from_moments, squared, ddof, m.dtype)
    return map_alike(m.call.name, finish, m.dtype, *parts)


def _locate(extreme: Function, x: Tensor, axis: int | None, keepdims: bool) -> Any:
    """A chunk's part of a slice may be all NaN."""
    return fold.argmax(each.equal(x, extreme(x, axis, keepdims=True)), axis, keepdims=keepdims)


def _index(name: str, summary: Tensor) -> Any:
    if fold.any(each.isnan(summary["value"])):
        raise ValidationError(
            f"{name}: a slice of a is all NaN; expected at least one number in each"
        )
    return summary["index"].copy()


def _position(m: Masked, extreme: str) -> Array:
    name, function = m.call.name, getattr(fold, extreme)
    starts = [chunk_starts(m.x.chunks[axis], axis) for axis in m.axes]
    lengths = tuple(m.x.shape[axis] for axis in m.axes)
    summary = summaries.positions(partial(_locate, function), function, lengths)
    merged = summarise(name, summary, m.x, m.axes, *starts)
    return map_alike(name, partial(_index, name), m.dtype, merged)


ACROSS_CHUNKS: dict[str, Function] = {
    **{way: partial(_by_filling, way) for way in ("total", "product", "exponentials")},
    "merged by": _merged_by,
    "mean": _mean,
    "variance": partial(_spread, True),
    "deviation": partial(_spread, False),
    "position": _position,
}


def _reduce(way: str, call: Call, *details: Any) -> Any:
    dtype, x, where = call.infer().dtype, call.array(0), call.tensors.get("where", True)
    axes = plain.named_axes(call.arguments["axis"], x.ndim, call.name)
    mask: Operand = (True, ())
    if where is not True and x.size:
        where = lazy(where, call.name, "where")
        labels = range(x.ndim - where.ndim, x.ndim)
        [(x, _), mask], _ = align((x, range(x.ndim)), (where, labels))
    if "where" not in call.arguments and way != "position":
        return plain.WAYS[way](call, *details)
    m = Masked(call, reduction_named(call.name).rule, x, mask, axes, dtype)
    differs = m.skips_nan or call.arguments.get("initial") is not None
    if x.size == 0 or (where is True and not (differs and is_split(x, axes))):
        return plain.WAYS[way](_without(call, "where"), *details)
    if is_split(x, axes):
        result = ACROSS_CHUNKS[way](m, *details)
    else:
        chunks = {i: (1,) if i in axes else sizes for i, sizes in enumerate(x.chunks)}
        operands = [(x, range(x.ndim)), mask]
        result = map_chunks(call.name, call.task(keepdims=True), operands, chunks, dtype)
    return without_axes(result, () if call.arguments["keepdims"] else axes)


WAYS = plain.WAYS | {way: partial(_reduce, way) for way in ACROSS_CHUNKS}
