"""take and take_along_axis."""

cimport numpy as cnp

from tenprim._ops.copies cimport copy_as
from tenprim._ops.index.engine cimport GATHER, move
from tenprim._ops.index.indices cimport (
    ELEMENTS, SLICES, Indexing, as_indices, as_one_axis, check_range, line_up, repays_a_copy,
)
from tenprim._ops.results cimport delivered, fact
from tenprim._ops.shapes cimport as_tuple, size_of
from tenprim._runtime.arrays cimport axis_index, take_array
from tenprim._runtime.dtypes cimport code_of
from tenprim._runtime.memory cimport new_array

from tenprim._ops.rows import moving
from tenprim.traits.tensor import ArrayLike, Tensor

cnp.import_array()

__all__ = ["take", "take_along_axis"]


cdef cnp.ndarray gathered(
    str name, Picking picking, cnp.ndarray x, cnp.ndarray indices, int axis, bint flat
):
    """The result is made aside, since an index may turn out to be bad. If `flat`, it has one axis."""
    cdef Indexing indexing
    line_up(&indexing, picking, x, indices, axis, name)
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


cdef tuple checked(str name, cnp.ndarray x, object given, object axis):
    """x, the indices, and the axis that they pick along."""
    cdef int ndim = cnp.PyArray_NDIM(x), place = 0 if axis is None else axis_index(axis, max(ndim, 1), name)
    cdef bint flat = axis is None or ndim == 0
    cdef Py_ssize_t extent = cnp.PyArray_SIZE(x) if flat else cnp.PyArray_DIM(x, place)
    cdef cnp.ndarray indices = as_indices(given, extent, name)
    if flat and ndim != 1:
        x, indices = as_one_axis(x, 0, ndim, indices, name)
    return x, indices, place


cdef object infer(str name, Picking picking, x, given, axis):
    cdef Indexing indexing
    x, indices, place = checked(name, take_array(x, name, "the array"), given, axis)
    line_up(&indexing, picking, x, indices, place, name)
    return fact(&indexing.shape, code_of(x))


cdef object gather(str name, Picking picking, cnp.ndarray x, object given, object axis, object out):
    x, indices, place = checked(name, x, given, axis)
    return delivered(gathered(name, picking, x, indices, place, False), out, name)


@moving(
    "indexing", "a indices", lambda name, a, indices, axis: infer(name, SLICES, a, indices, axis),
    "numpy.take numpy.ndarray.take", "x, rows, 0", "x, rows, 1", raises=True,
)
def take(a: ArrayLike, indices: ArrayLike, axis: int | None = None, out: Tensor | None = None) -> Tensor:
    """The slices of `a` at some indices along an axis.

    Parameters
    ----------
    a : array_like
        The values.
    indices : array_like
        Integers, of any shape. A negative one counts from the end.
    axis : int, optional
        By default, indices count through all of `a` in C order.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.

    Returns
    -------
    ndarray
        With the axes of `indices` in place of `axis`.

    Raises
    ------
    IndexRangeError
        If an index is out of range.
    AxisError
        If an axis is out of range.
    ArgumentTypeError
        If the indices are not integers.
    """
    return gather("take", SLICES, take_array(a, "take", "a"), indices, axis, out)


@moving(
    "indexing", "arr indices", lambda name, arr, indices, axis: infer(name, ELEMENTS, arr, indices, axis),
    "numpy.take_along_axis", "x, places, 1", raises=True,
)
def take_along_axis(
    arr: ArrayLike, indices: ArrayLike, axis: int | None = -1, *, out: Tensor | None = None,
) -> Tensor:
    """From each line of `arr` along an axis, the elements that its line of `indices` names.

    Parameters
    ----------
    arr : array_like
        The values.
    indices : array_like
        Integers, with as many axes as `arr`. All but `axis` broadcast with it. A negative
        index counts from the end.
    axis : int or None, default -1
        With None, indices are 1-D, and count through all of `arr` in C order.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.

    Returns
    -------
    ndarray
        With the broadcast shape, and the length of `indices` along `axis`.

    Raises
    ------
    IndexRangeError
        If an index is out of range, or the shape of `indices` does not fit.
    AxisError
        If an axis is out of range.
    ArgumentTypeError
        If the indices are not integers.
    """
    return gather("take_along_axis", ELEMENTS, take_array(arr, "take_along_axis", "arr"), indices, axis, out)
