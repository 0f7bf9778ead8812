"""Turning operations on recorders into pending values, and sending values to their targets."""

cimport numpy as cnp

from tenprim._fuse.recorder cimport Recorder, compute_together, for_array, for_result, plain
from tenprim._fuse.segments cimport compute, compute_readers, is_inflated, keep_bounded, write
from tenprim._fuse.tape cimport (
    ARGUMENT, CALL, CONSTANT, COPIED, GRAPHING, KNOWN, MAP, MASKED, NUMBER, OUTSIDE, POWER_OF_TWO, PRIVATE,
    ROLLED, VIEW, Origin, count_of, is_pending, outline, outline_like, same_layout,
)
from tenprim._ops.copies cimport copy_as
from tenprim._ops.map.dispatch cimport (
    PYTHON_INT, Elementwise, Loop, apply, compare_beyond_range, number_code,
)
from tenprim._ops.map.numbers cimport holds
from tenprim._ops.results cimport check_cast, writable
from tenprim._ops.shapes cimport Shape, broadcast_with, has_shape, set_shape, shape_of, size_of
from tenprim._runtime.arrays cimport as_output, dtype_code, overlaps_itself, share_elements, take_array
from tenprim._runtime.constants cimport constant_buffer
from tenprim._runtime.dtypes cimport DTYPES, code_of, is_integer
from tenprim._runtime.tuning cimport CAPTURED_BYTES, UNSPELLED

import numpy as np

from tenprim._kernels.dtypes import ALL
from tenprim._ops.map.forms import astype
from tenprim._ops.rows import like
from tenprim._runtime.constants import constant_form
from tenprim.errors import ArgumentTypeError, ValidationError
from tenprim.graph.calls import View

cnp.import_array()

cdef Elementwise POSITIVE = Elementwise("positive"), WHERE = Elementwise("where")


cdef Recorder for_value(Tape tape, Value value):
    cdef Recorder recorder = for_array(tape, value.array, PRIVATE)
    recorder.hold(value)
    recorder.scalar = cnp.PyArray_NDIM(value.array) == 0
    return recorder


cdef inline Origin origin_of(Recorder real) except *:
    if real.origin == ARGUMENT and real.tape.expose_names is not None:
        expose, real.tape.expose_names = real.tape.expose_names, None
        expose()
    return OUTSIDE if real.tape.exposed and real.tape.exposes(real.array) else real.origin


cdef Value value_of(Tape tape, object operand, str operation, str argument):
    cdef Recorder recorder
    cdef cnp.ndarray array
    cdef Value base
    if type(operand) is Recorder and (<Recorder>operand).tape is tape:
        recorder = <Recorder>operand
        if recorder.is_real():
            return tape.watched(take_array(recorder.array, operation, argument), origin_of(recorder))
        if recorder.base is None:
            return unfolded(recorder.value)
        base = value_of(tape, recorder.base, operation, argument)
        if base.origin == CONSTANT:
            return tape.known(recorder.viewing[0](base.array, *recorder.viewing[1]), CONSTANT)
        base.viewed += count_of(recorder.array)
        return tape.derived(VIEW, recorder.array, (base,), recorder.viewing, -1)
    array = take_array(plain(operand), operation, argument)
    return tape.known(array, OUTSIDE if constant_buffer(array) is None else CONSTANT)


cdef inline Value masked_value(object operand):
    cdef Value value = (<Recorder>operand).value if type(operand) is Recorder else None
    return value if value is not None and value.kind == MASKED else None


cdef Value folded(Tape tape, Value value):
    """Work on one constant alone is done once. A copy of it is pending, since the result may be written."""
    cdef Value source, constant = None
    cdef list purpose = [value.how, value.detail, code_of(value.array)]
    for source in value.inputs:
        if source.kind == NUMBER and source.detail < POWER_OF_TWO:
            purpose.append((source.detail, code_of(source.array)))
        elif source.origin == CONSTANT and source.size == value.size and (
            constant is None or same_layout(constant.array, source.array)
        ):
            constant = source
            purpose.append(source.how)
        else:
            return value
    if constant is None or tape.mode == GRAPHING or unfolded(value) is constant:
        return value
    array = constant_form(constant.array, tuple(purpose), lambda: computed(tape, value))
    return converted(tape, tape.known(array, CONSTANT), code_of(array))


cdef cnp.ndarray computed(Tape tape, Value value):
    compute(tape, [value])
    return value.array


cdef inline Value unfolded(Value value):
    """The constant that a value is a plain copy of, or else the value."""
    if value.kind == MAP and value.how is None and (<Value>value.inputs[0]).origin == CONSTANT:
        if code_of(value.array) == code_of((<Value>value.inputs[0]).array):
            return <Value>value.inputs[0]
    return value


