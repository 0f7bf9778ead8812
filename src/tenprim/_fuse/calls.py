"""A call of one of tenprim's functions that has met a recorder."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from tenprim._fuse.handing import run
from tenprim._fuse.pending import (
    cast,
    is_graphed,
    is_large,
    is_waiting,
    record_call,
    rolled,
    small_size,
)
from tenprim._fuse.recorder import Recorder, outline_of
from tenprim._ops.layout.repeating import roll
from tenprim._ops.map.forms import astype
from tenprim._ops.map.functions import where
from tenprim._ops.rows import ROWS, Fusion, Row, like, signature
from tenprim._runtime.arguments import integers
from tenprim._runtime.arrays import as_array, axis_index, dtype_code
from tenprim._runtime.tuning import CALLS_KEPT, FUSED_REDUCTION
from tenprim.errors import ArgumentTypeError, UnsupportedError
from tenprim.graph.calls import Call, Slot
from tenprim.graph.keys import frozen
from tenprim.graph.nodes import Node
from tenprim.traits.operators import TypedFact

WRITING = ("out", "copy")  # the parameters that can make a function write to an argument
_known: dict[Any, tuple[Call, Any, bool, list[int]]] = {}


@cache
def _positional_names(function: Callable[..., Any], count: int) -> tuple[str, ...]:
    names: list[str] = []
    for name, parameter in signature(function).parameters.items():
        if parameter.kind is not parameter.KEYWORD_ONLY:
            names += [name] * (count if parameter.kind is parameter.VAR_POSITIONAL else 1)
    if count > len(names):
        raise ArgumentTypeError(f"{function.__name__}: there are too many positional arguments")
    return tuple(names[:count])


@cache
def only_read(function: Callable[..., Any]) -> int:
    """How many positional arguments a call may have, and write to none."""
    names = list(signature(function).parameters)
    if ROWS[function].fusion is Fusion.UPDATE:
        return -1
    return min([names.index(name) for name in WRITING if name in names], default=len(names))


def _template(row: Row, name: str, value: Any, operands: list[Any]) -> Any:
    """An argument as a Call keeps it. A tensor joins the operands, and leaves a mark."""
    if value is None or name not in row.tensor_names:
        return None if name == "out" else value
    if f"[{name}]" in row.tensors and type(value) in (list, tuple):
        return [_template(row, name, _tensor(item, row), operands) for item in value]
    operands.append(_tensor(value, row))
    return Slot.NUMBER if type(value) in (int, float, complex) else Slot.ARRAY


def _tensor(value: Any, row: Row) -> Any:
    return value if type(value) is Recorder else as_array(value, row.name, "an input")


def _deferred(
    recorder: Any, row: Row, names: tuple[str, ...], arguments: tuple[Any, ...], keywords: Any
) -> Any:
    """A pending result, or None if the call had better run now."""
    operands: list[Any] = []
    positional = [_template(row, *pair, operands) for pair in zip(names, arguments, strict=True)]
    named = {
        name: _template(row, name, x, operands) for name, x in keywords.items() if name != "out"
    }
    graphed = is_graphed(recorder)
    if any(type(x) is Recorder for x in (*positional, *named.values())) and not graphed:
        return None
    # But for a window's, a result's lengths are among its operands', so their pattern is enough.
    lengths = list(dict.fromkeys([0, 1, *[n for x in operands for n in x.shape]]))
    by_pattern = not graphed and row.family != "windows"
    layouts = [
        (x.dtype, *(map(lengths.index, x.shape) if by_pattern else x.shape)) for x in operands
    ]
    key = row, by_pattern, frozen(positional), frozen(list(named.items())), *layouts
    known = _known.get(key)
    if known is None:
        if len(_known) >= CALLS_KEPT:
            _known.clear()
        op = Call(row.function, *positional, **named)
        inputs = tuple([Node(op, (), like(outline_of(x))) for x in operands])
        facts = op.output_fact(*[node.fact for node in inputs])
        waits = isinstance(facts, TypedFact) and all(x.size for x in (facts, *operands))
        waits = waits and not op.may_raise(Node(op, inputs, facts))
        known = _known[key] = op, facts, waits, lengths
    op, facts, waits, first_lengths = known
    if graphed:
        return record_call(recorder, op, operands, facts, True)
    if waits and by_pattern and lengths != first_lengths:
        facts = TypedFact(
            facts.dtype, tuple([lengths[first_lengths.index(n)] for n in facts.shape])
        )
    reduces = row.fusion is Fusion.REDUCTION
    if waits and (reduces or facts.size > small_size(recorder)):
        return record_call(recorder, op, operands, facts, reduces)
    return None


def _astype(x: Any, dtype: Any, /, *, copy: bool = True, out: Any = None) -> Any:
    dtype_code(dtype, "astype")
    if type(x) is not Recorder or not np.dtype(dtype).isnative:
        return NotImplemented
    if out is not None and np.dtype(dtype) == getattr(out, "dtype", None) and x.shape == out.shape:
        result = cast(x, dtype)
        return where(True, result, result, out=out)
    if out is not None:
        return NotImplemented
    return x if not copy and x.dtype == dtype else cast(x, dtype)


def _roll(a: Any, shift: Any, axis: Any = None, *, out: Any = None) -> Any:
    if out is not None or not is_large(a) or is_graphed(a) or (axis is None and a.ndim != 1):
        return NotImplemented
    shifts, axes = (
        integers(shift, "roll", "shift"),
        integers(0 if axis is None else axis, "roll", "axis"),
    )
    if len(shifts) != len(axes) or not axes:
        return NotImplemented
    totals, shape = [0] * a.ndim, a.shape
    for step, place in zip(shifts, axes, strict=True):
        place = axis_index(place, a.ndim, "roll")
        totals[place] = (totals[place] + step) % shape[place]
    return rolled(a, tuple(totals))


# These join a region, though they are not in the table of elementwise operations.
JOINING: dict[Any, Callable[..., Any]] = {astype: _astype, roll: _roll}


def _may_give_much(factors: tuple[Any, ...], small: int) -> bool:
    """Whether a product is worth the inference of its result, judging by its factors."""
    size = max([getattr(x, "size", 0) for x in factors], default=0)
    length = max([x.size for x in factors if getattr(x, "ndim", 0) == 1], default=1)
    return size > small * length


def call(recorder: Any, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Only what can fuse with its neighbours is left pending. Anything else runs now."""
    if function in JOINING and (
        (result := JOINING[function](*arguments, **keywords)) is not NotImplemented
    ):
        return result
    row = ROWS[function]
    if row.fusion is Fusion.COMPOSED:
        return function.__wrapped__(*arguments, **keywords)
    arguments = row.respell(*arguments) if row.respell else arguments
    names = _positional_names(function, len(arguments))
    out = arguments[names.index("out")] if "out" in names else keywords.get("out")
    out = out[0] if type(out) is tuple and len(out) == 1 else out
    first = arguments[0] if arguments else keywords.get(next(iter(signature(function).parameters)))
    updates = row.fusion is Fusion.UPDATE
    out = first if updates else out
    if is_graphed(recorder) and row.infer:
        result = _deferred(recorder, row, names, arguments, keywords)
        if out is not None and row.widened_by_out and out.dtype != result.dtype:
            raise UnsupportedError(f"fuse: out has dtype {out.dtype}; pass dtype= to {row.name}")
        result = result if out is None else where(True, result, result, out=out)
        return None if updates else result
    if out is None and (
        (row.fusion is Fusion.REDUCTION and is_large(first, FUSED_REDUCTION) and is_waiting(first))
        or (row.with_epilogue and _may_give_much(arguments[:2], small_size(recorder)))
    ):
        result = _deferred(recorder, row, names, arguments, keywords)
        if result is not None:
            return result
    return run(function, arguments, keywords, written=out)
