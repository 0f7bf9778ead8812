"""Taking arguments in or refusing them, and the stand-ins on which a call is first checked."""

import math
from collections.abc import Iterable
from itertools import accumulate, groupby
from typing import Any

import numpy as np
from dask.array import Array, concatenate, empty, from_array
from dask.base import is_dask_collection

from tenprim._runtime.arrays import as_array
from tenprim.errors import ArgumentTypeError, UnsupportedError
from tenprim.traits.tensor import Tensor


def is_number(value: object) -> bool:
    """Whether it is a Python number, which must reach each chunk as one to stay weak."""
    return type(value) in (bool, int, float, complex)


def lazy(value: Any, operation: str, argument: str) -> Array:
    """`value` as a Dask array in which only an empty axis has an empty chunk."""
    if not isinstance(value, Array):
        if is_dask_collection(value):
            raise ArgumentTypeError(
                f"{operation}: {argument} is a lazy {type(value).__name__}; expected a Dask array"
            )
        whole: Array = from_array(as_array(value, operation, argument), chunks=-1)
        return whole
    as_array(value._meta, operation, argument)
    if any(map(math.isnan, value.shape)):
        raise UnsupportedError(
            f"{operation}: {argument} has chunks of unknown size; call its .compute_chunk_sizes()"
        )
    chunks = tuple(tuple(filter(None, sizes)) or (0,) for sizes in value.chunks)
    if chunks == value.chunks:
        return value
    if value.size == 0:
        return empty(value.shape, dtype=value.dtype, chunks=chunks)
    return value.rechunk(chunks, method="tasks")


def select_chunks(x: Array, axis: int, places: list[int]) -> Array:
    """By slices, as arrays under Dask's query planning have no `.blocks`."""
    starts = [0, *accumulate(x.chunks[axis])]
    runs = [list(run) for _, run in groupby(enumerate(places), lambda pair: pair[1] - pair[0])]
    cuts = [slice(starts[run[0][1]], starts[run[-1][1] + 1]) for run in runs]
    selected: Array = concatenate([x[(slice(None),) * axis + (cut,)] for cut in cuts], axis)
    return selected


def flattened(x: Array) -> Array:
    """Dask cannot reshape an empty array."""
    flat: Array = x.reshape(-1) if x.size else empty(0, dtype=x.dtype, chunks=-1)
    return flat


def is_split(x: Array, axes: Iterable[int]) -> bool:
    return any(x.numblocks[axis] > 1 for axis in axes)


def sample(x: Any) -> Any:
    """An array with x's dtype and rank, and at most one element. Anything else stays as it is."""
    return np.ones([min(n, 1) for n in x.shape], x.dtype) if isinstance(x, Array) else x


def outline(x: Array) -> Tensor:
    """An array with x's dtype and shape that takes no memory, for checks that read no data."""
    return np.broadcast_to(np.ones((), x.dtype), x.shape)


def require_whole(x: Array, axes: Iterable[int], operation: str, argument: str, why: str) -> None:
    if split := {axis % x.ndim: -1 for axis in axes if x.numblocks[axis] > 1}:
        raise UnsupportedError(
            f"{operation}: {argument} is chunked along axes {tuple(split)}, but {why}; "
            f"call its .rechunk({split}) if such chunks fit in memory"
        )


def refuse_options(operation: str, **options: Any) -> None:
    for option, value in options.items():
        if value is not None:
            raise UnsupportedError(
                f"{operation}: {option} is given, which tenprim.dask does not take; expected None"
            )
