"""out = alpha * fresh + beta * old, as map kernels.

The inputs are `fresh`, `old` and the coefficients, which are two complex128 numbers. If `old` is
NULL it is not read.
"""

from tenprim._kernels.blocks cimport read, times_i, write
from tenprim._kernels.simd cimport *


cdef inline vreal times(int parts, vreal x, const double* factor) noexcept nogil:
    """A real factor leaves the parts apart, so an infinity in one makes no NaN in the other."""
    if parts == 2 and factor[1] != 0:
        return mul_add(times_i(x), factor[1], x * splat(x, factor[0]))
    return x * splat(x, factor[0])


cdef inline int blend(int parts, vreal like, Py_ssize_t n, char* out, char** inputs) noexcept nogil:
    cdef const char* fresh = inputs[0]
    cdef const char* old = inputs[1]
    cdef double[4] factors
    cdef Py_ssize_t left = n * parts, at
    cdef vreal total
    for at in range(4):
        factors[at] = (<const double*>inputs[2])[at]
    at = 0
    while left > 0:
        total = times(parts, read(like, fresh + at, left), &factors[0])
        if old:
            total = total + times(parts, read(like, old + at, left), &factors[2])
        write(total, out + at, left)
        at += VECTOR_BYTES
        left -= lanes(like)
    return 0


cdef int blend_float32(Py_ssize_t n, char* out, char** inputs) noexcept nogil:
    return blend(1, F32, n, out, inputs)


cdef int blend_float64(Py_ssize_t n, char* out, char** inputs) noexcept nogil:
    return blend(1, F64, n, out, inputs)


cdef int blend_complex64(Py_ssize_t n, char* out, char** inputs) noexcept nogil:
    return blend(2, F32, n, out, inputs)


cdef int blend_complex128(Py_ssize_t n, char* out, char** inputs) noexcept nogil:
    return blend(2, F64, n, out, inputs)


ADDRESSES = {
    "blend_float32": <size_t>blend_float32,
    "blend_float64": <size_t>blend_float64,
    "blend_complex64": <size_t>blend_complex64,
    "blend_complex128": <size_t>blend_complex128,
}
