"""LU with partial pivoting for batches of small matrices, one matrix to a vector lane.

The work space holds a group's matrices with their right-hand sides as further columns. An entry is
one vector, or for complex data two. Crout's order makes every update a dot product, which stays in
registers.
"""

from libc.math cimport NAN

cimport tenprim._kernels.formulas.complex_arithmetic as complex_arithmetic
from tenprim._kernels.abi.systems cimport *
from tenprim._kernels.blocks cimport *
from tenprim._kernels.floats cimport *
from tenprim._kernels.lanes cimport refill, spill
from tenprim._kernels.simd cimport *
from tenprim._kernels.updates cimport subtract_block, subtract_dots

cdef enum:
    UNROLLED = 4  # up to this size, a real group fits in registers


cdef inline void divide_all(
    int parts, Py_ssize_t count, vreal* x, Py_ssize_t step, const vreal* pivot
) noexcept nogil:
    cdef vreal re = pivot[0], im = pivot[parts - 1]
    cdef Py_ssize_t i
    if parts == 2:
        complex_arithmetic.reciprocal(re, im, &re, &im)
    for i in range(count):
        if parts == 2:
            complex_arithmetic.multiply(x[i * step], x[i * step + 1], re, im, &x[i * step], &x[i * step + 1])
        else:
            x[i * step] = x[i * step] / re


cdef inline vreal size_of(int parts, const vreal* entry) noexcept nogil:
    if parts == 2:
        return magnitude(entry[0]) + magnitude(entry[1])
    return magnitude(entry[0])


cdef inline void swap_columns(
    int columns, vreal* top, vreal** rows, const vreal* masks, Py_ssize_t count, Py_ssize_t first
) noexcept nogil:
    """Trade the top row with each of some others, in lanes that no two of the masks share."""
    cdef vreal[4] old, new
    cdef vreal x
    cdef Py_ssize_t i, j
    for j in range(columns):
        old[j] = top[first + j]
        new[j] = old[j]
    for i in range(count):
        for j in range(columns):
            x = rows[i][first + j]
            new[j] = select(masks[i], x, new[j])
            rows[i][first + j] = bit_xor(x, bit_and(masks[i], bit_xor(x, old[j])))
    for j in range(columns):
        top[first + j] = new[j]


cdef inline vreal raise_pivot(
    int parts, vreal* work, Py_ssize_t pitch, Py_ssize_t n, Py_ssize_t width, Py_ssize_t k, vreal* zero
) noexcept nogil:
    """Swap each lane's largest entry of column k into row k. Returns the lanes that did swap.

    `zero` gets those in which all are zero, which a NaN is not.
    """
    cdef vreal* top = work + k * pitch
    cdef vreal* rows[16]
    cdef vreal[16] masks
    cdef vreal best = size_of(parts, top + k * parts), size
    cdef vreal place = splat(best, 0), number = splat(best, <double>k), every = best
    cdef Py_ssize_t i, j
    for i in range(k + 1, n):
        size = size_of(parts, work + i * pitch + k * parts)
        number = number + 1
        place = select(greater(size, best), number, place)
        best = larger(size, best)
        every = bit_or(every, size)
    zero[0] = equal(every, 0)
    # Visit every row below, or if those are many, the one that each lane chose.
    cdef Py_ssize_t count = min(n - k - 1, lanes(best))
    cdef double[16] places
    if count < n - k - 1:
        spill(larger(place, <double>k), places, 1)
    for i in range(count):
        if count < n - k - 1:
            rows[i] = work + <Py_ssize_t>places[i] * pitch
            masks[i] = bit_clear(first_lanes(best, i + 1), first_lanes(best, i))
        else:
            rows[i] = top + (i + 1) * pitch
            masks[i] = equal(place, <double>(k + 1 + i))
    for j in range(width * parts >> 2):
        swap_columns(4, top, rows, masks, count, 4 * j)
    for j in range(width * parts & ~3, width * parts):
        swap_columns(1, top, rows, masks, count, j)
    return not_equal(place, 0)


cdef inline void multiply_determinant(
    int parts, vreal* determinant, const vreal* pivot, bint normalises
) noexcept nogil:
    """A determinant is its real part, its imaginary part, and a power of two that goes with them."""
    if parts == 2:
        complex_arithmetic.multiply(
            determinant[0], determinant[1], pivot[0], pivot[1], &determinant[0], &determinant[1]
        )
    else:
        determinant[0] = determinant[0] * pivot[0]
    cdef vreal size = size_of(parts, determinant)
    cdef vreal shift = bit_and(bit_and(is_finite(size), greater(size, 0)), exponent(size))
    if normalises:
        determinant[0] = scale(determinant[0], -shift)
        determinant[1] = scale(determinant[1], -shift)
        determinant[2] = determinant[2] + shift


