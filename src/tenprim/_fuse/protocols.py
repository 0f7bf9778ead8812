"""How NumPy's functions and methods, and tenprim's unusual ones, reach a recorder's tape."""

import copy
import inspect
import operator
import sys
from collections.abc import Callable, Iterable
from functools import cache, lru_cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from tenprim._ops.layout import views
from tenprim._ops.map import forms, functions
from tenprim._ops.rows import ROWS, Row
from tenprim._runtime.arguments import flag
from tenprim._runtime.arrays import as_viewable
from tenprim._runtime.recording import Recorded
from tenprim.errors import TenprimError, UnsupportedError

if TYPE_CHECKING:
    from tenprim._fuse.recorder import Recorder


@cache
def positional_names(function: Callable[..., Any], count: int) -> tuple[str, ...]:
    names: list[str] = []
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is not parameter.KEYWORD_ONLY:
            names += [name] * (count if parameter.kind is parameter.VAR_POSITIONAL else 1)
    if count > len(names):
        raise TypeError(f"{function.__name__}: there are too many positional arguments")
    return tuple(names)


def _astype(_: "Recorder", x: Any, dtype: Any, /, *, copy: bool = True, out: Any = None) -> Any:
    if not issubclass(type(x), Recorded):
        raise UnsupportedError("astype: only x can be a recorder; call it outside tp.fuse")
    copy = flag(copy, "astype", "copy")
    result = x.cast(dtype)
    if not np.dtype(dtype).isnative:
        raise UnsupportedError(
            "astype: a fused function keeps the native byte order; swap its result"
        )
    if out is not None:
        return functions.where(True, result, result, out=out)
    return x if not copy and x.dtype == dtype else result


SPECIAL: dict[Callable[..., Any], Callable[..., Any]] = {forms.astype: _astype}


def at_once(recorder: "Recorder", row: Row, arguments: dict[str, Any]) -> "Recorder":
    """Run a call now, as the data decides the shape of its result."""
    tensors = {k: x for k, x in arguments.items() if k in row.tensor_names and x is not None}
    arrays = dict(zip(tensors, recorder.computed(*tensors.values()), strict=True))
    return recorder.adopt(row.call(arguments | arrays))


def _reshape(x: "Recorder", shape: Any, *more: Any) -> "Recorder":
    return x.view_by(views.reshape, (shape, *more) if more else shape)


def _transpose(x: "Recorder", axes: Any = None, *more: Any) -> "Recorder":
    return x.view_by(views.transpose, (axes, *more) if more else axes)


def _swapaxes(x: "Recorder", axis1: int, axis2: int) -> "Recorder":
    return x.view_by(np.swapaxes, axis1, axis2)


def _conj(x: Any) -> Any:
    """NumPy's method returns a real array as it is."""
    return functions.conj(x) if x.dtype.kind == "c" else x


def _astype_method(x: "Recorder", dtype: Any, *, copy: bool = True) -> Any:
    return _astype(x, x, dtype, copy=copy, out=None)


# What stands for each of NumPy's and SciPy's names: a row's function, or the recorder's own doing.
STANDING_FOR: dict[str, Callable[..., Any]] = {
    name: row.function for row in ROWS.values() for name in row.stands_for.split()
} | {
    "numpy.copy": copy.copy,
    "numpy.imag": lambda x: x.view_by(np.imag),
    "numpy.ndim": lambda x: x.ndim,
    "numpy.positive": operator.pos,
    "numpy.real": lambda x: x.view_by(np.real),
    "numpy.reshape": _reshape,
    "numpy.shape": lambda x: x.shape,
    "numpy.size": lambda x: x.size,
    "numpy.swapaxes": _swapaxes,
    "numpy.ndarray.astype": _astype_method,
    "numpy.ndarray.conj": _conj,
    "numpy.ndarray.conjugate": _conj,
    "numpy.ndarray.copy": copy.copy,
    "numpy.ndarray.reshape": _reshape,
    "numpy.ndarray.swapaxes": _swapaxes,
    "numpy.ndarray.transpose": _transpose,
}
NUMPY = {
    operator.attrgetter(name.removeprefix("numpy."))(np): ours
    for name, ours in STANDING_FOR.items()
    if name.startswith("numpy.")
}
HOOKS = ("__array_ufunc__", "__array_function__", "__array_priority__", "__array_wrap__")
PROPERTIES: dict[str, Callable[..., Any]] = {
    "T": _transpose,
    "mT": lambda x: _swapaxes(x, -1, -2),
    "real": NUMPY[np.real],
    "imag": NUMPY[np.imag],
    "itemsize": lambda x: x.dtype.itemsize,
    "nbytes": lambda x: x.size * x.dtype.itemsize,
}


