"""Folds for the sum of exponentials, and softmax of whole rows or columns.

The state's planes are the largest value m, and the sum of exp(x - m) over all values but one that
equals m. Leaving that 1 out keeps the digits of a tiny sum, and keeps infinities out of exp.
"""

from libc.math cimport INFINITY

from tenprim._kernels.abi cimport IN_RANGE, Range, Spread, State
from tenprim._kernels.blocks cimport *
from tenprim._kernels.floats cimport *
cimport tenprim._kernels.folds.simple as simple
from tenprim._kernels.folds.simple cimport (
    CHAIN, MAXIMUM, SUM, Combiner, across, fold_run, store_result,
)
from tenprim._kernels.formulas.exponential cimport exp_limit, exp_of_negative, exp_parts
from tenprim._kernels.formulas.logarithm cimport log1p
from tenprim._kernels.simd cimport *


cdef inline void tally(vreal x, vreal peak, vreal* rest, vreal* ties) noexcept nogil:
    """exp magnifies the rounding of x - peak, so that goes into it too."""
    cdef vreal gap = x - peak, n
    cdef vreal counts = bit_and(less(x, peak), greater(gap, -exp_limit(x)))
    cdef vreal fraction = exp_parts(bit_and(counts, gap), sum_error(x, -peak, gap), &n)
    rest[0] = rest[0] + bit_and(counts, scale(fraction, n))
    ties[0] = ties[0] + bit_and(equal(x, peak), 1)


cdef inline vreal row_peak(vreal like, const char* p, Py_ssize_t n) noexcept nogil:
    return across(MAXIMUM, 1, fold_run(MAXIMUM, 1, like, p, n, NULL))


cdef inline void fold_rows(
    Combiner how, int parts, vreal like, State state, const char* data, Py_ssize_t stride
) noexcept nogil:
    cdef Py_ssize_t row, left, stop
    cdef const char* p
    cdef vreal peak, rest, ties, partial
    for row in range(state.kept):
        p = data + row * stride
        left = state.count
        peak = row_peak(like, p, left)
        rest = like
        ties = like
        while left > 0:
            stop = max(left - 2 * CHAIN * lanes(like), 0)
            partial = like
            while left > stop:
                prefetch(p + stride)
                tally(read(splat(like, -INFINITY), p, left), peak, &partial, &ties)
                p += VECTOR_BYTES
                left -= lanes(like)
            rest = rest + partial
        store_result(peak, 1, state.data, row)
        rest = across(SUM, 1, rest) + (across(SUM, 1, ties) - 1)
        store_result(rest, 1, state.data + state.plane, row)


cdef inline void fold_columns(
    Combiner how, int parts, vreal like, State state, const char* data, Py_ssize_t stride
) noexcept nogil:
    cdef Py_ssize_t left = state.kept, at = 0, start, row
    cdef vreal peak, rest, ties, partial
    simple.fold_columns(MAXIMUM, 1, like, state, data, stride)
    while left > 0:
        peak = load(like, state.data + at)
        rest = like
        ties = like
        start = 0
        while start < state.count:
            partial = like
            for row in range(start, min(start + CHAIN, state.count)):
                tally(read(like, data + row * stride + at, left), peak, &partial, &ties)
            rest = rest + partial
            start += CHAIN
        store(rest + (ties - 1), state.data + state.plane + at)
        at += VECTOR_BYTES
        left -= lanes(like)


cdef inline void merge(Combiner how, int parts, vreal like, State state, State later) noexcept nogil:
    cdef Py_ssize_t at = 0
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
        tally(select(lead, theirs, ours), peak, &share, &ties)
        share = (share + ties) * (select(lead, their_rest, our_rest) + 1)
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


cdef inline void softmax_rows(vreal like, Spread job) noexcept nogil:
    """With a whole row at hand, each exponential is computed once."""
    cdef Py_ssize_t row, left, stop, at
    cdef const char* p
    cdef char* out
    cdef vreal peak, total, partial, term
    for row in range(job.kept):
        p = job.data + row * job.stride
        out = job.out + row * job.out_stride
        peak = row_peak(like, p, job.count)
        total = like
        left = job.count
        at = 0
        while left > lanes(like):
            stop = max(left - 2 * CHAIN * lanes(like), lanes(like))
            partial = like
            while left > stop:
                prefetch(p + job.stride + at)
                term = exp_of_negative(load(like, p + at) - peak)
                store(term, out + at)
                partial = partial + term
                at += VECTOR_BYTES
                left -= lanes(like)
            total = total + partial
        # The last vector stays in a register, as a partial store cannot be forwarded to a load.
        term = bit_and(first_lanes(like, left), exp_of_negative(read(peak, p + at, left) - peak))
        total = splat(like, 1) / across(SUM, 1, total + term)
        write(term * total, out + at, left)
        while at:
            at -= VECTOR_BYTES
            store(load(like, out + at) * total, out + at)


cdef inline void softmax_columns(vreal like, Spread job) noexcept nogil:
    cdef Py_ssize_t left = job.kept, start, row
    cdef vreal peak, total, partial, term
    while left > 0:
        # A NaN that this passes over still reaches the total.
        peak = read(like, job.data, left)
        for row in range(1, job.count):
            peak = larger(read(like, job.data + row * job.stride, left), peak)
        total = like
        start = 0
        while start < job.count:
            partial = like
            for row in range(start, min(start + CHAIN, job.count)):
                prefetch(job.data + row * job.stride + 128)
                term = exp_of_negative(read(like, job.data + row * job.stride, left) - peak)
                write(term, job.out + row * job.out_stride, left)
                partial = partial + term
            total = total + partial
            start += CHAIN
        total = splat(like, 1) / total
        for row in range(job.count):
            term = read(like, job.out + row * job.out_stride, left)
            write(term * total, job.out + row * job.out_stride, left)
        job.data += VECTOR_BYTES
        job.out += VECTOR_BYTES
        left -= lanes(like)
