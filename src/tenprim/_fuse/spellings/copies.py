"""New arrays like others, copies, and fills."""

from functools import partial
from typing import Any

import numpy as np

from tenprim._fuse.handing import run
from tenprim._fuse.pending import are_small, assign, cast, is_graphed, is_waiting, will_be_dense
from tenprim._fuse.recorder import Recorder, outline_of
from tenprim._fuse.spellings.registry import Declined, spells, tensor
from tenprim._ops.map import forms
from tenprim._ops.map import functions as each


@spells("empty_like")
def _empty_like(*arguments: Any, **options: Any) -> Any:
    return run(np.empty_like, arguments, options)


def _filled_like(theirs: Any, value: Any, a: Any, *options: Any, **named: Any) -> Any:
    """`theirs` takes no value, and `value` is what it fills with."""
    if are_small(a):
        return run(theirs, (a, *options), named)
    result = run(np.empty_like, (a, *options), named)
    if type(result) is not Recorder:  # of a dtype that tenprim lacks
        return run(theirs, (a, *options), named)
    _copyto(result, value, "unsafe")
    return result


spells("zeros_like")(partial(_filled_like, np.zeros_like, 0))
spells("ones_like")(partial(_filled_like, np.ones_like, 1))


@spells("full_like")
def _full_like(a: Any, fill_value: Any, *options: Any, **named: Any) -> Any:
    result = run(np.empty_like, (a, *options), named)
    _copyto(result, fill_value, "unsafe")
    return result


def _in_place(method: Any, x: Any, /, *arguments: Any, **options: Any) -> Any:
    """On the array itself. Other code gets a view, which would keep the change to itself."""
    return run(method, (x, *arguments), options, written=x)


spells("ndarray.setflags")(partial(_in_place, np.ndarray.setflags))
spells("ndarray.resize")(partial(_in_place, np.ndarray.resize))


def lies_densely(x: Any) -> bool:
    """Whether it is, or will be, contiguous in C order. A graph has no layouts."""
    if is_waiting(x):
        return will_be_dense(x) or is_graphed(x)
    return bool(outline_of(x).flags.c_contiguous)


def copied(x: Any, dtype: Any, order: Any) -> Any:
    if not dtype.isnative:
        raise Declined("the result is byte-swapped")
    if order == "K" or (order == "C" and (x.ndim <= 1 or lies_densely(x))):
        return cast(x, dtype)
    result = run(np.empty_like, (x, dtype, order), {})
    if type(result) is not Recorder:
        raise Declined(f"the result has dtype {dtype}")
    assign(result, x)
    return result


@spells("ndarray.astype")
def _astype(
    x: Any,
    /,
    dtype: Any,
    order: Any = "K",
    casting: Any = "unsafe",
    subok: bool = True,
    copy: bool = True,
) -> Any:
    dtype = np.dtype(dtype)
    if casting != "unsafe" and (
        casting == "same_value" or not np.can_cast(x.dtype, dtype, casting)
    ):
        raise Declined(f"the cast must be {casting}")
    if copy or dtype != x.dtype:
        return copied(x, dtype, order)
    return x if order == "K" else run(np.ndarray.astype, (x, dtype, order), {"copy": False})


@spells("ndarray.copy")
def _copy_method(x: Any, /, order: Any = "C") -> Any:
    return copied(x, x.dtype, order or "C")


@spells("copy")
def _copy(a: Any, order: Any = "K", subok: bool = False) -> Any:
    if are_small(a) or (a.ndim == 0 and not is_graphed(a)):  # a scalar becomes an array
        return run(np.copy, (a, order, subok), {})
    return copied(a, a.dtype, order)


@spells("ndarray.fill")
def _fill(x: Any, /, value: Any) -> None:
    if are_small(x):
        run(np.ndarray.fill, (x, value), {}, written=x)
    elif type(value) is Recorder and value.ndim == 0:
        _copyto(x, value, "same_kind")
    else:
        single = np.empty((), x.dtype)
        single.fill(value)
        assign(x, single)


def write_where(target: Any, source: Any, mask: Any) -> Any:
    """For a source that the target's dtype may take."""
    if source.dtype != target.dtype:
        source = forms.astype(source, target.dtype)
    return each.where(mask, source, target, out=target)


def as_mask(where: Any) -> Any:
    mask = tensor(where)
    if mask.dtype != bool:
        raise Declined(f"where has dtype {mask.dtype}")
    return mask


@spells("copyto")
def _copyto(dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> None:
    if not isinstance(dst, np.ndarray):
        raise Declined("dst is not an array")
    if are_small(dst) or dst.dtype.kind not in "biufc":
        run(np.copyto, (dst, src, casting, where), {}, written=dst)
        return
    if type(src) in (int, float, complex):
        number, src = src, np.empty((), dst.dtype)
        np.copyto(src, number, casting)
    src = tensor(src)
    if not np.can_cast(src.dtype, dst.dtype, casting):
        raise Declined(f"the cast must be {casting}")
    if np.broadcast_shapes(src.shape, dst.shape) != dst.shape:
        raise Declined("src has more axes or longer ones than dst")
    if where is not True:
        write_where(dst, src, as_mask(where))
    elif Recorder in (type(dst), type(src)):
        assign(dst, src)
    else:
        np.copyto(dst, src, casting)
