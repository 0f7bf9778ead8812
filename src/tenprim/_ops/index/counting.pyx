"""bincount. Each thread counts into a table of its own, and weights are a scatter."""

cimport numpy as cnp
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memset

from tenprim._ops.copies cimport readable
from tenprim._ops.index.indices cimport take_integers
from tenprim._ops.staging cimport Box, Operand, box_address, bytes_of, conversion, is_plain, operand_of, stage
from tenprim._ops.tiling cimport ceil_div, round_up
from tenprim._runtime.arrays cimport is_clean, take_array
from tenprim._runtime.dtypes cimport BOOL, FLOAT64, INT64, code_of, is_complex, is_inexact, storage_of
from tenprim._runtime.memory cimport new_array
from tenprim._runtime.team cimport Work, Worker, claim, run_tasks, team_size
from tenprim._runtime.tuning cimport COUNTED_BLOCK, COUNTS_PER_BIN, FEW_INDICES, SPLIT_RUN

import sys

from tenprim._ops.index.scatter import scatter
from tenprim._ops.reduce import functions as reductions
from tenprim._ops.rows import row
from tenprim._runtime.arguments import integer
from tenprim.errors import AllocationError, ArgumentTypeError, ValidationError
from tenprim.traits.tensor import ArrayLike, Tensor

cnp.import_array()

__all__ = ["bincount"]

cdef object MOST_BINS = sys.maxsize // 8

cdef struct Plan:
    Operand values
    Py_ssize_t length
    Py_ssize_t stride
    bint direct  # whether the values are read where they lie
    int64_t* tables  # one for each worker
    Py_ssize_t pitch  # from one to the next, in counts
    uint64_t bins


cdef void work(const Plan* plan, Worker* worker) noexcept nogil:
    cdef int64_t* table = plan.tables + worker.number * plan.pitch
    cdef uint64_t bins = plan.bins, value
    cdef const char* values
    cdef Py_ssize_t task, count, i
    cdef Box box
    box.ndim, box.stride[0] = 1, plan.stride
    while claim(worker, &task):
        count = min(plan.length - task * COUNTED_BLOCK, <Py_ssize_t>COUNTED_BLOCK)
        box.size, box.extent[0], box.offset = count, count, task * COUNTED_BLOCK * plan.stride
        values = box_address(bytes_of(&plan.values), &plan.values, &box)
        if not plan.direct:
            stage(&box, values, &plan.values, worker.scratch, worker.scratch + 8 * COUNTED_BLOCK)
            values = worker.scratch
        for i in range(count):
            value = (<const uint64_t*>values)[i]
            if value < bins:  # as another thread may have written since the values were checked
                table[value] += 1