cdef object recorded(Tape tape, Value value, bint at_once=False):
    """A recorder for new work. An outside array counts as it is now: it is copied, or the work is done."""
    cdef Value source
    for source in value.inputs:
        if source.origin != OUTSIDE:
            continue
        is_cheap = cnp.PyArray_NBYTES(source.array) <= CAPTURED_BYTES or 4 * source.size <= value.size
        if is_cheap or tape.mode == GRAPHING:
            source.array, source.origin = copy_as(source.array, code_of(source.array), True, "fuse"), COPIED
        else:
            at_once = True
    if value.kind == MAP and not at_once:
        value = folded(tape, value)
    cdef Recorder recorder = for_value(tape, value)
    if at_once and tape.mode != GRAPHING:
        compute(tape, [value])
    else:
        keep_bounded(tape, value)
    return recorder


cdef bint are_equal(Value a, Value b) except -1:
    """Whether two values surely have the same elements."""
    if a is b:
        return True
    if a.kind != b.kind or a.how is not b.how or a.detail != b.detail or a.depth > 8:
        return False
    if a.kind == NUMBER:
        return a.array.dtype == b.array.dtype and a.array.tobytes() == b.array.tobytes()
    if a.kind == MAP and code_of(a.array) == code_of(b.array):
        return all([are_equal(x, y) for x, y in zip(a.inputs, b.inputs)])
    return a.kind == KNOWN and same_layout(a.array, b.array)


cdef Value common_mask(Tape tape, list operands):
    """The mask that picked each operand that is not a single number, if one did."""
    cdef Value mask = None, value
    for operand in operands:
        value = masked_value(operand)
        if value is not None and value.tape is tape and (mask is None or are_equal(mask, value.inputs[1])):
            mask = <Value>value.inputs[1]
        elif value is not None or not (
            number_code(operand) >= 0 or isinstance(operand, cnp.generic) or getattr(operand, "ndim", 1) == 0
        ):
            return None
    return mask


cdef Value masked(Tape tape, Value whole, Value mask):
    cdef Py_ssize_t unknown = 0
    return tape.derived(MASKED, outline(1, &unknown, code_of(whole.array)), (whole, mask), None, -1)


cpdef object record_elementwise(Tape tape, Elementwise operation, list operands, object out, object dtype):
    cdef Value mask = common_mask(tape, operands), value
    cdef list inputs = []
    cdef int[3] codes
    cdef int i, code
    cdef Shape shape
    cdef bint fits = True, at_once = False
    shape.ndim = 0
    for i in range(operation.arity):
        codes[i] = number_code(operands[i])
        value = masked_value(operands[i])
        if value is not None and mask is not None:
            value = <Value>value.inputs[0]
        elif codes[i] < 0:
            if value is not None:
                (<Recorder>operands[i]).real_array()
            value = value_of(tape, operands[i], operation.name, <str>operation.arguments[i])
        if value is not None:
            codes[i] = code_of(value.array)
            fits &= broadcast_with(&shape, value.array, cnp.PyArray_NDIM(value.array))
        inputs.append(value)
    if not fits:  # the eager call has the words for it
        a, b, c, *_ = [x if v is None else (<Value>v).array for x, v in zip(operands, inputs)] + [None, None]
        apply(operation, a, b, c, None, dtype)
    cdef Loop loop = operation.find_loop(codes, dtype)
    for i in range(operation.arity):
        if codes[i] >= DTYPES:
            code = loop.dtypes[i + 1]
            if codes[i] == PYTHON_INT and is_integer(code) and operation.row.promotion == "compare":
                if not holds(code, operands[i]):
                    return compare_beyond_range(operation, operands[0], operands[1], i, out)
            inputs[i] = tape.number(operation.name, <str>operation.arguments[i], operands[i], code)
        elif codes[i] != loop.dtypes[i + 1] and (<Value>inputs[i]).kind == KNOWN:
            value = <Value>inputs[i]
            if value.size <= tape.small and 4 * value.size <= size_of(&shape):  # cast once, not for each use
                inputs[i] = tape.known(copy_as(value.array, loop.dtypes[i + 1], True, "fuse"), COPIED)
    # An error that depends on the data is raised where the plain function would raise it.
    if loop.guard and not (codes[operation.arity - 1] == PYTHON_INT and operands[operation.arity - 1] > 0):
        if mask is not None:
            compute_together([x for x in operands if type(x) is Recorder])
            return record_elementwise(tape, operation, operands, out, dtype)
        at_once = True
    if size_of(&shape) >= 2.0 ** 58:
        raise ValidationError(f"{operation.name}: the result is too large to address")
    cdef cnp.ndarray form = None
    for value in inputs:
        if is_pending(value) and code_of(value.array) == loop.dtypes[0] and has_shape(value.array, &shape):
            form = value.array
    value = tape.derived(
        MAP, outline(shape.ndim, shape.extent, loop.dtypes[0]) if form is None else form, tuple(inputs),
        operation, -1 if dtype is None else dtype_code(dtype, operation.name),
    )
    if mask is None and out is not None:
        return delivered(tape, value, out, operation.name, at_once)
    result = recorded(tape, value, at_once or shape.ndim and size_of(&shape) == 0)
    if mask is None:
        return result
    result = for_value(tape, masked(tape, (<Recorder>result).value, mask))
    if out is None:
        return result
    if out is operands[0] and code_of(value.array) == codes[0] and not (<Recorder>out).has_views:
        (<Recorder>out).hold((<Recorder>result).value)
        return out
    return delivered(tape, value_of(tape, plain(result), operation.name, "x"), out, operation.name, False)