cdef struct Shape:
    int parts
    bint unrolled  # the sizes are constants
    Py_ssize_t n
    Py_ssize_t sides
    Py_ssize_t pitch


cdef inline void factor_column(Shape shape, vreal* work, Py_ssize_t k, vreal* outcome) noexcept nogil:
    """`outcome` is a determinant, if there are no right-hand sides, and then the singular lanes."""
    cdef int parts = shape.parts
    cdef Py_ssize_t n = shape.n, pitch = shape.pitch
    if k >= n:
        return
    cdef vreal* row = work + k * pitch
    cdef vreal* corner = row + k * parts
    cdef vreal swapped, zero
    subtract_dots(parts, n - k, corner, pitch, work + k * parts, pitch, row, parts, k)
    swapped = raise_pivot(parts, work, pitch, n, n + shape.sides, k, &zero)
    if shape.sides == 0:
        # The minors of a small float64 matrix with no extreme entry are in range.
        multiply_determinant(parts, outcome, corner, vreal is vf32 or not shape.unrolled or k == n - 1)
        outcome[0] = bit_xor(outcome[0], sign_bit(swapped))
        outcome[1] = bit_xor(outcome[1], sign_bit(swapped))
    outcome[3] = bit_or(outcome[3], zero)
    corner[0] = select(zero, 1, corner[0])
    divide_all(parts, n - k - 1, corner + pitch, pitch, corner)
    subtract_dots(parts, n - k - 1, corner + parts, parts, row, parts, work + (k + 1) * parts, pitch, k)


cdef inline void substitute_row(
    Shape shape, int count, vreal* work, vreal* sides, Py_ssize_t step
) noexcept nogil:
    """Steps go down the rows through L, and then up them through U."""
    cdef int parts = shape.parts
    cdef Py_ssize_t pitch = shape.pitch, k = 2 * shape.n - 1 - step
    cdef vreal* pivot = work + k * (pitch + parts)
    if step < shape.n:
        subtract_block(
            parts, count, sides + step * pitch, parts, work + step * pitch, parts, sides, pitch, step
        )
    elif k >= 0:
        sides += k * pitch
        subtract_block(
            parts, count, sides, parts, pivot + parts, parts, sides + pitch, pitch, shape.n - 1 - k
        )
        divide_all(parts, count, sides, parts, pivot)


cdef inline void substitute(Shape shape, int count, vreal* work, Py_ssize_t first) noexcept nogil:
    """Solve for so few columns that they stay in L1."""
    cdef vreal* sides = work + (shape.n + first) * shape.parts
    cdef Py_ssize_t step
    if not shape.unrolled:
        for step in range(1, 2 * shape.n):
            substitute_row(shape, count, work, sides, step)
        return
    substitute_row(shape, count, work, sides, 1)
    substitute_row(shape, count, work, sides, 2)
    substitute_row(shape, count, work, sides, 3)
    substitute_row(shape, count, work, sides, 4)
    substitute_row(shape, count, work, sides, 5)
    substitute_row(shape, count, work, sides, 6)
    substitute_row(shape, count, work, sides, 7)


cdef inline void eliminate(Shape shape, vreal* work, vreal* outcome) noexcept nogil:
    """Compilers unroll a triangular nest only if its outer loop is written out."""
    cdef Py_ssize_t k
    if shape.unrolled:
        factor_column(shape, work, 0, outcome)
        factor_column(shape, work, 1, outcome)
        factor_column(shape, work, 2, outcome)
        factor_column(shape, work, 3, outcome)
        if shape.sides:
            substitute(shape, shape.sides, work, 0)
        return
    for k in range(shape.n):
        factor_column(shape, work, k, outcome)
    for k in range(shape.sides >> 2):
        substitute(shape, 4, work, 4 * k)
    if shape.sides & 2:
        substitute(shape, 2, work, shape.sides & ~3)
    if shape.sides & 1:
        substitute(shape, 1, work, shape.sides - 1)


cdef inline vreal doubted(int parts, const vreal* work, Py_ssize_t n, Py_ssize_t pitch) noexcept nogil:
    """The lanes in which a pivot is far below the entries above it."""
    cdef vreal doubts = splat(work[0], 0), above
    cdef vreal share = two_to(doubts, SINGLE_DOUBT if vreal is vf32 else DOUBLE_DOUBT)
    cdef Py_ssize_t i, k
    for k in range(1, n):
        above = size_of(parts, work + k * parts)
        for i in range(1, k):
            above = larger(size_of(parts, work + i * pitch + k * parts), above)
        doubts = bit_or(doubts, less(size_of(parts, work + k * (pitch + parts)), above * share))
    return doubts


