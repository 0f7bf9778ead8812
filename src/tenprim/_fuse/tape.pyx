"""What the calls of a fused function have recorded.

Every tape is a path in one tree. A call that does what an earlier one did only walks down it, and finds
each result's dtype and shape on the way and the plan at the end. Graph objects are made only for a new
branch.
"""

cimport cython
from libc.math cimport fabs, frexp, signbit

from tenprim._ops.map.numbers cimport number_array
from tenprim._ops.shapes cimport shape_is
from tenprim._runtime.arrays cimport dtype_code
from tenprim._runtime.constants cimport constant_buffer
from tenprim._runtime.dtypes cimport DTYPES, FLOAT16, FLOAT32, FLOAT64, code_of, storage_of

import weakref
from functools import partial

from tenprim._kernels.dtypes import ALL
from tenprim.graph import explain
from tenprim.graph.model import Graph
from tenprim.graph.nodes import CONSTANT, MOST_NODES, Facts, Given, Node, checked_fact, too_large
from tenprim.traits.operators import TypedFact

cnp.import_array()

cdef enum:
    MOST_PLANS = 256
    MOST_ENTRIES = 200_000
    MOST_FOLDED_BYTES = 64 << 20

# The classes of Python numbers. Each before POWER_OF_TWO is one value.
cdef enum:
    PLUS_ZERO
    MINUS_ZERO
    ONE
    MINUS_ONE
    TWO
    HALF
    POWER_OF_TWO
    OTHER

cdef Py_ssize_t[3] NO_OPERANDS = [0, 0, 0]
cdef tuple ORIGINS = ("argument", "constant argument", explain.COPY, "constant")


@cython.final
@cython.no_gc
cdef class Entry:
    pass


@cython.final
@cython.no_gc
cdef class Tree:
    def __init__(self, Cache cache):
        self.entries = [Entry()]
        self.watched = []
        self.cache = weakref.ref(cache)

    def __dealloc__(self):
        for entry in self.entries or ():
            (<Entry>entry).recorder = None


@cython.final
cdef class Cache:
    """Holds a tree until that is too large, or a constant that it has folded dies."""

    cdef Tape start(self):
        cdef Tape tape = Tape.__new__(Tape)
        if self.tree is None:
            self.tree = Tree(self)
        tape.tree = self.tree
        tape.last = <Entry>tape.tree.entries[0]
        tape.inputs, tape.arguments = [], []
        return tape


def _forget(cache_reference, _=None):
    cdef Cache cache = cache_reference()
    if cache is not None:
        cache.tree = None


cdef int class_of(object number, int code) except -1:
    if type(number) is complex or type(number) is int and not -(1 << 62) < number < 1 << 62:
        return OTHER
    cdef double value = number
    cdef int exponent
    if value == 0:
        return MINUS_ZERO if signbit(value) else PLUS_ZERO
    if fabs(value) == 1 or value == 2 or value == 0.5:
        return ONE if value == 1 else MINUS_ONE if value == -1 else TWO if value == 2 else HALF
    if FLOAT16 <= code <= FLOAT64 and fabs(frexp(value, &exponent)) == 0.5:
        if abs(exponent) < (14 if code == FLOAT16 else 126 if code == FLOAT32 else 1022):
            return POWER_OF_TWO
    return OTHER


