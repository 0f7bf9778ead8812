"""The arithmetic of a contraction. `algebra` is a constant at every call."""

from libc.math cimport INFINITY

from tenprim._kernels.abi.products cimport MAX_PLUS, MIN_PLUS, STANDARD
from tenprim._kernels.folds.simple cimport MAXIMUM, MINIMUM, SUM, Combiner, combine
from tenprim._kernels.simd cimport *

# Integers wrap, so the unsigned lanes serve every integer dtype.
ctypedef fused vlane:
    vf32
    vf64
    vu32
    vu64


cdef inline Combiner addition(int algebra) noexcept nogil:
    return SUM if algebra == STANDARD else MINIMUM if algebra == MIN_PLUS else MAXIMUM


cdef inline vlane empty_sum(int algebra, vlane like) noexcept nogil:
    """Its product with 0 is itself, so the two can pad a pair of operands."""
    if vlane in vreal:
        if algebra == MAX_PLUS or algebra == MIN_PLUS:
            return splat(like, -INFINITY if algebra == MAX_PLUS else INFINITY)
    return splat(like, 0)


cdef inline vlane plus(int algebra, vlane a, vlane b) noexcept nogil:
    return combine(addition(algebra), 1, a, b)


cdef inline vlane accumulate(int algebra, vlane total, vlane a, vlane b) noexcept nogil:
    cdef vlane term = a * b
    if vlane in vreal:
        if algebra == STANDARD:
            return mul_add(a, b, total)
    if algebra == MAX_PLUS or algebra == MIN_PLUS:
        term = a + b
    return plus(algebra, total, term)
