cimport numpy as cnp

cdef bint holds(int code, object integer) except -1
cdef int store_number(str operation, str argument, object number, int code, char* target) except -1
cdef cnp.ndarray number_array(str operation, str argument, object number, int code)
