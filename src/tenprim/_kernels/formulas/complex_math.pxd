"""Complex functions of a + bi, built on the real formulas.

The formulas hold where squares stay in range and angles are not huge. Other lanes go to the C
library. Branch cuts follow the signs of zeros, as in Kahan's "Branch Cuts for Complex Elementary
Functions".
"""

cimport tenprim._kernels.formulas.complex_arithmetic as arithmetic
cimport tenprim._kernels.formulas.complex_library as library
cimport tenprim._kernels.formulas.exponential as exponential
cimport tenprim._kernels.formulas.logarithm as logarithm
from coefficients cimport *

from tenprim._kernels.floats cimport *
from tenprim._kernels.formulas.trigonometry cimport atan2, is_huge_angle, sin_cos
from tenprim._kernels.lanes cimport ComplexUnary, complex_by_lane
from tenprim._kernels.simd cimport *


cdef inline void settle(
    ComplexUnary function, vreal wanted, vreal a, vreal b, vreal* re, vreal* im
) noexcept nogil:
    complex_by_lane(function, NULL, wanted, a, b, a, b, re, im)


cdef inline vreal past(vreal x, double limit) noexcept nogil:
    """Whether |x| is above a limit, or NaN."""
    return bit_not(less_equal(magnitude(x), limit))


cdef inline vreal wild(vreal growth, vreal angle, double share) noexcept nogil:
    """Whether exp(growth / share) may leave the range, or the angle cannot be reduced."""
    return bit_or(
        past(growth, share * by_width(growth, 86, 706)), bit_or(is_huge_angle(angle), is_nan(angle))
    )


cdef inline vreal extreme(vreal a, vreal b) noexcept nogil:
    """Whether a² + b² may overflow or lose digits, or is zero or NaN."""
    cdef vreal size = magnitude(a) + magnitude(b)
    cdef int reach = (exponent_bias(a) - 2 * fraction_bits(a)) // 2
    return bit_not(bit_and(greater(size, two_to(a, -reach)), less(size, two_to(a, reach))))


cdef inline void from_polar(vreal radius, vreal angle, vreal* re, vreal* im) noexcept nogil:
    sin_cos(angle, im, re)
    re[0] = re[0] * radius
    im[0] = im[0] * radius


cdef inline void exp(vreal a, vreal b, vreal* re, vreal* im) noexcept nogil:
    from_polar(exponential.exp(a), b, re, im)
    settle(library.exp, wild(a, b, 1), a, b, re, im)


cdef inline void exp2(vreal a, vreal b, vreal* re, vreal* im) noexcept nogil:
    cdef vreal angle = b * ln2_high(a), x, y
    cdef vreal low = mul_add(b, ln2_low(a), product_error(b, ln2_high(a), angle))
    from_polar(exponential.exp2(a), angle, &x, &y)
    re[0] = mul_add(-y, low, x)
    im[0] = select(equal(b, 0), b, mul_add(x, low, y))
    cdef vreal rare = bit_or(past(a, by_width(a, 125, 1021)), past(b, by_width(a, 2048, 1e7)))
    settle(library.exp2, rare, a, b, re, im)


cdef inline void expm1(vreal a, vreal b, vreal* re, vreal* im) noexcept nogil:
    cdef vreal sine, cosine
    sin_cos(b, &sine, &cosine)
    cdef vreal dip = select(greater(cosine, 0), sine * sine / (1 + cosine), 1 - cosine)
    re[0] = mul_add(exponential.expm1(a), cosine, -dip)
    im[0] = exponential.exp(a) * sine
    settle(library.expm1, wild(a, b, 1), a, b, re, im)


cdef inline void log_of_sum(vreal a, vreal extra, vreal b, vreal* re, vreal* im) noexcept nogil:
    """log((a + extra) + bi). The squared modulus has twice the digits, for when it is near 1."""
    cdef vreal first = a * a, second = b * b
    cdef vreal total = first + second
    cdef vreal low = product_error(a, a, first) + product_error(b, b, second)
    low = mul_add(a + a, extra, low + sum_error(first, second, total))
    re[0] = logarithm.log_of_sum(total, low, splat(a, -0.0)) * 0.5
    im[0] = atan2(b, a)
    settle(library.log, extreme(a, b), a, b, re, im)


