"""How running sums and products call their kernels."""


# `length` steps along each of some lines. `out` may be `data`.
cdef struct Scan:
    Py_ssize_t lines
    Py_ssize_t length
    bint across  # whether neighbours in memory are lines, and a pitch is a step; else the other way round
    bint fresh  # whether the lines start here, so that their state is yet to be set
    const char* data
    Py_ssize_t data_pitch
    char* out
    Py_ssize_t out_pitch
    # The state of each line: its running result, and by how much rounding has made that too large.
    char* totals  # with room for whole vectors
    Py_ssize_t to_excess  # bytes from a total

ctypedef void (*ScanKernel)(const Scan* job) noexcept nogil
# Replaces the state of each of a line's segments by that of all before it, and puts that of them all at
# `end`. Returns whether that is finite.
ctypedef bint (*LinkKernel)(
    char* totals, Py_ssize_t count, Py_ssize_t stride, char* end, Py_ssize_t to_excess
) noexcept nogil
