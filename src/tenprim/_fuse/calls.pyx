"""A call of one of tenprim's functions that has met a recorder."""

cimport numpy as cnp

from tenprim._fuse.handing cimport run
from tenprim._fuse.pending cimport record_call
from tenprim._fuse.recorder cimport Recorder, outline_of
from tenprim._fuse.tape cimport GRAPHING, Tape, count_of
from tenprim._runtime.arrays cimport axis_index, dtype_code, take_array
from tenprim._runtime.dtypes cimport code_of
from tenprim._runtime.tuning cimport CALLS_KEPT, FUSED_CALL

from functools import cache

import numpy as np

from tenprim._fuse.pending import cast, is_graphed, is_large, is_waiting, rolled
from tenprim._ops.layout.repeating import roll
from tenprim._ops.map.forms import astype
from tenprim._ops.map.functions import where
from tenprim._ops.reduce import lengths as _lengths
from tenprim._ops.rows import ROWS, Fusion, like, signature
from tenprim._runtime.arguments import integers
from tenprim.errors import ArgumentTypeError, UnsupportedError
from tenprim.graph.calls import Call, Slot
from tenprim.graph.keys import frozen
from tenprim.graph.nodes import Node
from tenprim.traits.operators import TypedFact

cnp.import_array()

WRITING = ("out", "copy")  # the parameters that can make a function write to an argument
cdef object ARRAY = Slot.ARRAY, NUMBER = Slot.NUMBER
cdef object COMPOSED = Fusion.COMPOSED, REDUCTION = Fusion.REDUCTION, UPDATE = Fusion.UPDATE
cdef dict inferred = {}


@cache
def _positional_names(function, count):
    names = []
    for name, parameter in signature(function).parameters.items():
        if parameter.kind is not parameter.KEYWORD_ONLY:
            names += [name] * (count if parameter.kind is parameter.VAR_POSITIONAL else 1)
    if count > len(names):
        raise ArgumentTypeError(f"{function.__name__}: there are too many positional arguments")
    return tuple(names[:count])


@cache
def only_read(function) -> int:
    """How many positional arguments a call may have, and write to none."""
    names = list(signature(function).parameters)
    if ROWS[function].fusion is UPDATE:
        return -1
    return min([names.index(name) for name in WRITING if name in names], default=len(names))


cdef inline cnp.ndarray layout_of(object operand):
    return (<Recorder>operand).seen() if type(operand) is Recorder else <cnp.ndarray>operand


cdef inline object tensor(object value, object row):
    return value if type(value) is Recorder else take_array(value, row.name, "an input")


cdef object template(object row, str name, object value, list operands):
    """An argument as a Call keeps it. A tensor joins the operands, and leaves a mark."""
    if value is None or name not in <frozenset>row.tensor_names:
        return None if name == "out" else value
    if type(value) in (list, tuple) and f"[{name}]" in row.tensors:
        return [template(row, name, tensor(item, row), operands) for item in value]
    operands.append(tensor(value, row))
    return NUMBER if type(value) in (int, float, complex) else ARRAY


cdef inline object as_key(object kept):
    return ... if kept is ARRAY else kept if kept is None or type(kept) is int else frozen(kept)


cdef tuple infer(object row, list positional, dict named, list operands, list lengths):
    op = Call(row.function, *positional, **named)
    inputs = tuple([Node(op, (), like(outline_of(x))) for x in operands])
    facts = op.output_fact(*[node.fact for node in inputs])
    waits = isinstance(facts, TypedFact) and all([x.size for x in (facts, *operands)])
    return op, facts, waits and not op.may_raise(Node(op, inputs, facts)), lengths


cdef inline Py_ssize_t small_call(Tape tape) noexcept:
    """The most elements with which a reduction or a product is not worth leaving pending."""
    return max(tape.small, <Py_ssize_t>FUSED_CALL) if tape.small > 0 else tape.small


