"""Gathering, scattering and compressing. No index is used before it has been checked."""

from libc.stdint cimport int64_t
from libc.string cimport memcpy

from tenprim._kernels.abi cimport Moves
from tenprim._kernels.blocks cimport *
from tenprim._kernels.floats cimport is_finite
from tenprim._kernels.folds.simple cimport SUM, Combiner, combine
from tenprim._kernels.simd cimport *

cdef enum:
    BATCH = 256  # moves that are sorted out before any is made
    LEAD = 16  # moves by which a prefetch runs ahead

cdef struct Batch:
    Py_ssize_t count
    char* dense[BATCH + LEAD]
    char* indexed[BATCH + LEAD]


cdef inline size_t index_at(const Moves* moves, Py_ssize_t i) noexcept nogil:
    cdef int64_t index = (<const int64_t*>(moves.indices + i * moves.index_step))[0]
    return index + (moves.extent if index < 0 else 0)


cdef inline bint sort_out(const Moves* moves, Py_ssize_t start, Batch* batch) noexcept nogil:
    """List the moves that are ours, with no branch for the indices to upset."""
    cdef Py_ssize_t i, count = 0
    cdef size_t index, highest = 0
    for i in range(start, min(start + BATCH, moves.count)):
        index = index_at(moves, i)
        highest = max(highest, index)
        batch.dense[count] = moves.dense + i * moves.dense_step
        batch.indexed[count] = moves.indexed + i * moves.indexed_step + index * moves.stride
        count += index - moves.low < <size_t>(moves.high - moves.low)
    for i in range(LEAD):
        batch.dense[count + i] = batch.indexed[count + i] = moves.dense
    batch.count = count
    return highest < <size_t>moves.extent


cdef inline void prefetch_run(const char* p, Py_ssize_t run) noexcept nogil:
    cdef Py_ssize_t line
    for line in range(min(run + 127, 512) >> 6):
        prefetch(p + 64 * line)


