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


def _norm(theirs: Any, ours: Any, x: Any, *options: Any, **named: Any) -> Any:
    if are_small(x):
        return run(theirs, (x, *options), named)
    if x.dtype == np.float16:
        raise Declined("the precision of float16's squares depends on the axis")
    return ours(x, *options, **named)


for _name in ("norm", "vector_norm"):
    spells(f"linalg.{_name}")(partial(_norm, getattr(np.linalg, _name), getattr(linalg, _name)))


@cache
def _their_tuple(name: str) -> Any:
    """What makes the results of one of NumPy's functions, whose named tuples are private."""
    return tuple if name == "lstsq" else getattr(np.linalg, name)(np.ones((1, 1)))._make


def _in_double(ours: Any, count: int) -> Any:
    """NumPy factors in double precision, and rounds the results if every operand is single."""

    def widened(options: tuple[Any, ...], named: dict[str, Any], *operands: Any) -> Any:
        kinds = {x.dtype.char for x in operands}
        wide = np.complex128 if kinds & set("FD") else np.float64
        operands = tuple([x if x.dtype == wide else forms.astype(x, wide) for x in operands])
        try:
            result = ours(*operands, *options, **named)
        except linalg.LinAlgError as error:
            raise Declined(str(error)) from None
        parts = list(result) if isinstance(result, tuple) else [result]
        if kinds <= set("fF"):
            single = {"c": "F", "f": "f", "i": "i"}
            parts = [forms.astype(x, single[x.dtype.kind]) for x in parts]
        return _their_tuple(ours.__name__)(parts) if parts[1:] else parts[0]

    def spelling(*arguments: Any, **named: Any) -> Any:
        operands = [tensor(x) for x in arguments[:count]]
        if len(operands) < count or named.keys() & {"on_singular", "out"}:
            raise Declined("its operands are not given by position, or an option is not NumPy's")
        if any(x.dtype.kind not in "biufc" or x.dtype.char in "egG" for x in operands):
            raise Declined("an operand has a dtype that NumPy refuses")
        if ours is linalg.lstsq and max(x.ndim for x in operands) > 2:
            raise Declined("NumPy takes no batch")
        if named.get("rtol", 0) is None and operands[0].dtype.char in "fF":
            named["rtol"] = max(operands[0].shape[-2:]) * 2.0**-23  # not the eps of a double
        call = partial(widened, arguments[count:], named)
        vars(call)["__name__"] = ours.__name__
        return at_once(call, *operands)

    return spelling


for _name in [
    "cholesky",
    "det",
    "eigvalsh",
    "inv",
    "lstsq",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "svdvals",
]:
    spells(f"linalg.{_name}")(_in_double(getattr(linalg, _name), 1 + (_name in ("lstsq", "solve"))))
