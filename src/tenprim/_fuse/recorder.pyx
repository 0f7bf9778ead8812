"""The object that stands for an array while a fused function runs, and is that array afterwards."""

cimport cython
cimport numpy as cnp
from cpython.buffer cimport PyObject_GetBuffer
from cpython.object cimport PyObject_GenericGetAttr
from cpython.ref cimport PyObject

from tenprim._fuse.segments cimport compute, compute_readers
from tenprim._fuse.tape cimport (
    CLOSED, GRAPHING, MASKED, PRIVATE, QUICK, READ, STRICT, count_of, is_pending, same_layout,
)
from tenprim._ops.map.dispatch cimport Elementwise, apply, number_code
from tenprim._ops.shapes cimport Shape, broadcast_with, broadcasts_to, shape_of, size_of
from tenprim._runtime.arrays cimport overlaps_itself, scalar_if_0d
from tenprim._runtime.dtypes cimport UNSUPPORTED, code_of, is_complex, is_integer
from tenprim._runtime.tuning cimport EAGER_ELEMENTS

import math
import operator
import sys
from opcode import opname

import numpy as np

from tenprim._ops.contract.matmul import matmul
from tenprim._ops.map.forms import pow as power
from tenprim.errors import ArgumentTypeError, UnsupportedError, ValidationError

cnp.import_array()

pending = protocols = None  # these modules build on this one, so `protocols` sets them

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
    (Elementwise(row), symbol) for row, symbol in (
        ("less", "lt"), ("less_equal", "le"), ("equal", "eq"), ("not_equal", "ne"), ("greater", "gt"),
        ("greater_equal", "ge"),
    )
])
cdef tuple DECLINED = (ValidationError, UnsupportedError)
cdef object MEMMAP = np.memmap, getitem = operator.getitem
cdef object current_frame = sys._getframe

cdef extern from "Python.h":
    bint only_on_the_stack "PyUnstable_Object_IsUniqueReferencedTemporary"(PyObject*)


@cython.final
@cython.no_gc
cdef class Loan:
    """The base of a real array that other code holds. While it lives, that code may write unseen."""

    cdef Tape tape
    cdef cnp.ndarray array

    def __dealloc__(self):
        self.tape.exposed.pop(<size_t><PyObject*>self, None)


cdef Recorder for_array(Tape tape, cnp.ndarray array, Origin origin):
    cdef Recorder recorder = Recorder.__new__(Recorder)
    recorder.tape, recorder.array, recorder.origin = tape, array, origin
    tape.recorders += 1
    return recorder


cdef object for_result(Tape tape, object result, Origin origin):
    """Only a function that must notice a need for values gets recorders in place of known scalars."""
    cdef Recorder recorder
    if tape.mode == CLOSED:
        return result
    if cnp.PyArray_Check(result):
        if tape.patience and not cnp.PyArray_BASE(result) and count_of(result) > EAGER_ELEMENTS:
            tape.patience -= 1
            tape.small = tape.small if tape.patience else EAGER_ELEMENTS
        return for_array(tape, <cnp.ndarray>result, origin)
    if tape.mode == QUICK:
        return result
    recorder = for_array(tape, cnp.PyArray_FROM_O(result), PRIVATE)
    recorder.scalar = True
    return recorder


cdef int compute_together(list recorders) except -1:
    cdef Recorder recorder
    cdef dict values = {}
    for recorder in recorders:
        while recorder.base is not None:
            recorder = recorder.base
        if recorder.value is not None:
            values.setdefault(recorder.tape, []).append(recorder.value)
    for tape, own in values.items():
        compute(<Tape>tape, <list>own)
    return 0


cpdef object plain(object value):
    """The real array or scalar that a recorder stands for, for a use that only reads it, at once."""
    if type(value) is not Recorder:
        return value
    cdef cnp.ndarray array = (<Recorder>value).real_array()
    return scalar_if_0d(array) if (<Recorder>value).scalar else array


cdef object lent(Recorder recorder):
    """As `plain`, for code that may write to it or keep it."""
    cdef cnp.ndarray array = recorder.real_array()
    cdef Tape tape = recorder.tape
    if recorder.scalar or tape.mode == CLOSED or not cnp.PyArray_ISWRITEABLE(array):
        return plain(recorder)
    compute_readers(tape, array, None)
    tape.exposed = tape.exposed or {}
    if not cnp.PyArray_CheckExact(array):  # a view would not be a memmap, so this loan has no end
        return tape.exposed.setdefault(id(array), array)
    cdef Loan loan = Loan.__new__(Loan)
    loan.tape, loan.array = tape, array
    tape.exposed[<size_t><PyObject*>loan] = array
    return view_based_on(array, loan)


