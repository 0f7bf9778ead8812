"""Where a function computes its result, and how that reaches `out`."""

cimport numpy as cnp

from tenprim._ops.map.dispatch cimport check_cast, copy_into
from tenprim._ops.shapes cimport as_tuple, set_shape
from tenprim._ops.tiling cimport MAX_AXES
from tenprim._runtime.arrays cimport *
from tenprim._runtime.dtypes cimport code_of
from tenprim._runtime.memory cimport new_array
from tenprim._runtime.recording cimport answer

import numpy as np

from tenprim._kernels.dtypes import ALL

cnp.import_array()

# A dtype's own `name` takes microseconds to work out.
NAMES = {dtype: name for name in ALL for dtype in (np.dtype(name), np.dtype(name).newbyteorder())}

cdef int[MAX_AXES] FORTRAN_ORDER = list(range(MAX_AXES))


cpdef cnp.ndarray checked_output(object out, tuple shape, object dtype, str operation):
    answer(out, shape, dtype)
    cdef cnp.ndarray target = as_output(out, operation)
    if (<object>target).shape != shape:
        refuse_output_shape(target, shape, operation)
    check_cast(dtype_code(dtype, operation), target, operation)
    return target


cdef cnp.ndarray result_for(
    object out, const Shape* shape, int code, bint transposed, object inputs, str operation
):
    """`out` if it is clean and meets no input, else a new array, `transposed` only if there is no `out`."""
    cdef cnp.ndarray target
    if out is not None:
        target, transposed = checked_output(out, as_tuple(shape), ALL[code], operation), False
        if is_clean(target) and code_of(target) == code:
            if not any([share_elements(target, x) for x in inputs]):
                return target
    return new_array(shape.ndim, shape.extent, &FORTRAN_ORDER[0] if transposed else NULL, code, operation)


def place_for(out, lengths, cnp.ndarray like not None, inputs, str operation):
    """As `result_for`, in the dtype and order of another array."""
    cdef Shape shape
    set_shape(&shape, lengths, operation)
    return result_for(out, &shape, code_of(like), is_transposed(like), inputs, operation)


cpdef object delivered(cnp.ndarray result, object out, str operation):
    """What a function returns, once a result that was computed aside has reached `out`."""
    if out is None:
        return scalar_if_0d(result)
    cdef cnp.ndarray target = checked_output(out, (<object>result).shape, result.dtype, operation)
    if not share_elements(target, result):
        copy_into(target, result)
    return given_output(out)
