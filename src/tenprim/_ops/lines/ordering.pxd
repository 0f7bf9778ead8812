"""The job of sorting or selecting along lines, and the steps that its methods share."""

from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy

from tenprim._kernels.abi.maps cimport Copy
from tenprim._kernels.abi.order cimport NEGATIVE_ZERO, NOT_A_NUMBER, Coding, KeyKernels, Packing
from tenprim._ops.staging cimport Operand, copy_matrix
from tenprim._ops.tiling cimport Space

cdef enum Goal:
    SORTED  # all the values
    POSITIONS  # of all the values, in their order
    FIRST  # a few values, and their positions
    RANKED  # the values at some ranks, or NaN for a line that has one

cdef enum:  # operands
    DATA
    VALUES
    PLACES

ctypedef int (*Sort)(void* values, Py_ssize_t n, void* unused) noexcept nogil

cdef struct Job:
    Goal goal
    Space space  # of the lines
    Operand[3] operands
    Py_ssize_t[3] step  # along a line
    Py_ssize_t length
    Py_ssize_t wanted  # results of a line
    # Ascending. If NULL, PLACES holds each line's own, in any order, and a NaN only ranks last.
    const Py_ssize_t* ranks
    int size  # of a value, and of its key
    Coding coding
    const KeyKernels* kernels
    const KeyKernels* packed_kernels
    Sort sort_values  # NULL if the processor would take subnormals for zeros
    Sort sort_keys
    Sort sort_packed
    Py_ssize_t group  # values that share a minimum, in the search for the first few
    Py_ssize_t room  # bytes in each of the scratch buffers


cdef inline int64_t key_at(const char* keys, Py_ssize_t i, int size) noexcept nogil:
    return (<const int32_t*>keys)[i] if size == 4 else (<const int64_t*>keys)[i]


cdef inline void set_key(char* keys, Py_ssize_t i, int size, int64_t key) noexcept nogil:
    if size == 4:
        (<int32_t*>keys)[i] = <int32_t>key
    else:
        (<int64_t*>keys)[i] = key


cdef inline int64_t highest_key(int size) noexcept nogil:
    """Its bits are also those of a NaN."""
    return <int64_t>((<uint64_t>1 << (8 * size - 1)) - 1)


cdef inline void copy_line(
    char* target, Py_ssize_t target_step, const char* source, Py_ssize_t source_step, Py_ssize_t n, int size
) noexcept nogil:
    cdef Copy copy = Copy(target, 0, target_step, source, 0, source_step, 1, n)
    if target_step != size or source_step != size:
        copy_matrix(&copy, size)
    elif target != source:
        memcpy(target, source, n * size)


cdef inline int forgotten(const Job* job, const char* values, Py_ssize_t n) noexcept nogil:
    return job.kernels.survey(job.coding, values, n) if job.coding.infinity else 0


cdef inline void restore(
    const Job* job, int lost, const char* data, char* values, char* spare
) noexcept nogil:
    """Give a sorted line its own zeros and NaNs, in the order that they came."""
    cdef int64_t bits, top = highest_key(job.size), infinity = job.coding.infinity
    cdef Py_ssize_t step = job.step[DATA], out = job.step[VALUES], n = job.length, count = 0, negative = 0, i
    cdef int size = job.size
    if lost & NEGATIVE_ZERO:
        for i in range(n):
            bits = key_at(data + i * step, 0, size)
            set_key(spare, count, size, bits)
            count += (bits & top) == 0
            negative += (bits < 0) & (<uint64_t>((bits & top) - 1) < <uint64_t>infinity)
        copy_line(values + negative * out, out, spare, size, count, size)
    if lost & NOT_A_NUMBER:
        count = 0
        for i in range(n):
            bits = key_at(data + i * step, 0, size)
            set_key(spare, count, size, bits)
            count += (bits & top) > infinity
        copy_line(values + (n - count) * out, out, spare, size, count, size)


cdef inline void break_ties(
    const Job* job, Packing packing, const char* keys, int64_t* packed, Py_ssize_t step, Py_ssize_t n,
    int64_t* spare,
) noexcept nogil:
    """Order each run of sorted packed keys that agree, by the bits that packing left out.

    Both arrays have a line's entries `step` apart. If that is 1, `spare` is not used.
    """
    cdef int bits = packing.bits
    cdef Packing finer = Packing(packing.low, max(packing.shift - (63 - bits), 0), bits)
    cdef uint64_t rest, left_out = (<uint64_t>1 << packing.shift) - 1
    cdef int64_t place, mask = (<int64_t>1 << bits) - 1
    cdef Py_ssize_t start = 0, count, i
    cdef int64_t* run
    cdef bint ordered
    while packing.shift and start + 1 < n:
        count = 1
        while start + count < n and packed[start * step] ^ packed[(start + count) * step] <= mask:
            count += 1
        if count > 1:
            run, ordered = packed + start if step == 1 else spare, True
            for i in range(count):
                place = packed[(start + i) * step] & mask
                rest = (<uint64_t>key_at(keys, place * step, job.size) - <uint64_t>packing.low) & left_out
                run[i] = <int64_t>(rest >> finer.shift << bits) | place
                ordered &= i == 0 or run[i - 1] < run[i]
            if not ordered:
                job.sort_packed(run, count, NULL)
                copy_line(<char*>(packed + start * step), 8 * step, <char*>run, 8, count, 8)
            break_ties(job, finer, keys, packed + start * step, step, count, spare)
        start += count


cdef inline void unpack(Packing packing, int64_t* packed, Py_ssize_t n) noexcept nogil:
    """Leave only the positions."""
    cdef int64_t mask = (<int64_t>1 << packing.bits) - 1
    cdef Py_ssize_t i
    for i in range(n):
        packed[i] &= mask


cdef inline void fetch_values(
    const Job* job, const char* data, const int64_t* places, Py_ssize_t step, char* values
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(job.wanted):
        set_key(
            values + i * job.step[VALUES], 0, job.size,
            key_at(data + places[i * step] * job.step[DATA], 0, job.size),
        )
