"""tile, repeat and roll: results that are a few broadcast or shifted copies.

repeat may also have a count for each slice. Those are added up by blocks, from which a thread finds where
any part of the result comes from. Its kernel takes C order, so any other array passes through a copy, a
slab at a time.
"""

cimport numpy as cnp
from libc.stdint cimport int64_t

from tenprim._kernels.abi.moves cimport RepeatKernel, Repeats
from tenprim._ops.copies cimport add_copied_axis, copy_as, copy_into, start_copy
from tenprim._ops.index.indices cimport take_integers
from tenprim._ops.map.engine cimport MapJob, run_map
from tenprim._ops.results cimport delivered, fact, is_transposed, result_for
from tenprim._ops.shapes cimport Shape, broadcast_stride, set_shape, shape_of
from tenprim._ops.tiling cimport MAX_AXES, ceil_div, round_up
from tenprim._runtime.arrays cimport axis_index, is_clean, take_array
from tenprim._runtime.dtypes cimport INT64, code_of, is_inexact
from tenprim._runtime.team cimport Work, Worker, claim, run_tasks, team_size
from tenprim._runtime.tuning cimport COUNTS_BLOCK, REPEATED_SLAB, TASKS_PER_THREAD

from collections.abc import Sequence

from tenprim._ops import kernels
from tenprim._ops.layout.views import reshaped
from tenprim._ops.reduce import functions as reductions
from tenprim._ops.rows import like, moving
from tenprim._runtime.arguments import integers
from tenprim.errors import ArgumentTypeError, ValidationError
from tenprim.traits.tensor import ArrayLike, Axes, Tensor

cnp.import_array()

__all__ = ["repeat", "roll", "tile"]

cdef enum:
    MOST_BLOCKS = 1024

cdef RepeatKernel repeat_kernel = NULL

cdef struct Plan:
    Repeats whole
    Py_ssize_t copies  # of slices, in all
    Py_ssize_t tasks
    Py_ssize_t block
    Py_ssize_t[MOST_BLOCKS + 1] starts  # in a line of the result


cdef list repeated_shape(cnp.ndarray array, list counts, Shape* shape, str name):
    """Returns the array's own lengths, with a 1 for each new axis."""
    cdef list lengths = [1] * (len(counts) - cnp.PyArray_NDIM(array)) + list((<object>array).shape)
    set_shape(shape, [lengths[i] * counts[i] for i in range(len(counts))], name)
    return lengths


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
    cdef Shape shape
    array = take_array(A, "tile", "A")
    repeated_shape(array, tile_counts(array, reps), &shape, "tile")
    return fact(&shape, code_of(array))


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


cdef void add_blocks(Plan* plan, Worker* worker) noexcept nogil:
    cdef const int64_t* counts = plan.whole.counts
    cdef Py_ssize_t block, i, total, signs
    while claim(worker, &block):
        total = signs = 0
        for i in range(block * plan.block, min((block + 1) * plan.block, plan.whole.length)):
            total += counts[i]
            signs |= total | counts[i]
        plan.starts[block + 1] = total if signs >= 0 else -1


