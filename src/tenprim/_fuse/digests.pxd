"""Numbers that change with an array's contents, to notice a write that no recorder saw."""

cimport numpy as cnp
from libc.stdint cimport uint64_t
from libc.stdlib cimport labs
from libc.string cimport memcpy

cdef enum:
    SAMPLES = 12


cdef inline uint64_t bits_at(const char* p, Py_ssize_t size) noexcept:
    cdef uint64_t[2] words = [0, 0]
    if size == 8:  # a constant length makes the copy one load
        memcpy(words, p, 8)
    elif size == 4:
        memcpy(words, p, 4)
    else:
        memcpy(words, p, size)
    return words[0] + 3 * words[1]


cdef inline uint64_t mixed(uint64_t bits, uint64_t place) noexcept:
    return (bits ^ bits >> 32) * (2 * place + 0x9E3779B97F4A7C15ULL)


cdef inline uint64_t sample_digest(cnp.ndarray array) noexcept:
    """Of the first element, the last, and some that are spread along every axis."""
    cdef uint64_t digest = 0, share = 0
    cdef const char* p
    cdef Py_ssize_t length
    cdef int i, axis
    for i in range(SAMPLES):
        p = cnp.PyArray_BYTES(array)
        for axis in range(cnp.PyArray_NDIM(array)):
            share = share * 6364136223846793005ULL + 1442695040888963407ULL
            length = cnp.PyArray_DIM(array, axis)
            p += cnp.PyArray_STRIDE(array, axis) * (
                i * (length - 1) if i < 2 else <Py_ssize_t>((share >> 11) * 2.0 ** -53 * (length - 1))
            )
        digest += mixed(bits_at(p, cnp.PyArray_ITEMSIZE(array)), i)
    return digest


cdef inline uint64_t whole_digest(cnp.ndarray array) except? 0:
    cdef int axis = -1, i
    for i in range(cnp.PyArray_NDIM(array)):
        if cnp.PyArray_DIM(array, i) > 1 and (
            axis < 0 or labs(cnp.PyArray_STRIDE(array, i)) < labs(cnp.PyArray_STRIDE(array, axis))
        ):
            axis = i
    if axis < 0:
        return sample_digest(array)
    cdef cnp.flatiter lines = cnp.PyArray_IterAllButAxis(array, &axis)
    cdef Py_ssize_t step = cnp.PyArray_STRIDE(array, axis), size = cnp.PyArray_ITEMSIZE(array), at
    cdef Py_ssize_t length = cnp.PyArray_DIM(array, axis) if step else 1
    cdef uint64_t digest = 0, place = 0
    cdef const char* p
    while cnp.PyArray_ITER_NOTDONE(lines):
        p = <const char*>cnp.PyArray_ITER_DATA(lines)
        for at in range(length):
            digest += mixed(bits_at(p + at * step, size), place + at)
        place += length
        cnp.PyArray_ITER_NEXT(lines)
    return digest
