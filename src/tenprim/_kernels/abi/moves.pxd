"""How engines call the kernels that gather and scatter."""

from libc.stdint cimport int64_t

# Keeps a term that would make the sum at a place overflow.
ctypedef void (*SetAside)(void* excess, char* place, double term) noexcept nogil

cdef enum:
    PLAIN_TERMS = 16  # as many as a pairwise sum adds in one chain

# `count` moves of `run` contiguous bytes between a dense side and an indexed one. Move i is at
# dense + i * dense_step, and at indexed + i * indexed_step + index * stride.
cdef struct Moves:
    Py_ssize_t count
    Py_ssize_t run
    char* dense
    Py_ssize_t dense_step
    char* indexed
    Py_ssize_t indexed_step
    const char* indices  # int64
    Py_ssize_t index_step
    Py_ssize_t stride
    Py_ssize_t extent  # an index counts from the end if it is negative
    # A gather uses the same indices for several lines.
    Py_ssize_t lines
    Py_ssize_t dense_line
    Py_ssize_t indexed_line
    # A scatter takes only indices from `low` up to `high`. Unless `errors` is 0, a sum keeps its
    # rounding errors that many bytes past the elements of the indexed side.
    Py_ssize_t low
    Py_ssize_t high
    Py_ssize_t errors
    # If not NULL, zeros in which to count each index's updates. Its errors then need not start as zeros.
    unsigned char* counts
    SetAside set_aside
    void* excess

# Skips a move whose index is out of range, and returns False if there was one.
ctypedef bint (*MovesKernel)(const Moves* moves) noexcept nogil
ctypedef Py_ssize_t (*CountKernel)(const char* flags, Py_ssize_t length) noexcept nogil
# Copies those of `length` elements whose flags are nonzero, but no more than `count`.
ctypedef void (*CompressKernel)(
    char* out, Py_ssize_t count, const char* data, const char* flags, Py_ssize_t length, Py_ssize_t size
) noexcept nogil
# Lists the positions of such flags as int64, counting from `first`.
ctypedef void (*ListKernel)(
    char* out, Py_ssize_t count, Py_ssize_t first, const char* flags, Py_ssize_t length
) noexcept nogil

# Fills `out` with slices of `run` bytes: each of the source's, as often as its count says. The counts
# start again after every `length` slices.
cdef struct Repeats:
    char* out
    char* out_end
    const char* source
    const char* source_end
    Py_ssize_t run
    const int64_t* counts
    Py_ssize_t length
    Py_ssize_t total  # of the counts
    Py_ssize_t at  # which count is the first slice's
    Py_ssize_t made  # copies of the first slice that come before `out`

ctypedef void (*RepeatKernel)(const Repeats* job) noexcept nogil
