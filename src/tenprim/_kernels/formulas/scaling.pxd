"""A number times a float32, in the number's own type. An integer is rounded once, half to even."""

from libc.math cimport INFINITY, fabs, frexp, rint

from tenprim._kernels.formulas.casts cimport saturate
from tenprim._kernels.scalars cimport *

cdef extern from *:
    ctypedef long long int128 "__int128"


cdef inline integer scale_exactly(double factor, integer x) noexcept nogil:
    """The product may have more digits than a double."""
    cdef integer lowest = saturate(-<double>INFINITY, x), highest = saturate(<double>INFINITY, x)
    cdef double rough = factor * x
    cdef int shift
    if not 0.25 <= fabs(rough) < 2.0 ** 65:
        return saturate(rough, x)
    cdef int128 product = <int128><int64_t>(frexp(factor, &shift) * 2 ** 24) * <int128>x
    shift = 24 - shift
    if shift > 0:
        product = (product + (<int128>1 << (shift - 1)) - 1 + (product >> shift & 1)) >> shift
    else:
        product = product * (<int128>1 << -shift)
    return lowest if product < <int128>lowest else highest if product > <int128>highest else <integer>product


cdef inline number scale(float factor, number x) noexcept nogil:
    if number in real:
        return <number>factor * x
    elif sizeof(number) <= 2:
        return saturate(rint(<double>factor * x), x)
    else:
        return scale_exactly(factor, x)


cdef inline void complex_scale(float factor, real x, real y, real* re, real* im) noexcept nogil:
    re[0] = <real>factor * x
    im[0] = <real>factor * y
