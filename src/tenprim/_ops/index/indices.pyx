"""Checking indices, and lining them up with the array that they index, along one axis or several."""

cimport numpy as cnp
from cpython.long cimport PyLong_AsLongLongAndOverflow
from libc.stdint cimport int64_t
from libc.stdlib cimport labs

from tenprim._ops.copies cimport copy_as, copy_into, readable
from tenprim._ops.shapes cimport broadcast_stride, size_of
from tenprim._ops.tiling cimport MAX_OPERANDS, Space, add_axis, ceil_div, merge_axes, volume
from tenprim._runtime.arrays cimport is_clean, take_array
from tenprim._runtime.dtypes cimport INT64, UINT64, code_of, is_integer
from tenprim._runtime.memory cimport new_array, new_view
from tenprim._runtime.team cimport Work, Worker, claim, run_tasks, team_size
from tenprim._runtime.tuning cimport (
    CACHED_SOURCE, FEW_INDICES, FEW_MOVES, FLAT_BLOCK, PER_CALL, PER_INDEX, PER_MOVE,
)

import math

from tenprim._ops.reduce import functions as reductions
from tenprim.errors import ArgumentTypeError, IndexRangeError, ValidationError

cnp.import_array()

cdef struct Translation:
    Space space  # with strides in steps of the one axis
    Py_ssize_t origin  # where the first element lies along it
    int64_t* indices
    Py_ssize_t count


cdef void translate(const Translation* plan, Worker* worker) noexcept nogil:
    cdef size_t length = volume(&plan.space), index, extent
    cdef Py_ssize_t task, i, place
    cdef int axis, last = plan.space.ndim - 1
    while claim(worker, &task):
        for i in range(task * FLAT_BLOCK, min((task + 1) * FLAT_BLOCK, plan.count)):
            index, place = plan.indices[i] + length * (plan.indices[i] < 0), plan.origin
            for axis in range(last):
                extent = plan.space.axes[axis].extent
                place += index % extent * plan.space.axes[axis].stride[0]
                index //= extent
            plan.indices[i] = place + index * plan.space.axes[last].stride[0]


cdef tuple as_one_axis(cnp.ndarray x, int first, int last, cnp.ndarray indices, str operation):
    """x with one axis for those from `first` up to `last`, and indices for the same elements along it.

    If the axes do not merge, many indices get a copy, which owns its data. Few get a view that steps
    through all the memory that the axes span, gaps included, so only what they pick may be touched.
    """
    cdef Translation plan
    cdef Py_ssize_t[MAX_AXES] shape, strides
    cdef Py_ssize_t[MAX_OPERANDS] stride = [0, 0, 0, 0]
    cdef int ndim = cnp.PyArray_NDIM(x) + 1 - (last - first), i, own
    plan.space.ndim = 0
    for i in range(last - 1, first - 1, -1):
        stride[0] = cnp.PyArray_STRIDE(x, i)
        add_axis(&plan.space, cnp.PyArray_DIM(x, i), stride)
    merge_axes(&plan.space)
    for i in range(ndim):
        own = i if i < first else i + last - first - 1
        if i != first:
            shape[i], strides[i] = cnp.PyArray_DIM(x, own), cnp.PyArray_STRIDE(x, own)
    shape[first] = volume(&plan.space)
    strides[first] = plan.space.axes[0].stride[0] if plan.space.ndim else cnp.PyArray_ITEMSIZE(x)
    cdef Py_ssize_t size = cnp.PyArray_SIZE(x), count = cnp.PyArray_SIZE(indices), step = 0, reach
    if plan.space.ndim <= 1 or size == 0:
        return new_view(x, ndim, shape, strides), indices
    if not is_sparse(size, <double>count * (size // shape[first]), count):
        copy = new_array(ndim, shape, NULL, code_of(x), operation)
        copy_into(copy.reshape((<object>x).shape), x)
        return copy, indices

    indices = copy_as(indices, INT64, False, operation)
    check_range(indices, shape[first], operation)
    for i in range(plan.space.ndim):
        step = math.gcd(step, plan.space.axes[i].stride[0])
    shape[first], strides[first], plan.origin = 1, step, 0
    for i in range(plan.space.ndim):
        plan.space.axes[i].stride[0] //= step
        reach = plan.space.axes[i].stride[0] * (plan.space.axes[i].extent - 1)
        shape[first] += abs(reach)
        plan.origin -= min(reach, 0)
    plan.indices, plan.count = <int64_t*>cnp.PyArray_DATA(indices), count
    cdef double nanoseconds = 2.0 * count * plan.space.ndim
    run_tasks(<Work>translate, &plan, ceil_div(count, FLAT_BLOCK), team_size(nanoseconds), nanoseconds, 0)
    if plan.origin:
        signs = [-1 if first <= i < last and cnp.PyArray_STRIDE(x, i) < 0 else 1 for i in range(last)]
        x = x[tuple([slice(None, None, sign) for sign in signs])]
    return new_view(x, ndim, shape, strides), indices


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
    if not is_integer(code_of(indices)) and cnp.PyArray_SIZE(indices):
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
        cnp.PyArray_ITEMSIZE(array) <= 4 or cnp.PyArray_NBYTES(array) > CACHED_SOURCE
    )
