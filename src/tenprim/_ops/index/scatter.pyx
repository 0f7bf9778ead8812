"""scatter, scatter_into and put_along_axis."""

cimport numpy as cnp
from libc.math cimport INFINITY, isfinite

from tenprim._kernels.abi.moves cimport PLAIN_TERMS
from tenprim._ops.copies cimport copy_as, copy_into, is_readable, readable
from tenprim._ops.index.engine cimport (
    ACTIONS, ADD, GATHER, KEEP_LARGER, KEEP_SMALLER, REPLACE, Action, keeps_errors, move,
)
from tenprim._ops.index.indices cimport (
    ELEMENTS, SLICES, Indexing, Picking, as_indices, as_one_axis, check_range, is_sparse, line_up,
    repays_a_copy,
)
from tenprim._ops.index.touched cimport may_be_crowded, redirect, room_for_touched
from tenprim._ops.map.numbers cimport number_array
from tenprim._ops.results cimport delivered, fact
from tenprim._ops.shapes cimport (
    Shape, as_tuple, broadcast_stride, broadcasts_to, set_shape, shape_of, size_of,
)
from tenprim._ops.staging cimport operand_of
from tenprim._runtime.arrays cimport as_output, axis_index, is_clean, share_elements, take_array
from tenprim._runtime.dtypes cimport (
    BOOL, INT64, code_of, computed_in, has_single_parts, is_complex, is_inexact, is_integer,
)
from tenprim._runtime.memory cimport new_array
from tenprim._runtime.tuning cimport FEWEST_UPDATES

from collections.abc import Sequence
from typing import Literal

import numpy as np

from tenprim._ops.integers import as_values
from tenprim._ops.rows import Fusion, moving
from tenprim._runtime.arguments import integers
from tenprim.errors import ArgumentTypeError, ValidationError
from tenprim.traits.operators import TypedFact
from tenprim.traits.tensor import ArrayLike, Tensor

cnp.import_array()

__all__ = ["put_along_axis", "scatter", "scatter_into"]

Mode = Literal["replace", "add", "max", "min"]

cdef dict ACTIONS_BY_MODE = {"replace": REPLACE, "add": ADD, "max": KEEP_LARGER, "min": KEEP_SMALLER}
cdef dict known_starts = {}


cdef Action action_of(object mode, cnp.ndarray like, str name) except ACTIONS:
    if not isinstance(mode, str) or mode not in ACTIONS_BY_MODE:
        raise ValidationError(f"{name}: mode is {mode!r}; expected 'replace', 'add', 'max' or 'min'")
    cdef Action action = ACTIONS_BY_MODE[mode]
    if action > ADD and is_complex(code_of(like)):
        raise ArgumentTypeError(f"{name}: mode {mode!r} cannot take {like.dtype}, which has no order")
    return action


cdef inline int working_code(cnp.ndarray like, Action action) noexcept:
    return code_of(like) if action == REPLACE else computed_in(code_of(like))


cdef int clear(cnp.ndarray x, Action action) except -1:
    """Fill x with what leaves any update as it is, or for REPLACE with 0."""
    cdef int code = code_of(x)
    key = code * ACTIONS + action
    if key not in known_starts:
        ends = [False, True] if code == BOOL else [-INFINITY, INFINITY]
        if is_integer(code):
            ends = [np.iinfo(x.dtype).min, np.iinfo(x.dtype).max]
        start = ends[action == KEEP_SMALLER] if action > ADD else 0
        if action == ADD and is_inexact(code):
            start = complex(-0.0, -0.0) if is_complex(code) else -0.0
        known_starts[key] = np.array(start, x.dtype)
    copy_into(x, <cnp.ndarray>known_starts[key])
    return 0


cdef cnp.ndarray private_copies(Action action, const Indexing* indexing, cnp.ndarray target, str name):
    """A crowded target gets as many whatever the thread count, so that threads can share its updates."""
    cdef double updates = size_of(&indexing.shape), crowd = updates / max(cnp.PyArray_SIZE(target), 1)
    if action == REPLACE or updates < FEWEST_UPDATES or crowd < 6 or not is_clean(target):
        return None
    if indexing.indexed_strides[0] and indexing.shape.extent[0] > 1:  # threads can take a slice each
        return None
    cdef Py_ssize_t[2] shape = [7 if crowd >= 256 else 3 if crowd >= 96 else 1, cnp.PyArray_SIZE(target)]
    cdef cnp.ndarray copies = new_array(2, shape, NULL, code_of(target), name)
    clear(copies, action)
    return copies


