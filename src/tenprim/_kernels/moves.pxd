"""Gathering and scattering. No index is used before it has been checked."""

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from tenprim._kernels.abi.moves cimport PLAIN_TERMS, Moves
from tenprim._kernels.blocks cimport *
from tenprim._kernels.floats cimport is_finite
from tenprim._kernels.folds.simple cimport SUM, Combiner, combine
from tenprim._kernels.scalars cimport real
from tenprim._kernels.simd cimport *

cdef extern from * nogil:
    bint unlikely(bint condition)  # Cython defines it in every module

cdef enum:
    BATCH = 256  # moves that are sorted out before any is made
    LEAD = 16  # moves by which a prefetch runs ahead
    LINES = 4  # that a gather takes at once

cdef struct Batch:
    Py_ssize_t count
    size_t index[BATCH]
    char* dense[BATCH + LEAD]
    char* indexed[BATCH + LEAD]


cdef inline int64_t given_index(const Moves* moves, Py_ssize_t i) noexcept nogil:
    return (<const int64_t*>(moves.indices + i * moves.index_step))[0]


cdef inline size_t index_at(const Moves* moves, Py_ssize_t i) noexcept nogil:
    cdef int64_t index = given_index(moves, i)
    return index + (moves.extent if index < 0 else 0)


cdef inline bint sort_out(const Moves* moves, Py_ssize_t start, Batch* batch) noexcept nogil:
    """List the moves that are ours, with no branch for the indices to upset."""
    cdef Py_ssize_t i, count = 0
    cdef size_t index, highest = 0
    for i in range(start, min(start + BATCH, moves.count)):
        index = index_at(moves, i)
        highest = max(highest, index)
        batch.index[count] = index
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


