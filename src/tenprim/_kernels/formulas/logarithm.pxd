"""Logarithms and inverse hyperbolic functions.

Each writes its argument as 2^e (1 + f), with 1 + f between √½ and √2, and takes
log(1 + f) = 2 atanh s for s = f / (2 + f). The exact f is added last.
"""

from coefficients cimport *
from libc.math cimport INFINITY, NAN

from tenprim._kernels.floats cimport *
from tenprim._kernels.formulas.exponential cimport exp_limit, exp_parts
from tenprim._kernels.simd cimport *


cdef inline vreal split_binade(vreal x, vreal* e) noexcept nogil:
    """x = 2^e (1 + result). Where x is not positive and finite, e + result is log x."""
    cdef vreal fraction, halved
    if HAS_EXPONENT_OPS:
        fraction = native_fraction(x)
        halved = greater(fraction, 1.4142135623730951)
        e[0] = select(halved, native_exponent(x) + 1, native_exponent(x))
        return select(halved, fraction * 0.5, fraction) - 1
    cdef vreal root_half = splat(x, 0.70710678118654752), bias = splat(x, exponent_bias(x))
    cdef vreal subnormal = less(x, smallest_normal(x)), special
    if rarely(bit_or(subnormal, bit_not(less(x, INFINITY)))):
        special = bit_not(bit_and(greater(x, 0), less(x, INFINITY)))
        bias = select(subnormal, bias + 64, bias)
        bias = select(special, select(less(x, 0), NAN, select(equal(x, 0), INFINITY, -x)), bias)
        x = select(special, 1, select(subnormal, x * two_to(x, 64), x))
    cdef vreal moved = bits_add(x, bits_subtract(splat(x, 1), root_half))
    e[0] = exponent_field(moved) - bias
    return bits_add(bit_clear(moved, -INFINITY), root_half) - 1


cdef inline vreal beyond_f(vreal f, vreal* s) noexcept nogil:
    """log(1 + f) - f, with the rounding of s confined to terms in f³."""
    s[0] = f / (f + 2)
    cdef vreal square = s[0] * s[0], half_square = f * 0.5 * f
    return mul_add(s[0], mul_add(square, log_tail(square), half_square), -half_square)


cdef inline vreal assemble(vreal e, vreal f, vreal rest) noexcept nogil:
    return mul_add(e, ln2_short_high(e), f + mul_add(e, ln2_short_low(e), rest))


cdef inline vreal log(vreal x) noexcept nogil:
    cdef vreal e, s
    cdef vreal f = split_binade(x, &e)
    return assemble(e, f, beyond_f(f, &s))


cdef inline vreal scale_down(vreal x, vreal n) noexcept nogil:
    if HAS_EXPONENT_OPS:
        return native_scale(x, -n)
    return x * power_of_two(-clamp(n, 1 - exponent_bias(x), exponent_bias(x) - 1))


cdef inline vreal log_of_sum(vreal x, vreal extra, vreal doublings) noexcept nogil:
    """log((x + extra) 2^doublings), where extra is near the last digit of x."""
    cdef vreal e, s
    cdef vreal f = split_binade(x, &e)
    cdef vreal rest = beyond_f(f, &s)
    # The correction is extra / x, and 1 - 2s is near enough to 1 / (1 + f).
    extra = bit_and(is_finite(e), scale_down(extra, e))
    return assemble(e + doublings, f, mul_add(extra, mul_add(s, -2, 1), rest))


cdef inline vreal log1p(vreal x) noexcept nogil:
    cdef vreal total = x + 1
    return with_sign(log_of_sum(total, x - (total - 1), splat(x, -0.0)), x)


cdef inline vreal logaddexp(vreal x, vreal y) noexcept nogil:
    """The larger, plus log1p of the ratio. The gap carries twice the digits, as exp magnifies its error."""
    cdef vreal high = larger(x, y), low = smaller(y, x), n
    cdef vreal gap = bit_clear(low - high, equal(x, y))
    cdef vreal extra = sum_error(low, -high, gap)
    extra = bit_and(bit_and(greater(gap, -exp_limit(x)), is_finite(extra)), extra)
    cdef vreal ratio = exp_parts(larger(splat(x, -exp_limit(x)), gap), extra, &n)
    return high + log1p(scale(ratio, n))


cdef inline vreal log_in_base(
    vreal x, vreal per_nat, vreal per_nat_low, vreal per_bit, vreal per_bit_low
) noexcept nogil:
    cdef vreal e, s
    cdef vreal f = split_binade(x, &e)
    cdef vreal high = f * per_nat
    cdef vreal low = mul_add(f, per_nat_low, product_error(f, per_nat, high))
    low = mul_add(beyond_f(f, &s), per_nat, mul_add(e, per_bit_low, low))
    return select(is_finite(e), add_in_order(e * per_bit, high, low), e + f)


cdef inline vreal log2(vreal x) noexcept nogil:
    return log_in_base(x, log2_e_high(x), log2_e_low(x), splat(x, 1), splat(x, 0))


cdef inline vreal log10(vreal x) noexcept nogil:
    return log_in_base(x, log10_e_high(x), log10_e_low(x), log10_2_short_high(x), log10_2_short_low(x))


cdef inline vreal xlogy(vreal x, vreal y) noexcept nogil:
    return bit_clear(x * log(y), bit_and(equal(x, 0), equal(y, y)))


cdef inline vreal log_with_root(vreal x, double offset) noexcept nogil:
    """log(x + √(x² + offset)) for x ≥ 0, carrying twice the digits until the logarithm."""
    cdef vreal square = x * x, shift = splat(x, offset)
    cdef vreal high = square + shift
    cdef vreal low = sum_error(square, shift, high) + product_error(x, x, square)
    cdef vreal root = square_root(high + low)
    cdef vreal root_low = (residual(high, root, root) + low) / larger(root + root, smallest_normal(x))
    cdef vreal total = x + root
    cdef vreal extra = sum_error(x, root, total) + root_low
    cdef vreal huge = greater(x, two_to(x, 30))
    return log_of_sum(select(huge, x, total), bit_clear(extra, huge), bit_and(huge, 1))


cdef inline vreal is_tiny(vreal size) noexcept nogil:
    """Whether size³ is negligible beside size."""
    return less(size, two_to(size, -fraction_bits(size) // 2 - 2))


cdef inline vreal asinh(vreal x) noexcept nogil:
    cdef vreal size = magnitude(x)
    return with_sign(select(is_tiny(size), size, log_with_root(size, 1)), x)


cdef inline vreal acosh(vreal x) noexcept nogil:
    return select(less(x, 1), NAN, log_with_root(x, -1))


cdef inline vreal atanh(vreal x) noexcept nogil:
    """log((1 + x) / (1 - x)) / 2, with the ratio to twice the digits."""
    cdef vreal size = magnitude(x)
    cdef vreal top = 1 + size, bottom = 1 - size
    cdef vreal inverse = splat(x, 1) / bottom
    cdef vreal ratio = top * inverse
    cdef vreal missed = residual(top, ratio, bottom) + (size - (top - 1))
    missed = mul_add(ratio, size - (1 - bottom), missed)
    cdef vreal result = log_of_sum(ratio, missed * inverse, splat(x, -0.0)) * 0.5
    return with_sign(select(is_tiny(size), size, result), x)