cdef int merge(Action action, cnp.ndarray target, cnp.ndarray copies, dict excess, str name) except -1:
    """The copies are updates of the one row that the target is."""
    cdef Indexing indexing
    cdef cnp.ndarray row = target.reshape(1, -1), zeros = np.zeros(len(copies), np.int64)
    line_up(&indexing, SLICES, row, zeros, 0, name)
    move(action, &indexing, copies, row, zeros, None, excess)
    return 0


cdef int settle(dict excess, cnp.ndarray target, cnp.ndarray copies) except -1:
    """Add the terms that were set aside, so that a sum overflows only if its answer does."""
    cdef size_t address
    cdef double total
    cdef bint single = has_single_parts(code_of(target))
    cdef dict terms = {}
    for address, term in excess.items():
        if copies is not None and address - <size_t>cnp.PyArray_DATA(copies) < <size_t>copies.nbytes:
            address = (address - <size_t>cnp.PyArray_DATA(copies)) % <size_t>target.nbytes
            address += <size_t>cnp.PyArray_DATA(target)
        terms[address] = terms.get(address, 0) + term
    for address, term in terms.items():
        total = (<float*>address)[0] if single else (<double*>address)[0]
        if isfinite(total):
            above, below = (<object>total).as_integer_ratio()
            try:
                total = (above + term * below) / below
            except OverflowError:
                total = INFINITY if term > 0 else -INFINITY
        if single:
            (<float*>address)[0] = <float>total
        else:
            (<double*>address)[0] = total
    return 0


cdef cnp.ndarray as_updates(Action action, cnp.ndarray values, const Indexing* indexing, int code, str name):
    """The values as the kernels like them: in the target's dtype, and with contiguous rows."""
    cdef Shape shape
    cdef int last = indexing.shape.ndim - 1
    cdef cnp.ndarray widened
    if not broadcasts_to(values, &indexing.shape):
        raise ValidationError(
            f"{name}: values has shape {(<object>values).shape}, "
            f"which does not broadcast to {as_tuple(&indexing.shape)}"
        )
    cdef bint varies = broadcast_stride(values, cnp.PyArray_NDIM(values) - 1) != 0
    if varies and repays_a_copy(values, indexing, action == REPLACE):
        return copy_as(values, code, False, name)
    if varies or action == REPLACE or last < 1 or indexing.index_strides[last]:
        return readable(values, code, name)
    shape_of(values, &shape)
    shape.ndim = max(shape.ndim, 1)
    shape.extent[shape.ndim - 1] = indexing.shape.extent[last]
    widened = new_array(shape.ndim, shape.extent, NULL, code, name)
    copy_into(widened, values)
    return widened


cdef int combine(
    Action action, const Indexing* indexing, cnp.ndarray target, cnp.ndarray indices, cnp.ndarray updates,
    str name,
) except -1:
    """For updates that are stored as the target is."""
    cdef cnp.ndarray copies = private_copies(action, indexing, target, name)
    cdef dict excess = {}
    if not move(action, indexing, updates, target, indices, copies, excess):
        check_range(indices, indexing.extent, name)
    if copies is not None:
        merge(action, target, copies, excess, name)
    if excess:
        settle(excess, target, copies)
    return 0


cdef int combine_aside(
    Action action, const Indexing* indexing, cnp.ndarray target, cnp.ndarray indices, cnp.ndarray updates,
    str name,
) except -1:
    """Gather the places that are touched, update those in the updates' dtype, and put them back."""
    cdef Indexing aside = indexing[0]
    cdef cnp.ndarray touched = room_for_touched(indexing, code_of(target), name).view(target.dtype)
    if not move(GATHER, indexing, touched, target, indices, None, None):
        check_range(indices, indexing.extent, name)
    cdef cnp.ndarray working = readable(touched, code_of(updates), name)
    cdef cnp.ndarray slots = redirect(&aside, indices, working, name)
    combine(action, &aside, working, slots, updates, name)
    if working is not touched:
        copy_into(touched, working)
    move(REPLACE, indexing, touched, target, indices, None, None)
    return 0


