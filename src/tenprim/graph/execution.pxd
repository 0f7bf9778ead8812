cimport cython
cimport numpy as cnp

from tenprim._ops.fused.binding cimport Rolled


@cython.final
cdef class Plan:
    cdef tuple inputs
    cdef list rest
    cdef list steps
    cdef list outputs
    cdef bint any_size
    cdef list plain  # the inputs that more than regions read
    cdef Py_ssize_t writer  # the step that can put the first output straight into `out`, or -1
    cdef list read_later  # the arrays from before that step that are needed after it

    cdef int check(self, list inputs) except -1
    cdef bint clear_the_way(self, list arrays, cnp.ndarray out) except -1
    cpdef list run(self, list inputs, cnp.ndarray out=*)
    cdef list run_into(self, list inputs, cnp.ndarray out)
