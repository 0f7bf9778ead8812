"""Cholesky, QR, eigh and SVD of small matrices, one to a vector lane.

eigh reflects a matrix to a tridiagonal one, and takes QL steps on that. The SVD rotates the rows of a
matrix's R until they are orthogonal. They are then V's columns, and U is from the QR of A V, which is
orthonormal whatever the rank. So no rotation is accumulated.
"""

from libc.math cimport NAN
from libc.string cimport memcpy

from tenprim._kernels.abi.decompositions cimport *
from tenprim._kernels.blocks cimport read, read_complex, write, write_complex
from tenprim._kernels.floats cimport *
from tenprim._kernels.formulas.complex_arithmetic cimport balance
from tenprim._kernels.reflections cimport *
from tenprim._kernels.rotations cimport *
from tenprim._kernels.simd cimport *
from tenprim._kernels.updates cimport subtract_dots

cdef enum Part:
    WHOLE
    LOWER  # on the way out, with zeros for the rest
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


cdef inline vreal take_entries(
    int parts, Py_ssize_t left, const Group* group, Part part, vreal* work, vreal* spoilt
) noexcept nogil:
    cdef Matrix a = group.job.a
    cdef vreal zero = splat(work[0], 0), largest = zero, doubts = zero, own, re, im
    cdef Py_ssize_t pitch = group.pitch, first, i, j
    cdef const char* p
    a.data += group.start * parts * lane_bytes(zero)
    for j in range(a.columns):
        first, own = j if part == LOWER else 0, zero
        p = a.data + first * a.row + j * a.column
        for i in range(first, a.rows):
            if parts == 2:
                read_complex(zero, p, left, &re, &im)
                im = zero if part == LOWER and i == j else im
                own, doubts = larger(magnitude(im), own), bit_or(doubts, im - im)
                work[2 * i + 1] = im
            else:
                re = read(zero, p, left)
            own, doubts = larger(magnitude(re), own), bit_or(doubts, re - re)
            work[i * parts] = re
            p += a.row
        largest = larger(own, largest)
        work += pitch
    spoilt[0] = is_nan(doubts)
    return largest


cdef vreal take(const Group* group, Part part, vreal* work, vreal* spoilt) noexcept nogil:
    """Load the matrices. Returns the size of their largest parts. One that is not finite becomes 0."""
    cdef vreal largest
    cdef Py_ssize_t i
    if group.parts == 2:
        largest = take_entries(2, group.left, group, part, work, spoilt)
    elif group.left >= lanes(work[0]):
        largest = take_entries(1, lanes(work[0]), group, part, work, spoilt)
    else:
        largest = take_entries(1, group.left, group, part, work, spoilt)
    for i in range(group.n * group.pitch if rarely(spoilt[0]) else 0):
        work[i] = bit_clear(work[i], spoilt[0])
    return bit_clear(largest, spoilt[0])


cdef inline void put(int parts, Py_ssize_t left, vreal re, vreal im, char* p) noexcept nogil:
    if parts == 2:
        write_complex(re, im, p, left)
    elif left == 1:  # a lone matrix skips the branches of a partial store
        store_lane(re, p)
    else:
        write(re, p, left)


cdef inline void give_entries(
    int parts, Py_ssize_t left, const Group* group, Matrix to, Part part, const vreal* source, vreal factor
) noexcept nogil:
    cdef Py_ssize_t down = group.pitch if part == ADJOINT else parts, first, stop, i, j
    cdef Py_ssize_t across = parts if part == ADJOINT else group.pitch
    cdef vreal turned = -factor if part == ADJOINT else factor, blank = mul_add(factor, 0, 0)
    cdef const vreal* entry
    to.data += group.start * parts * lane_bytes(factor)
    for j in range(to.columns):
        first, stop = j if part == LOWER else 0, min(j + 1, to.rows) if part == UPPER else to.rows
        for i in range(first, stop):
            entry = source + i * down + j * across
            put(
                parts, left, mul_add(entry[0], factor, 0), mul_add(entry[parts - 1], turned, 0),
                to.data + i * to.row,
            )
        for i in range(0 if first else stop, first or to.rows):
            put(parts, left, blank, blank, to.data + i * to.row)
        to.data += to.column


cdef void give(
    const Group* group, int result, int parts, Part part, const vreal* source, vreal factor
) noexcept nogil:
    """Store a result, times a factor. No zero is negative, as its sign could depend on other lanes."""
    cdef Matrix to = group.job.results[result]
    if not to.data:
        return
    if parts == 2:
        give_entries(2, group.left, group, to, part, source, factor)
    elif group.left >= lanes(factor):
        give_entries(1, lanes(factor), group, to, part, source, factor)
    else:
        give_entries(1, group.left, group, to, part, source, factor)


cdef void rescale(const Group* group, Part part, vreal* work, vreal factor) noexcept nogil:
    cdef Py_ssize_t first, j
    for j in range(group.n):
        first = j * group.parts if part == LOWER else 0
        multiply_all(1, factor, factor, work + j * group.pitch + first, group.m * group.parts - first)


cdef void reflector(int parts, vreal* x, Py_ssize_t n, vreal* tau) noexcept nogil:
    if parts == 2:
        make_reflector(2, x, n, tau)
    elif n > 1:
        make_reflector(1, x, n, tau)
    else:
        tau[0] = tau[1] = splat(x[0], 0)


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


