"""The one door to SciPy's LAPACK. It is imported on first use, since SciPy is slow to load."""

from libc.math cimport NAN, fabs, fabsf, frexp, isfinite, ldexp
from scipy.linalg cimport cython_lapack as routines

from tenprim._kernels.abi.systems cimport DOUBLE_DOUBT, SINGLE_DOUBT
from tenprim._ops.factor.blas cimport find_controls
from tenprim._ops.factor.engine cimport Lapack
from tenprim._ops.factor.triangles cimport largest_in, part

import scipy.linalg.cython_lapack

find_controls(scipy.linalg.cython_lapack.__file__)

ctypedef fused scalar:
    float
    double
    routines.c
    routines.z


cdef void factor(int n, scalar* a, int* pivots) noexcept nogil:
    cdef int info
    if scalar is float:
        routines.sgetrf(&n, &n, a, &n, pivots, &info)
    elif scalar is double:
        routines.dgetrf(&n, &n, a, &n, pivots, &info)
    elif scalar is routines.c:
        routines.cgetrf(&n, &n, a, &n, pivots, &info)
    else:
        routines.zgetrf(&n, &n, a, &n, pivots, &info)


cdef void substitute(int n, int sides, scalar* a, scalar* b, char triangle) noexcept nogil:
    cdef int info
    if scalar is float:
        routines.strtrs(&triangle, "N", "N", &n, &sides, a, &n, b, &n, &info)
    elif scalar is double:
        routines.dtrtrs(&triangle, "N", "N", &n, &sides, a, &n, b, &n, &info)
    elif scalar is routines.c:
        routines.ctrtrs(&triangle, "N", "N", &n, &sides, a, &n, b, &n, &info)
    else:
        routines.ztrtrs(&triangle, "N", "N", &n, &sides, a, &n, b, &n, &info)


cdef void solve(int n, int sides, scalar* a, int* pivots, scalar* b, char triangle) noexcept nogil:
    cdef int info
    if triangle:
        substitute(n, sides, a, b, triangle)
    elif scalar is float:
        routines.sgetrs("N", &n, &sides, a, &n, pivots, b, &n, &info)
    elif scalar is double:
        routines.dgetrs("N", &n, &sides, a, &n, pivots, b, &n, &info)
    elif scalar is routines.c:
        routines.cgetrs("N", &n, &sides, a, &n, pivots, b, &n, &info)
    else:
        routines.zgetrs("N", &n, &sides, a, &n, pivots, b, &n, &info)


cdef void invert(int n, scalar* a, int* pivots, scalar* work, int length) noexcept nogil:
    cdef int info
    if scalar is float:
        routines.sgetri(&n, a, &n, pivots, work, &length, &info)
    elif scalar is double:
        routines.dgetri(&n, a, &n, pivots, work, &length, &info)
    elif scalar is routines.c:
        routines.cgetri(&n, a, &n, pivots, work, &length, &info)
    else:
        routines.zgetri(&n, a, &n, pivots, work, &length, &info)


cdef inline double size_of(double complex z) noexcept nogil:
    return fabs(z.real) + fabs(z.imag)


cdef inline double complex scaled(double complex z, int exponent) noexcept nogil:
    z.real = ldexp(z.real, exponent)
    z.imag = ldexp(z.imag, exponent)
    return z


cdef double largest_pivot(int n, scalar* a) noexcept nogil:
    cdef double largest = 0
    cdef Py_ssize_t i
    for i in range(n):
        largest = max(largest, size_of(a[i * (n + 1)]))
    return largest


cdef inline bint is_dwarfed(const part* column, Py_ssize_t count, part pivot) noexcept nogil:
    cdef part bound = pivot * <part>(2.0 ** -SINGLE_DOUBT if part is float else 2.0 ** -DOUBLE_DOUBT)
    cdef part dwarfed = not pivot > 0  # as wide as the entries, so that the loop vectorises
    cdef Py_ssize_t i
    for i in range(count):
        dwarfed = dwarfed if (column[i] <= bound) & (column[i] >= -bound) else 1
    return dwarfed != 0