cdef inline void log(vreal a, vreal b, vreal* re, vreal* im) noexcept nogil:
    log_of_sum(a, splat(a, 0), b, re, im)


cdef inline void log1p(vreal a, vreal b, vreal* re, vreal* im) noexcept nogil:
    cdef vreal total = a + 1
    log_of_sum(total, sum_error(a, splat(a, 1), total), b, re, im)


cdef inline void log2(vreal a, vreal b, vreal* re, vreal* im) noexcept nogil:
    log(a, b, re, im)
    re[0] = re[0] * log2_e_high(a)
    im[0] = im[0] * log2_e_high(a)


cdef inline void log10(vreal a, vreal b, vreal* re, vreal* im) noexcept nogil:
    log(a, b, re, im)
    re[0] = re[0] * log10_e_high(a)
    im[0] = im[0] * log10_e_high(a)


cdef inline void xlogy(vreal a, vreal b, vreal c, vreal d, vreal* re, vreal* im) noexcept nogil:
    cdef vreal x, y
    log(c, d, &x, &y)
    arithmetic.multiply(a, b, x, y, re, im)
    cdef vreal zero = bit_and(bit_and(equal(a, 0), equal(b, 0)), bit_and(equal(c, c), equal(d, d)))
    re[0] = bit_clear(re[0], zero)
    im[0] = bit_clear(im[0], zero)


cdef inline void plain_sqrt(vreal a, vreal b, vreal* re, vreal* im) noexcept nogil:
    cdef vreal major = square_root((magnitude(a) + square_root(mul_add(a, a, b * b))) * 0.5)
    cdef vreal minor = magnitude(b) / (major + major), left = less(a, 0)
    re[0] = select(left, minor, major)
    im[0] = with_sign(select(left, major, minor), b)


cdef inline void sqrt(vreal a, vreal b, vreal* re, vreal* im) noexcept nogil:
    plain_sqrt(a, b, re, im)
    settle(library.sqrt, extreme(a, b), a, b, re, im)


cdef inline void rsqrt(vreal a, vreal b, vreal* re, vreal* im) noexcept nogil:
    cdef vreal x, y
    sqrt(a, b, &x, &y)
    arithmetic.reciprocal(x, y, re, im)


cdef inline void pow(vreal a, vreal b, vreal c, vreal d, vreal* re, vreal* im) noexcept nogil:
    """exp(w log z). The first few whole powers are products, so that i² is exactly -1."""
    cdef vreal x, y, growth, angle
    log(a, b, &x, &y)
    arithmetic.multiply(c, d, x, y, &growth, &angle)
    from_polar(exponential.exp(growth), angle, re, im)
    cdef vreal rare = bit_or(wild(growth, angle, 1), extreme(a, b)), chosen
    complex_by_lane(NULL, library.pow, rare, a, b, c, d, re, im)
    cdef vreal whole = bit_clear(bit_and(equal(d, 0), equal(truncate(c), c)), rare)
    cdef int power
    if any_lane(whole):
        x = a
        y = b
        for power in range(1, 5):
            chosen = bit_and(whole, equal(c, power))
            re[0] = select(chosen, x, re[0])
            im[0] = select(chosen, y, im[0])
            arithmetic.multiply(x, y, a, b, &x, &y)


cdef inline void sinh(vreal a, vreal b, vreal* re, vreal* im) noexcept nogil:
    cdef vreal odd, even, sine, cosine
    exponential.sinh_cosh(a, &odd, &even)
    sin_cos(b, &sine, &cosine)
    re[0] = odd * cosine
    im[0] = even * sine
    settle(library.sinh, wild(a, b, 1), a, b, re, im)


cdef inline void cosh(vreal a, vreal b, vreal* re, vreal* im) noexcept nogil:
    cdef vreal odd, even, sine, cosine
    exponential.sinh_cosh(a, &odd, &even)
    sin_cos(b, &sine, &cosine)
    re[0] = even * cosine
    im[0] = odd * sine
    settle(library.cosh, wild(a, b, 1), a, b, re, im)