cdef inline vreal cholesky(int parts, const Group* group, vreal* work) noexcept nogil:
    """Row i of L is also kept, conjugated, above the diagonal in column i."""
    cdef Py_ssize_t pitch = group.pitch, n = group.n, i, j
    cdef vreal failed, pivot, inverse
    cdef vreal* corner
    take(group, LOWER, work, &failed)
    for j in range(n):
        corner = work + j * (pitch + parts)
        subtract_dots(parts, n - j, corner, parts, work + j * pitch, parts, work + j * parts, pitch, j)
        pivot = corner[0]
        failed = bit_or(failed, bit_not(greater(pivot, 0)))
        corner[parts - 1] = splat(pivot, 0)
        corner[0] = square_root(pivot)
        inverse = splat(pivot, 1) / corner[0]
        for i in range(1, n - j):
            corner[i * pitch] = corner[i * parts] = corner[i * parts] * inverse
            if parts == 2:
                corner[2 * i + 1] = corner[2 * i + 1] * inverse
                corner[i * pitch + 1] = -corner[2 * i + 1]
    give(group, 0, parts, LOWER, work, select(failed, NAN, 1))
    return failed


cdef vreal qr(const Group* group, vreal* work, vreal* taus) noexcept nogil:
    cdef vreal failed, factor = splat(work[0], 1), room = two_to(factor, 16)
    cdef vreal huge = greater(take(group, WHOLE, work, &failed), two_to(factor, exponent_bias(factor) - 16))
    if rarely(huge):
        rescale(group, WHOLE, work, select(huge, factor / room, 1))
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
    rescale(group, LOWER, work + pitch, factor)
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


cdef void make_orthonormal(const Group* group, vreal* work, Py_ssize_t columns, vreal* spare) noexcept nogil:
    """Scale orthogonal columns, of falling length, to length 1, and add others up to `columns`."""
    cdef Py_ssize_t j
    triangulate(group, work, spare + group.n)
    for j in range(group.n):
        spare[j] = with_sign(splat(work[0], 1), work[j * (group.pitch + group.parts)])
    form_q(group, work, spare + group.n, group.m, group.n, columns)
    for j in range(group.n):
        multiply_all(1, spare[j], spare[j], work + j * group.pitch, group.m * group.parts)


cdef inline void multiply_by(
    int parts, const Group* group, vreal* work, const vreal* square, vreal factor, vreal* row
) noexcept nogil:
    """In place, a row at a time, and by a factor too."""
    cdef Py_ssize_t pitch = group.pitch, j
    for _ in range(group.m):
        for j in range(group.n * parts):
            row[j] = work[j // parts * pitch + j % parts] * -factor
            work[j // parts * pitch + j % parts] = splat(factor, 0)
        subtract_dots(parts, group.n, work, pitch, row, parts, square, parts, group.n)
        work += parts


cdef vreal svd(const Group* group, vreal* work, vreal* spare) noexcept nogil:
    """Rᴴ, which becomes V, lies in the columns after the matrix's."""
    cdef int parts = group.parts
    cdef Py_ssize_t n = group.n, pitch = group.pitch, i, j
    cdef Group square = group[0]
    cdef vreal* v = work + (lane_columns(group.job) - n) * pitch
    cdef vreal failed, zero = splat(work[0], 0), largest = take(group, WHOLE, work, &failed)
    cdef vreal factor = balance(largest, largest), lift = working_size(zero), own, length, lost
    square.m = n
    rescale(group, WHOLE, work, factor)
    triangulate(group, work, spare)
    for j in range(n):
        fill(zero, v + j * pitch, j * parts)
        for i in range(j, n):
            v[j * pitch + (i + 1) * parts - 1] = work[i * pitch + (j + 1) * parts - 1] * -lift
            v[j * pitch + i * parts] = work[i * pitch + j * parts] * lift
    if parts == 2:
        failed = bit_or(failed, orthogonalise(2, v, pitch, n, spare))
    else:
        failed = bit_or(failed, orthogonalise(1, v, pitch, n, spare))
    for j in range(n):
        own = largest_of(zero, v + j * pitch, n * parts)
        own = balance(own, own)
        length = square_root(scaled_squares(own, v + j * pitch, n * parts))
        spare[j] = -length / own / lift
        length = splat(zero, 1) / select(equal(length, 0), 1, length)
        for i in range(n * parts):
            v[j * pitch + i] = mul_add(v[j * pitch + i], length, 0)
    sort_columns(spare, n, v, pitch, n * parts if group.job.results[0].data else 0)
    give(group, 1, 1, WHOLE, spare, select(failed, NAN, splat(zero, -1) / factor))
    if group.job.results[0].data:
        lost = less(spare[n - 1] * lift * (spare[n - 1] * lift), negligible(zero) * 4)
        if any_lane(lost):  # such a column was not rotated
            memcpy(work, v, n * pitch * VECTOR_BYTES)
            make_orthonormal(&square, work, n, spare)
            for i in range(n * pitch):
                v[i] = select(lost, work[i], v[i])
        give(group, 2, parts, ADJOINT, v, select(failed, NAN, 1))
        take(group, WHOLE, work, &own)
        if parts == 2:
            multiply_by(2, group, work, v, factor, spare)
        else:
            multiply_by(1, group, work, v, factor, spare)
        make_orthonormal(group, work, group.job.results[0].columns, spare)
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
            odd = cholesky(2, &group, work) if job.parts == 2 else cholesky(1, &group, work)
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
