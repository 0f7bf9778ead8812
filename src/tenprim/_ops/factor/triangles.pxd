"""A look over a matrix before LAPACK takes it."""

from libc.stdint cimport int32_t
from libc.string cimport memcpy

ctypedef fused part:
    float
    double


cdef inline part largest_in(
    const part* a, Py_ssize_t rows, Py_ssize_t columns, int parts, char triangle
) noexcept nogil:
    """Roughly the largest size of a part in the lower or upper triangle, or in all. NaN counts as largest.

    It compares the upper 32 bits as integers, so that the loop vectorises.
    """
    cdef Py_ssize_t words = sizeof(part) // 4, i, j
    cdef int32_t[2] largest = [0, 0]
    cdef int32_t most = 0, word
    cdef part result
    for j in range(columns):
        for i in range(j * parts if triangle == b"L" else 0, (j + 1 if triangle == b"U" else rows) * parts):
            memcpy(&word, <const char*>(a + j * rows * parts + i + 1) - 4, 4)
            most = max(most, word & 0x7FFFFFFF)
    largest[words - 1] = most
    memcpy(&result, largest, sizeof(part))
    return result
