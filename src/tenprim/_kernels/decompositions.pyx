"""Cholesky, QR, eigh and SVD of small matrices, one to a vector lane.

eigh reflects a matrix to a tridiagonal one, and takes QL steps on that. The SVD rotates a matrix's columns
until they are orthogonal, and takes U from their QR, which is orthonormal whatever the rank.
"""

from libc.math cimport NAN

from tenprim._kernels.abi.decompositions cimport *
from tenprim._kernels.blocks cimport read, read_complex, write, write_complex
from tenprim._kernels.floats cimport *
from tenprim._kernels.formulas.complex_arithmetic cimport balance
from tenprim._kernels.reflections cimport *
from tenprim._kernels.rotations cimport *
from tenprim._kernels.simd cimport *

cdef enum Part:
    WHOLE
    LOWER  # on the way in, with its mirror image; on the way out, with zeros
    UPPER
    ADJOINT

# The matrices that share the lanes, and the shape of their work space, which is in column-major order.
cdef struct Group:
    const Decompositions* job
    int parts
    Py_ssize_t start
    Py_ssize_t left
    Py_ssize_t m
    Py_ssize_t n
    Py_ssize_t pitch


cdef vreal take(const Group* group, Part part, vreal* work, vreal* spoilt) noexcept nogil:
    """Load the matrices. Returns the size of their largest parts. One that is not finite becomes 0."""
    cdef Matrix a = group.job.a
    cdef int parts = group.parts
    cdef vreal zero = splat(work[0], 0), largest = zero, doubts = zero, re, im = zero
    cdef Py_ssize_t pitch = group.pitch, left = group.left, i, j
    cdef const char* p
    for j in range(a.columns):
        for i in range(j if part == LOWER else 0, a.rows):
            p = a.data + i * a.row + j * a.column + group.start * parts * lane_bytes(zero)
            if parts == 2:
                read_complex(zero, p, left, &re, &im)
                im = zero if part == LOWER and i == j else im
                largest, doubts = larger(magnitude(im), largest), bit_or(doubts, im - im)
                work[j * pitch + 2 * i + 1] = im
                if part == LOWER:
                    work[i * pitch + 2 * j + 1] = -im
            else:
                re = read(zero, p, left)
            largest, doubts = larger(magnitude(re), largest), bit_or(doubts, re - re)
            work[j * pitch + i * parts] = re
            if part == LOWER:
                work[i * pitch + j * parts] = re
    spoilt[0] = is_nan(doubts)
    for i in range(a.columns * pitch if rarely(spoilt[0]) else 0):
        work[i] = bit_clear(work[i], spoilt[0])
    return bit_clear(largest, spoilt[0])


cdef void give(
    const Group* group, int result, int parts, Part part, const vreal* source, vreal factor
) noexcept nogil:
    """Store a result, times a factor. No zero is negative, as its sign could depend on other lanes."""
    cdef Matrix to = group.job.results[result]
    cdef Py_ssize_t down = group.pitch if part == ADJOINT else parts, left = group.left, i, j
    cdef Py_ssize_t across = parts if part == ADJOINT else group.pitch
    cdef vreal zero = splat(factor, 0), turned = -factor if part == ADJOINT else factor, re, im
    cdef const vreal* entry
    cdef char* p
    for j in range(to.columns if to.data else 0):
        for i in range(to.rows):
            p = to.data + i * to.row + j * to.column + group.start * parts * lane_bytes(zero)
            entry, re, im = source + i * down + j * across, zero, zero
            if not (part == LOWER and i < j or part == UPPER and i > j):
                re, im = entry[0], entry[parts - 1]
            if parts == 2:
                write_complex(mul_add(re, factor, 0), mul_add(im, turned, 0), p, left)
            elif left == 1:  # a masked store is slow on AVX2
                store_lane(mul_add(re, factor, 0), p)
            else:
                write(mul_add(re, factor, 0), p, left)


cdef void rescale(const Group* group, vreal* work, vreal factor) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(group.n):
        multiply_all(1, factor, factor, work + j * group.pitch, group.m * group.parts)


cdef void reflector(int parts, vreal* x, Py_ssize_t n, vreal* tau) noexcept nogil:
    make_reflector(parts, x, n, tau)


cdef void reflect_columns(
    const Group* group, vreal re, vreal im, vreal* v, Py_ssize_t n, Py_ssize_t columns
) noexcept nogil:
    """Those that follow the column of v."""
    if group.parts == 2:
        reflect(2, re, im, v, n, v + group.pitch, group.pitch, columns)
    else:
        reflect(1, re, im, v, n, v + group.pitch, group.pitch, columns)


cdef void triangulate(const Group* group, vreal* work, vreal* taus) noexcept nogil:
    """Leave R, with the reflectors below it."""
    cdef vreal* corner = work
    cdef Py_ssize_t j
    for j in range(min(group.m, group.n)):
        reflector(group.parts, corner, group.m - j, taus + 2 * j)
        reflect_columns(group, taus[2 * j], -taus[2 * j + 1], corner, group.m - j, group.n - j - 1)
        corner += group.pitch + group.parts


