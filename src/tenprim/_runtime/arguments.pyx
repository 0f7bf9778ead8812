"""Checks on arguments that are not arrays."""

from cpython.number cimport PyNumber_Index

from tenprim._runtime.arrays cimport axis_index

from tenprim.errors import ArgumentTypeError, ValidationError


def integer(value, str operation, str argument) -> int:
    try:
        return PyNumber_Index(value)
    except TypeError:
        raise ArgumentTypeError(f"{operation}: {argument} is {value!r}; expected an integer") from None


def flag(value, str operation, str argument) -> bool:
    try:
        return bool(value)
    except ValueError:
        raise ArgumentTypeError(f"{operation}: {argument} is {value!r}; expected a bool") from None


def instance(str method, str argument, value, kind):
    if not isinstance(value, kind):
        raise ArgumentTypeError(f"{method}: {argument} is {value!r}; expected a {kind.__name__}")
    return value


cpdef tuple integers(object values, str operation, str argument):  # -> tuple[int, ...]
    """A sequence of integers, or one alone."""
    if type(values) is int:
        return (values,)
    try:
        try:
            return tuple([PyNumber_Index(value) for value in values])
        except TypeError:
            return (PyNumber_Index(values),)
    except TypeError:
        raise ArgumentTypeError(f"{operation}: {argument} is {values!r}; expected integers") from None


def as_shape(value, str operation, str argument) -> tuple[int, ...]:
    shape = integers(value, operation, argument)
    if len(shape) > 64 or not all([n >= 0 and n.bit_length() < 64 for n in shape]):
        raise ValidationError(f"{operation}: no array can have the shape {shape}")
    return shape


def distinct_axes(values, int ndim, str operation, str argument) -> tuple[int, ...]:
    cdef list axes = [axis_index(axis, ndim, operation) for axis in integers(values, operation, argument)]
    if len(set(axes)) < len(axes):
        raise ValidationError(f"{operation}: {argument} is {values}, which names an axis twice")
    return tuple(axes)


cdef object frozen(object value, str operation, str argument, int depth):
    if type(value) is int or isinstance(value, str) and argument == "padding":
        return value
    if isinstance(value, (list, tuple)) and depth < 2:
        return tuple([frozen(entry, operation, argument, depth + 1) for entry in value])
    return integers(value, operation, argument)


def hashable(tuple options, tuple arguments, str operation) -> tuple[Any, ...]:
    """Options that hold integers, or a padding's name, in a form that can be a cache's key."""
    cdef Py_ssize_t i
    return tuple([frozen(options[i], operation, arguments[i], 0) for i in range(len(options))])
