"""Running a graph. A plan holds no node, so it keeps no argument of a fused function alive."""

cimport cython
from cpython.list cimport PyList_GET_ITEM
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.ref cimport PyObject

from tenprim._ops.copies cimport apart_from, copy_as
from tenprim._ops.fused.program cimport Program
from tenprim._ops.shapes cimport shape_is
from tenprim._runtime.arrays cimport byte_range, dtype_code, take_array
from tenprim._runtime.dtypes cimport code_of

from tenprim.errors import BackendError, ValidationError
from tenprim.graph.nodes import Facts, Given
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
    cdef int donor  # which input may be overwritten, or -1
    cdef bint raises
    cdef list dead

    def __init__(self, node, dict places):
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
        self.raises = node.op.may_raise(node)
        self.dead = []

    def __dealloc__(self):
        PyMem_Free(self.places)

    cdef object run(self, list arrays):
        cdef cnp.ndarray target = None
        if self.donor >= 0 and is_sole_holder(arrays, self.places[self.donor]):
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
        if not expected.fits(array):
            raise BackendError(
                f"{self.op.name()}: eval gave {TypedFact(array.dtype, (<object>array).shape)}; "
                f"expected {expected.fact}, as its fact says"
            )
        return array

    cdef int take(self, list arrays) except -1:
        arrays[self.result] = self.run(arrays)
        for place in self.dead:
            arrays[<Py_ssize_t>place] = None
        return 0

    cdef bint run_into(self, list arrays, cnp.ndarray out) except -1:
        """False if the result must be computed aside."""
        cdef int i
        if self.program is None or self.raises or not (self.expected.fits(out) and is_dense(out)):
            return False
        for i in range(self.count):
            arrays[self.places[i]] = apart_from(out, <cnp.ndarray>arrays[self.places[i]], "fuse")
        self.program.run(arrays, self.places, out)
        return True


@cython.final
cdef class Plan:
    def __init__(self, graph):
        users = graph.users()
        places = {node: place for place, node in enumerate(graph.inputs)}
        others = [node for node in graph.nodes if node not in places]
        places.update({node: place for place, node in enumerate(others, len(places))})
        self.inputs = tuple([Expected(node.fact) for node in graph.inputs])
        self.rest = [None if node.inputs else node.fact.value for node in others]
        self.outputs = [places[node] for node in graph.outputs]
        steps = {node: Step(node, places) for node in others if not isinstance(node.op, Given)}
        outputs = set(graph.outputs)
        for node in steps:
            if node not in outputs:
                last = users[node].pop() if users[node] else node
                (<Step>steps[last]).dead.append(places[node])
        self.steps = list(steps.values())

    cdef int check(self, list inputs) except -1:
        cdef Py_ssize_t i
        for i in range(len(inputs)):
            if not (<Expected>self.inputs[i]).fits(<cnp.ndarray>inputs[i]):
                raise ValidationError(
                    f"run: array {i} is {TypedFact(inputs[i].dtype, inputs[i].shape)}; "
                    f"expected {(<Expected>self.inputs[i]).fact}"
                )
        return 0

    cpdef list run(self, list inputs):
        """A fresh array for each output."""
        cdef Py_ssize_t i
        cdef list arrays = inputs + self.rest
        self.check(inputs)
        for step in self.steps:
            (<Step>step).take(arrays)
        cdef list results = [arrays[<Py_ssize_t>place] for place in self.outputs]
        arrays = None
        return [fresh(results, i) for i in range(len(results))]

    cdef cnp.ndarray run_one(self, list arrays, cnp.ndarray out):
        """The only output, which is `out` if the last step can write it there. The list is used up."""
        cdef Py_ssize_t i, last = len(self.steps) - 1, place = self.outputs[0]
        cdef Step step
        self.check(arrays)
        arrays.extend(self.rest)
        for i in range(last + 1):
            step = <Step>self.steps[i]
            if out is not None and i == last and step.result == place and step.run_into(arrays, out):
                return out
            step.take(arrays)
        return fresh(arrays, place)
