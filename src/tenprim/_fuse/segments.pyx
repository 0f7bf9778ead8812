"""Computing pending values, when they are needed or what they read is about to change.

The work that leads to them is a segment. Its form (the operations, the dtypes, and which shapes are equal)
finds a plan, so a loop reuses a few plans whatever its sizes and indices. Only a new form makes a Graph.
"""

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from cpython.ref cimport PyObject
from libc.math cimport INFINITY
from libc.string cimport memset

from tenprim._fuse.tape cimport (
    CALL, EXPLAINING, FORGOTTEN, GRAPHING, KNOWN, MAP, MASKED, NUMBER, OUTSIDE, POWER_OF_TWO, PRIVATE, READ,
    ROLLED, STORED, VIEW, is_pending, outline_like, same_layout, users_frame,
)
from tenprim._ops.copies cimport apart_from, copy_as, copy_into
from tenprim._ops.map.dispatch cimport Elementwise
from tenprim._ops.shapes cimport broadcast_stride
from tenprim._ops.tiling cimport MAX_AXES
from tenprim._runtime.arrays cimport coincide, share_elements
from tenprim._runtime.dtypes cimport code_of
from tenprim._runtime.memory cimport new_view
from tenprim._runtime.tuning cimport (
    DEEPEST_SEGMENT, INFLATED_BYTES, MOST_FORM_BYTES, MOST_ORPHANS, MOST_PENDING, MOST_REPEATS, ORPHAN_BYTES,
    READING, ROOTS_AT_ONCE, STORING,
)
from tenprim.graph.execution cimport Plan

import numpy as np

from tenprim._kernels.dtypes import ALL
from tenprim._ops.fused.binding import Rolled
from tenprim._ops.index.masks import masked_select
from tenprim.errors import UnsupportedError
from tenprim.graph import nodes
from tenprim.graph.binary import op_for
from tenprim.graph.model import Graph
from tenprim.graph.pointwise import Cast
from tenprim.traits.operators import TypedFact

cnp.import_array()

cdef extern from "Python.h":
    Py_ssize_t references "Py_REFCNT"(PyObject*)

cdef struct Trait:
    void* operation
    short[3] inputs
    short shape  # the place of the first value that has it
    signed char kind, code, ndim, detail, is_single, is_inflated, is_output

cdef tuple REORDERING = (np.ndarray.transpose, np.transpose, np.swapaxes, np.moveaxis)
cdef dict plans = {}
cdef Py_ssize_t form_bytes = 0
cdef size_t walks = 0
# By Origin.
cdef tuple SOURCES = ("intermediate", "constant", "argument", "outside array", "copy of a captured array")


cdef inline size_t new_walk() noexcept:
    global walks
    walks += 1
    return walks


cdef bint is_inflated(Value value) noexcept:
    """Whether broadcasting has made it much larger than the arrays that it comes from."""
    return value.size >= 4 * value.widest and value.size * cnp.PyArray_ITEMSIZE(value.array) >= INFLATED_BYTES


cdef inline double own_work(Value value) noexcept:
    """In additions in L1. The table's costs are for arrays in memory, which hides some of the work."""
    cdef double cost = 0 if value.kind != MAP or value.how is None else (<Elementwise>value.how).cost
    cdef Py_ssize_t streams = -1, i
    if value.kind == CALL:
        return INFINITY  # it is never run twice
    for i in range(len(value.inputs) if value.kind == MAP else 0):
        streams += (<Value>value.inputs[i]).widest >= value.size
    return (cost if cost <= 1 else 2 * cost) + READING * max(streams, 0)


cdef double resolve_views(Tape tape, Value value, size_t walk) except -1:
    """Leave no VIEW under a value. Returns the work on one of its elements."""
    cdef double work = 0
    cdef Value source
    if not is_pending(value) or value.walk == walk:
        return 0
    value.walk = walk
    if value.kind == VIEW:
        resolve_view(tape, value)
    if is_pending(value):
        work = own_work(value)
        for source in value.inputs:
            work += resolve_views(tape, source, walk)
    return work if value.kind == MAP else 0  # any other is stored


