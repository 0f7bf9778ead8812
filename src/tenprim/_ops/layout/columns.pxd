cimport numpy as cnp


cdef int join_columns(cnp.ndarray result, list arrays, Py_ssize_t rows) except -1