cdef object deferred(Tape tape, object row, tuple names, tuple arguments, dict keywords):
    """A pending result, or None if the call had better run now."""
    cdef list operands = [], lengths = [0, 1], first_lengths
    cdef list positional = [template(row, name, x, operands) for name, x in zip(names, arguments)]
    cdef dict named = {k: template(row, k, x, operands) for k, x in keywords.items() if k != "out"}
    # But for a window's, a result's lengths are among its operands', so their pattern is enough.
    cdef bint by_pattern = tape.mode != GRAPHING and row.family != "windows"
    cdef list key = [row, by_pattern, *named, len(positional)]
    cdef cnp.ndarray layout
    cdef int axis
    for kept in (*positional, *named.values()):
        if type(kept) is Recorder:
            if tape.mode == GRAPHING:
                tape.stop(f"an option of {row.name} needs a value")
            return None
        key.append(as_key(kept))
    for x in operands:
        layout = layout_of(x)
        key += (code_of(layout), cnp.PyArray_NDIM(layout))
        for axis in range(cnp.PyArray_NDIM(layout)):
            length = <object>cnp.PyArray_DIM(layout, axis)
            if length not in lengths:
                lengths.append(length)
            key.append(lengths.index(length) if by_pattern else length)
    known = inferred.get(tuple(key))
    if known is None:
        if len(inferred) >= CALLS_KEPT:
            inferred.clear()
        known = inferred[tuple(key)] = infer(row, positional, named, operands, lengths)
    op, facts, waits, first_lengths = <tuple>known
    if tape.mode == GRAPHING:
        return record_call(tape, op, operands, facts, None, True)
    if not waits:
        return None
    cdef tuple shape = facts.shape
    if by_pattern and lengths != first_lengths:
        shape = tuple([lengths[first_lengths.index(n)] for n in shape])
    cdef bint reduces = row.fusion is REDUCTION
    cdef double elements = 1
    for n in shape:
        elements *= <double>n
    if reduces or elements > small_call(tape):
        return record_call(tape, op, operands, facts, shape, reduces)
    return None


def _astype(x, dtype, /, *, copy=True, out=None):
    dtype_code(dtype, "astype")
    if type(x) is not Recorder or not np.dtype(dtype).isnative:
        return NotImplemented
    if out is not None and np.dtype(dtype) == getattr(out, "dtype", None) and x.shape == out.shape:
        result = cast(x, dtype)
        return where(True, result, result, out=out)
    if out is not None:
        return NotImplemented
    return x if not copy and x.dtype == dtype else cast(x, dtype)


def _roll(a, shift, axis=None, *, out=None):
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
cdef dict JOINING = {astype: _astype, roll: _roll, _lengths.vector_norm: _lengths.by_steps}


cdef bint may_give_much(tuple factors, Py_ssize_t small) except -1:
    """Whether a product is worth the inference of its result, judging by its factors."""
    cdef Py_ssize_t size = 0, length = 1
    cdef cnp.ndarray layout
    for x in factors:
        if type(x) is Recorder or cnp.PyArray_Check(x):
            layout = layout_of(x)
            size = max(size, count_of(layout))
            length = max(length, count_of(layout)) if cnp.PyArray_NDIM(layout) == 1 else length
    return size > <double>small * length


def call(Recorder recorder not None, function, tuple arguments, dict keywords):
    """Only what can fuse with its neighbours is left pending. Anything else runs now."""
    cdef Tape tape = recorder.tape
    if function in JOINING and (
        (result := JOINING[function](*arguments, **keywords)) is not NotImplemented
    ):
        return result
    row = ROWS[function]
    if row.fusion is COMPOSED:
        return function.__wrapped__(*arguments, **keywords)
    arguments = row.respell(*arguments) if row.respell else arguments
    cdef tuple names = _positional_names(function, len(arguments))
    out = arguments[names.index("out")] if "out" in names else keywords.get("out")
    out = out[0] if type(out) is tuple and len(out) == 1 else out
    first = arguments[0] if arguments else keywords.get(next(iter(signature(function).parameters)))
    updates = row.fusion is UPDATE
    out = first if updates else out
    if tape.mode == GRAPHING and row.infer:
        result = deferred(tape, row, names, arguments, keywords)
        if out is not None and row.widened_by_out and out.dtype != result.dtype:
            raise UnsupportedError(f"fuse: out has dtype {out.dtype}; pass dtype= to {row.name}")
        result = result if out is None else where(True, result, result, out=out)
        return None if updates else result
    if out is None and (
        row.fusion is REDUCTION and is_waiting(first) and count_of(layout_of(first)) > small_call(tape)
        or row.with_epilogue and may_give_much(arguments[:2], small_call(tape))
    ):
        result = deferred(tape, row, names, arguments, keywords)
        if result is not None:
            return result
    return run(function, arguments, keywords, None, out)
