"""Folds under one associative operation: sum, product, maximum and minimum.

`how` and `parts` (2 for complex data, else 1) are constants at every call. The state's first plane
holds the running value. A real product keeps that near 1 and its exponent in the second plane, so
that the order of its factors cannot make it overflow.
"""

from libc.math cimport INFINITY

from tenprim._kernels.abi.folds cimport IN_RANGE, OVERFLOWED, Range, State
from tenprim._kernels.blocks cimport *
from tenprim._kernels.floats cimport *
from tenprim._kernels.formulas.casts cimport range_scale
from tenprim._kernels.simd cimport *

cdef enum Combiner:
    SUM
    SQUARES  # in moments.pxd, about 0 and not the mean
    PRODUCT
    MAXIMUM
    MINIMUM
    LOOSE_MAXIMUM  # of reals; quicker, but may be any value if one is NaN
    # The extremes of bools, of which any nonzero byte is true. A row is read only until one turns up.
    SOME_TRUE
    SOME_FALSE

cdef enum:
    CHAIN = 16  # steps that an accumulator takes before it joins the total
    STRIP = 8  # rows that a column fold combines as a tree


cdef inline vreal keeping_nan(vreal x, vreal other) noexcept nogil:
    """`other`, or NaN where x is. A mask is itself a NaN, and only AVX-512 selects for free."""
    if VECTOR_BYTES == 64:
        return select(is_nan(x), x, other)
    return bit_or(is_nan(x), other)


cdef inline vector combine(Combiner how, int parts, vector a, vector b) noexcept nogil:
    cdef vector twin
    if how == SUM:
        return a + b
    if vector in vreal:
        if how == MAXIMUM:
            return keeping_nan(b, larger(b, a))
        if how == LOOSE_MAXIMUM:
            return larger(b, a)
        if how == MINIMUM:
            return keeping_nan(b, smaller(b, a))
        if parts == 2:
            twin = swap_lanes(b, 1)
            return a * select(real_lanes(a), b, twin) + times_i(a) * select(real_lanes(a), twin, b)
    else:
        if how == MAXIMUM or how == SOME_TRUE:
            return select(greater(b, a), b, a)
        if how == MINIMUM or how == SOME_FALSE:
            return select(less(b, a), b, a)
    return a * b


cdef inline vector neutral(Combiner how, int parts, vector member) noexcept nogil:
    """A value that leaves a fold as it is, given one that is in the fold."""
    if how == SUM:
        return splat(member, 0)
    if how != PRODUCT:
        return member
    if vector in vreal:
        if parts == 2:
            return bit_and(real_lanes(member), 1)
    return splat(member, 1)


cdef inline bint keeps_exponent(Combiner how, int parts, vector like) noexcept nogil:
    return how == PRODUCT and parts == 1 and vector in vreal


cdef inline vector normalised(Combiner how, int parts, vector x, vector* exponents) noexcept nogil:
    """For a real product, move the exponent of x into `exponents`."""
    cdef vector shift
    if vector in vreal:
        if keeps_exponent(how, parts, x):
            shift = bit_and(bit_and(is_finite(x), not_equal(x, 0)), exponent(x))
            exponents[0] = exponents[0] + shift
            return scale(x, -shift)
    return x


cdef inline vector across(Combiner how, int parts, vector v) noexcept nogil:
    """Combine all lanes, and leave the result in each."""
    if lanes(v) > 32:
        v = combine(how, parts, v, swap_lanes(v, 32))
    if lanes(v) > 16:
        v = combine(how, parts, v, swap_lanes(v, 16))
    if lanes(v) > 8:
        v = combine(how, parts, v, swap_lanes(v, 8))
    if lanes(v) > 4:
        v = combine(how, parts, v, swap_lanes(v, 4))
    if lanes(v) > 2:
        v = combine(how, parts, v, swap_lanes(v, 2))
    if parts == 1:
        v = combine(how, parts, v, swap_lanes(v, 1))
    return v


cdef inline bint needs_normalising(Combiner how, int parts, const vector* x) noexcept nogil:
    """For a product, unless no STRIP of such factors could leave the range. The bits are the same."""
    cdef vector least, most
    cdef double limit
    cdef Py_ssize_t row
    if vector in vreal:
        if keeps_exponent(how, parts, x[0]):
            least = most = magnitude(x[0])
            for row in range(1, STRIP):
                least, most = smaller(magnitude(x[row]), least), larger(magnitude(x[row]), most)
            limit = by_width(least, 2.0 ** 15, 2.0 ** 127)
            return any_lane(bit_not(bit_and(less(most, limit), greater(least, 1 / limit))))
    return False


