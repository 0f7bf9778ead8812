"""scatter, scatter_into and put_along_axis.

The repeats among a few indices into a large target are found at a cost that the target does not set.
Indices can repeat only along the *shared* axes of an Indexing, which the target does not have. The
indices along those, in C order, make a line, and each line is hashed by itself.
"""

cimport numpy as cnp
from libc.math cimport INFINITY, isfinite
from libc.stdint cimport int64_t, uint64_t, uint8_t
from libc.string cimport memset

from tenprim._kernels.abi.moves cimport PLAIN_TERMS
from tenprim._ops.copies cimport copy_as, copy_into, empty_like, is_readable, readable
from tenprim._ops.index.engine cimport (
    ACTIONS, ADD, GATHER, KEEP_LARGER, KEEP_SMALLER, REPLACE, Action, keeps_errors, move,
)
from tenprim._ops.index.indices cimport (
    ELEMENTS, SLICES, Indexing, Picking, as_indices, as_one_axis, check_range, is_sparse, line_up,
    repays_a_copy,
)
from tenprim._ops.map.numbers cimport number_array
from tenprim._ops.results cimport delivered, fact
from tenprim._ops.shapes cimport (
    Shape, as_tuple, broadcast_stride, broadcasts_to, set_shape, shape_of, size_of,
)
from tenprim._ops.staging cimport operand_of
from tenprim._ops.tiling cimport MAX_AXES, round_up
from tenprim._runtime.arrays cimport as_output, axis_index, is_clean, share_elements, take_array
from tenprim._runtime.dtypes cimport (
    BOOL, INT64, code_of, computed_in, has_single_parts, is_complex, is_inexact, is_integer,
)
from tenprim._runtime.memory cimport new_array, new_view
from tenprim._runtime.team cimport Work, Worker, claim, run_tasks, team_size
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

cdef struct Hashing:
    const int64_t* lines
    int64_t* slots
    Py_ssize_t length  # of a line
    Py_ssize_t extent  # of the indexed axis
    size_t buckets  # a power of two
    bint crowded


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


cdef inline int64_t from_start(const Hashing* plan, int64_t index) noexcept nogil:
    return index + (plan.extent if index < 0 else 0)


cdef inline size_t bucket_of(const Hashing* plan, int64_t index) noexcept nogil:
    """Two rounds by the golden ratio, as one leaves clusters where indices have certain even steps."""
    cdef uint64_t mixed = <uint64_t>index * 0x9E3779B97F4A7C15ULL
    mixed = (mixed ^ mixed >> 32) * 0x9E3779B97F4A7C15ULL
    return (mixed ^ mixed >> 32) & (plan.buckets - 1)


cdef void count_repeats(Hashing* plan, Worker* worker) noexcept nogil:
    """Indices that share a bucket count as one, which errs on the safe side."""
    cdef Hashing own = plan[0]
    cdef uint8_t* counts = <uint8_t*>worker.scratch
    cdef Py_ssize_t line, i
    cdef size_t bucket
    while claim(worker, &line):
        memset(counts, 0, own.buckets)
        for i in range(line * own.length, (line + 1) * own.length):
            bucket = bucket_of(&own, from_start(&own, own.lines[i]))
            counts[bucket] += 1
            if counts[bucket] > PLAIN_TERMS:
                plan.crowded = True
                return


cdef void find_last_repeats(const Hashing* plan, Worker* worker) noexcept nogil:
    cdef Hashing own = plan[0]
    cdef int64_t* positions = <int64_t*>worker.scratch
    cdef const int64_t* indices
    cdef Py_ssize_t line, i, index
    cdef size_t bucket
    while claim(worker, &line):
        memset(positions, -1, 8 * own.buckets)
        indices = own.lines + line * own.length
        for i in range(own.length - 1, -1, -1):
            index = from_start(&own, indices[i])
            bucket = bucket_of(&own, index)
            while positions[bucket] >= 0 and from_start(&own, indices[positions[bucket]]) != index:
                bucket = (bucket + 1) & (own.buckets - 1)
            positions[bucket] = own.slots[line * own.length + i] = max(positions[bucket], i)


cdef inline bint is_shared(const Indexing* indexing, int axis) noexcept:
    return not indexing.indexed_strides[axis] and indexing.shape.extent[axis] > 1


