cimport numpy as cnp

from tenprim._ops.lines.ordering cimport Goal

cpdef cnp.ndarray orderable(object a, str operation)
cpdef cnp.ndarray keyed(cnp.ndarray x, str operation)
cdef int run_order(
    Goal goal, cnp.ndarray x, int axis, cnp.ndarray values, cnp.ndarray places, bint descending,
    const Py_ssize_t* ranks,
) except -1
