"""Vector formulas for complex arithmetic, on (a + bi) and (c + di)."""

from libc.math cimport INFINITY, NAN

from tenprim._kernels.floats cimport *
from tenprim._kernels.simd cimport *


cdef inline void multiply(vreal a, vreal b, vreal c, vreal d, vreal* re, vreal* im) noexcept nogil:
    # Unfused, so that z * conj(z) is exactly real and the product commutes.
    re[0] = a * c - b * d
    im[0] = a * d + b * c


cdef inline void square(vreal a, vreal b, vreal* re, vreal* im) noexcept nogil:
    multiply(a, b, a, b, re, im)


cdef inline void conjugate(vreal a, vreal b, vreal* re, vreal* im) noexcept nogil:
    re[0] = a
    im[0] = -b


cdef inline vreal balance(vreal a, vreal b) noexcept nogil:
    """A normal power of two that takes the larger part near 1, so that squares stay in range."""
    cdef vreal binade = bit_and(larger(magnitude(a), magnitude(b)), INFINITY)
    binade = smaller(larger(binade, smallest_normal(a)), two_to(a, exponent_bias(a) - 1))
    return bits_subtract(two_to(a, exponent_bias(a)), binade)


cdef inline vreal range_factor(vreal a, vreal b) noexcept nogil:
    """A power of two that lowers a huge operand and lifts a tiny one."""
    cdef vreal size = larger(magnitude(a), magnitude(b))
    cdef vreal tiny = less(size, two_to(a, fraction_bits(a) - exponent_bias(a)))
    cdef vreal huge = greater(size, two_to(a, exponent_bias(a) - 1))
    return select(tiny, two_to(a, 2 * fraction_bits(a)), select(huge, 0.25, 1))


cdef inline void divide(vreal a, vreal b, vreal c, vreal d, vreal* re, vreal* im) noexcept nogil:
    """Smith's method, which gives NumPy's results for zeros and infinities."""
    cdef vreal top = range_factor(a, b), bottom = range_factor(c, d)
    cdef vreal upright = greater_equal(magnitude(c), magnitude(d))
    cdef vreal major = select(upright, c, d) * bottom, minor = select(upright, d, c) * bottom
    cdef vreal first = select(upright, a, b) * top, second = select(upright, b, a) * top
    cdef vreal by_zero = bit_and(equal(c, 0), equal(d, 0))
    cdef vreal ratio = minor / major
    cdef vreal divisor = bit_clear(mul_add(minor, ratio, major), by_zero)
    cdef vreal undo = bits_add(bits_subtract(bottom, top), 1)
    cdef vreal crossed = select(upright, mul_add(-first, ratio, second), mul_add(first, ratio, -second))
    re[0] = select(by_zero, a, mul_add(second, ratio, first)) / divisor * undo
    im[0] = select(by_zero, b, crossed) / divisor * undo


cdef inline void reciprocal(vreal a, vreal b, vreal* re, vreal* im) noexcept nogil:
    divide(splat(a, 1), splat(a, 0), a, b, re, im)


cdef inline vreal modulus(vreal a, vreal b) noexcept nogil:
    """hypot(a, b), within 1.5 ULP."""
    cdef vreal factor = balance(a, b)
    cdef vreal x = a * factor, y = b * factor
    cdef vreal inverse = bits_subtract(two_to(a, exponent_bias(a)), factor)
    cdef vreal length = square_root(mul_add(x, x, y * y)) * inverse
    return select(bit_or(is_infinite(a), is_infinite(b)), INFINITY, length)


cdef inline void sign(vreal a, vreal b, vreal* re, vreal* im) noexcept nogil:
    """z / |z|. One infinite part gives its own direction, and zero gives zero."""
    cdef vreal factor = balance(a, b)
    cdef vreal x = a * factor, y = b * factor
    cdef vreal length = square_root(mul_add(x, x, y * y))
    cdef vreal zero = equal(length, 0)
    cdef vreal along_real = is_infinite(a), along_imaginary = is_infinite(b)
    x = select(along_imaginary, 0, bit_clear(x / length, zero))
    y = select(along_real, 0, bit_clear(y / length, zero))
    cdef vreal undefined = bit_and(bit_and(along_real, along_imaginary), NAN)
    re[0] = bit_or(select(along_real, with_sign(splat(a, 1), a), x), undefined)
    im[0] = bit_or(select(along_imaginary, with_sign(splat(a, 1), b), y), undefined)