cdef inline bint gather_lines(const Moves* moves, Py_ssize_t size) noexcept nogil:
    """Each index is checked once for LINES contiguous lines, while the next lines are fetched."""
    cdef Py_ssize_t pace = min(moves.extent * size // moves.count + 1, 64), i, line
    cdef const char* ahead = moves.indexed + LINES * moves.indexed_line
    cdef const char* source
    cdef size_t index
    for i in range(moves.count):
        index = index_at(moves, i)
        if unlikely(index >= <size_t>moves.extent):
            return False
        prefetch(ahead + i * pace + i % LINES * moves.indexed_line)
        source = moves.indexed + i * moves.indexed_step + index * size
        for line in range(LINES):
            memcpy(moves.dense + line * moves.dense_line + i * size, source + line * moves.indexed_line, size)
    return True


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


cdef inline bint copy_runs(Moves moves, bint gathers) noexcept nogil:
    cdef Batch batch
    cdef Py_ssize_t start = 0, i
    cdef bint fine = True
    cdef char* target
    cdef char* source
    while start < moves.count:
        fine &= sort_out(&moves, start, &batch)
        for i in range(batch.count):
            prefetch_run(batch.indexed[i + LEAD], moves.run)
            target, source = batch.dense[i], batch.indexed[i]
            if not gathers:
                target, source = source, target
            if moves.run >= VECTOR_BYTES:
                copy_run(target, source, moves.run)
            elif VECTOR_BYTES == 64:
                store_first(load_first(U8, source, moves.run), target, moves.run)
            else:
                memcpy(target, source, moves.run)
        start += BATCH
    return fine


cdef inline bint copy_lines(Moves moves, bint gathers, Py_ssize_t size) noexcept nogil:
    """`size` is the run's if that is one element's, else 0."""
    cdef Py_ssize_t done
    cdef bint fine = True
    while moves.lines:
        done = 1
        if not size:
            fine &= copy_runs(moves, gathers)
        elif gathers and moves.lines >= LINES and moves.dense_step == moves.stride == size:
            fine &= gather_lines(&moves, size)
            done = LINES
        else:
            fine &= copy_elements(moves, gathers, size)
        moves.lines -= done
        moves.dense += done * moves.dense_line
        moves.indexed += done * moves.indexed_line
    return fine


cdef inline bint copy(Moves moves, bint gathers) noexcept nogil:
    if moves.run == 1:
        return copy_lines(moves, gathers, 1)
    if moves.run == 2:
        return copy_lines(moves, gathers, 2)
    if moves.run == 4:
        return copy_lines(moves, gathers, 4)
    if moves.run == 8:
        return copy_lines(moves, gathers, 8)
    return copy_lines(moves, gathers, 16) if moves.run == 16 else copy_lines(moves, gathers, 0)


cdef inline vector fetch(vector like, const char* p, Py_ssize_t left) noexcept nogil:
    if left == 0:
        return broadcast(like, p)
    return read(like, p, left)


cdef inline void put(vector v, char* p, Py_ssize_t left) noexcept nogil:
    if left == 0:
        store_lane(v, p)
    else:
        write(v, p, left)


cdef inline void add_element(const Moves* moves, real* total, real term, bint compensates) noexcept nogil:
    """Kahan's step on scalars, where a branch costs less than a mask."""
    cdef real* error = <real*>(<char*>total + moves.errors)
    cdef real old = total[0], value = term + error[0] if compensates else term
    cdef real new = old + value, lost = value - (new - old)
    if unlikely(not fabs(lost) < INFINITY):
        if fabs(old) < INFINITY and fabs(term) < INFINITY:
            moves.set_aside(moves.excess, <char*>total, term)
        else:
            total[0] = old + term
        return
    total[0] = new
    if compensates:
        error[0] = lost


cdef inline void update_element(
    Combiner how, vector like, const Moves* moves, char* target, const char* source, bint compensates
) noexcept nogil:
    if how == SUM and vector is vf32:
        add_element(moves, <float*>target, (<float*>source)[0], compensates)
    elif how == SUM and vector is vf64:
        add_element(moves, <double*>target, (<double*>source)[0], compensates)
    else:
        put(combine(how, 1, fetch(like, target, 0), fetch(like, source, 0)), target, 0)


cdef inline void update(
    Combiner how, vector like, const Moves* moves, char* target, const char* source, int earlier,
    Py_ssize_t left,
) noexcept nogil:
    """A `left` of 0 stands for a single element. After a few `earlier` terms, a float sum is Kahan's."""
    cdef vector old = fetch(like, target, left), term = fetch(like, source, left), value = term, new, lost
    if vector in vreal:
        if how == SUM:
            if earlier > PLAIN_TERMS:
                value = term + fetch(like, target + moves.errors, left)
            new = old + value
            lost = value - (new - old) if earlier >= PLAIN_TERMS else new
            if rarely(bit_not(is_finite(lost))):
                if any_lane(bit_clear(bit_and(is_finite(old), is_finite(term)), is_finite(lost))):
                    if earlier == PLAIN_TERMS:
                        put(like, target + moves.errors, left)
                    for _ in range(max(left, 1)):
                        update_element(how, like, moves, target, source, earlier >= PLAIN_TERMS)
                        target += lane_bytes(like)
                        source += lane_bytes(like)
                    return
                lost = bit_and(is_finite(lost), lost)
            if earlier >= PLAIN_TERMS:
                put(lost, target + moves.errors, left)
    put(combine(how, 1, old, value), target, left)


cdef inline Py_ssize_t update_line(Combiner how, vector like, Moves moves) noexcept nogil:
    """Contiguous updates of one line, up to a negative or bad index. Returns how many it made."""
    cdef const size_t* indices = <const size_t*>moves.indices
    cdef Py_ssize_t size = lane_bytes(like), done = 0, j
    while done + 8 <= moves.count:
        look_ahead(moves.dense + done * size, 1)
        look_ahead(<const char*>(indices + done), 1)
        for j in range(8):
            if unlikely(indices[done + j] >= <size_t>moves.extent):
                return done + j
            update_element(
                how, like, &moves, moves.indexed + indices[done + j] * size,
                moves.dense + (done + j) * size, True,
            )
        done += 8
    return done


cdef inline bint accumulate_elements(Combiner how, vector like, Moves moves) noexcept nogil:
    cdef Py_ssize_t i, done = 0
    cdef size_t index
    if moves.dense_step == moves.stride == moves.run and moves.index_step == 8 and not moves.indexed_step:
        if moves.errors or not (how == SUM and vector in vreal):
            done = update_line(how, like, moves)
    for i in range(done, moves.count):
        index = index_at(&moves, i)
        if index >= <size_t>moves.extent:
            return False
        update_element(
            how, like, &moves, moves.indexed + index * moves.stride, moves.dense + i * moves.dense_step,
            moves.errors != 0,
        )
        moves.indexed += moves.indexed_step
    return True


cdef inline void update_run(
    Combiner how, vector like, const Moves* moves, size_t index, char* target, const char* source,
    const char* later_target, const char* later_source,
) noexcept nogil:
    cdef Py_ssize_t at = 0
    cdef int earlier = PLAIN_TERMS + 1 if moves.errors else 0
    if how == SUM and vector in vreal and moves.counts:
        earlier = moves.counts[index]
        moves.counts[index] = earlier + (earlier <= PLAIN_TERMS)
    while True:
        prefetch(later_source + at)
        prefetch(later_target + at)
        if how == SUM and vector in vreal and earlier > PLAIN_TERMS:
            prefetch(later_target + at + moves.errors)
        if at + VECTOR_BYTES > moves.run:
            update(
                how, like, moves, target + at, source + at, earlier,
                (moves.run - at) // lane_bytes(like) if moves.run > lane_bytes(like) else 0,
            )
            return
        update(how, like, moves, target + at, source + at, earlier, lanes(like))
        at += VECTOR_BYTES
        if at == moves.run:
            return


cdef inline bint accumulate_runs(Combiner how, vector like, Moves moves) noexcept nogil:
    cdef Py_ssize_t i
    cdef size_t index
    for i in range(moves.count):
        index = index_at(&moves, i)
        if index >= <size_t>moves.extent:
            return False
        update_run(
            how, like, &moves, index, moves.indexed + index * moves.stride, moves.dense,
            moves.indexed + given_index(&moves, min(i + LEAD, moves.count - 1)) * moves.stride,
            moves.dense + 2 * LEAD * moves.dense_step,
        )
        moves.dense += moves.dense_step
        moves.indexed += moves.indexed_step
    return True


cdef inline bint accumulate(Combiner how, vector like, Moves moves) noexcept nogil:
    cdef Batch batch
    cdef Py_ssize_t start = 0, i
    cdef bint fine = True
    if moves.high - moves.low == moves.extent:
        if moves.run == lane_bytes(like):
            return accumulate_elements(how, like, moves)
        return accumulate_runs(how, like, moves)
    while start < moves.count:
        fine &= sort_out(&moves, start, &batch)
        for i in range(batch.count):
            update_run(
                how, like, &moves, batch.index[i], batch.indexed[i], batch.dense[i],
                batch.indexed[i + LEAD], batch.dense[i + LEAD],
            )
        start += BATCH
    return fine
