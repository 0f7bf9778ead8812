"""Counting the bytes that are not zero. The state's first plane holds 64-bit counts."""

from libc.stdint cimport int64_t, uint8_t

from tenprim._kernels.abi.folds cimport State
from tenprim._kernels.blocks cimport *
from tenprim._kernels.folds.simple cimport Combiner
from tenprim._kernels.simd cimport *

cdef enum:
    FULLEST = 255  # vectors that a byte can count


cdef inline void count_into(
    uint8_t* counts, const char* p, Py_ssize_t step, Py_ssize_t vectors, Py_ssize_t left
) noexcept nogil:
    """Per lane, over vectors that are `step` apart. A mask is -1."""
    cdef vu8 total = U8
    for _ in range(vectors):
        total = bits_subtract(total, not_equal(read(U8, p, left), 0))
        p += step
    store(total, counts)


cdef inline void fold_rows(
    Combiner how, int parts, vu8 like, State state, const char* data, Py_ssize_t stride
) noexcept nogil:
    cdef uint8_t[VECTOR_BYTES] counts
    cdef Py_ssize_t row, done, vectors, i
    cdef unsigned int total
    for row in range(state.kept):
        done = total = 0
        while done < state.count:
            vectors = min((state.count - done) // VECTOR_BYTES, <Py_ssize_t>FULLEST)
            if vectors:
                count_into(counts, data + row * stride + done, VECTOR_BYTES, vectors, VECTOR_BYTES)
            else:
                count_into(counts, data + row * stride + done, 0, 1, state.count - done)
            for i in range(VECTOR_BYTES):
                total += counts[i]
            done += max(vectors, 1) * VECTOR_BYTES
        (<int64_t*>state.data)[row] = total


cdef inline void fold_columns(
    Combiner how, int parts, vu8 like, State state, const char* data, Py_ssize_t stride
) noexcept nogil:
    cdef uint8_t[VECTOR_BYTES] counts
    cdef Py_ssize_t at = 0, i
    while at < state.kept:
        count_into(counts, data + at, stride, state.count, state.kept - at)
        for i in range(min(state.kept - at, <Py_ssize_t>VECTOR_BYTES)):
            (<int64_t*>state.data)[at + i] = counts[i]
        at += VECTOR_BYTES


cdef inline void merge(Combiner how, int parts, vu8 like, State state, State later) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(state.kept):
        (<int64_t*>state.data)[i] += (<int64_t*>later.data)[i]