cdef vreal judge_lanes(
    const SmallSystems* job, Py_ssize_t pitch, vreal doubts, vreal zeros
) noexcept nogil:
    """The Verdict on each lane of the job's work space."""
    cdef double[16] verdicts, met_zero
    cdef Factors factors = job.factors
    cdef Py_ssize_t lane
    spill(bit_and(doubts, 1), verdicts, 1)
    spill(bit_and(zeros, 1), met_zero, 1)
    factors.row = pitch * VECTOR_BYTES
    for lane in range(lanes(doubts)):
        if verdicts[lane]:
            factors.data = job.work + lane * lane_bytes(doubts)
            factors.met_zero = met_zero[lane] != 0
            verdicts[lane] = <int>job.judge(&factors)
    return refill(doubts, verdicts, 1)


cdef inline void load_entry(int parts, vreal* entry, const char* p) noexcept nogil:
    cdef vreal like = splat(entry[0], 0)
    if parts == 2:
        read_complex(like, p, lanes(like), &entry[0], &entry[1])
    else:
        entry[0] = load(like, p)


cdef inline void store_entry(int parts, vreal re, vreal im, char* p, Py_ssize_t left) noexcept nogil:
    if parts == 2:
        write_complex(re, im, p, left)
    else:
        write(re, p, left)


cdef inline Py_ssize_t solve_groups(
    int parts, bint unrolled, vreal* work, Py_ssize_t n, Py_ssize_t sides, const SmallSystems* given,
    Py_ssize_t* position, Py_ssize_t stop,
) noexcept nogil:
    """From `position` on. An unrolled loop stops at a doubtful group: a call would cost it registers."""
    cdef SmallSystems job = given[0]
    cdef vreal like = splat(work[0], 0), odd, spoilt, size, largest, smallest, re, im
    cdef vreal[4] outcome
    cdef vreal* entry
    cdef Py_ssize_t step = job.count * parts * lane_bytes(like), pitch = (n + sides) * parts | 1
    cdef double least = 1 / job.extreme
    cdef Py_ssize_t first_odd = -1, start = position[0], left, at, i, j
    while start < stop:
        left = job.count - start
        at = start * parts * lane_bytes(like)
        largest = splat(like, 1)
        smallest = largest
        for i in range(n):
            for j in range(n):
                entry = work + i * pitch + j * parts
                load_entry(parts, entry, job.a + (i * n + j) * step + at)
                if sides == 0:
                    size = size_of(parts, entry)
                    largest = larger(size, largest)
                    # One step below zero is a NaN, which `smaller` passes over.
                    smallest = smaller(bits_subtract(size, from_bits(like, 1)), smallest)
            for j in range(sides):
                entry = work + i * pitch + (n + j) * parts
                if job.wanted == INVERSE:
                    entry[parts - 1] = like
                    entry[0] = splat(like, i == j)
                else:
                    load_entry(parts, entry, job.b + (i * sides + j) * step + at)
        outcome[0] = splat(like, 1)
        outcome[1] = like
        outcome[2] = like
        outcome[3] = like
        eliminate(Shape(parts, unrolled, n, sides, pitch), work, outcome)

        if sides:
            for i in range(n):
                largest = larger(size_of(parts, work + i * (pitch + parts)), largest)
            if rarely(bit_and(greater(largest, job.extreme), first_lanes(like, min(left, lanes(like))))):
                return PIVOT_TOO_LARGE
            odd = bit_or(outcome[3], doubted(parts, work, n, pitch))
            spoilt = odd = bit_and(odd, first_lanes(like, min(left, lanes(like))))
            if unrolled:
                if rarely(odd):
                    break
                odd = like
            elif rarely(odd):
                odd = judge_lanes(given, pitch, odd, outcome[3])
                spoilt = not_equal(odd, <int>REGULAR)
                odd = equal(odd, <int>SINGULAR)
            for i in range(n):
                for j in range(sides):
                    entry = work + i * pitch + (n + j) * parts
                    re = entry[0] if unrolled else select(spoilt, NAN, entry[0])
                    im = select(spoilt, NAN, entry[parts - 1])
                    store_entry(parts, re, im, job.b + (i * sides + j) * step + at, left)
        else:
            odd = bit_or(greater(largest, job.extreme), less(smallest, least))
            re = select(odd, NAN, outcome[0] + like)
            im = outcome[1] + like
            if job.wanted == DETERMINANT:
                re = scale_far(re, outcome[2])
                im = scale_far(im, outcome[2])
            else:
                store_entry(parts, outcome[2], like, job.b + step + at, left)
            store_entry(parts, re, im, job.b + at, left)
        odd = bit_and(odd, first_lanes(like, min(left, lanes(like))))
        if first_odd < 0 and rarely(odd):
            first_odd = start + first_set(odd)
        start += lanes(like)
    position[0] = start
    return first_odd


