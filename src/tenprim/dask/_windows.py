"""Convolution and pooling.

Output i belongs to the chunk that holds input i * stride, so "same" padding keeps the chunks.
Halos come from the neighbouring chunks, and only windows at the array's ends are padded.
"""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from dask.array import Array, overlap
from dask.array.overlap import ensure_minimum_chunksize

from tenprim._ops.window.geometry import Sweep
from tenprim.dask._arrays import require_whole, select_chunks
from tenprim.dask._calls import Call
from tenprim.dask._products import add_up, finish_product, working_dtype
from tenprim.dask._tasks import Function, Operand, align, cast, map_chunks, per_chunk
from tenprim.errors import UnsupportedError
from tenprim.traits.tensor import DType, Tensor

# The part of a chunk and its halo that its windows cover, their padding, and their number.
SHARE = np.dtype([(field, np.int64) for field in ("start", "stop", "before", "after", "outputs")])


def _halos(sweep: Sweep) -> tuple[int, int]:
    before = min(sweep.before, sweep.reach - 1)
    return before, sweep.reach - 1 - before


def _shares(sweep: Sweep, sizes: Sequence[int], halo_before: int) -> Tensor:
    cuts = list(accumulate(sizes[:-1]))
    shift = sweep.before - _halos(sweep)[0]
    firsts = [min(-(-(cut + shift) // sweep.stride), sweep.outputs) for cut in cuts]
    starts = [0, *[cut - halo_before for cut in cuts]]
    shares = np.zeros(len(sizes), SHARE)
    for place, (first, stop) in enumerate(pairwise([0, *firsts, sweep.outputs])):
        if first < stop:
            begin = first * sweep.stride - sweep.before
            end = begin + sweep.needs(stop - first)
            shares[place] = (
                max(begin, 0) - starts[place],
                min(max(end, 0), sweep.length) - starts[place],
                max(min(end, 0) - begin, 0),
                min(max(end - max(begin, sweep.length), 0), sweep.after),
                stop - first,
            )
    return shares


def _with_halos(
    name: str, x: Array, axes: Sequence[Sweep]
) -> tuple[Array, list[Operand], dict[Any, tuple[int, ...]]]:
    """x with halos, each chunk's shares, and the result's chunks. Spatial labels count from -1."""
    shares, chunks = [], {}
    for label, sweep in enumerate(axes, -len(axes)):
        axis = x.ndim + label
        sizes = x.chunks[axis]
        own = _shares(sweep, sizes, 0)
        if (own["start"] < 0).any() or (own["stop"] > sizes).any():
            halos = _halos(sweep)
            if max(halos) > max(sizes):
                raise UnsupportedError(
                    f"{name}: the window spans {sweep.reach} along axis {axis} of x, whose longest "
                    f"chunk there is {max(sizes)}; rechunk it to at least {max(halos)}"
                )
            sizes = ensure_minimum_chunksize(max(halos), sizes)
            x = x.rechunk({axis: sizes}, method="tasks")
            x = overlap.overlap(x, {axis: halos}, "none", allow_rechunk=False)
            own = _shares(sweep, sizes, halos[0])
        busy = np.flatnonzero(own["outputs"]).tolist()
        x = select_chunks(x, axis, busy)
        shares.append(per_chunk(own[busy], label))
        chunks[label] = tuple(own["outputs"][busy].tolist())
    return x, shares, chunks


def _on_share(function: Function, rank: int, *arguments: Any) -> Any:
    """The first `rank` arguments are the chunk's shares, and the next is the chunk."""
    shares = [share[0] for share in arguments[:rank]]
    x = arguments[rank][(..., *[slice(share["start"], share["stop"]) for share in shares])]
    padding = [(int(share["before"]), int(share["after"])) for share in shares]
    return function(x, *arguments[rank + 1 :], padding=padding)


def _pool(call: Call, checked: Function) -> Array:
    (axes, _, dtype, _), x = call.ask(checked)[0], call.array(0)
    name, rank = call.name, len(axes)
    leading = dict(enumerate(x.chunks[:-rank]))
    x, shares, spatial = _with_halos(name, x, axes)
    task = partial(_on_share, call.task(), rank)
    return map_chunks(name, task, [*shares, (x, (*leading, *spatial))], leading | spatial, dtype)


def _convolve_chunk(
    function: Function,
    dtype: DType,
    grouped: bool,
    x: Tensor,
    w: Tensor,
    b: Tensor | None,
    **options: Any,
) -> Any:
    channel = x.ndim - w.ndim + 1
    groups = x.shape[channel] // w.shape[1] if grouped else 1
    y = function(x, cast(w, dtype), b, groups=groups, **options)
    return y if grouped else np.expand_dims(y, channel)  # for the sum over chunks of channels


def _by_groups(name: str, x: Array, w: Array, b: Array | None, groups: int) -> list[Any]:
    """w and b, cut where x's channels are."""
    channel = x.ndim - w.ndim + 1
    require_whole(w, (0, 1), name, "w", "grouped weights are cut to match x")
    if any(size % w.shape[1] for size in x.chunks[channel]):
        raise UnsupportedError(
            f"{name}: x has channels in chunks of {x.chunks[channel]}, which cut a group; "
            f"rechunk them to multiples of {w.shape[1]}"
        )
    sizes = tuple(size // w.shape[1] * (w.shape[0] // groups) for size in x.chunks[channel])
    return [None if v is None else v.rechunk({0: sizes}, method="tasks") for v in (w, b)]


def _convolve(call: Call, checked: Function) -> Array:
    (axes, _, dtype, *_), _, _, _, groups, _ = call.ask(checked)
    name, rank, (x, w, b) = call.name, len(axes), call.tensors.values()
    require_whole(w, range(2, w.ndim), name, "w", "a window needs all of its weights")

    x, shares, spatial = _with_halos(name, x, axes)
    images = ("image",) * (x.ndim - rank - 1)
    taps = [f"tap{axis}" for axis in range(rank)]
    grouped = groups > 1 and w.shape[1] > 0
    inputs: Operand
    weights: Operand
    bias: Operand
    if grouped:
        w, b = _by_groups(name, x, w, b, groups)
        inputs = x, (*images, "output", *spatial)
        weights, bias = (w, ("output", "input", *taps)), (b, () if b is None else ("output",))
        channels = {"output": w.chunks[0]}
    else:
        (inputs, weights, bias), _ = align(
            (x, (*images, "input", *spatial)),
            (w, ("output", "input", *taps)),
            (b, () if b is None else ("output",)),
        )
        channels = {"input": (1,) * weights[0].numblocks[1], "output": weights[0].chunks[0]}

    split = len(channels.get("input", ())) > 1
    working = working_dtype(dtype) if split else dtype
    task = partial(_on_share, partial(_convolve_chunk, call.task(), working, grouped), rank)
    operands = [*shares, inputs, weights, (None, ()) if split else bias]
    chunks = dict(zip(images, x.chunks, strict=False)) | channels | spatial
    y = map_chunks(name, task, operands, chunks, working)
    y = y if grouped else add_up(name, y, (len(images),), None)
    if not split:
        return y
    return finish_product(y, None if b is None else b[(..., *[None] * rank)], dtype)


WAYS = {"convolution": _convolve, "pool": _pool}
