"""Folds for the mean and the sum of squared deviations, with no cancellation from a large mean.

The state's planes are a pivot near the mean, the mean's offset from it, and the sum of squares
about the mean. A fold takes its pivot from the first few values and makes one pass; if they turn out
to lie far from the rest, it makes another about the mean that it found.
"""

from libc.string cimport memset

from tenprim._kernels.abi.folds cimport IN_RANGE, OVERFLOWED, UNDERFLOWED, Range, State
from tenprim._kernels.blocks cimport *
from tenprim._kernels.floats cimport *
from tenprim._kernels.folds.simple cimport (
    SQUARES, STRIP, SUM, Combiner, across, chain_end, rescaling, store_result,
)
from tenprim._kernels.simd cimport *


cdef inline void sum_deviations(
    vreal pivot, const char* p, Py_ssize_t n, vreal* first, vreal* second
) noexcept nogil:
    """Per lane, the sums of x - pivot and of its square."""
    cdef vreal zero = splat(pivot, 0), d
    cdef vreal[4] sums, squares
    cdef const char* stop
    cdef Py_ssize_t j
    first[0] = zero
    second[0] = zero
    while n >= 4 * lanes(pivot):
        stop = chain_end(pivot, p, &n)
        for j in range(4):
            sums[j] = zero
            squares[j] = zero
        while p < stop:
            look_ahead(p, 4)
            for j in range(4):
                d = load(pivot, p + j * VECTOR_BYTES) - pivot
                sums[j] = sums[j] + d
                squares[j] = mul_add(d, d, squares[j])
            p += 4 * VECTOR_BYTES
        first[0] = first[0] + ((sums[0] + sums[1]) + (sums[2] + sums[3]))
        second[0] = second[0] + ((squares[0] + squares[1]) + (squares[2] + squares[3]))
    while n > 0:
        d = read(pivot, p, n) - pivot
        first[0] = first[0] + d
        second[0] = mul_add(d, d, second[0])
        p += VECTOR_BYTES
        n -= lanes(pivot)


cdef inline vreal about_mean(
    vreal first, vreal second, vreal share, vreal* offset, vreal* cancelled
) noexcept nogil:
    """The sum of squares about the mean, from sums about a pivot. `share` is 1 / count."""
    offset[0] = first * share
    cdef vreal excess = first * offset[0]
    cdef vreal squares = second - excess
    cancelled[0] = bit_or(cancelled[0], greater(excess, squares + squares))
    return larger(splat(first, 0), squares)


