"""Finding the repeats among a few indices into a large target, at a cost that the target does not set.

Indices can repeat only along the *shared* axes of an Indexing, which the target does not have. The
indices along those, in C order, make a line, and each line is hashed by itself.
"""

cimport numpy as cnp
from libc.stdint cimport int64_t, uint64_t, uint8_t
from libc.string cimport memset

from tenprim._kernels.abi.moves cimport PLAIN_TERMS
from tenprim._ops.copies cimport copy_into, empty_like
from tenprim._ops.shapes cimport Shape, broadcast_stride
from tenprim._ops.tiling cimport MAX_AXES, round_up
from tenprim._runtime.dtypes cimport INT64
from tenprim._runtime.memory cimport new_array, new_view
from tenprim._runtime.team cimport Work, Worker, claim, run_tasks, team_size

cnp.import_array()

cdef struct Plan:
    const int64_t* lines
    int64_t* slots
    Py_ssize_t length  # of a line
    Py_ssize_t extent  # of the indexed axis
    size_t buckets  # a power of two
    bint crowded


cdef inline int64_t from_start(const Plan* plan, int64_t index) noexcept nogil:
    return index + (plan.extent if index < 0 else 0)


cdef inline size_t bucket_of(const Plan* plan, int64_t index) noexcept nogil:
    """Two rounds by the golden ratio, as one leaves clusters where indices have certain even steps."""
    cdef uint64_t mixed = <uint64_t>index * 0x9E3779B97F4A7C15ULL
    mixed = (mixed ^ mixed >> 32) * 0x9E3779B97F4A7C15ULL
    return (mixed ^ mixed >> 32) & (plan.buckets - 1)


cdef void count_repeats(Plan* plan, Worker* worker) noexcept nogil:
    """Indices that share a bucket count as one, which errs on the safe side."""
    cdef Plan own = plan[0]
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


cdef void find_last_repeats(const Plan* plan, Worker* worker) noexcept nogil:
    cdef Plan own = plan[0]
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
    cdef Plan plan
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


cdef cnp.ndarray room_for_touched(const Indexing* indexing, int code, str operation):
    """An array to gather into, whose shared axes can be indexed as one."""
    return with_lines(indexing, &indexing.shape, False, code, operation)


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