cdef int resolve_view(Tape tape, Value view) except -1:
    """Take the view of each array under its base, if that costs less than storing the base."""
    cdef Value base = <Value>view.inputs[0], moved = None
    cdef double work = resolve_views(tape, base, new_walk())
    function, options = view.how
    # Only an array of the base's size can show a result which way round its axes lie.
    movable = base.kind == MAP and (base.widest >= base.size or function not in REORDERING)
    cdef double repeated = base.spent + (base.viewed / max(base.size, 1) - (not base.spent)) * work
    if movable and (is_inflated(base) or repeated <= STORING):
        moved = pushed(tape, base, view, {})
    if moved is not None:
        return view.become_pending(tape, MAP, moved.inputs, moved.how, moved.detail)
    compute(tape, [base])
    return view.become_known(function(base.array, *options), PRIVATE)


cdef Value pushed(Tape tape, Value value, Value view, dict done):
    """A part of the base as the view sees it, or None if it cannot be had without a copy."""
    cdef cnp.ndarray whole = (<Value>view.inputs[0]).array
    cdef Py_ssize_t[MAX_AXES] strides
    cdef int ndim = cnp.PyArray_NDIM(whole), axis
    cdef Value source
    if value in done or value.kind == NUMBER or value.kind == ROLLED:
        return done.get(value, value if value.kind == NUMBER else None)
    if value.kind == MAP:
        inputs = tuple([pushed(tape, source, view, done) for source in value.inputs])
        if None in inputs:
            return None
        outline = outline_like(view.array, code_of(value.array))
        return done.setdefault(value, tape.derived(MAP, outline, inputs, value.how, value.detail))
    compute(tape, [value])
    value.verify(tape)
    for axis in range(ndim):
        strides[axis] = broadcast_stride(value.array, axis - ndim + cnp.PyArray_NDIM(value.array))
    function, options = view.how
    try:
        seen = function(new_view(value.array, ndim, <Py_ssize_t*>cnp.PyArray_DIMS(whole), strides), *options)
    except ValueError:
        return None
    return done.setdefault(value, tape.sampled(seen, value.origin))


cdef int gather(Tape tape, Value value, size_t walk, list values) except -1:
    """List a value after its inputs, and each array only once."""
    cdef Value other
    if value.walk == walk:
        return 0
    value.walk, value.users_inside = walk, 0
    value.note_fate(tape, READ)
    if is_pending(value):
        for other in value.inputs:
            gather(tape, other, walk, values)
            other.users_inside += 1
    else:
        value.verify(tape)
        for other in values if value.kind == KNOWN else ():
            if other.kind == KNOWN and same_layout(other.array, value.array):
                value.place = other.place
                return 0
    value.place = len(values)
    values.append(value)
    return 0


cdef bint is_worth_storing(Tape tape, Value value, bint is_costly) except -1:
    """For its name's sake. A loop makes values of the same sorts again, which tend to meet the same fate."""
    if tape.fates is None or len(tape.fates) > MOST_PENDING:
        tape.fates = {}
    value.sort = <size_t><PyObject*>value.how, value.depth, value.size
    fate = tape.fates.get(value.sort)
    if fate is None:
        tape.fates[value.sort] = FORGOTTEN
        return is_costly
    if fate == STORED and not is_inflated(value):
        return True
    return is_costly and (fate != FORGOTTEN or value.spent > value.work)


cdef int add_stored(Tape tape, list values, list outputs) except -1:
    """A value that may be wanted later too is stored, once computing it again would have cost more."""
    cdef Value value, source
    for value in values:
        value.work = own_work(value)
        if not is_pending(value) or value in outputs:
            value.work = 0
            continue
        for source in value.inputs:
            value.work += source.work if is_pending(source) else 0
        if value.holders or value.users > value.users_inside:
            value.spent += value.work
            allowed = max(STORING, MOST_REPEATS * value.work * is_inflated(value))
            if value.work == INFINITY or (
                value.spent > allowed if value.users > value.users_inside
                else is_worth_storing(tape, value, value.spent > allowed)
            ):
                outputs.append(value)
                value.work = 0
    return 0


