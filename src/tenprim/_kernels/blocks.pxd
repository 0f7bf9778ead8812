"""Loads and stores at the ragged end of a block. `left` counts the elements that remain."""

from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from tenprim._kernels.simd cimport *

cdef enum:
    AHEAD = 2048  # bytes


cdef inline void look_ahead(const char* p, int vectors) noexcept nogil:
    """Prefetch for a loop that only reads, and so outruns the hardware's own prefetcher."""
    cdef int line
    for line in range((vectors * VECTOR_BYTES + 63) // 64):
        prefetch(p + AHEAD + 64 * line)


cdef inline vector read(vector padding, const char* p, Py_ssize_t left) noexcept nogil:
    if left >= lanes(padding):
        return load(padding, p)
    return select(first_lanes(padding, left), load_first(padding, p, left), padding)


cdef inline void write(vector v, char* p, Py_ssize_t left) noexcept nogil:
    if left >= lanes(v):
        store(v, p)
    else:
        store_first(v, p, left)


cdef inline void read_complex(
    vreal padding, const char* p, Py_ssize_t left, vreal* real, vreal* imaginary
) noexcept nogil:
    cdef vreal low, high = padding
    if left >= lanes(padding):
        low = load(padding, p)
        high = load(padding, p + VECTOR_BYTES)
    else:
        low = read(padding, p, 2 * left)
        if 2 * left > lanes(padding):
            high = read(padding, p + VECTOR_BYTES, 2 * left - lanes(padding))
    real[0] = even_lanes(low, high)
    imaginary[0] = odd_lanes(low, high)


cdef inline void write_complex(vreal real, vreal imaginary, char* p, Py_ssize_t left) noexcept nogil:
    write(weave_low(real, imaginary), p, 2 * left)
    if 2 * left > lanes(real):
        write(weave_high(real, imaginary), p + VECTOR_BYTES, 2 * left - lanes(real))


cdef inline vreal real_lanes(vreal like) noexcept nogil:
    """The mask of the real parts in a vector of interleaved complex numbers."""
    return weave_low(equal(splat(like, 0), 0), 0)


cdef inline vreal times_i(vreal pairs) noexcept nogil:
    """Multiply interleaved complex numbers by i."""
    return bit_xor(swap_lanes(pairs, 1), bit_and(real_lanes(pairs), -0.0))


cdef inline void store_truths(const uint64_t* masks, char* p) noexcept nogil:
    """Store eight vectors of masks as one of bools, in far fewer shuffles than GCC finds for AVX2."""
    cdef vu64 merged = U64
    cdef int k
    for k in range(8):
        merged = bit_or(merged, bit_and(load(U64, masks + k * lanes(U64)), splat(U64, 1ULL << 8 * k)))
    store(by_byte(merged), p)


cdef inline void copy_run(char* target, const char* source, Py_ssize_t length) noexcept nogil:
    """Copy a vector's worth of bytes or more. The first and last vectors overlap aligned ones."""
    cdef Py_ssize_t at = VECTOR_BYTES - <size_t>target % VECTOR_BYTES
    if length > 2048:
        memcpy(target, source, length)
        return
    store(load(U8, source), target)
    while at < length - VECTOR_BYTES:
        store(load(U8, source + at), target + at)
        at += VECTOR_BYTES
    store(load(U8, source + length - VECTOR_BYTES), target + length - VECTOR_BYTES)