cdef cnp.ndarray given_back(cnp.ndarray array):
    """The array itself in place of a loan of it, so that `np.asarray` of an argument is that argument."""
    base = (<object>array).base
    if type(base) is memoryview:  # NumPy tries the buffer protocol first
        base = getattr(base.obj, "base", None)
    if type(base) is Loan and same_layout((<Loan>base).array, array):
        return (<Loan>base).array
    return array


cdef object early(Recorder recorder, str need):
    recorder.tape.stop(f"{need} needs a value")
    return plain(recorder)


cdef extern from "numpy/arrayobject.h":
    object PyArray_NewFromDescr(
        void*, void*, int, const Py_ssize_t*, const Py_ssize_t*, void*, int, void*
    )
    void* ARRAY_TYPE "&PyArray_Type"
    void Py_INCREF(object)


cdef cnp.ndarray view_based_on(cnp.ndarray layout, object base):
    Py_INCREF(<object>cnp.PyArray_DESCR(layout))
    cdef cnp.ndarray view = PyArray_NewFromDescr(
        ARRAY_TYPE, <void*>cnp.PyArray_DESCR(layout), cnp.PyArray_NDIM(layout),
        <Py_ssize_t*>cnp.PyArray_DIMS(layout), <Py_ssize_t*>cnp.PyArray_STRIDES(layout),
        cnp.PyArray_DATA(layout), cnp.PyArray_FLAGS(layout) & cnp.NPY_ARRAY_WRITEABLE, NULL,
    )
    cnp.set_array_base(view, base)
    return view


cpdef object outline_of(object x):
    """Something with x's shape and dtype, to ask NumPy about those."""
    if type(x) is not Recorder:
        return x
    cdef cnp.ndarray array = (<Recorder>x).seen()
    return scalar_if_0d(array) if (<Recorder>x).scalar else array


cdef inline bint is_basic(object index) noexcept:
    return (
        type(index) is int or type(index) is slice or index is None or index is Ellipsis
        or isinstance(index, cnp.integer)
    )


cdef inline bint are_basic(object index) except -1:
    if type(index) is not tuple:
        return is_basic(index)
    for entry in <tuple>index:
        if not is_basic(entry):
            return False
    return True


cpdef bint is_ordinary(object operand) noexcept:
    """Whether it has no rules of its own, by which it would take over an operation or wrap the result."""
    return (
        type(operand) is Recorder or number_code(operand) >= 0 or cnp.PyArray_CheckExact(operand)
        or isinstance(operand, cnp.generic) or type(operand) in (bool, list, tuple) or type(operand) is MEMMAP
        or operand is None
    )


cdef object fixed(object index):
    """A pending view keeps its index, whose bounds might be arrays that change."""
    if type(index) is tuple:
        return tuple([fixed(entry) for entry in <tuple>index])
    if type(index) is not slice:
        return index
    return slice(*[x if x is None else operator.index(x) for x in (index.start, index.stop, index.step)])


cdef str running_instruction():
    frame = current_frame()
    return opname[frame.f_code.co_code[frame.f_lasti]]


cdef bint is_temporary(PyObject* operand) except -1:
    """Whether a pending recorder has no name, as the right side of `x += ...` or `x[i] = ...`."""
    if (<Recorder>operand).value is None or not only_on_the_stack(operand):
        return False
    return running_instruction() in ("BINARY_OP", "STORE_SUBSCR")


cdef object operate(object ours, str name, Recorder recorder, a, b, bint in_place=False):
    """`ours` is an Elementwise or a function. What it declines goes to the operator of that name."""
    cdef Value unwanted = None
    error = None
    in_place &= not recorder.scalar
    if in_place and type(b) is Recorder and is_temporary(<PyObject*>b):
        unwanted = (<Recorder>b).value  # so it need not be computed before the write, or stored
        unwanted.holders -= 1
    repeats_a_list = recorder.scalar and (type(a) in (list, tuple) or type(b) in (list, tuple))
    if is_ordinary(a) and is_ordinary(b) and not repeats_a_list:
        try:
            if type(ours) is Elementwise:
                return recorder.elementwise(ours, a, b, None, a if in_place else None, None)
            return ours(a, b, out=a) if in_place else ours(a, b)
        except DECLINED as declined:
            error = declined
        finally:
            if unwanted is not None:
                unwanted.holders += 1
    function = getattr(operator, f"__{'i' * in_place}{name}__")
    operands = (a,) if name in ("neg", "pos", "abs", "invert") else (a, b)
    return protocols.hand_to_numpy(function, operands, {}, error)


