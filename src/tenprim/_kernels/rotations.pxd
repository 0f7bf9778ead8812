"""Iterations of plane rotations, with one matrix to a lane.

A lane that has converged gets rotations that change nothing but the sign of a zero, so its result does not
depend on its neighbours.
"""

from libc.math cimport INFINITY

from tenprim._kernels.floats cimport *
from tenprim._kernels.formulas.complex_arithmetic cimport balance
from tenprim._kernels.reflections cimport dot
from tenprim._kernels.simd cimport *

cdef enum:
    MOST_STEPS = 60  # for one eigenvalue, or sweeps for all singular values; a few are usual
    PATIENCE = 24  # after so many, a looser test of convergence holds


cdef inline vreal epsilon(vreal like) noexcept nogil:
    return two_to(like, -fraction_bits(like))


cdef inline void rotate(int parts, const vreal* turn, vreal* x, vreal* y, Py_ssize_t n) noexcept nogil:
    """x, y = c x - conj(s) y, s x + c y. `turn` is c, and the parts of s."""
    cdef vreal c = turn[0], re = turn[1], im = turn[parts], a, b, p, q
    cdef Py_ssize_t i
    if parts == 2:
        for i in range(n):
            a, b, p, q = x[2 * i], x[2 * i + 1], y[2 * i], y[2 * i + 1]
            x[2 * i] = mul_add(c, a, -mul_add(re, p, im * q))
            x[2 * i + 1] = mul_add(c, b, -mul_add(re, q, -(im * p)))
            y[2 * i] = mul_add(c, p, mul_add(re, a, -(im * b)))
            y[2 * i + 1] = mul_add(c, q, mul_add(re, b, im * a))
    else:
        for i in range(n):
            a, p = x[i], y[i]
            x[i], y[i] = mul_add(c, a, -(re * p)), mul_add(c, p, re * a)


cdef inline vreal first_split(
    const vreal* d, const vreal* e, Py_ssize_t top, Py_ssize_t n, vreal floor, vreal* last
) noexcept nogil:
    """The place of the first negligible entry of e from `top` on. `last` gets that entry of d."""
    cdef vreal split = splat(floor, <double>(n - 1)), place = split, small
    cdef Py_ssize_t i
    last[0] = d[n - 1]
    for i in range(n - 2, top - 1, -1):
        place = place - 1
        small = mul_add(magnitude(d[i]) + magnitude(d[i + 1]), epsilon(floor) * 0.25, floor)
        small = less_equal(magnitude(e[i]), small)
        split, last[0] = select(small, place, split), select(small, d[i], last[0])
    return split


cdef inline void find_rotation(vreal x, vreal y, vreal wanted, vreal* turn) noexcept nogil:
    """The cosine and sine that turn x into y. The root and the quotient are found side by side."""
    cdef vreal squares = mul_add(y, y, x * x), factor
    cdef vreal small = bit_and(wanted, less(squares, two_to(x, 30 - exponent_bias(x))))
    if rarely(small):
        factor = select(small, balance(x, y), 1)
        x, y = x * factor, select(equal(bit_or(magnitude(x), magnitude(y)), 0), 1, y * factor)
        squares = mul_add(y, y, x * x)
    cdef vreal inverse = splat(x, 1) / squares, root = square_root(squares)
    turn[0], turn[1] = select(wanted, y * inverse * root, 1), bit_and(wanted, x * inverse * root)


cdef inline void chase(
    vreal* d, vreal* e, Py_ssize_t top, Py_ssize_t n, vreal split, vreal last, vreal* columns,
    Py_ssize_t pitch, Py_ssize_t vectors,
) noexcept nogil:
    """One implicit QL step with Wilkinson's shift, on each lane's rows from `top` to its split."""
    cdef vreal half_gap = (d[top + 1] - d[top]) * 0.5, factor = balance(half_gap, e[top])
    cdef vreal x = half_gap * factor, y = e[top] * factor, moves = greater(split, <double>top)
    cdef vreal g = last - d[top] + e[top] * (y / (x + with_sign(square_root(mul_add(x, x, y * y)), x)))
    cdef vreal c = splat(g, 1), s = c, p = splat(g, 0), place = splat(g, <double>(n - 1)), inside, b, r
    cdef vreal[2] turn
    cdef Py_ssize_t i
    for i in range(n - 2, top - 1, -1):
        place = place - 1
        inside = less(place, split)
        if not any_lane(inside):
            continue
        x, b = s * e[i], c * e[i]
        find_rotation(x, g, inside, turn)
        e[i + 1] = select(less(place + 1, split), mul_add(turn[1], s * e[i], turn[0] * g), e[i + 1])
        e[i + 1] = bit_clear(e[i + 1], equal(place + 1, split))
        c, s = turn[0], select(inside, turn[1], 1)
        x = d[i + 1] - p
        r = mul_add(d[i] - x, s, (c + c) * b)
        p = bit_and(inside, s * r)
        d[i + 1] = select(inside, x + p, d[i + 1])
        g = select(inside, mul_add(c, r, -b), g)
        rotate(1, turn, columns + i * pitch, columns + (i + 1) * pitch, vectors)
    d[top], e[top] = d[top] - p, select(moves, g, e[top])


