"""scatter, scatter_into and put_along_axis."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np

from tenprim._kernels.dtypes import COMPLEX, computed_in, real_part, unsigned
from tenprim._ops import short
from tenprim._ops.index import engine
from tenprim._ops.index.indices import Indexing, by_elements, by_slices, check_range
from tenprim._ops.map import functions as elementwise
from tenprim._ops.map.dispatch import copy_as, copy_into, is_usable, usable
from tenprim._ops.reduce import functions as reductions
from tenprim._ops.results import NAMES, delivered
from tenprim._runtime.arguments import integers
from tenprim._runtime.arrays import as_array, as_output, axis_index, dtype_code, share_elements
from tenprim._runtime.memory import empty
from tenprim._runtime.recording import answer, recordable, with_shortcut
from tenprim.errors import ArgumentTypeError, ValidationError
from tenprim.traits.tensor import Tensor

__all__ = ["put_along_axis", "scatter", "scatter_into"]

Mode = Literal["replace", "add", "max", "min"]
MERGES = {"add": elementwise.add, "max": elementwise.maximum, "min": elementwise.minimum}
# A target with many updates for its size gets private copies, as many whatever the thread count.
FEWEST_UPDATES = 100_000
COPIES = ((256, 8), (96, 4), (6, 2))  # by updates to an element


def _check_mode(mode: Any, dtype: np.dtype[Any], name: str) -> None:
    if not isinstance(mode, str) or mode not in ("replace", *MERGES):
        raise ValidationError(
            f"{name}: mode is {mode!r}; expected 'replace', 'add', 'max' or 'min'"
        )
    if dtype.kind == "c" and mode in ("max", "min"):
        raise ArgumentTypeError(f"{name}: mode {mode!r} cannot take {dtype}, which has no order")


def _clear(x: Tensor, mode: str) -> None:
    """Fill x with what any update in this mode would replace."""
    value: Any = 0
    if mode in ("max", "min"):
        ends: Any = (False, True) if x.dtype.kind == "b" else (-np.inf, np.inf)
        if x.dtype.kind in "iu":
            ends = np.iinfo(x.dtype).min, np.iinfo(x.dtype).max
        value = ends[mode == "min"]
    copy_into(x, np.array(value, x.dtype))


def _move(mode: str, values: Tensor, indexed: Tensor, indices: Tensor) -> bool:
    dtype = NAMES[values.dtype]
    if mode == "replace":
        return engine.move(mode, values, indexed, indices)
    if dtype == "bool":
        return engine.move("min_uint8" if mode == "min" else "max_uint8", values, indexed, indices)
    if dtype in COMPLEX:
        dtype, indices = real_part(dtype), indices[..., None]
        values, indexed = values[..., None].view(dtype), indexed[..., None].view(dtype)
    kernel = f"{mode}_{unsigned(dtype) if mode == 'add' else dtype}"
    return engine.move(kernel, values, indexed, indices)


def _move_through_copies(
    mode: str, values: Tensor, indexed: Tensor, indices: Tensor, count: int, fresh: bool, name: str
) -> bool:
    """Cut the first axis, along which the target repeats, into runs with a target each."""
    whole = len(values) // count * count
    copies = empty((count, *indexed.shape), indexed.dtype, name)
    _clear(copies, mode)
    values_by_copy, indices_by_copy = (
        x[:whole].reshape(count, -1, *x.shape[1:]) for x in (values, indices)
    )
    fine = _move(mode, values_by_copy, copies.swapaxes(0, 1), indices_by_copy)
    fine &= _move(mode, values[whole:], copies[-1], indices[whole:])
    for place, copy in enumerate(copies[fresh:]):
        MERGES[mode](copies[0] if fresh and not place else indexed, copy, out=indexed)
    return fine


def _update(name: str, mode: str, indexing: Indexing, values: Tensor, fresh: bool = False) -> None:
    """A `fresh` target holds nothing yet."""
    shape, indexed, indices = indexing
    try:
        values = usable(values, indexed.dtype, name)
        values = values if values.shape == shape else np.broadcast_to(values, shape)
    except ValueError:
        raise ValidationError(
            f"{name}: values has shape {values.shape}, which does not broadcast to {shape}"
        ) from None
    count = 0
    if values.size >= FEWEST_UPDATES:
        count = next((n for crowd, n in COPIES if values.size >= crowd * indexed.size), 0)
    if (
        count
        and len(indices) >= count
        and mode in MERGES
        and indexed.shape[1] == 1
        and indexed.ndim < 60
    ):
        fine = _move_through_copies(mode, values, indexed, indices, count, fresh, name)
    else:
        if fresh:
            _clear(indexed, mode)
        fine = _move(mode, values, indexed, indices)
    if not fine or not values.size:
        check_range(indices, len(indexed), name)


def _may_overflow(x: Tensor) -> bool:
    """False if its values are so small that no sum of them could leave the range."""
    if not x.size:
        return False
    parts, bound = _parts(x), 2.0 ** (np.finfo(x.dtype).maxexp // 2)
    return not (-bound < reductions.min(parts) and reductions.max(parts) < bound)


def _redo_overflows(name: str, indexing: Indexing, values: Tensor, start: Any) -> None:
    """Add again on a smaller scale, for the places whose running total left the range."""
    totals = indexing.indexed
    scale = 2.0 ** (np.finfo(totals.dtype).maxexp // 2)
    again = elementwise.divide(_parts(np.broadcast_to(start, totals.shape)), scale)
    shrunk = elementwise.divide(_parts(usable(values, totals.dtype, name)), scale)
    _update(name, "add", indexing._replace(indexed=_whole(again, totals)), _whole(shrunk, totals))
    parts = _parts(totals)
    elementwise.where(
        elementwise.isfinite(parts), parts, elementwise.multiply(again, scale), out=parts
    )


def _parts(x: Tensor) -> Tensor:
    return x[..., None].view(x.real.dtype) if x.dtype.kind == "c" else x


def _whole(parts: Any, like: Tensor) -> Tensor:
    array = np.asarray(parts)
    return np.ascontiguousarray(array).view(like.dtype)[..., 0] if like.dtype.kind == "c" else array


def _working_dtype(dtype: np.dtype[Any], mode: str) -> np.dtype[Any]:
    return np.dtype(NAMES[dtype] if mode == "replace" else computed_in(NAMES[dtype]))


@with_shortcut(short.scatter)
def scatter(
    shape: Sequence[int],
    indices: Any,
    values: Any,
    *,
    axis: int = 0,
    mode: Mode = "replace",
    out: Tensor | None = None,
) -> Tensor:
    """The inverse of `take`: a new array with `values` at `indices` along `axis`.

    Where indices repeat, the last wins in "replace", and other modes combine them all. Cells that
    none names are 0, or in "max" and "min", the dtype's lowest and highest value.
    """
    name = "scatter"
    updates, lengths = as_array(values, name, "values"), integers(shape, name, "shape")
    _check_mode(mode, updates.dtype, name)
    axis = axis_index(axis, len(lengths), name)
    if min(lengths) >= 0:
        answer(out, lengths, updates.dtype)
    result = empty(lengths, _working_dtype(updates.dtype, mode), name)
    indexing = by_slices(result, indices, axis, name)
    _update(name, mode, indexing, updates, True)
    if mode == "add" and result.dtype.kind in "fc":
        smaller = result if result.size < updates.size else updates
        if _may_overflow(smaller):
            _redo_overflows(name, indexing, updates, np.zeros((), result.dtype))
    array: Tensor = delivered(usable(result, updates.dtype, name), out, name)
    return array


def _update_in_place(
    name: str,
    line_up: Callable[..., Indexing],
    target: Any,
    indices: Any,
    values: Any,
    axis: Any,
    mode: str,
) -> None:
    array = as_output(target, name, "target")
    _check_mode(mode, array.dtype, name)
    if type(values) in (int, float, complex):
        values = elementwise.where(True, values, np.zeros((), array.dtype))
    updates = as_array(values, name, "values")
    if not np.can_cast(updates.dtype, array.dtype, "same_kind"):
        raise ArgumentTypeError(
            f"{name}: values has dtype {updates.dtype}, which a {array.dtype} target cannot hold"
        )
    dtype = _working_dtype(array.dtype, mode)
    flattened = axis is None and not array.flags.c_contiguous
    working = array
    if flattened or not is_usable(array, dtype):
        working = copy_as(array, dtype_code(dtype, name), False, name)
    lines = working.reshape(-1) if axis is None else working
    indexing = line_up(
        lines, indices, axis_index(0 if axis is None else axis, lines.ndim, name), name
    )
    check_range(indexing.indices, len(indexing.indexed), name)
    if share_elements(working, indexing.indices):
        indexing = indexing._replace(indices=indexing.indices.copy())
    updates = updates.copy() if share_elements(working, updates) else updates
    risky = mode == "add" and dtype.kind in "fc" and _may_overflow(usable(updates, dtype, name))
    start = indexing.indexed.copy() if risky else None
    _update(name, mode, indexing, updates)
    if risky:
        _redo_overflows(name, indexing, updates, start)
    if working is not array:
        copy_into(array, working)


@recordable
def scatter_into(
    target: Tensor, indices: Any, values: Any, *, axis: int = 0, mode: Mode = "replace"
) -> None:
    """As `scatter`, but updating `target`, and combining with what it holds."""
    _update_in_place("scatter_into", by_slices, target, indices, values, axis, mode)


@recordable
def put_along_axis(
    target: Tensor, indices: Any, values: Any, axis: int | None, *, mode: Mode = "replace"
) -> None:
    """The inverse of `take_along_axis`, updating `target` in one of `scatter`'s modes."""
    _update_in_place("put_along_axis", by_elements, target, indices, values, axis, mode)
