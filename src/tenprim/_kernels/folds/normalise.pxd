"""From a reduction's state to the terms of a normalisation, and from those back over the data.

Each kept position has four terms, a plane apart. A value x becomes d = x * lift - centre, and then
d * scale + shift, or exp(d) * scale. `lift` is 1 unless the data had to be brought into range.
"""

from libc.math cimport NAN

from tenprim._kernels.abi.folds cimport IN_RANGE, OVERFLOWED, UNDERFLOWED, Range, Spread, State
from tenprim._kernels.blocks cimport *
from tenprim._kernels.floats cimport *
from tenprim._kernels.folds.simple cimport rescaling
from tenprim._kernels.formulas.exponential cimport exp_of_negative
from tenprim._kernels.formulas.logarithm cimport log1p
from tenprim._kernels.simd cimport *

cdef enum:
    LIFT
    CENTRE
    SCALE
    SHIFT
    TERMS


cdef inline void store_terms(const vreal* terms, char* at, Py_ssize_t plane) noexcept nogil:
    cdef int term
    for term in range(TERMS):
        store(terms[term], at + term * plane)


cdef inline int moment_terms(
    bint centred, vreal like, State state, char* out, double divisor, double eps, Range repair
) noexcept nogil:
    cdef vreal steepest = two_to(like, (exponent_bias(like) - 16) // 2)
    cdef vreal lift = splat(like, 1), overflowed = like, underflowed = like
    cdef vreal pivot, offset, spread, redone
    cdef vreal[TERMS] terms
    cdef Py_ssize_t left = state.kept, at = 0
    cdef int term
    if repair == OVERFLOWED:
        lift = lift / rescaling(like)
    elif repair == UNDERFLOWED:
        lift = rescaling(like)
    while left > 0:
        pivot = read(like, state.data + at, left)
        offset = read(like, state.data + state.plane + at, left)
        spread = read(splat(like, divisor), state.data + 2 * state.plane + at, left) / splat(like, divisor)
        terms[LIFT] = lift
        terms[CENTRE] = pivot + offset
        offset = bit_and(is_finite(terms[CENTRE]), sum_error(pivot, offset, terms[CENTRE]))
        if not centred:
            spread = mul_add(terms[CENTRE], terms[CENTRE], spread)
            terms[CENTRE] = like
            offset = like
        spread = spread + splat(like, eps) * lift * lift
        terms[SCALE] = splat(like, 1) / square_root(spread)
        if not centred or divisor != 1:  # one value's variance cannot overflow: an infinite one was given
            terms[SCALE] = select(is_finite(spread), terms[SCALE], NAN)
        terms[SHIFT] = -bit_and(is_finite(terms[SCALE]), offset * terms[SCALE])
        if repair:
            redone = load(like, out + SCALE * state.plane + at)
            if repair == OVERFLOWED:
                redone = is_nan(redone)
            else:
                redone = bit_and(greater(redone, steepest), is_finite(spread))
            for term in range(TERMS):
                terms[term] = select(redone, terms[term], load(like, out + term * state.plane + at))
        store_terms(terms, out + at, state.plane)
        overflowed = bit_or(overflowed, is_nan(terms[SCALE]))
        underflowed = bit_or(underflowed, greater(terms[SCALE], steepest))
        at += VECTOR_BYTES
        left -= lanes(like)
    return (
        (OVERFLOWED if any_lane(overflowed) else IN_RANGE)
        | (UNDERFLOWED if any_lane(underflowed) else IN_RANGE)
    )


cdef inline int standard_terms(
    int parts, vreal like, State state, char* out, double divisor, double eps, Range repair
) noexcept nogil:
    return moment_terms(True, like, state, out, divisor, eps, repair)


cdef inline int rms_terms(
    int parts, vreal like, State state, char* out, double divisor, double eps, Range repair
) noexcept nogil:
    return moment_terms(False, like, state, out, divisor, eps, repair)


cdef inline int exponential_terms(bint logarithmic, vreal like, State state, char* out) noexcept nogil:
    cdef Py_ssize_t left = state.kept, at = 0
    cdef vreal[TERMS] terms
    cdef vreal rest
    while left > 0:
        terms[LIFT] = splat(like, 1)
        terms[CENTRE] = read(like, state.data + at, left)
        rest = select(is_finite(terms[CENTRE]), read(like, state.data + state.plane + at, left), NAN)
        terms[SCALE] = terms[LIFT]
        terms[SHIFT] = like
        if logarithmic:
            terms[SHIFT] = -log1p(rest)
        else:
            terms[SCALE] = terms[LIFT] / (rest + 1)
        store_terms(terms, out + at, state.plane)
        at += VECTOR_BYTES
        left -= lanes(like)
    return IN_RANGE


cdef inline int softmax_terms(
    int parts, vreal like, State state, char* out, double divisor, double eps, Range repair
) noexcept nogil:
    return exponential_terms(False, like, state, out)


cdef inline int log_softmax_terms(
    int parts, vreal like, State state, char* out, double divisor, double eps, Range repair
) noexcept nogil:
    return exponential_terms(True, like, state, out)


cdef inline void absorb(vreal like, Spread job) noexcept nogil:
    """Fold a weight and a bias for each kept position into its terms, and keep those in range."""
    cdef Py_ssize_t left = job.kept, at = 0
    cdef vreal one = splat(like, 1), far = rescaling(like), weight, gain, lift
    cdef vreal[TERMS] terms
    cdef int term
    while left > 0:
        for term in range(TERMS):
            terms[term] = load(like, job.terms + term * job.plane + at)
        weight = read(like, job.weight + at, left)
        gain = magnitude(terms[SCALE] * weight)
        lift = select(greater(magnitude(terms[CENTRE]), far), splat(like, 0.5), one)
        lift = select(bit_and(less(gain, smallest_normal(like)), not_equal(weight, 0)), one / far, lift)
        lift = select(bit_and(is_infinite(gain), is_finite(terms[CENTRE] * far)), far, lift)
        lift = select(equal(terms[LIFT], one), lift, one)
        terms[LIFT] = terms[LIFT] * lift
        terms[CENTRE] = terms[CENTRE] * lift
        terms[SCALE] = terms[SCALE] / lift * weight
        weight = bit_and(is_finite(weight), weight)  # an infinite one acts through the scale alone
        terms[SHIFT] = mul_add(terms[SHIFT], weight, read(like, job.bias + at, left))
        store_terms(terms, job.terms + at, job.plane)
        at += VECTOR_BYTES
        left -= lanes(like)


cdef inline vreal normalised(bint exponential, vreal x, const vreal* terms) noexcept nogil:
    cdef vreal d = mul_add(x, terms[LIFT], -terms[CENTRE])
    if exponential:
        return exp_of_negative(d) * terms[SCALE]
    return mul_add(d, terms[SCALE], terms[SHIFT])


cdef inline void spread_vector(
    bint exponential, const Spread* job, vreal* terms, Py_ssize_t at, Py_ssize_t left
) noexcept nogil:
    cdef vreal like = splat(terms[0], 0)
    cdef vreal y = normalised(exponential, read(like, job.data + at, left), terms)
    if job.weight and not exponential:
        y = mul_add(y, read(like, job.weight + at, left), read(like, job.bias + at, left))
    write(y, job.out + at, left)


cdef inline void spread_rows(bint exponential, vreal like, Spread job) noexcept nogil:
    cdef Py_ssize_t row, left, at
    cdef vreal[TERMS] terms
    cdef int term
    for row in range(job.kept):
        for term in range(TERMS):
            terms[term] = broadcast(like, job.terms + term * job.plane + row * lane_bytes(like))
        left = job.count
        at = 0
        while left >= 4 * lanes(like):
            look_ahead(job.out + at, 4)
            for _ in range(4):
                spread_vector(exponential, &job, terms, at, lanes(like))
                at += VECTOR_BYTES
            left -= 4 * lanes(like)
        while left > 0:
            spread_vector(exponential, &job, terms, at, left)
            at += VECTOR_BYTES
            left -= lanes(like)
        job.data += job.stride
        job.out += job.out_stride


cdef inline void spread_columns(bint exponential, vreal like, Spread job) noexcept nogil:
    """Four rows go together, to share the loads of the terms."""
    cdef Py_ssize_t first = 0, row, left, at
    cdef vreal[TERMS] terms
    cdef vreal y
    cdef int term
    while first < job.count:
        left = job.kept
        at = 0
        while left > 0:
            for term in range(TERMS):
                terms[term] = load(like, job.terms + term * job.plane + at)
            for row in range(first, min(first + 4, job.count)):
                y = normalised(exponential, read(like, job.data + row * job.stride + at, left), terms)
                if job.weight and not exponential:
                    y = mul_add(
                        y,
                        broadcast(like, job.weight + row * lane_bytes(like)),
                        broadcast(like, job.bias + row * lane_bytes(like)),
                    )
                write(y, job.out + row * job.out_stride + at, left)
            at += VECTOR_BYTES
            left -= lanes(like)
        first += 4