cdef inline Py_ssize_t solve_triangles(int parts, vreal like, const SmallSystems* job) noexcept nogil:
    """A lower triangle is an upper one with its rows and columns reversed."""
    cdef Py_ssize_t n = job.n, sides = job.sides, pitch = (n + sides) * parts | 1
    cdef Py_ssize_t step = job.count * parts * lane_bytes(like), first_odd = -1, start = 0, at, row, i, j
    cdef Py_ssize_t way = -1 if job.triangle == b"L" else 1
    cdef Shape shape = Shape(parts, False, n, sides, pitch)
    cdef vreal* work = <vreal*>job.work
    cdef vreal* entry
    cdef vreal odd, doubts, re, im
    while start < job.count:
        at, odd, doubts = start * parts * lane_bytes(like), like, like
        for i in range(n):
            row = i if way > 0 else n - 1 - i
            for j in range(n - i):
                entry = work + i * pitch + (i + j) * parts
                load_entry(parts, entry, job.a + (row * (n + 1) + way * j) * step + at)
                doubts = bit_or(doubts, (entry[0] - entry[0]) + (entry[parts - 1] - entry[parts - 1]))
            odd = bit_or(odd, equal(size_of(parts, work + i * (pitch + parts)), 0))
            for j in range(sides):
                load_entry(parts, work + i * pitch + (n + j) * parts, job.b + (row * sides + j) * step + at)
        for j in range(sides >> 2):
            for i in range(n):
                substitute_row(shape, 4, work, work + (n + 4 * j) * parts, n + i)
        for j in range(sides & ~3, sides):
            for i in range(n):
                substitute_row(shape, 1, work, work + (n + j) * parts, n + i)
        odd = bit_and(bit_or(odd, is_nan(doubts)), first_lanes(like, min(job.count - start, lanes(like))))
        for i in range(n):
            row = i if way > 0 else n - 1 - i
            for j in range(sides):
                entry = work + i * pitch + (n + j) * parts
                re, im = select(odd, NAN, entry[0]), select(odd, NAN, entry[parts - 1])
                store_entry(parts, re, im, job.b + (row * sides + j) * step + at, job.count - start)
        if first_odd < 0 and rarely(odd):
            first_odd = start + first_set(odd)
        start += lanes(like)
    return first_odd


cdef inline Py_ssize_t solve_unrolled(
    vreal like, int n, const SmallSystems* job, Py_ssize_t* position
) noexcept nogil:
    cdef vreal[UNROLLED * (2 * UNROLLED + 1)] work
    work[0] = like
    if job.sides == 0:
        return solve_groups(1, True, work, n, 0, job, position, job.count)
    if job.sides == 1:
        return solve_groups(1, True, work, n, 1, job, position, job.count)
    return solve_groups(1, True, work, n, n, job, position, job.count)


cdef inline Py_ssize_t solve_all(int parts, vreal like, const SmallSystems* job) noexcept nogil:
    cdef bint small = 2 <= job.n <= UNROLLED and (job.sides <= 1 or job.sides == job.n)
    cdef bint unrolls = HAS_FMA and parts == 1 and small
    cdef Py_ssize_t position = 0, first_odd = -1, odd
    cdef bint doubted = False
    if job.triangle:
        return solve_triangles(parts, like, job)
    while position < job.count and first_odd != PIVOT_TOO_LARGE:
        if not unrolls or doubted:
            odd = solve_groups(
                parts, False, <vreal*>job.work, job.n, job.sides, job, &position,
                position + 1 if unrolls else job.count,
            )
        elif job.n == 2:
            odd = solve_unrolled(like, 2, job, &position)
        elif job.n == 3:
            odd = solve_unrolled(like, 3, job, &position)
        else:
            odd = solve_unrolled(like, 4, job, &position)
        if first_odd < 0 or odd == PIVOT_TOO_LARGE:
            first_odd = odd
        doubted = not doubted
    return first_odd


cdef Py_ssize_t solve_float32(const SmallSystems* job) noexcept nogil:
    return solve_all(1, F32, job)


cdef Py_ssize_t solve_float64(const SmallSystems* job) noexcept nogil:
    return solve_all(1, F64, job)


cdef Py_ssize_t solve_complex64(const SmallSystems* job) noexcept nogil:
    return solve_all(2, F32, job)


cdef Py_ssize_t solve_complex128(const SmallSystems* job) noexcept nogil:
    return solve_all(2, F64, job)


ADDRESSES = {
    "solve_float32": <size_t>solve_float32,
    "solve_float64": <size_t>solve_float64,
    "solve_complex64": <size_t>solve_complex64,
    "solve_complex128": <size_t>solve_complex128,
}