cdef object form_of(list values, list outputs):
    cdef bytes form = PyBytes_FromStringAndSize(NULL, len(values) * sizeof(Trait))
    cdef Trait* traits = <Trait*>memset(PyBytes_AS_STRING(form), 0, len(values) * sizeof(Trait))
    cdef Trait* trait = traits
    cdef list calls = []
    cdef Value value
    cdef Py_ssize_t i
    for value in values:
        trait.kind, trait.code, trait.detail = value.kind, code_of(value.array), value.detail
        trait.ndim, trait.is_single = cnp.PyArray_NDIM(value.array), value.size == 1
        trait.is_inflated = is_inflated(value)
        while not cnp.PyArray_SAMESHAPE(value.array, (<Value>values[trait.shape]).array):
            trait.shape += 1
        for i in range(len(value.inputs) if is_pending(value) else 0):
            trait.inputs[i] = (<Value>value.inputs[i]).place + 1
        if value.kind == CALL:
            calls.append(value.how)
        elif value.kind == MAP and value.how is not None:
            trait.operation = <void*>(<Elementwise>value.how).row
        trait += 1
    for i in range(len(outputs)):
        traits[(<Value>outputs[i]).place].is_output = min(i + 1, 2)
    if len(outputs) > 2:
        outputs[1:] = [value for value in values if traits[value.place].is_output == 2]
    return (form, *calls) if calls else form


cdef inline bint is_source(Value value) noexcept:
    return not is_pending(value) and not (value.kind == NUMBER and value.detail < POWER_OF_TWO)


cdef object graph_of(list values, list outputs, dict sources):
    """Each value knows its place, and follows its inputs. `sources` gets the node of each given array."""
    cdef Value value, source
    graph, made = Graph(), []
    for value in values:
        fact = TypedFact(value.array.dtype, (<object>value.array).shape)
        if is_source(value):
            name = "number" if value.kind == NUMBER else SOURCES[<int>value.origin]
            node = graph.keep(nodes.Node(nodes.Given(name, value.detail == POWER_OF_TWO), (), fact))
            graph.inputs.append(node)
            sources[node] = value.array
        elif value.kind == NUMBER:
            node = graph.constant(value.array)
        else:
            op = value.how
            if value.kind == MAP:
                dtype = None if value.detail < 0 else ALL[value.detail]
                op = Cast(fact.dtype) if op is None else op_for((<Elementwise>op).row.name, dtype)
            node = graph.add(op, *[made[source.place] for source in value.inputs])
            node = node[value.detail] if value.kind == CALL and value.detail >= 0 else node
        made.append(node)
    graph.outputs = [made[value.place] for value in outputs]
    return graph


cdef bint run_segment(Tape tape, list roots, cnp.ndarray target) except -1:
    """Compute the roots, or the only one into a target. False if that overlaps what the segment reads."""
    global form_bytes
    cdef list values = [], inputs = []
    cdef Value value
    cdef size_t walk = new_walk()
    cdef Py_ssize_t i
    for value in roots:
        resolve_views(tape, value, walk)
    cdef list outputs = [value for value in roots if is_pending(value)]
    if not outputs:
        return False
    walk = new_walk()
    for value in outputs:
        gather(tape, value, walk, values)
    for value in values:
        if not is_source(value):
            continue
        array = value.array
        if target is not None and (value.kind == ROLLED or not coincide(target, array)):
            if share_elements(target, array):
                if 4 * value.size > (<Value>outputs[0]).size:
                    return False
                array = copy_as(array, code_of(array), True, "fuse")
        inputs.append(Rolled(array, value.how) if value.kind == ROLLED else array)
    add_stored(tape, values, outputs)
    form = form_of(values, outputs)
    if tape.mode == EXPLAINING:
        key = form, tuple([(<object>value.array).shape for value in values])
        if not tape.report.repeats(users_frame(), key):
            tape.report.planned(key, graph_of(values, outputs, {}).optimise())
    cdef Plan plan = plans.get(form)
    if plan is None:
        plan = Plan(graph_of(values, outputs, {}).optimise(), True)
        form_bytes += len(values) * sizeof(Trait)
        if form_bytes > MOST_FORM_BYTES:
            plans.clear()
            form_bytes = 0
        plans[form] = plan
    cdef list results = plan.run_into(inputs, target)
    for i in range(target is not None, len(outputs)):
        (<Value>outputs[i]).become_known(<cnp.ndarray>results[i], PRIVATE)
    return True


cdef int compute(Tape tape, list values) except -1:
    cdef list roots = []
    cdef Value value, source
    cdef Py_ssize_t start
    for value in values:
        if is_pending(value) and value not in roots:
            value.note_fate(tape, STORED)
            roots.append(value)
    if not roots:
        return 0
    if tape.mode == GRAPHING:
        raise UnsupportedError("fuse: one graph cannot hold a write to memory, or a shape that needs values")
    with tape.lock:
        for value in roots:
            if value.kind == MASKED:
                compute(tape, list(value.inputs))
                for source in value.inputs:
                    source.verify(tape)
                value.become_known(masked_select(*[source.array for source in value.inputs]), PRIVATE)
        for start in range(0, len(roots), ROOTS_AT_ONCE):
            run_segment(tape, roots[start : start + ROOTS_AT_ONCE], None)
    return 0


