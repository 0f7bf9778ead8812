"""How engines call the kernels that factor small matrices."""

cdef enum Wanted:
    SOLUTION
    INVERSE
    DETERMINANT
    DETERMINANT_PARTS  # a number near 1, and then the power of two that goes with it

cdef enum Verdict:
    REGULAR
    SINGULAR
    NOT_FINITE

# One matrix's L and U, in one square.
cdef struct Factors:
    const char* data
    Py_ssize_t n
    Py_ssize_t row
    Py_ssize_t column
    Py_ssize_t imaginary  # from a real part; 0 for real data
    bint single  # precision
    bint met_zero  # a pivot of 0 has been replaced
    bint exact  # only such a pivot makes it singular
    char* work  # for 4 * n doubles

ctypedef Verdict (*Judge)(const Factors* factors) noexcept nogil

# A pivot is judged if it is 2 to this power, or less, of the largest entry above it. Noise is near eps,
# but a small pivot before it can make it larger, so these are near the root of eps.
cdef enum:
    SINGLE_DOUBT = -9
    DOUBLE_DOUBT = -24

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
    Judge judge
    Factors factors  # all that the kernel does not know
    char triangle  # "L" or "U" if only that is read; it is then singular if it is not finite, too

cdef enum:
    PIVOT_TOO_LARGE = -3

# A system that is not regular gives NaN, as does a refused determinant. Returns the first that is singular
# or refused, or -1. A solution gives up at a pivot above `extreme`, and returns PIVOT_TOO_LARGE.
ctypedef Py_ssize_t (*SystemsKernel)(const SmallSystems* job) noexcept nogil
