"""Counting the flags of a mask, and copying the elements that they pick. Any nonzero byte is true."""

from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memcpy

from tenprim._kernels.blocks cimport look_ahead, read
from tenprim._kernels.simd cimport *


cdef inline Py_ssize_t count_flags(const char* flags, Py_ssize_t length) noexcept nogil:
    cdef Py_ssize_t count = 0, at = 0
    while at < length:
        count += count_set(not_equal(read(U8, flags + at, length - at), 0))
        at += VECTOR_BYTES
    return count


cdef inline void list_flags(
    char* out, Py_ssize_t count, Py_ssize_t first, const char* flags, Py_ssize_t length
) noexcept nogil:
    cdef Py_ssize_t listed = 0, at = 0, i
    while at < length:
        if any_lane(not_equal(read(U8, flags + at, length - at), 0)):
            for i in range(at, min(at + VECTOR_BYTES, length)):
                if listed == count:
                    return
                (<int64_t*>out)[listed] = first + i
                listed += flags[i] != 0
        at += VECTOR_BYTES


cdef inline void list_orders(uint32_t* orders) noexcept nogil:
    """For each set of 8 flags and then of 4, the words that bring the flagged elements to the front."""
    cdef uint32_t bits, word, at
    for bits in range(256 + 16):
        at = 8 * bits
        for word in range(8):
            if bits >> (word if bits < 256 else word // 2) & 1:
                orders[at] = word
                at += 1


cdef inline Py_ssize_t permute_forward(
    vu32 v, const char* flags, char* out, Py_ssize_t size, const uint32_t* orders
) noexcept nogil:
    """As `native_compress`, for 32-byte vectors."""
    cdef uint64_t low_bits = 0x7F7F7F7F7F7F7F7F, word = 0
    memcpy(&word, flags, 32 // size)
    word = ((word & low_bits) + low_bits | word) & ~low_bits
    cdef size_t bits = word * 0x0002040810204081ULL >> 56
    store(pick_words(v, v, load(U32, orders + 8 * (bits + 256 * (size == 8))), False), out)
    return (word >> 7) * 0x0101010101010101ULL >> 56


cdef inline void compress_elements(
    char* out, Py_ssize_t count, const char* data, const char* flags, Py_ssize_t length, Py_ssize_t size,
    const uint32_t* orders,
) noexcept nogil:
    """Each element is written, and kept only if the next goes after it.

    Both ends are watched, as another thread may have changed the flags since they were counted.
    """
    cdef char* stop = out + count * size
    cdef const char* last = flags + length
    cdef Py_ssize_t i
    cdef bint by_vectors = (HAS_COMPRESS or VECTOR_BYTES == 32) and size in (4, 8)
    while by_vectors and out + 2 * VECTOR_BYTES <= stop and flags + 32 <= last:
        look_ahead(data, 2)
        for _ in range(2):
            if HAS_COMPRESS:
                out += size * native_compress(load(U8, data), flags, out, size)
            else:
                out += size * permute_forward(load(U32, data), flags, out, size, orders)
            data += VECTOR_BYTES
            flags += VECTOR_BYTES // size
    while out + 8 * size <= stop and flags + 8 <= last:
        for i in range(8):
            memcpy(out, data + i * size, size)
            out += size * (flags[i] != 0)
        data += 8 * size
        flags += 8
    while out < stop and flags < last:
        memcpy(out, data, size)
        out += size * (flags[0] != 0)
        data += size
        flags += 1


cdef inline void compress(
    char* out, Py_ssize_t count, const char* data, const char* flags, Py_ssize_t length, Py_ssize_t size,
    const uint32_t* orders,
) noexcept nogil:
    if size == 4:
        compress_elements(out, count, data, flags, length, 4, orders)
    elif size == 8:
        compress_elements(out, count, data, flags, length, 8, orders)
    elif size == 1:
        compress_elements(out, count, data, flags, length, 1, orders)
    elif size == 2:
        compress_elements(out, count, data, flags, length, 2, orders)
    else:
        compress_elements(out, count, data, flags, length, 16, orders)