cdef int compute_held(Tape tape, bint but_inflated=False) except -1:
    """All that a recorder stands for. What is left pending takes copies of the arrays that it reads."""
    cdef Value value, source
    compute(tape, [
        value for value in tape.pending_values()
        if value.holders and not (but_inflated and is_inflated(value))
    ])
    for value in tape.pending_values() if but_inflated else ():
        for source in value.inputs:
            if not is_pending(source) and source.kind != NUMBER:
                source.array = copy_as(source.array, code_of(source.array), True, "fuse")
                source.origin = PRIVATE
    return 0


cdef bint reads(Value value, cnp.ndarray memory, size_t walk, bint out_of_step=False) except -1:
    cdef Value source
    cdef bint found = False
    if value.walk != walk:
        if is_pending(value):
            for source in value.inputs:
                found = found or reads(source, memory, walk, out_of_step)
        else:
            found = value.kind != NUMBER and share_elements(memory, value.array)
            found = found and not (out_of_step and value.kind == KNOWN and coincide(memory, value.array))
        value.walk, value.place = walk, found
    return value.place


cdef list readers(Tape tape, cnp.ndarray memory, Value spared):
    """The pending values that a recorder stands for, and that read some memory."""
    cdef Value value
    cdef size_t walk = new_walk()
    return [
        value for value in tape.pending_values()
        if value.holders and value is not spared and reads(value, memory, walk)
    ]


cdef int compute_readers(Tape tape, cnp.ndarray memory, Value spared) except -1:
    """Before the memory changes."""
    if not tape.pending:
        return 0
    with tape.lock:
        return compute(tape, readers(tape, memory, spared))


cdef int write(Tape tape, cnp.ndarray target, Origin origin, Value source) except -1:
    """Cast and broadcast a value into real memory, in one pass if NumPy's rule for overlap allows."""
    cdef Value root = source
    cdef bint moves
    if tape.mode == GRAPHING:
        raise UnsupportedError("fuse: one graph cannot hold a write to memory")
    if is_pending(source) and source.kind != MASKED and cnp.PyArray_SAMESHAPE(source.array, target):
        with tape.lock:
            if code_of(source.array) != code_of(target):
                root = tape.derived(MAP, outline_like(target, code_of(target)), (source,), None, -1)
            waiting = readers(tape, target, source)
            if waiting and reads(root, target, new_walk(), True):  # it needs a temporary too
                compute(tape, [root, *waiting, *[source] * (source.holders > 0)])
                copy_into(target, root.array)
                return 0
            compute(tape, waiting)
            # A recorder may still stand for the source. If so, that becomes a read of the target.
            moves = root is source and origin != OUTSIDE
            moves &= source.in_c_order and tape.known(target, origin).in_c_order
            if moves or not (source.holders and reads(source, target, new_walk())):
                if run_segment(tape, [root], target):
                    if moves and source.holders:
                        source.become_pending(tape, MAP, (tape.sampled(target, origin),), None, -1)
                    return 0
            source = source if source.holders else root
    else:
        compute_readers(tape, target, source)
    compute(tape, [source])
    if not same_layout(source.array, target):
        copy_into(target, apart_from(target, source.array, "fuse"))
    return 0


cdef int keep_bounded(Tape tape, Value latest) except -1:
    cdef Value value
    cdef PyObject* source
    cdef Py_ssize_t orphans = 0, i
    if tape.mode == GRAPHING:
        return 0
    if tape.pending > MOST_PENDING:
        return compute_held(tape)
    for value in tape.pending_values() if tape.pending % 8 == 0 else ():
        for i in range(len(value.inputs)):
            source = <PyObject*>value.inputs[i]
            if (<Value>source).kind == KNOWN and not (<Value>source).holders:
                orphans += references(<PyObject*>(<Value>source).array) <= 2 and (
                    cnp.PyArray_NBYTES((<Value>source).array) >= ORPHAN_BYTES
                    and cnp.PyArray_CHKFLAGS((<Value>source).array, cnp.NPY_ARRAY_OWNDATA)
                    and (<Value>source).origin == PRIVATE
                )
    if latest.depth > DEEPEST_SEGMENT or orphans > MOST_ORPHANS:
        compute(tape, [latest])
    return 0
