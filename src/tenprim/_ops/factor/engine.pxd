from tenprim._kernels.abi.systems cimport SystemsKernel, Wanted
from tenprim._ops.staging cimport Operand
from tenprim._ops.tiling cimport Space

cdef enum:
    OUT
    A
    B

# One matrix at a time, in column-major order.
cdef struct Lapack:
    void (*factor)(int n, char* a, int* pivots) noexcept nogil
    void (*solve)(int n, int sides, char* a, int* pivots, char* b, char triangle) noexcept nogil
    void (*invert)(int n, char* a, int* pivots, char* work, int length) noexcept nogil
    # Factors too, and writes one or two results. False if it refuses an entry as too extreme.
    bint (*determinant)(int n, char* a, int* pivots, double extreme, bint whole, char* out) noexcept nogil
    double (*largest_pivot)(int n, const char* factors) noexcept nogil
    bint (*is_doubted)(int n, const char* factors) noexcept nogil
    bint (*is_regular_triangle)(int n, const char* a, char triangle) noexcept nogil

cdef struct FactorJob:
    Wanted wanted
    int code  # of the dtype that it runs in
    Space batch  # in C order
    Space rows
    Space columns  # of a
    Space sides  # the columns of b and of the result
    Operand[3] operands
    double extreme
    SystemsKernel kernel
    const Lapack* lapack  # stands in for the kernel, if set
    bint exact  # only a pivot of 0 makes a matrix singular
    char triangle  # "L" or "U" if a is only that part, which needs no factoring; else 0

cdef Py_ssize_t run_factor(FactorJob* job) except -2
