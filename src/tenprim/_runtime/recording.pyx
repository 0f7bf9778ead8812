"""How functions work with a graph, without knowing of one.

A function that meets a recorder hands it the call. To learn the shape and dtype of a result, a graph
passes INQUIRY as `out`: the function checks its arguments as usual, and raises Answer instead of
computing.
"""

cimport cython

import functools

import numpy as np

INQUIRY = object()


class Answer(Exception):
    """Its arguments are a shape and a dtype."""


@cython.no_gc
cdef class Recorded:
    """Its one direct subclass stands for an array inside a fused function."""

    cdef object elementwise(self, object operation, object a, object b, object c, object out, object dtype):
        raise NotImplementedError

    cpdef object call(self, object function, tuple arguments, dict keywords):
        raise NotImplementedError


cpdef Recorded find_recorder(object values, int depth=2):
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


cpdef object answer(object out, tuple shape, object dtype):
    if out is INQUIRY:
        raise Answer(shape, np.dtype(dtype).newbyteorder("="))


def recordable(function):
    """Make a function hand its call to any recorder that it meets."""

    @functools.wraps(function)
    def checked(*arguments, **keywords):
        cdef Recorded recorder = find_recorder(arguments)
        if recorder is None and keywords:
            recorder = find_recorder(keywords)
        if recorder is None:
            return function(*arguments, **keywords)
        return recorder.call(checked, arguments, keywords)

    return checked
