"""The decompositions of one matrix by SciPy's LAPACK, under the lane kernel's contract."""

from libc.math cimport isfinite
from libc.string cimport memcpy, memset
from scipy.linalg cimport cython_lapack as routines

from tenprim._kernels.abi.decompositions cimport CHOLESKY, EIGH, QR, Decompositions, Matrix
from tenprim._ops.factor.decomposing cimport lapack_numbers
from tenprim._ops.factor.triangles cimport largest_in, part
from tenprim._runtime.tuning cimport REFLECTOR_BLOCK

import tenprim._ops.factor.lapack  # no-cython-lint

# Each routine takes only pointers, which `...` passes as they are.
cdef extern from *:
    """typedef void (*tp_routine)();"""
    ctypedef void (*Routine "tp_routine")(...) noexcept nogil

cdef struct Routines:
    Routine potrf
    Routine geqr2
    Routine larft
    Routine larfb
    Routine heevd
    Routine gesdd

# By precision, and then by the count of parts.
cdef Routines[2][2] ROUTINES
ROUTINES[0][0] = Routines(
    <Routine>routines.spotrf, <Routine>routines.sgeqr2, <Routine>routines.slarft, <Routine>routines.slarfb,
    <Routine>routines.ssyevd, <Routine>routines.sgesdd,
)
ROUTINES[0][1] = Routines(
    <Routine>routines.cpotrf, <Routine>routines.cgeqr2, <Routine>routines.clarft, <Routine>routines.clarfb,
    <Routine>routines.cheevd, <Routine>routines.cgesdd,
)
ROUTINES[1][0] = Routines(
    <Routine>routines.dpotrf, <Routine>routines.dgeqr2, <Routine>routines.dlarft, <Routine>routines.dlarfb,
    <Routine>routines.dsyevd, <Routine>routines.dgesdd,
)
ROUTINES[1][1] = Routines(
    <Routine>routines.zpotrf, <Routine>routines.zgeqr2, <Routine>routines.zlarft, <Routine>routines.zlarfb,
    <Routine>routines.zheevd, <Routine>routines.zgesdd,
)

# The work space, in the order that it lies.
cdef struct Room:
    int integers
    int numbers
    Py_ssize_t reals  # only for complex data


