"""Running a graph. A plan holds no node, so it keeps no argument of a fused function alive."""

cimport cython
from cpython.list cimport PyList_GET_ITEM
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.ref cimport PyObject

from tenprim._ops.copies cimport apart_from, copy_as, copy_into
from tenprim._ops.fused.binding cimport array_in
from tenprim._ops.fused.program cimport Program
from tenprim._ops.shapes cimport shape_is
from tenprim._runtime.arrays cimport byte_range, dtype_code, share_elements, take_array
from tenprim._runtime.dtypes cimport code_of

from tenprim.errors import BackendError, ValidationError
from tenprim.graph.nodes import Facts, Given, Pick
from tenprim.graph.regions import Region
from tenprim.traits.operators import BinMiniOp, TypedFact

cnp.import_array()

cdef extern from "Python.h":
    Py_ssize_t references "Py_REFCNT"(PyObject*)


cdef inline bint is_sole_holder(list arrays, Py_ssize_t place) noexcept:
    """Whether the list has the only way to reach an array's memory."""
    cdef PyObject* array = PyList_GET_ITEM(arrays, place)
    if not cnp.PyArray_ISWRITEABLE(<cnp.ndarray>array):
        return False
    while references(array) == 1 and cnp.PyArray_CheckExact(<object>array):
        if not cnp.PyArray_BASE(<cnp.ndarray>array):
            return cnp.PyArray_CHKFLAGS(<cnp.ndarray>array, cnp.NPY_ARRAY_OWNDATA)
        array = cnp.PyArray_BASE(<cnp.ndarray>array)
    return False


cdef inline cnp.ndarray copied(cnp.ndarray array):
    return copy_as(array, code_of(array), True, "fuse")


cdef inline cnp.ndarray fresh(list arrays, Py_ssize_t place):
    if not is_sole_holder(arrays, place):
        arrays[place] = copied(<cnp.ndarray>arrays[place])
    return <cnp.ndarray>arrays[place]


cdef bint is_dense(cnp.ndarray array) noexcept:
    """Plain and with no gaps, in any order of its axes. Its elements must be distinct."""
    cdef char* low
    cdef char* high
    byte_range(array, &low, &high)
    return (
        low == cnp.PyArray_BYTES(array) and high - low == cnp.PyArray_NBYTES(array)
        and cnp.PyArray_ISALIGNED(array) and cnp.PyArray_ISNOTSWAPPED(array)
    )


@cython.final
cdef class Expected:
    cdef int code
    cdef tuple shape
    cdef object fact

    def __init__(self, fact):
        self.code = dtype_code(fact.dtype, "graph")
        self.shape = fact.shape
        self.fact = TypedFact(fact.dtype, fact.shape)

    cdef inline bint fits(self, cnp.ndarray array) except -1:
        return code_of(array) == self.code and shape_is(array, self.shape)


@cython.final
cdef class Step:
    cdef object op
    cdef Program program
    cdef Expected expected  # of its one result
    cdef list several  # or of each
    cdef int* places  # of the inputs
    cdef int count
    cdef int result
    cdef int part  # which of its input's results it picks, or -1
    cdef int donor  # which input may be overwritten, or -1
    cdef bint checks
    cdef list dead

    def __init__(self, node, dict places, bint checks):
        self.op = node.op
        self.program = node.op.program if type(node.op) is Region else None
        if type(node.fact) is Facts:
            self.several = [Expected(part) for part in node.fact.parts]
        else:
            self.expected = Expected(node.fact)
        self.count = len(node.inputs)
        self.places = <int*>PyMem_Malloc((self.count + 1) * sizeof(int))
        if not self.places:
            raise MemoryError
        for i, source in enumerate(node.inputs):
            self.places[i] = places[source]
        self.result = places[node]
        self.donor = node.inputs.index(node.donor) if node.donor else -1
        self.part = node.op.place if type(node.op) is Pick else -1
        self.checks = checks
        self.dead = []

    def __dealloc__(self):
        PyMem_Free(self.places)

    cdef object run(self, list arrays, cnp.ndarray target):
        if self.part >= 0:
            return arrays[self.places[0]][self.part]
        if target is None and self.donor >= 0 and is_sole_holder(arrays, self.places[self.donor]):
            target = <cnp.ndarray>arrays[self.places[self.donor]]
            target = target if is_dense(target) else None
        if self.program is not None:
            return self.program.run(arrays, self.places, target)
        inputs = [arrays[self.places[i]] for i in range(self.count)]
        if target is None:
            result = self.op.eval(*inputs)
        elif isinstance(self.op, BinMiniOp):
            result = self.op.eval(*inputs, donate="ab"[self.donor])
        else:
            result = self.op.run(inputs, out=target)
        if self.several is None:
            return self.checked(result, self.expected)
        if not isinstance(result, (tuple, list)) or len(result) != len(self.several):
            raise BackendError(f"{self.op.name()}: eval must give a tuple of {len(self.several)} results")
        return [self.checked(part, expected) for part, expected in zip(result, self.several)]

    cdef cnp.ndarray checked(self, object result, Expected expected):
        cdef cnp.ndarray array = take_array(result, "graph", "an operator's result")
        if self.checks and not expected.fits(array):
            raise BackendError(
                f"{self.op.name()}: eval gave {TypedFact(array.dtype, (<object>array).shape)}; "
                f"expected {expected.fact}, as its fact says"
            )
        return array

    cdef int take(self, list arrays, cnp.ndarray target) except -1:
        arrays[self.result] = self.run(arrays, target)
        for place in self.dead:
            arrays[<Py_ssize_t>place] = None
        return 0


