"""Scalar formulas for arithmetic. None branches, so the loops around them vectorise."""

from libc cimport math

from tenprim._kernels.scalars cimport *


cdef inline number same(number x) noexcept nogil:
    return x


cdef inline number add(number a, number b) noexcept nogil:
    return a + b


cdef inline number subtract(number a, number b) noexcept nogil:
    return a - b


cdef inline number multiply(number a, number b) noexcept nogil:
    return a * b


cdef inline real divide(real a, real b) noexcept nogil:
    return a / b


cdef inline number negative(number x) noexcept nogil:
    return -x


cdef inline uint16_t half_negative(uint16_t bits) noexcept nogil:
    return bits ^ 0x8000


cdef inline uint16_t half_absolute(uint16_t bits) noexcept nogil:
    return bits & 0x7FFF


cdef inline number square(number x) noexcept nogil:
    return x * x


# Each of these powers rounds three times at most, and leaves the range only if its result does.
cdef inline real cube(real x) noexcept nogil:
    return x * x * x


cdef inline real fourth_power(real x) noexcept nogil:
    return square(square(x))


cdef inline real inverse_square(real x) noexcept nogil:
    return square(<real>1 / x)


cdef inline real inverse_cube(real x) noexcept nogil:
    return <real>1 / x / (x * x)


cdef inline number reciprocal(number x) noexcept nogil:
    if number in real:
        return <number>1 / x
    else:
        return x if (x == 1) | ((x < 0) & (x == <number>(-1))) else 0


cdef inline number absolute(number x) noexcept nogil:
    if number is float:
        return math.fabsf(x)
    elif number is double:
        return math.fabs(x)
    else:
        return <number>(-x) if x < 0 else x


cdef inline number sign(number x) noexcept nogil:
    cdef number one = 1, minus_one = <number>(-1), zero = 0
    if number is not float and number is not double:
        return minus_one if x < 0 else one if x > one else x
    else:
        return one if x > 0 else minus_one if x < 0 else zero if x == 0 else x


cdef inline number maximum(number a, number b) noexcept nogil:
    cdef number larger = a if a > b else b
    return a if a != a else larger


cdef inline number minimum(number a, number b) noexcept nogil:
    cdef number smaller = a if a < b else b
    return a if a != a else smaller


cdef inline real larger_number(real a, real b) noexcept nogil:
    cdef real larger = a if a > b else b
    return a if b != b else larger


cdef inline real smaller_number(real a, real b) noexcept nogil:
    cdef real smaller = a if a < b else b
    return a if b != b else smaller


cdef inline real copysign(real a, real b) noexcept nogil:
    return math.copysignf(a, b) if real is float else math.copysign(a, b)


cdef inline bint has_sign(real x) noexcept nogil:
    return copysign(<real>1, x) < 0


cdef inline bint is_infinite(real x) noexcept nogil:
    return absolute(x) == <real>math.INFINITY


cdef inline bint complex_is_infinite(real a, real b) noexcept nogil:
    return is_infinite(a) | is_infinite(b)


cdef inline number clip(number x, number low, number high) noexcept nogil:
    return minimum(high, maximum(low, x))


cdef inline number relu(number x) noexcept nogil:
    cdef number zero = 0
    return zero if x <= 0 else x


cdef inline real leaky_relu(real x, real slope) noexcept nogil:
    cdef real below = x * slope
    return x if x > 0 else below


cdef inline uint16_t half_relu(uint16_t bits) noexcept nogil:
    """The bits from -0 to -inf are one range, which NaNs follow."""
    return 0 if <uint16_t>(bits - 0x8000) <= 0x7C00 else bits


cdef inline number add_relu(number a, number b) noexcept nogil:
    return relu(add(a, b))


cdef inline real floor(real x) noexcept nogil:
    return math.floorf(x) if real is float else math.floor(x)


cdef inline real ceil(real x) noexcept nogil:
    return math.ceilf(x) if real is float else math.ceil(x)


cdef inline real trunc(real x) noexcept nogil:
    return math.truncf(x) if real is float else math.trunc(x)


cdef inline real rint(real x) noexcept nogil:
    return math.rintf(x) if real is float else math.rint(x)


cdef inline real to_fraction(real x, real parts) noexcept nogil:
    cdef real scaled = x * parts
    cdef real rounded = rint(scaled) / parts
    return rounded if absolute(scaled) < <real>math.INFINITY else x


cdef inline real to_multiple(real x, real unit) noexcept nogil:
    """The unit may be infinite."""
    cdef real count = rint(x / unit)
    cdef real rounded = count * unit
    return count if count == 0 else x if is_infinite(x) else rounded
