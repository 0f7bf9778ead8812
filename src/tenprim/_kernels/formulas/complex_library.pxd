"""The C library's complex functions, for the rare lanes of complex_math.pxd.

They settle infinities, NaNs and the ends of the range as C99 and NumPy do. All take two arguments,
so that one loop serves them.
"""

from libc cimport math

cdef extern from "<complex.h>" nogil:
    double complex cexp(double complex)
    double complex clog(double complex)
    double complex csqrt(double complex)
    double complex cpow(double complex, double complex)
    double complex csinh(double complex)
    double complex ccosh(double complex)
    double complex ctanh(double complex)
    double complex casinh(double complex)
    double complex cacos(double complex)
    double complex cacosh(double complex)
    double complex catanh(double complex)


cdef inline double complex pair(double re, double im) noexcept nogil:
    """re + im i, with no arithmetic to spoil a zero or an infinity."""
    cdef double complex z
    (<double*>&z)[0] = re
    (<double*>&z)[1] = im
    return z


cdef inline double complex exp(double complex z, double complex w) noexcept nogil:
    return cexp(z)


cdef inline double complex exp2(double complex z, double complex w) noexcept nogil:
    """The whole part of the real exponent is exact, and the angle has twice the digits."""
    cdef double angle = z.imag * math.M_LN2
    if not (math.isfinite(z.real) and math.isfinite(angle)):
        return cexp(pair(z.real * math.M_LN2, angle))
    cdef double whole = math.rint(math.fmin(math.fmax(z.real, -4096), 4096))
    cdef double rest = math.fma(z.imag, math.M_LN2, -angle) + z.imag * 2.3190468138462996e-17
    z = cexp(pair(math.fmin(math.fmax(z.real - whole, -1), 1) * math.M_LN2, angle))
    if rest:
        z *= cexp(pair(0, rest))
    return pair(math.ldexp(z.real, <int>whole), math.ldexp(z.imag, <int>whole))


cdef inline double complex expm1(double complex z, double complex w) noexcept nogil:
    cdef double complex power = cexp(z)
    cdef double sine = math.sin(0.5 * z.imag)
    if math.fabs(z.real) < 1:
        return pair(math.expm1(z.real) * math.cos(z.imag) - 2 * sine * sine, power.imag)
    return pair(power.real - 1, power.imag)


cdef inline double complex log(double complex z, double complex w) noexcept nogil:
    return clog(z)


cdef inline double complex sqrt(double complex z, double complex w) noexcept nogil:
    return csqrt(z)


cdef inline double complex pow(double complex z, double complex w) noexcept nogil:
    if w.real == 0 and w.imag == 0:
        return pair(1, 0)
    if z.real == 0 and z.imag == 0:
        return pair(0, 0) if w.real > 0 else pair(math.NAN, math.NAN)
    return cpow(z, w)


cdef inline double complex sinh(double complex z, double complex w) noexcept nogil:
    return csinh(z)


cdef inline double complex cosh(double complex z, double complex w) noexcept nogil:
    return ccosh(z)


cdef inline double complex tanh(double complex z, double complex w) noexcept nogil:
    return ctanh(z)


cdef inline double complex asinh(double complex z, double complex w) noexcept nogil:
    return casinh(z)


cdef inline double complex acos(double complex z, double complex w) noexcept nogil:
    return cacos(z)


cdef inline double complex acosh(double complex z, double complex w) noexcept nogil:
    return cacosh(z)


cdef inline double complex atanh(double complex z, double complex w) noexcept nogil:
    return catanh(z)
