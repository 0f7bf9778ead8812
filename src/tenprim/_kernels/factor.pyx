"""LU with partial pivoting for batches of small matrices, one matrix to a vector lane.

The work space holds a group's matrices with their right-hand sides as further columns. An entry is
one vector, or for complex data two. Crout's order makes every update a dot product, which stays in
registers.
"""

from libc.math cimport NAN

cimport tenprim._kernels.formulas.complex_arithmetic as complex_arithmetic
from tenprim._kernels.abi cimport DETERMINANT, INVERSE, SmallSystems
from tenprim._kernels.blocks cimport *
from tenprim._kernels.floats cimport *
from tenprim._kernels.simd cimport *

cdef enum:
    UNROLLED = 4  # up to this size, a real group fits in registers


cdef inline void subtract_block(
    int parts, int count, vreal* target, Py_ssize_t next_target,
    const vreal* x, Py_ssize_t x_step, const vreal* y, Py_ssize_t y_step, Py_ssize_t depth,
) noexcept nogil:
    """Take x · y from `count` entries, for each of which y is as much further on as the entry is."""
    cdef vreal[4] re, im
    cdef Py_ssize_t j
    for j in range(count):
        re[j] = target[j * next_target]
        im[j] = target[j * next_target + parts - 1]
    for _ in range(depth):
        for j in range(count):
            re[j] = mul_add(-x[0], y[j * next_target], re[j])
            if parts == 2:
                re[j] = mul_add(x[1], y[j * next_target + 1], re[j])
                im[j] = mul_add(-x[0], y[j * next_target + 1], mul_add(-x[1], y[j * next_target], im[j]))
        x += x_step
        y += y_step
    for j in range(count):
        target[j * next_target + parts - 1] = im[j]
        target[j * next_target] = re[j]


cdef inline void subtract_dots(
    int parts, Py_ssize_t count, vreal* target, Py_ssize_t next_target,
    const vreal* x, Py_ssize_t x_step, const vreal* y, Py_ssize_t y_step, Py_ssize_t depth,
) noexcept nogil:
    cdef Py_ssize_t at = 0
    if depth == 0:
        return
    for _ in range(count >> 2):
        subtract_block(parts, 4, target + at, next_target, x, x_step, y + at, y_step, depth)
        at += 4 * next_target
    if count & 2:
        subtract_block(parts, 2, target + at, next_target, x, x_step, y + at, y_step, depth)
        at += 2 * next_target
    if count & 1:
        subtract_block(parts, 1, target + at, next_target, x, x_step, y + at, y_step, depth)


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


cdef inline vreal raise_pivot(
    int parts, vreal* work, Py_ssize_t pitch, Py_ssize_t n, Py_ssize_t width, Py_ssize_t k
) noexcept nogil:
    """Swap each lane's largest entry of column k into row k. Returns the lanes that did swap."""
    cdef vreal* top = work + k * pitch
    cdef vreal* row
    cdef vreal best = size_of(parts, top + k * parts), size, chosen, held
    cdef vreal place = splat(best, 0)
    cdef Py_ssize_t i, j
    for i in range(k + 1, n):
        size = size_of(parts, work + i * pitch + k * parts)
        chosen = bit_clear(equal(best, best), less_equal(size, best))
        best = select(chosen, size, best)
        place = select(chosen, <double>i, place)
    for i in range(k + 1, n):
        chosen = equal(place, <double>i)
        if n > lanes(best) and not any_lane(chosen):
            continue
        row = work + i * pitch
        for j in range(width * parts):
            held = top[j]
            top[j] = select(chosen, row[j], held)
            row[j] = select(chosen, held, row[j])
    return not_equal(place, 0)


cdef inline void multiply_determinant(int parts, vreal* determinant, const vreal* pivot) noexcept nogil:
    """A determinant is its real part, its imaginary part, and a power of two that goes with them."""
    if parts == 2:
        complex_arithmetic.multiply(
            determinant[0], determinant[1], pivot[0], pivot[1], &determinant[0], &determinant[1]
        )
    else:
        determinant[0] = determinant[0] * pivot[0]
    cdef vreal size = size_of(parts, determinant)
    cdef vreal shift = bit_and(bit_and(is_finite(size), greater(size, 0)), exponent(size))
    determinant[0] = scale(determinant[0], -shift)
    determinant[1] = scale(determinant[1], -shift)
    determinant[2] = determinant[2] + shift


cdef inline vreal eliminate(
    int parts, vreal* work, Py_ssize_t pitch, Py_ssize_t n, Py_ssize_t sides, vreal* determinant
) noexcept nogil:
    """Factor, and solve for any right-hand sides. Returns the lanes that met a zero pivot."""
    cdef vreal singular = splat(work[0], 0), swapped, zero
    cdef vreal* corner
    cdef vreal* row
    cdef Py_ssize_t k
    for k in range(n):
        row = work + k * pitch
        corner = row + k * parts
        subtract_dots(parts, n - k, corner, pitch, work + k * parts, pitch, row, parts, k)
        swapped = raise_pivot(parts, work, pitch, n, n + sides, k)
        if sides == 0:
            multiply_determinant(parts, determinant, corner)
            determinant[0] = bit_xor(determinant[0], sign_bit(swapped))
            determinant[1] = bit_xor(determinant[1], sign_bit(swapped))
        zero = equal(size_of(parts, corner), 0)
        singular = bit_or(singular, zero)
        corner[0] = select(zero, 1, corner[0])
        divide_all(parts, n - k - 1, corner + pitch, pitch, corner)
        subtract_dots(
            parts, n + sides - k - 1, corner + parts, parts, row, parts, work + (k + 1) * parts, pitch, k
        )
    for k in range(n - 1 if sides else -1, -1, -1):
        row = work + k * pitch
        subtract_dots(
            parts, sides, row + n * parts, parts, row + (k + 1) * parts, parts,
            row + pitch + n * parts, pitch, n - 1 - k,
        )
        divide_all(parts, sides, row + n * parts, parts, row + k * parts)
    return singular


