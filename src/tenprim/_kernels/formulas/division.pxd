"""Quotients and remainders. Integer formulas rely on a guard to keep zero divisors away."""

from libc cimport math

from tenprim._kernels.floats cimport *
from tenprim._kernels.lanes cimport real_by_lane
from tenprim._kernels.scalars cimport *
from tenprim._kernels.simd cimport *

ctypedef fused vlong:
    vi64
    vu64


cdef inline integer quotient(integer a, integer b) noexcept nogil:
    """a / b toward zero. A float with enough digits gives it exactly, and divides in vectors."""
    cdef double ratio
    if sizeof(integer) <= 2:
        return <integer><int32_t>(<float>a / <float>b)
    if sizeof(integer) == 4:
        ratio = <double>a / <double>b
        # The most negative integer over -1 wraps.
        return <integer>(-ratio if is_signed(a) & (ratio == 2147483648.0) else ratio)
    return -a if is_signed(a) and b == <integer>(-1) else a // b


cdef inline integer truncated_remainder(integer a, integer b) noexcept nogil:
    return a - quotient(a, b) * b


cdef inline bint signs_clash(integer rest, integer b) noexcept nogil:
    return (rest != 0) & (<integer>(rest ^ b) < 0)


cdef inline integer floor_quotient(integer a, integer b) noexcept nogil:
    return quotient(a, b) - signs_clash(truncated_remainder(a, b), b)


cdef inline integer floor_remainder(integer a, integer b) noexcept nogil:
    cdef integer rest = truncated_remainder(a, b)
    return <integer>(rest + b) if signs_clash(rest, b) else rest


cdef inline vlong long_division(vlong a, vlong b, bint floored, bint remainder) noexcept nogil:
    """64-bit division: in float64 if all values are below 2^50, else lane by lane."""
    cdef vlong offset = splat(a, (1LL << 50) if vlong is vi64 else 0)
    cdef vlong excess = bit_clear(bit_or(a + offset, b + offset), (1LL << 51) - 1)
    cdef vf64 x, y, result
    if not any_lane(not_equal(excess, 0)):
        x = bits_add(rounder(F64), reinterpret(F64, a)) - rounder(F64)
        y = bits_add(rounder(F64), reinterpret(F64, b)) - rounder(F64)
        result = x / y
        if floored:
            result = round_down(result)
        else:
            result = truncate(result)
        if remainder:
            result = x - result * y
        return reinterpret(a, bits_subtract(result + rounder(F64), rounder(F64)))

    cdef int64_t[8] xs, ys
    cdef Py_ssize_t i
    store(a, xs)
    store(b, ys)
    for i in range(lanes(a)):
        if vlong is vu64:
            xs[i] = <uint64_t>xs[i] % <uint64_t>ys[i] if remainder else <uint64_t>xs[i] // <uint64_t>ys[i]
        elif floored:
            xs[i] = floor_remainder(xs[i], ys[i]) if remainder else floor_quotient(xs[i], ys[i])
        else:
            xs[i] = truncated_remainder(xs[i], ys[i]) if remainder else quotient(xs[i], ys[i])
    return load(a, xs)


cdef inline vlong long_quotient(vlong a, vlong b) noexcept nogil:
    return long_division(a, b, False, False)


cdef inline vlong long_truncated_remainder(vlong a, vlong b) noexcept nogil:
    return long_division(a, b, False, True)


cdef inline vlong long_floor_quotient(vlong a, vlong b) noexcept nogil:
    return long_division(a, b, True, False)


cdef inline vlong long_floor_remainder(vlong a, vlong b) noexcept nogil:
    return long_division(a, b, True, True)


cdef inline vreal fmod(vreal a, vreal b) noexcept nogil:
    """Exact. A rounded quotient that still has a units digit is right, or too large by one."""
    cdef vreal x = magnitude(a), y = magnitude(b)
    cdef vreal count = truncate(x / y)
    cdef vreal rest = residual(x, count, y)
    rest = with_sign(select(less(rest, 0), rest + y, rest), a)
    cdef vreal usual = bit_and(less(count, two_to(a, fraction_bits(a))), is_finite(rest))
    if not HAS_FMA:
        usual = bit_and(usual, greater(y, two_to(a, 2 * fraction_bits(a) - exponent_bias(a))))
    if rarely(bit_not(usual)):
        return real_by_lane(math.fmod, bit_not(usual), a, b, rest)
    return rest


cdef inline vreal wraps_around(vreal rest, vreal b) noexcept nogil:
    return bit_and(not_equal(rest, 0), bit_xor(less(rest, 0), less(b, 0)))


cdef inline vreal remainder(vreal a, vreal b) noexcept nogil:
    cdef vreal rest = fmod(a, b)
    return with_sign(select(wraps_around(rest, b), rest + b, rest), b)


cdef inline vreal floor_divide(vreal a, vreal b) noexcept nogil:
    """Python's definition, which agrees with `remainder` where floor(a / b) would not."""
    cdef vreal rest = fmod(a, b)
    cdef vreal nearly = (a - rest) / b - bit_and(wraps_around(rest, b), 1)
    cdef vreal whole = round_down(nearly)
    whole = whole + bit_and(greater(nearly - whole, 0.5), 1)
    return select(equal(b, 0), a / b, with_sign(whole, bit_xor(a, b)))
