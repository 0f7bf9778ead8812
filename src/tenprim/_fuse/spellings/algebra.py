"""Products, norms and `numpy.linalg`."""

from functools import cache, partial
from typing import Any

import numpy as np

from tenprim import linalg
from tenprim._fuse.handing import run
from tenprim._fuse.pending import are_small
from tenprim._fuse.recorder import outline_of
from tenprim._fuse.spellings.registry import Declined, at_once, spells, tensor
from tenprim._fuse.spellings.views import conjugated, flat
from tenprim._ops.composed.algebra import dot
from tenprim._ops.map import forms
from tenprim._ops.map import functions as each
from tenprim._ops.reduce import functions as reductions
from tenprim._runtime.arguments import distinct_axes


def _dotted(a: Any, b: Any, out: Any = None) -> Any:
    if a.ndim * b.ndim == 0 and a.ndim + b.ndim > 1:
        raise Declined("it scales an array, whose layout then depends on its dtype")
    return dot(a, b) if out is None else dot(a, b, out)


@spells("dot ndarray.dot")
def _dot(a: Any, b: Any, out: Any = None) -> Any:
    a, b = tensor(a), tensor(b)
    if out is not None and not (
        isinstance(out, np.ndarray)
        and out.ndim == a.ndim + b.ndim - 2 > 0
        and out.dtype == np.result_type(a.dtype, b.dtype)
        and outline_of(out).flags.c_contiguous
    ):
        raise Declined("out is not just like the result")
    return _dotted(a, b, out)


@spells("inner")
def _inner(a: Any, b: Any, /) -> Any:
    a, b = tensor(a), tensor(b)
    return _dotted(a, b.mT if a.ndim and b.ndim > 1 else b)


@spells("vdot")
def _vdot(a: Any, b: Any, /) -> Any:
    return dot(conjugated(flat(a)), flat(b))


def _vector_norm(x: Any, order: Any, axes: Any, keepdims: bool) -> Any:
    if order == 2:
        squares = each.square(each.abs(x) if x.dtype.kind == "c" else x)
        return each.sqrt(reductions.sum(squares, axes, keepdims=keepdims))
    sizes = each.abs(x)
    if order == 0:
        return reductions.sum(each.not_equal(x, 0), axes, sizes.dtype, keepdims=keepdims)
    if abs(order) == np.inf:
        return (reductions.max if order > 0 else reductions.min)(sizes, axes, keepdims=keepdims)
    if order == 1:
        return reductions.sum(sizes, axes, keepdims=keepdims)
    return forms.pow(reductions.sum(forms.pow(sizes, order), axes, keepdims=keepdims), 1 / order)


@spells("linalg.norm")
def _norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    if are_small(x):
        return run(np.linalg.norm, (x, ord, axis, keepdims), {})
    if x.dtype == np.float16:
        raise Declined("the precision of float16's squares depends on the axis")
    x = x if x.dtype.kind in "fc" else forms.astype(x, np.float64)
    axes = tuple(range(x.ndim) if axis is None else distinct_axes(axis, x.ndim, "norm", "axis"))
    if ord is None and (axis is None or len(axes) in (1, 2)):
        return _vector_norm(x, 2, axes, keepdims)
    if len(axes) == 1 and not isinstance(ord, str):
        return _vector_norm(x, float(ord), axes, keepdims)
    if len(axes) == 2 and ord in ("fro", "f"):
        return _vector_norm(x, 2, axes, keepdims)
    if len(axes) == 2 and ord in (1, -1, np.inf, -np.inf):
        sums = _vector_norm(x, 1, axes[abs(ord) != 1], True)
        return (reductions.max if ord > 0 else reductions.min)(sums, axes, keepdims=keepdims)
    raise Declined(f"ord is {ord!r}, over {len(axes)} axes")


@cache
def _their_slogdet_result() -> Any:
    return type(np.linalg.slogdet(np.ones((0, 0))))


def _in_double(ours: Any) -> Any:
    """NumPy factors in double precision, and rounds the result if every operand is single."""

    def widened(*operands: Any) -> Any:
        kinds = {x.dtype.char for x in operands}
        if "e" in kinds:
            raise Declined("an operand is float16")
        wide = np.complex128 if kinds & set("FD") else np.float64
        try:
            result = ours(*[x if x.dtype == wide else forms.astype(x, wide) for x in operands])
        except linalg.LinAlgError as error:
            raise Declined(str(error)) from None
        parts = list(result) if isinstance(result, tuple) else [result]
        if kinds <= set("fF"):
            parts = [forms.astype(x, "F" if x.dtype.kind == "c" else "f") for x in parts]
        return _their_slogdet_result()(*parts) if len(parts) == 2 else parts[0]

    widened.__name__ = ours.__name__
    return widened


def _of_matrices(widened: Any, a: Any) -> Any:
    return at_once(widened, a)


for _ours in (linalg.det, linalg.inv, linalg.slogdet):
    spells(f"linalg.{_ours.__name__}")(partial(_of_matrices, _in_double(_ours)))
_solve_in_double = _in_double(linalg.solve)


@spells("linalg.solve")
def _solve(a: Any, b: Any) -> Any:
    a, b = tensor(a), tensor(b)
    if a.dtype.kind not in "biufc" or b.dtype.kind not in "biufc":
        raise Declined("an operand does not hold numbers")
    return at_once(_solve_in_double, a, b)
