"""A ufunc's `where=`, `outer`, `reduce` and `at`.

`ours` is tenprim's function for the ufunc, or None.
"""

from typing import Any

import numpy as np

from tenprim._fuse.handing import run
from tenprim._fuse.spellings.copies import as_mask, write_where
from tenprim._fuse.spellings.places import combine_at
from tenprim._fuse.spellings.registry import Declined, Function, spells, tensor
from tenprim._ops.map import forms
from tenprim._ops.map import functions as each
from tenprim._ops.map.dispatch import Elementwise, apply
from tenprim._ops.reduce import functions as reductions

POSITIVE = Elementwise("positive")
# For integers, these raise on some values of their last operand, though never on 1.
GUARDED = (each.floor_divide, each.remainder, each.fmod, each.reciprocal, forms.pow)
REDUCTIONS: dict[Any, Function] = {
    np.add: reductions.sum,
    np.multiply: reductions.prod,
    np.maximum: reductions.max,
    np.minimum: reductions.min,
    np.logical_and: reductions.all,
    np.logical_or: reductions.any,
}


@spells("positive")
def _positive(x: Any, /, out: Any = None, *, dtype: Any = None) -> Any:
    return apply(POSITIVE, x, None, None, out, dtype)


def masked_ufunc(ours: Function, *inputs: Any, where: Any, out: Any = None, **options: Any) -> Any:
    if where is True:
        return ours(*inputs, out=out, **options)
    mask, last = as_mask(where), inputs[-1]
    if ours in GUARDED and type(last) is int and last == 0:
        raise Declined("it divides by zero")
    if ours in GUARDED and type(last) not in (int, float, complex):
        last = tensor(last)
        last = each.where(mask, last, True) if last.dtype.kind in "biu" else last
    value = ours(*inputs[:-1], last, **options)
    if out is None:
        return each.where(mask, value, False)  # NumPy leaves the rest unset
    if not np.can_cast(value.dtype, out.dtype, "same_kind"):
        raise Declined(f"out has dtype {out.dtype}")
    return write_where(out, value, mask)


def _outer(ufunc: Any, ours: Function | None, a: Any, b: Any, /, **options: Any) -> Any:
    if ours is None or ufunc.signature:
        raise Declined(f"tenprim has no elementwise {ufunc.__name__}")
    if {type(a), type(b)} & {int, float, complex}:
        raise Declined("a Python number's precision depends on NumPy's version")
    a, b = tensor(a), tensor(b)
    return ours(a[(...,) + (None,) * b.ndim], b, **options)


def _reduce(
    ufunc: Any,
    _: Function | None,
    array: Any,
    /,
    axis: Any = 0,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
) -> Any:
    if ufunc not in REDUCTIONS:
        raise Declined(f"tenprim has no reduction by {ufunc.__name__}")
    options = {} if dtype is None else {"dtype": dtype}
    return REDUCTIONS[ufunc](array, axis, out=out, keepdims=keepdims, **options)


def _at(ufunc: Any, _: Function | None, a: Any, index: Any, *values: Any) -> None:
    run(combine_at, (ufunc, a, index, *values), {}, written=a)


UFUNC_METHODS: dict[str, Function] = {"outer": _outer, "reduce": _reduce, "at": _at}