cdef bint is_doubted(int n, scalar* a) noexcept nogil:
    """Whether a pivot is 0, NaN, or far below the entries above it."""
    cdef Py_ssize_t parts = 1 if scalar is float or scalar is double else 2, k
    cdef bint doubted = False
    for k in range(n):
        if scalar is float or scalar is routines.c:
            doubted |= is_dwarfed(<float*>(a + k * n), k * parts, <float>size_of(a[k * (n + 1)]))
        else:
            doubted |= is_dwarfed(<double*>(a + k * n), k * parts, size_of(a[k * (n + 1)]))
    return doubted


cdef bint is_regular_triangle(int n, scalar* a, char triangle) noexcept nogil:
    cdef int parts = 1 if scalar is float or scalar is double else 2
    cdef Py_ssize_t k
    for k in range(n):
        if size_of(a[k * (n + 1)]) == 0:
            return False
    if scalar is float or scalar is routines.c:
        return isfinite(largest_in(<float*>a, n, n, parts, triangle))
    else:
        return isfinite(largest_in(<double*>a, n, n, parts, triangle))


cdef bint is_ordinary(scalar* a, Py_ssize_t count, double extreme) noexcept nogil:
    """A quick test that every part is 0 or well within range. It is in floats, so that it vectorises."""
    cdef float most = min(extreme / 2, 1e38), least = 1 / most, size
    cdef int odd = 0
    cdef Py_ssize_t i
    for i in range(count if scalar is float or scalar is double else 2 * count):
        if scalar is float or scalar is routines.c:
            size = fabsf((<float*>a)[i])
        else:
            size = <float>(fabs((<double*>a)[i]) + (1e-40 if (<double*>a)[i] else 0))
        odd |= (not size < most) | ((size > 0) & (size < least))
    return not odd


cdef bint determinant(int n, scalar* a, int* pivots, double extreme, bint whole, scalar* out) noexcept nogil:
    cdef double complex product = 1
    cdef double size, least = 1 / extreme
    cdef Py_ssize_t count = <Py_ssize_t>n * n, i
    cdef int exponent = 0, shift
    cdef bint refused = False, spoilt = False
    for i in range(0 if is_ordinary(a, count, extreme) else count):
        size = size_of(a[i])
        refused |= (size > extreme) | ((size > 0) & (size < least))
        spoilt |= size != size
    if refused or spoilt:
        product = NAN
    else:
        factor(n, a, pivots)
        for i in range(n):
            product *= <double complex>a[i * (n + 1)] * (1 if pivots[i] == i + 1 else -1)
            if isfinite(size_of(product)):
                frexp(size_of(product), &shift)
                product = scaled(product, -shift)
                exponent += shift
    product = scaled(product + 0, exponent if whole else 0)
    if scalar is float or scalar is double:
        out[0] = product.real
    else:
        out[0] = <scalar>product
    if not whole:
        out[1] = exponent
    return not refused


cdef Lapack[4] tables


cdef size_t fill(Lapack* table, scalar* like) noexcept:
    cdef void** entries = <void**>table
    entries[0] = <void*>factor[scalar]
    entries[1] = <void*>solve[scalar]
    entries[2] = <void*>invert[scalar]
    entries[3] = <void*>determinant[scalar]
    entries[4] = <void*>largest_pivot[scalar]
    entries[5] = <void*>is_doubted[scalar]
    entries[6] = <void*>is_regular_triangle[scalar]
    return <size_t>table


ADDRESSES = {
    "float32": fill(&tables[0], <float*>NULL),
    "float64": fill(&tables[1], <double*>NULL),
    "complex64": fill(&tables[2], <routines.c*>NULL),
    "complex128": fill(&tables[3], <routines.z*>NULL),
}
