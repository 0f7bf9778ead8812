"""take and take_along_axis."""

cimport numpy as cnp

from tenprim._ops.index.engine cimport GATHER, move
from tenprim._ops.index.flat cimport as_one_axis
from tenprim._ops.index.indices cimport (
    ELEMENTS, SLICES, Indexing, as_indices, check_range, line_up, repays_a_copy,
)
from tenprim._ops.map.dispatch cimport copy_as
from tenprim._ops.results cimport delivered
from tenprim._ops.shapes cimport as_tuple, size_of
from tenprim._runtime.arrays cimport axis_index, take_array
from tenprim._runtime.dtypes cimport code_of
from tenprim._runtime.memory cimport new_array
from tenprim._runtime.recording cimport answer, hand_over, is_recorded

cnp.import_array()

__all__ = ["take", "take_along_axis"]


cdef cnp.ndarray gathered(
    str name, Picking picking, cnp.ndarray x, cnp.ndarray indices, int axis, object out, bint flat
):
    """The result is made aside, since an index may turn out to be bad. If `flat`, it has one axis."""
    cdef Indexing indexing
    line_up(&indexing, picking, x, indices, axis, name)
    if out is not None:
        answer(out, as_tuple(&indexing.shape), x.dtype)
    cdef Py_ssize_t size = <Py_ssize_t>size_of(&indexing.shape) if flat else 0
    cdef Py_ssize_t* lengths = &size if flat else &indexing.shape.extent[0]
    cdef cnp.ndarray result = new_array(1 if flat else indexing.shape.ndim, lengths, NULL, code_of(x), name)
    cdef cnp.ndarray dense = result.reshape(as_tuple(&indexing.shape)) if flat else result
    if repays_a_copy(x, &indexing, True):
        x = copy_as(x, code_of(x), False, name)
        line_up(&indexing, picking, x, indices, axis, name)
    if not move(GATHER, &indexing, dense, x, indices, None, None) or not cnp.PyArray_SIZE(result):
        check_range(indices, indexing.extent, name)
    return result if cnp.PyArray_ISNOTSWAPPED(x) else copy_as(result.view(x.dtype), code_of(x), True, name)


cdef object gather(str name, Picking picking, cnp.ndarray x, object given, object axis, object out):
    cdef int ndim = cnp.PyArray_NDIM(x), place = 0 if axis is None else axis_index(axis, max(ndim, 1), name)
    cdef bint flat = axis is None or ndim == 0
    cdef Py_ssize_t extent = cnp.PyArray_SIZE(x) if flat else cnp.PyArray_DIM(x, place)
    cdef cnp.ndarray indices = as_indices(given, extent, name)
    if flat and ndim != 1:
        x, indices = as_one_axis(x, 0, ndim, indices, name)
    return delivered(gathered(name, picking, x, indices, place, out, False), out, name)


def take(a, indices, axis=None, out=None):
    """The slices of a at these indices along `axis`, or with no axis, its elements in C order."""
    if is_recorded(a) or is_recorded(indices) or is_recorded(out):
        return hand_over(take, (a, indices, axis), {"out": out})
    return gather("take", SLICES, take_array(a, "take", "a"), indices, axis, out)


def take_along_axis(arr, indices, axis=-1, *, out=None):
    """From each line of arr along `axis`, the elements that the matching line of indices names."""
    if is_recorded(arr) or is_recorded(indices) or is_recorded(out):
        return hand_over(take_along_axis, (arr, indices, axis), {"out": out})
    return gather("take_along_axis", ELEMENTS, take_array(arr, "take_along_axis", "arr"), indices, axis, out)
