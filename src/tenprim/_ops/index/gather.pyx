"""take and take_along_axis."""

cimport numpy as cnp

from tenprim._ops.index.engine cimport GATHER, move
from tenprim._ops.index.indices cimport *
from tenprim._ops.map.dispatch cimport copy_as
from tenprim._ops.results cimport delivered
from tenprim._ops.shapes cimport as_tuple
from tenprim._runtime.arrays cimport axis_index, take_array
from tenprim._runtime.dtypes cimport code_of
from tenprim._runtime.memory cimport new_array
from tenprim._runtime.recording cimport answer, hand_over, is_recorded

from tenprim._ops.layout.views import reshaped

cnp.import_array()

__all__ = ["take", "take_along_axis"]


cdef object gather(str name, Picking picking, cnp.ndarray x, object given, object axis, object out):
    """The result is made aside, since an index may turn out to be bad."""
    cdef Indexing indexing
    if axis is None or cnp.PyArray_NDIM(x) == 0:
        x, axis = reshaped(x, (-1,)), 0 if axis is None else axis
    cdef int place = axis_index(axis, cnp.PyArray_NDIM(x), name)
    cdef cnp.ndarray indices = as_indices(given, cnp.PyArray_DIM(x, place), name)
    line_up(&indexing, picking, x, indices, place, name)
    if out is not None:
        answer(out, as_tuple(&indexing.shape), x.dtype)
    cdef cnp.ndarray result = new_array(indexing.shape.ndim, indexing.shape.extent, NULL, code_of(x), name)
    if repays_a_copy(x, &indexing, True):
        x = copy_as(x, code_of(x), False, name)
        line_up(&indexing, picking, x, indices, place, name)
    if not move(GATHER, &indexing, result, x, indices, None, None) or not cnp.PyArray_SIZE(result):
        check_range(indices, indexing.extent, name)
    if not cnp.PyArray_ISNOTSWAPPED(x):
        result = copy_as(result.view(x.dtype), code_of(x), True, name)
    return delivered(result, out, name)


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
