"""Running a function on chunks: in a worker's task, and as a layer of Dask's graph."""

import weakref
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from dask.array import Array, blockwise, from_array, reduction

from tenprim._ops.map.forms import astype
from tenprim._runtime.memory import drain, pooled_bytes
from tenprim._runtime.threads import thread_limit
from tenprim.dask._arrays import is_split
from tenprim.traits.tensor import Tensor

Function = Callable[..., Any]
Axes = tuple[int, ...]
Labels = Sequence[Hashable]
Operand = tuple[Any, Labels]  # a Dask array and a label for each axis, or a constant and none
Chunks = Mapping[Any, tuple[int, ...]]

POOL_ALLOWANCE = 16 << 20  # bytes; enough for a task's scratch space
MERGED_AT_ONCE = 4  # a partial result can be as large as a chunk


def _trim_pool() -> None:
    if pooled_bytes() > POOL_ALLOWANCE:
        drain()


def run_task(function: Function, *chunks: Any, **options: Any) -> Any:
    """Dask gives each core a task, so a task takes one thread."""
    try:
        with thread_limit(1):
            result = owner = function(*chunks, **options)
    finally:
        _trim_pool()
    while isinstance(getattr(owner, "base", None), np.ndarray):
        owner = owner.base
    # A worker that is short of memory spills results and starts no task, so freeing must trim too.
    if isinstance(owner, np.ndarray):
        weakref.finalize(owner, _trim_pool).atexit = False
    return result


def _with_constants(function: Function, constants: dict[int, Any], *chunks: Any) -> Any:
    arguments = list(chunks)
    for place, value in constants.items():
        arguments.insert(place, value)
    return run_task(function, *arguments)


def align(*operands: Operand) -> tuple[list[Operand], Chunks]:
    """Cut axes that share a label at the same places. Chunks are split, and never joined."""
    cuts: dict[Hashable, set[int]] = {}
    for x, labels in operands:
        for label, sizes in zip(labels, getattr(x, "chunks", ()), strict=True):
            cuts.setdefault(label, set()).update(() if sizes == (1,) else accumulate(sizes))
    chunks = {
        label: tuple(stop - start for start, stop in pairwise([0, *sorted(ends or {1})]))
        for label, ends in cuts.items()
    }

    def cut(x: Any, labels: Labels) -> Any:
        if not labels:
            return x
        wanted = [
            (1,) if n == 1 else chunks[label] for label, n in zip(labels, x.shape, strict=True)
        ]
        return x.rechunk(tuple(wanted), method="tasks")

    return [(cut(x, labels), labels) for x, labels in operands], chunks


def map_chunks(
    name: str, function: Function, operands: Sequence[Operand], result: Chunks, dtype: Any
) -> Array:
    """Call `function` for each chunk of `result`, which maps its axes' labels to their chunks."""
    # Constants are bound here, so that Dask cannot take 1 for 1.0, or 0.0 for -0.0.
    constants = {i: x for i, (x, _) in enumerate(operands) if not isinstance(x, Array)}
    arrays = [(x, tuple(map(repr, labels))) for x, labels in operands if isinstance(x, Array)]
    mapped: Array = blockwise(
        partial(_with_constants, function, constants),
        tuple(map(repr, result)),  # Dask sorts labels, so they must be of one type
        *[entry for pair in arrays for entry in pair],
        token=name,
        adjust_chunks={repr(label): sizes for label, sizes in result.items()},
        align_arrays=False,
        concatenate=True,
        dtype=dtype,
        meta=np.empty((0,) * len(result), dtype),
    )
    return mapped


def per_chunk(values: Iterable[Any], label: Hashable) -> Operand:
    """Gives each task the entry for its place along an axis, as an array of length 1."""
    return from_array(np.array(list(values)), chunks=1), (label,)


def chunk_starts(sizes: Sequence[int], label: Hashable) -> Operand:
    return per_chunk(accumulate(sizes[:-1], initial=0), label)


def _unchanged(parts: Tensor, axis: Axes, keepdims: bool) -> Tensor:
    return parts


def _merge_task(merge: Function, parts: Tensor, axis: Axes, keepdims: bool) -> Any:
    if parts.size == 0:  # also how Dask asks for the result's type
        return np.empty([1 if i in axis else n for i, n in enumerate(parts.shape)], parts.dtype)
    return run_task(merge, parts, axis)


def merge_chunks(name: str, merge: Function, parts: Array, axes: Axes) -> Array:
    """Apply `merge(parts, axes)` as a tree. It keeps the dtype, and leaves those axes 1 long."""
    if not is_split(parts, axes):
        return parts
    task = partial(_merge_task, merge)
    merged: Array = reduction(
        parts,
        _unchanged,
        task,
        axis=axes,
        keepdims=True,
        dtype=parts.dtype,
        split_every=MERGED_AT_ONCE,
        name=f"{name}-merge",
        meta=parts._meta,
    )
    return merged


def without_axes(x: Array, axes: Axes) -> Array:
    """Drop axes of length 1."""
    return x[tuple(0 if axis in axes else slice(None) for axis in range(x.ndim))] if axes else x


def cast(x: Tensor, dtype: Any) -> Any:
    return astype(x, dtype, copy=False)


def map_alike(name: str, function: Function, dtype: Any, *arrays: Array) -> Array:
    """Map over arrays that have the same chunks as each other and as the result."""
    operands = [(x, range(x.ndim)) for x in arrays]
    return map_chunks(name, function, operands, dict(enumerate(arrays[0].chunks)), dtype)


def converted(x: Array, dtype: Any) -> Array:
    return x if x.dtype == dtype else map_alike("astype", partial(cast, dtype=dtype), dtype, x)


def records(**fields: Any) -> Tensor:
    """Arrays of one shape as one array, which Dask can join, measure and spill like any chunk."""
    dtype = np.dtype([(name, field.dtype) for name, field in fields.items()], align=True)
    packed = np.empty(np.broadcast_shapes(*[field.shape for field in fields.values()]), dtype)
    for name, field in fields.items():
        packed[name] = field
    return packed
