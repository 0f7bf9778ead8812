"""cumsum and cumprod. Each chunk is scanned from the total of the chunks before it."""

from functools import partial
from typing import Any

import numpy as np
from dask.array import Array, concatenate

from tenprim._ops.layout import joining
from tenprim._ops.map import functions as each
from tenprim._ops.reduce import functions as fold
from tenprim._runtime.arrays import axis_index
from tenprim.dask._arrays import flattened, is_split, lazy
from tenprim.dask._calls import Call
from tenprim.dask._tasks import Function, cast, map_alike, map_chunks
from tenprim.traits.tensor import DType, Tensor

# For each kind of total: how to join two, and the one that changes nothing.
JOINS: dict[str, tuple[Function, complex]] = {"sum": (each.add, -0.0), "prod": (each.multiply, 1)}


def _part(x: Any, axis: int, start: int | None, stop: int | None) -> Any:
    return x[(slice(None),) * axis + (slice(start, stop),)]


def _total(reduction: Function, axis: int, dtype: DType, wide: DType, x: Tensor) -> Any:
    return reduction(cast(x, dtype), axis, wide, keepdims=True)


def _resume(scan: Function, axis: int, dtype: DType, carry: Tensor, x: Tensor) -> Any:
    joined = joining.concatenate([carry, cast(x, dtype)], axis)
    return cast(_part(scan(joined, axis, joined.dtype, joined), axis, 1, None), dtype)


def _carries(name: str, kind: str, totals: Array, axis: int) -> Array:
    """For each chunk, the total of those before it. Each round doubles how far back one reaches."""
    join, identity = JOINS[kind]
    start = partial(np.full_like, fill_value=identity)
    first = map_alike(f"{name}-start", start, totals.dtype, _part(totals, axis, None, 1))
    carries: Array = concatenate([first, _part(totals, axis, None, -1)], axis)
    reach = 1
    while reach < totals.shape[axis]:
        pair = _part(carries, axis, None, -reach), _part(carries, axis, reach, None)
        joined = map_alike(f"{name}-carry", join, totals.dtype, *pair)
        carries = concatenate([_part(carries, axis, None, reach), joined], axis)
        reach *= 2
    return carries


def _scan(call: Call, kind: str) -> Array:
    dtype, x, axis = call.infer().dtype, call.array(0), call.arguments["axis"]
    if axis is None or x.ndim == 0:
        x, axis = lazy(flattened(x), call.name, "a"), 0
    axis = axis_index(axis, x.ndim, call.name)
    if not is_split(x, [axis]):
        return map_alike(call.name, call.task(), dtype, x)
    wide = np.result_type(dtype, np.float64) if dtype.kind in "fc" else dtype
    labels, chunks = range(x.ndim), dict(enumerate(x.chunks))
    total = partial(_total, getattr(fold, kind), axis, dtype, wide)
    ones = chunks | {axis: (1,) * x.numblocks[axis]}
    totals = map_chunks(f"{call.name}-total", total, [(x, labels)], ones, wide)
    operands = [(_carries(call.name, kind, totals, axis), labels), (x, labels)]
    resume = partial(_resume, call.row.function, axis, dtype)
    return map_chunks(call.name, resume, operands, chunks, dtype)


WAYS = {"scan": _scan}
