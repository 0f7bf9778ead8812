"""take, take_along_axis and masked_select."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tenprim._ops import short
from tenprim._ops.index import engine
from tenprim._ops.index.indices import Indexing, by_elements, by_slices, check_range
from tenprim._ops.layout.views import reshape
from tenprim._ops.map.dispatch import copy_as
from tenprim._ops.map.forms import ascontiguousarray
from tenprim._ops.map.functions import logical_or
from tenprim._ops.results import delivered
from tenprim._runtime.arrays import as_array, axis_index, dtype_code
from tenprim._runtime.memory import empty
from tenprim._runtime.recording import answer, recordable, with_shortcut
from tenprim.errors import ArgumentTypeError, ValidationError
from tenprim.traits.tensor import Tensor

__all__ = ["masked_select", "take", "take_along_axis"]


def _gather(
    name: str, line_up: Callable[..., Indexing], x: Tensor, indices: Any, axis: Any, out: Any
) -> Any:
    """The result is made aside, since an index may turn out to be bad."""
    if axis is None or x.ndim == 0:
        x, axis = reshape(x, (-1,)), 0 if axis is None else axis
    shape, indexed, indices = line_up(x, indices, axis_index(axis, x.ndim, name), name)
    answer(out, shape, x.dtype)
    result = empty(shape, x.dtype, name)
    if not engine.move("gather", result, indexed, indices) or not result.size:
        check_range(indices, len(indexed), name)
    if not x.dtype.isnative:
        result = copy_as(result.view(x.dtype), dtype_code(x.dtype, name), True, name)
    return delivered(result, out, name)


@with_shortcut(short.take)
def take(a: Any, indices: Any, axis: int | None = None, out: Tensor | None = None) -> Any:
    """The slices of a at these indices along `axis`, or with no axis, its elements in C order."""
    return _gather("take", by_slices, as_array(a, "take", "a"), indices, axis, out)


@recordable
def take_along_axis(
    arr: Any, indices: Any, axis: int | None = -1, *, out: Tensor | None = None
) -> Any:
    """From each line of arr along `axis`, the elements that the matching line of indices names."""
    name = "take_along_axis"
    return _gather(name, by_elements, as_array(arr, name, "arr"), indices, axis, out)


@with_shortcut(short.masked_select)
def masked_select(x: Any, mask: Any) -> Tensor:
    """The elements of x, in C order, where a bool mask that broadcasts to it is true."""
    name = "masked_select"
    array, chosen = as_array(x, name, "x"), as_array(mask, name, "mask")
    if chosen.dtype != bool:
        raise ArgumentTypeError(f"{name}: mask has dtype {chosen.dtype}; expected bool")
    try:
        chosen = np.broadcast_to(chosen, array.shape)
    except ValueError:
        raise ValidationError(
            f"{name}: mask has shape {chosen.shape}, which does not broadcast to {array.shape}"
        ) from None
    # A copy of our own holds only 0 and 1, and cannot change between counting and copying.
    chosen = logical_or(chosen, chosen, out=empty(array.shape, bool, name))
    return engine.compress(ascontiguousarray(array, array.dtype.newbyteorder("=")), chosen)