cdef cnp.ndarray with_lines(
    const Indexing* indexing, const Shape* shape, bint first, int code, str operation
):
    """An array in C order, except that its shared axes lie together: the fastest of all, if `first`."""
    cdef int[MAX_AXES] order
    cdef int axis = shape.ndim - 1, placed = 0, other
    while axis >= 0 and not (first or is_shared(indexing, axis)):
        order[placed], placed, axis = axis, placed + 1, axis - 1
    for shared in (True, False):
        for other in range(axis, -1, -1):
            if is_shared(indexing, other) == shared:
                order[placed], placed = other, placed + 1
    return new_array(shape.ndim, shape.extent, order, code, operation)


cdef cnp.ndarray in_lines(const Indexing* indexing, cnp.ndarray indices, str operation):
    """A copy of the indices, with the indexing's axes, that holds one line after another."""
    cdef Shape shape = indexing.shape
    cdef int axis
    for axis in range(shape.ndim):
        if not (indexing.index_strides[axis] or is_shared(indexing, axis)):
            shape.extent[axis] = 1
    cdef cnp.ndarray lines = with_lines(indexing, &shape, True, INT64, operation)
    copy_into(lines, new_view(indices, shape.ndim, shape.extent, indexing.index_strides))
    return lines


cdef bint hash_lines(const Indexing* indexing, cnp.ndarray lines, cnp.ndarray slots) except -1:
    """Fill `slots` with the position of each index's last repeat. With none, say if a line is crowded."""
    cdef bint exact = slots is not None
    cdef Hashing plan
    plan.lines = <int64_t*>cnp.PyArray_BYTES(lines)
    plan.slots = <int64_t*>cnp.PyArray_BYTES(slots) if exact else NULL
    plan.length, plan.extent, plan.buckets, plan.crowded = indexing.terms, indexing.extent, 1, False
    # Probes stay short in a table that is half empty, and by chance two to a bucket hardly ever crowd it.
    while plan.buckets < <size_t>(2 * plan.length if exact else plan.length // 2):
        plan.buckets *= 2
    cdef double nanoseconds = (6.0 if exact else 1.5) * cnp.PyArray_SIZE(lines)
    cdef Work work = <Work>find_last_repeats if exact else <Work>count_repeats
    run_tasks(
        work, &plan, cnp.PyArray_SIZE(lines) // plan.length, team_size(nanoseconds), nanoseconds,
        round_up(plan.buckets * (8 if exact else 1), 128),
    )
    return plan.crowded


cdef bint may_be_crowded(const Indexing* indexing, cnp.ndarray indices, str operation) except -1:
    """False only if no place gets more than PLAIN_TERMS updates."""
    return hash_lines(indexing, in_lines(indexing, indices, operation), None)


cdef cnp.ndarray redirect(Indexing* indexing, cnp.ndarray indices, cnp.ndarray touched, str operation):
    """Aim an indexing at what it gathered, and return its new indices.

    All updates of a place go to the last copy of it, which is the one that wins when they are put back.
    """
    cdef cnp.ndarray lines = in_lines(indexing, indices, operation)
    cdef cnp.ndarray slots = empty_like(lines, INT64, True, operation)
    cdef int axis
    hash_lines(indexing, lines, slots)
    indexing.extent, indexing.stride = indexing.terms, cnp.PyArray_ITEMSIZE(touched)
    for axis in range(indexing.shape.ndim):
        indexing.index_strides[axis] = broadcast_stride(slots, axis)
        if is_shared(indexing, axis):
            indexing.stride = cnp.PyArray_STRIDE(touched, axis)
        else:
            indexing.indexed_strides[axis] = broadcast_stride(touched, axis)
    return slots


cdef int combine_aside(
    Action action, const Indexing* indexing, cnp.ndarray target, cnp.ndarray indices, cnp.ndarray updates,
    str name,
) except -1:
    """Gather the places that are touched, update those in the updates' dtype, and put them back."""
    cdef Indexing aside = indexing[0]
    # Its shared axes can be indexed as one.
    cdef cnp.ndarray touched = with_lines(indexing, &aside.shape, False, code_of(target), name)
    touched = touched.view(target.dtype)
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
