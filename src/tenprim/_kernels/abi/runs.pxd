"""How pooling by runs calls its kernels."""


# `planes` times `rows` rows of `length` outputs, each of which combines the data at every tap's offset.
# Data may be read up to four vectors past the end of a row. A row of `out` may start at or before its data.
cdef struct Join:
    Py_ssize_t planes
    Py_ssize_t rows
    Py_ssize_t length
    const char* data
    Py_ssize_t data_plane
    Py_ssize_t data_row
    char* out
    Py_ssize_t out_plane
    Py_ssize_t out_row
    Py_ssize_t taps
    const Py_ssize_t* offsets
    const char* weights  # of a sum, one for each tap
    double divisor  # of a sum

ctypedef void (*JoinKernel)(const Join* job) noexcept nogil
