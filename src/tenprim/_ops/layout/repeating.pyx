"""tile, repeat and roll: results that are a few broadcast or shifted copies."""

cimport numpy as cnp

from tenprim._ops.copies cimport add_copied_axis, start_copy
from tenprim._ops.index.indices cimport take_integers
from tenprim._ops.layout.uneven cimport repeat_unevenly, uneven_fact
from tenprim._ops.map.engine cimport MapJob, run_map
from tenprim._ops.results cimport delivered, fact, is_transposed, result_for
from tenprim._ops.shapes cimport Shape, broadcast_stride, set_shape, shape_of
from tenprim._ops.tiling cimport MAX_AXES
from tenprim._runtime.arrays cimport axis_index, take_array
from tenprim._runtime.dtypes cimport code_of, is_inexact

from collections.abc import Sequence

from tenprim._ops.layout.views import reshaped
from tenprim._ops.rows import like, moving
from tenprim._runtime.arguments import integers
from tenprim.errors import ArgumentTypeError, ValidationError
from tenprim.traits.tensor import ArrayLike, Axes, Tensor

cnp.import_array()

__all__ = ["repeat", "roll", "tile"]


cdef list repeated_shape(cnp.ndarray array, list counts, Shape* shape, str name):
    """Returns the array's own lengths, with a 1 for each new axis."""
    cdef list lengths = [1] * (len(counts) - cnp.PyArray_NDIM(array)) + list((<object>array).shape)
    set_shape(shape, [lengths[i] * counts[i] for i in range(len(counts))], name)
    return lengths


cdef object repeated_fact(cnp.ndarray array, list counts, str name):
    cdef Shape shape
    repeated_shape(array, counts, &shape, name)
    return fact(&shape, code_of(array))


cdef object repeated(cnp.ndarray array, list counts, bint whole, object out, str name):
    """Repeat each axis by its count: as a whole, or slice by slice. Extra counts make new first axes."""
    cdef MapJob job
    cdef Shape shape
    cdef int missing = len(counts) - cnp.PyArray_NDIM(array), i
    cdef list lengths = repeated_shape(array, counts, &shape, name)
    cdef Py_ssize_t length, count, stride, own
    cdef cnp.ndarray result = result_for(out, &shape, code_of(array), False, (array,), name)
    if cnp.PyArray_SIZE(result):
        start_copy(&job, result, array, -1)
        for i in range(shape.ndim - 1, -1, -1):
            length, count, stride = lengths[i], counts[i], cnp.PyArray_STRIDE(result, i)
            own = broadcast_stride(array, i - missing)
            add_copied_axis(&job, length, stride if whole else stride * count, own)
            add_copied_axis(&job, count, stride * length if whole else stride, 0)
        run_map(&job)
    return delivered(result, out, name)


cdef list tile_counts(cnp.ndarray array, object reps):
    cdef list counts = list(integers(reps, "tile", "reps"))
    if any([count < 0 for count in counts]):
        raise ValidationError(f"tile: reps is {reps}; expected no negative count")
    return [1] * (cnp.PyArray_NDIM(array) - len(counts)) + counts


def _infer_tile(A, reps):
    array = take_array(A, "tile", "A")
    return repeated_fact(array, tile_counts(array, reps), "tile")


@moving("layout", "A", _infer_tile, "numpy.tile", "x, 2")
def tile(A: ArrayLike, reps: int | Sequence[int], *, out: Tensor | None = None) -> Tensor:
    """The whole of `A`, repeated along each axis.

    Parameters
    ----------
    A : array_like
        The values.
    reps : int or sequence of int
        The counts, lined up with the last axes. Extra ones make new first axes.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.

    Returns
    -------
    ndarray
        A new array.

    Raises
    ------
    ValidationError
        If a count is negative, or `out` does not fit.
    """
    array = take_array(A, "tile", "A")
    return repeated(array, tile_counts(array, reps), True, out, "tile")


cdef tuple check_repeat(a, repeats, axis):
    """The array, and a list of counts by axis, or else an array of them by slice and the axis for those."""
    cdef cnp.ndarray array = take_array(a, "repeat", "a"), given
    cdef int ndim = cnp.PyArray_NDIM(array)
    cdef int along = 0 if axis is None else axis_index(axis, max(ndim, 1), "repeat")
    cdef bint flat = axis is None or ndim == 0
    cdef Py_ssize_t length = cnp.PyArray_SIZE(array) if flat else cnp.PyArray_DIM(array, along)
    if type(repeats) is not int:
        given = take_integers(repeats, "repeat", "repeats")
        if cnp.PyArray_SIZE(given) and is_inexact(code_of(given)):
            raise ArgumentTypeError(f"repeat: repeats has dtype {given.dtype}; expected integers")
        if cnp.PyArray_NDIM(given) > 1 or cnp.PyArray_SIZE(given) not in (1, length):
            raise ValidationError(f"repeat: repeats is {given}; expected 1 or {length} counts")
        if cnp.PyArray_SIZE(given) != 1:
            return array, given, -1 if flat else along
        repeats = int(given.item())
    if repeats < 0:
        raise ValidationError(f"repeat: repeats is {repeats}; expected none negative")
    if flat:
        array = reshaped(array, (-1,))
    cdef list counts = [1] * cnp.PyArray_NDIM(array)
    counts[along] = repeats
    return array, counts, None


