"""How searchsorted calls its kernels."""

from libc.stdint cimport int64_t


# For each key, how many of some sorted values come before it. NaN comes last.
cdef struct Search:
    const char* values
    Py_ssize_t length  # 1 or more
    Py_ssize_t stride
    const char* keys  # contiguous
    Py_ssize_t count
    bint right  # whether equal values come before it
    int64_t* out

ctypedef void (*SearchKernel)(const Search* job) noexcept nogil