cdef inline void load_entry(int parts, vreal* entry, const char* p, Py_ssize_t left) noexcept nogil:
    cdef vreal padding = splat(entry[0], 1)
    if parts == 2:
        read_complex(padding, p, left, &entry[0], &entry[1])
    else:
        entry[0] = read(padding, p, left)


cdef inline void store_entry(int parts, vreal re, vreal im, char* p, Py_ssize_t left) noexcept nogil:
    if parts == 2:
        write_complex(re, im, p, left)
    else:
        write(re, p, left)


cdef inline Py_ssize_t solve_groups(
    int parts, vreal* work, Py_ssize_t n, Py_ssize_t sides, SmallSystems job
) noexcept nogil:
    cdef vreal like = splat(work[0], 0), odd, size, re, im
    cdef vreal[3] determinant
    cdef vreal* entry
    cdef Py_ssize_t step = job.count * parts * lane_bytes(like), pitch = (n + sides) * parts | 1
    cdef Py_ssize_t first_odd = -1, start = 0, left, at, i, j
    while start < job.count:
        left = job.count - start
        at = start * parts * lane_bytes(like)
        odd = like
        for i in range(n):
            for j in range(n):
                entry = work + i * pitch + j * parts
                load_entry(parts, entry, job.a + (i * n + j) * step + at, left)
                size = size_of(parts, entry)
                odd = bit_or(odd, bit_and(greater(size, 0), less(size, 1 / job.extreme)))
                odd = bit_or(odd, greater(size, job.extreme))
            for j in range(sides):
                entry = work + i * pitch + (n + j) * parts
                if job.wanted == INVERSE:
                    entry[parts - 1] = like
                    entry[0] = splat(like, i == j)
                else:
                    load_entry(parts, entry, job.b + (i * sides + j) * step + at, left)
        determinant[0] = splat(like, 1)
        determinant[1] = like
        determinant[2] = like
        size = eliminate(parts, work, pitch, n, sides, determinant)

        if sides:
            odd = size
            for i in range(n):
                for j in range(sides):
                    entry = work + i * pitch + (n + j) * parts
                    re = select(odd, NAN, entry[0])
                    im = select(odd, NAN, entry[parts - 1])
                    store_entry(parts, re, im, job.b + (i * sides + j) * step + at, left)
        else:
            re = select(odd, NAN, determinant[0] + like)
            im = determinant[1] + like
            if job.wanted == DETERMINANT:
                re = scale_far(re, determinant[2])
                im = scale_far(im, determinant[2])
            else:
                store_entry(parts, determinant[2], like, job.b + step + at, left)
            store_entry(parts, re, im, job.b + at, left)
        odd = bit_and(odd, first_lanes(like, min(left, lanes(like))))
        if first_odd < 0 and rarely(odd):
            first_odd = start + first_set(odd)
        start += lanes(like)
    return first_odd


cdef inline Py_ssize_t solve_unrolled(vreal like, int n, const SmallSystems* job) noexcept nogil:
    cdef vreal[UNROLLED * (2 * UNROLLED + 1)] work
    work[0] = like
    if job.sides == 0:
        return solve_groups(1, work, n, 0, job[0])
    if job.sides == 1:
        return solve_groups(1, work, n, 1, job[0])
    return solve_groups(1, work, n, n, job[0])


cdef inline Py_ssize_t solve_real(vreal like, const SmallSystems* job) noexcept nogil:
    if job.sides <= 1 or job.sides == job.n:
        if job.n == 2:
            return solve_unrolled(like, 2, job)
        if job.n == 3:
            return solve_unrolled(like, 3, job)
        if job.n == 4:
            return solve_unrolled(like, 4, job)
    return solve_groups(1, <vreal*>job.work, job.n, job.sides, job[0])


cdef Py_ssize_t solve_float32(const SmallSystems* job) noexcept nogil:
    return solve_real(F32, job)


cdef Py_ssize_t solve_float64(const SmallSystems* job) noexcept nogil:
    return solve_real(F64, job)


cdef Py_ssize_t solve_complex64(const SmallSystems* job) noexcept nogil:
    return solve_groups(2, <vf32*>job.work, job.n, job.sides, job[0])


cdef Py_ssize_t solve_complex128(const SmallSystems* job) noexcept nogil:
    return solve_groups(2, <vf64*>job.work, job.n, job.sides, job[0])


ADDRESSES = {
    "solve_float32": <size_t>solve_float32,
    "solve_float64": <size_t>solve_float64,
    "solve_complex64": <size_t>solve_complex64,
    "solve_complex128": <size_t>solve_complex128,
}