@cython.final
@cython.no_gc
@cython.freelist(8)
cdef class Tape:
    """One call's way through the tree, and the arrays that its plan will take."""

    cdef Entry find(self, Kind kind, int detail, object key, const Py_ssize_t* operands):
        """Step on to a matching entry, if there is one."""
        cdef PyObject* entry = self.last.child
        while entry:
            if (
                (<Entry>entry).kind == kind and (<Entry>entry).detail == detail
                and (<Entry>entry).operands[0] == operands[0] and (<Entry>entry).operands[1] == operands[1]
                and (<Entry>entry).operands[2] == operands[2]
                and ((<Entry>entry).key is key or kind != ELEMENTWISE and (<Entry>entry).key == key)
            ):
                self.last = <Entry>entry
                return self.last
            entry = (<Entry>entry).sibling
        return None

    cdef Entry append(
        self, Kind kind, int detail, object key, const Py_ssize_t* operands, op, list inputs, fact
    ):
        """Step on to a new entry. With no fact, its operator gives one."""
        cdef Entry entry = Entry(), source
        if self.last.place >= MOST_NODES:
            raise too_large()
        entry.kind, entry.detail, entry.key, entry.op = kind, detail, key, op
        entry.operands[:] = [operands[0], operands[1], operands[2]]
        entry.inputs = tuple([source.place for source in inputs])
        if kind != RESULTS:
            entry.fact = fact or checked_fact(op, op.output_fact(*[source.fact for source in inputs]))
            entry.shape = entry.fact.shape
            entry.code = -1 if type(entry.fact) is Facts else dtype_code(entry.fact.dtype, "fuse")
        entry.place = self.last.place + 1
        self.tree.entries.append(entry)
        if len(self.tree.entries) > MOST_ENTRIES:
            _forget(self.tree.cache)
        entry.parent, entry.sibling = <PyObject*>self.last, self.last.child
        self.last.child = <PyObject*>entry
        self.last = entry
        return entry

    cdef Entry take_array(self, cnp.ndarray array, Kind kind):
        cdef PyObject* entry = self.last.child
        key = None
        if kind == FOLDABLE:
            # No other buffer can have this one's address until the tree has been forgotten.
            layout = <size_t>cnp.PyArray_DATA(array), (<object>array).strides, storage_of(array)
            key = id(constant_buffer(array)), layout
        while entry and not (
            (<Entry>entry).kind == kind and (<Entry>entry).code == code_of(array)
            and shape_is(array, (<Entry>entry).shape) and (key is None or (<Entry>entry).key == key)
        ):
            entry = (<Entry>entry).sibling
        if entry:
            self.last = <Entry>entry
        else:
            fact = TypedFact(array.dtype, (<object>array).shape)
            self.append(kind, 0, key, NO_OPERANDS, Given(ORIGINS[<int>kind]), [], fact)
            if kind == FOLDABLE:
                forget = partial(_forget, self.tree.cache)
                self.tree.watched.append(weakref.ref(constant_buffer(array), forget))
        self.inputs.append(array)
        return self.last

    cdef Entry take_number(self, str operation, str argument, object number, int code):
        """A Python number, in the dtype that an operation takes it in."""
        cdef int kind = class_of(number, code), detail = kind * DTYPES + code
        cdef cnp.ndarray array
        if kind < POWER_OF_TWO:
            if self.find(NUMBER, detail, None, NO_OPERANDS) is None:
                array = number_array(operation, argument, number, code)
                self.append(NUMBER, detail, None, NO_OPERANDS, CONSTANT, [], TypedFact(ALL[code], (), array))
            return self.last
        array = number_array(operation, argument, number, code)
        if self.find(NUMBER, detail, None, NO_OPERANDS) is None:
            op = Given("number", kind == POWER_OF_TWO)
            self.append(NUMBER, detail, None, NO_OPERANDS, op, [], TypedFact(ALL[code], ()))
        self.inputs.append(array)
        return self.last

    cdef Entry take_call(self, object key, object make, list inputs):
        """`make` gives the operator that `key` stands for."""
        cdef Entry source
        key = key, [source.place for source in inputs]
        cdef Entry entry = self.find(CALL, 0, key, NO_OPERANDS)
        return self.append(CALL, 0, key, NO_OPERANDS, make(), inputs, None) if entry is None else entry

    cdef void close(self) noexcept:
        """Recorders outlive their call, and must keep nothing alive."""
        self.inputs = self.arguments = self.lent = None
        self.last = None
        self.tree = None

    cdef object graph_of(self, list results):
        cdef Entry entry = self.last
        cdef list entries = []
        while entry.parent:
            entries.append(entry)
            entry = <Entry>entry.parent
        graph = Graph()
        for entry in reversed(entries):
            node = graph.keep(Node(entry.op, tuple([graph.nodes[i - 1] for i in entry.inputs]), entry.fact))
            if entry.kind == FOLDABLE:
                node.fact = TypedFact(entry.fact.dtype, entry.shape, self.inputs[len(graph.inputs)])
            if entry.kind <= NUMBER and entry.op is not CONSTANT:
                graph.inputs.append(node)
        graph.outputs = [graph.nodes[entry.place - 1] for entry in results]
        return graph

    cdef Plan plan_for(self, list results, object key, const Py_ssize_t* operands):
        """The tape stays where it was."""
        cdef Entry last = self.last, end = self.find(RESULTS, 0, key, operands)
        if end is None:
            plan = Plan(self.graph_of(results).optimise())
            end = self.append(RESULTS, 0, key, operands, None, results, None)
            end.plan = plan
            self.tree.plans += 1
            folded = sum([x.nbytes for x in plan.rest if x is not None])
            # The first plan is kept whatever it holds.
            self.tree.held_bytes += folded * (self.tree.plans > 1)
            if self.tree.plans >= MOST_PLANS or self.tree.held_bytes > MOST_FOLDED_BYTES:
                _forget(self.tree.cache)
        self.last = last
        return end.plan

    cdef list run(self, list results):
        cdef Entry entry
        return self.plan_for(results, [entry.place for entry in results], NO_OPERANDS).run(self.inputs)

    cdef cnp.ndarray run_one(self, Entry result, cnp.ndarray out):
        """This ends the tape."""
        cdef Py_ssize_t[3] operands = [result.place, 0, 0]
        cdef Entry end = self.find(RESULTS, 0, None, operands)
        cdef Plan plan = self.plan_for([result], None, operands) if end is None else end.plan
        return plan.run_one(self.inputs, out)
