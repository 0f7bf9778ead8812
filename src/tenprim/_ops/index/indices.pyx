"""Checking indices, and lining arrays up for the index engine."""

cimport numpy as cnp
from cpython.long cimport PyLong_AsLongLongAndOverflow
from libc.stdint cimport int64_t
from libc.stdlib cimport labs

from tenprim._ops.copies cimport readable
from tenprim._ops.shapes cimport broadcast_stride, size_of
from tenprim._runtime.arrays cimport is_clean, take_array
from tenprim._runtime.dtypes cimport INT8, INT64, UINT64, code_of
from tenprim._runtime.memory cimport new_array

from tenprim._ops.reduce import functions as reductions
from tenprim.errors import ArgumentTypeError, IndexRangeError, ValidationError

cnp.import_array()

cdef enum:
    FEW_INDICES = 4096  # quicker to test one by one than to reduce
    FEW_MOVES = 512
    CACHED_BYTES = 1 << 20

# What it costs to work on the picked elements alone, in elements of a plain copy.
cdef enum:
    PER_MOVE = 3
    PER_INDEX = 24
    PER_CALL = 2048


cdef int check_range(cnp.ndarray indices, Py_ssize_t extent, str operation) except -1:
    cdef const int64_t* values = <const int64_t*>cnp.PyArray_DATA(indices)
    cdef Py_ssize_t size = cnp.PyArray_SIZE(indices), i
    cdef int64_t signs = 0
    if size == 0 or size <= FEW_INDICES and is_clean(indices) and code_of(indices) == INT64:
        for i in range(size):
            signs |= (values[i] + extent) | (extent - 1 - values[i])
        if signs >= 0:
            return 0
    for index in (int(reductions.max(indices)), int(reductions.min(indices))):
        if not -extent <= index < extent:
            raise IndexRangeError(
                f"{operation}: index {index} is out of range for an axis of length {extent}"
            )
    return 0


cdef cnp.ndarray take_integers(object value, str operation, str argument):
    """As `take_array`, but a list of integers is read in one pass, where NumPy makes several."""
    cdef Py_ssize_t length = len(<list>value) if type(value) is list else 0, i
    cdef int beyond = length == 0
    cdef cnp.ndarray array = None if beyond else new_array(1, &length, NULL, INT64, operation)
    for i in range(length):
        if beyond or len(<list>value) != length or type((<list>value)[i]) is not int:
            return take_array(value, operation, argument)
        (<int64_t*>cnp.PyArray_DATA(array))[i] = PyLong_AsLongLongAndOverflow((<list>value)[i], &beyond)
    return take_array(value, operation, argument) if beyond else array


cdef cnp.ndarray as_indices(object value, Py_ssize_t extent, str operation):
    """Aligned int64 values, which may yet be out of range."""
    cdef cnp.ndarray indices = take_integers(value, operation, "indices")
    if not INT8 <= code_of(indices) <= UINT64 and cnp.PyArray_SIZE(indices):
        raise ArgumentTypeError(f"{operation}: indices has dtype {indices.dtype}; expected integers")
    if code_of(indices) == UINT64:  # the largest would turn negative
        check_range(indices, extent, operation)
    return readable(indices, INT64, operation)


cdef inline void append_axis(
    Indexing* indexing, Py_ssize_t extent, Py_ssize_t indexed_stride, Py_ssize_t index_stride
) noexcept:
    cdef int place = indexing.shape.ndim
    indexing.shape.ndim += 1
    indexing.shape.extent[place] = extent
    indexing.indexed_strides[place] = indexed_stride
    indexing.index_strides[place] = index_stride
    indexing.terms *= 1 if indexed_stride else extent


cdef int line_up(
    Indexing* indexing, Picking picking, cnp.ndarray indexed, cnp.ndarray indices, int axis, str operation
) except -1:
    cdef int ndim = cnp.PyArray_NDIM(indexed), i, j
    cdef Py_ssize_t ours, theirs
    cdef bint matches = cnp.PyArray_NDIM(indices) == ndim
    indexing.shape.ndim, indexing.terms = 0, 1
    indexing.extent = cnp.PyArray_DIM(indexed, axis)
    indexing.stride = cnp.PyArray_STRIDE(indexed, axis)
    if picking == SLICES:
        if ndim - 1 + cnp.PyArray_NDIM(indices) > MAX_AXES:
            raise ValidationError(f"{operation}: the slices that indices picks have more than 64 axes")
        for i in range(ndim):
            if i != axis:
                append_axis(indexing, cnp.PyArray_DIM(indexed, i), cnp.PyArray_STRIDE(indexed, i), 0)
                continue
            for j in range(cnp.PyArray_NDIM(indices)):
                append_axis(indexing, cnp.PyArray_DIM(indices, j), 0, cnp.PyArray_STRIDE(indices, j))
        return 0
    for i in range(ndim if matches else 0):
        ours, theirs = 1 if i == axis else cnp.PyArray_DIM(indexed, i), cnp.PyArray_DIM(indices, i)
        matches &= ours == theirs or ours == 1 or theirs == 1
        append_axis(
            indexing, theirs if ours == 1 else ours, cnp.PyArray_STRIDE(indexed, i) * (ours > 1),
            broadcast_stride(indices, i),
        )
    if not matches:
        raise IndexRangeError(
            f"{operation}: indices has shape {(<object>indices).shape}, which does not match "
            f"{(<object>indexed).shape} apart from axis {axis}"
        )
    return 0


cdef bint is_sparse(Py_ssize_t size, double moves, Py_ssize_t indices) noexcept:
    """Whether so little of an array is moved that a pass over all of it would be the greater cost."""
    return size > PER_MOVE * moves + PER_INDEX * <double>indices + PER_CALL


cdef bint repays_a_copy(cnp.ndarray array, const Indexing* indexing, bint only_copies) noexcept:
    """Whether its rows are strided, and so much is moved that it is quicker to put it in C order first."""
    cdef int axis = cnp.PyArray_NDIM(array) - 1
    while axis >= 0 and cnp.PyArray_DIM(array, axis) == 1:
        axis -= 1
    if axis < 0 or cnp.PyArray_STRIDE(array, axis) == cnp.PyArray_ITEMSIZE(array):
        return False
    if size_of(&indexing.shape) < max(<double>FEW_MOVES, cnp.PyArray_SIZE(array) / 2.0):
        return False
    if not only_copies or indexing.index_strides[indexing.shape.ndim - 1]:
        return True
    # Whole slices are copied at any strides, but a transpose is quicker in blocks.
    return labs(cnp.PyArray_STRIDE(array, axis)) >= 64 and (
        cnp.PyArray_ITEMSIZE(array) <= 4 or cnp.PyArray_NBYTES(array) > CACHED_BYTES
    )
