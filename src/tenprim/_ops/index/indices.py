"""Checking indices, and lining arrays up for the index engine."""

from typing import Any, NamedTuple

import numpy as np

from tenprim._ops.map.dispatch import usable
from tenprim._ops.reduce import functions as reductions
from tenprim._runtime.arrays import as_array
from tenprim.errors import ArgumentTypeError, IndexRangeError, ValidationError
from tenprim.traits.operators import broadcast_shape
from tenprim.traits.tensor import Tensor


class Indexing(NamedTuple):
    """The shape of the dense side, and the other arrays as `engine.move` takes them."""

    shape: tuple[int, ...]
    indexed: Tensor
    indices: Tensor


def check_range(indices: Tensor, extent: int, operation: str) -> None:
    if indices.size:
        for index in (int(reductions.max(indices)), int(reductions.min(indices))):
            if not -extent <= index < extent:
                raise IndexRangeError(
                    f"{operation}: index {index} is out of range for an axis of length {extent}"
                )


def as_indices(value: Any, extent: int, operation: str) -> Tensor:
    indices = as_array(value, operation, "indices")
    if indices.size and indices.dtype.kind not in "iu":
        raise ArgumentTypeError(
            f"{operation}: indices has dtype {indices.dtype}; expected integers"
        )
    if indices.dtype.kind == "u" and indices.itemsize == 8:  # the largest would turn negative
        check_range(indices, extent, operation)
    return usable(indices, np.int64, operation)


def by_slices(x: Tensor, value: Any, axis: int, operation: str) -> Indexing:
    """Each index picks a whole slice of x, as in `take`."""
    indices = as_indices(value, x.shape[axis], operation)
    before, after = x.shape[:axis], x.shape[axis + 1 :]
    if x.ndim + indices.ndim > 63:
        raise ValidationError(f"{operation}: the arrays have more than 63 axes between them")
    front = x.transpose(axis, *range(axis), *range(axis + 1, x.ndim))
    return Indexing(
        before + indices.shape + after,
        front[(slice(None),) * (axis + 1) + (None,) * indices.ndim + (...,)],
        indices[(None,) * axis + (...,) + (None,) * len(after)],
    )


def by_elements(x: Tensor, value: Any, axis: int, operation: str) -> Indexing:
    """Each index picks one element of a line of x, as in `take_along_axis`."""
    indices = as_indices(value, x.shape[axis], operation)
    if x.ndim > 63:
        raise ValidationError(f"{operation}: the array has more than 63 axes")
    lines = x[None].swapaxes(0, axis + 1)
    try:
        if indices.ndim != x.ndim:
            raise ValueError
        shape = broadcast_shape(operation, lines.shape[1:], indices.shape)
    except ValueError:
        raise ValidationError(
            f"{operation}: indices has shape {indices.shape}, which does not match "
            f"{x.shape} apart from axis {axis}"
        ) from None
    return Indexing(shape, lines, indices)