cdef void form_q(
    const Group* group, vreal* work, const vreal* taus, Py_ssize_t m, Py_ssize_t count, Py_ssize_t columns
) noexcept nogil:
    """Put the first columns of the product of `count` reflectors in their place."""
    cdef int parts = group.parts
    cdef vreal zero = splat(work[0], 0)
    cdef vreal* corner
    cdef Py_ssize_t j
    for j in range(columns - 1, -1, -1):
        corner = work + j * (group.pitch + parts)
        if j >= count:
            fill(zero, work + j * group.pitch, m * parts)
            corner[0] = zero + 1
            continue
        reflect_columns(group, taus[2 * j], taus[2 * j + 1], corner, m - j, columns - j - 1)
        multiply_all(parts, -taus[2 * j], -taus[2 * j + 1], corner + parts, m - j - 1)
        fill(zero, work + j * group.pitch, j * parts)
        corner[parts - 1] = -taus[2 * j + 1]
        corner[0] = 1 - taus[2 * j]


cdef vreal cholesky(const Group* group, vreal* work) noexcept nogil:
    """Row i of L is kept, conjugated, down column i, so that each update is one dot product."""
    cdef int parts = group.parts
    cdef Py_ssize_t pitch = group.pitch, i, j
    cdef vreal failed, pivot, inverse
    cdef vreal[2] total
    cdef vreal* entry
    total[0] = take(group, LOWER, work, &failed)
    for j in range(group.n):
        entry = work + j * (pitch + parts)
        pivot = entry[0] - squares_of(failed, work + j * pitch, j * parts)
        failed = bit_or(failed, bit_not(greater(pivot, 0)))
        entry[0] = square_root(pivot)
        inverse = splat(pivot, 1) / entry[0]
        for i in range(j + 1, group.n):
            entry = work + i * pitch + j * parts
            dot(parts, work + j * pitch, work + i * pitch, j, total)
            work[j * pitch + i * parts] = entry[0] = (entry[0] - total[0]) * inverse
            if parts == 2:
                entry[1] = (entry[1] - total[1]) * inverse
                work[j * pitch + 2 * i + 1] = -entry[1]
    give(group, 0, parts, LOWER, work, select(failed, NAN, 1))
    return failed


cdef vreal qr(const Group* group, vreal* work, vreal* taus) noexcept nogil:
    cdef vreal failed, factor = splat(work[0], 1), room = two_to(factor, 16)
    cdef vreal huge = greater(take(group, WHOLE, work, &failed), two_to(factor, exponent_bias(factor) - 16))
    if rarely(huge):
        rescale(group, work, select(huge, factor / room, 1))
    triangulate(group, work, taus)
    factor = select(failed, NAN, factor)
    give(group, 1, group.parts, UPPER, work, select(huge, factor * room, factor))
    if group.job.results[0].data:
        form_q(group, work, taus, group.m, min(group.m, group.n), group.job.results[0].columns)
        give(group, 0, group.parts, WHOLE, work, factor)
    return failed


cdef inline void reflect_both_sides(
    int parts, const vreal* tau, const vreal* v, Py_ssize_t n, vreal* a, Py_ssize_t pitch, vreal* w
) noexcept nogil:
    """Hᴴ A H = A - v wᴴ - w vᴴ, for the lower triangle of a Hermitian A."""
    cdef vreal[2] total
    cdef vreal* corner
    cdef vreal x, y
    cdef Py_ssize_t i, j, at
    total[0] = tau[0]
    for j in range(n - 1, -1, -1):
        corner, at = a + j * (pitch + parts), j * parts
        dot(parts, corner, v + at, n - j, total)
        w[at + parts - 1] = total[1]
        w[at] = total[0]
        subtract_multiple(parts, -v[at], -v[at + parts - 1], corner + parts, w + at + parts, n - j - 1)
    dot(1, w, v, n * parts, total)
    multiply_all(parts, tau[0], tau[1], w, n)
    subtract_multiple(1, total[0] * mul_add(tau[0], tau[0], tau[1] * tau[1]) * 0.5, tau[1], v, w, n * parts)
    for j in range(n):
        corner, at = a + j * (pitch + parts), j * parts
        if parts == 2:
            subtract_multiple(2, w[at], -w[at + 1], v + at, corner, n - j)
            subtract_multiple(2, v[at], -v[at + 1], w + at, corner, n - j)
        else:
            x, y = -w[j], -v[j]
            for i in range(n - j):
                corner[i] = mul_add(x, v[j + i], mul_add(y, w[j + i], corner[i]))


