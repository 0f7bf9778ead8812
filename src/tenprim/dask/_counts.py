"""searchsorted and bincount, whose results over the chunks of one axis add up."""

from functools import partial
from typing import Any

import numpy as np
from dask.array import Array

from tenprim._ops.index import counting
from tenprim._ops.reduce import functions as fold
from tenprim.dask._arrays import outline, refuse_options
from tenprim.dask._calls import Call
from tenprim.dask._tasks import (
    Chunks,
    Function,
    Operand,
    align,
    map_chunks,
    merge_chunks,
    per_chunk,
    without_axes,
)
from tenprim.errors import UnsupportedError, ValidationError
from tenprim.traits.tensor import Tensor


def _as_part(function: Function, *chunks: Any) -> Any:
    return np.expand_dims(function(*chunks), 0)


def _added_up(
    name: str, function: Function, operands: list[Operand], result: Chunks, dtype: Any
) -> Array:
    """The sum of a function over the chunks of the first operand, whose axis is labelled "part"."""
    chunks = {"part": (1,) * operands[0][0].numblocks[0], **result}
    parts = map_chunks(name, partial(_as_part, function), operands, chunks, dtype)
    return without_axes(merge_chunks(name, partial(fold.sum, keepdims=True), parts, (0,)), (0,))


def _search(call: Call) -> Array:
    refuse_options(call.name, sorter=call.arguments["sorter"])
    dtype, a, v = call.infer().dtype, call.array(0), call.array(1)
    operands: list[Operand] = [(a, ["part"]), (v, range(v.ndim)), (None, ())]
    return _added_up(call.name, call.task(), operands, dict(enumerate(v.chunks)), dtype)


def _count(bins: int, x: Tensor, weights: Tensor | None, _: Tensor) -> Tensor:
    counts = counting.bincount(x, weights, bins)
    if len(counts) > bins:
        raise ValidationError(
            f"bincount: x has the value {len(counts) - 1}; expected all below minlength, {bins}"
        )
    return counts


def _bins(call: Call) -> Array:
    x, weights = call.array(0), None if call.tensors["weights"] is None else call.array(1)
    terms = None if weights is None else outline(weights)
    *_, bins = counting.checked(outline(x), terms, call.arguments["minlength"])
    if not bins:
        raise UnsupportedError(
            "bincount: minlength is 0, but a lazy result needs a length; pass the count of bins"
        )
    operands, _ = align((x, ["part"]), (weights, () if weights is None else ["part"]))
    operands.append(per_chunk([0], "bin"))  # brings in the result's axis
    dtype = np.int64 if weights is None else np.float64
    return _added_up(call.name, partial(_count, bins), operands, {"bin": (bins,)}, dtype)


WAYS: dict[str, Function] = {"search": _search, "bins": _bins}
