"""concatenate and stack."""

cimport numpy as cnp
from libc.stdint cimport uint8_t

from tenprim._kernels.abi.maps cimport Copy
from tenprim._ops.copies cimport add_copied_axis, start_copy
from tenprim._ops.map.engine cimport MapJob, run_map
from tenprim._ops.results cimport delivered, fact, is_transposed, result_for
from tenprim._ops.shapes cimport Shape, shape_of
from tenprim._ops.staging cimport copy_matrix, operand_of
from tenprim._ops.tiling cimport MAX_AXES, Reach, borrow, ceil_div, span
from tenprim._runtime.arrays cimport axis_index, dtype_code, is_clean, is_fortran, take_array
from tenprim._runtime.dtypes cimport code_of, storage_of
from tenprim._runtime.memory cimport return_scratch, take_scratch
from tenprim._runtime.team cimport Work, Worker, claim, run_tasks, team_size
from tenprim._runtime.tuning cimport BAND_BYTES, BANDED_ROWS

from collections.abc import Sequence

import numpy as np

from tenprim._kernels.dtypes import ALL
from tenprim._ops.layout.views import reshaped
from tenprim._ops.rows import moving
from tenprim.errors import ArgumentTypeError, ValidationError
from tenprim.traits.tensor import ArrayLike, DTypeLike, Tensor

cnp.import_array()

__all__ = ["concatenate", "stack"]

cdef struct Bands:
    char* out
    Copy* pieces  # each for the first band
    Py_ssize_t count
    Py_ssize_t rows
    Py_ssize_t row_bytes
    Py_ssize_t band
    int size
    bint weaves


cdef void weave(const Bands* plan, Py_ssize_t first, Py_ssize_t rows, char* target) noexcept nogil:
    """Single columns are lined up in a buffer, from which one transpose writes whole vectors."""
    cdef char[BAND_BYTES] buffer
    cdef Py_ssize_t i, pitch = rows * plan.size, step
    cdef Copy copy
    for i in range(plan.count):
        step = plan.pieces[i].source_row
        copy = Copy(&buffer[i * pitch], 0, plan.size, plan.pieces[i].source + first * step, 0, step, 1, rows)
        copy_matrix(&copy, plan.size)
    copy = Copy(target, plan.row_bytes, plan.size, &buffer[0], plan.size, pitch, rows, plan.count)
    copy_matrix(&copy, plan.size)


cdef void copy_bands(const Bands* plan, Worker* worker) noexcept nogil:
    """Matrices go side by side, a band of rows at a time, so the result is written only once."""
    cdef uint8_t[::1] out = borrow(plan.out, plan.rows * plan.row_bytes)
    cdef Py_ssize_t task, first, rows, i
    cdef char* target
    cdef Copy piece
    while claim(worker, &task):
        first = task * plan.band
        rows = min(plan.band, plan.rows - first)
        target = span(out, first * plan.row_bytes, Reach(0, rows * plan.row_bytes))
        if plan.weaves:
            weave(plan, first, rows, target)
            continue
        for i in range(plan.count):
            piece = plan.pieces[i]
            piece.target = target
            piece.source += first * piece.source_row
            piece.rows = rows
            target += piece.columns * plan.size
            if piece.columns == 1:
                piece = Copy(piece.target, 0, piece.target_row, piece.source, 0, piece.source_row, 1, rows)
            copy_matrix(&piece, plan.size)


