"""Circular functions and their inverses."""

from coefficients cimport *
from libc cimport math

from tenprim._kernels.floats cimport *
from tenprim._kernels.lanes cimport real_by_lane
from tenprim._kernels.simd cimport *


cdef inline double libm_sin(double x, double unused) noexcept nogil:
    return math.sin(x)


cdef inline double libm_cos(double x, double unused) noexcept nogil:
    return math.cos(x)


cdef inline double libm_tan(double x, double unused) noexcept nogil:
    return math.tan(x)


cdef inline vreal is_huge_angle(vreal x) noexcept nogil:
    """Whether x is past what three pieces of π/2 can reduce."""
    return greater(magnitude(x), two_to(x, 16 if vreal is vf32 else 30))


cdef inline vreal near_axis(vreal x, vreal* sine, vreal* cosine) noexcept nogil:
    """The sine and cosine of x - n π/2, each as a large and a small part. The result's low bits are n."""
    cdef vreal quadrant = mul_add(x, 0.63661977236758134, rounder(x))
    cdef vreal n = quadrant - rounder(x)
    cdef vreal first = residual(x, n, half_pi_high(x)), second = n * half_pi_low(x)
    cdef vreal r = first - second
    cdef vreal low = ((first - r) - second) - product_error(n, half_pi_low(x), second)
    low = mul_add(n, -half_pi_lowest(x), low)

    cdef vreal square = r * r
    cdef vreal half_square = square * 0.5
    cosine[0] = 1 - half_square
    cosine[1] = mul_add(square * square, cos_tail(square), mul_add(-r, low, (1 - cosine[0]) - half_square))
    sine[0] = r
    sine[1] = mul_add(square * r, sin_tail(square), low * cosine[0])
    return quadrant


cdef inline vreal is_odd(vreal quadrant) noexcept nogil:
    return not_equal(bit_clear(quadrant, from_bits(quadrant, 1)), quadrant)


cdef inline vreal second_half(vreal quadrant) noexcept nogil:
    """The sign bit, where the quadrant is 2 or 3."""
    return sign_bit(shift_left(quadrant, 8 * lane_bytes(quadrant) - 2))


cdef inline void sin_cos(vreal x, vreal* sine, vreal* cosine) noexcept nogil:
    """Both, unless the angle is huge."""
    cdef vreal[2] s, c
    cdef vreal quadrant = near_axis(magnitude(x), s, c)
    cdef vreal odd = is_odd(quadrant), along = c[0] + c[1], across = s[0] + s[1]
    sine[0] = bit_xor(select(odd, along, across), bit_xor(second_half(quadrant), sign_bit(x)))
    cosine[0] = bit_xor(select(odd, across, along), second_half(quadrant + 1))


cdef inline vreal sin_of_moderate(vreal x) noexcept nogil:
    cdef vreal sine, cosine
    sin_cos(x, &sine, &cosine)
    return sine


cdef inline vreal cos_of_moderate(vreal x) noexcept nogil:
    cdef vreal sine, cosine
    sin_cos(x, &sine, &cosine)
    return cosine


cdef inline vreal tan_of_moderate(vreal x) noexcept nogil:
    cdef vreal[2] s, c
    cdef vreal odd = is_odd(near_axis(magnitude(x), s, c))
    cdef vreal sine = s[0] + s[1], cosine = c[0] + c[1]
    cdef vreal sine_low = s[1] - (sine - s[0]), cosine_low = c[1] - (cosine - c[0])
    cdef vreal top = select(odd, cosine, sine), bottom = select(odd, sine, cosine)
    cdef vreal inverse = splat(x, 1) / bottom
    cdef vreal ratio = top * inverse
    cdef vreal missed = residual(top, ratio, bottom) + select(odd, cosine_low, sine_low)
    missed = mul_add(-ratio, select(odd, sine_low, cosine_low), missed)
    return bit_xor(mul_add(missed, inverse, ratio), sign_bit(bit_xor(odd, x)))


cdef inline vreal sin(vreal x) noexcept nogil:
    cdef vreal result = sin_of_moderate(x)
    return real_by_lane(libm_sin, is_huge_angle(x), x, x, result) if rarely(is_huge_angle(x)) else result


