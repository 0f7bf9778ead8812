"""Telling a small pivot from one that is only rounding error.

The computed L U is the matrix plus an error E, whose entry (i, j) is about eps times the root of the
sum of the squares of the terms l[i, m] u[m, j]. To first order that moves pivot k by y E x, where y and x
are the combinations of rows and of columns that leave just that pivot. The ratio of the two does not
change with the scale of a row or a column. It takes two triangular solves, so it is found only for the
first few suspects and the worst ones, and only in a matrix that a quick test has doubted.
"""

from libc.math cimport fabs, isfinite, log2, sqrt

from tenprim._kernels.abi.systems cimport (
    DOUBLE_DOUBT, NOT_FINITE, REGULAR, SINGLE_DOUBT, SINGULAR, Factors, Verdict,
)
from tenprim._runtime.tuning cimport EARLY_SUSPECTS

ctypedef fused number:
    double
    double complex


cdef inline double part_at(const Factors* f, const char* p) noexcept nogil:
    return (<const float*>p)[0] if f.single else (<const double*>p)[0]


cdef inline number entry(number* like, const Factors* f, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
    cdef const char* p = f.data + i * f.row + j * f.column
    cdef number value = part_at(f, p)
    if number is not double:
        value.imag = part_at(f, p + f.imaginary)
    return value


cdef inline double size_of(number x) noexcept nogil:
    if number is double:
        return fabs(x)
    else:
        return fabs(x.real) + fabs(x.imag)


cdef inline double eliminate(
    const Factors* f, number* weights, Py_ssize_t m, Py_ssize_t k, bint of_rows
) noexcept nogil:
    """Set weight m of y or of x from the later ones. Returns about the 2-norm of the terms that cancel."""
    cdef number total = 0, term
    cdef double largest = 0, sizes = 0
    cdef Py_ssize_t i
    for i in range(m + 1, k + 1):
        term = weights[i] * (entry(weights, f, i, m) if of_rows else entry(weights, f, m, i))
        total = total - term
        sizes += size_of(term)
        largest = max(largest, size_of(term))
    weights[m] = total if of_rows else total / entry(weights, f, m, m)
    return sqrt(sizes + size_of(total)) * sqrt(largest)  # squares could leave the range


cdef inline bint is_noise(const Factors* f, number* work, Py_ssize_t k) noexcept nogil:
    cdef double pivot = size_of(entry(work, f, k, k)), squares = 0, share
    cdef Py_ssize_t m
    work[k] = work[f.n + k] = 1
    for m in range(k - 1, -1, -1):
        share = eliminate(f, work, m, k, True) * eliminate(f, work + f.n, m, k, False) / pivot
        if not isfinite(share):  # the scales are too far apart to tell
            return False
        squares += share * share
    # A margin over the estimate, which grows as longer sums are rounded more often.
    share = sqrt(squares) * (2.0 ** -24 if f.single else 2.0 ** -53)
    return share > 1 / 16.0 and share * (2 + log2(k + 1) / 2) >= 1


cdef inline Verdict judge_as(const Factors* f, number* work) noexcept nogil:
    """A pivot may be small beside the terms of its sum or, if those are noise too, beside its column."""
    cdef double[2] worst = [0, 0], beside
    cdef Py_ssize_t[2] suspect = [0, 0]
    cdef double pivot, size, probe = 0
    cdef double doubt = 2.0 ** SINGLE_DOUBT if f.single else 2.0 ** DOUBLE_DOUBT
    cdef bint singular = f.met_zero
    cdef Py_ssize_t tries = 0 if f.exact else <int>EARLY_SUSPECTS, tried = 0, i, k
    for k in range(f.n):
        pivot = size_of(entry(work, f, k, k))
        singular |= pivot == 0
        beside[0] = beside[1] = 0
        for i in range(k):
            size = size_of(entry(work, f, i, k))
            beside[0] += size * size_of(entry(work, f, k, i))
            beside[1] = max(beside[1], size)
        probe += 0 * pivot + 0 * beside[0]
        if tries and not singular and pivot < doubt * beside[1]:
            singular, tries, tried = is_noise(f, work, k), tries - 1, k
        for i in range(2):
            if beside[i] > worst[i] * pivot:
                worst[i], suspect[i] = beside[i] / pivot, k
    if probe != 0:
        return NOT_FINITE
    if not (singular or f.exact) and suspect[0] != tried:
        singular = is_noise(f, work, suspect[0])
    if not (singular or f.exact) and suspect[1] > tried and suspect[1] != suspect[0]:
        singular = is_noise(f, work, suspect[1])
    return SINGULAR if singular else REGULAR


cdef inline Verdict judge(const Factors* factors) noexcept nogil:
    if factors.imaginary:
        return judge_as(factors, <double complex*>factors.work)
    return judge_as(factors, <double*>factors.work)
