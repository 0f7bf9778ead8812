from cpython.object cimport Py_TYPE, PyTypeObject


cdef class Recorded:
    cdef object elementwise(self, object operation, object a, object b, object c, object out, object dtype)
    cpdef object call(self, object function, tuple arguments, dict keywords)


cpdef Recorded find_recorder(object values, int depth=*)
cpdef object answer(object out, tuple shape, object dtype)


cdef inline bint is_recorded(object value) noexcept:
    return Py_TYPE(value).tp_base == <PyTypeObject*>Recorded


cdef inline object hand_over(object function, tuple arguments, dict keywords):
    return find_recorder((arguments, keywords), 3).call(function, arguments, keywords)
