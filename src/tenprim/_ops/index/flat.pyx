"""Indices that count through several axes in C order, whatever their strides."""

cimport numpy as cnp
from libc.stdint cimport int64_t

from tenprim._ops.copies cimport copy_as, copy_into
from tenprim._ops.index.indices cimport check_range, is_sparse
from tenprim._ops.tiling cimport MAX_AXES, MAX_OPERANDS, Space, add_axis, ceil_div, merge_axes, volume
from tenprim._runtime.dtypes cimport INT64, code_of
from tenprim._runtime.memory cimport new_array, new_view
from tenprim._runtime.team cimport Work, Worker, claim, run_tasks, team_size

import math

from tenprim._ops.layout.views import flip

cnp.import_array()

cdef enum:
    BLOCK = 2048  # indices to a task, which makes a few microseconds

cdef struct Plan:
    Space space  # with strides in steps of the one axis
    Py_ssize_t origin  # where the first element lies along it
    int64_t* indices
    Py_ssize_t count


cdef void translate(const Plan* plan, Worker* worker) noexcept nogil:
    cdef size_t length = volume(&plan.space), index, extent
    cdef Py_ssize_t task, i, place
    cdef int axis, last = plan.space.ndim - 1
    while claim(worker, &task):
        for i in range(task * BLOCK, min((task + 1) * BLOCK, plan.count)):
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
    cdef Plan plan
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
    run_tasks(<Work>translate, &plan, ceil_div(count, BLOCK), team_size(nanoseconds), nanoseconds, 0)
    if plan.origin:
        x = flip(x, [i for i in range(first, last) if cnp.PyArray_STRIDE(x, i) < 0])
    return new_view(x, ndim, shape, strides), indices
