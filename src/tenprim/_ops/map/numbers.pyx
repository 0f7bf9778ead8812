"""Python numbers as the inputs of elementwise calls."""

from cpython.long cimport PyLong_AsLongLongAndOverflow, PyLong_AsUnsignedLongLongMask
from libc.string cimport memcpy

from tenprim._ops.staging cimport conversion, run_steps
from tenprim._runtime.dtypes cimport (
    BOOL, COMPLEX128, FLOAT32, FLOAT64, ITEM_SIZES, UINT64, is_inexact, is_unsigned,
)
from tenprim._runtime.memory cimport new_array

from tenprim import errors
from tenprim._kernels.dtypes import ALL

cnp.import_array()


cdef inline double as_double(str operation, str argument, object number) except? -1:
    try:
        return number
    except OverflowError:
        raise out_of_range(operation, argument, number, FLOAT64) from None


cdef object out_of_range(str operation, str argument, object number, int code):
    shown = number if number.bit_length() <= 128 else f"of {number.bit_length()} bits"
    return errors.IntegerOverflowError(
        f"{operation}: {argument} is the Python integer {shown}, "
        f"which is out of range for {ALL[code]}"
    )


cdef bint holds(int code, object integer) except -1:
    cdef int bits = 8 * ITEM_SIZES[code], beyond
    cdef long long value = PyLong_AsLongLongAndOverflow(integer, &beyond)
    if beyond:
        return code == UINT64 and beyond > 0 and integer.bit_length() <= bits
    if is_unsigned(code):
        return value >= 0 and value >> (bits - 1) <= 1
    return -1 <= value >> (bits - 1) <= 0


cdef int store_number(str operation, str argument, object number, int code, char* target) except -1:
    """Write a Python number in the dtype `code`."""
    cdef double[2] wide, result, spare
    cdef unsigned long long bits
    cdef int stored = FLOAT64
    if code == FLOAT64:
        (<double*>target)[0] = as_double(operation, argument, number)
        return 0
    if code == FLOAT32:
        (<float*>target)[0] = <float>as_double(operation, argument, number)
        return 0
    if code == BOOL:
        target[0] = bool(number)
        return 0
    if type(number) is complex:
        stored, wide[0], wide[1] = COMPLEX128, number.real, number.imag
    elif is_inexact(code):
        wide[0] = as_double(operation, argument, number)
    elif holds(code, number):
        stored, bits = UINT64, PyLong_AsUnsignedLongLongMask(number)
        memcpy(wide, &bits, 8)
    else:
        raise out_of_range(operation, argument, number, code)
    chain = conversion(stored, code, code)
    memcpy(target, run_steps(chain, 1, <char*>wide, <char*>result, <char*>spare), ITEM_SIZES[code])
    return 0


cdef cnp.ndarray number_array(str operation, str argument, object number, int code):
    """A Python number as a 0-d array of the dtype `code`."""
    cdef cnp.ndarray array = new_array(0, NULL, NULL, code, operation)
    store_number(operation, argument, number, code, cnp.PyArray_BYTES(array))
    return array
