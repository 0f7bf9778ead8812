"""Exponentials and hyperbolic functions.

Each writes x as n ln 2 + r, with |r| at most ln 2 / 2, takes a polynomial of r and scales by 2^n.
The leading term of r is exact and is added last, which keeps the error below 1 ULP.
"""

from coefficients cimport *

from tenprim._kernels.floats cimport *
from tenprim._kernels.simd cimport *


cdef inline double exp_limit(vreal like) noexcept nogil:
    """Past this, exp is 0 or infinite even when a factor as large as its argument goes with it."""
    return by_width(like, 120, 800)


cdef inline vreal split_by_ln2(vreal x, vreal* n, vreal* low) noexcept nogil:
    """x = n ln 2 + result + low, where the result is exact."""
    n[0] = mul_add(x, log2_e_high(x), rounder(x)) - rounder(x)
    low[0] = n[0] * -ln2_short_low(x)
    return mul_add(n[0], -ln2_short_high(x), x)


cdef inline vreal beyond_linear(vreal high, vreal low) noexcept nogil:
    """exp(high + low) - 1 - high."""
    cdef vreal r = high + low
    return mul_add(r * r, exp_tail(r), low)


cdef inline vreal exp_parts(vreal x, vreal extra, vreal* n) noexcept nogil:
    """exp(x + extra) = result * 2^n, for x within `exp_limit` and a tiny extra."""
    cdef vreal low
    cdef vreal high = split_by_ln2(x, n, &low)
    return (high + beyond_linear(high, low + extra)) + 1


cdef inline vreal quick_exp_parts(vreal x, vreal* n) noexcept nogil:
    """`exp_parts` in fewer steps, which with FMA cost only a quarter of an ULP."""
    if not HAS_FMA:
        return exp_parts(x, splat(x, -0.0), n)
    cdef vreal unused
    cdef vreal r = split_by_ln2(x, n, &unused)
    r = mul_add(n[0], -ln2_short_low(x), r)
    return mul_add(mul_add(exp_tail(r), r, 1), r, 1)


cdef inline vreal exp(vreal x) noexcept nogil:
    cdef vreal n
    cdef vreal fraction = quick_exp_parts(clamp(x, -exp_limit(x), exp_limit(x)), &n)
    return scale(fraction, n)


cdef inline vreal exp_of_negative(vreal x) noexcept nogil:
    """exp for x that is at most 0, or NaN."""
    cdef vreal n
    cdef vreal fraction = quick_exp_parts(larger(splat(x, -exp_limit(x)), x), &n)
    return scale(fraction, n)


cdef inline vreal exp2(vreal x) noexcept nogil:
    x = clamp(x, -1.5 * exp_limit(x), 1.5 * exp_limit(x))
    cdef vreal n = (x + rounder(x)) - rounder(x)
    cdef vreal part = x - n
    cdef vreal high = part * ln2_high(x)
    cdef vreal low = mul_add(part, ln2_low(x), product_error(part, ln2_high(x), high))
    return scale((high + beyond_linear(high, low)) + 1, n)


cdef inline vreal inverse_power(vreal n) noexcept nogil:
    """2^-n, for n in the normal range."""
    return shift_left((rounder(n) + splat(n, exponent_bias(n))) - n, fraction_bits(n))


cdef inline vreal small_power(vreal n) noexcept nogil:
    """2^-n, or something negligible beside 1 if that is tiny."""
    return inverse_power(smaller(splat(n, 100), n))


cdef inline vreal expm1(vreal x) noexcept nogil:
    cdef vreal n, low
    cdef vreal high = split_by_ln2(clamp(x, -40, exp_limit(x)), &n, &low)
    cdef vreal r = high + low
    cdef vreal rest = mul_add(r * r, expm1_tail(r), low)
    return with_sign(scale(add_in_order(1 - small_power(n), high, rest), n), x)


cdef inline void sinh_cosh(vreal x, vreal* odd, vreal* even) noexcept nogil:
    """Both from the sum formulas for n ln 2 + r, with no division."""
    cdef vreal n, low
    cdef vreal high = split_by_ln2(smaller(splat(x, exp_limit(x)), magnitude(x)), &n, &low)
    cdef vreal r = high + low
    cdef vreal square = r * r, w = small_power(n + n)
    cdef vreal sinh_rest = mul_add(square * r, sinh_tail(square), low)
    cdef vreal cosh_rest = square * cosh_tail(square)
    cdef vreal rest = mul_add(1 - w, cosh_rest, mul_add(1 + w, sinh_rest, w * high))
    odd[0] = with_sign(scale(add_in_order(1 - w, high, rest), n - 1), x)
    rest = mul_add(1 + w, cosh_rest, (1 - w) * sinh_rest)
    even[0] = scale(add_in_order(splat(x, 1), mul_add(-w, high, high), rest + w), n - 1)


cdef inline vreal sinh(vreal x) noexcept nogil:
    cdef vreal odd, even
    sinh_cosh(x, &odd, &even)
    return odd


cdef inline vreal cosh(vreal x) noexcept nogil:
    cdef vreal odd, even
    sinh_cosh(x, &odd, &even)
    return even


cdef inline vreal tanh(vreal x) noexcept nogil:
    """(e - 1) / (e + 1) for e = exp 2|x|. The divisor is built on the dividend, so it is no less."""
    cdef vreal n, low, size = smaller(splat(x, 20), magnitude(x))
    cdef vreal high = split_by_ln2(size + size, &n, &low)
    cdef vreal w = inverse_power(n)
    cdef vreal top = ((1 - w) + high) + beyond_linear(high, low)
    return bit_or(top / mul_add(w, 2, top), sign_bit(x))


cdef inline vreal erf(vreal x) noexcept nogil:
    """1 - exp(-q), where q = -log erfc |x| is smooth enough for one polynomial."""
    cdef vreal size = smaller(splat(x, by_width(x, 4, 6)), magnitude(x)), n, low
    cdef vreal high = split_by_ln2(-mul_add(size, erf_exponent(size), size), &n, &low)
    cdef vreal power = power_of_two(n)
    return with_sign(mul_add(power, high + beyond_linear(high, low), power - 1), x)


cdef inline vreal erfc(vreal x) noexcept nogil:
    """exp(-x²) (1 + P(u)) / (1 + 2|x|), where u takes |x| to a short range. x² is not rounded."""
    cdef vreal size = smaller(splat(x, by_width(x, 10.1, 27.3)), magnitude(x)), n
    cdef vreal square = size * size, centre = splat(x, by_width(x, 2, 4))
    cdef vreal fraction = exp_parts(-square, -product_error(size, size, square), &n)
    cdef vreal share = size / (size + centre)
    cdef vreal top = mul_add(share * erfc_tail(share - 0.5), fraction, fraction)
    cdef vreal tail = scale(top / mul_add(size, 2, 1), n)
    return select(less(x, 0), 2 - tail, tail)