cdef object counted(cnp.ndarray x, Py_ssize_t bins, str name):
    cdef Plan plan
    plan.values = operand_of(x, conversion(storage_of(x), INT64, INT64))
    plan.length, plan.stride, plan.bins = cnp.PyArray_SIZE(x), cnp.PyArray_STRIDE(x, 0), bins
    plan.direct = is_plain(&plan.values) and plan.stride == 8
    cdef double nanoseconds = 0.7 * plan.length
    cdef int threads = max(min(plan.length // max(bins, 1) // COUNTS_PER_BIN, team_size(nanoseconds)), 1)
    plan.pitch = round_up(bins, SPLIT_RUN // 8) if threads > 1 else bins
    cdef Py_ssize_t size = threads * plan.pitch
    cdef cnp.ndarray tables = new_array(1, &size, NULL, INT64, name)
    plan.tables = <int64_t*>memset(cnp.PyArray_DATA(tables), 0, 8 * size)
    run_tasks(
        <Work>work, &plan, ceil_div(plan.length, COUNTED_BLOCK), threads, nanoseconds,
        0 if plan.direct else 16 * COUNTED_BLOCK,
    )
    return reductions.sum(tables.reshape(threads, -1)[:, :bins], 0) if threads > 1 else tables


cdef object highest_value(cnp.ndarray x, str name):
    """Or -1, if there is none. Refuses a negative one."""
    cdef const int64_t* values = <const int64_t*>cnp.PyArray_DATA(x)
    cdef Py_ssize_t size = cnp.PyArray_SIZE(x), i
    cdef int64_t signs = 0, highest = -1
    if size == 0 or size <= FEW_INDICES and is_clean(x) and code_of(x) == INT64:
        for i in range(size):
            signs, highest = signs | values[i], max(highest, values[i])
        if signs >= 0:
            return highest
    if x.dtype.kind == "i" and (lowest := reductions.min(x)) < 0:
        raise ValidationError(f"{name}: x has the value {lowest}; expected none below 0")
    return int(reductions.max(x))


def checked(x: ArrayLike, weights: ArrayLike | None, minlength: int) -> tuple[Tensor, Tensor | None, int]:
    """The arguments as arrays and an integer, after each check that reads no values."""
    cdef str name = "bincount"
    cdef cnp.ndarray values = take_integers(x, name, "x"), terms = None
    if cnp.PyArray_NDIM(values) != 1:
        raise ValidationError(f"{name}: x has shape {(<object>values).shape}; expected one axis")
    if is_inexact(code_of(values)) and (cnp.PyArray_SIZE(values) or cnp.PyArray_Check(x)):
        raise ArgumentTypeError(f"{name}: x has dtype {values.dtype}; expected integers or bools")
    if weights is not None:
        terms = take_array(weights, name, "weights")
        if is_complex(code_of(terms)):
            raise ArgumentTypeError(f"{name}: weights has dtype {terms.dtype}; expected real numbers")
        if not cnp.PyArray_SAMESHAPE(terms, values):
            raise ValidationError(
                f"{name}: weights has shape {(<object>terms).shape}; expected {(<object>values).shape}"
            )
    least = minlength if type(minlength) is int else integer(minlength, name, "minlength")
    if least < 0:
        raise ValidationError(f"{name}: minlength is {least}; expected 0 or more")
    return values, terms, least


@row(
    "indexing", tensors="x weights", infer=None, chunks=("bins",), stands_for="numpy.bincount", raises=True,
    samples=("places.ravel(), minlength=len(places)", "places.ravel(), y.ravel(), len(places)"),
)
def bincount(x: ArrayLike, /, weights: ArrayLike | None = None, minlength: int = 0) -> Tensor:
    """How often each of 0, 1, 2 and so on occurs, or the sum of the weights that go with it.

    Parameters
    ----------
    x : array_like
        One axis of integers or bools, none negative.
    weights : array_like, optional
        A real number for each value. They are summed in float64, as accurately as by `sum`.
    minlength : int, default 0
        The fewest bins to return.

    Returns
    -------
    ndarray
        A bin for each number up to the largest in `x`: int64, or float64 with `weights`.

    Raises
    ------
    ArgumentTypeError
        If `x` does not hold integers, or `weights` is complex.
    ValidationError
        If `x` does not have one axis, `weights` has another shape, or a value or `minlength` is
        negative.
    AllocationError
        If there is no memory for so many bins.

    Examples
    --------
    >>> tp.bincount([0, 3, 1, 3])
    array([1, 1, 0, 2])
    """
    cdef str name = "bincount"
    cdef cnp.ndarray values, terms
    values, terms, least = checked(x, weights, minlength)
    bins = max(highest_value(values, name) + 1, least)
    if bins > MOST_BINS:
        raise AllocationError(f"{name}: there is no memory for {bins} bins")
    if cnp.PyArray_SIZE(values) == 0 or terms is not None and code_of(values) == BOOL:
        values = readable(values, INT64, name)
    if terms is None:
        return counted(values, bins, name)
    return scatter((bins,), values, readable(terms, FLOAT64, name), mode="add")
