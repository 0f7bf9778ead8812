cimport cython
cimport numpy as cnp


@cython.final
cdef class Plan:
    cdef tuple inputs
    cdef list rest
    cdef list steps
    cdef list outputs

    cdef int check(self, list inputs) except -1
    cpdef list run(self, list inputs)
    cdef cnp.ndarray run_one(self, list arrays, cnp.ndarray out)