cdef inline void tanh(vreal a, vreal b, vreal* re, vreal* im) noexcept nogil:
    cdef vreal odd, even, sine, cosine
    exponential.sinh_cosh(a, &odd, &even)
    sin_cos(b, &sine, &cosine)
    cdef vreal divisor = mul_add(odd, odd, cosine * cosine)
    re[0] = odd * even / divisor
    im[0] = sine * cosine / divisor
    settle(library.tanh, wild(a, b, 0.5), a, b, re, im)


cdef inline vreal kahan_terms(vreal a, vreal b, vreal* minus, vreal* plus) noexcept nogil:
    """√(1 - z) and √(1 + z), as pairs. Returns the lanes where they cannot be trusted."""
    plain_sqrt(1 - a, -b, &minus[0], &minus[1])
    plain_sqrt(1 + a, b, &plus[0], &plus[1])
    return extreme(1 - magnitude(a), b)


cdef inline void asinh(vreal a, vreal b, vreal* re, vreal* im) noexcept nogil:
    """asin with its parts swapped, going in and coming out."""
    cdef vreal[2] minus, plus
    cdef vreal rare = kahan_terms(b, a, minus, plus)
    re[0] = logarithm.asinh(minus[0] * plus[1] - minus[1] * plus[0])
    im[0] = atan2(b, minus[0] * plus[0] - minus[1] * plus[1])
    settle(library.asinh, rare, a, b, re, im)


cdef inline vreal plain_acos(vreal a, vreal b, vreal* re, vreal* im) noexcept nogil:
    cdef vreal[2] minus, plus
    cdef vreal rare = kahan_terms(a, b, minus, plus)
    re[0] = atan2(minus[0], plus[0]) * 2
    im[0] = logarithm.asinh(plus[0] * minus[1] - plus[1] * minus[0])
    return rare


cdef inline void acos(vreal a, vreal b, vreal* re, vreal* im) noexcept nogil:
    cdef vreal rare = plain_acos(a, b, re, im)
    settle(library.acos, rare, a, b, re, im)


cdef inline void acosh(vreal a, vreal b, vreal* re, vreal* im) noexcept nogil:
    cdef vreal rare = plain_acos(a, b, im, re)
    re[0] = magnitude(re[0])
    im[0] = with_sign(im[0], b)
    settle(library.acosh, rare, a, b, re, im)


cdef inline void atanh(vreal a, vreal b, vreal* re, vreal* im) noexcept nogil:
    cdef vreal size = magnitude(a)
    cdef vreal gap = 1 - size, square = b * b
    re[0] = with_sign(logarithm.log1p(size * 4 / mul_add(gap, gap, square)) * 0.25, a)
    im[0] = atan2(b + b, mul_add(gap, 1 + size, -square)) * 0.5
    # Quartering a subnormal loses its digits, and the function is z itself long before that.
    cdef vreal tiny = logarithm.is_tiny(size + magnitude(b))
    re[0] = select(tiny, a, re[0])
    im[0] = select(tiny, b, im[0])
    settle(library.atanh, extreme(gap, b), a, b, re, im)


# The circular functions are the hyperbolic ones turned by a right angle: f(z) = -i g(iz).

cdef inline void sin(vreal a, vreal b, vreal* re, vreal* im) noexcept nogil:
    sinh(-b, a, im, re)
    im[0] = -im[0]


cdef inline void cos(vreal a, vreal b, vreal* re, vreal* im) noexcept nogil:
    cosh(-b, a, re, im)


cdef inline void tan(vreal a, vreal b, vreal* re, vreal* im) noexcept nogil:
    tanh(-b, a, im, re)
    im[0] = -im[0]


cdef inline void asin(vreal a, vreal b, vreal* re, vreal* im) noexcept nogil:
    asinh(-b, a, im, re)
    im[0] = -im[0]


cdef inline void atan(vreal a, vreal b, vreal* re, vreal* im) noexcept nogil:
    atanh(-b, a, im, re)
    im[0] = -im[0]
