"""The C library's complex functions, for the rare lanes of complex_math.pxd.

They settle infinities, NaNs and the ends of the range as C99 and NumPy do.
"""

from libc cimport math

cdef extern from "<complex.h>" nogil:
    double complex exp "cexp"(double complex)
    double complex log "clog"(double complex)
    double complex sqrt "csqrt"(double complex)
    double complex cpow(double complex, double complex)
    double complex sinh "csinh"(double complex)
    double complex cosh "ccosh"(double complex)
    double complex tanh "ctanh"(double complex)
    double complex asinh "casinh"(double complex)
    double complex acos "cacos"(double complex)
    double complex acosh "cacosh"(double complex)
    double complex atanh "catanh"(double complex)


cdef inline double complex pair(double re, double im) noexcept nogil:
    """re + im i, with no arithmetic to spoil a zero or an infinity."""
    cdef double complex z
    (<double*>&z)[0] = re
    (<double*>&z)[1] = im
    return z


cdef inline double complex exp2(double complex z) noexcept nogil:
    """The whole part of the real exponent is exact, and the angle has twice the digits."""
    cdef double angle = z.imag * math.M_LN2
    if not (math.isfinite(z.real) and math.isfinite(angle)):
        return exp(pair(z.real * math.M_LN2, angle))
    cdef double whole = math.rint(math.fmin(math.fmax(z.real, -4096), 4096))
    cdef double rest = math.fma(z.imag, math.M_LN2, -angle) + z.imag * 2.3190468138462996e-17
    z = exp(pair(math.fmin(math.fmax(z.real - whole, -1), 1) * math.M_LN2, angle))
    if rest:
        z *= exp(pair(0, rest))
    return pair(math.ldexp(z.real, <int>whole), math.ldexp(z.imag, <int>whole))


cdef inline double complex expm1(double complex z) noexcept nogil:
    cdef double complex power = exp(z)
    cdef double sine = math.sin(0.5 * z.imag)
    if math.fabs(z.real) < 1:
        return pair(math.expm1(z.real) * math.cos(z.imag) - 2 * sine * sine, power.imag)
    return pair(power.real - 1, power.imag)


cdef inline double complex pow(double complex z, double complex w) noexcept nogil:
    if w.real == 0 and w.imag == 0:
        return pair(1, 0)
    if z.real == 0 and z.imag == 0:
        return pair(0, 0) if w.real > 0 else pair(math.NAN, math.NAN)
    return cpow(z, w)
