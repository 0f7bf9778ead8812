cimport cython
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


cdef class Tape


@cython.final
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
    cdef object recorder  # the last one made for it, to use again if nothing else holds it
    # The tree owns its entries, so that freeing a long tape needs no recursion.
    cdef PyObject* parent
    cdef PyObject* child
    cdef PyObject* sibling


@cython.final
cdef class Tree:
    cdef list entries
    cdef int plans
    cdef list watched
    cdef Py_ssize_t held_bytes
    cdef object cache  # a weak reference


@cython.final
cdef class Cache:
    cdef Tree tree
    cdef object __weakref__

    cdef Tape start(self)


@cython.final
cdef class Tape:
    cdef Tree tree
    cdef Entry last
    cdef list inputs
    cdef list arguments  # the recorders of the first inputs
    cdef list lent  # copies of the containers among the arguments, with what they held; or None
    cdef bint valueless  # the arguments stand only for their shapes and dtypes

    cdef Entry find(self, Kind kind, int detail, object key, const Py_ssize_t* operands)
    cdef Entry append(
        self, Kind kind, int detail, object key, const Py_ssize_t* operands, op, list inputs, fact
    )
    cdef Entry take_array(self, cnp.ndarray array, Kind kind)
    cdef Entry take_number(self, str operation, str argument, object number, int code)
    cdef Entry take_call(self, object key, object make, list inputs)
    cdef void close(self) noexcept
    cdef object graph_of(self, list results)
    cdef Plan plan_for(self, list results, object key, const Py_ssize_t* operands)
    cdef list run(self, list results)
    cdef cnp.ndarray run_one(self, Entry result, cnp.ndarray out)
