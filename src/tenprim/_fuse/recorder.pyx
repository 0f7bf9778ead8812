"""The object that stands for an array while a fused function runs."""

cimport cython
cimport numpy as cnp

from tenprim._fuse.tape cimport ARGUMENT, COPY, ELEMENTWISE, KEPT
from tenprim._ops.copies cimport copy_as
from tenprim._ops.map.dispatch cimport PYTHON_INT, Elementwise, Loop, compare_beyond_range, number_code
from tenprim._ops.map.numbers cimport holds, number_array
from tenprim._runtime.arrays cimport dtype_code, take_array
from tenprim._runtime.constants cimport constant_buffer
from tenprim._runtime.dtypes cimport DTYPES, INT8, UINT64, code_of

from functools import partial
from operator import getitem

import numpy as np

from tenprim._fuse import protocols
from tenprim._ops.contract.matmul import matmul
from tenprim._ops.map.forms import pow as power
from tenprim._ops.rows import ROWS, Fusion
from tenprim.errors import ArgumentTypeError, UnsupportedError, ValidationError
from tenprim.graph.binary import op_for
from tenprim.graph.calls import Call, Slot, View
from tenprim.graph.keys import frozen
from tenprim.graph.nodes import Pick
from tenprim.graph.pointwise import Cast

cnp.import_array()

cdef extern from *:
    """static _Thread_local PyObject* tp_open_tape;"""
    PyObject* open_tape "tp_open_tape"
    Py_ssize_t references "Py_REFCNT"(PyObject*)

cdef Elementwise ADD = Elementwise("add"), SUBTRACT = Elementwise("subtract")
cdef Elementwise MULTIPLY = Elementwise("multiply"), DIVIDE = Elementwise("divide")
cdef Elementwise FLOOR_DIVIDE = Elementwise("floor_divide"), REMAINDER = Elementwise("remainder")
cdef Elementwise AND = Elementwise("bitwise_and"), OR = Elementwise("bitwise_or")
cdef Elementwise XOR = Elementwise("bitwise_xor"), INVERT = Elementwise("invert")
cdef Elementwise LEFT = Elementwise("left_shift"), RIGHT = Elementwise("right_shift")
cdef Elementwise NEGATIVE = Elementwise("negative"), POSITIVE = Elementwise("positive")
cdef Elementwise ABS = Elementwise("abs")
# In the order of Python's codes for them.
cdef tuple COMPARISONS = tuple([
    Elementwise(row) for row in ("less", "less_equal", "equal", "not_equal", "greater", "greater_equal")
])
cdef object ARRAY_SLOT = Slot.ARRAY, NUMBER_SLOT = Slot.NUMBER, UPDATE = Fusion.UPDATE


cdef PyObject* exchange_tape(PyObject* tape) noexcept:
    """Set this thread's tape, and return the one before."""
    global open_tape
    tape, open_tape = open_tape, tape
    return tape


cdef bint is_recording() noexcept:
    return open_tape != NULL


cdef int require_recording(Recorder recorder) except -1:
    if open_tape != <PyObject*>recorder.tape:
        raise UnsupportedError(
            "fuse: a recorder is used outside the call that made it, or on another thread; "
            "return it from the fused function, alone or in tuples, lists and dicts"
        )
    return 0


cdef Recorder new_recorder(Tape tape, Entry entry):
    if entry.recorder is None or references(<PyObject*>entry.recorder) > 1:
        entry.recorder = Recorder.__new__(Recorder)
    cdef Recorder recorder = <Recorder>entry.recorder
    recorder.given = False
    recorder.scalar = len(entry.shape) == 0
    recorder.tape = tape
    recorder.entry = entry
    return recorder


cdef inline object plain(object operand):
    if not (
        type(operand) is Recorder or number_code(operand) >= 0 or operand is None
        or cnp.PyArray_CheckExact(operand)
    ):
        protocols.require_plain((operand,))
    return operand


cdef inline object binary(Elementwise operation, Recorder recorder, a, b):
    return recorder.elementwise(operation, plain(a), plain(b), None, None, None)


cdef object from_numpy(object function, object method, object arguments, object keywords):
    for operand in (*arguments, *keywords.values()) if keywords else arguments:
        plain(operand)
    return protocols.numpy_call(function, method, arguments, keywords)


cdef object updated(Recorder target, object result):
    """As in NumPy, a scalar is replaced where an array is overwritten."""
    return result if target.scalar else target.assign(result)


