"""Columns with one matrix to a lane, and Householder's reflections of them, with LAPACK's signs.

An entry is `parts` vectors: one, or for complex data two.
"""

from tenprim._kernels.floats cimport *
from tenprim._kernels.formulas.complex_arithmetic cimport balance
from tenprim._kernels.simd cimport *


cdef inline void dot(int parts, const vreal* x, const vreal* y, Py_ssize_t n, vreal* total) noexcept nogil:
    """The sum of conj(x) y, as a real and an imaginary part."""
    cdef vreal[4] sums
    cdef Py_ssize_t i, j
    for j in range(4):
        sums[j] = splat(total[0], 0)
    if parts == 2:
        for i in range(n):
            for j in range(4):
                sums[j] = mul_add(x[2 * i + j % 2], y[2 * i + j // 2], sums[j])
        total[0], total[1] = sums[0] + sums[3], sums[2] - sums[1]
        return
    for i in range(n >> 2):
        for j in range(4):
            sums[j] = mul_add(x[4 * i + j], y[4 * i + j], sums[j])
    for j in range(3):
        if j < n & 3:
            sums[j] = mul_add(x[n - 1 - j], y[n - 1 - j], sums[j])
    total[0], total[1] = (sums[0] + sums[1]) + (sums[2] + sums[3]), splat(total[0], 0)


cdef inline void subtract_multiple(
    int parts, vreal re, vreal im, const vreal* x, vreal* y, Py_ssize_t n
) noexcept nogil:
    cdef vreal a, b
    cdef Py_ssize_t i
    if parts == 2:
        for i in range(n):
            a, b = x[2 * i], x[2 * i + 1]
            y[2 * i] = mul_add(im, b, mul_add(-re, a, y[2 * i]))
            y[2 * i + 1] = mul_add(-im, a, mul_add(-re, b, y[2 * i + 1]))
    else:
        for i in range(n):
            y[i] = mul_add(-re, x[i], y[i])


cdef inline void multiply_all(int parts, vreal re, vreal im, vreal* x, Py_ssize_t n) noexcept nogil:
    cdef vreal a, b
    cdef Py_ssize_t i
    if parts == 2:
        for i in range(n):
            a, b = x[2 * i], x[2 * i + 1]
            x[2 * i], x[2 * i + 1] = mul_add(re, a, -(im * b)), mul_add(re, b, im * a)
    else:
        for i in range(n):
            x[i] = x[i] * re


cdef inline vreal largest_of(vreal least, const vreal* x, Py_ssize_t vectors) noexcept nogil:
    cdef vreal other = least
    cdef Py_ssize_t i
    for i in range(vectors >> 1):
        least, other = larger(magnitude(x[2 * i]), least), larger(magnitude(x[2 * i + 1]), other)
    return larger(larger(magnitude(x[vectors - 1]), least) if vectors % 2 else least, other)


cdef inline vreal scaled_squares(vreal factor, vreal* x, Py_ssize_t vectors) noexcept nogil:
    """Scale some vectors in place, and sum their squares."""
    cdef vreal[2] total
    multiply_all(1, factor, factor, x, vectors)
    total[0] = factor
    dot(1, x, x, vectors, total)
    return total[0]


cdef inline void make_reflector(int parts, vreal* x, Py_ssize_t n, vreal* tau) noexcept nogil:
    """For H = I - tau v vᴴ, where Hᴴ x is real and 0 but for its first entry.

    That takes the place of x's first entry, and the rest of v, whose first is 1, that of the rest.
    """
    cdef vreal first = x[0], rest = largest_of(splat(first, 0), x + 1, n * parts - 1)
    cdef vreal factor = balance(first, rest), idle = equal(rest, 0)
    cdef vreal squares = scaled_squares(factor, x, n * parts)
    cdef vreal re = x[0], im = x[1] if parts == 2 else splat(first, 0)
    cdef vreal beta = bit_xor(square_root(squares), sign_bit(-re)), gap = re - beta
    cdef vreal inverse = splat(first, 1) / (mul_add(gap, gap, im * im) if parts == 2 else gap)
    tau[0], tau[1] = bit_clear(-gap / beta, idle), bit_clear(-im / beta, idle) if parts == 2 else im
    inverse = bit_clear(inverse, idle)
    multiply_all(parts, gap * inverse if parts == 2 else inverse, -im * inverse, x + parts, n - 1)
    x[parts - 1] = splat(first, 0)
    x[0] = select(idle, first, beta / factor)


cdef inline void reflect_four(
    vreal tau, const vreal* v, Py_ssize_t n, vreal* column, Py_ssize_t pitch
) noexcept nogil:
    """Real columns, which share each load of v."""
    cdef vreal[4] shares, others
    cdef Py_ssize_t i, j
    for j in range(4):
        shares[j] = column[j * pitch]
        others[j] = splat(tau, 0) if n % 2 else v[n - 1] * column[j * pitch + n - 1]
    for i in range(1, n - 1, 2):
        for j in range(4):
            shares[j] = mul_add(v[i], column[j * pitch + i], shares[j])
            others[j] = mul_add(v[i + 1], column[j * pitch + i + 1], others[j])
    for j in range(4):
        shares[j] = (shares[j] + others[j]) * -tau
        column[j * pitch] = column[j * pitch] + shares[j]
    for i in range(1, n):
        tau = v[i]
        for j in range(4):
            column[j * pitch + i] = mul_add(shares[j], tau, column[j * pitch + i])


cdef inline void reflect(
    int parts, vreal re, vreal im, const vreal* v, Py_ssize_t n, vreal* column, Py_ssize_t pitch,
    Py_ssize_t columns,
) noexcept nogil:
    """Multiply some columns by I - (re + i im) v vᴴ. The first entry of v counts as 1."""
    cdef vreal[2] share
    cdef vreal a, b
    share[0] = re
    while parts == 1 and columns >= 4:
        reflect_four(re, v, n, column, pitch)
        column, columns = column + 4 * pitch, columns - 4
    for _ in range(columns):
        dot(parts, v + parts, column + parts, n - 1, share)
        a, b = share[0] + column[0], share[1]
        if parts == 2:
            b = b + column[1]
            a, b = mul_add(re, a, -(im * b)), mul_add(re, b, im * a)
            column[1] = column[1] - b
        else:
            a = a * re
        column[0] = column[0] - a
        subtract_multiple(parts, a, b, v + parts, column + parts, n - 1)
        column += pitch


cdef inline void fill(vreal value, vreal* x, Py_ssize_t vectors) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(vectors):
        x[i] = in_register(value)  # a call of memset would take longer
