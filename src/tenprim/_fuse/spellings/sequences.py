"""Differences, stacks and simple statistics."""

from functools import partial
from typing import Any

import numpy as np

from tenprim._fuse.handing import run
from tenprim._fuse.pending import are_small, is_graphed
from tenprim._fuse.recorder import Recorder
from tenprim._fuse.spellings.copies import lies_densely
from tenprim._fuse.spellings.registry import Declined, spells, tensor
from tenprim._fuse.spellings.views import at_least
from tenprim._ops.composed.algebra import diff, differences
from tenprim._ops.composed.steps import steps_from
from tenprim._ops.layout.joining import concatenate, stack
from tenprim._ops.layout.repeating import roll, tile
from tenprim._ops.lines.sorting import argsort, sort
from tenprim._ops.map import functions as each
from tenprim._ops.reduce import functions as reductions
from tenprim._runtime.arrays import axis_index


def _join_in_c_order(parts: list[Any]) -> bool:
    """Whether that is sure without a look at their memory. A graph has no layouts."""
    recorders = [x for x in parts if type(x) is Recorder]
    return any(map(is_graphed, recorders)) or all(x.ndim <= 1 or lies_densely(x) for x in parts)


def join(parts: list[Any], axis: int, dtype: Any) -> Any:
    """In the memory order that NumPy chooses for the parts' corners, which have their strides."""
    try:
        corner = np.concatenate([x[(slice(2),) * x.ndim] for x in parts], axis)
    except ValueError:
        raise Declined("the shapes do not match") from None
    order = sorted(range(corner.ndim), key=lambda i: -corner.strides[i])
    place = order.index(axis % corner.ndim)
    result = concatenate([x.transpose(order) for x in parts], place, dtype=dtype)
    return result.transpose(np.argsort(order).tolist())


def _joined(parts: list[Any], axis: int, dtype: Any = None) -> Any:
    if are_small(*parts):
        return run(np.concatenate, (parts, axis), {"dtype": dtype})
    if _join_in_c_order(parts):
        return concatenate(parts, axis, dtype=dtype)
    return run(join, (parts, axis, dtype), {})


_KEEPING_ORDER = steps_from(lambda function: function, concatenate=_joined)


@spells("diff")
def _diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Any:
    if prepend is None and append is None:
        return diff(a, n, axis)
    return differences(_KEEPING_ORDER, a, n, axis, prepend, append, None)


@spells("concatenate")
def _concatenate(arrays: Any, /, axis: Any = 0, out: Any = None, *, dtype: Any = None) -> Any:
    if axis is None or out is not None:
        return concatenate(arrays, axis, out, dtype=dtype)
    return _joined([tensor(x) for x in arrays], axis, dtype)


@spells("stack")
def _stack(arrays: Any, axis: Any = 0, out: Any = None, *, dtype: Any = None) -> Any:
    parts = [tensor(x) for x in arrays]
    if out is not None or _join_in_c_order(parts):
        return stack(parts, axis, out, dtype=dtype)
    if len({x.shape for x in parts}) > 1:
        raise Declined("the shapes differ")
    return _joined([np.expand_dims(x, axis) for x in parts], axis, dtype)


def _as_array(ours: Any, *arguments: Any, **keywords: Any) -> Any:
    """NumPy's result is an array even with no axes."""
    result = ours(*arguments, **keywords)
    return result if result.ndim else result[...]


spells("roll")(partial(_as_array, roll))
spells("tile")(partial(_as_array, tile))


@spells("hstack")
def _hstack(tup: Any, *, dtype: Any = None) -> Any:
    parts = [at_least(1, x) for x in tup]
    return _joined(parts, 0 if parts[0].ndim == 1 else 1, dtype)


@spells("vstack")
def _vstack(tup: Any, *, dtype: Any = None) -> Any:
    return _joined([at_least(2, x) for x in tup], 0, dtype)


@spells("dstack")
def _dstack(tup: Any) -> Any:
    return _joined([at_least(3, x) for x in tup], 2)


@spells("column_stack")
def _column_stack(tup: Any) -> Any:
    return _joined([x if x.ndim > 1 else at_least(2, x).T for x in map(tensor, tup)], 1)


@spells("ptp")
def _ptp(a: Any, axis: Any = None, out: Any = None, keepdims: bool = False) -> Any:
    if are_small(a):
        return run(np.ptp, (a, axis, out, keepdims), {}, written=out)
    high = reductions.max(a, axis, keepdims=keepdims)
    low = reductions.min(a, axis, keepdims=keepdims)
    if out is not None and (out.shape, out.dtype) != (high.shape, high.dtype):
        raise Declined("out is not just like the result")
    return each.subtract(high, low, out=out)


def check_weights(total: Any) -> None:
    if not reductions.all(total):
        raise Declined("the weights sum to zero")


@spells("average")
def _average(
    a: Any,
    axis: Any = None,
    weights: Any = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Any:
    if are_small(a):
        return run(np.average, (a, axis, weights, returned), {"keepdims": keepdims})
    if returned:
        raise Declined("it returns the weights' sum too")
    if weights is None:
        return reductions.mean(a, axis, keepdims=keepdims)
    a, weights = tensor(a), tensor(weights)
    if weights.shape != a.shape:
        place = axis_index(axis, a.ndim, "average")
        if weights.shape != (a.shape[place],):
            raise Declined("the weights lie along no one axis")
        weights = weights[(None,) * place + (...,) + (None,) * (a.ndim - 1 - place)]
    dtype = np.result_type(a.dtype, weights.dtype, bool if a.dtype.kind in "fc" else np.float64)
    total = reductions.sum(weights, axis, dtype, keepdims=keepdims)
    run(check_weights, (total,), {})
    weighted = each.multiply(a, weights, dtype=dtype)
    return each.divide(reductions.sum(weighted, axis, keepdims=keepdims), total)


@spells("argsort ndarray.argsort")
def _argsort(
    a: Any, axis: Any = -1, kind: Any = None, order: Any = None, stable: Any = None
) -> Any:
    if not (stable or kind in ("stable", "mergesort")):
        raise Declined("ties would not be in NumPy's order; pass stable=True")
    return argsort(a, axis, kind, order, stable=stable)


@spells("ndarray.sort")
def _sort_in_place(
    a: Any, axis: Any = -1, kind: Any = None, order: Any = None, stable: Any = None
) -> None:
    if axis is None:
        raise Declined("it needs an axis")
    sort(a, axis, kind, order, stable=stable, out=a)