def _infer_repeat(a, repeats, axis):
    array, counts, along = check_repeat(a, repeats, axis)
    return repeated_fact(array, counts, "repeat") if along is None else uneven_fact(array, counts, along)


@moving("layout", "a", _infer_repeat, "numpy.repeat numpy.ndarray.repeat", "x, 2, 1")
def repeat(a: ArrayLike, repeats: ArrayLike, axis: int | None = None, *, out: Tensor | None = None) -> Tensor:
    """Each slice along an axis, repeated where it stands.

    Parameters
    ----------
    a : array_like
        The values.
    repeats : int or array_like
        One count for all slices, or one for each.
    axis : int, optional
        By default `a` is flattened first.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.

    Returns
    -------
    ndarray
        A new array.

    Raises
    ------
    AxisError
        If an axis is out of range.
    ArgumentTypeError
        If the counts are not integers.
    ValidationError
        If a count is negative, there is not one for each slice, or `out` does not fit.
    """
    array, counts, along = check_repeat(a, repeats, axis)
    if along is None:
        return repeated(array, counts, False, out, "repeat")
    return delivered(repeat_unevenly(array, counts, along, out), out, "repeat")


cdef int copy_rolled(cnp.ndarray target, cnp.ndarray source, const Py_ssize_t* shifts) except -1:
    """One copy for each choice, along every shifted axis, between what wraps round and what does not."""
    cdef MapJob job
    cdef Py_ssize_t corners = 1, corner, length
    cdef int ndim = cnp.PyArray_NDIM(source), i
    for i in range(ndim):
        corners <<= shifts[i] != 0
    for corner in range(corners):
        start_copy(&job, target, source, -1)
        for i in range(ndim - 1, -1, -1):
            length = cnp.PyArray_DIM(source, i) - shifts[i]
            if shifts[i] and corner & 1:
                job.operands[1].origin += length * cnp.PyArray_STRIDE(source, i)
                length = shifts[i]
            else:
                job.operands[0].origin += shifts[i] * cnp.PyArray_STRIDE(target, i)
            corner >>= shifts[i] != 0
            add_copied_axis(&job, length, cnp.PyArray_STRIDE(target, i), cnp.PyArray_STRIDE(source, i))
        run_map(&job)
    return 0


cdef int find_shifts(cnp.ndarray array, shift, axis, Py_ssize_t* totals) except -1:
    """One for each axis, or with no axis, for the flattened array."""
    cdef tuple shifts = integers(shift, "roll", "shift")
    cdef tuple axes = (0,) if axis is None else integers(axis, "roll", "axis")
    cdef int ndim = 1 if axis is None else cnp.PyArray_NDIM(array), along
    cdef Py_ssize_t i, length
    if len(shifts) != len(axes) and 1 not in (len(shifts), len(axes)):
        raise ValidationError(f"roll: shift is {shift} and axis is {axis}; expected as many of each")
    for along in range(ndim):
        totals[along] = 0
    for i in range(max(len(shifts), len(axes)) if shifts and axes else 0):
        along = axis_index(axes[i % len(axes)], ndim, "roll")
        length = cnp.PyArray_SIZE(array) if axis is None else cnp.PyArray_DIM(array, along)
        totals[along] = (shifts[i % len(shifts)] + totals[along]) % max(length, 1)
    return 0


def _infer_roll(a, shift, axis):
    cdef Py_ssize_t[MAX_AXES] totals
    array = take_array(a, "roll", "a")
    find_shifts(array, shift, axis, totals)
    return like(array)


@moving("layout", "a", _infer_roll, "numpy.roll", "x, 3, 1")
def roll(a: ArrayLike, shift: int | Sequence[int], axis: Axes = None, *, out: Tensor | None = None) -> Tensor:
    """Elements moved along some axes; those that fall off the end come round to the start.

    Parameters
    ----------
    a : array_like
        The values.
    shift : int or sequence of int
        How far to move: one distance, or one for each of `axis`.
    axis : int or tuple of int, optional
        By default, elements move through all of `a` in C order.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.

    Returns
    -------
    ndarray
        A new array, with the shape of `a`.

    Raises
    ------
    AxisError
        If an axis is out of range.
    ValidationError
        If `shift` and `axis` do not pair up, or `out` does not fit.
    """
    cdef cnp.ndarray array = take_array(a, "roll", "a")
    cdef Py_ssize_t[MAX_AXES] totals
    cdef Shape shape
    find_shifts(array, shift, axis, totals)
    shape_of(array, &shape)
    cdef bint transposed = axis is not None and is_transposed(array)
    cdef cnp.ndarray result = result_for(out, &shape, code_of(array), transposed, (array,), "roll")
    if cnp.PyArray_SIZE(result) and axis is None:
        copy_rolled(result.reshape(-1), reshaped(array, (-1,)), totals)
    elif cnp.PyArray_SIZE(result):
        copy_rolled(result, array, totals)
    return delivered(result, out, "roll")