@cython.final
@cython.no_gc
cdef class Recorder(Recorded):
    """Has an array's shape, dtype and operators, but no values yet."""

    def __init__(self):
        raise ArgumentTypeError("only tp.fuse makes recorders")

    cdef Entry entry_of(self, object value, str operation, str argument):
        """Any array counts with the value that it has now."""
        if type(value) is Recorder:
            require_recording(<Recorder>value)
            return (<Recorder>value).entry
        cdef cnp.ndarray array = take_array(value, operation, argument)
        if constant_buffer(array) is not None:
            return self.tape.take_array(array, KEPT)
        return self.tape.take_array(copy_as(array, code_of(array), True, operation), COPY)

    cdef object elementwise(self, object row, object a, object b, object c, object out, object dtype):
        cdef Elementwise operation = <Elementwise>row
        cdef PyObject* values[3]
        cdef PyObject* entries[3]
        cdef Py_ssize_t[3] operands = [0, 0, 0]
        cdef int[3] codes
        cdef int i, code
        cdef Entry entry
        cdef Loop loop = None
        require_recording(self)
        values[0], values[1], values[2] = <PyObject*>a, <PyObject*>b, <PyObject*>c
        for i in range(operation.arity):
            codes[i] = number_code(<object>values[i])
            if codes[i] < 0:
                if type(<object>values[i]) is Recorder and (<Recorder>values[i]).tape is self.tape:
                    entry = (<Recorder>values[i]).entry
                else:
                    entry = self.entry_of(<object>values[i], operation.name, <str>operation.arguments[i])
                entries[i], codes[i], operands[i] = <PyObject*>entry, entry.code, entry.place
        for i in range(operation.arity):
            if codes[i] < DTYPES:
                continue
            loop = operation.find_loop(codes, dtype)
            code, argument = loop.dtypes[i + 1], <str>operation.arguments[i]
            if codes[i] == PYTHON_INT and INT8 <= code <= UINT64 and not holds(code, <object>values[i]):
                if operation.row.promotion == "compare":
                    return compare_beyond_range(operation, a, b, i, out)
                number_array(operation.name, argument, <object>values[i], code)  # raises
            entry = self.tape.take_number(operation.name, argument, <object>values[i], code)
            entries[i], operands[i] = <PyObject*>entry, entry.place
        code = -1 if dtype is None else dtype_code(dtype, operation.name)
        entry = self.tape.find(ELEMENTWISE, code, operation, operands)
        if entry is None:
            inputs = [<object>entries[i] for i in range(operation.arity)]
            op = op_for(operation.row.name, dtype)
            entry = self.tape.append(ELEMENTWISE, code, operation, operands, op, inputs, None)
        result = new_recorder(self.tape, entry)
        return result if out is None else deliver(result, out, operation.name)

    cpdef object call(self, object function, tuple arguments, dict keywords):
        require_recording(self)
        special = protocols.SPECIAL.get(function)
        if special is not None:
            return special(self, *arguments, **keywords)
        row = ROWS[function]
        if row.respell is not None:
            arguments = row.respell(*arguments)
        if row.infer is None:
            return protocols.at_once(self, row, row.bind(*arguments, **keywords))
        cdef tuple names = protocols.positional_names(function, len(arguments))
        cdef list inputs = [], positional = []
        cdef dict named = {}
        cdef Py_ssize_t i
        out = keywords.get("out")
        for i in range(len(arguments)):
            if names[i] == "out":
                out = arguments[i]
            value = None if names[i] == "out" else arguments[i]
            positional.append(template(self, row, <str>names[i], value, inputs))
        for name, value in keywords.items():
            if name != "out":
                named[name] = template(self, row, <str>name, value, inputs)
        key = function, keys_of(positional), tuple(named), keys_of(named.values())
        cdef Recorder result = self.record(key, partial(Call, function, *positional, **named), inputs)
        if result.entry.code < 0:
            picks = [Pick(i) for i in range(len(result.entry.fact.parts))]
            return result.entry.fact.grouped(
                [self.record(pick, partial(Pick, pick.place), [result.entry]) for pick in picks]
            )
        if row.fusion is UPDATE:
            target = arguments[0] if arguments else keywords[protocols.positional_names(function, 1)[0]]
            deliver(result, target, row.name)
            return None
        if out is not None:
            if row.widened_by_out and type(out) is Recorder and out.dtype != result.dtype:
                raise UnsupportedError(f"fuse: out has dtype {out.dtype}; pass dtype= to a sum")
            return deliver(result, out, row.name)
        if row.may_be_view and len(inputs) == 1 and not result.scalar and (
            result.entry.op.says("may_be_view", [(<Entry>inputs[0]).fact])
        ):
            return self.as_view(result)
        return result

    cdef Recorder record(self, object key, object make, list inputs):
        require_recording(self)
        return new_recorder(self.tape, self.tape.take_call(key, make, inputs))

    def view_by(self, function, *options):
        """The view that `function(array, *options)` would be."""
        key = function, frozen(options)
        cdef Recorder view = self.record(key, partial(View, function, *options), [self.entry])
        view.scalar &= self.scalar
        return self.as_view(view)

    def element(self, index):
        """One element, which NumPy gives as a scalar."""
        return self.record((getitem, frozen(index)), partial(View, getitem, index), [self.entry])

    def as_view(self, Recorder view not None):
        """Note that another recorder may share this one's memory."""
        self.entry.recorder = view.entry.recorder = None  # each must die when its user drops it
        if self.memory is None:
            self.memory = object()
        view.memory, view.given = self.memory, self.given
        return view

    def cast(self, dtype):
        cdef Recorder result = self.record(Cast(dtype), partial(Cast, dtype), [self.entry])
        result.scalar = self.scalar
        return result

    def computed(self, *values):
        """The arrays that some values stand for, for a result whose shape depends on them."""
        require_recording(self)
        if self.tape.valueless:
            raise UnsupportedError("fuse: a result whose shape depends on the data is not elementwise")
        return self.tape.run([self.entry_of(value, "fuse", "an input") for value in values])

    def adopt(self, cnp.ndarray fresh not None):
        require_recording(self)
        return new_recorder(self.tape, self.tape.take_array(fresh, ARGUMENT))

    def assign(self, Recorder result not None):
        """Stand for a new value from now on."""
        require_recording(self)
        if self.scalar:
            raise ArgumentTypeError("fuse: the target is a scalar; expected an array")
        if self.given:
            raise UnsupportedError("fuse: cannot write to an argument; use x = x + y, not x += y")
        if self.memory is not None and references(<PyObject*>self.memory) > 1:
            raise UnsupportedError(
                "fuse: cannot write to an array that has a view, or is one; use x = x + y, not x += y"
            )
        if result.shape != self.shape:
            raise ValidationError(f"fuse: the target has shape {self.shape}; expected {result.shape}")
        if result.entry.code != self.entry.code:
            if not np.can_cast(result.dtype, self.dtype, "same_kind"):
                raise ArgumentTypeError(f"fuse: a {self.dtype} target cannot hold a {result.dtype} result")
            result = result.cast(self.dtype)
        self.entry.recorder = None
        self.entry = result.entry
        return self

    @property
    def __class__(self):
        """So that `isinstance` takes the same branch as it would for the value."""
        return self.dtype.type if self.scalar else np.ndarray

    @property
    def shape(self):
        return self.entry.shape

    @property
    def dtype(self):
        return self.entry.fact.dtype

    @property
    def ndim(self):
        return len(self.entry.shape)

    @property
    def size(self):
        return self.entry.fact.size

    def __repr__(self):
        return f"<recorder of {self.entry.fact}>"

    def __len__(self):
        if not self.entry.shape:
            raise ArgumentTypeError("a 0-d array has no length")
        return self.entry.shape[0]

    def __iter__(self):
        return map(self.__getitem__, range(len(self)))

    def __getattr__(self, name):
        return protocols.attribute(self, name)

    def __getitem__(self, index):
        return protocols.subscript(self, index)

    def __setitem__(self, index, value):
        raise UnsupportedError("fuse: cannot assign to part of an array; use tp.where or tp.scatter_into")

    def __array_ufunc__(self, ufunc, method, *inputs, **keywords):
        return from_numpy(ufunc, method, inputs, keywords)

    def __array_function__(self, function, types, arguments, keywords):
        return from_numpy(function, "__call__", arguments, keywords)

    def __array__(self, dtype=None, copy=None):
        require_recording(self)
        raise UnsupportedError(
            "fuse: a recorder has no values to make an array of; use tenprim's functions, such as "
            "tp.stack or tp.ascontiguousarray, or do this outside the fused function"
        )

    def __bool__(self):
        require_recording(self)
        raise UnsupportedError(
            "fuse: a recorder has no value yet, so Python cannot branch on it or convert it; "
            "use tp.where, or pass a Python number"
        )

    def __float__(self):
        return bool(self)

    def __index__(self):
        return bool(self)

    def __contains__(self, value):
        return bool(self)

    def __copy__(self):
        return self.cast(self.dtype)

    def __deepcopy__(self, memo):
        return self.cast(self.dtype)

    def __richcmp__(self, other, int comparison):
        return binary(<Elementwise>COMPARISONS[comparison], self, self, other)

    def __neg__(self):
        return binary(NEGATIVE, self, self, None)

    def __pos__(self):
        return binary(POSITIVE, self, self, None)

    def __abs__(self):
        return binary(ABS, self, self, None)

    def __invert__(self):
        return binary(INVERT, self, self, None)

    def __add__(self, other):
        return binary(ADD, self, self, other)

    def __radd__(self, other):
        return binary(ADD, self, other, self)

    def __iadd__(self, other):
        return updated(self, binary(ADD, self, self, other))

    def __sub__(self, other):
        return binary(SUBTRACT, self, self, other)

    def __rsub__(self, other):
        return binary(SUBTRACT, self, other, self)

    def __isub__(self, other):
        return updated(self, binary(SUBTRACT, self, self, other))

    def __mul__(self, other):
        return binary(MULTIPLY, self, self, other)

    def __rmul__(self, other):
        return binary(MULTIPLY, self, other, self)

    def __imul__(self, other):
        return updated(self, binary(MULTIPLY, self, self, other))

    def __truediv__(self, other):
        return binary(DIVIDE, self, self, other)

    def __rtruediv__(self, other):
        return binary(DIVIDE, self, other, self)

    def __itruediv__(self, other):
        return updated(self, binary(DIVIDE, self, self, other))

    def __floordiv__(self, other):
        return binary(FLOOR_DIVIDE, self, self, other)

    def __rfloordiv__(self, other):
        return binary(FLOOR_DIVIDE, self, other, self)

    def __ifloordiv__(self, other):
        return updated(self, binary(FLOOR_DIVIDE, self, self, other))

    def __mod__(self, other):
        return binary(REMAINDER, self, self, other)

    def __rmod__(self, other):
        return binary(REMAINDER, self, other, self)

    def __imod__(self, other):
        return updated(self, binary(REMAINDER, self, self, other))

    def __lshift__(self, other):
        return binary(LEFT, self, self, other)

    def __rlshift__(self, other):
        return binary(LEFT, self, other, self)

    def __ilshift__(self, other):
        return updated(self, binary(LEFT, self, self, other))

    def __rshift__(self, other):
        return binary(RIGHT, self, self, other)

    def __rrshift__(self, other):
        return binary(RIGHT, self, other, self)

    def __irshift__(self, other):
        return updated(self, binary(RIGHT, self, self, other))

    def __xor__(self, other):
        return binary(XOR, self, self, other)

    def __rxor__(self, other):
        return binary(XOR, self, other, self)

    def __ixor__(self, other):
        return updated(self, binary(XOR, self, self, other))

    def __and__(self, other):
        return binary(AND, self, self, other)

    def __rand__(self, other):
        return binary(AND, self, other, self)

    def __iand__(self, other):
        return updated(self, binary(AND, self, self, other))

    def __or__(self, other):
        return binary(OR, self, self, other)

    def __ror__(self, other):
        return binary(OR, self, other, self)

    def __ior__(self, other):
        return updated(self, binary(OR, self, self, other))

    def __matmul__(self, other):
        return matmul(self, plain(other))

    def __rmatmul__(self, other):
        return matmul(plain(other), self)

    def __imatmul__(self, other):
        return updated(self, matmul(self, plain(other)))

    def __pow__(self, other):
        return power(self, plain(other))

    def __rpow__(self, other):
        return power(plain(other), self)

    def __ipow__(self, other):
        return updated(self, power(self, plain(other)))


cdef object deliver(Recorder result, object out, str operation):
    if type(out) is tuple and len(<tuple>out) == 1:
        out = (<tuple>out)[0]
    if type(out) is not Recorder:
        raise UnsupportedError(
            f"{operation}: a fused function cannot write to an array from outside it; "
            "return the result, or pass out= to the fused function"
        )
    return out.assign(result)


cdef object template(Recorder recorder, object row, str name, object value, list inputs):
    """An argument as a Call keeps it. A tensor joins the inputs, and leaves a mark."""
    if value is None or name not in <frozenset>row.tensor_names:
        return value
    if type(value) in (list, tuple) and f"[{name}]" in row.tensors:
        inputs += [recorder.entry_of(item, row.name, "an array") for item in value]
        return [ARRAY_SLOT] * len(value)
    inputs.append(recorder.entry_of(value, row.name, name))
    return ARRAY_SLOT if number_code(value) < 0 else NUMBER_SLOT


cdef list keys_of(object values):
    return [
        value if value is ARRAY_SLOT or value is None or type(value) is int else frozen(value)
        for value in values
    ]
