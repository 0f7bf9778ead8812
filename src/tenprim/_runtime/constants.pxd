cimport numpy as cnp


cdef class ConstantBuffer:
    cdef cnp.ndarray storage
    cdef dict forms
    cdef readonly Py_ssize_t form_bytes
    cdef object __weakref__

    cpdef object recall(self, object key)
    cpdef bint has_room_for(self, Py_ssize_t size)
    cpdef remember(self, object key, cnp.ndarray form)


cpdef ConstantBuffer constant_buffer(cnp.ndarray array)