def _writer(graph, list steps):
    """The place of the region whose first result is the first output, if nothing can raise from then on."""
    node = graph.outputs[0] if graph.outputs else None
    if node and node.op == Pick(0):
        node = node.inputs[0]
    if node is None or type(node.op) is not Region or node.op.reduces:
        return -1
    place = steps.index(node)
    return -1 if any([later.op.may_raise(later) for later in steps[place:]]) else place


@cython.final
cdef class Plan:
    def __init__(self, graph, bint any_size=False):
        """With `any_size`, it checks nothing. Inputs then need only the graph's dtypes and ranks, and
        shapes that are not empty and that leave the same nodes equal in shape, or with one element.
        """
        users = graph.users()
        places = {node: place for place, node in enumerate(graph.inputs)}
        others = [node for node in graph.nodes if node not in places]
        places.update({node: place for place, node in enumerate(others, len(places))})
        self.any_size = any_size
        self.inputs = tuple([Expected(node.fact) for node in graph.inputs])
        self.rest = [None if node.inputs else node.fact.value for node in others]
        self.outputs = [places[node] for node in graph.outputs]
        outputs = set(graph.outputs)
        self.plain = [
            places[node] for node in graph.inputs
            if node in outputs or any([type(user.op) is not Region for user in users[node]])
        ]
        nodes = [node for node in others if not isinstance(node.op, Given)]
        steps = {node: Step(node, places, not any_size) for node in nodes}
        for node in nodes:
            if node not in outputs:
                last = users[node].pop() if users[node] else node
                (<Step>steps[last]).dead.append(places[node])
        self.steps = list(steps.values())
        self.writer = _writer(graph, nodes)
        later = set(nodes[self.writer :]) if self.writer >= 0 else set()
        read = outputs.union(*[node.inputs for node in nodes[self.writer + 1 :] if later]) - later
        self.read_later = [places[node] for node in read if later]

    cdef int check(self, list inputs) except -1:
        cdef cnp.ndarray array
        cdef Py_ssize_t i
        for i in range(0 if self.any_size else len(inputs)):
            array = array_in(inputs[i])
            if not (<Expected>self.inputs[i]).fits(array):
                raise ValidationError(
                    f"run: array {i} is {TypedFact(array.dtype, (<object>array).shape)}; "
                    f"expected {(<Expected>self.inputs[i]).fact}"
                )
        return 0

    cdef bint clear_the_way(self, list arrays, cnp.ndarray out) except -1:
        """Whether the writer may go straight into `out`. Any view that it reads there is copied first."""
        cdef Step step = <Step>self.steps[self.writer]
        cdef int i
        for place in self.read_later:
            source = arrays[<Py_ssize_t>place]
            for part in source if type(source) is list else [source]:
                if share_elements(out, array_in(part)):
                    return False
        for i in range(step.count):
            if step.places[i] >= len(self.inputs):
                arrays[step.places[i]] = apart_from(out, <cnp.ndarray>arrays[step.places[i]], "fuse")
        return True

    cpdef list run(self, list inputs, cnp.ndarray out=None):
        return self.run_into(inputs, out)

    cdef list run_into(self, list inputs, cnp.ndarray out):
        """A fresh array for each output, but `out` for the first if it is given. An input may be Rolled.

        `out` has that output's dtype and shape, and meets an input only element for element.
        """
        cdef list arrays = inputs + self.rest
        cdef bint written = False
        cdef Py_ssize_t i
        self.check(inputs)
        for place in self.plain:
            if type(arrays[<Py_ssize_t>place]) is Rolled:
                arrays[<Py_ssize_t>place] = arrays[<Py_ssize_t>place].computed()
        for i in range(len(self.steps)):
            if i == self.writer and out is not None and self.clear_the_way(arrays, out):
                written = True
                (<Step>self.steps[i]).take(arrays, out)
            else:
                (<Step>self.steps[i]).take(arrays, None)
        cdef list results = [arrays[<Py_ssize_t>place] for place in self.outputs]
        arrays = None
        for i in range(out is not None, len(results)):
            fresh(results, i)
        if out is not None and not written:
            copy_into(out, apart_from(out, <cnp.ndarray>results[0], "fuse"))
            results[0] = out
        return results
