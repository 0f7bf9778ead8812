"""Activations, accurate far into their tails.

A tail's factor joins the exponential before that is scaled, so a result keeps its digits even where
the exponential alone would be subnormal. Its argument carries twice the digits where it is rounded.
"""

from coefficients cimport *

from tenprim._kernels.floats cimport *
from tenprim._kernels.formulas.exponential cimport (
    exp_limit, exp_of_negative, exp_parts, expm1, nothing,
)
from tenprim._kernels.formulas.logarithm cimport log1p
from tenprim._kernels.simd cimport *


cdef inline vreal sigmoid(vreal x) noexcept nogil:
    cdef vreal decay = exp_of_negative(-magnitude(x))
    return select(less(x, 0), decay, 1) / (decay + 1)


cdef inline vreal gated(vreal x, vreal size, vreal z, vreal extra) noexcept nogil:
    """x sigmoid(±z), with the sign of x. `size` is |x| limited, and z + extra is not negative."""
    cdef vreal n
    cdef vreal fraction = exp_parts(-z, extra, &n)
    return select(less(x, 0), scale(-size * fraction, n), x) / (scale(fraction, n) + 1)


cdef inline vreal silu(vreal x) noexcept nogil:
    cdef vreal size = smaller(splat(x, exp_limit(x)), magnitude(x))
    return gated(x, size, size, nothing(x))


cdef inline vreal gelu_tanh(vreal x) noexcept nogil:
    """x (1 + tanh u) / 2 = x sigmoid(2u), for a cubic u."""
    cdef vreal size = smaller(splat(x, by_width(x, 11.25, 22)), magnitude(x))
    cdef vreal square = size * size
    cdef vreal cubic = square * gelu_cubic_high(x)
    cdef vreal low = product_error(square, gelu_cubic_high(x), cubic)
    low = mul_add(product_error(size, size, square), gelu_cubic_high(x), low)
    low = low + mul_add(square, gelu_cubic_low(x), gelu_linear_low(x))
    cdef vreal slope = cubic + gelu_linear_high(x)
    low = low + sum_error(cubic, gelu_linear_high(x), slope)
    cdef vreal z = size * slope
    return gated(x, size, z, -mul_add(size, low, product_error(size, slope, z)))


cdef inline vreal gelu(vreal x) noexcept nogil:
    """x Φ(x), which is max(x, 0) - |x| Φ(-|x|)."""
    cdef vreal size = smaller(splat(x, by_width(x, 14.6, 38.8)), magnitude(x)), n
    cdef vreal centre = splat(x, by_width(x, 3, 5)), half = -size * 0.5
    cdef vreal share = size / (size + centre), power = half * size
    cdef vreal fraction = exp_parts(power, product_error(half, size, power), &n)
    cdef vreal tail = scale(fraction * (share * gaussian_tail(mul_add(share, 2, -1))), n)
    return with_sign(larger(splat(x, 0), x) - tail, x)


cdef inline vreal softplus(vreal x) noexcept nogil:
    return larger(splat(x, 0), x) + log1p(exp_of_negative(-magnitude(x)))


cdef inline vreal elu(vreal x) noexcept nogil:
    return select(greater(x, 0), x, expm1(x))


cdef inline vreal selu(vreal x) noexcept nogil:
    return elu(x) * select(greater(x, 0), 1.0507009873554805, 1.7580993408473768)
