"""Broadcasting, and the order of a result's axes in memory."""

cimport numpy as cnp
from cpython.long cimport PyLong_AsLongLongAndOverflow
from libc.stdlib cimport labs

from tenprim._ops.tiling cimport MAX_AXES
from tenprim._runtime.arrays cimport refuse_shape

cdef struct Shape:
    int ndim
    Py_ssize_t[MAX_AXES] extent


cdef inline void shape_of(cnp.ndarray array, Shape* shape) noexcept:
    cdef int axis
    shape.ndim = cnp.PyArray_NDIM(array)
    for axis in range(shape.ndim):
        shape.extent[axis] = cnp.PyArray_DIM(array, axis)


cdef inline int set_shape(Shape* shape, object lengths, str operation) except -1:
    """From a sequence of Python integers, however large."""
    cdef int axis, overflowed
    if len(lengths) > MAX_AXES:
        refuse_shape(lengths, operation)
    shape.ndim = len(lengths)
    for axis in range(shape.ndim):
        shape.extent[axis] = PyLong_AsLongLongAndOverflow(lengths[axis], &overflowed)
        if shape.extent[axis] < 0:  # as an overflow gives too
            refuse_shape(lengths, operation)
    return 0


cdef inline double size_of(const Shape* shape) noexcept:
    """The count of elements, which may be more than an array could have."""
    cdef double size = 1
    cdef int axis
    for axis in range(shape.ndim):
        size = min(size * shape.extent[axis], 1e30)
    return size


cdef inline bint broadcast_with(Shape* shape, cnp.ndarray array, int ndim) noexcept:
    """Widen `shape` to take the first `ndim` axes of an array. False if they clash."""
    cdef int extra = ndim - shape.ndim, axis
    cdef Py_ssize_t extent
    cdef Py_ssize_t* ours
    if extra > 0:
        for axis in range(ndim - 1, -1, -1):
            shape.extent[axis] = shape.extent[axis - extra] if axis >= extra else 1
        shape.ndim = ndim
    for axis in range(ndim):
        extent = cnp.PyArray_DIM(array, axis)
        ours = &shape.extent[shape.ndim - ndim + axis]
        if ours[0] == 1:
            ours[0] = extent
        elif extent != 1 and extent != ours[0]:
            return False
    return True


cdef inline bint has_shape(cnp.ndarray array, const Shape* shape) noexcept:
    cdef int axis
    if cnp.PyArray_NDIM(array) != shape.ndim:
        return False
    for axis in range(shape.ndim):
        if cnp.PyArray_DIM(array, axis) != shape.extent[axis]:
            return False
    return True


cdef inline bint shape_is(cnp.ndarray array, tuple shape) except -1:
    cdef int axis
    if cnp.PyArray_NDIM(array) != len(shape):
        return False
    for axis in range(len(shape)):
        if cnp.PyArray_DIM(array, axis) != <Py_ssize_t>shape[axis]:
            return False
    return True


cdef inline tuple as_tuple(const Shape* shape):
    return tuple([shape.extent[axis] for axis in range(shape.ndim)])


cdef inline bint broadcasts_to(cnp.ndarray array, const Shape* shape) noexcept:
    cdef int axis, extra = shape.ndim - cnp.PyArray_NDIM(array)
    for axis in range(cnp.PyArray_NDIM(array) if extra >= 0 else 0):
        if cnp.PyArray_DIM(array, axis) not in (1, shape.extent[axis + extra]):
            return False
    return extra >= 0


cdef inline Py_ssize_t broadcast_stride(cnp.ndarray array, int axis) noexcept:
    """The stride of an axis, or 0 if it is missing (negative) or has one element."""
    if axis < 0 or cnp.PyArray_DIM(array, axis) == 1:
        return 0
    return cnp.PyArray_STRIDE(array, axis)


cdef inline void memory_order(
    int ndim, int count, const Py_ssize_t* strides, int* order
) noexcept nogil:
    """List axes from the fastest, as far as `count` rows of MAX_AXES strides agree; else C order."""
    cdef int i, j, row, place, axis
    cdef Py_ssize_t ours, theirs
    cdef bint faster, slower
    for i in range(ndim):
        axis = ndim - 1 - i
        place = i
        for j in range(i - 1, -1, -1):
            faster = slower = False
            for row in range(count):
                ours = labs(strides[row * MAX_AXES + axis])
                theirs = labs(strides[row * MAX_AXES + order[j]])
                if ours and theirs:
                    faster |= ours < theirs
                    slower |= ours >= theirs
            if slower:
                break
            if faster:
                place = j
        for j in range(i, place, -1):
            order[j] = order[j - 1]
        order[place] = axis
