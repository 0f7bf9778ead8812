"""Where a function computes its result, and how that reaches `out`."""

cimport numpy as cnp

from tenprim._ops.copies cimport copy_into
from tenprim._ops.shapes cimport as_tuple, broadcast_with, has_shape, set_shape, shape_of
from tenprim._ops.tiling cimport MAX_AXES
from tenprim._runtime.arrays cimport (
    as_output, dtype_code, given_output, is_clean, refuse_output_shape, scalar_if_0d, share_elements,
)
from tenprim._runtime.dtypes cimport code_of
from tenprim._runtime.memory cimport new_array

import numpy as np

from tenprim._kernels.dtypes import ALL
from tenprim.errors import ArgumentTypeError
from tenprim.traits.operators import TypedFact

cnp.import_array()

cdef int[MAX_AXES] FORTRAN_ORDER = list(range(MAX_AXES))


cdef object fact(const Shape* shape, int code):
    return TypedFact(ALL[code], as_tuple(shape))


cdef int check_cast(int result, cnp.ndarray out, str operation) except -1:
    if code_of(out) != result and not np.can_cast(ALL[result], out.dtype, "same_kind"):
        raise ArgumentTypeError(
            f"{operation}: out has dtype {out.dtype}, which cannot hold a {ALL[result]} result"
        )
    return 0


cdef cnp.ndarray writable(object out, const Shape* shape, int code, str operation, bint may_broadcast=False):
    """`out`, checked for a result of this shape, and of the dtype `code` unless that is -1."""
    cdef Shape widened
    cdef cnp.ndarray target = as_output(out, operation)
    if not has_shape(target, shape):
        widened = shape[0]
        may_broadcast = may_broadcast and broadcast_with(&widened, target, target.ndim)
        if not (may_broadcast and has_shape(target, &widened)):
            refuse_output_shape(target, as_tuple(shape), operation)
    if code >= 0:
        check_cast(code, target, operation)
    return target


cdef cnp.ndarray checked_output(object out, tuple shape, int code, str operation):
    cdef Shape expected
    set_shape(&expected, shape, operation)
    return writable(out, &expected, code, operation)


cdef bint meets_any(cnp.ndarray target, object inputs) except -1:
    """An input may be None."""
    for x in inputs:
        if x is not None and share_elements(target, <cnp.ndarray>x):
            return True
    return False


def direct_output(out, tuple shape, dtype, inputs, str operation) -> Tensor | None:
    """`out`, in any layout, if it has this dtype and meets no input; else None."""
    cdef cnp.ndarray target = checked_output(out, shape, dtype_code(dtype, operation), operation)
    return target if target.dtype == dtype and not meets_any(target, inputs) else None


cdef cnp.ndarray result_for(
    object out, const Shape* shape, int code, bint transposed, object inputs, str operation
):
    """`out` if it is clean and meets no input, else a new array, `transposed` only if there is no `out`."""
    cdef cnp.ndarray target
    if out is not None:
        target, transposed = writable(out, shape, code, operation), False
        if is_clean(target) and code_of(target) == code and not meets_any(target, inputs):
            return target
    return new_array(shape.ndim, shape.extent, &FORTRAN_ORDER[0] if transposed else NULL, code, operation)


def place_for(out, lengths, cnp.ndarray like not None, inputs, str operation) -> Tensor:
    """As `result_for`, in the dtype and order of another array."""
    cdef Shape shape
    set_shape(&shape, lengths, operation)
    return result_for(out, &shape, code_of(like), is_transposed(like), inputs, operation)


cpdef object delivered(cnp.ndarray result, object out, str operation):  # -> Tensor
    """What a function returns, once a result that was computed aside has reached `out`."""
    if out is None:
        return scalar_if_0d(result)
    if result is out:
        return out
    cdef Shape shape
    shape_of(result, &shape)
    cdef cnp.ndarray target = writable(out, &shape, code_of(result), operation)
    if not share_elements(target, result):
        copy_into(target, result)
    return given_output(out)