cdef inline vreal row_moments(
    int parts, vreal like, const char* p, Py_ssize_t count, vreal* pivot, vreal* offset
) noexcept nogil:
    """The state of one contiguous row, in every lane. Returns the sum of squares."""
    cdef Py_ssize_t sample = min(count, 16 // parts)
    cdef vreal first, second, squares, cancelled = like
    pivot[0] = broadcast(like, p)
    if parts == 2:
        pivot[0] = weave_low(pivot[0], broadcast(like, p + lane_bytes(like)))
    sum_deviations(pivot[0], p, sample * parts, &first, &second)
    offset[0] = across(SUM, parts, first) * splat(like, 1.0 / sample)
    for _ in range(2):
        pivot[0] = pivot[0] + offset[0]
        sum_deviations(pivot[0], p, count * parts, &first, &second)
        first = across(SUM, parts, first)
        second = across(SUM, parts, second)
        squares = about_mean(first, second, splat(like, 1.0 / count), offset, &cancelled)
        if not any_lane(cancelled):
            break
    return squares


cdef inline void fold_rows(
    Combiner how, int parts, vreal like, State state, const char* data, Py_ssize_t stride
) noexcept nogil:
    cdef Py_ssize_t row
    cdef vreal pivot, offset, squares
    for row in range(state.kept):
        if how == SQUARES:
            sum_deviations(like, data + row * stride, state.count * parts, &offset, &squares)
            pivot, offset, squares = like, like, across(SUM, parts, squares)
        else:
            squares = row_moments(parts, like, data + row * stride, state.count, &pivot, &offset)
        store_result(pivot, parts, state.data, row)
        store_result(offset, parts, state.data + state.plane, row)
        store_result(squares, parts, state.data + 2 * state.plane, row)


cdef inline void sum_column_deviations(
    vreal like, State state, Py_ssize_t width, const char* data, Py_ssize_t stride, Py_ssize_t count
) noexcept nogil:
    """Put the sums about the first plane's pivots in the other two planes."""
    cdef Py_ssize_t start = 0, row, left, at
    cdef char* running
    cdef vreal pivot, first, second, d
    while start < count:
        left = width
        at = 0
        while left > 0:
            running = state.data + at
            pivot = load(like, running)
            first = like
            second = like
            for row in range(start, min(start + STRIP, count)):
                d = read(like, data + row * stride + at, left) - pivot
                first = first + d
                second = mul_add(d, d, second)
            if start:
                first = first + load(like, running + state.plane)
                second = second + load(like, running + 2 * state.plane)
            store(first, running + state.plane)
            store(second, running + 2 * state.plane)
            at += VECTOR_BYTES
            left -= lanes(like)
        start += STRIP


cdef inline void fold_columns(
    Combiner how, int parts, vreal like, State state, const char* data, Py_ssize_t stride
) noexcept nogil:
    cdef Py_ssize_t width = state.kept * parts, attempt, count, at
    cdef Py_ssize_t length = width * lane_bytes(like)
    cdef char* running
    cdef vreal pivot, offset, squares, cancelled
    if how == SQUARES:
        at = (length + VECTOR_BYTES - 1) & -VECTOR_BYTES
        memset(state.data, 0, at)
        sum_column_deviations(like, state, width, data, stride, state.count)
        memset(state.data + state.plane, 0, at)
        return
    # The first round looks only at one strip, about its first row, to find the pivots.
    for attempt in range(3):
        at = 0
        while at < length:
            if attempt == 0:
                pivot = read(like, data + at, width - at // lane_bytes(like))
            else:
                pivot = load(like, state.data + at) + load(like, state.data + state.plane + at)
            store(pivot, state.data + at)
            at += VECTOR_BYTES
        count = state.count if attempt else min(state.count, <Py_ssize_t>STRIP)
        sum_column_deviations(like, state, width, data, stride, count)
        cancelled = like
        at = 0
        while at < length:
            running = state.data + state.plane + at
            squares = about_mean(
                load(like, running), load(like, running + state.plane),
                splat(like, 1.0 / count), &offset, &cancelled,
            )
            store(offset, running)
            store(squares, running + state.plane)
            at += VECTOR_BYTES
        if count == state.count and not any_lane(cancelled):
            return


cdef inline void merge(Combiner how, int parts, vreal like, State state, State later) noexcept nogil:
    """Chan's update."""
    cdef double share = <double>later.count / (state.count + later.count)
    cdef vreal weight = splat(like, share * state.count), offset, gap, squares
    cdef Py_ssize_t at = 0
    cdef char* ours
    cdef char* theirs
    while at < state.kept * parts * lane_bytes(like):
        ours = state.data + at
        theirs = later.data + at
        offset = load(like, ours + state.plane)
        gap = (load(like, theirs) - load(like, ours)) + (load(like, theirs + later.plane) - offset)
        squares = load(like, ours + 2 * state.plane) + load(like, theirs + 2 * later.plane)
        store(mul_add(gap, share, offset), ours + state.plane)
        store(mul_add(gap * weight, gap, squares), ours + 2 * state.plane)
        at += VECTOR_BYTES


cdef inline int finish_spread(
    bint root, int parts, vreal like, State state, char* out, double divisor, Range repair
) noexcept nogil:
    # Below `tiny`, squares may have lost digits. They cannot have about a pivot above `modest`.
    cdef int floor = 16 - exponent_bias(like)
    cdef vreal tiny = two_to(like, floor // 2 if root else floor)
    cdef vreal modest = two_to(like, floor // 2 + fraction_bits(like) + 2)
    cdef vreal factor = rescaling(like), overflowed = like, underflowed = like
    cdef vreal spread, pivot, other, before
    cdef Py_ssize_t left = state.kept, at = 0
    if repair == UNDERFLOWED:
        factor = splat(like, 1) / factor
    while left > 0:
        if parts == 2:
            read_complex(like, state.data + 2 * (state.plane + at), left, &spread, &other)
            spread = spread + other
            read_complex(like, state.data + 2 * at, left, &pivot, &other)
            pivot = smaller(magnitude(pivot), magnitude(other))
        else:
            spread = read(like, state.data + 2 * state.plane + at, left)
            pivot = magnitude(read(like, state.data + at, left))
        if divisor != 1:
            spread = spread / splat(like, divisor)
        if root:
            spread = square_root(spread)
        if repair:
            spread = spread * factor
            if not root:
                spread = spread * factor
            before = read(like, out + at, left)
            if repair == OVERFLOWED:
                spread = select(is_finite(before), before, spread)
            else:
                spread = select(bit_and(less(before, tiny), is_finite(spread)), spread, before)
        write(spread, out + at, left)
        other = first_lanes(like, min(left, lanes(like)))
        overflowed = bit_or(overflowed, bit_clear(other, is_finite(spread)))
        other = bit_and(other, bit_and(less(spread, tiny), less(pivot, modest)))
        underflowed = bit_or(underflowed, other)
        at += VECTOR_BYTES
        left -= lanes(like)
    if divisor == 0:
        return IN_RANGE
    return (
        (OVERFLOWED if any_lane(overflowed) else IN_RANGE)
        | (UNDERFLOWED if any_lane(underflowed) else IN_RANGE)
    )


cdef inline int finish_variance(
    int parts, vreal like, State state, char* out, double divisor, double eps, Range repair
) noexcept nogil:
    return finish_spread(False, parts, like, state, out, divisor, repair)


cdef inline int finish_deviation(
    int parts, vreal like, State state, char* out, double divisor, double eps, Range repair
) noexcept nogil:
    return finish_spread(True, parts, like, state, out, divisor, repair)