cdef int join_columns(cnp.ndarray result, list arrays, Py_ssize_t rows) except -1:
    """All are dense and of one dtype, and their memory is taken as so many rows. The result is not empty."""
    cdef Bands plan
    cdef cnp.ndarray x
    cdef Py_ssize_t columns
    plan.count = 0
    plan.pieces = <Copy*>take_scratch(len(arrays) * sizeof(Copy))
    plan.size = cnp.PyArray_ITEMSIZE(result)
    plan.rows = rows
    plan.row_bytes = cnp.PyArray_NBYTES(result) // rows
    plan.band = max(BAND_BYTES // plan.row_bytes, 8)
    for x in arrays:
        columns = cnp.PyArray_SIZE(x) // rows
        plan.pieces[plan.count] = Copy(
            NULL, plan.row_bytes, plan.size, cnp.PyArray_BYTES(x), columns * plan.size, plan.size, 0, columns
        )
        plan.count += columns > 0
    plan.weaves = plan.count * plan.size == plan.row_bytes and plan.band * plan.row_bytes <= BAND_BYTES
    plan.out = cnp.PyArray_BYTES(result)
    cdef double nanoseconds = cnp.PyArray_NBYTES(result) / 50.0
    run_tasks(<Work>copy_bands, &plan, ceil_div(rows, plan.band), team_size(nanoseconds), nanoseconds, 0)
    return_scratch(<char*>plan.pieces)
    return 0


cdef list take_arrays(object values, str name):
    cdef Py_ssize_t i
    if not isinstance(values, (list, tuple)):
        values = take_array(values, name, "arrays")
        if values.ndim == 0:
            raise ArgumentTypeError(f"{name}: arrays is 0-d; expected a sequence of arrays")
    if len(values) == 0:
        raise ValidationError(f"{name}: arrays is empty; expected at least one")
    cdef list arrays = list(values)
    for i, value in enumerate(arrays):
        array = take_array(value, name, "an array")
        if array is not value:
            arrays[i] = array
    return arrays


cdef int result_code(list arrays, object out, object dtype, str name) except -1:
    cdef int code = code_of(<cnp.ndarray>arrays[0])
    cdef bint alike = dtype is None
    for x in arrays:
        alike &= code_of(<cnp.ndarray>x) == code
    if alike:
        return code
    given = {x.dtype for x in arrays}
    if dtype is None and not cnp.PyArray_Check(out):
        return dtype_code(np.result_type(*given), name)
    # Each array is cast by itself, as their common dtype might not hold them all exactly.
    code = dtype_code(out.dtype if dtype is None else dtype, name)
    for source in given:
        if not np.can_cast(source, ALL[code], "same_kind"):
            raise ArgumentTypeError(f"{name}: cannot give dtype {ALL[code]} from {source}")
    return code


cdef int copy_each(cnp.ndarray result, list arrays, int axis, bint stacks) except -1:
    """Arrays that are stored alike share one job."""
    cdef MapJob job
    cdef cnp.ndarray x
    cdef Py_ssize_t start = 0
    cdef int storage = -1, i
    for part in arrays:
        x = <cnp.ndarray>part
        if storage_of(x) != storage:
            storage = storage_of(x)
            start_copy(&job, result, x, -1)
        job.operands[0].origin = start * cnp.PyArray_STRIDE(result, axis)
        job.operands[1] = operand_of(x, job.operands[1].conversion)
        job.space.ndim = 0
        for i in range(cnp.PyArray_NDIM(x) - 1, -1, -1):
            add_copied_axis(
                &job, cnp.PyArray_DIM(x, i), cnp.PyArray_STRIDE(result, i + (stacks and i >= axis)),
                cnp.PyArray_STRIDE(x, i),
            )
        if job.operands[1].length:
            run_map(&job)
        start += 1 if stacks else cnp.PyArray_DIM(x, axis)
    return 0


cdef int check_concatenation(list parts, object axis, Shape* shape) except -1:
    """Finds the shape, and returns the axis. With none, the parts are flattened in their list."""
    cdef str name = "concatenate"
    cdef cnp.ndarray x
    cdef bint matches
    if axis is None:
        parts[:], axis = [reshaped(x, (-1,)) for x in parts], 0
    shape_of(<cnp.ndarray>parts[0], shape)
    cdef int along = axis_index(axis, shape.ndim, name), i
    cdef Py_ssize_t place
    for place in range(1, len(parts)):
        x = <cnp.ndarray>parts[place]
        matches = cnp.PyArray_NDIM(x) == shape.ndim
        for i in range(shape.ndim if matches else 0):
            matches &= i == along or cnp.PyArray_DIM(x, i) == shape.extent[i]
        if not matches:
            raise ValidationError(
                f"{name}: array {place} has shape {parts[place].shape}, which differs from the first's, "
                f"{parts[0].shape}, apart from axis {along}"
            )
        shape.extent[along] += cnp.PyArray_DIM(x, along)
        if shape.extent[along] < 0:
            raise ValidationError(f"{name}: the result is too large to address")
    return along


cdef int check_stack(list parts, object axis, Shape* shape) except -1:
    cdef Py_ssize_t place
    shape_of(<cnp.ndarray>parts[0], shape)
    if shape.ndim == MAX_AXES:
        raise ValidationError("stack: the arrays have 64 axes, which leaves no room for another")
    for place in range(1, len(parts)):
        if not cnp.PyArray_SAMESHAPE(<cnp.ndarray>parts[0], <cnp.ndarray>parts[place]):
            raise ValidationError(
                f"stack: array {place} has shape {parts[place].shape}; expected {parts[0].shape}"
            )
    cdef int along = axis_index(axis, shape.ndim + 1, "stack"), i
    for i in range(shape.ndim, along, -1):
        shape.extent[i] = shape.extent[i - 1]
    shape.ndim += 1
    shape.extent[along] = len(parts)
    return along


cdef object join(str name, object given, object along, bint stacks, object out, object dtype):
    cdef Shape shape
    cdef list arrays = take_arrays(given, name)
    cdef int axis = (check_stack if stacks else check_concatenation)(arrays, along, &shape)
    cdef int code = result_code(arrays, out, dtype, name), i
    cdef bint transposed = out is None
    cdef cnp.ndarray x
    for x in arrays:
        transposed &= is_transposed(x)
        if not transposed:
            break
    cdef cnp.ndarray result = result_for(out, &shape, code, transposed, arrays, name)
    cdef Py_ssize_t rows = 1
    for i in range(shape.ndim):
        if i > axis if transposed else i < axis:
            rows *= shape.extent[i]
    cdef bint banded = rows >= BANDED_ROWS and cnp.PyArray_SIZE(result) > 0
    if banded:
        for x in arrays:
            banded &= code_of(x) == code and (is_fortran(x) if transposed else is_clean(x))
    if banded:
        join_columns(result, arrays, rows)
    else:
        copy_each(result, arrays, axis, stacks)
    return delivered(result, out, name)


cdef object infer(str name, object given, object axis, bint stacks, object dtype):
    cdef Shape shape
    cdef list arrays = take_arrays(given, name)
    (check_stack if stacks else check_concatenation)(arrays, axis, &shape)
    return fact(&shape, result_code(arrays, None, dtype, name))


@moving(
    "layout", "[arrays]", lambda name, arrays, axis, dtype: infer(name, arrays, axis, False, dtype),
    "numpy.concatenate", "[x, y], 1",
)
def concatenate(
    arrays: Sequence[ArrayLike] | Tensor, /, axis: int | None = 0, out: Tensor | None = None, *,
    dtype: DTypeLike | None = None,
) -> Tensor:
    """The arrays one after another, along an axis that they have.

    Parameters
    ----------
    arrays : sequence of array_like
        Their shapes may differ only along `axis`.
    axis : int or None, default 0
        With None, the arrays are flattened first.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.
    dtype : dtype, optional
        The result's dtype; by default the arrays' promoted one.

    Returns
    -------
    ndarray
        A new array.

    Raises
    ------
    AxisError
        If an axis is out of range.
    ArgumentTypeError
        If an array cannot reach `dtype` or `out` by the rule "same_kind".
    ValidationError
        If there are no arrays, or their shapes do not match each other or `out`.
    """
    return join("concatenate", arrays, axis, False, out, dtype)


@moving(
    "layout", "[arrays]", lambda name, arrays, axis, dtype: infer(name, arrays, axis, True, dtype),
    "numpy.stack", "[x, y], -1",
)
def stack(
    arrays: Sequence[ArrayLike] | Tensor, axis: int = 0, out: Tensor | None = None, *,
    dtype: DTypeLike | None = None,
) -> Tensor:
    """The arrays side by side, along a new axis.

    Parameters
    ----------
    arrays : sequence of array_like
        All of one shape.
    axis : int, default 0
        The new axis's place in the result.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.
    dtype : dtype, optional
        The result's dtype; by default the arrays' promoted one.

    Returns
    -------
    ndarray
        A new array.

    Raises
    ------
    AxisError
        If an axis is out of range.
    ArgumentTypeError
        If an array cannot reach `dtype` or `out` by the rule "same_kind".
    ValidationError
        If there are no arrays, or their shapes do not match each other or `out`.
    """
    return join("stack", arrays, axis, True, out, dtype)
