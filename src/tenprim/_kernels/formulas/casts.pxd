"""Formulas that change a value's type."""

from libc.math cimport fabs, fabsf
from libc.string cimport memcpy

from tenprim._kernels.scalars cimport *

cdef extern from * nogil:
    uint16_t __builtin_bswap16(uint16_t)
    uint32_t __builtin_bswap32(uint32_t)
    uint64_t __builtin_bswap64(uint64_t)


cdef inline number swap_bytes(number x) noexcept nogil:
    cdef uint16_t two
    cdef uint32_t four
    cdef uint64_t eight
    if sizeof(number) == 2:
        two = __builtin_bswap16((<uint16_t*>&x)[0])
        return (<number*>&two)[0]
    if sizeof(number) == 4:
        four = __builtin_bswap32((<uint32_t*>&x)[0])
        return (<number*>&four)[0]
    eight = __builtin_bswap64((<uint64_t*>&x)[0])
    return (<number*>&eight)[0]


cdef inline integer saturate(real x, integer like) noexcept nogil:
    """Truncate toward zero, stop at the ends of the integer's range, and give 0 for NaN."""
    cdef int digits = 8 * sizeof(integer) - is_signed(like)
    cdef integer highest = <integer>(0xFFFFFFFFFFFFFFFFULL >> (64 - digits))
    cdef real top = <real>2 * <real>(1ULL << (digits - 1)), zero = 0
    cdef real bottom = -top if is_signed(like) else zero
    cdef real inside = bottom if x < bottom else x
    inside = inside if x < top else zero
    # Narrow types convert through int32, for which there is a vector instruction.
    cdef integer whole = <integer><int32_t>inside if sizeof(integer) < 4 else <integer>inside
    return highest if x >= top else whole


cdef inline real real_part(real re, real im) noexcept nogil:
    return re


cdef inline void as_complex(real x, real* re, real* im) noexcept nogil:
    re[0] = x
    im[0] = 0


cdef inline uint32_t bits_of(float x) noexcept nogil:
    cdef uint32_t bits
    memcpy(&bits, &x, 4)
    return bits


cdef inline float float_of(uint32_t bits) noexcept nogil:
    cdef float x
    memcpy(&x, &bits, 4)
    return x


cdef inline float narrow_to_odd(double x) noexcept nogil:
    """Round to the float32 with an odd last bit, from which rounding to float16 is as if direct."""
    cdef float nearest = <float>x
    cdef uint32_t toward_zero = bits_of(nearest) - (fabsf(nearest) > fabs(x))
    return float_of(toward_zero | (nearest != x))


cdef inline float from_half(uint16_t half) noexcept nogil:
    cdef uint32_t size = half & 0x7FFFU
    cdef uint32_t rebias = 224U << 23 if size >= 0x7C00U else 112U << 23
    cdef uint32_t subnormal = bits_of(<float><int32_t>size * float_of(103U << 23))
    cdef uint32_t bits = subnormal if size < 0x400U else (size << 13) + rebias
    return float_of(bits | <uint32_t>(half & 0x8000U) << 16)


cdef inline uint16_t to_half(float x) noexcept nogil:
    cdef uint32_t size = bits_of(x) & 0x7FFFFFFFU
    cdef uint32_t normal = (size - (112U << 23) + 0xFFFU + (size >> 13 & 1U)) >> 13
    # The last digit of 0.5 is worth float16's smallest step, so the addition rounds to it.
    cdef uint32_t subnormal = bits_of(float_of(size) + <float>0.5) - bits_of(0.5)
    cdef uint32_t half = subnormal if size < 113U << 23 else normal
    half = 0x7C00U if size >= 143U << 23 else half
    half = 0x7E00U if size > 0x7F800000U else half
    return half | (bits_of(x) >> 16 & 0x8000U)


cdef inline real range_scale(real like) noexcept nogil:
    """Scaling by this power of two, or its inverse, keeps any sum of squares in range."""
    return 2.0 ** 96 if real is float else 2.0 ** 768


cdef inline real shrink(real x) noexcept nogil:
    return x / range_scale(x)


cdef inline real grow(real x) noexcept nogil:
    return x * range_scale(x)