cdef vreal eigh(const Group* group, vreal* work, vreal* spare) noexcept nogil:
    """The matrix starts one column in, so that its reflectors turn into the vectors' columns in place."""
    cdef int parts = group.parts
    cdef Py_ssize_t n = group.n, pitch = group.pitch, j
    cdef Py_ssize_t vectors = n * parts if group.job.results[0].data else 0
    cdef vreal* d = spare
    cdef vreal* e = spare + n
    cdef vreal* taus = spare + 2 * n
    cdef vreal* v
    cdef vreal failed, zero = splat(work[0], 0), largest = take(group, LOWER, work + pitch, &failed)
    cdef vreal factor = balance(largest, largest)
    rescale(group, work + pitch, factor)
    for j in range(n):
        v = work + (j + 1) * (pitch + parts)
        d[j], e[j] = v[-parts], zero
        if j + 1 < n:
            reflector(parts, v, n - j - 1, taus + 2 * j)
            e[j], v[0] = v[0], zero + 1
            reflect_both_sides(parts, taus + 2 * j, v, n - j - 1, v + pitch, pitch, spare + 4 * n)
    if vectors:
        form_q(group, work + pitch + parts, taus, n - 1, n - 1, n - 1)
        fill(zero, work, vectors)
        work[0] = zero + 1
        for j in range(1, n):
            fill(zero, work + j * pitch, parts)
    failed = bit_or(failed, diagonalise(d, e, n, work, pitch, vectors))
    sort_columns(d, n, work, pitch, vectors)
    give(group, 0, parts, WHOLE, work, select(failed, NAN, 1))
    give(group, 1, 1, WHOLE, d, select(failed, NAN, 1 / factor))
    return failed


cdef vreal svd(const Group* group, vreal* work, vreal* spare) noexcept nogil:
    """Each column of V lies under the matrix's, and takes the same rotations."""
    cdef int parts = group.parts
    cdef Py_ssize_t m = group.m, n = group.n, pitch = group.pitch, i, j
    cdef Py_ssize_t rows = m + n if group.job.results[2].data else m
    cdef vreal failed, zero = splat(work[0], 0), largest = take(group, WHOLE, work, &failed)
    cdef vreal factor = balance(largest, largest), own
    cdef vreal* column
    cdef vreal lift = working_size(zero), small = greater(factor, 1)
    rescale(group, work, select(small, factor, factor * lift))
    if any_lane(small):  # the two factors together could overflow
        rescale(group, work, select(small, lift, 1))
    for j in range(n if rows > m else 0):
        fill(zero, work + j * pitch + m * parts, n * parts)
        work[j * pitch + (m + j) * parts] = zero + 1
    if parts == 2:
        failed = bit_or(failed, orthogonalise(2, work, pitch, m, n, rows, spare))
    else:
        failed = bit_or(failed, orthogonalise(1, work, pitch, m, n, rows, spare))
    for j in range(n):
        column = work + j * pitch
        own = largest_of(zero, column, m * parts)
        own = balance(own, own)
        spare[j] = -square_root(scaled_squares(own, column, m * parts)) / own / lift
        for i in range(m * parts):
            column[i] = column[i] + 0
    sort_columns(spare, n, work, pitch, rows * parts if rows > m else 0)
    give(group, 1, 1, WHOLE, spare, select(failed, NAN, splat(zero, -1) / factor))
    if rows > m:
        give(group, 2, parts, ADJOINT, work + m * parts, select(failed, NAN, 1))
        triangulate(group, work, spare + n)
        for j in range(n):
            spare[j] = with_sign(zero + 1, work[j * (pitch + parts)])
        form_q(group, work, spare + n, m, n, group.job.results[0].columns)
        for j in range(n):
            multiply_all(1, spare[j], zero, work + j * pitch, m * parts)
        give(group, 0, parts, WHOLE, work, select(failed, NAN, 1))
    return failed


cdef inline Py_ssize_t decompose(vreal like, const Decompositions* job) noexcept nogil:
    cdef Group group = Group(job, job.parts, 0, job.count, job.a.rows, job.a.columns, lane_pitch(job))
    cdef vreal* work = <vreal*>job.work
    cdef vreal* spare = work + group.pitch * lane_columns(job)
    cdef Py_ssize_t first_odd = -1, length, line
    cdef int i
    cdef vreal odd
    while group.left > 0:
        for i in range(4):
            length = job.ahead_bytes[i] * lanes(like)
            for line in range((length + 63) >> 6):
                prefetch_far(job.ahead[i] + group.start * job.ahead_bytes[i] + 64 * line)
        if job.method == CHOLESKY:
            odd = cholesky(&group, work)
        elif job.method == QR:
            odd = qr(&group, work, spare)
        elif job.method == EIGH:
            odd = eigh(&group, work, spare)
        else:
            odd = svd(&group, work, spare)
        odd = bit_and(odd, first_lanes(like, min(group.left, lanes(like))))
        if first_odd < 0 and rarely(odd):
            first_odd = group.start + first_set(odd)
        group.start += lanes(like)
        group.left -= lanes(like)
    return first_odd


cdef Py_ssize_t decompose_float32(const Decompositions* job) noexcept nogil:
    return decompose(F32, job)


cdef Py_ssize_t decompose_float64(const Decompositions* job) noexcept nogil:
    return decompose(F64, job)


ADDRESSES = {"float32": <size_t>decompose_float32, "float64": <size_t>decompose_float64}
