"""tile, repeat and roll: results that are a few broadcast or shifted copies."""

cimport numpy as cnp

from tenprim._ops.index.indices cimport take_integers
from tenprim._ops.layout.uneven cimport repeat_unevenly
from tenprim._ops.map.dispatch cimport add_copied_axis, start_copy
from tenprim._ops.map.engine cimport MapJob, run_map
from tenprim._ops.results cimport delivered, is_transposed, result_for
from tenprim._ops.shapes cimport Shape, broadcast_stride, set_shape, shape_of
from tenprim._ops.tiling cimport MAX_AXES
from tenprim._runtime.arrays cimport axis_index, take_array
from tenprim._runtime.dtypes cimport UINT64, code_of
from tenprim._runtime.recording cimport find_recorder, hand_over

from tenprim._ops.layout.views import reshaped
from tenprim._runtime.arguments import integers
from tenprim._runtime.recording import recordable
from tenprim.errors import ArgumentTypeError, ValidationError

cnp.import_array()

__all__ = ["repeat", "roll", "tile"]


cdef object repeated(cnp.ndarray array, list counts, bint whole, object out, str name):
    """Repeat each axis by its count: as a whole, or slice by slice. Extra counts make new first axes."""
    cdef MapJob job
    cdef Shape shape
    cdef int missing = len(counts) - cnp.PyArray_NDIM(array), i
    cdef list lengths = [1] * missing + list((<object>array).shape)
    cdef Py_ssize_t length, count, stride, own
    set_shape(&shape, [lengths[i] * counts[i] for i in range(len(counts))], name)
    cdef cnp.ndarray result = result_for(out, &shape, code_of(array), False, (array,), name)
    if cnp.PyArray_SIZE(result):
        start_copy(&job, result, array, -1)
        for i in range(shape.ndim - 1, -1, -1):
            length, count, stride = lengths[i], counts[i], cnp.PyArray_STRIDE(result, i)
            own = broadcast_stride(array, i - missing)
            add_copied_axis(&job, length, stride if whole else stride * count, own)
            add_copied_axis(&job, count, stride * length if whole else stride, 0)
        run_map(&job)
    return delivered(result, out, name)


@recordable
def tile(A, reps, *, out=None):
    """The whole of A, repeated along each axis."""
    cdef cnp.ndarray array = take_array(A, "tile", "A")
    cdef list counts = list(integers(reps, "tile", "reps"))
    if any([count < 0 for count in counts]):
        raise ValidationError(f"tile: reps is {reps}; expected no negative count")
    return repeated(array, [1] * (cnp.PyArray_NDIM(array) - len(counts)) + counts, True, out, "tile")


def repeat(a, repeats, axis=None, *, out=None):
    """Each slice along `axis` repeated: all alike, or each by its own count."""
    if find_recorder((a, repeats, axis, out)) is not None:
        return hand_over(repeat, (a, repeats, axis), {"out": out})
    cdef cnp.ndarray array = take_array(a, "repeat", "a"), given
    cdef int ndim = cnp.PyArray_NDIM(array)
    cdef int along = 0 if axis is None else axis_index(axis, max(ndim, 1), "repeat")
    cdef bint flat = axis is None or ndim == 0
    cdef Py_ssize_t length = cnp.PyArray_SIZE(array) if flat else cnp.PyArray_DIM(array, along)
    if type(repeats) is not int:
        given = take_integers(repeats, "repeat", "repeats")
        if cnp.PyArray_SIZE(given) and code_of(given) > UINT64:
            raise ArgumentTypeError(f"repeat: repeats has dtype {given.dtype}; expected integers")
        if cnp.PyArray_NDIM(given) > 1 or cnp.PyArray_SIZE(given) not in (1, length):
            raise ValidationError(f"repeat: repeats is {given}; expected 1 or {length} counts")
        if cnp.PyArray_SIZE(given) != 1:
            return delivered(repeat_unevenly(array, given, -1 if flat else along, out), out, "repeat")
        repeats = int(given.item())
    if repeats < 0:
        raise ValidationError(f"repeat: repeats is {repeats}; expected none negative")
    if flat:
        array = reshaped(array, (-1,))
    cdef list counts = [1] * cnp.PyArray_NDIM(array)
    counts[along] = repeats
    return repeated(array, counts, False, out, "repeat")


cdef int copy_rolled(cnp.ndarray target, cnp.ndarray source, const Py_ssize_t* shifts) except -1:
    """One copy for each choice, along every shifted axis, between what wraps round and what does not."""
    cdef MapJob job
    cdef Py_ssize_t corners = 1, corner, length
    cdef int ndim = cnp.PyArray_NDIM(source), i
    for i in range(ndim):
        corners <<= shifts[i] != 0
    for corner in range(corners):
        start_copy(&job, target, source, -1)
        for i in range(ndim - 1, -1, -1):
            length = cnp.PyArray_DIM(source, i) - shifts[i]
            if shifts[i] and corner & 1:
                job.operands[1].origin += length * cnp.PyArray_STRIDE(source, i)
                length = shifts[i]
            else:
                job.operands[0].origin += shifts[i] * cnp.PyArray_STRIDE(target, i)
            corner >>= shifts[i] != 0
            add_copied_axis(&job, length, cnp.PyArray_STRIDE(target, i), cnp.PyArray_STRIDE(source, i))
        run_map(&job)
    return 0


@recordable
def roll(a, shift, axis=None, *, out=None):
    """Elements moved along each axis; those that fall off the end come round to the start."""
    cdef cnp.ndarray array = take_array(a, "roll", "a"), source = array
    cdef Py_ssize_t[MAX_AXES] totals
    cdef Py_ssize_t i
    cdef Shape shape
    cdef int along
    shape_of(array, &shape)
    cdef bint transposed = axis is not None and is_transposed(array)
    cdef cnp.ndarray result = result_for(out, &shape, code_of(array), transposed, (array,), "roll")
    cdef cnp.ndarray target = result
    cdef tuple shifts = integers(shift, "roll", "shift")
    cdef tuple axes = (0,) if axis is None else integers(axis, "roll", "axis")
    if len(shifts) != len(axes) and 1 not in (len(shifts), len(axes)):
        raise ValidationError(f"roll: shift is {shift} and axis is {axis}; expected as many of each")
    if axis is None:
        source, target = reshaped(array, (-1,)), result.reshape(-1)
    for along in range(cnp.PyArray_NDIM(source)):
        totals[along] = 0
    for i in range(max(len(shifts), len(axes)) if shifts and axes else 0):
        along = axis_index(axes[i % len(axes)], cnp.PyArray_NDIM(source), "roll")
        totals[along] = (shifts[i % len(shifts)] + totals[along]) % max(cnp.PyArray_DIM(source, along), 1)
    if cnp.PyArray_SIZE(result):
        copy_rolled(target, source, totals)
    return delivered(result, out, "roll")
