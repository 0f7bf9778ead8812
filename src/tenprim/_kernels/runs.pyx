"""Sums and maxima of runs of elements, each from a few shorter runs."""

from tenprim._kernels.abi.runs cimport Join
from tenprim._kernels.blocks cimport write
from tenprim._kernels.folds.simple cimport MAXIMUM, combine
from tenprim._kernels.simd cimport *

cdef enum:
    SLOTS = 8  # vectors that go through the taps together, to hide the latency of each


cdef inline void join_vectors(
    bint adds, vector like, int slots, Join job, const char* data, char* out, Py_ssize_t left
) noexcept nogil:
    cdef vector[SLOTS] total
    cdef vector weight
    cdef const char* p
    cdef Py_ssize_t tap
    cdef int s
    for s in range(slots):
        total[s] = like if adds else load(like, data + job.offsets[0] + s * VECTOR_BYTES)
    for tap in range(1, 0 if adds else job.taps):
        p = data + job.offsets[tap]
        for s in range(slots):
            total[s] = combine(MAXIMUM, 1, total[s], in_register(load(like, p + s * VECTOR_BYTES)))
    if vector in vreal:
        for tap in range(job.taps if adds else 0):
            p = data + job.offsets[tap]
            weight = broadcast(like, job.weights + tap * lane_bytes(like))
            for s in range(slots):
                total[s] = mul_add(load(like, p + s * VECTOR_BYTES), weight, total[s])
        if adds and job.divisor != 1:
            for s in range(slots):
                total[s] = total[s] / splat(like, job.divisor)
    for s in range(slots):
        if left > s * lanes(like):
            write(total[s], out + s * VECTOR_BYTES, left - s * lanes(like))


cdef inline void join(bint adds, vector like, Join job) noexcept nogil:
    cdef Py_ssize_t plane, row, left
    cdef const char* data
    cdef char* out
    for plane in range(job.planes):
        for row in range(job.rows):
            data = job.data + plane * job.data_plane + row * job.data_row
            out = job.out + plane * job.out_plane + row * job.out_row
            left = job.length
            while left >= SLOTS * lanes(like):
                join_vectors(adds, like, SLOTS, job, data, out, SLOTS * lanes(like))
                data += SLOTS * VECTOR_BYTES
                out += SLOTS * VECTOR_BYTES
                left -= SLOTS * lanes(like)
            if left > SLOTS // 2 * lanes(like):
                join_vectors(adds, like, SLOTS, job, data, out, left)
            elif left > lanes(like):
                join_vectors(adds, like, SLOTS // 2, job, data, out, left)
            elif left:
                join_vectors(adds, like, 1, job, data, out, left)


cdef void sum_float32(const Join* job) noexcept nogil:
    join(True, F32, job[0])


cdef void sum_float64(const Join* job) noexcept nogil:
    join(True, F64, job[0])


cdef void max_int8(const Join* job) noexcept nogil:
    join(False, I8, job[0])


cdef void max_int16(const Join* job) noexcept nogil:
    join(False, I16, job[0])


cdef void max_int32(const Join* job) noexcept nogil:
    join(False, I32, job[0])


cdef void max_int64(const Join* job) noexcept nogil:
    join(False, I64, job[0])


cdef void max_uint8(const Join* job) noexcept nogil:
    join(False, U8, job[0])


cdef void max_uint16(const Join* job) noexcept nogil:
    join(False, U16, job[0])


cdef void max_uint32(const Join* job) noexcept nogil:
    join(False, U32, job[0])


cdef void max_uint64(const Join* job) noexcept nogil:
    join(False, U64, job[0])


cdef void max_float32(const Join* job) noexcept nogil:
    join(False, F32, job[0])


cdef void max_float64(const Join* job) noexcept nogil:
    join(False, F64, job[0])


ADDRESSES = {
    "sum_float32": <size_t>sum_float32,
    "sum_float64": <size_t>sum_float64,
    "max_int8": <size_t>max_int8,
    "max_int16": <size_t>max_int16,
    "max_int32": <size_t>max_int32,
    "max_int64": <size_t>max_int64,
    "max_uint8": <size_t>max_uint8,
    "max_uint16": <size_t>max_uint16,
    "max_uint32": <size_t>max_uint32,
    "max_uint64": <size_t>max_uint64,
    "max_float32": <size_t>max_float32,
    "max_float64": <size_t>max_float64,
}
