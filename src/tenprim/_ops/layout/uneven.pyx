"""repeat with a count for each slice.

The counts are added up by blocks, from which a thread finds where any part of the result comes from.
The kernel takes C order, so any other array passes through a copy, a slab at a time.
"""

cimport numpy as cnp
from libc.stdint cimport int64_t

from tenprim._kernels.abi.moves cimport RepeatKernel, Repeats
from tenprim._ops.copies cimport copy_as, copy_into
from tenprim._ops.results cimport fact, result_for
from tenprim._ops.shapes cimport Shape, shape_of
from tenprim._ops.tiling cimport ceil_div, round_up
from tenprim._runtime.arrays cimport is_clean
from tenprim._runtime.dtypes cimport INT64, code_of
from tenprim._runtime.team cimport Work, Worker, claim, run_tasks, team_size
from tenprim._runtime.tuning cimport COUNTS_BLOCK, REPEATED_SLAB, TASKS_PER_THREAD

from tenprim._ops import kernels
from tenprim._ops.reduce import functions as reductions
from tenprim.errors import ValidationError

cnp.import_array()

cdef enum:
    MOST_BLOCKS = 1024

cdef RepeatKernel repeat_kernel = NULL

cdef struct Plan:
    Repeats whole
    Py_ssize_t copies  # of slices, in all
    Py_ssize_t tasks
    Py_ssize_t block
    Py_ssize_t[MOST_BLOCKS + 1] starts  # in a line of the result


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


cdef object uneven_fact(cnp.ndarray x, cnp.ndarray counts, int axis):
    cdef Plan plan
    cdef Shape shape
    checked_counts(&plan, x, counts, axis, &shape)
    return fact(&shape, code_of(x))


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