@cython.final
@cython.no_gc
cdef class Recorder(Recorded):
    """Acts as an array. Its elements may not have been computed yet."""

    __pandas_priority__ = 1 << 30  # pandas then leaves an operator to us, and we hand it real arrays

    def __init__(self):
        raise ArgumentTypeError("only tp.fuse makes recorders")

    def __dealloc__(self):
        self.hold(None)
        if self.tape is not None:
            self.tape.recorders -= 1

    cdef void hold(self, Value value) noexcept:
        if self.value is not None:
            self.value.holders -= 1
        if value is not None:
            value.holders += 1
        self.value = value

    cdef bint is_real(self) except -1:
        if self.value is not None:
            if is_pending(self.value) or self.tape.mode == GRAPHING:
                return False
            self.array = self.value.array
            self.value.note_fate(self.tape, READ)
            self.hold(None)
        elif self.base is not None:
            if not self.base.is_real():
                return False
            self.array = self.viewing[0](self.base.as_viewed(), *self.viewing[1])
            self.base = self.viewing = None
        return True

    cdef cnp.ndarray as_viewed(self):
        return self.array if self.viewed is None else self.viewed

    cdef cnp.ndarray real_array(self):
        if not self.is_real():
            if self.tape.mode == GRAPHING:
                self.tape.stop("an array's memory is needed, which one graph cannot give")
            compute_together([self])
            self.is_real()
        return self.array

    cdef cnp.ndarray seen(self):
        """With the right shape and dtype."""
        has_shape = self.is_real() or self.value is None or self.value.kind != MASKED
        return self.array if has_shape else self.real_array()

    cdef object elementwise(self, object row, object a, object b, object c, object out, object dtype):
        cdef Elementwise operation = <Elementwise>row
        cdef PyObject* operands[4]
        cdef PyObject* arrays[4]
        cdef Tape tape = self.tape
        cdef Shape shape
        cdef bint runs_now = True
        cdef int i
        out = (<tuple>out)[0] if type(out) is tuple and len(<tuple>out) == 1 else out
        operands[:] = [<PyObject*>a, <PyObject*>b, <PyObject*>c, <PyObject*>out]
        shape.ndim = 0
        for i in range(4):
            arrays[i] = operands[i]
            if type(<object>operands[i]) is Recorder:
                tape = (<Recorder>operands[i]).tape if tape.mode == CLOSED else tape
                runs_now &= (<Recorder>operands[i]).is_real()
                arrays[i] = <PyObject*>(<Recorder>operands[i]).array
            if cnp.PyArray_Check(<object>arrays[i]):
                broadcast_with(&shape, <cnp.ndarray>arrays[i], cnp.PyArray_NDIM(<cnp.ndarray>arrays[i]))
        # With a target and nothing pending, there is nothing to fuse, unless a report is wanted.
        if not runs_now or size_of(&shape) > tape.small and (out is None or tape.mode > STRICT):
            return pending.record_elementwise(tape, operation, [a, b, c][: operation.arity], out, dtype)
        if out is None:
            result = apply(operation, <object>arrays[0], <object>arrays[1], <object>arrays[2], None, dtype)
            return for_result(tape, result, PRIVATE)
        if type(out) is Recorder and (<Recorder>out).scalar:
            raise ArgumentTypeError(f"{operation.name}: out is a scalar; expected an ndarray")
        for i in range(4 if cnp.PyArray_Check(<object>arrays[3]) else 0):
            if type(<object>operands[i]) is Recorder:  # they may be of different calls
                compute_readers((<Recorder>operands[i]).tape, <cnp.ndarray>arrays[3], None)
        apply(operation, <object>arrays[0], <object>arrays[1], <object>arrays[2], <object>arrays[3], dtype)
        return out

    cpdef object call(self, object function, tuple arguments, dict keywords):
        return protocols.call(self, function, arguments, keywords)

    def __getitem__(self, index):
        if self.scalar and self.tape.mode != GRAPHING:
            return for_result(self.tape, plain(self)[index], PRIVATE)
        if not are_basic(index):
            return protocols.subscript(self, index)
        if self.may_be_shuffled and type(index) is int and "CALL" in running_instruction():
            return self.real_array()[index].copy()
        if self.is_real():
            return for_result(self.tape, (<object>self.array)[index], self.origin)
        return pending.view_of(self, getitem, fixed(index))

    def __setitem__(self, index, source):
        cdef Shape shape
        cdef cnp.ndarray target, given
        if self.scalar:
            raise ArgumentTypeError("a scalar does not support item assignment")
        if not are_basic(index):
            protocols.assign_at(self, index, source)
            return
        array = <object>self.real_array()
        if self.tape.pending or type(source) is Recorder or cnp.PyArray_CheckExact(source):
            entries = <tuple>index if type(index) is tuple else (index,)
            target = array[entries if Ellipsis in entries else (*entries, Ellipsis)]
            if type(source) is Recorder or cnp.PyArray_CheckExact(source):
                given = (<Recorder>source).seen() if type(source) is Recorder else source
                shape_of(target, &shape)
                if same_layout(given, target):
                    if cnp.PyArray_ISWRITEABLE(target):
                        return  # as after `x[index] += y`
                elif (
                    count_of(target) > self.tape.small and broadcasts_to(given, &shape)
                    and cnp.PyArray_ISWRITEABLE(target) and code_of(given) != UNSUPPORTED
                    and is_complex(code_of(given)) <= is_complex(code_of(target))
                    and not overlaps_itself(target)
                ):
                    nameless = type(source) is Recorder and is_temporary(<PyObject*>source)
                    pending.assign(for_array(self.tape, target, self.origin), source, nameless)
                    return
            value = plain(source)
            compute_readers(self.tape, target, None)
            array[index] = value
        else:
            array[index] = source

    def __array_ufunc__(self, ufunc, method, *inputs, **keywords):
        return protocols.ufunc_call(ufunc, method, inputs, keywords)

    def __array_function__(self, function, types, arguments, keywords):
        return protocols.numpy_call(function, arguments, keywords)

    def __array__(self, dtype=None, copy=None):
        self.tape.stop("a plain array is asked for")
        return np.array(plain(self) if copy else lent(self), dtype, copy=copy)

    def __getbuffer__(self, Py_buffer* view, int flags):
        self.tape.stop("a plain array is asked for")
        PyObject_GetBuffer(np.asarray(lent(self)), view, flags)

    def __dlpack__(self, **options):
        return self.__array__().__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __getattribute__(self, name):
        # `__getattr__` would cost an exception for each of NumPy's names.
        if name in OWN_NAMES and not (self.scalar and name in ("__len__", "__iter__")):
            return PyObject_GenericGetAttr(self, name)
        return protocols.attribute(self, type(outline_of(self) if self.scalar else self.array), name)

    def __setattr__(self, name, value):
        array = self.real_array()
        compute_readers(self.tape, array, None)
        if self.has_views:  # those that are not yet real will be taken from the array as it is now
            self.viewed = array.view() if self.viewed is None else self.viewed
        setattr(array, name, plain(value))

    @property
    def __class__(self):
        """So that `isinstance` takes the same branch as it would for the value."""
        return self.array.dtype.type if self.scalar else type(self.array)

    @property
    def shape(self):
        return (<object>self.seen()).shape

    @property
    def dtype(self):
        return self.array.dtype

    @property
    def ndim(self):
        return cnp.PyArray_NDIM(self.array)

    @property
    def size(self):
        return count_of(self.seen())

    def __len__(self):
        # NumPy's `shuffle` starts here. It swaps the rows of any other type as if they were not views.
        self.may_be_shuffled = "shuffle" in current_frame().f_code.co_names
        return len(outline_of(self))

    def __iter__(self):
        return map(self.__getitem__, zip(range(len(self))))

    def __bool__(self):
        return bool(early(self, "a branch"))

    def __float__(self):
        return float(early(self, "float()"))

    def __int__(self):
        return int(early(self, "int()"))

    def __complex__(self):
        return complex(early(self, "complex()"))

    def __index__(self):
        """NumPy asks this of any index that is not an ndarray."""
        single = cnp.PyArray_NDIM(self.array) == 0 and is_integer(code_of(self.array))
        return operator.index(early(self, "an index or a count") if single else self.array)

    def __round__(self, digits=None):
        return round(early(self, "round()"), digits)

    def __trunc__(self):
        return early(self, "trunc()").__trunc__()

    def __floor__(self):
        return math.floor(early(self, "floor()"))

    def __ceil__(self):
        return math.ceil(early(self, "ceil()"))

    def __hash__(self):
        return hash(early(self, "hash()") if self.scalar else self.array)

    def __format__(self, spec):
        return format(early(self, "printing"), spec)

    def __str__(self):
        return str(early(self, "printing"))

    def __repr__(self):
        if self.tape.mode != QUICK and self.tape.mode != CLOSED:  # an error's own message may ask
            return f"<recorder of {self.array.dtype}>"
        return repr(plain(self))

    def __contains__(self, value):
        return plain(value) in early(self, "a search")

    def __reduce_ex__(self, protocol):
        return early(self, "pickling").__reduce_ex__(protocol)

    def __copy__(self):
        return self.astype(self.array.dtype)

    def __deepcopy__(self, memo):
        return self.astype(self.array.dtype)

    def __richcmp__(self, other, int comparison):
        ours, name = <tuple>COMPARISONS[comparison]
        return operate(ours, name, self, self, other)

    def __divmod__(self, other):
        return self // other, self % other

    def __rdivmod__(self, other):
        return other // self, other % self

    def __neg__(self):
        return operate(NEGATIVE, "neg", self, self, None)

    def __pos__(self):
        return operate(POSITIVE, "pos", self, self, None)

    def __abs__(self):
        return operate(ABS, "abs", self, self, None)

    def __invert__(self):
        return operate(INVERT, "invert", self, self, None)

    def __add__(self, other):
        return operate(ADD, "add", self, self, other)

    def __radd__(self, other):
        return operate(ADD, "add", self, other, self)

    def __iadd__(self, other):
        return operate(ADD, "add", self, self, other, True)

    def __sub__(self, other):
        return operate(SUBTRACT, "sub", self, self, other)

    def __rsub__(self, other):
        return operate(SUBTRACT, "sub", self, other, self)

    def __isub__(self, other):
        return operate(SUBTRACT, "sub", self, self, other, True)

    def __mul__(self, other):
        return operate(MULTIPLY, "mul", self, self, other)

    def __rmul__(self, other):
        return operate(MULTIPLY, "mul", self, other, self)

    def __imul__(self, other):
        return operate(MULTIPLY, "mul", self, self, other, True)

    def __truediv__(self, other):
        return operate(DIVIDE, "truediv", self, self, other)

    def __rtruediv__(self, other):
        return operate(DIVIDE, "truediv", self, other, self)

    def __itruediv__(self, other):
        return operate(DIVIDE, "truediv", self, self, other, True)

    def __floordiv__(self, other):
        return operate(FLOOR_DIVIDE, "floordiv", self, self, other)

    def __rfloordiv__(self, other):
        return operate(FLOOR_DIVIDE, "floordiv", self, other, self)

    def __ifloordiv__(self, other):
        return operate(FLOOR_DIVIDE, "floordiv", self, self, other, True)

    def __mod__(self, other):
        return operate(REMAINDER, "mod", self, self, other)

    def __rmod__(self, other):
        return operate(REMAINDER, "mod", self, other, self)

    def __imod__(self, other):
        return operate(REMAINDER, "mod", self, self, other, True)

    def __lshift__(self, other):
        return operate(LEFT, "lshift", self, self, other)

    def __rlshift__(self, other):
        return operate(LEFT, "lshift", self, other, self)

    def __ilshift__(self, other):
        return operate(LEFT, "lshift", self, self, other, True)

    def __rshift__(self, other):
        return operate(RIGHT, "rshift", self, self, other)

    def __rrshift__(self, other):
        return operate(RIGHT, "rshift", self, other, self)

    def __irshift__(self, other):
        return operate(RIGHT, "rshift", self, self, other, True)

    def __xor__(self, other):
        return operate(XOR, "xor", self, self, other)

    def __rxor__(self, other):
        return operate(XOR, "xor", self, other, self)

    def __ixor__(self, other):
        return operate(XOR, "xor", self, self, other, True)

    def __and__(self, other):
        return operate(AND, "and", self, self, other)

    def __rand__(self, other):
        return operate(AND, "and", self, other, self)

    def __iand__(self, other):
        return operate(AND, "and", self, self, other, True)

    def __or__(self, other):
        return operate(OR, "or", self, self, other)

    def __ror__(self, other):
        return operate(OR, "or", self, other, self)

    def __ior__(self, other):
        return operate(OR, "or", self, self, other, True)

    def __matmul__(self, other):
        return operate(matmul, "matmul", self, self, other)

    def __rmatmul__(self, other):
        return operate(matmul, "matmul", self, other, self)

    def __imatmul__(self, other):
        return operate(matmul, "matmul", self, self, other, True)

    def __pow__(self, other):
        return operate(power, "pow", self, self, other)

    def __rpow__(self, other):
        return operate(power, "pow", self, other, self)

    def __ipow__(self, other):
        return operate(power, "pow", self, self, other, True)


cdef frozenset OWN_NAMES = frozenset(dir(Recorder))
