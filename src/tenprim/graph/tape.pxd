cimport numpy as cnp
from cpython.ref cimport PyObject

from tenprim.graph.execution cimport Plan

cdef enum Kind:
    ARGUMENT
    FOLDABLE  # an argument that is a constant
    COPY
    KEPT  # a constant that was met on the way
    NUMBER
    ELEMENTWISE
    CALL
    RESULTS


cdef class Entry:
    cdef Kind kind
    cdef int detail
    cdef object key
    cdef Py_ssize_t[3] operands
    cdef Py_ssize_t place  # on its tape
    cdef object op
    cdef tuple inputs
    cdef object fact
    cdef tuple shape
    cdef int code
    cdef Plan plan
    # The tree owns its entries, so that freeing a long tape needs no recursion.
    cdef PyObject* parent
    cdef PyObject* child
    cdef PyObject* sibling


cdef class Tree:
    cdef list entries
    cdef int plans
    cdef list watched
    cdef bint spent
    cdef object __weakref__


cdef class Tape:
    cdef Tree tree
    cdef Entry last
    cdef list inputs

    cdef Entry find(self, Kind kind, int detail, object key, const Py_ssize_t* operands)
    cdef Entry append(self, Kind kind, int detail, object key, const Py_ssize_t* operands, op, list inputs, fact)
    cdef Entry take_array(self, cnp.ndarray array, Kind kind)
    cdef Entry take_number(self, object operation, int place, object number, int code)
    cdef Entry take_call(self, object key, object make, list inputs)
    cdef object graph_of(self, list results)
    cdef list run(self, list results, cnp.ndarray out)


cdef Tape new_tape(Tree tree)
