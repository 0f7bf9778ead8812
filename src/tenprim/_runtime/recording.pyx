"""How functions work with `tp.fuse`, without knowing of it: a call that has a recorder goes to that."""

cimport cython
from cpython.ref cimport PyObject

import functools

from tenprim.errors import TenprimError

cdef extern from "Python.h":
    """
    #define tp_call_by_vector(type, offset) \\
        ((type)->tp_vectorcall_offset = (offset), (type)->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL)
    """
    void call_by_vector "tp_call_by_vector"(PyTypeObject* type, Py_ssize_t offset)
    Py_ssize_t PyVectorcall_NARGS(size_t count)
    object PyObject_Vectorcall(object function, PyObject* const* values, size_t count, PyObject* names)
    object PyVectorcall_Call(object function, tuple arguments, dict keywords)
    object PyMethod_New(object function, object instance)


@cython.no_gc
cdef class Recorded:
    """Its one direct subclass stands for an array inside a fused function."""

    cdef object elementwise(self, object operation, object a, object b, object c, object out, object dtype):
        raise NotImplementedError

    cpdef object call(self, object function, tuple arguments, dict keywords):
        raise NotImplementedError


cpdef Recorded find_recorder(object values, int depth=2):  # -> Recorded | None
    """The first recorder in some tuples, lists and dicts, or None."""
    cdef Recorded found
    for value in (<dict>values).values() if type(values) is dict else values:
        if is_recorded(value):
            return <Recorded>value
        if depth > 1 and type(value) in (tuple, list, dict):
            found = find_recorder(value, depth - 1)
            if found is not None:
                return found
    return None


@cython.final
cdef class Recordable:
    """A function that hands its call to any recorder among its arguments.

    It takes Python's vector calls, so any other call goes through with no tuple or dict made.
    """

    cdef void* entry
    cdef object function
    cdef bint takes_sequences
    cdef bint has_steps
    cdef dict __dict__
    cdef object __weakref__

    def __call__(self, *arguments, **keywords):
        return PyVectorcall_Call(self, arguments, keywords)

    def __get__(self, instance, owner):
        return self if instance is None else PyMethod_New(self, instance)

    def __reduce__(self):
        return self.__qualname__

    def __repr__(self):
        return f"<function {self.__qualname__}>"


cdef object enter(Recordable self, PyObject* const* values, size_t count, PyObject* names):
    cdef Py_ssize_t positional = PyVectorcall_NARGS(count), i
    cdef Py_ssize_t total = positional + (len(<tuple>names) if names else 0)
    cdef Recorded recorder = None
    for i in range(total):
        if is_recorded(<object>values[i]):
            recorder = <Recorded>values[i]
        elif self.takes_sequences and type(<object>values[i]) in (list, tuple):
            recorder = find_recorder(<object>values[i], 1)
        if recorder is not None:
            return recorder.call(
                self, tuple([<object>values[i] for i in range(positional)]),
                {(<tuple>names)[i - positional]: <object>values[i] for i in range(positional, total)},
            )
    try:
        return PyObject_Vectorcall(self.function, values, count, names)
    except TenprimError as error:
        if self.has_steps:
            raise type(error)(f"{self.__name__}: {str(error).partition(': ')[2]}") from None
        raise


def recordable(function, bint takes_sequences=False, bint has_steps=False):
    cdef Recordable wrapper = Recordable()
    wrapper.entry, wrapper.function, wrapper.takes_sequences = <void*>enter, function, takes_sequences
    wrapper.has_steps = has_steps
    call_by_vector(<PyTypeObject*>Recordable, <char*>&wrapper.entry - <char*><PyObject*>wrapper)
    return functools.update_wrapper(wrapper, function)