cdef Room room_for(const Decompositions* job) noexcept nogil:
    cdef Py_ssize_t m = job.a.rows, n = job.a.columns
    cdef bint vectors = job.results[0].data != NULL
    cdef Room room = Room(16 * (n // 2 + 1), <int>lapack_numbers(job.method, m, n, vectors), 8 * n)
    if vectors and job.parts == 2 and job.method >= EIGH:
        room.reals += 2 * n * n if job.method == EIGH else max(5 * n, 2 * (m + n)) * n
    return room


def work_bytes(size_t address, int part_size):
    cdef const Decompositions* job = <Decompositions*>address
    cdef Room room = room_for(job)
    return room.integers * sizeof(int) + (<Py_ssize_t>room.numbers * job.parts + room.reals) * part_size


cdef void multiply(part* x, Py_ssize_t count, part factor) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        x[i] *= factor


cdef int cholesky(const Routines* call, const Decompositions* job) noexcept nogil:
    cdef Matrix a = job.a
    cdef int n = a.rows, info
    cdef Py_ssize_t j
    call.potrf("L", &n, a.data, &n, &info)
    for j in range(n):
        memset(a.data + j * a.column, 0, j * a.row)
    return info


cdef int qr(const Routines* call, const Decompositions* job, part* work, part largest) noexcept nogil:
    """By blocks of reflectors, each of which goes only into the corner of Q that it changes."""
    cdef Matrix a = job.a, q = job.results[0], r = job.results[1]
    cdef int m = a.rows, n = a.columns, count = min(m, n)
    cdef int block = min(max(count // 8, <int>REFLECTOR_BLOCK), 32, count)
    cdef int height, width, depth, info, j = 0
    cdef char* corner
    cdef part* triangle
    cdef Py_ssize_t kept
    cdef part* spare = work + <Py_ssize_t>block * count * job.parts
    cdef bint huge = not isfinite(largest * <part>65536)
    if huge:
        multiply(<part*>a.data, a.rows * a.columns * job.parts, <part>(1.0 / 65536))
    while j < count:
        height, depth = m - j, min(block, count - j)
        corner, triangle = a.data + j * (a.row + a.column), work + <Py_ssize_t>j * block * job.parts
        width = n - j - depth
        call.geqr2(&height, &depth, corner, &m, spare, spare + block * job.parts, &info)
        call.larft("F", "C", &height, &depth, corner, &m, spare, triangle, &block)
        call.larfb(
            "L", "C" if job.parts == 2 else "T", "F", "C", &height, &width, &depth, corner, &m, triangle,
            &block, corner + depth * a.column, &m, spare, &n,
        )
        j += block
    for j in range(n):
        kept = min(j + 1, count) * a.row
        memcpy(r.data + j * r.column, a.data + j * a.column, kept)
        memset(r.data + j * r.column + kept, 0, r.column - kept)
    if huge:
        multiply(<part*>r.data, r.rows * r.columns * job.parts, <part>65536)
    if not q.data:
        return info
    memset(q.data, 0, q.columns * q.column)
    for j in range(q.columns):
        (<part*>(q.data + j * (q.row + q.column)))[0] = 1
    j = (count - 1) // block * block
    while j >= 0:
        height, width, depth = m - j, q.columns - j, min(block, count - j)
        call.larfb(
            "L", "N", "F", "C", &height, &width, &depth, a.data + j * (a.row + a.column), &m,
            work + <Py_ssize_t>j * block * job.parts, &block, q.data + j * (q.row + q.column), &m,
            spare, &width,
        )
        j -= block
    return info


cdef int eigh(const Routines* call, const Decompositions* job, Room room, part* work) noexcept nogil:
    cdef const char* wanted = "V" if job.results[0].data else "N"
    cdef int n = job.a.rows, reals = room.reals, info
    if job.parts == 2:
        call.heevd(
            wanted, "L", &n, job.a.data, &n, job.results[1].data, work, &room.numbers,
            work + 2 * <Py_ssize_t>room.numbers, &reals, job.work, &room.integers, &info,
        )
    else:
        call.heevd(
            wanted, "L", &n, job.a.data, &n, job.results[1].data, work, &room.numbers, job.work,
            &room.integers, &info,
        )
    return info


cdef int svd(const Routines* call, const Decompositions* job, Room room, part* work) noexcept nogil:
    cdef Matrix u = job.results[0]
    cdef char* values = job.results[1].data
    cdef char* vh = job.results[2].data
    cdef int m = job.a.rows, n = job.a.columns, info, i
    cdef const char* wanted = "N" if not u.data else "S" if u.columns == n else "A"
    if job.parts == 2:
        call.gesdd(
            wanted, &m, &n, job.a.data, &m, values, u.data, &m, vh, &n, work, &room.numbers,
            work + 2 * <Py_ssize_t>room.numbers, job.work, &info,
        )
    else:
        call.gesdd(
            wanted, &m, &n, job.a.data, &m, values, u.data, &m, vh, &n, work, &room.numbers, job.work, &info
        )
    for i in range(n):
        (<part*>values)[i] += 0  # which makes -0 positive
    return info


cdef Py_ssize_t decompose(const Decompositions* job, part* a) noexcept nogil:
    cdef const Routines* call = &ROUTINES[sizeof(part) == 8][job.parts - 1]
    cdef bint lower = job.method == CHOLESKY or job.method == EIGH
    cdef Room room = room_for(job)
    cdef part* work = <part*>(job.work + room.integers * sizeof(int))
    cdef int info, i
    for i in range(job.a.rows if lower and job.parts == 2 else 0):
        a[2 * i * (job.a.rows + 1) + 1] = 0
    cdef part largest = largest_in[part](a, job.a.rows, job.a.columns, job.parts, b"L" if lower else b"A")
    if not isfinite(largest):
        info = 1
    elif job.method == CHOLESKY:
        info = cholesky(call, job)  # which may have let a NaN through
        info |= not isfinite(largest_in[part](a, job.a.rows, job.a.rows, job.parts, b"L"))
    elif job.method == QR:
        info = qr(call, job, work, largest)
    elif job.method == EIGH:
        info = eigh(call, job, room, work)
    else:
        info = svd(call, job, room, work)
    for i in range(3 if info else 0):
        if job.results[i].data:
            memset(job.results[i].data, 0xFF, job.results[i].columns * job.results[i].column)  # NaN
    return 0 if info else -1


cdef Py_ssize_t decompose_single(const Decompositions* job) noexcept nogil:
    return decompose(job, <float*>job.a.data)


cdef Py_ssize_t decompose_double(const Decompositions* job) noexcept nogil:
    return decompose(job, <double*>job.a.data)


ADDRESSES = dict.fromkeys(("float32", "complex64"), <size_t>decompose_single)
ADDRESSES |= dict.fromkeys(("float64", "complex128"), <size_t>decompose_double)
