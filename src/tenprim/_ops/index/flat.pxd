cimport numpy as cnp


cdef tuple as_one_axis(cnp.ndarray x, int first, int last, cnp.ndarray indices, str operation)
