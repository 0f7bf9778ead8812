"""Small integer codes for the supported dtypes, in the order of _kernels/dtypes.py."""

cimport numpy as cnp

cdef enum:
    UNSUPPORTED = -1
    BOOL
    INT8
    INT16
    INT32
    INT64
    UINT8
    UINT16
    UINT32
    UINT64
    FLOAT16
    FLOAT32
    FLOAT64
    COMPLEX64
    COMPLEX128
    DTYPES

cdef extern from *:
    """
    static const int tp_type_numbers[] = {
        NPY_BOOL, NPY_INT8, NPY_INT16, NPY_INT32, NPY_INT64, NPY_UINT8, NPY_UINT16, NPY_UINT32,
        NPY_UINT64, NPY_HALF, NPY_FLOAT, NPY_DOUBLE, NPY_CFLOAT, NPY_CDOUBLE};
    #define TP_SIZED(first, type) first + (sizeof(type) == 8)
    static const signed char tp_codes[NPY_NTYPES_LEGACY] = {
        0, 1, 5, 2, 6, 3, 7, TP_SIZED(3, long), TP_SIZED(7, long), 4, 8, 10, 11, -1, 12, 13,
        -1, -1, -1, -1, -1, -1, -1, 9};
    static const int tp_item_sizes[] = {1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 4, 8, 8, 16};
    """
    const int* TYPE_NUMBERS "tp_type_numbers"
    const signed char* CODES "tp_codes"  # by NumPy's type number
    const int TYPE_COUNT "NPY_NTYPES_LEGACY"
    const int* ITEM_SIZES "tp_item_sizes"


cdef inline int code_of_type(int type_number) noexcept nogil:
    return CODES[type_number] if 0 <= type_number < TYPE_COUNT else <int>UNSUPPORTED


cdef inline int code_of(cnp.ndarray array) noexcept:
    return code_of_type(cnp.PyArray_TYPE(array))


cdef inline int storage_of(cnp.ndarray array) noexcept:
    """The dtype's code, plus DTYPES if its bytes are swapped."""
    return code_of(array) + (0 if cnp.PyArray_ISNOTSWAPPED(array) else DTYPES)
