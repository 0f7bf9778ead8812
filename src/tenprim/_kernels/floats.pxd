"""Exact operations on the parts of floating-point vectors."""

from libc.math cimport INFINITY

from tenprim._kernels.simd cimport *


cdef inline double by_width(vreal like, double single, double twice) noexcept nogil:
    """Choose between a float32 and a float64 constant."""
    return single if vreal is vf32 else twice


cdef inline int fraction_bits(vreal like) noexcept nogil:
    return 23 if vreal is vf32 else 52


cdef inline int exponent_bias(vreal like) noexcept nogil:
    return 127 if vreal is vf32 else 1023


cdef inline vreal two_to(vreal like, int n) noexcept nogil:
    """2^n in every lane, for a constant n in the normal range."""
    return from_bits(like, <unsigned long long>(n + exponent_bias(like)) << fraction_bits(like))


cdef inline vreal smallest_normal(vreal like) noexcept nogil:
    return two_to(like, 1 - exponent_bias(like))


cdef inline vreal sign_bit(vreal x) noexcept nogil:
    return bit_and(x, -0.0)


cdef inline vreal magnitude(vreal x) noexcept nogil:
    return bit_clear(x, -0.0)


cdef inline vreal with_sign(vreal x, vreal sign) noexcept nogil:
    return bit_or(magnitude(x), sign_bit(sign))


cdef inline vreal is_finite(vreal x) noexcept nogil:
    return less(magnitude(x), INFINITY)


cdef inline vreal is_infinite(vreal x) noexcept nogil:
    return equal(magnitude(x), INFINITY)


cdef inline vreal clamp(vreal x, double low, double high) noexcept nogil:
    """Limit x to a range, and keep NaN."""
    return smaller(splat(x, high), larger(splat(x, low), x))


cdef inline vreal rounder(vreal like) noexcept nogil:
    """Adding this rounds a small number to an integer, which the sum's low bits then hold."""
    return two_to(like, fraction_bits(like)) * 1.5


cdef inline vreal power_of_two(vreal n) noexcept nogil:
    """2^n, for whole n in the normal range."""
    cdef vreal biased = n + (rounder(n) + splat(n, exponent_bias(n)))
    return shift_left(biased, fraction_bits(n))


cdef inline vreal scale(vreal x, vreal n) noexcept nogil:
    """x * 2^n, for whole n up to twice the normal range. Rounds once if x is near 1."""
    if HAS_EXPONENT_OPS:
        return native_scale(x, n)
    # The low bits hold the sum of two biased exponents, which is split in half.
    cdef vreal both = n + (rounder(n) + splat(n, 2 * exponent_bias(n)))
    cdef vreal half = shift_right(both, 1)
    return x * shift_left(half, fraction_bits(n)) * shift_left(bits_subtract(both, half), fraction_bits(n))


cdef inline vreal scale_far(vreal x, vreal n) noexcept nogil:
    """`scale` for any whole n, where x is near 1, zero or not finite."""
    cdef double limit = 2 * exponent_bias(x) - 4
    return scale(x, clamp(n, -limit, limit))


cdef inline vreal exponent_field(vreal x) noexcept nogil:
    """The biased exponent of a positive x, as a number."""
    cdef vreal whole = two_to(x, fraction_bits(x))
    return bit_or(shift_right(x, fraction_bits(x)), whole) - whole


cdef inline vreal exponent(vreal x) noexcept nogil:
    """floor(log2 |x|), for finite nonzero x."""
    if HAS_EXPONENT_OPS:
        return native_exponent(x)
    cdef vreal size = magnitude(x)
    cdef vreal subnormal = less(size, smallest_normal(x))
    size = select(subnormal, size * two_to(x, 64), size)
    return exponent_field(size) - select(subnormal, exponent_bias(x) + 64, exponent_bias(x))


cdef inline vreal high_half(vreal x) noexcept nogil:
    """x rounded to half of its digits, so that a product of two halves is exact."""
    cdef int dropped = (fraction_bits(x) + 2) // 2
    cdef vreal rounded = bits_add(x, from_bits(x, 1ULL << (dropped - 1)))
    return bit_clear(rounded, from_bits(x, (1ULL << dropped) - 1))


cdef inline vreal product_error(vreal a, vreal b, vreal product) noexcept nogil:
    """a * b - product exactly, where product is the rounded a * b and all are well in range."""
    if HAS_FMA:
        return mul_add(a, b, -product)
    cdef vreal a_high = high_half(a), b_high = high_half(b)
    cdef vreal a_low = a - a_high, b_low = b - b_high
    return ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low


cdef inline vreal residual(vreal target, vreal a, vreal b) noexcept nogil:
    """target - a * b rounded once, where a * b is within a factor of two of target, or zero."""
    if HAS_FMA:
        return mul_add(-a, b, target)
    cdef vreal product = a * b
    return (target - product) - product_error(a, b, product)


cdef inline vreal sum_error(vreal a, vreal b, vreal total) noexcept nogil:
    """a + b - total exactly, where total is the rounded a + b."""
    cdef vreal b_part = total - a
    return (a - (total - b_part)) + (b - b_part)


cdef inline vreal add_in_order(vreal first, vreal second, vreal rest) noexcept nogil:
    """A sum that in effect rounds once. `first` is zero or the largest, and `rest` is small."""
    cdef vreal total = first + second
    return total + ((second - (total - first)) + rest)
