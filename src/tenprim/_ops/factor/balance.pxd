"""Bringing a matrix's rows to one size, by powers of two.

Partial pivoting prefers a large row to the right one. If sizes lie far apart, that can cancel every digit
of a later pivot in a well-conditioned matrix. So one that seems singular is balanced and factored again.
"""

from libc.limits cimport INT_MAX, INT_MIN
from libc.math cimport fabs, frexp, isfinite, isnan, ldexp

from tenprim._kernels.abi.systems cimport DOUBLE_DOUBT, SINGLE_DOUBT

# The rows, or the columns, of a staged matrix. Steps are in real numbers, of which an entry has `parts`.
cdef struct Lines:
    char* data
    bint single  # precision
    int parts
    Py_ssize_t count
    Py_ssize_t line
    Py_ssize_t length
    Py_ssize_t step


cdef inline Py_ssize_t place(const Lines* lines, Py_ssize_t i, Py_ssize_t j, int part) noexcept nogil:
    return i * lines.line + j * lines.step + part


cdef inline double value_at(const Lines* lines, Py_ssize_t at) noexcept nogil:
    return (<float*>lines.data)[at] if lines.single else (<double*>lines.data)[at]


cdef inline bint are_all_nan(Lines lines) noexcept nogil:
    cdef Py_ssize_t i, j
    for i in range(lines.count):
        for j in range(lines.length):
            if not isnan(value_at(&lines, place(&lines, i, j, 0))):
                return False
    return True


cdef inline bint balance(Lines rows, int* powers) noexcept nogil:
    """Returns False, with the rows as they were, if their sizes cannot be to blame."""
    cdef int lowest = INT_MAX, highest = INT_MIN, part
    cdef double largest, size
    cdef Py_ssize_t i, j
    for i in range(rows.count):
        largest = 0
        for j in range(rows.length):
            for part in range(rows.parts):
                size = fabs(value_at(&rows, place(&rows, i, j, part)))
                if not isfinite(size):
                    return False
                largest = max(largest, size)
        if largest == 0:
            return False
        frexp(largest, &powers[i])
        powers[i] = -powers[i]
        lowest, highest = min(lowest, powers[i]), max(highest, powers[i])
    if lowest - highest > (<int>SINGLE_DOUBT if rows.single else <int>DOUBLE_DOUBT):
        return False
    rescale(rows, powers)
    return True


cdef inline void rescale(Lines lines, const int* powers) noexcept nogil:
    cdef Py_ssize_t i, j, at
    cdef int part
    for i in range(lines.count):
        for j in range(lines.length if powers[i] else 0):
            for part in range(lines.parts):
                at = place(&lines, i, j, part)
                if lines.single:
                    (<float*>lines.data)[at] = <float>ldexp(value_at(&lines, at), powers[i])
                else:
                    (<double*>lines.data)[at] = ldexp(value_at(&lines, at), powers[i])