cdef int update(
    Action action, Picking picking, cnp.ndarray target, int axis, cnp.ndarray indices, cnp.ndarray values,
    str name,
) except -1:
    """Only updates that are many, for the size of the target, may cost a pass over it."""
    cdef Indexing indexing
    line_up(&indexing, picking, target, indices, axis, name)
    cdef int code = working_code(target, action)
    cdef cnp.ndarray updates = as_updates(action, values, &indexing, code, name), working
    cdef double moves = size_of(&indexing.shape)
    cdef Py_ssize_t size = cnp.PyArray_SIZE(target)
    if not moves or not size:
        return check_range(indices, indexing.extent, name)
    cdef bint converts = action != REPLACE and not is_readable(target, code)
    if keeps_errors(action, &indexing, code) and not converts and 2 * moves <= size:
        if not may_be_crowded(&indexing, indices, name):
            indexing.terms = PLAIN_TERMS
    cdef bint compensates = keeps_errors(action, &indexing, code)
    if (converts or compensates) and is_sparse(size, moves, cnp.PyArray_SIZE(indices)):
        return combine_aside(action, &indexing, target, indices, updates, name)
    cdef bint mostly_gaps = operand_of(target, NULL).length > 2 * cnp.PyArray_NBYTES(target)
    if converts or compensates and mostly_gaps or repays_a_copy(target, &indexing, action == REPLACE):
        working = copy_as(target, code, False, name)
        update(action, picking, working, axis, indices, updates, name)
        copy_into(target, working)
        return 0
    if not cnp.PyArray_ISNOTSWAPPED(target):
        updates = copy_as(updates.view(target.dtype), code, True, name)
    return combine(action, &indexing, target, indices, updates, name)


cdef int check_scatter(shape, cnp.ndarray updates, axis, mode, Shape* lengths, Action* action) except -1:
    """Returns the axis."""
    action[0] = action_of(mode, updates, "scatter")
    set_shape(lengths, integers(shape, "scatter", "shape"), "scatter")
    return axis_index(axis, lengths.ndim, "scatter")


def _infer_scatter(shape, values, axis, mode):
    cdef Shape lengths
    cdef Action action
    updates = take_array(values, "scatter", "values")
    check_scatter(shape, updates, axis, mode, &lengths, &action)
    return fact(&lengths, code_of(updates))


@moving("indexing", "indices values", _infer_scatter, "", "x.shape, rows, x", raises=True)
def scatter(
    shape: Sequence[int], indices: ArrayLike, values: ArrayLike, *, axis: int = 0, mode: Mode = "replace",
    out: Tensor | None = None,
) -> Tensor:
    """The inverse of `take`: a new array with `values` at `indices` along an axis.

    Parameters
    ----------
    shape : sequence of int
        The result's shape.
    indices : array_like
        Integers, of any shape. A negative one counts from the end.
    values : array_like
        They broadcast to the shape that `take` would give.
    axis : int, default 0
        The axis that the indices count along.
    mode : {"replace", "add", "max", "min"}, default "replace"
        How values meet in a cell. In "replace", the last in C order wins.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.

    Returns
    -------
    ndarray
        In the dtype of `values`. A cell that no index names is 0, but the dtype's lowest
        value in "max" and its highest in "min".

    Raises
    ------
    IndexRangeError
        If an index is out of range.
    AxisError
        If an axis is out of range.
    ArgumentTypeError
        If the indices are not integers, or "max" or "min" meets complex numbers.
    ValidationError
        If `values` does not broadcast, `mode` is unknown, or `out` does not fit.

    Examples
    --------
    >>> tp.scatter((3,), [0, 2, 0], [1, 2, 4], mode="add")
    array([5, 0, 2])
    """
    cdef str name = "scatter"
    cdef Shape lengths
    cdef cnp.ndarray updates = take_array(values, name, "values")
    cdef Action action
    cdef int place = check_scatter(shape, updates, axis, mode, &lengths, &action)
    cdef cnp.ndarray chosen = as_indices(indices, lengths.extent[place], name)
    cdef cnp.ndarray result = new_array(lengths.ndim, lengths.extent, NULL, code_of(updates), name)
    clear(result, REPLACE if action == ADD else action)
    update(action, SLICES, result, place, chosen, updates, name)
    return delivered(result, out, name)


cdef cnp.ndarray values_for(cnp.ndarray target, object values, str name):
    """A Python number takes the target's dtype, if that is of its kind or a wider one."""
    cdef int code = code_of(target)
    kind = type(values)
    if (kind is int and code != BOOL) or (kind is float and is_inexact(code)) or (
        kind is complex and is_complex(code)
    ):
        return number_array(name, "values", values, code)
    if type(values) in (list, tuple):
        values = as_values(values, target.dtype, name, "values")
    cdef cnp.ndarray updates = take_array(values, name, "values")
    if code_of(updates) != code and not np.can_cast(updates.dtype, target.dtype, "same_kind"):
        raise ArgumentTypeError(
            f"{name}: values has dtype {updates.dtype}, which a {target.dtype} target cannot hold"
        )
    return updates


