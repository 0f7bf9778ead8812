"""Scalar formulas for comparisons, truth values and bits."""

from tenprim._kernels.scalars cimport *


cdef inline bint equal(number a, number b) noexcept nogil:
    return a == b


cdef inline bint not_equal(number a, number b) noexcept nogil:
    return a != b


cdef inline bint less(number a, number b) noexcept nogil:
    return a < b


cdef inline bint less_equal(number a, number b) noexcept nogil:
    return a <= b


cdef inline bint greater(number a, number b) noexcept nogil:
    return a > b


cdef inline bint greater_equal(number a, number b) noexcept nogil:
    return a >= b


cdef inline int64_t mixed_order(int64_t a, uint64_t b) noexcept nogil:
    """A number with the sign of a - b. No promoted type holds both exactly."""
    return -1 if (a < 0) | (<uint64_t>a < b) else <uint64_t>a != b


cdef inline bint complex_equal(real a, real b, real c, real d) noexcept nogil:
    return (a == c) & (b == d)


cdef inline bint complex_not_equal(real a, real b, real c, real d) noexcept nogil:
    return (a != c) | (b != d)


cdef inline bint nonzero(number x) noexcept nogil:
    return x != 0


cdef inline bint complex_nonzero(real a, real b) noexcept nogil:
    return (a != 0) | (b != 0)


cdef inline bint is_zero(integer x) noexcept nogil:
    return x == 0


cdef inline bint is_negative(integer x) noexcept nogil:
    return x < 0


cdef inline bint is_nan(number x) noexcept nogil:
    return x != x


cdef inline bint complex_is_nan(real a, real b) noexcept nogil:
    return (a != a) | (b != b)


cdef inline bint is_finite(number x) noexcept nogil:
    return x - x == 0


cdef inline bint complex_is_finite(real a, real b) noexcept nogil:
    return (a - a) + (b - b) == 0


cdef inline bint both(integer a, integer b) noexcept nogil:
    return (a != 0) & (b != 0)


cdef inline bint either(integer a, integer b) noexcept nogil:
    return (a | b) != 0


cdef inline bint differ(integer a, integer b) noexcept nogil:
    return (a != 0) ^ (b != 0)


cdef inline bint agree(uint8_t a, uint8_t b) noexcept nogil:
    return (a != 0) ^ (b == 0)


cdef inline bint only_second(uint8_t a, uint8_t b) noexcept nogil:
    return (a == 0) & (b != 0)


cdef inline bint implies(uint8_t a, uint8_t b) noexcept nogil:
    return (a == 0) | (b != 0)


cdef inline bint only_first(uint8_t a, uint8_t b) noexcept nogil:
    return only_second(b, a)


cdef inline bint follows_from(uint8_t a, uint8_t b) noexcept nogil:
    return implies(b, a)


cdef inline bint clip_truth(uint8_t x, uint8_t low, uint8_t high) noexcept nogil:
    return both(x | low, high)


cdef inline integer where(uint8_t condition, integer a, integer b) noexcept nogil:
    return a if condition else b


cdef inline int complex_where(uint8_t condition) noexcept nogil:
    """With a comparison, the compiler would branch."""
    return 2 - (condition + 255 >> 8)


cdef inline integer bitwise_and(integer a, integer b) noexcept nogil:
    return a & b


cdef inline integer bitwise_or(integer a, integer b) noexcept nogil:
    return a | b


cdef inline integer bitwise_xor(integer a, integer b) noexcept nogil:
    return a ^ b


cdef inline integer invert(integer x) noexcept nogil:
    return ~x


cdef inline bint within_width(integer count) noexcept nogil:
    return (count >= 0) & (count < <integer>(8 * sizeof(integer)))


cdef inline integer left_shift(integer x, integer count) noexcept nogil:
    cdef integer shifted = x << (count & <integer>(8 * sizeof(integer) - 1))
    return shifted if within_width(count) else 0


cdef inline integer right_shift(integer x, integer count) noexcept nogil:
    cdef integer last = 8 * sizeof(integer) - 1
    cdef integer shifted = x >> (count & last), sign = x >> last if is_signed(x) else 0
    return shifted if within_width(count) else sign
