cimport numpy as cnp

cdef cnp.ndarray repeat_unevenly(cnp.ndarray x, cnp.ndarray counts, int axis, object out)
cdef object uneven_fact(cnp.ndarray x, cnp.ndarray counts, int axis)
