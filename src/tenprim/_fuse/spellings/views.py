"""Views, rearrangements that may be views, and questions about shapes and dtypes."""

from functools import partial
from typing import Any

import numpy as np

from tenprim._fuse.handing import run
from tenprim._fuse.pending import are_small, is_graphed, is_waiting, view_of, will_be_dense
from tenprim._fuse.recorder import Recorder, outline_of
from tenprim._fuse.spellings.copies import copied, lies_densely
from tenprim._fuse.spellings.registry import Declined, spells, tensor
from tenprim._ops.layout import views
from tenprim._ops.map import forms
from tenprim._ops.map import functions as each

OF_THE_OUTLINE = "shape ndim size result_type common_type can_cast iscomplexobj isrealobj"


def _ask(function: Any, *arguments: Any, **keywords: Any) -> Any:
    named = {name: outline_of(value) for name, value in keywords.items()}
    return function(*map(outline_of, arguments), **named)


for _name in OF_THE_OUTLINE.split():
    spells(_name)(partial(_ask, getattr(np, _name)))


def _fixed(option: Any) -> Any:
    """A pending view keeps its options, which the caller must not be able to change."""
    if type(option) is int or option is None:
        return option
    if isinstance(option, list | tuple) or getattr(option, "shape", ()) != ():
        return tuple(map(_fixed, option))
    return option.__index__() if hasattr(option, "__index__") else option


@spells(".T ndarray.transpose")
def _transpose(x: Any, axes: Any = None, /, *more: Any) -> Any:
    if axes is None and not more and x.ndim:
        return view_of(x, np.ndarray.transpose)
    return view_of(x, np.transpose, _fixed((axes, *more) if more else axes))


@spells("swapaxes ndarray.swapaxes")
def _swapaxes(a: Any, axis1: Any, axis2: Any) -> Any:
    return view_of(a, np.swapaxes, _fixed(axis1), _fixed(axis2))


@spells(".mT matrix_transpose linalg.matrix_transpose")
def _matrix_transpose(x: Any, /) -> Any:
    return view_of(x, np.swapaxes, -1, -2)


@spells("moveaxis")
def _moveaxis(a: Any, source: Any, destination: Any) -> Any:
    return view_of(a, np.moveaxis, _fixed(source), _fixed(destination))


@spells("squeeze ndarray.squeeze")
def _squeeze(a: Any, axis: Any = None) -> Any:
    return a if axis is None and 1 not in a.shape else view_of(a, np.squeeze, _fixed(axis))


@spells("expand_dims")
def _expand_dims(a: Any, axis: Any) -> Any:
    return view_of(a, np.expand_dims, _fixed(axis))


@spells("broadcast_to")
def _broadcast_to(array: Any, shape: Any, subok: bool = False) -> Any:
    return view_of(array, np.broadcast_to, _fixed(shape))


@spells("diagonal ndarray.diagonal")
def diagonal(a: Any, offset: Any = 0, axis1: Any = 0, axis2: Any = 1) -> Any:
    return view_of(a, np.diagonal, _fixed(offset), _fixed(axis1), _fixed(axis2))


@spells("diag")
def _diag(v: Any, k: Any = 0) -> Any:
    return diagonal(v, k) if v.ndim == 2 else run(np.diag, (v, k), {})


def at_least(ndim: int, x: Any) -> Any:
    theirs = (np.atleast_1d, np.atleast_2d, np.atleast_3d)[ndim - 1]
    if type(x) is not Recorder:
        return theirs(x)
    return x if x.ndim >= ndim else view_of(x, theirs)


def _each_at_least(ndim: int, *arrays: Any) -> Any:
    results = tuple([at_least(ndim, x) for x in arrays])
    return results[0] if len(results) == 1 else results


for _ndim in (1, 2, 3):
    spells(f"atleast_{_ndim}d")(partial(_each_at_least, _ndim))


@spells(".real real")
def _real(val: Any) -> Any:
    return view_of(val, np.real) if val.dtype.kind == "c" else val


@spells(".imag imag")
def _imag(val: Any) -> Any:
    """Of real numbers it is no view, but new zeros."""
    if val.dtype.kind == "c" or is_graphed(val):
        return view_of(val, np.imag)
    return run(np.imag, (val,), {})


@spells("ndarray.conj ndarray.conjugate")
def conjugated(x: Any, /) -> Any:
    return each.conj(x) if x.dtype.kind == "c" else x


def reshape_view(array: Any, shape: Any) -> Any:
    return array.reshape(shape, copy=False)


@spells("reshape")
def _reshape(a: Any, /, shape: Any, order: Any = "C", *, copy: Any = None) -> Any:
    if order != "C" or copy is not None or (a.ndim == 0 and not is_graphed(a)):
        return run(np.reshape, (a, shape), {"order": order, "copy": copy})
    shape = _fixed(shape)
    if is_graphed(a):
        return view_of(a, views.reshape, shape)
    if will_be_dense(a) or (not is_waiting(a) and lies_densely(a)):
        return view_of(a, reshape_view, shape)
    reshape: Any = np.reshape if are_small(a) else views.reshaped
    return run(reshape, (a, shape), {})


@spells("ndarray.reshape")
def _reshape_method(x: Any, shape: Any, /, *more: Any, order: Any = "C", copy: Any = None) -> Any:
    return _reshape(x, (shape, *more) if more else shape, order, copy=copy)


@spells("ravel ndarray.ravel")
def _ravel(a: Any, order: Any = "C") -> Any:
    """Unlike `reshape`, it copies whatever is not contiguous."""
    if order != "C" or are_small(a):
        return run(np.ravel, (a, order), {})
    return _reshape(a, -1) if lies_densely(a) else run(raveled, (a,), {})


def raveled(array: Any) -> Any:
    return forms.ascontiguousarray(array).reshape(-1)


@spells("ndarray.flatten")
def _flatten(x: Any, /, order: Any = "C") -> Any:
    if order != "C" or are_small(x):
        return run(flatten, (x, order), {})
    return copied(x, x.dtype, "C").reshape(-1)


def flatten(array: Any, order: Any) -> Any:
    return array.flatten(order)


def flat(value: Any) -> Any:
    """The elements in C order, only to be read."""
    x = tensor(value)
    if x.dtype.kind not in "biufc":
        raise Declined(f"an operand has dtype {x.dtype}")
    return x if x.ndim == 1 else x.reshape(-1)
