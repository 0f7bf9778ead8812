"""Rearrangements that need no copy. NumPy makes the views; the errors are ours."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from tenprim._ops.map.forms import ascontiguousarray
from tenprim._ops.rows import Decorator, Fusion, Row, like, moving
from tenprim._runtime.arguments import distinct_axes, integer, integers
from tenprim._runtime.arrays import as_array, as_viewable, axis_index
from tenprim.errors import ValidationError
from tenprim.traits.tensor import ArrayLike, Tensor

__all__ = ["flip", "split", "transpose"]

MOST_EMPTY_PARTS = 1 << 20


def _infer(row: Row, arguments: dict[str, Any]) -> Any:
    views = row.call(arguments)
    return tuple(map(like, views)) if type(views) is list else like(views)


def _view(tensor: str, stands_for: str, sample: str) -> Decorator:
    return moving("layout", tensor, _infer, stands_for, sample, fusion=Fusion.VIEW)


@_view("a", "numpy.transpose", "x")
def transpose(a: ArrayLike, axes: Sequence[int] | None = None) -> Tensor:
    """`a` with its axes in another order.

    Parameters
    ----------
    a : array_like
        The values.
    axes : sequence of int, optional
        Axis i of the result is axis `axes[i]` of `a`. By default their order is reversed.

    Returns
    -------
    ndarray
        A view.

    Raises
    ------
    AxisError
        If an axis is out of range.
    ValidationError
        If `axes` does not name each axis once.
    """
    array = as_viewable(a, "transpose", "a")
    if axes is None:
        return array.T
    order = distinct_axes(axes, array.ndim, "transpose", "axes")
    if len(order) != array.ndim:
        raise ValidationError(f"transpose: axes is {axes}; expected all {array.ndim} axes of a")
    return array.transpose(order)


def reshape(x: Any, shape: Sequence[int]) -> Tensor:
    """A view if the strides allow one. One length may be -1, for whatever is left."""
    array = as_array(x, "reshape", "x")
    lengths = integers(shape, "reshape", "shape")
    known = math.prod(n for n in lengths if n != -1)
    fits = known > 0 and array.size % known == 0 if -1 in lengths else known == array.size
    fits &= math.prod(filter(None, lengths)) * array.itemsize < 2**63
    if not fits or lengths.count(-1) > 1 or min(lengths, default=0) < -1 or len(lengths) > 64:
        raise ValidationError(f"reshape: x has shape {array.shape}, which cannot become {lengths}")
    return reshaped(array, lengths)


def reshaped(array: Tensor, lengths: Sequence[int]) -> Tensor:
    """As `reshape`, for lengths that are known to fit."""
    try:
        return array.reshape(lengths, copy=False)
    except ValueError:
        return np.asarray(ascontiguousarray(array)).reshape(lengths)


def broadcast_in_dim(x: Any, shape: Sequence[int], dims: Sequence[int]) -> Tensor:
    name = "broadcast_in_dim"
    array = as_array(x, name, "x")
    lengths = integers(shape, name, "shape")
    places = distinct_axes(dims, len(lengths), name, "dims")
    if len(places) != array.ndim:
        raise ValidationError(f"{name}: dims is {dims}; expected one for each of {array.ndim} axes")
    in_order = array.transpose(sorted(range(array.ndim), key=places.__getitem__))
    try:
        new_axes = [axis for axis in range(len(lengths)) if axis not in places]
        return np.broadcast_to(np.expand_dims(in_order, new_axes), lengths)
    except ValueError:
        raise ValidationError(
            f"{name}: x has shape {array.shape}, which cannot fill axes {places} of {lengths}"
        ) from None


def extract_diagonal(x: Any, axis_a: int, axis_b: int) -> Tensor:
    array = as_array(x, "extract_diagonal", "x")
    axes = distinct_axes((axis_a, axis_b), array.ndim, "extract_diagonal", "(axis_a, axis_b)")
    return array.diagonal(0, *axes)


@_view("m", "numpy.flip", "x, 1")
def flip(m: ArrayLike, axis: int | Sequence[int] | None = None) -> Tensor:
    """`m` reversed along some axes.

    Parameters
    ----------
    m : array_like
        The values.
    axis : int or sequence of int, optional
        The axes to reverse; by default all.

    Returns
    -------
    ndarray
        A view.

    Raises
    ------
    AxisError
        If an axis is out of range.
    ValidationError
        If an axis is named twice.
    """
    array = as_viewable(m, "flip", "m")
    if type(axis) is int:
        return array[
            (slice(None),) * axis_index(axis, array.ndim, "flip") + (slice(None, None, -1),)
        ]
    axes = range(array.ndim) if axis is None else distinct_axes(axis, array.ndim, "flip", "axis")
    return array[tuple(slice(None, None, -1 if i in axes else 1) for i in range(array.ndim))]


@_view("ary", "numpy.split", "x, 2")
def split(ary: ArrayLike, indices_or_sections: int | Sequence[int], axis: int = 0) -> list[Tensor]:
    """`ary` cut into parts along an axis.

    Parameters
    ----------
    ary : array_like
        The values.
    indices_or_sections : int or sequence of int
        A count of equal parts, or the indices to cut before.
    axis : int, default 0
        The axis to cut.

    Returns
    -------
    list of ndarray
        Views.

    Raises
    ------
    AxisError
        If an axis is out of range.
    ValidationError
        If the axis has no such equal parts.
    """
    array = as_viewable(ary, "split", "ary")
    axis = axis_index(axis, array.ndim, "split")
    length, argument = array.shape[axis], "indices_or_sections"
    if isinstance(indices_or_sections, Sequence) or np.ndim(indices_or_sections):
        cuts = integers(indices_or_sections, "split", argument)
    else:
        count = integer(indices_or_sections, "split", argument)
        if not 1 <= count <= max(length, MOST_EMPTY_PARTS) or length % count:
            raise ValidationError(f"split: an axis of length {length} has no {count} equal parts")
        cuts = tuple(length // count * i for i in range(1, count))
    return [array[(slice(None),) * axis + (slice(*ends),)] for ends in pairwise((0, *cuts, length))]