cdef int update_in_place(
    str name, Picking picking, object target, object indices, object values, object axis, object mode
) except -1:
    cdef cnp.ndarray array = as_output(target, name, "target"), lines = array
    cdef Action action = action_of(mode, array, name)
    cdef cnp.ndarray updates = values_for(array, values, name)
    cdef int place = 0 if axis is None else axis_index(axis, cnp.PyArray_NDIM(array), name)
    cdef Py_ssize_t extent = cnp.PyArray_SIZE(array) if axis is None else cnp.PyArray_DIM(array, place)
    cdef cnp.ndarray chosen = as_indices(indices, extent, name)
    check_range(chosen, extent, name)
    if share_elements(array, chosen):
        chosen = copy_as(chosen, INT64, True, name)
    if share_elements(array, updates):
        updates = copy_as(updates, code_of(updates), False, name)
    if axis is None:
        lines, chosen = as_one_axis(array, 0, cnp.PyArray_NDIM(array), chosen, name)
    update(action, picking, lines, place, chosen, updates, name)
    if axis is None and cnp.PyArray_CHKFLAGS(lines, cnp.NPY_ARRAY_OWNDATA):
        copy_into(array, lines.reshape((<object>array).shape))
    return 0


def _infer_update(name, target, values, mode):
    array = take_array(target, name, "target")
    action_of(mode, array, name)
    values_for(array, values, name)
    return TypedFact(array.dtype, (<object>array).shape)


def _update(stands_for, sample):
    tensors = "target indices values"
    return moving("indexing", tensors, _infer_update, stands_for, sample, fusion=Fusion.UPDATE, raises=True)


@_update("", "target, rows, x, mode='add'")
def scatter_into(
    target: Tensor, indices: ArrayLike, values: ArrayLike, *, axis: int = 0, mode: Mode = "replace",
) -> None:
    """As `scatter`, but in place, and combining with what `target` holds.

    Parameters
    ----------
    target : ndarray
        The array to update. It is left as it was if the call raises.
    indices : array_like
        Integers, of any shape. A negative one counts from the end.
    values : array_like
        They broadcast to the shape that `take` would give.
    axis : int, default 0
        The axis that the indices count along.
    mode : {"replace", "add", "max", "min"}, default "replace"
        How values meet in a cell. In "replace", the last in C order wins.

    Raises
    ------
    IndexRangeError
        If an index is out of range.
    AxisError
        If an axis is out of range.
    ArgumentTypeError
        If the indices are not integers, `target` cannot hold `values` by the rule
        "same_kind", or "max" or "min" meets complex numbers.
    ValidationError
        If `target` is read-only, `values` does not broadcast, or `mode` is unknown.

    Examples
    --------
    >>> counts = np.array([10, 10, 10])
    >>> tp.scatter_into(counts, [0, 2, 0], 1, mode="add")
    >>> counts
    array([12, 10, 11])
    """
    update_in_place("scatter_into", SLICES, target, indices, values, axis, mode)


@_update("numpy.put_along_axis", "target, places, x, 1")
def put_along_axis(
    target: Tensor, indices: ArrayLike, values: ArrayLike, axis: int | None, *, mode: Mode = "replace",
) -> None:
    """The inverse of `take_along_axis`, in place.

    Parameters
    ----------
    target : ndarray
        The array to update. It is left as it was if the call raises.
    indices : array_like
        Integers, as for `take_along_axis`.
    values : array_like
        They broadcast to the shape that `take_along_axis` would give.
    axis : int or None
        With None, indices are 1-D, and count through all of `target` in C order.
    mode : {"replace", "add", "max", "min"}, default "replace"
        How values meet in a cell. In "replace", the last in C order wins.

    Raises
    ------
    IndexRangeError
        If an index is out of range, or the shape of `indices` does not fit.
    AxisError
        If an axis is out of range.
    ArgumentTypeError
        If the indices are not integers, `target` cannot hold `values` by the rule
        "same_kind", or "max" or "min" meets complex numbers.
    ValidationError
        If `target` is read-only, `values` does not broadcast, or `mode` is unknown.
    """
    update_in_place("put_along_axis", ELEMENTS, target, indices, values, axis, mode)
