cimport numpy as cnp


cdef class Plan:
    cdef tuple inputs
    cdef list rest
    cdef list steps
    cdef list outputs

    cpdef list run(self, list inputs, cnp.ndarray out)
