"""Checks on what callers pass: arrays, outputs, dtypes and axes."""

cimport numpy as cnp
from libc.stdlib cimport labs

from tenprim._runtime.dtypes cimport code_of_type
from tenprim._runtime.recording cimport is_recorded
from tenprim._runtime.tuning cimport OVERLAP_WORK

import numpy as np

from tenprim._runtime import foreign
from tenprim.errors import ArgumentTypeError, AxisError, ValidationError

cnp.import_array()

cdef extern from "Python.h":
    bint PyIndex_Check(object)
    Py_ssize_t PyNumber_AsSsize_t(object, void* overflow_error) except? -1

SUPPORTED = "bool, an integer, float16, float32, float64, complex64 or complex128"


cdef cnp.ndarray convert_array(object value, str operation, str argument):
    cdef cnp.ndarray array
    if isinstance(value, (cnp.generic, float, int)):
        array = cnp.PyArray_FROM_O(value)
    else:
        array = foreign.convert(value, operation, argument)
    if code_of(array) == UNSUPPORTED:
        raise ArgumentTypeError(
            f"{operation}: {argument} has dtype {array.dtype}; expected {SUPPORTED}"
        )
    return array


def as_viewable(value, str operation, str argument) -> Tensor:
    """An array, or a recorder, which takes the same views."""
    return value if is_recorded(value) else take_array(value, operation, argument)


def as_array(value, str operation, str argument) -> Tensor:
    return take_array(value, operation, argument)


cdef cnp.dtype as_dtype(object dtype, str operation):
    try:
        return dtype if isinstance(dtype, cnp.dtype) else np.dtype(dtype)
    except (TypeError, ValueError, SyntaxError):
        raise ArgumentTypeError(f"{operation}: dtype is {dtype!r}; expected {SUPPORTED}") from None


cpdef int dtype_code(object dtype, str operation) except -1:
    dtype = as_dtype(dtype, operation)
    cdef int code = code_of_type((<cnp.dtype>dtype).type_num)
    if code == UNSUPPORTED:
        raise ArgumentTypeError(f"{operation}: dtype is {dtype}; expected {SUPPORTED}")
    return code


cpdef int axis_index(object axis, int ndim, str operation) except -1:
    if not PyIndex_Check(axis) or isinstance(axis, bool) or (
        cnp.PyArray_Check(axis) and (axis.ndim or axis.dtype.kind not in "iu")
    ):
        raise ArgumentTypeError(f"{operation}: axis is {axis!r}; expected an integer")
    cdef Py_ssize_t index = PyNumber_AsSsize_t(axis, NULL)
    if not -ndim <= index < ndim:
        raise AxisError(axis, ndim, operation)
    return index + ndim if index < 0 else index


cdef bint surely_distinct(cnp.ndarray array, Py_ssize_t element) noexcept:
    """Whether each stride steps past all that the smaller ones reach, for elements of this size."""
    cdef int axis, other, ndim = cnp.PyArray_NDIM(array)
    cdef Py_ssize_t reach, step, smaller
    for axis in range(ndim):
        step = labs(cnp.PyArray_STRIDE(array, axis))
        reach = element
        for other in range(ndim):
            smaller = labs(cnp.PyArray_STRIDE(array, other))
            if other != axis and smaller <= step:
                reach += smaller * (cnp.PyArray_DIM(array, other) - 1)
        if step < reach and cnp.PyArray_DIM(array, axis) > 1:
            return False
    return True


cdef bint overlaps_itself(cnp.ndarray array) except -1:
    if cnp.PyArray_IS_C_CONTIGUOUS(array) or surely_distinct(array, cnp.PyArray_ITEMSIZE(array)):
        return False
    # If any two elements meet, so do two that first differ where one of them has index 0.
    while cnp.PyArray_NDIM(array):
        if share_elements(array[:1], array[1:]):
            return True
        array = array[0, ...]
    return False


cpdef cnp.ndarray as_output(object out, str operation, str argument="out"):
    """The caller's `out` as an exact ndarray that is safe to write."""
    if type(out) is tuple and len(<tuple>out) == 1:
        out = (<tuple>out)[0]
    if not (cnp.PyArray_Check(out) or is_recorded(out)):
        raise ArgumentTypeError(f"{operation}: {argument} is a {type(out).__name__}; expected an ndarray")
    cdef cnp.ndarray array = take_array(out, operation, argument)
    if not cnp.PyArray_ISWRITEABLE(array):
        raise ValidationError(f"{operation}: {argument} is read-only; expected a writeable array")
    if overlaps_itself(array):
        raise ValidationError(
            f"{operation}: {argument} has strides {(<object>array).strides}, "
            "so some of its elements share memory; expected distinct elements"
        )
    return array


cpdef refuse_output_shape(object out, tuple expected, str operation):  # -> NoReturn
    raise ValidationError(f"{operation}: out has shape {out.shape}; expected {expected}")


cdef refuse_shape(object lengths, str operation):
    raise ValidationError(f"{operation}: no array can have the shape {tuple(lengths)}")


cpdef bint share_elements(cnp.ndarray a, cnp.ndarray b) except -1:
    cdef char* a_low
    cdef char* a_high
    cdef char* b_low
    cdef char* b_high
    byte_range(a, &a_low, &a_high)
    byte_range(b, &b_low, &b_high)
    if a_high <= b_low or b_high <= a_low:
        return False
    return np.may_share_memory(a, b, OVERLAP_WORK)


cdef bint coincide(cnp.ndarray out, cnp.ndarray source) noexcept:
    """Whether an element of `source` can meet only the element of `out` that it broadcasts to."""
    cdef int axis, extra = cnp.PyArray_NDIM(out) - cnp.PyArray_NDIM(source)
    for axis in range(cnp.PyArray_NDIM(out)):
        if cnp.PyArray_DIM(out, axis) > 1 and (
            axis < extra
            or cnp.PyArray_DIM(source, axis - extra) == 1
            or cnp.PyArray_STRIDE(source, axis - extra) != cnp.PyArray_STRIDE(out, axis)
        ):
            return False
    cdef Py_ssize_t gap = cnp.PyArray_BYTES(source) - cnp.PyArray_BYTES(out)
    cdef Py_ssize_t end = max(gap + cnp.PyArray_ITEMSIZE(source), cnp.PyArray_ITEMSIZE(out))
    return surely_distinct(out, end - min(gap, 0))