@lru_cache
def _has_own_rules(kind: type) -> bool:
    """Whether NumPy lets such an operand take over a call, or wrap its result."""
    if kind in (np.ndarray, np.memmap) or issubclass(kind, np.generic | Recorded):
        return False
    return any(hasattr(kind, hook) for hook in HOOKS)


def require_plain(operands: Iterable[Any]) -> None:
    """For NumPy's functions and operators. tenprim's own read any operand as a plain array."""
    for operand in operands:
        for item in operand if type(operand) in (list, tuple) else (operand,):
            kind: type = type(item)
            if _has_own_rules(kind):
                raise UnsupportedError(
                    f"fuse: an operand is a {kind.__name__}, whose own rules would be lost; "
                    "pass np.asarray() of it if only its values matter, or do this outside tp.fuse"
                )


def _refusal(name: str) -> UnsupportedError:
    return UnsupportedError(
        f"fuse: this {name} is not one of tenprim's functions, or NumPy's own of the same name; "
        "use those, or call it outside tp.fuse"
    )


def _forward(
    name: str, function: Callable[..., Any] | None, /, *arguments: Any, **keywords: Any
) -> Any:
    if function is None:
        raise _refusal(name)
    try:
        return function(*arguments, **keywords)
    except TenprimError:
        raise
    except TypeError as error:
        raise UnsupportedError(
            f"fuse: tenprim's {name} does not take these arguments: {error}"
        ) from None


@lru_cache(typed=True)
def _from_scipy(ufunc: Any, ours: Any, *given: Any) -> Callable[..., Any] | None:
    """In the real dtype that SciPy would choose, for these dtypes or types of Python number."""
    dtype = ufunc.resolve_dtypes((*given, None))[-1]
    return partial(ours, dtype=dtype) if dtype.char in "fd" else None


def numpy_call(
    function: Any, method: str, arguments: tuple[Any, ...], keywords: dict[str, Any]
) -> Any:
    name, ours = function.__name__, NUMPY.get(function)
    if method != "__call__":
        raise _refusal(f"{name}.{method}")
    special = None if ours else STANDING_FOR.get(f"scipy.special.{name}")
    if special and function is getattr(sys.modules.get("scipy.special"), name, None):
        given: list[Any] = [
            type(x) if type(x) in (int, float) else as_viewable(x, name, "an operand").dtype
            for x in arguments
        ]
        ours = _from_scipy(function, special, *given)
    return _forward(name, ours, *arguments, **keywords)


def _method(name: str, /, *arguments: Any, **keywords: Any) -> Any:
    require_plain((*arguments[1:], *keywords.values()))
    return _forward(name, STANDING_FOR.get(f"numpy.ndarray.{name}"), *arguments, **keywords)


def attribute(recorder: "Recorder", name: str) -> Any:
    if name in PROPERTIES:
        return PROPERTIES[name](recorder)
    if name.startswith("_") or not hasattr(np.ndarray, name):
        raise AttributeError(f"a recorder has no attribute {name!r}")
    if not callable(getattr(np.ndarray, name)):
        raise UnsupportedError(
            f"fuse: a recorder has no {name}; it has shape, ndim, size and dtype"
        )
    return partial(_method, name, recorder)


def subscript(recorder: "Recorder", index: Any) -> "Recorder":
    entries = index if type(index) is tuple else (index,)
    for entry in entries:
        basic = entry is None or entry is ... or isinstance(entry, slice | int | np.integer)
        if not basic or isinstance(entry, bool | Recorded):
            raise UnsupportedError(
                "fuse: a recorder takes only integers, slices, None and ... as indices; "
                "use tp.take, tp.where or tp.masked_select"
            )
    if len(entries) == recorder.ndim and all(isinstance(n, int | np.integer) for n in entries):
        return recorder.element(index)
    return recorder.view_by(operator.getitem, index)
