"""Joining arrays, and splitting them."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from tenprim._ops import short
from tenprim._ops.layout.columns import join_columns
from tenprim._ops.layout.views import reshape
from tenprim._ops.map.dispatch import copy_into
from tenprim._ops.results import delivered, is_transposed, place_for
from tenprim._runtime.arguments import integer, integers
from tenprim._runtime.arrays import as_array, as_viewable, axis_index, dtype_code
from tenprim._runtime.recording import with_shortcut
from tenprim.errors import ArgumentTypeError, ValidationError
from tenprim.traits.tensor import Tensor

__all__ = ["concatenate", "split", "stack"]

MOST_EMPTY_PARTS = 1 << 20
BANDED_ROWS = 256  # with fewer, each array is better copied by itself


def _arrays(values: Any, name: str) -> list[Tensor]:
    if not isinstance(values, list | tuple):
        values = as_array(values, name, "arrays")
        if values.ndim == 0:
            raise ArgumentTypeError(f"{name}: arrays is 0-d; expected a sequence of arrays")
    if len(values) == 0:
        raise ValidationError(f"{name}: arrays is empty; expected at least one")
    return [as_array(value, name, "an array") for value in values]


def _join(name: str, arrays: list[Tensor], axis: int, out: Any, dtype: Any) -> Any:
    before, after = arrays[0].shape[:axis], arrays[0].shape[axis + 1 :]
    for place, x in enumerate(arrays):
        if x.ndim != arrays[0].ndim or x.shape[:axis] != before or x.shape[axis + 1 :] != after:
            raise ValidationError(
                f"{name}: array {place} has shape {x.shape}, which differs from the first's, "
                f"{arrays[0].shape}, apart from axis {axis}"
            )
    if out is None and all(map(is_transposed, arrays)):
        return _join(name, [x.T for x in arrays], len(after), None, dtype).T
    common = np.result_type(*{x.dtype for x in arrays})
    if dtype is not None:
        dtype_code(dtype, name)
        if not np.can_cast(common, dtype, "same_kind"):
            raise ArgumentTypeError(f"{name}: cannot give dtype {np.dtype(dtype)} from {common}")
    shape = (*before, sum([x.shape[axis] for x in arrays]), *after)
    result = place_for(out, shape, common if dtype is None else dtype, arrays, name)
    rows = math.prod(before)
    if (
        rows >= BANDED_ROWS
        and result.size
        and all(x.dtype == result.dtype and x.flags.c_contiguous for x in arrays)
    ):
        join_columns(result.reshape(rows, -1), [x.reshape(rows, -1) for x in arrays if x.size])
    else:
        start, skip = 0, (slice(None),) * axis
        for x in arrays:
            copy_into(result[(*skip, slice(start, start + x.shape[axis]))], x)
            start += x.shape[axis]
    return delivered(result, out, name)


@with_shortcut(short.concatenate)
def concatenate(
    arrays: Sequence[Any], /, axis: int | None = 0, out: Tensor | None = None, *, dtype: Any = None
) -> Any:
    """The arrays one after another along an axis that they have, or with None, flattened."""
    name = "concatenate"
    parts = _arrays(arrays, name)
    if axis is None:
        parts, axis = [reshape(x, (-1,)) for x in parts], 0
    return _join(name, parts, axis_index(axis, parts[0].ndim, name), out, dtype)


@with_shortcut(short.stack)
def stack(
    arrays: Sequence[Any], axis: int = 0, out: Tensor | None = None, *, dtype: Any = None
) -> Any:
    """Arrays of one shape, side by side along a new axis."""
    parts = _arrays(arrays, "stack")
    for place, x in enumerate(parts):
        if x.shape != parts[0].shape or x.ndim == 64:
            raise ValidationError(
                f"stack: array {place} has shape {x.shape}; expected {parts[0].shape}"
            )
    axis = axis_index(axis, parts[0].ndim + 1, "stack")
    widened = (slice(None),) * axis + (None,)
    return _join("stack", [x[widened] for x in parts], axis, out, dtype)


def split(ary: Any, indices_or_sections: int | Sequence[int], axis: int = 0) -> list[Tensor]:
    """Views of so many equal parts, or of the parts between these indices."""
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