cdef Py_ssize_t add_up(Plan* plan, cnp.ndarray counts) except -1:
    """For clean int64 counts."""
    cdef Py_ssize_t length = cnp.PyArray_SIZE(counts), block
    plan.whole.counts, plan.whole.length = <int64_t*>cnp.PyArray_DATA(counts), length
    plan.block = round_up(length // MOST_BLOCKS + 1, COUNTS_BLOCK)
    run_tasks(<Work>add_blocks, plan, ceil_div(length, plan.block), team_size(0.4 * length), 0.4 * length, 0)
    plan.whole.total = plan.starts[0] = 0
    for block in range(ceil_div(length, plan.block)):
        plan.whole.total += plan.starts[block + 1]
        if (plan.whole.total | plan.starts[block + 1]) < 0:
            raise OverflowError
        plan.starts[block + 1] = plan.whole.total
    return plan.whole.total


cdef void work(const Plan* plan, Worker* worker) noexcept nogil:
    cdef Py_ssize_t task, first, block
    cdef Repeats job
    while claim(worker, &task):
        job = plan.whole
        first = plan.copies * task // plan.tasks
        job.out_end = job.out + plan.copies * (task + 1) // plan.tasks * job.run
        job.made, block = first % job.total, 0
        while plan.starts[block + 1] <= job.made:
            block += 1
        job.at, job.made = block * plan.block, job.made - plan.starts[block]
        while job.at + 1 < job.length and job.counts[job.at] <= job.made:
            job.at, job.made = job.at + 1, job.made - job.counts[job.at]
        job.out += first * job.run
        job.source += (first // job.total * job.length + job.at) * job.run
        repeat_kernel(&job)


cdef Py_ssize_t write(Plan* plan, cnp.ndarray room, cnp.ndarray x, int axis) except -1:
    """Repeat a clean x by the counts last added up. Returns how many elements of `room` that filled."""
    global repeat_kernel
    cdef Repeats* job = &plan.whole
    cdef Py_ssize_t lines = cnp.PyArray_MultiplyList(cnp.PyArray_DIMS(x), axis), slices = lines * job.length
    if not repeat_kernel:
        repeat_kernel = <RepeatKernel><size_t>kernels.address("indexing", "repeat")
    job.out, job.source = cnp.PyArray_BYTES(room), cnp.PyArray_BYTES(x)
    job.source_end, job.run = job.source + cnp.PyArray_NBYTES(x), cnp.PyArray_NBYTES(x) // slices
    plan.copies = min(<size_t>(lines * job.total), <size_t>(cnp.PyArray_NBYTES(room) // job.run))
    cdef Py_ssize_t written = plan.copies * job.run
    cdef double nanoseconds = slices + written / 50.0
    cdef int threads = team_size(nanoseconds)
    plan.tasks = min(plan.copies, TASKS_PER_THREAD * threads if threads > 1 else 1)
    run_tasks(<Work>work, plan, plan.tasks, threads, nanoseconds, 0)
    return written // cnp.PyArray_ITEMSIZE(x)


cdef inline Py_ssize_t bytes_to_copy(cnp.ndarray x, int code, Py_ssize_t size) noexcept:
    return 0 if is_clean(x) and code_of(x) == code else cnp.PyArray_SIZE(x) * size


cdef inline cnp.ndarray cleaned(cnp.ndarray x, int code):
    return copy_as(x, code, False, "repeat") if bytes_to_copy(x, code, 1) else x


cdef cnp.ndarray write_slabs(Plan* plan, room, x, counts, int axis):
    """`counts` has the shape of x's axes from `axis` on, or of some. Returns the rest of the flat `room`."""
    cdef Py_ssize_t half = len(x) // 2, size = x.size
    if max(bytes_to_copy(x, code_of(x), x.itemsize), bytes_to_copy(counts, INT64, 8)) <= REPEATED_SLAB:
        counts = cleaned(counts, INT64)
        return room[write(plan, room, cleaned(x, code_of(x)), axis):] if add_up(plan, counts) else room
    if half:
        room = write_slabs(plan, room, x[:half], counts if axis else counts[:half], axis)
        return write_slabs(plan, room, x[half:], counts if axis else counts[half:], axis)
    if axis or counts.ndim > 1:
        return write_slabs(plan, room, x[0], counts if axis else counts[0], max(axis - 1, 0))
    copies = room[:max(int(counts[0]), 0) * size].reshape(-1, *x.shape[1:])  # of one large slice
    copy_into(copies[:1], x)
    copy_into(copies[1:], copies[:1])
    return room[copies.size:]


cdef cnp.ndarray checked_counts(Plan* plan, cnp.ndarray x, cnp.ndarray counts, int axis, Shape* shape):
    """Finds the shape. Counts that fit a slab come back clean, and added up."""
    cdef Py_ssize_t total, slab = REPEATED_SLAB // 8
    cdef cnp.ndarray given = counts
    try:
        if bytes_to_copy(counts, INT64, 8) <= REPEATED_SLAB:
            counts = cleaned(counts, INT64)
            total = add_up(plan, counts)
        else:
            slabs = [counts[start:start + slab] for start in range(0, len(counts), slab)]
            total = sum([add_up(plan, cleaned(part, INT64)) for part in slabs])
    except OverflowError:
        if reductions.min(given) < 0:
            raise ValidationError(f"repeat: repeats is {given}; expected none negative") from None
        raise ValidationError("repeat: the result is too large to address") from None
    shape_of(x, shape)
    shape.ndim = 1 if axis < 0 else shape.ndim
    shape.extent[max(axis, 0)] = total
    return counts


cdef cnp.ndarray repeat_unevenly(cnp.ndarray x, cnp.ndarray counts, int axis, object out):
    """There is a count for each slice along `axis`, or if that is -1, for each element."""
    cdef Plan plan
    cdef Shape shape
    counts = checked_counts(&plan, x, counts, axis, &shape)
    cdef cnp.ndarray result = result_for(out, &shape, code_of(x), False, (x, counts), "repeat")
    if cnp.PyArray_SIZE(result) == 0:
        return result
    if is_clean(x) and not bytes_to_copy(counts, INT64, 8):
        write(&plan, result, x, max(axis, 0))
    else:
        counts = counts.reshape((<object>x).shape) if axis < 0 else counts
        write_slabs(&plan, result.reshape(-1), x, counts, max(axis, 0))
    return result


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
    cdef Plan plan
    cdef Shape shape
    array, counts, along = check_repeat(a, repeats, axis)
    if along is None:
        repeated_shape(array, counts, &shape, "repeat")
    else:
        checked_counts(&plan, array, counts, along, &shape)
    return fact(&shape, code_of(array))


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
