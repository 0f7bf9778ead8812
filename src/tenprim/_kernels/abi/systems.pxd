"""How engines call the kernels that factor small matrices."""

cdef enum Wanted:
    SOLUTION
    INVERSE
    DETERMINANT
    DETERMINANT_PARTS  # a number near 1, and then the power of two that goes with it

# `count` systems, with each entry of all of them side by side. `b` has `sides` columns, or none for
# a determinant, and takes the results. Two vectors past the end of each must be readable.
cdef struct SmallSystems:
    Wanted wanted
    Py_ssize_t count
    Py_ssize_t n
    Py_ssize_t sides
    const char* a
    char* b
    char* work  # aligned, for n * (n + sides + 1) entries of a vector per part
    double extreme  # a determinant is refused if an entry is larger, or smaller than its inverse

cdef enum:
    PIVOT_TOO_LARGE = -3

# A singular system or a refused determinant gives NaN. Returns the first of those, or -1. A solution
# gives up at a pivot above `extreme`, and returns PIVOT_TOO_LARGE.
ctypedef Py_ssize_t (*SystemsKernel)(const SmallSystems* job) noexcept nogil