cdef inline Py_ssize_t gather_line(Moves* moves, Py_ssize_t size) noexcept nogil:
    """Contiguous moves from one line, up to a negative or bad index. Returns how many it made.

    Scattered reads defeat the hardware's prefetcher, so the next line is fetched meanwhile.
    """
    cdef const size_t* indices = <const size_t*>moves.indices
    cdef const char* ahead = moves.indexed + moves.extent * size
    cdef Py_ssize_t done = 0, j, pace = min(moves.extent * size * 4 // moves.count + 1, 64)
    cdef size_t[4] index
    cdef size_t extent = moves.extent
    while done + 4 <= moves.count:
        for j in range(4):
            index[j] = indices[done + j]
        if index[0] >= extent or index[1] >= extent or index[2] >= extent or index[3] >= extent:
            break
        prefetch(ahead)
        ahead += pace
        for j in range(4):
            memcpy(moves.dense + (done + j) * size, moves.indexed + index[j] * size, size)
        done += 4
    moves.dense += done * size
    return done


cdef inline bint copy_elements(Moves moves, bint gathers, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t i, done = 0
    cdef size_t index
    cdef bint fine = True
    if gathers and moves.dense_step == moves.stride == size and moves.index_step == 8:
        done = 0 if moves.indexed_step else gather_line(&moves, size)
    for i in range(done, moves.count):
        index = index_at(&moves, i)
        if index >= <size_t>moves.extent:
            fine = False
        elif gathers:
            memcpy(moves.dense, moves.indexed + index * moves.stride, size)
        elif index - moves.low < <size_t>(moves.high - moves.low):
            memcpy(moves.indexed + index * moves.stride, moves.dense, size)
        moves.dense += moves.dense_step
        moves.indexed += moves.indexed_step
    return fine


cdef inline bint copy(Moves moves, bint gathers) noexcept nogil:
    cdef Batch batch
    cdef Py_ssize_t start = 0, i, at
    cdef bint fine = True
    cdef char* target
    cdef char* source
    if moves.run == 1:
        return copy_elements(moves, gathers, 1)
    if moves.run == 2:
        return copy_elements(moves, gathers, 2)
    if moves.run == 4:
        return copy_elements(moves, gathers, 4)
    if moves.run == 8:
        return copy_elements(moves, gathers, 8)
    if moves.run == 16:
        return copy_elements(moves, gathers, 16)
    while start < moves.count:
        fine &= sort_out(&moves, start, &batch)
        for i in range(batch.count):
            prefetch_run(batch.indexed[i + LEAD], moves.run)
            target, source = batch.dense[i], batch.indexed[i]
            if not gathers:
                target, source = source, target
            if VECTOR_BYTES < 64 and moves.run < VECTOR_BYTES or moves.run > 2048:
                memcpy(target, source, moves.run)
            elif moves.run < VECTOR_BYTES:
                store_first(load_first(U8, source, moves.run), target, moves.run)
            else:
                at = 0
                while at < moves.run - VECTOR_BYTES:
                    store(load(U8, source + at), target + at)
                    at += VECTOR_BYTES
                at = moves.run - VECTOR_BYTES
                store(load(U8, source + at), target + at)
        start += BATCH
    return fine


cdef inline vector fetch(vector like, const char* p, Py_ssize_t left) noexcept nogil:
    if left == 0:
        return broadcast(like, p)
    return read(like, p, left)


cdef inline void put(vector v, char* p, Py_ssize_t left) noexcept nogil:
    if left == 0:
        store_lane(v, p)
    else:
        write(v, p, left)


cdef inline void update(
    Combiner how, vector like, char* target, const char* source, Py_ssize_t errors, Py_ssize_t left
) noexcept nogil:
    """A `left` of 0 stands for a single element. Sums of floats are Kahan's."""
    cdef vector old = fetch(like, target, left), value = fetch(like, source, left), new
    if vector in vreal:
        if how == SUM:
            value = value + fetch(like, target + errors, left)
            new = old + value
            put(bit_and(is_finite(new), value - (new - old)), target + errors, left)
    put(combine(how, 1, old, value), target, left)


cdef inline bint accumulate_elements(Combiner how, vector like, Moves moves) noexcept nogil:
    cdef Py_ssize_t i
    cdef size_t index
    for i in range(moves.count):
        index = index_at(&moves, i)
        if index >= <size_t>moves.extent:
            return False
        update(how, like, moves.indexed + index * moves.stride, moves.dense, moves.errors, 0)
        moves.dense += moves.dense_step
        moves.indexed += moves.indexed_step
    return True


cdef inline bint accumulate(Combiner how, vector like, Moves moves) noexcept nogil:
    cdef Batch batch
    cdef Py_ssize_t start = 0, i, at
    cdef bint fine = True
    if moves.run == lane_bytes(like) and moves.high - moves.low == moves.extent:
        return accumulate_elements(how, like, moves)
    while start < moves.count:
        fine &= sort_out(&moves, start, &batch)
        for i in range(batch.count):
            at = 0
            while at + VECTOR_BYTES <= moves.run:
                prefetch(batch.dense[i + LEAD] + at)
                prefetch(batch.indexed[i + LEAD] + at)
                prefetch(batch.indexed[i + LEAD] + at + moves.errors)
                update(how, like, batch.indexed[i] + at, batch.dense[i] + at, moves.errors, lanes(like))
                at += VECTOR_BYTES
            if at < moves.run:
                update(
                    how, like, batch.indexed[i] + at, batch.dense[i] + at, moves.errors,
                    (moves.run - at) // lane_bytes(like) if moves.run > lane_bytes(like) else 0,
                )
        start += BATCH
    return fine


cdef inline void compress_elements(
    char* out, Py_ssize_t count, const char* data, const char* mask, Py_ssize_t size
) noexcept nogil:
    """Each element is written, and kept only if the next goes after it. A mask byte is 0 or 1."""
    cdef char* stop = out + count * size
    cdef Py_ssize_t i
    while HAS_COMPRESS and size in (4, 8) and out + VECTOR_BYTES <= stop:
        look_ahead(data, 1)
        out += size * native_compress(load(U8, data), mask, out, size)
        data += VECTOR_BYTES
        mask += VECTOR_BYTES // size
    while out + 8 * size <= stop:
        for i in range(8):
            memcpy(out, data + i * size, size)
            out += size * mask[i]
        data += 8 * size
        mask += 8
    while out < stop:
        memcpy(out, data, size)
        out += size * mask[0]
        data += size
        mask += 1


cdef inline void compress(
    char* out, Py_ssize_t count, const char* data, const char* mask, Py_ssize_t size
) noexcept nogil:
    if size == 4:
        compress_elements(out, count, data, mask, 4)
    elif size == 8:
        compress_elements(out, count, data, mask, 8)
    elif size == 1:
        compress_elements(out, count, data, mask, 1)
    elif size == 2:
        compress_elements(out, count, data, mask, 2)
    else:
        compress_elements(out, count, data, mask, 16)