cdef object delivered(Tape tape, Value value, object out, str operation, bint at_once):
    """Send a value to `out`. One that only stands for a pending value simply takes the new one."""
    cdef Shape shape
    cdef Recorder target = None, result
    shape_of(value.array, &shape)
    if type(out) is Recorder:
        target = <Recorder>out
        if target.scalar:
            raise ArgumentTypeError(f"{operation}: out is a scalar; expected an ndarray")
        if target.tape is tape and not (target.is_real() or target.has_views or target.base is not None):
            if target.value.kind in (MAP, CALL) and has_shape(target.array, &shape) and (
                tape.mode == GRAPHING or target.value.in_c_order and value.in_c_order
            ):
                check_cast(code_of(value.array), target.array, operation)
                if code_of(value.array) != code_of(target.array):
                    result = recorded(tape, value, at_once)
                    value = converted(tape, result.value, code_of(target.array))
                result = recorded(tape, value, at_once)
                target.hold(result.value)
                return out
    array = out if target is None else target.real_array()
    array = writable(array, &shape, code_of(value.array), operation, True)
    if target is not None and target.tape is not tape:
        compute_readers(target.tape, array, None)
    write(tape, array, OUTSIDE if target is None or target.tape is not tape else origin_of(target), value)
    return out


cpdef assign(object target, object source, bint nameless=False):
    """`target[...] = source`, where either is a recorder, and NumPy would allow it."""
    cdef Tape tape = (<Recorder>(source if type(source) is Recorder else target)).tape
    cdef bint ours = type(target) is Recorder and (<Recorder>target).tape is tape
    cdef cnp.ndarray array = as_output(plain(target), "fuse")
    if type(target) is Recorder and not ours:
        compute_readers((<Recorder>target).tape, array, None)
    cdef Value value = value_of(tape, source, "fuse", "x")
    if nameless:
        (<Recorder>source).hold(None)  # it ends with this statement, so it needs no value afterwards
    write(tape, array, origin_of(<Recorder>target) if ours else OUTSIDE, value)


cdef object record_call(Tape tape, object op, list operands, object facts, tuple lengths, bint takes_pending):
    """A recorder for each of a call's facts: one, whose `lengths` may be given, or a named tuple."""
    cdef Value value
    cdef Shape shape
    cdef list inputs = [value_of(tape, x, "fuse", "an input") for x in operands], results = []
    if not takes_pending:
        compute(tape, inputs)
    for place, fact in enumerate(facts) if isinstance(facts, tuple) else [(-1, facts)]:
        set_shape(&shape, fact.shape if lengths is None else lengths, "fuse")
        form = outline(shape.ndim, shape.extent, dtype_code(fact.dtype, "fuse"))
        value = tape.derived(CALL, form, tuple(inputs), op, place)
        results.append(recorded(tape, value))
    return getattr(facts, "_make", tuple)(results) if isinstance(facts, tuple) else results[0]


cdef inline Value converted(Tape tape, Value value, int code):
    return tape.derived(MAP, outline_like(value.array, code), (value,), None, -1)


def cast(Recorder x not None, dtype):
    """As `astype`, in native byte order."""
    cdef int code = dtype_code(dtype, "astype")
    cdef Tape tape = x.tape
    cdef Value value = masked_value(x)
    cdef Recorder result
    if value is not None:
        return recorded(tape, masked(tape, converted(tape, value.inputs[0], code), value.inputs[1]))
    if x.is_real() and count_of(x.array) <= tape.small:
        small = astype(x.array, ALL[code])
        return for_result(tape, small[()] if x.scalar else np.asarray(small), PRIVATE)
    result = recorded(tape, converted(tape, value_of(tape, x, "astype", "x"), code))
    result.scalar = x.scalar
    return result


