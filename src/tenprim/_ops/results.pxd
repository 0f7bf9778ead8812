cimport numpy as cnp

from tenprim._ops.shapes cimport Shape

cpdef cnp.ndarray checked_output(object out, tuple shape, object dtype, str operation)
cdef cnp.ndarray result_for(
    object out, const Shape* shape, int code, bint transposed, object inputs, str operation
)
cpdef object delivered(cnp.ndarray result, object out, str operation)


cdef inline bint is_transposed(cnp.ndarray x) noexcept:
    """NumPy keeps this order in a joined, rolled or padded result, which saves a transpose."""
    return cnp.PyArray_IS_F_CONTIGUOUS(x) and not cnp.PyArray_IS_C_CONTIGUOUS(x)
