"""Activations, accurate far into their tails.

A tail's factor joins the exponential before that is scaled, so a result keeps its digits even where
the exponential alone would be subnormal. Its argument carries twice the digits where it is rounded.
"""

from coefficients cimport *

from tenprim._kernels.floats cimport *
from tenprim._kernels.formulas.exponential cimport (
    exp_limit, exp_of_negative, exp_parts, expm1, quick_exp_parts,
)
from tenprim._kernels.formulas.logarithm cimport log1p
from tenprim._kernels.simd cimport *


cdef inline vreal sigmoid(vreal x) noexcept nogil:
    """Past the upper limit the result is 1, and exp is still finite."""
    cdef vreal n
    cdef vreal fraction = quick_exp_parts(clamp(x, -exp_limit(x), 64), &n)
    cdef vreal growth = scale(fraction, n)
    return growth / (growth + 1)


cdef inline vreal gated(vreal x, vreal size, vreal fraction, vreal n) noexcept nogil:
    """x sigmoid(z), for z of the sign of x with exp -|z| = fraction 2^n. `size` is |x|, limited."""
    return select(less(x, 0), scale(-size * fraction, n), x) / (scale(fraction, n) + 1)


cdef inline vreal silu(vreal x) noexcept nogil:
    cdef vreal size = smaller(splat(x, exp_limit(x)), magnitude(x)), n
    cdef vreal fraction = quick_exp_parts(-size, &n)
    return gated(x, size, fraction, n)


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
    cdef vreal z = size * slope, n
    cdef vreal fraction = exp_parts(-z, -mul_add(size, low, product_error(size, slope, z)), &n)
    return gated(x, size, fraction, n)


cdef inline vreal gelu(vreal x) noexcept nogil:
    """x Φ(x), which is max(x, 0) - |x| Φ(-|x|). Here x² = r - 2n ln 2, with x² not rounded."""
    cdef vreal size = smaller(magnitude(x), by_width(x, 14.6, 38.8))
    cdef vreal share = size / (size + splat(x, by_width(x, 3, 5)))
    cdef vreal n = mul_add(size * size, log2_e_high(x) * splat(x, -0.5), rounder(x)) - rounder(x)
    cdef vreal r = -residual(n * -(ln2_short_high(x) * 2), size, size)
    r = mul_add(n, ln2_short_low(x) * 2, r)
    cdef vreal tail = scale(gaussian(r) * share * gaussian_tail(share - 0.5), n)
    return larger(splat(x, -0.0), x) - tail


cdef inline vreal softplus(vreal x) noexcept nogil:
    return larger(splat(x, 0), x) + log1p(exp_of_negative(-magnitude(x)))


cdef inline vreal elu(vreal x) noexcept nogil:
    return select(greater(x, 0), x, expm1(x))


cdef inline vreal selu(vreal x) noexcept nogil:
    # The scale less 1 has more correct digits than the scale, which decide where overflow begins.
    cdef vreal unscaled = elu(x)
    return unscaled + unscaled * select(greater(x, 0), 0.0507009873554805, 0.7580993408473768)