def view_of(Recorder x not None, function, *options):
    """The view that `function(array, *options)` always is. Of a pending value, it is pending too."""
    cdef Recorder view
    cdef Tape tape = x.tape
    if tape.mode == GRAPHING:
        x.has_views = True
        op = View(function, *options)
        view = record_call(tape, op, [x], op.output_fact(like(x.array)), None, True)
        view.has_views = True
        view.scalar = not cnp.PyArray_Check(function(x.array, *options))
        return view
    if masked_value(x) is None and not x.scalar and not x.is_real():
        seen = function(x.array, *options)
        if cnp.PyArray_Check(seen) and code_of(<cnp.ndarray>seen) == code_of(x.array) and (
            count_of(<cnp.ndarray>seen) > tape.small
            or count_of(<cnp.ndarray>seen) and x.base is None and is_inflated(x.value)
        ):
            view = for_array(tape, <cnp.ndarray>seen, PRIVATE)
            view.base, view.viewing, x.has_views = x, (function, options), True
            return view
    return for_result(tape, function(plain(x), *options), x.origin)


def rolled(Recorder x not None, tuple shifts):
    """As `roll`, with a shift from 0 up to its length for each axis. The array is read where it lies."""
    x.real_array()
    cdef Value source = value_of(x.tape, x, "roll", "a")
    source.kind, source.how = ROLLED, shifts
    form = outline_like(source.array, code_of(source.array))
    return recorded(x.tape, x.tape.derived(MAP, form, (source,), POSITIVE, -1))


def selected(Recorder x not None, mask):
    """`x[mask]`, for bools of the same shape. Elementwise work on it may go on without compressing it."""
    cdef Tape tape = x.tape
    return recorded(tape, masked(tape, value_of(tape, x, "fuse", "x"), value_of(tape, mask, "fuse", "mask")))


def assign_selected(Recorder x not None, mask, source):
    """`x[mask] = source` in one pass, if that is a number or was picked by the same mask. Else False."""
    cdef Tape tape = x.tape
    cdef Value picked = masked_value(source), new
    if overlaps_itself(x.real_array()):
        return False
    cdef cnp.ndarray target = as_output(x.real_array(), "fuse")
    cdef Value chosen = value_of(tape, mask, "fuse", "mask")
    cdef int code = code_of(target), holders = 0
    if picked is not None and picked.tape is tape and are_equal(<Value>picked.inputs[1], chosen):
        new = <Value>picked.inputs[0]
        if code_of(new.array) != code:
            new = converted(tape, new, code)
        elif origin_of(x) != OUTSIDE and chosen.origin != OUTSIDE and not picked.users:
            if is_pending(chosen) or not share_elements(target, chosen.array):
                holders, picked.holders = picked.holders, 0  # afterwards it can be had from the target
    elif type(source) is not Recorder and np.ndim(source) == 0:
        new = tape.known(np.empty((), target.dtype), PRIVATE)
        new.array[()] = source
    else:
        return False
    inputs = chosen, new, value_of(tape, x, "fuse", "x")
    try:
        write(tape, target, origin_of(x), tape.derived(MAP, outline_like(target, code), inputs, WHERE, -1))
    finally:
        if holders:
            picked.holders = holders
    if holders:
        inputs = value_of(tape, x, "fuse", "x"), value_of(tape, mask, "fuse", "mask")
        picked.become_pending(tape, MASKED, inputs, None, -1)
    return True


def is_large(x):
    """Whether a recorder has enough elements to be worth pending work."""
    return type(x) is Recorder and count_of((<Recorder>x).seen()) > (<Recorder>x).tape.small


def are_small(*operands):
    """Whether they are all at hand, and too small to gain from tenprim's kernels or from fusion."""
    cdef Recorder recorder
    for x in operands:
        if type(x) is Recorder:
            recorder = <Recorder>x
            if not recorder.is_real() or count_of(recorder.array) > min(recorder.tape.small, UNSPELLED):
                return False
        elif np.size(x) > UNSPELLED:
            return False
    return True


def is_graphed(Recorder x not None) -> bool:
    return x.tape.mode == GRAPHING


def is_waiting(x):
    return type(x) is Recorder and not (<Recorder>x).is_real()


def will_be_dense(Recorder x not None) -> bool:
    """Whether it is pending, and will be contiguous in C order."""
    return not x.is_real() and x.base is None and x.value.in_c_order and x.value.kind == MAP
