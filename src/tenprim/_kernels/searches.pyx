"""Binary search with no branch. Several keys descend together, so that their loads overlap."""

from libc.math cimport INFINITY
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from tenprim._kernels.abi.searches cimport Search
from tenprim._kernels.scalars cimport number

cdef enum:
    TOGETHER = 8  # keys, whose places fit the registers
    HALF_SIGN = 0x8000
    HALF_INFINITY = 0x7C00


cdef inline int half_rank(int bits) noexcept nogil:
    """Orders float16 values by their bits, with one rank for both zeros and one for all NaNs."""
    cdef int size = bits & ~HALF_SIGN
    return HALF_SIGN if size > HALF_INFINITY else -size if bits & HALF_SIGN else size


cdef inline Py_ssize_t precedes(bint half, bint right, const char* p, number key) noexcept nogil:
    cdef number value = (<const number*>p)[0]
    if number is uint16_t:
        if half:
            return half_rank(value) < half_rank(key) + right
    return value <= key if right else value < key


cdef inline void descend(
    bint half, bint right, int together, Search job, const number* keys, int64_t* out
) noexcept nogil:
    cdef Py_ssize_t[TOGETHER] place
    cdef Py_ssize_t left = job.length, step
    cdef const char* middle
    cdef int k
    for k in range(together):
        place[k] = 0
    while left > 1:
        step = left >> 1
        middle = job.values + step * job.stride
        for k in range(together):
            place[k] += step & -precedes(half, right, middle + place[k] * job.stride, keys[k])
        left -= step
    for k in range(together):
        out[k] = place[k] + precedes(half, right, job.values + place[k] * job.stride, keys[k])


cdef inline void search_side(bint half, bint right, Search job, const number* keys) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(job.count // TOGETHER):
        descend(half, right, TOGETHER, job, keys + i * TOGETHER, job.out + i * TOGETHER)
    for i in range(job.count - job.count % TOGETHER, job.count):
        descend(half, right, 1, job, keys + i, job.out + i)


cdef inline void search(bint half, Search job, const number* keys) noexcept nogil:
    cdef int64_t nan_place = job.length if job.right else -1
    cdef number highest
    cdef Py_ssize_t i
    if job.right:
        search_side(half, True, job, keys)
    else:
        search_side(half, False, job, keys)
    if number is float or number is double:
        highest = INFINITY
        for i in range(job.count):
            if keys[i] != keys[i]:
                if nan_place < 0:
                    descend(False, True, 1, job, <const number*>&highest, &nan_place)
                job.out[i] = nan_place


cdef void search_int8(const Search* job) noexcept nogil:
    search[int8_t](False, job[0], <const int8_t*>job.keys)


cdef void search_int16(const Search* job) noexcept nogil:
    search[int16_t](False, job[0], <const int16_t*>job.keys)


cdef void search_int32(const Search* job) noexcept nogil:
    search[int32_t](False, job[0], <const int32_t*>job.keys)


cdef void search_int64(const Search* job) noexcept nogil:
    search[int64_t](False, job[0], <const int64_t*>job.keys)


cdef void search_uint8(const Search* job) noexcept nogil:
    search[uint8_t](False, job[0], <const uint8_t*>job.keys)


cdef void search_uint16(const Search* job) noexcept nogil:
    search[uint16_t](False, job[0], <const uint16_t*>job.keys)


cdef void search_uint32(const Search* job) noexcept nogil:
    search[uint32_t](False, job[0], <const uint32_t*>job.keys)


cdef void search_uint64(const Search* job) noexcept nogil:
    search[uint64_t](False, job[0], <const uint64_t*>job.keys)


cdef void search_float16(const Search* job) noexcept nogil:
    search[uint16_t](True, job[0], <const uint16_t*>job.keys)


cdef void search_float32(const Search* job) noexcept nogil:
    search[float](False, job[0], <const float*>job.keys)


cdef void search_float64(const Search* job) noexcept nogil:
    search[double](False, job[0], <const double*>job.keys)


ADDRESSES = {
    "search_int8": <size_t>search_int8,
    "search_int16": <size_t>search_int16,
    "search_int32": <size_t>search_int32,
    "search_int64": <size_t>search_int64,
    "search_uint8": <size_t>search_uint8,
    "search_uint16": <size_t>search_uint16,
    "search_uint32": <size_t>search_uint32,
    "search_uint64": <size_t>search_uint64,
    "search_float16": <size_t>search_float16,
    "search_float32": <size_t>search_float32,
    "search_float64": <size_t>search_float64,
}
