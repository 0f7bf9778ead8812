"""Moving a few elements, where planning for an engine would take longer than the move.

NumPy does it, as there is no arithmetic. Each function returns None unless the call is small and
ordinary, and the full function then takes it, with its own errors.
"""

cimport numpy as cnp

from tenprim._runtime.dtypes cimport BOOL, INT64, UNSUPPORTED, code_of

import numpy as np

cnp.import_array()

cdef enum:
    MOST_BYTES = 16384

cdef object REFUSALS = (ValueError, IndexError, OverflowError)


cdef inline bint is_short(object x, Py_ssize_t times=1) noexcept:
    return (
        cnp.PyArray_CheckExact(x) and code_of(<cnp.ndarray>x) != UNSUPPORTED
        and cnp.PyArray_ISNOTSWAPPED(<cnp.ndarray>x) and 0 < cnp.PyArray_NDIM(<cnp.ndarray>x) < 32
        and 0 < <double>cnp.PyArray_NBYTES(<cnp.ndarray>x) * times <= MOST_BYTES
    )


cdef inline bint is_axis(object axis, object x) except -1:
    return type(axis) is int and -cnp.PyArray_NDIM(<cnp.ndarray>x) <= axis < cnp.PyArray_NDIM(<cnp.ndarray>x)


cdef inline bint are_indices(object indices) noexcept:
    return is_short(indices) and code_of(<cnp.ndarray>indices) == INT64


cdef bint are_alike(object arrays) except -1:
    if type(arrays) not in (list, tuple) or not arrays:
        return False
    for x in arrays:
        if not is_short(x, len(arrays)) or code_of(<cnp.ndarray>x) != code_of(<cnp.ndarray>arrays[0]):
            return False
    return True


def concatenate(arrays, /, axis=0, out=None, *, dtype=None):
    if out is None and dtype is None and are_alike(arrays) and is_axis(axis, arrays[0]):
        try:
            return cnp.PyArray_Concatenate(arrays, axis)
        except REFUSALS:
            return None


def stack(arrays, axis=0, out=None, *, dtype=None):
    if are_alike(arrays) and type(axis) is int and -arrays[0].ndim - 1 <= axis <= arrays[0].ndim:
        widened = (slice(None),) * (axis + (arrays[0].ndim + 1) * (axis < 0)) + (None,)
        if all([x.shape == arrays[0].shape for x in arrays]):
            return concatenate([x[widened] for x in arrays], axis, out, dtype=dtype)


def repeat(a, repeats, axis=None, *, out=None):
    if out is None and type(repeats) is int and 0 < repeats < MOST_BYTES and is_short(a, repeats):
        return cnp.PyArray_Repeat(a, repeats, axis) if is_axis(axis, a) else None


def take(a, indices, axis=None, out=None):
    if out is None and is_short(a) and are_indices(indices) and is_axis(axis, a):
        if is_short(a, max(indices.size // a.shape[axis], 1)):
            try:
                return a.take(indices, axis)
            except REFUSALS:
                return None


def masked_select(x, mask):
    if is_short(x) and is_short(mask) and code_of(<cnp.ndarray>mask) == BOOL:
        return x[mask] if cnp.PyArray_SAMESHAPE(<cnp.ndarray>x, <cnp.ndarray>mask) else None


def roll(a, shift, axis=None, *, out=None):
    if out is None and is_short(a) and type(shift) is int and is_axis(axis, a):
        skip, cut = (slice(None),) * (axis + a.ndim * (axis < 0)), -shift % a.shape[axis]
        halves = a[(*skip, slice(cut, None))], a[(*skip, slice(cut))]
        return cnp.PyArray_Concatenate(halves, axis)


def scatter(shape, indices, values, *, axis=0, mode="replace", out=None):
    if not (out is None and type(shape) is tuple and type(mode) is str and mode == "replace"):
        return None
    if type(axis) is int and axis == 0 and are_indices(indices) and is_short(values) and indices.ndim == 1:
        if all([type(n) is int for n in shape]) and shape and values.shape == (len(indices), *shape[1:]):
            if 0 < shape[0] <= 4 * len(indices):
                result = np.zeros(shape, values.dtype)
                try:
                    result[indices] = values
                except REFUSALS:
                    return None
                return result
