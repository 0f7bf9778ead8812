cimport numpy as cnp

from tenprim._ops.shapes cimport Shape

cdef int check_cast(int result, cnp.ndarray out, str operation) except -1
cdef cnp.ndarray writable(object out, const Shape* shape, int code, str operation, bint may_broadcast=*)
cdef object fact(const Shape* shape, int code)
cdef cnp.ndarray checked_output(object out, tuple shape, int code, str operation)
cdef bint meets_any(cnp.ndarray target, object inputs) except -1
cdef cnp.ndarray result_for(
    object out, const Shape* shape, int code, bint transposed, object inputs, str operation
)
cpdef object delivered(cnp.ndarray result, object out, str operation)


cdef inline bint is_transposed(cnp.ndarray x) noexcept:
    """NumPy keeps this order in a joined, rolled or padded result, which saves a transpose."""
    return cnp.PyArray_IS_F_CONTIGUOUS(x) and not cnp.PyArray_IS_C_CONTIGUOUS(x)
