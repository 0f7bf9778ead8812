"""Folds for the sum of exponentials.

The state's planes are the largest value m, and the sum of exp(x - m) over all values but one that
equals m. Leaving that 1 out keeps the digits of a tiny sum, and keeps infinities out of exp. A NaN
reaches the sum, whatever becomes of m.
"""

from libc.math cimport INFINITY

from tenprim._kernels.abi.folds cimport IN_RANGE, Range, State
from tenprim._kernels.blocks cimport *
from tenprim._kernels.floats cimport *
cimport tenprim._kernels.folds.simple as simple
from tenprim._kernels.folds.simple cimport (
    CHAIN, LOOSE_MAXIMUM, MAXIMUM, SUM, Combiner, across, fold_run, store_result,
)
from tenprim._kernels.formulas.exponential cimport exp_limit, quick_exp_parts
from tenprim._kernels.formulas.logarithm cimport log1p
from tenprim._kernels.simd cimport *


cdef enum:
    PEAK
    ORIGIN
    FLOOR
    BINADE
    FRACTION
    GAUGES


cdef inline void gauge(vreal peak, vreal* gauges) noexcept nogil:
    """What `tally` needs to take exp(x - peak) without rounding x - peak, which exp would magnify.

    Near a large peak that difference is exact. Near a small one, exp x is taken as it is and then
    divided by exp peak: the power of two at once, and the fraction when the tally is read.
    """
    gauges[PEAK] = peak
    gauges[ORIGIN] = bit_and(greater(magnitude(peak), 2 * exp_limit(peak)), peak)
    cdef vreal level = bit_and(is_finite(peak), peak - gauges[ORIGIN])
    gauges[FLOOR] = level - splat(peak, exp_limit(peak))
    gauges[FRACTION] = quick_exp_parts(level, &gauges[BINADE])


cdef inline void tally(vreal x, const vreal* gauges, vreal* rest, vreal* ties) noexcept nogil:
    cdef vreal n, below = not_equal(x, gauges[PEAK])
    cdef vreal fraction = quick_exp_parts(larger(gauges[FLOOR], x - gauges[ORIGIN]), &n)
    rest[0] = rest[0] + bit_and(below, scale(fraction, n - gauges[BINADE]))
    ties[0] = ties[0] + bit_clear(splat(x, 1), below)


cdef inline vreal tallied(const vreal* gauges, vreal rest, vreal ties) noexcept nogil:
    return rest / gauges[FRACTION] + (ties - 1)


cdef inline vreal row_peak(vreal like, const char* p, Py_ssize_t n) noexcept nogil:
    return across(LOOSE_MAXIMUM, 1, fold_run(LOOSE_MAXIMUM, 1, like, p, n, NULL))


cdef inline void fold_rows(
    Combiner how, int parts, vreal like, State state, const char* data, Py_ssize_t stride
) noexcept nogil:
    cdef Py_ssize_t row, left, stop, j
    cdef const char* p
    cdef vreal[GAUGES] gauges
    cdef vreal[GAUGES] coming
    cdef vreal rest, ties, partial
    gauge(row_peak(like, data, state.count), coming)
    for row in range(state.kept):
        p = data + row * stride
        left = state.count
        # The next row's gauges are one long chain, which runs in the shadow of this row's sum.
        for j in range(GAUGES):
            gauges[j] = coming[j]
        if row + 1 < state.kept:
            gauge(row_peak(like, p + stride, left), coming)
        rest = like
        ties = like
        while left > 0:
            stop = max(left - 2 * CHAIN * lanes(like), 0)
            partial = like
            while left - stop >= 4 * lanes(like):
                for j in range(4):
                    prefetch(p + 2 * stride + j * VECTOR_BYTES)
                    tally(load(like, p + j * VECTOR_BYTES), gauges, &partial, &ties)
                p += 4 * VECTOR_BYTES
                left -= 4 * lanes(like)
            while left > stop:
                tally(read(splat(like, -INFINITY), p, left), gauges, &partial, &ties)
                p += VECTOR_BYTES
                left -= lanes(like)
            rest = rest + partial
        store_result(gauges[PEAK], 1, state.data, row)
        rest = tallied(gauges, across(SUM, 1, rest), across(SUM, 1, ties))
        store_result(rest, 1, state.data + state.plane, row)


cdef inline void fold_columns(
    Combiner how, int parts, vreal like, State state, const char* data, Py_ssize_t stride
) noexcept nogil:
    cdef Py_ssize_t left = state.kept, at = 0, start, row
    cdef vreal[GAUGES] gauges
    cdef vreal rest, ties, partial
    simple.fold_columns(LOOSE_MAXIMUM, 1, like, state, data, stride)
    while left > 0:
        gauge(load(like, state.data + at), gauges)
        rest = like
        ties = like
        start = 0
        while start < state.count:
            partial = like
            for row in range(start, min(start + CHAIN, state.count)):
                tally(read(like, data + row * stride + at, left), gauges, &partial, &ties)
            rest = rest + partial
            start += CHAIN
        store(tallied(gauges, rest, ties), state.data + state.plane + at)
        at += VECTOR_BYTES
        left -= lanes(like)


cdef inline void merge(Combiner how, int parts, vreal like, State state, State later) noexcept nogil:
    cdef Py_ssize_t at = 0
    cdef vreal[GAUGES] gauges
    cdef vreal ours, theirs, our_rest, their_rest, peak, lead, share, ties
    while at < state.kept * lane_bytes(like):
        ours = load(like, state.data + at)
        theirs = load(like, later.data + at)
        our_rest = load(like, state.data + state.plane + at)
        their_rest = load(like, later.data + later.plane + at)
        lead = greater(ours, theirs)
        peak = simple.combine(MAXIMUM, 1, ours, theirs)
        share = like
        ties = like
        gauge(peak, gauges)
        tally(select(lead, theirs, ours), gauges, &share, &ties)
        share = (share / gauges[FRACTION] + ties) * (select(lead, their_rest, our_rest) + 1)
        store(peak, state.data + at)
        store(select(lead, our_rest, their_rest) + share, state.data + state.plane + at)
        at += VECTOR_BYTES


cdef inline int finish_logsumexp(
    int parts, vreal like, State state, char* out, double divisor, double eps, Range repair
) noexcept nogil:
    cdef Py_ssize_t left = state.kept, at = 0
    cdef vreal rest
    while left > 0:
        rest = read(like, state.data + state.plane + at, left)
        write(read(like, state.data + at, left) + log1p(rest), out + at, left)
        at += VECTOR_BYTES
        left -= lanes(like)
    return IN_RANGE
