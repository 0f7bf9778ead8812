"""Advanced indexing of real arrays, as `take` or `scatter_into` along one axis of a view."""

import math
from typing import Any, NamedTuple

import numpy as np

from tenprim._fuse.spellings.registry import Declined
from tenprim._ops.index.gather import take
from tenprim._ops.index.scatter import scatter_into
from tenprim._ops.map import forms
from tenprim._ops.map import functions as each
from tenprim._runtime.tuning import UNSPELLED

MODES: dict[Any, Any] = {np.add: "add", np.subtract: "add", np.maximum: "max", np.minimum: "min"}


class Places(NamedTuple):
    """An index picks `take(view, indices, axis)`."""

    view: Any
    indices: Any
    axis: int | None


def _entries(x: Any, index: Any) -> list[Any] | None:
    """With arrays for sequences. None if it is basic, or picks so little that NumPy is quicker."""
    entries, most, arrays = [], 1, 0
    for given in index if type(index) is tuple else (index,):
        entry = np.asarray(given) if type(given) in (list, tuple, range) else given
        if isinstance(entry, np.ndarray) and entry.ndim:
            most, arrays = most * entry.size, arrays + 1
        entries.append(entry)
    if not arrays or not most or not x.size:
        return None
    if most <= UNSPELLED and (x.size <= UNSPELLED or arrays == x.ndim):
        return None
    if len(entries) == 1 and most * x.size <= UNSPELLED * len(x):
        return None
    return entries


def _axes_taken(entry: Any) -> int:
    if entry is None or entry is ...:
        return 0
    if isinstance(entry, np.ndarray) and entry.ndim and entry.dtype.kind in "biu":
        return entry.ndim if entry.dtype == bool else 1
    if type(entry) in (slice, int) or isinstance(entry, np.integer):
        return 1
    raise Declined(f"the index has a {type(entry).__name__} that is no array of integers or bools")


def _places(x: Any, entries: list[Any]) -> Places:
    spare = x.ndim - sum(map(_axes_taken, entries))
    basic: list[Any] = []
    arrays, advanced, axis = [], [], 0
    for position, entry in enumerate(entries):
        if isinstance(entry, np.ndarray):
            own = range(axis, axis + _axes_taken(entry))
            arrays.append((entry, own))
            basic += [slice(None)] * len(own)
            axis = own.stop
        else:
            basic.append(entry)
            axis += spare if entry is ... else entry is None or type(entry) is slice
        if isinstance(entry, np.ndarray | int | np.integer):
            advanced.append(position)
    view = x[tuple(basic)]
    is_flat = sum(len(own) for _, own in arrays) == view.ndim > 1
    if not is_flat:  # axes can merge only in the order that they have in memory
        arrays.sort(key=lambda pair: -abs(view.strides[pair[1].start]))
    axes = [axis for _, own in arrays for axis in own]
    indices, length = None, 1
    for array, own in reversed(arrays):
        lengths = view.shape[own.start : own.stop]
        if array.dtype == bool and array.shape != lengths:
            raise Declined("a mask has the wrong shape")
        picked = np.flatnonzero(array) if array.dtype == bool else array
        if (
            len(arrays) > 1
        ):  # a table of offsets checks the range, and counts negatives from the end
            picked = take(np.arange(0, math.prod(lengths) * length, length), picked)
        indices = picked if indices is None else each.add(picked, indices)
        length *= math.prod(lengths)
    if is_flat:
        return Places(view, indices, None)
    # The picked axes stay where they are, unless something parts the entries that pick them.
    first = min(axes) if advanced[-1] - advanced[0] < len(advanced) else 0
    view = np.moveaxis(view, axes, range(first, first + len(axes)))
    try:
        merged = (*view.shape[:first], length, *view.shape[first + len(axes) :])
        return Places(view.reshape(merged, copy=False), indices, first)
    except ValueError:
        raise Declined("the indexed axes do not lie together in memory") from None


def _is_in_c_order(array: Any) -> bool:
    strides = [abs(s) for s, n in zip(array.strides, array.shape, strict=True) if s and n > 1]
    return strides == sorted(strides, reverse=True)


def gather(x: Any, index: Any) -> Any:
    """`x[index]`. As in NumPy, the picked axes are outermost in memory; the rest lie as in x."""
    entries = _entries(x, index)
    if entries is None:
        return x[index]
    if not all(_is_in_c_order(e) for e in entries if isinstance(e, np.ndarray) and e.dtype != bool):
        raise Declined("the layout of the indices decides that of the result")
    view, indices, axis = _places(x, entries)
    if axis is None or (axis == 0 and view.flags.c_contiguous):
        return take(view, indices, axis)
    rest = sorted(set(range(view.ndim)) - {axis}, key=lambda i: (-abs(view.strides[i]), i))
    result = take(view.transpose(axis, *rest), indices, 0)
    order = [
        *range(axis, axis + indices.ndim),
        *(i + (i > axis) * (indices.ndim - 1) for i in rest),
    ]
    return result.transpose(np.argsort(order))


def _scatter(x: Any, entries: list[Any], values: Any, mode: Any) -> None:
    view, indices, axis = _places(x, entries)
    scatter_into(view, indices, values, axis=axis, mode=mode)  # type: ignore[arg-type]


def scatter(x: Any, index: Any, source: Any) -> None:
    """`x[index] = source`."""
    entries = _entries(x, index)
    if entries is None:
        x[index] = source
        return
    values = source if isinstance(source, np.ndarray) else np.asarray(source, x.dtype)
    if (
        values.ndim > 1
        and len(entries) == 1
        and entries[0].dtype == bool
        and entries[0].ndim == x.ndim
    ):
        raise Declined("a full mask takes a vector")
    _scatter(x, entries, forms.astype(values, x.dtype.newbyteorder("="), copy=False), "replace")


def combine_at(ufunc: Any, x: Any, index: Any, *operands: Any) -> None:
    """`ufunc.at(x, index, *operands)`."""
    if ufunc not in MODES or not isinstance(x, np.ndarray):
        raise Declined(f"tenprim cannot scatter by {ufunc.__name__}")
    entries = _entries(x, index)
    if entries is None:
        ufunc.at(x, index, *operands)
        return
    values = np.asarray(*operands)
    working = ufunc.resolve_dtypes((x.dtype, values.dtype, None))[-1]
    # NumPy casts each result to x's dtype. Casting the values first must come to the same.
    wraps = MODES[ufunc] == "add" and working.kind in "iu" and x.dtype.kind in "iu"
    if not (working == x.dtype or wraps or working.kind == x.dtype.kind in "fc"):
        raise Declined(f"it runs in {working}, for a target of {x.dtype}")
    values = forms.astype(values, x.dtype, copy=False)
    _scatter(x, entries, each.negative(values) if ufunc is np.subtract else values, MODES[ufunc])
