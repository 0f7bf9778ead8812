"""How sorting and selection call their kernels.

They work on keys: signed integers of 32 or 64 bits, which rank as the values that they stand for.
Both zeros have one key, and every NaN has the highest.
"""

from libc.stdint cimport int64_t

cdef enum:  # what a key forgets
    NEGATIVE_ZERO = 1
    NOT_A_NUMBER = 2

cdef enum:
    RADIX = 8  # rows that the network holds in registers

cdef struct Coding:
    int64_t infinity  # its bits, or 0 for integers
    int64_t flip  # bits to invert: the sign for an unsigned dtype, and all to reverse the order

# A packed key has 63 bits: those of `key - low` from `shift` up, and then `bits` of its position.
cdef struct Packing:
    int64_t low
    int shift
    int bits

# All arrays are dense and aligned. `encode`, `decode` and `sift` may work in place.
cdef struct KeyKernels:
    # Which of the things that a key forgets are among some floats.
    int (*survey)(Coding coding, const void* values, Py_ssize_t n) noexcept nogil
    void (*encode)(Coding coding, const void* values, Py_ssize_t n, void* keys) noexcept nogil
    void (*decode)(Coding coding, const void* keys, Py_ssize_t n, void* values) noexcept nogil
    # The lowest key of each run of `group` values.
    void (*minima)(
        Coding coding, const void* values, Py_ssize_t n, Py_ssize_t group, void* keys
    ) noexcept nogil
    # Packs a matrix of keys, each with the number of its row.
    Packing (*pack)(const void* keys, Py_ssize_t rows, Py_ssize_t columns, int64_t* packed) noexcept nogil
    # Sorts each column. A row is whole vectors, and there is room for `padded_rows`.
    void (*network)(void* keys, Py_ssize_t rows, Py_ssize_t columns) noexcept nogil
    # Keeps the keys from `low` to `high`, and counts them. Adds the count of lower ones to `below`.
    Py_ssize_t (*sift)(
        const void* keys, Py_ssize_t n, int64_t low, int64_t high, void* kept, Py_ssize_t* below
    ) noexcept nogil
    # Moves the keys below `pivot` to the front, and counts them.
    Py_ssize_t (*partition)(void* keys, Py_ssize_t n, int64_t pivot) noexcept nogil
    void (*merge)(const void* a, Py_ssize_t in_a, const void* b, Py_ssize_t in_b, void* out) noexcept nogil
    # The floats that lie a share of the way from each of `low` to its `high`, for 0 <= share < 1.
    void (*interpolate)(
        const void* low, const void* high, Py_ssize_t n, const double* shares, bint one_share, void* out
    ) noexcept nogil


cdef inline Py_ssize_t padded_rows(Py_ssize_t rows) noexcept nogil:
    cdef Py_ssize_t padded = RADIX
    while padded < rows:
        padded *= 2
    return padded


cdef inline int bit_length(unsigned long long n) noexcept nogil:
    cdef int bits = 0
    while n:
        n >>= 1
        bits += 1
    return bits
