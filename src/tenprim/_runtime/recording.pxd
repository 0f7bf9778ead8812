from cpython.object cimport Py_TYPE, PyTypeObject


cdef class Recorded:
    cdef object elementwise(self, object operation, object a, object b, object c, object out, object dtype)
    cpdef object call(self, object function, tuple arguments, dict keywords)


cpdef Recorded find_recorder(object values, int depth=*)


cdef inline bint is_recorded(object value) noexcept:
    return Py_TYPE(value).tp_base == <PyTypeObject*>Recorded
