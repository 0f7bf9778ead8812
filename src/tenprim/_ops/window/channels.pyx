"""Arrays whose channels may lie first or last in memory."""

cimport numpy as cnp
from libc.stdlib cimport labs

from tenprim._ops.tiling cimport MAX_AXES
from tenprim._runtime.arrays cimport dtype_code
from tenprim._runtime.memory cimport new_array

cnp.import_array()


def channels_are_last(cnp.ndarray x not None, int axis=1):
    """Whether the channels, which `axis` is unless it is negative, lie closer than any later axis does."""
    cdef bint last = False
    cdef int later
    if axis < 0:
        return False
    for later in range(axis + 1, cnp.PyArray_NDIM(x)):
        if cnp.PyArray_DIM(x, later) > 1:
            if labs(cnp.PyArray_STRIDE(x, later)) <= labs(cnp.PyArray_STRIDE(x, axis)):
                return False
            last = True
    return last and cnp.PyArray_DIM(x, axis) > 1


def new_images(tuple shape, dtype, bint last, str name, int axis=1):
    cdef Py_ssize_t[MAX_AXES] lengths
    cdef int[MAX_AXES] order
    cdef int ndim = len(shape), i
    for i in range(ndim):
        lengths[i] = shape[i]
        order[i] = ndim - i if last and i < ndim - axis else ndim - 1 - i
    if last:
        order[0] = axis
    return new_array(ndim, lengths, order, dtype_code(dtype, name), name)
