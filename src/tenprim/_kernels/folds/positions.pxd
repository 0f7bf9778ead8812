"""Folds that find the first NaN, else the first extreme.

The state's first plane holds its position as an int64, the second its value, and the third is
working space.
"""

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from tenprim._kernels.abi.folds cimport State
from tenprim._kernels.blocks cimport *
from tenprim._kernels.folds.simple cimport (
    LOOSE_MAXIMUM, MAXIMUM, SOME_FALSE, SOME_TRUE, STRIP, Combiner, across, find_truth, fold_run,
)
from tenprim._kernels.simd cimport *

cdef enum:
    SEARCH_VECTORS = 64  # a row is searched only in the block of this size that holds its extreme


cdef inline vector beats(Combiner how, vector x, vector best) noexcept nogil:
    cdef vector loses
    if how == SOME_TRUE:
        return bit_clear(equal(best, 0), equal(x, 0))
    if how == SOME_FALSE:
        return bit_clear(equal(x, 0), equal(best, 0))
    if how == MAXIMUM:
        loses = less_equal(x, best)
    else:
        loses = greater_equal(x, best)
    return bit_clear(equal(best, best), loses)


cdef inline Py_ssize_t search(
    vector wanted, const char* p, Py_ssize_t n, const char* following
) noexcept nogil:
    """The first place of a value that is among the n at p."""
    cdef Py_ssize_t at = 0, j
    cdef vector x, found
    while at + 4 * lanes(wanted) <= n:
        found = splat(wanted, 0)
        for j in range(4):
            x = load(wanted, p + at * lane_bytes(x) + j * VECTOR_BYTES)
            found = bit_or(found, bit_or(equal(x, wanted), is_nan(x)))
        if any_lane(found):
            break
        # This much is in cache already, so memory may as well fetch what comes next.
        look_ahead(following + at * lane_bytes(x), 4)
        at += 4 * lanes(x)
    while True:
        x = read(wanted, p + at * lane_bytes(x), n - at)
        found = bit_or(equal(x, wanted), is_nan(x))
        if any_lane(found):
            return at + first_set(found)
        at += lanes(x)


cdef inline vreal further(Combiner how, vreal a, vreal b) noexcept nogil:
    return larger(a, b) if how == MAXIMUM else smaller(a, b)


cdef inline Py_ssize_t place_without_nan(
    Combiner how, vreal like, const char* p, Py_ssize_t n, vreal* extreme
) noexcept nogil:
    """The first extreme of four vectors' worth or more, or -1 if there may be a NaN.

    Each lane notes the group of four that it last gained from, so no branch depends on the data.
    """
    cdef Py_ssize_t size = lane_bytes(like), width = 4 * lanes(like), start = 0, j, place = 0
    cdef vreal best = load(like, p), group = like, number = like, doubts = like, top, gains
    cdef vreal[4] x
    cdef double[1] first
    while start < n:
        look_ahead(p + start * size, 4)
        for j in range(4):
            x[j] = in_register(load(like, p + min(start, n - width) * size + j * VECTOR_BYTES))
        top = further(how, further(how, x[0], x[1]), further(how, x[2], x[3]))
        doubts = doubts + ((x[0] + x[1]) + (x[2] + x[3]))
        gains = greater(top, best) if how == MAXIMUM else less(top, best)
        group = select(gains, number, group)
        best = further(how, top, best)
        number = number - 1  # negative, so that the first group is the largest
        start += width
    if rarely(is_nan(doubts)):
        return -1
    top = across(LOOSE_MAXIMUM, 1, best) if how == MAXIMUM else -across(LOOSE_MAXIMUM, 1, -best)
    store_lane(across(LOOSE_MAXIMUM, 1, select(equal(best, top), group, number)), <char*>first)
    start = min(-<Py_ssize_t>((<float*>first)[0] if vreal is vf32 else first[0]) * width, n - width)
    for j in range(3, -1, -1):
        gains = equal(load(like, p + start * size + j * VECTOR_BYTES), top)
        # The last lane stands in where there is no match, as finding no set bit is undefined.
        n = j * lanes(like) + first_set(bit_or(gains, bit_not(first_lanes(like, lanes(like) - 1))))
        place += (n - place) & -<Py_ssize_t>any_lane(gains)
    extreme[0] = top
    return start + place


