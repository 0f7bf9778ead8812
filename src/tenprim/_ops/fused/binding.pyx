"""Binding a region's code to the arrays of one call, which give it its shape."""

cimport cython
from libc.stdlib cimport labs
from libc.string cimport memcpy

from tenprim._ops.fused.region cimport Leaf
from tenprim._ops.shapes cimport as_tuple, broadcast_stride, broadcast_with, memory_order, size_of
from tenprim._ops.staging cimport conversion, operand_of
from tenprim._runtime.dtypes cimport code_of, storage_of
from tenprim._runtime.memory cimport return_scratch, take_scratch

from tenprim._ops.layout.repeating import roll
from tenprim.errors import ValidationError

cnp.import_array()


@cython.final
cdef class Rolled:
    """`np.roll` of an array along every axis, which a region reads in place."""

    def __init__(self, cnp.ndarray array not None, shifts):
        cdef int ndim = cnp.PyArray_NDIM(array), axis
        if len(shifts) != ndim:
            raise ValidationError(f"roll: there are {len(shifts)} shifts; expected {ndim}")
        self.array = array
        for axis in range(ndim):
            self.shifts[ndim - 1 - axis] = shifts[axis] % <object>max(cnp.PyArray_DIM(array, axis), 1)

    def computed(self):
        cdef int ndim = cnp.PyArray_NDIM(self.array)
        shifts = [self.shifts[ndim - 1 - axis] for axis in range(ndim)]
        return roll(self.array, shifts, tuple(range(ndim))) if any(shifts) else self.array


cdef int bind_array(Region* region, Layout* layout, int leaf, cnp.ndarray array) except -1:
    cdef int code = code_of(array), stored = storage_of(array), axis
    cdef int missing = layout.shape.ndim - cnp.PyArray_NDIM(array)
    cdef bint is_result = leaf < region.code.results
    region.leaves[leaf].shifts = NULL
    region.leaves[leaf].operand = operand_of(
        array, conversion(code, code, stored) if is_result else conversion(stored, code, code)
    )
    for axis in range(layout.shape.ndim):
        layout.strides[leaf][axis] = broadcast_stride(array, axis - missing)
    return 0


cdef int bind_inputs(
    Region* region, const Code* code, Layout* layout, list arrays, const int* places
) except -1:
    cdef int count = code.arrays - code.results, i
    cdef cnp.ndarray array
    region.code, region.streams, region.refused, region.scratch = code, False, -1, NULL
    layout.shape.ndim = 0
    for i in range(count + code.values):
        array = array_in(arrays[places[i]])
        if not broadcast_with(&layout.shape, array, cnp.PyArray_NDIM(array)):
            raise ValidationError(
                f"fuse: the shapes {as_tuple(&layout.shape)} and {(<object>array).shape} do not broadcast"
            )
        if i >= count:
            region.values[i - count] = operand_of(
                array, conversion(storage_of(array), code_of(array), code_of(array))
            )
    for i in range(count):
        source = arrays[places[i]]
        bind_array(region, layout, code.results + i, array_in(source))
        if type(source) is Rolled:
            region.leaves[code.results + i].shifts = (<Rolled>source).shifts
    region.size = size_of(&layout.shape) > 0  # until `arrange` counts them
    return 0


cdef inline bint is_in_c_order(int ndim, const Py_ssize_t* strides) noexcept:
    cdef Py_ssize_t faster = 0
    cdef int axis
    for axis in range(ndim - 1, -1, -1):
        if 0 < labs(strides[axis]) < faster:
            return False
        faster = max(faster, labs(strides[axis]))
    return True


cdef int order_results(const Code* code, Layout* layout, object listing) except -1:
    """As NumPy would, one operation after another."""
    cdef int ndim = layout.shape.ndim, arrays = code.arrays - code.results, i, axis, count
    cdef bint usual = True
    for i in range(code.results, code.arrays):
        usual &= is_in_c_order(ndim, layout.strides[i])
    if usual:
        for i in range(code.results):
            for axis in range(ndim):
                layout.orders[i][axis] = ndim - 1 - axis
        return 0

    cdef list lineage = listing.lineage
    cdef Py_ssize_t number = arrays + code.values, row = ndim * sizeof(Py_ssize_t), source
    cdef Py_ssize_t[3][MAX_AXES] operands
    cdef int[MAX_AXES] order
    cdef Py_ssize_t* ranks = <Py_ssize_t*>take_scratch((number + len(lineage)) * row)  # for strides
    try:
        for i in range(number):
            for axis in range(ndim):
                ranks[i * ndim + axis] = layout.strides[code.results + i][axis] if i < arrays else 0
        for sources in lineage:
            count = 0
            for source in <tuple>sources:
                memcpy(operands[count], ranks + source * ndim, row)
                count += 1
            memory_order(ndim, count, &operands[0][0], order)
            for axis in range(ndim):
                ranks[number * ndim + order[axis]] = 0
                for i in range(count):
                    if operands[i][order[axis]]:
                        ranks[number * ndim + order[axis]] = axis + 1
            number += 1
        for i, (source, _) in enumerate(listing.results):
            memory_order(ndim, 1, ranks + source * ndim, layout.orders[i])
    finally:
        return_scratch(<char*>ranks)
    return 0


cdef int arrange(Region* region, const Layout* layout, const int* order, Py_ssize_t* imagined) except -1:
    """Put the axes in an order, and merge them. `imagined` gets a stride for each of the shape's.

    If it is NULL, the imagined strides are those of the first result, which is dense.
    """
    cdef const Code* code = region.code
    cdef Py_ssize_t extent, stride = 1 if imagined else region.leaves[0].operand.size
    cdef int ndim = layout.shape.ndim, i, axis, leaf, last
    cdef bint even, rolled, was_rolled = False
    cdef Leaf* own
    region.ndim, region.size = 0, 1
    for i in range(ndim):
        axis, last = order[i], region.ndim - 1
        extent = layout.shape.extent[axis]
        if extent == 1:
            continue
        even, rolled = last >= 0, False
        for leaf in range(code.arrays):
            own = &region.leaves[leaf]
            own.stride[last + 1] = layout.strides[leaf][axis]
            even = even and own.stride[last + 1] == own.stride[last] * region.extent[last]
            rolled |= own.shifts != NULL and own.shifts[ndim - 1 - axis] != 0
        if even and not rolled and not was_rolled:
            region.extent[last] *= extent
        else:
            stride += region.imagined[last] if imagined and last >= 0 else 0
            region.extent[last + 1], region.imagined[last + 1] = extent, stride
            region.from_last[last + 1] = ndim - 1 - axis
            region.ndim += 1
        if <double>stride * extent >= 1LL << 58:
            raise ValidationError(
                f"fuse: an expression of shape {as_tuple(&layout.shape)} is too large to address"
            )
        if imagined:
            imagined[axis] = stride
        stride, was_rolled = stride * extent, rolled
        region.size *= extent
    return 0
