"""How NumPy's functions and methods, and tenprim's unusual ones, reach a recorder's tape."""

import copy
import inspect
import operator
import sys
from collections.abc import Callable, Iterable
from functools import cache, lru_cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from tenprim import linalg
from tenprim._ops.contract import matmul
from tenprim._ops.einsum import function as einsum
from tenprim._ops.einsum import plans
from tenprim._ops.index import gather, masks, scatter
from tenprim._ops.layout import joining, padding, repeating, triangles, views
from tenprim._ops.map import forms, functions
from tenprim._ops.reduce import dispatch
from tenprim._ops.reduce import functions as reductions
from tenprim._runtime.arrays import as_array, as_viewable
from tenprim._runtime.recording import Recorded, answer, recordable
from tenprim.errors import ArgumentTypeError, TenprimError, UnsupportedError
from tenprim.traits.tensor import Tensor

if TYPE_CHECKING:
    from tenprim._fuse.recorder import Recorder

# The parameters that take tensors. Every other argument is part of a plan.
TENSORS = frozenset(
    [
        "A",
        "a",
        "arr",
        "array",
        "arrays",
        "b",
        "bias",
        "indices",
        "m",
        "mask",
        "mean",
        "operands",
        "subset",
        "target",
        "values",
        "var",
        "w",
        "weight",
        "x",
        "x1",
        "x2",
    ]
)


@cache
def positional_names(function: Callable[..., Any], count: int) -> tuple[str, ...]:
    names: list[str] = []
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is not parameter.KEYWORD_ONLY:
            names += [name] * (count if parameter.kind is parameter.VAR_POSITIONAL else 1)
    if count > len(names):
        raise ArgumentTypeError(f"{function.__name__}: there are too many positional arguments")
    return tuple(names)


def _astype(_: "Recorder", x: Any, dtype: Any, *, copy: bool, out: Any) -> Any:
    result = x.cast(dtype)
    if not np.dtype(dtype).isnative:
        raise UnsupportedError(
            "astype: a fused function keeps the native byte order; swap its result"
        )
    if out is not None:
        return functions.where(True, result, result, out=out)
    return x if not copy and x.dtype == dtype else result


def _masked_select(recorder: "Recorder", x: Any, mask: Any) -> "Recorder":
    return recorder.adopt(masks.masked_select(*recorder.computed(x, mask)))


@recordable
def updated(
    update: Any, target: Any, indices: Any, values: Any, *, out: Any = None, **options: Any
) -> Tensor:
    """A copy of the target, after `scatter_into` or `put_along_axis`."""
    array = as_array(target, update.__name__, "target")
    answer(out, array.shape, array.dtype)
    result: Tensor = forms.astype(array, array.dtype)
    update(result, indices, values, **options)
    return result


def _update(update: Any, _: "Recorder", *arguments: Any, **keywords: Any) -> None:
    given = inspect.signature(update).bind(*arguments, **keywords).arguments
    updated(update, **given, out=given["target"])


SPECIAL: dict[Callable[..., Any], Callable[..., Any]] = {
    forms.astype: _astype,
    masks.masked_select: _masked_select,
    scatter.scatter_into: partial(_update, scatter.scatter_into),
    scatter.put_along_axis: partial(_update, scatter.put_along_axis),
}
WIDENED_BY_OUT = (dispatch.reduce, einsum.einsum, plans.tensordot, plans.EinsumPlan.__call__)


def may_return_a_view(function: Any, arguments: tuple[Any, ...]) -> bool:
    """For a call that has one tensor. An einsum does if it sums over no label."""
    if function not in (einsum.einsum, plans.EinsumPlan.__call__):
        return function is forms.ascontiguousarray
    term, arrow, output = getattr(arguments[0], "spec", arguments[0]).partition("->")
    labels = [label for label in term if label not in ". "]
    return set(labels) <= set(output) if arrow else len(set(labels)) == len(labels)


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


FUNCTIONS: dict[str, Callable[..., Any]] = {
    name: getattr(module, name)
    for module in (
        einsum, forms, functions, gather, joining, masks, matmul, padding, plans, reductions,
        repeating, scatter, triangles, views,
    )
    for name in module.__all__
} | {
    "absolute": functions.abs,
    "amax": reductions.max,
    "amin": reductions.min,
    "conjugate": functions.conj,
    "copy": copy.copy,
    "imag": lambda x: x.view_by(np.imag),
    "ndim": lambda x: x.ndim,
    "positive": operator.pos,
    "real": lambda x: x.view_by(np.real),
    "reshape": _reshape,
    "shape": lambda x: x.shape,
    "size": lambda x: x.size,
    "swapaxes": _swapaxes,
}  # fmt: skip
NUMPY = {getattr(np, name): ours for name, ours in FUNCTIONS.items() if name in np.__all__} | {
    getattr(np.linalg, name): getattr(linalg, name)
    for name in linalg.__all__
    if name in np.linalg.__all__
}
# SciPy's ufuncs that are tenprim's too, in the real dtype that SciPy would choose.
SCIPY = ("erf", "exp2", "expm1", "log1p", "xlogy")
HOOKS = ("__array_ufunc__", "__array_function__", "__array_priority__", "__array_wrap__")
METHODS: dict[str, Any] = FUNCTIONS | {
    "astype": _astype_method,
    "conj": _conj,
    "conjugate": _conj,
    "transpose": _transpose,
}
PROPERTIES: dict[str, Callable[..., Any]] = {
    "T": _transpose,
    "mT": lambda x: _swapaxes(x, -1, -2),
    "real": FUNCTIONS["real"],
    "imag": FUNCTIONS["imag"],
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
def _from_scipy(ufunc: Any, *given: Any) -> Callable[..., Any] | None:
    """`given` has the operands' dtypes, or their types if they are Python numbers."""
    dtype = ufunc.resolve_dtypes((*given, None))[-1]
    return partial(FUNCTIONS[ufunc.__name__], dtype=dtype) if dtype.char in "fd" else None


def numpy_call(
    function: Any, method: str, arguments: tuple[Any, ...], keywords: dict[str, Any]
) -> Any:
    name, ours = function.__name__, NUMPY.get(function)
    if method != "__call__":
        raise _refusal(f"{name}.{method}")
    if name in SCIPY and function is getattr(sys.modules.get("scipy.special"), name, None):
        given: list[Any] = [
            type(x) if type(x) in (int, float) else as_viewable(x, name, "an operand").dtype
            for x in arguments
        ]
        ours = _from_scipy(function, *given)
    return _forward(name, ours, *arguments, **keywords)


def _method(name: str, /, *arguments: Any, **keywords: Any) -> Any:
    require_plain((*arguments[1:], *keywords.values()))
    return _forward(name, METHODS.get(name), *arguments, **keywords)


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