cdef inline vreal cos(vreal x) noexcept nogil:
    cdef vreal result = cos_of_moderate(x)
    return real_by_lane(libm_cos, is_huge_angle(x), x, x, result) if rarely(is_huge_angle(x)) else result


cdef inline vreal tan(vreal x) noexcept nogil:
    cdef vreal result = tan_of_moderate(x)
    return real_by_lane(libm_tan, is_huge_angle(x), x, x, result) if rarely(is_huge_angle(x)) else result


cdef inline vreal from_eighths(vreal eighths, vreal factor, vreal angle, vreal rest) noexcept nogil:
    """eighths π/4 + factor (angle + rest), where the factor is a signed power of two."""
    return add_in_order(
        eighths * quarter_pi_short_high(angle),
        factor * angle,
        mul_add(factor, rest, eighths * quarter_pi_short_low(angle)),
    )


cdef inline vreal folded_asin(vreal size, vreal steep, vreal* rest) noexcept nogil:
    """asin of size, or where that is steep, of √((1 - size) / 2); as the result plus `rest`."""
    cdef vreal square = select(steep, (1 - size) * 0.5, size * size)
    cdef vreal root = square_root(square)
    cdef vreal t = select(steep, root, size), root_low = splat(size, -0.0)
    if vreal is vf64:
        root_low = residual(square, root, root) / larger(root + root, smallest_normal(size))
        root_low = bit_and(steep, root_low)
    rest[0] = mul_add(square * t, asin_tail(square), root_low)
    return t


cdef inline vreal asin(vreal x) noexcept nogil:
    cdef vreal rest, steep = greater(magnitude(x), 0.5)
    cdef vreal angle = folded_asin(magnitude(x), steep, &rest)
    return with_sign(from_eighths(bit_and(steep, 2), select(steep, -2, 1), angle, rest), x)


cdef inline vreal acos(vreal x) noexcept nogil:
    cdef vreal rest, steep = greater(magnitude(x), 0.5)
    cdef vreal angle = folded_asin(magnitude(x), steep, &rest)
    cdef vreal eighths = select(steep, bit_and(less(x, 0), 4), 2)
    return from_eighths(eighths, bit_xor(select(steep, 2, -1), sign_bit(x)), angle, rest)


cdef inline vreal angle_of(vreal y, vreal x, bint exacting) noexcept nogil:
    """atan2. The ratio is folded to at most ½, and if `exacting`, its rounding is made up for."""
    cdef vreal steep = greater(magnitude(y), magnitude(x))
    cdef vreal top = select(steep, magnitude(x), magnitude(y))
    cdef vreal bottom = select(steep, magnitude(y), magnitude(x))
    cdef vreal folded = greater(top + top, bottom), level = equal(top, bottom)
    # An infinite pair is folded like any equal pair, and a pair of zeros is not.
    folded = bit_or(folded, bit_and(level, greater(top, 0)))
    cdef vreal unit = select(greater(bottom, 1), 0.25, 1)  # keeps the sum finite
    cdef vreal above = select(folded, (top - bottom) * unit, top)
    cdef vreal below = select(folded, mul_add(top, unit, bottom * unit), bottom)
    cdef vreal t = bit_clear(above / below, level), low = splat(x, -0.0)
    cdef vreal square = t * t
    if exacting:
        low = bit_and(folded, mul_add(top, unit, mul_add(bottom, unit, -below)))
        low = mul_add(-t, low, residual(above, t, below)) * (1 - square) / below
        low = bit_and(less(bottom, two_to(x, 60)), low)
    cdef vreal rest = mul_add(square * t, atan_tail(square), low)

    cdef vreal eighths = bit_and(folded, 1), behind = less(with_sign(splat(x, 1), x), 0)
    eighths = select(steep, 2 - eighths, eighths)
    eighths = select(behind, 4 - eighths, eighths)
    return with_sign(from_eighths(eighths, select(bit_xor(steep, behind), -1, 1), t, rest), y)


cdef inline vreal atan2(vreal y, vreal x) noexcept nogil:
    return angle_of(y, x, False)


cdef inline vreal atan(vreal x) noexcept nogil:
    return angle_of(x, splat(x, 1), vreal is vf64)