cdef inline vreal diagonalise(
    vreal* d, vreal* e, Py_ssize_t n, vreal* columns, Py_ssize_t pitch, Py_ssize_t vectors
) noexcept nogil:
    """Leave in d the eigenvalues of a tridiagonal matrix whose largest entries are near 1.

    The rotations also go into the first `vectors` of some columns. Returns the lanes that failed.
    """
    cdef vreal failed = splat(d[0], 0), floor, split, last, waiting
    cdef Py_ssize_t top, step
    for top in range(n - 1):
        waiting = equal(splat(failed, 0), 0)
        for step in range(MOST_STEPS):
            floor = two_to(failed, -exponent_bias(failed) // 2) if step < PATIENCE else epsilon(failed)
            split = first_split(d, e, top, n, floor, &last)
            waiting = bit_and(waiting, greater(split, <double>top))
            if not any_lane(waiting):
                break
            chase(d, e, top, n, select(waiting, split, <double>top), last, columns, pitch, vectors)
        failed = bit_or(failed, waiting)
    return failed


cdef inline vreal working_size(vreal like) noexcept nogil:
    """Of the largest entries in `orthogonalise`. Products of two squared lengths then stay in range."""
    return two_to(like, 20 if vreal is vf32 else 200)


cdef inline vreal negligible(vreal like) noexcept nogil:
    """The squared length of a column that `orthogonalise` leaves alone."""
    return two_to(like, -36 if vreal is vf32 else -400)


cdef inline vreal find_turn(
    int parts, const vreal* x, const vreal* y, Py_ssize_t m, vreal x_squares, vreal y_squares,
    vreal tolerance, vreal* turn,
) noexcept nogil:
    """The rotation that makes two columns orthogonal. Returns the lanes that need it."""
    cdef vreal[2] inner
    inner[0] = tolerance
    dot(parts, x, y, m, inner)
    cdef vreal size = mul_add(inner[0], inner[0], inner[1] * inner[1])
    cdef vreal needed = greater(size, x_squares * y_squares * tolerance)
    needed = bit_and(needed, greater(smaller(x_squares, y_squares), negligible(size)))
    if not any_lane(needed):
        return needed
    cdef vreal half_gap = (y_squares - x_squares) * 0.5
    cdef vreal adjacent = magnitude(half_gap) + square_root(mul_add(half_gap, half_gap, size))
    cdef vreal length = square_root(mul_add(adjacent, adjacent, size))
    turn[0] = select(needed, adjacent / length, 1)
    turn[1] = bit_and(needed, inner[0] / with_sign(length, half_gap))
    if parts == 2:
        turn[2] = bit_and(needed, inner[1] / with_sign(length, half_gap))
    return needed


cdef inline vreal squares_of(vreal like, const vreal* x, Py_ssize_t vectors) noexcept nogil:
    cdef vreal[2] total
    total[0] = like
    dot(1, x, x, vectors, total)
    return total[0]


cdef inline vreal orthogonalise(
    int parts, vreal* columns, Py_ssize_t pitch, Py_ssize_t n, vreal* spare
) noexcept nogil:
    """Jacobi's one-sided method, on a square matrix's columns. Returns the lanes that failed.

    A round's pairs are disjoint, so all of its rotations are found before any is applied, and their
    square roots overlap. `spare` has room for 3n vectors.
    """
    cdef vreal waiting = equal(splat(columns[0], 0), 0), moved, tolerance
    cdef vreal* squares = spare
    cdef vreal* turns = spare + n
    cdef vreal* turn
    cdef Py_ssize_t sweep, number, i, j, applying
    for i in range(n):
        squares[i] = squares_of(waiting, columns + i * pitch, n * parts)
    for sweep in range(MOST_STEPS):
        tolerance = splat(waiting, (n + 2.0) * (1 if sweep < PATIENCE else 64))
        tolerance = tolerance * epsilon(waiting) * epsilon(waiting)
        tolerance, moved = select(waiting, tolerance, INFINITY), splat(waiting, 0)
        for number in range(n):
            for applying in range(2):
                turn = turns
                for i in range(n):
                    j = number - i if i <= number else number + n - i
                    if j <= i:
                        continue
                    if not applying:
                        turn[3] = find_turn(
                            parts, columns + i * pitch, columns + j * pitch, n, squares[i], squares[j],
                            tolerance, turn,
                        )
                    elif any_lane(turn[3]):
                        moved = bit_or(moved, turn[3])
                        rotate(parts, turn, columns + i * pitch, columns + j * pitch, n)
                        squares[i] = squares_of(moved, columns + i * pitch, n * parts)
                        squares[j] = squares_of(moved, columns + j * pitch, n * parts)
                    turn += 4
        waiting = moved
        if not any_lane(waiting):
            break
    return waiting


cdef inline void sort_columns(
    vreal* keys, Py_ssize_t n, vreal* columns, Py_ssize_t pitch, Py_ssize_t vectors
) noexcept nogil:
    """Into ascending order of their keys, by Batcher's merge exchange."""
    cdef Py_ssize_t top = 1, p, q, r, distance, i, k
    cdef vreal swapped
    while 2 * top < n:
        top *= 2
    p = top
    while p:
        q, r, distance = top, 0, p
        while distance:
            for i in range(n - distance):
                if i & p != r:
                    continue
                swapped = greater(keys[i], keys[i + distance])
                exchange(swapped, keys + i, keys + i + distance)
                for k in range(vectors if any_lane(swapped) else 0):
                    exchange(swapped, columns + i * pitch + k, columns + (i + distance) * pitch + k)
            distance, q, r = q - p, q // 2, p
        p //= 2


cdef inline void exchange(vreal mask, vreal* x, vreal* y) noexcept nogil:
    x[0], y[0] = select(mask, y[0], x[0]), select(mask, x[0], y[0])
