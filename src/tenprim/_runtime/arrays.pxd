cimport numpy as cnp

from tenprim._runtime.dtypes cimport UNSUPPORTED, code_of

cdef cnp.ndarray convert_array(object value, str operation, str argument)
cdef cnp.dtype as_dtype(object dtype, str operation)
cpdef int dtype_code(object dtype, str operation) except -1
cpdef int axis_index(object axis, int ndim, str operation) except -1
cdef bint overlaps_itself(cnp.ndarray array) except -1
cpdef cnp.ndarray as_output(object out, str operation, str argument=*)
cpdef refuse_output_shape(object out, tuple expected, str operation)
cdef refuse_shape(object lengths, str operation)
cpdef bint share_elements(cnp.ndarray a, cnp.ndarray b) except -1
cdef bint coincide(cnp.ndarray out, cnp.ndarray source) noexcept


cdef inline cnp.ndarray take_array(object value, str operation, str argument):
    """The one way in: an exact ndarray of a supported dtype, in whatever layout it came."""
    if cnp.PyArray_CheckExact(value) and code_of(<cnp.ndarray>value) != UNSUPPORTED:
        return <cnp.ndarray>value
    return convert_array(value, operation, argument)


cdef inline bint is_clean(cnp.ndarray array) noexcept:
    """C-contiguous, aligned and in native byte order."""
    return cnp.PyArray_ISCARRAY_RO(array)


cdef inline bint is_fortran(cnp.ndarray array) noexcept:
    """As `is_clean`, with the axes the other way round."""
    return cnp.PyArray_IS_F_CONTIGUOUS(array) and cnp.PyArray_ISBEHAVED_RO(array)


cdef inline void byte_range(cnp.ndarray array, char** low, char** high) noexcept:
    """From an array's lowest byte to just past its highest."""
    cdef Py_ssize_t reach
    cdef int axis
    low[0] = cnp.PyArray_BYTES(array)
    high[0] = low[0] + cnp.PyArray_ITEMSIZE(array)
    for axis in range(cnp.PyArray_NDIM(array)):
        if cnp.PyArray_DIM(array, axis) == 0:
            high[0] = low[0]
            return
        reach = (cnp.PyArray_DIM(array, axis) - 1) * cnp.PyArray_STRIDE(array, axis)
        if reach < 0:
            low[0] += reach
        else:
            high[0] += reach


cdef inline object scalar_if_0d(cnp.ndarray array):
    if cnp.PyArray_NDIM(array):
        return array
    return cnp.PyArray_ToScalar(cnp.PyArray_DATA(array), array)


cdef inline object given_output(object out):
    """What a call returns when it has an `out`, which NumPy lets be a tuple of one array."""
    return (<tuple>out)[0] if type(out) is tuple else out
