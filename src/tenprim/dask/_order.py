"""Sorting and selection. Only `top_k` can work along an axis that is cut into chunks."""

from functools import partial
from typing import Any

import numpy as np
from dask.array import Array, empty

from tenprim._ops.index.gather import take_along_axis
from tenprim._ops.lines.sorting import top_k
from tenprim._ops.map.functions import add
from tenprim._runtime.arguments import integer
from tenprim.dask._arrays import flattened, lazy, require_whole
from tenprim.dask._calls import Call
from tenprim.dask._reductions import named_axes
from tenprim.dask._tasks import (
    MERGED_AT_ONCE,
    chunk_starts,
    map_alike,
    map_chunks,
    records,
    without_axes,
)
from tenprim.errors import UnsupportedError
from tenprim.traits.tensor import Tensor


def _whole_axes(call: Call, x: Array) -> tuple[int, ...]:
    axes = named_axes(call.arguments["axis"], x.ndim, call.name)
    require_whole(x, axes, call.name, "a", "each value must be ranked among all along them")
    return axes


def _whole_lines(call: Call) -> Array:
    fact, x = call.infer(), call.array(0)
    _whole_axes(call, x)
    return map_alike(
        call.name, call.task(), fact.dtype, x if x.shape == fact.shape else flattened(x)
    )


def _whole_slices(call: Call) -> Array:
    """The axes of the quantiles come first."""
    if isinstance(call.arguments.get("q"), Array):
        raise UnsupportedError(f"{call.name}: q is a Dask array; pass q.compute()")
    fact, x = call.infer(), call.array(0)
    axes, leading = _whole_axes(call, x), np.shape(call.arguments.get("q", 0))
    chunks: dict[Any, tuple[int, ...]] = {f"q{i}": (n,) for i, n in enumerate(leading)}
    operands = [(x[(None,) * len(leading)], [*chunks, *range(x.ndim)])]
    chunks |= {i: (1,) if i in axes else sizes for i, sizes in enumerate(x.chunks)}
    task = partial(_past_leading, call.task(keepdims=True), len(leading))
    result = map_chunks(call.name, task, operands, chunks, fact.dtype)
    dropped = () if call.arguments["keepdims"] else axes
    return without_axes(result, tuple(axis + len(leading) for axis in dropped))


def _past_leading(task: Any, leading: int, x: Tensor) -> Any:
    return task(x.reshape(x.shape[leading:]))


def _first_of_chunk(k: int, axis: int, mode: Any, x: Tensor, start: Tensor) -> Tensor:
    values, indices = top_k(x, min(k, x.shape[axis]), axis=axis, mode=mode)
    return records(value=values, index=add(indices, start))


def _first_of_parts(k: int, axis: int, mode: Any, parts: Tensor) -> Tensor:
    """Parts are in the order of their chunks, so ties still go to the lower index."""
    values, chosen = top_k(parts["value"], min(k, parts.shape[axis]), axis=axis, mode=mode)
    return records(value=values, index=take_along_axis(parts["index"], chosen, axis))


def _field(name: str, parts: Tensor) -> Any:
    return parts[name].copy()


def _first_few(call: Call) -> tuple[Array, ...]:
    """The first k of each chunk, merged as a tree."""
    facts, x = call.infer(), call.array(0)
    x = lazy(flattened(x), call.name, "a") if call.arguments["axis"] is None else x
    [axis] = named_axes(call.arguments["axis"], x.ndim, call.name)
    k = integer(call.arguments["k"], call.name, "k")
    if facts[0].size == 0:
        return tuple(empty(fact.shape, dtype=fact.dtype, chunks=-1) for fact in facts)
    dtype = records(value=np.empty(0, facts[0].dtype), index=np.empty(0, facts[1].dtype)).dtype

    def narrowed(function: Any, parts: Array, *more: Any) -> Array:
        chunks = dict(enumerate(parts.chunks)) | {
            axis: tuple(min(k, n) for n in parts.chunks[axis])
        }
        task = partial(function, k, axis, call.arguments["mode"])
        return map_chunks(call.name, task, [(parts, range(x.ndim)), *more], chunks, dtype)

    parts = narrowed(_first_of_chunk, x, chunk_starts(x.chunks[axis], axis))
    while len(sizes := parts.chunks[axis]) > 1:
        starts = range(0, len(sizes), MERGED_AT_ONCE)
        joined = tuple(sum(sizes[i : i + MERGED_AT_ONCE]) for i in starts)
        parts = narrowed(_first_of_parts, parts.rechunk({axis: joined}, method="tasks"))
    return tuple(
        map_alike(call.name, partial(_field, name), dtype[name], parts)
        for name in ("value", "index")
    )


WAYS = {"whole lines": _whole_lines, "whole slices": _whole_slices, "first few": _first_few}
