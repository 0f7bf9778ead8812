"""The arithmetic of a contraction."""

from tenprim._kernels.simd cimport *

# Integers wrap, so the unsigned lanes serve every integer dtype.
ctypedef fused vlane:
    vf32
    vf64
    vu32
    vu64


cdef inline vlane accumulate(vlane total, vlane a, vlane b) noexcept nogil:
    if vlane in vreal:
        return mul_add(a, b, total)
    else:
        return a * b + total