cdef inline void fold_rows(
    Combiner how, int parts, vector like, State state, const char* data, Py_ssize_t stride
) noexcept nogil:
    cdef Py_ssize_t block = SEARCH_VECTORS * lanes(like), row, start, best_start
    cdef const char* p
    cdef vector extreme, best = like
    cdef bint is_long = state.count >= 4 * lanes(like)
    for row in range(state.kept):
        p = data + row * stride
        if how >= SOME_TRUE:
            start = (<int64_t*>state.data)[row] = find_truth(how, p, state.count)
            state.data[state.plane + row] = p[start]
            continue
        if vector in vreal:
            start = place_without_nan(how, like, p, state.count, &best) if is_long else -1
            if start >= 0:
                (<int64_t*>state.data)[row] = start
                store_lane(best, state.data + state.plane + row * lane_bytes(like))
                continue
        start = best_start = 0
        while start < state.count:
            extreme = fold_run(
                how, 1, like, p + start * lane_bytes(like), min(block, state.count - start), NULL
            )
            extreme = across(how, 1, extreme)
            if start == 0 or any_lane(beats(how, extreme, best)):
                best = extreme
                best_start = start
            start += block
        (<int64_t*>state.data)[row] = best_start + search(
            best, p + best_start * lane_bytes(like), state.count - best_start, p + stride
        )
        store_lane(best, state.data + state.plane + row * lane_bytes(like))


cdef inline uint64_t lane_at(const char* plane, Py_ssize_t i, Py_ssize_t size) noexcept nogil:
    if size == 1:
        return (<const uint8_t*>plane)[i]
    if size == 2:
        return (<const uint16_t*>plane)[i]
    return (<const uint32_t*>plane)[i] if size == 4 else (<const uint64_t*>plane)[i]


cdef inline void fold_columns(
    Combiner how, int parts, vector like, State state, const char* data, Py_ssize_t stride
) noexcept nogil:
    cdef char* values = state.data + state.plane
    cdef char* places = values + state.plane  # row numbers, as integers of the lanes' width
    cdef Py_ssize_t first = 0, row, level, left, at
    cdef const char* rows[STRIP]
    cdef vector[STRIP] x, numbers
    cdef vector best, place, wins
    while first < state.count:
        for row in range(STRIP):
            rows[row] = data + min(first + row, state.count - 1) * stride
        left = state.kept
        at = 0
        while left > 0:
            if first == 0:
                best = read(like, data + at, left)
                place = like
            else:
                best = load(like, values + at)
                place = load(like, places + at)
            # Rows past the end repeat the last one, which cannot beat itself.
            for row in range(STRIP):
                x[row] = read(like, rows[row] + at, left)
                numbers[row] = from_bits(like, row)
            for level in range(3):
                for row in range(STRIP >> (level + 1)):
                    wins = beats(how, x[2 * row + 1], x[2 * row])
                    x[row] = select(wins, x[2 * row + 1], x[2 * row])
                    numbers[row] = select(wins, numbers[2 * row + 1], numbers[2 * row])
            wins = beats(how, x[0], best)
            best = select(wins, x[0], best)
            place = select(wins, bit_or(numbers[0], from_bits(like, first)), place)
            store(best, values + at)
            store(place, places + at)
            at += VECTOR_BYTES
            left -= lanes(like)
        first += STRIP
    for at in range(state.kept):
        (<int64_t*>state.data)[at] = lane_at(places, at, lane_bytes(like))


cdef inline void merge(Combiner how, int parts, vector like, State state, State later) noexcept nogil:
    cdef char* values = state.data + state.plane
    cdef char* winners = values + state.plane
    cdef int64_t* positions = <int64_t*>state.data
    cdef Py_ssize_t at = 0
    cdef int64_t ours, theirs
    cdef vector best, x, wins
    while at < state.kept * lane_bytes(like):
        best = load(like, values + at)
        x = load(like, later.data + later.plane + at)
        wins = beats(how, x, best)
        store(select(wins, x, best), values + at)
        store(wins, winners + at)
        at += VECTOR_BYTES
    for at in range(state.kept):
        ours = positions[at]
        theirs = (<int64_t*>later.data)[at] + state.count
        positions[at] = theirs if lane_at(winners, at, lane_bytes(like)) else ours
