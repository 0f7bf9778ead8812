"""Taking arrays in, and the stand-ins on which a call is checked before any chunk is computed."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from dask.array.core import Array, from_array
from dask.base import is_dask_collection

from tenprim._runtime.arrays import as_array
from tenprim.errors import ArgumentTypeError, UnsupportedError, ValidationError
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
    for axis, sizes in enumerate(value.chunks):
        value = select_chunks(value, axis, [i for i, size in enumerate(sizes) if size] or [0])
    return value


def select_chunks(x: Array, axis: int, places: list[int]) -> Array:
    return x if len(places) == x.numblocks[axis] else x.blocks[(slice(None),) * axis + (places,)]


def is_split(x: Array, axes: Iterable[int]) -> bool:
    return any(x.numblocks[axis] > 1 for axis in axes)


def require_whole(x: Array, axes: Iterable[int], operation: str, argument: str, why: str) -> None:
    if split := {axis % x.ndim: -1 for axis in axes if x.numblocks[axis] > 1}:
        raise UnsupportedError(
            f"{operation}: {argument} is chunked along axes {tuple(split)}, but {why}; "
            f"call its .rechunk({split}) if such chunks fit in memory"
        )


def sample(x: Any) -> Any:
    """An array with x's dtype and rank, and at most one element. Anything else stays as it is."""
    return np.ones([min(n, 1) for n in x.shape], x.dtype) if isinstance(x, Array) else x


def outline(x: Array) -> Tensor:
    """An array with x's dtype and shape that takes no memory, for checks that read no data."""
    return np.broadcast_to(np.ones((), x.dtype), x.shape)


def broadcast_shape(operation: str, *shapes: tuple[int, ...]) -> tuple[int, ...]:
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        raise ValidationError(
            f"{operation}: shapes {' and '.join(map(str, shapes))} do not broadcast together"
        ) from None
