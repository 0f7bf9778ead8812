"""Powers and roots."""

from coefficients cimport *
from libc.math cimport INFINITY, NAN

from tenprim._kernels.floats cimport *
from tenprim._kernels.formulas.exponential cimport exp_limit, exp_parts
from tenprim._kernels.formulas.logarithm cimport split_binade
from tenprim._kernels.simd cimport *


cdef inline vreal sqrt(vreal x) noexcept nogil:
    return square_root(x)


cdef inline vreal rsqrt(vreal x) noexcept nogil:
    return splat(x, 1) / square_root(x)


cdef inline vreal cbrt(vreal x) noexcept nogil:
    """|x| = m 8^n, for m from 1 to 8. Refining 1 / ∛m takes no division, and the last step is exact."""
    cdef vreal n = round_down((exponent(x) + 0.5) * splat(x, 1.0 / 3))
    cdef vreal m = scale(magnitude(x), n * splat(x, -3))
    cdef vreal inverse = inverse_cbrt(m)
    cdef vreal missed = mul_add(-m * inverse, inverse * inverse, 1)
    inverse = mul_add(inverse * missed, mul_add(missed, 2.0 / 9, 1.0 / 3), inverse)
    cdef vreal slope = inverse * inverse
    cdef vreal root = m * slope
    cdef vreal square = root * root
    missed = mul_add(-root, product_error(root, root, square), residual(m, square, root))
    root = scale(mul_add(missed, slope * splat(x, 1.0 / 3), root), n)
    return select(bit_and(is_finite(x), not_equal(x, 0)), with_sign(root, x), x)


cdef inline vreal long_log(vreal x, vreal* low) noexcept nogil:
    """log x as a sum of two numbers, with ten more bits than one holds. exp magnifies its error."""
    cdef vreal e
    cdef vreal f = split_binade(x, &e)
    cdef vreal divisor = f + 2
    cdef vreal inverse = splat(x, 1) / divisor
    cdef vreal s = f * inverse
    cdef vreal s_low = mul_add(s, (divisor - 2) - f, residual(f, s, divisor)) * inverse
    cdef vreal square = s * s
    cdef vreal cube = square * s
    cdef vreal cube_low = mul_add(product_error(s, s, square), s, product_error(square, s, cube))
    cdef vreal third = cube * two_thirds_high(x)
    cdef vreal rest = product_error(cube, two_thirds_high(x), third)
    rest = mul_add(cube_low, two_thirds_high(x), rest)
    rest = mul_add(cube, mul_add(square, long_log_tail(square), two_thirds_low(x)), rest)
    # The slope of 2 atanh s is 2 / (1 - s²).
    rest = mul_add(s_low + s_low, mul_add(square, square + 1, 1), rest)
    cdef vreal series = (s + s) + third, whole = e * ln2_short_high(x)
    rest = mul_add(e, ln2_short_low(x), rest + (third - (series - (s + s))))
    cdef vreal high = whole + series
    rest = rest + (series - (high - whole))
    cdef vreal total = high + rest
    low[0] = rest - (total - high)
    return select(is_finite(e), total, e)


cdef inline vreal pow(vreal x, vreal y) noexcept nogil:
    """exp(y log |x|), with C's rules for signs, zeros and infinities."""
    cdef vreal low, n, size = magnitude(x)
    cdef vreal high = long_log(size, &low)
    cdef vreal product = y * high
    low = mul_add(y, low, product_error(y, high, product))
    cdef vreal inside = less(magnitude(product), exp_limit(x))
    if not HAS_FMA:  # splitting the largest y overflows
        inside = bit_and(inside, equal(low, low))
    product = clamp(product, -exp_limit(x), exp_limit(x))
    cdef vreal result = exp_parts(product, bit_and(inside, low), &n)
    result = scale(result, n)
    if not any_lane(bit_not(bit_and(greater(x, 0), inside))):
        return result

    cdef vreal whole = equal(truncate(y), y), half = y * 0.5
    cdef vreal odd = bit_and(whole, not_equal(truncate(half), half))
    result = select(bit_or(equal(y, 0), bit_and(equal(size, 1), bit_or(whole, equal(x, 1)))), 1, result)
    result = bit_or(result, bit_and(odd, sign_bit(x)))
    return select(bit_clear(bit_and(less(x, 0), is_finite(x)), whole), NAN, result)


cdef inline vector integer_pow(vector x, vector y) noexcept nogil:
    """By squaring. A guard keeps negative exponents away."""
    cdef vector result = splat(x, 1)
    if vector not in vreal:
        while True:
            result = select(equal(bit_and(y, 1), 0), result, result * x)
            y = y >> 1
            if not any_lane(not_equal(y, 0)):
                break
            x = x * x
    return result
