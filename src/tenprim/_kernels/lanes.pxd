"""The slow path for rare arguments: the C library, one lane at a time, in double precision.

Only the `wanted` lanes take its results, so no lane depends on its neighbours.
"""

from tenprim._kernels.simd cimport *

ctypedef double (*RealFunction)(double, double) noexcept nogil
ctypedef double complex (*ComplexUnary)(double complex) noexcept nogil
ctypedef double complex (*ComplexBinary)(double complex, double complex) noexcept nogil


cdef inline void spill(vreal v, double* values, Py_ssize_t step) noexcept nogil:
    cdef float[16] singles
    cdef double[16] doubles
    cdef Py_ssize_t i
    store(v, <void*>singles if vreal is vf32 else <void*>doubles)
    for i in range(lanes(v)):
        values[i * step] = singles[i] if vreal is vf32 else doubles[i]


cdef inline vreal refill(vreal like, const double* values, Py_ssize_t step) noexcept nogil:
    cdef float[16] singles
    cdef double[16] doubles
    cdef Py_ssize_t i
    for i in range(lanes(like)):
        singles[i] = doubles[i] = values[i * step]
    return load(like, <void*>singles if vreal is vf32 else <void*>doubles)


cdef inline vreal real_by_lane(
    RealFunction function, vreal wanted, vreal a, vreal b, vreal elsewhere
) noexcept nogil:
    cdef double[16] chosen, x, y
    cdef Py_ssize_t i
    spill(bit_and(wanted, 1), chosen, 1)
    spill(a, x, 1)
    spill(b, y, 1)
    for i in range(lanes(a)):
        if chosen[i]:
            x[i] = function(x[i], y[i])
    return select(wanted, refill(a, x, 1), elsewhere)


cdef inline void complex_by_lane(
    ComplexUnary unary, ComplexBinary binary, vreal wanted, vreal a, vreal b, vreal c, vreal d, vreal* re,
    vreal* im,
) noexcept nogil:
    """One of the two functions is NULL."""
    cdef double[16] chosen
    cdef double complex[16] z, w
    cdef Py_ssize_t i
    if not rarely(wanted):
        return
    spill(bit_and(wanted, 1), chosen, 1)
    spill(a, <double*>z, 2)
    spill(b, <double*>z + 1, 2)
    spill(c, <double*>w, 2)
    spill(d, <double*>w + 1, 2)
    for i in range(lanes(a)):
        if chosen[i]:
            z[i] = unary(z[i]) if unary else binary(z[i], w[i])
    re[0] = select(wanted, refill(a, <double*>z, 2), re[0])
    im[0] = select(wanted, refill(a, <double*>z + 1, 2), im[0])