cdef inline vector strip_total(
    Combiner how, int parts, vector like, const char* p, Py_ssize_t stride, Py_ssize_t left, vector* exponents
) noexcept nogil:
    """Combine STRIP vectors as a tree."""
    cdef vector[STRIP] x
    cdef Py_ssize_t row
    for row in range(STRIP):
        x[row] = read(splat(like, how == PRODUCT), p + row * stride, left)
    if needs_normalising(how, parts, &x[0]):
        for row in range(STRIP):
            x[row] = normalised(how, parts, x[row], exponents)
    for row in range(4):
        x[row] = combine(how, parts, x[row], x[row + 4])
    return combine(how, parts, combine(how, parts, x[0], x[2]), combine(how, parts, x[1], x[3]))


cdef inline const char* chain_end(vector like, const char* p, Py_ssize_t* n) noexcept nogil:
    """Take up to CHAIN steps of four vectors from the n lanes at p. Returns where they end."""
    cdef Py_ssize_t steps = min(<size_t>n[0] // (4 * lanes(like)), <size_t>CHAIN)
    n[0] -= steps * 4 * lanes(like)
    return p + steps * 4 * VECTOR_BYTES


cdef inline vector fold_run(
    Combiner how, int parts, vector like, const char* p, Py_ssize_t n, vector* exponents
) noexcept nogil:
    """Fold n contiguous lanes into one vector."""
    cdef vector padding = neutral(how, parts, broadcast(like, p))
    cdef vector total = padding, rest = padding, x
    cdef vector[4] partial
    cdef const char* stop
    cdef Py_ssize_t j
    while keeps_exponent(how, parts, like) and n >= STRIP * lanes(like):
        for _ in range(min(n // (STRIP * lanes(like)), <Py_ssize_t>CHAIN)):
            look_ahead(p, STRIP)
            x = strip_total(how, parts, like, p, VECTOR_BYTES, lanes(like), exponents)
            total = total * normalised(how, parts, x, exponents)
            p += STRIP * VECTOR_BYTES
            n -= STRIP * lanes(like)
        total = normalised(how, parts, total, exponents)
    while not keeps_exponent(how, parts, like) and n >= 4 * lanes(like):
        stop = chain_end(like, p, &n)
        look_ahead(p, 4)
        for j in range(4):
            partial[j] = load(like, p + j * VECTOR_BYTES)
        p += 4 * VECTOR_BYTES
        while p < stop:
            look_ahead(p, 4)
            for j in range(4):
                partial[j] = combine(how, parts, partial[j], load(like, p + j * VECTOR_BYTES))
            p += 4 * VECTOR_BYTES
        x = combine(how, parts, partial[0], partial[1])
        x = combine(how, parts, x, combine(how, parts, partial[2], partial[3]))
        total = combine(how, parts, total, x)
    if n == 0:
        return total
    while n > 0:
        rest = combine(how, parts, rest, normalised(how, parts, read(padding, p, n), exponents))
        p += VECTOR_BYTES
        n -= lanes(like)
    return combine(how, parts, total, rest)


cdef inline Py_ssize_t find_truth(Combiner how, const char* p, Py_ssize_t n) noexcept nogil:
    """The place of the first of n bools that is the extreme, or 0 if none is."""
    cdef vu8 other = splat(U8, how == SOME_FALSE), x
    cdef Py_ssize_t at = 0, j
    while at < n:
        x = equal(read(other, p + at, n - at), 0)
        x = bit_not(x) if how == SOME_TRUE else x
        if any_lane(x):
            return at + first_set(x)
        at += VECTOR_BYTES
        while at + 4 * VECTOR_BYTES <= n:
            look_ahead(p + at, 4)
            x = load(U8, p + at)
            for j in range(1, 4):
                x = combine(how, 1, x, load(U8, p + at + j * VECTOR_BYTES))
            if any_lane(not_equal(x, 0) if how == SOME_TRUE else equal(x, 0)):
                break
            at += 4 * VECTOR_BYTES
    return 0


cdef inline void store_result(vector v, int parts, char* plane, Py_ssize_t at) noexcept nogil:
    """Store the leading real or complex number of v as output `at`."""
    plane += at * parts * lane_bytes(v)
    store_lane(v, plane)
    if parts == 2:
        store_lane(swap_lanes(v, 1), plane + lane_bytes(v))


cdef inline void fold_rows(
    Combiner how, int parts, vector like, State state, const char* data, Py_ssize_t stride
) noexcept nogil:
    cdef Py_ssize_t row
    cdef vector total, exponents, last
    for row in range(state.kept):
        if how >= SOME_TRUE:
            state.data[row] = data[row * stride + find_truth(how, data + row * stride, state.count)]
            continue
        exponents = like
        last = like
        total = fold_run(how, parts, like, data + row * stride, state.count * parts, &exponents)
        total = across(how, parts, total)
        store_result(normalised(how, parts, total, &last), parts, state.data, row)
        if keeps_exponent(how, parts, like):
            last = last + across(SUM, 1, exponents)
            store_result(last, 1, state.data + state.plane, row)


cdef inline void fold_strip(
    Combiner how, int parts, vector like, char* running, Py_ssize_t plane, bint fresh,
    const char* p, Py_ssize_t stride, Py_ssize_t rows, Py_ssize_t left,
) noexcept nogil:
    """Fold up to STRIP rows of one vector's width into the running values."""
    cdef vector x, total, exponents = like
    cdef Py_ssize_t row
    if rows == STRIP:
        total = strip_total(how, parts, like, p, stride, left, &exponents)
    else:
        total = normalised(how, parts, read(like, p, left), &exponents)
        for row in range(1, rows):
            x = normalised(how, parts, read(like, p + row * stride, left), &exponents)
            total = combine(how, parts, total, x)
    if not fresh:
        total = combine(how, parts, load(like, running), total)
    store(normalised(how, parts, total, &exponents), running)
    if keeps_exponent(how, parts, like):
        if not fresh:
            exponents = exponents + load(like, running + plane)
        store(exponents, running + plane)


cdef inline void fold_columns(
    Combiner how, int parts, vector like, State state, const char* data, Py_ssize_t stride
) noexcept nogil:
    cdef Py_ssize_t row = 0, rows, left, at
    while row < state.count:
        rows = min(state.count - row, <Py_ssize_t>STRIP)
        left = state.kept * parts
        at = 0
        while left > 0:
            fold_strip(
                how, parts, like, state.data + at, state.plane, row == 0,
                data + row * stride + at, stride, rows, left,
            )
            at += VECTOR_BYTES
            left -= lanes(like)
        row += STRIP


cdef inline void merge(Combiner how, int parts, vector like, State state, State later) noexcept nogil:
    cdef Py_ssize_t at = 0
    cdef vector total, exponents = like
    while at < state.kept * parts * lane_bytes(like):
        total = combine(how, parts, load(like, state.data + at), load(like, later.data + at))
        if vector in vreal:
            if keeps_exponent(how, parts, like):
                exponents = load(like, state.data + state.plane + at)
                exponents = exponents + load(like, later.data + later.plane + at)
                total = normalised(how, parts, total, &exponents)
                # An exponent that is too large to count exactly has overflowed for good.
                exponents = select(
                    less(magnitude(exponents), two_to(like, fraction_bits(like))),
                    exponents, exponents * splat(like, INFINITY),
                )
                store(exponents, state.data + state.plane + at)
        store(total, state.data + at)
        at += VECTOR_BYTES


cdef inline vreal rescaling(vreal like) noexcept nogil:
    """The factor between data and its shrunk or grown form."""
    return splat(like, by_width(like, range_scale(<float>0), range_scale(<double>0)))


cdef inline int finish_sum(
    int parts, vreal like, State state, char* out, double divisor, double eps, Range repair
) noexcept nogil:
    cdef Py_ssize_t left = state.kept * parts, at = 0
    cdef vreal total, before, doubts = like
    while left > 0:
        total = read(like, state.data + at, left) + like
        if divisor != 1:
            total = total / splat(like, divisor)
        if repair:
            before = read(like, out + at, left)
            total = select(is_finite(before), before, total * rescaling(like))
        doubts = bit_or(doubts, total - total)
        write(total, out + at, left)
        at += VECTOR_BYTES
        left -= lanes(like)
    return OVERFLOWED if any_lane(is_nan(doubts)) else IN_RANGE


cdef inline int finish_product(
    int parts, vreal like, State state, char* out, double divisor, double eps, Range repair
) noexcept nogil:
    cdef Py_ssize_t left = state.kept, at = 0
    cdef vreal exponents, total
    while left > 0:
        exponents = read(like, state.data + state.plane + at, left)
        total = scale_far(read(like, state.data + at, left), exponents)
        write(keeping_nan(exponents, total), out + at, left)
        at += VECTOR_BYTES
        left -= lanes(like)
    return IN_RANGE
