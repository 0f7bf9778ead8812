"""searchsorted. Threads share the keys, and read the sorted values where they lie."""

cimport numpy as cnp
from libc.math cimport log2
from libc.stdint cimport int64_t
from libc.string cimport memset

from tenprim._kernels.abi.searches cimport Search, SearchKernel
from tenprim._ops.copies cimport copy_as, readable
from tenprim._ops.index.indices cimport check_range, take_integers
from tenprim._ops.results cimport delivered, fact, result_for
from tenprim._ops.shapes cimport Shape, shape_of
from tenprim._ops.tiling cimport ceil_div
from tenprim._runtime.arrays cimport dtype_code, is_clean, take_array
from tenprim._runtime.dtypes cimport (
    BOOL, DTYPES, INT64, UINT8, UINT64, code_of, is_complex, is_integer, is_unsigned,
)
from tenprim._runtime.team cimport Work, Worker, claim, run_tasks, team_size
from tenprim._runtime.tuning cimport SEARCH_BLOCK

from typing import Literal

import numpy as np

from tenprim._kernels.dtypes import ALL
from tenprim._ops import kernels
from tenprim._ops.index.gather import take
from tenprim._ops.reduce import functions as reductions
from tenprim._ops.rows import row
from tenprim.errors import ArgumentTypeError, IndexRangeError, ValidationError
from tenprim.traits.tensor import ArrayLike, Tensor

cnp.import_array()

__all__ = ["searchsorted"]

cdef struct Plan:
    SearchKernel kernel
    Search whole
    Py_ssize_t size  # of a key
    # Where 64-bit keys and values differ in signedness, the place of a key whose top bit is set; else -1.
    Py_ssize_t beyond

cdef SearchKernel[DTYPES] known_kernels


cdef void work(const Plan* plan, Worker* worker) noexcept nogil:
    cdef Search job = plan.whole
    cdef Py_ssize_t task, first, i
    while claim(worker, &task):
        first = task * SEARCH_BLOCK
        job.keys, job.out = plan.whole.keys + first * plan.size, plan.whole.out + first
        job.count = min(plan.whole.count - first, <Py_ssize_t>SEARCH_BLOCK)
        plan.kernel(&job)
        for i in range(job.count if plan.beyond >= 0 else 0):
            job.out[i] = plan.beyond if (<const int64_t*>job.keys)[i] < 0 else job.out[i]


cdef bint is_signed(int code) noexcept:
    return is_integer(code) and not is_unsigned(code)


cdef int search_into(
    cnp.ndarray result, cnp.ndarray values, cnp.ndarray keys, bint right, str name
) except -1:
    cdef int code = code_of(values), key_code = code_of(keys)
    cdef Py_ssize_t length = cnp.PyArray_SIZE(values), count = cnp.PyArray_SIZE(keys)
    cdef Plan plan
    plan.beyond = -1
    if is_signed(code) and key_code == UINT64:
        code, plan.beyond = INT64, length
    elif code == UINT64 and is_signed(key_code):
        key_code, plan.beyond = INT64, 0
    elif code != key_code:
        code = key_code = dtype_code(np.promote_types(values.dtype, keys.dtype), name)
    values = readable(values, code, name)
    if code_of(keys) != key_code or not is_clean(keys):
        keys = copy_as(keys, key_code, False, name)
    code = UINT8 if code == BOOL else code
    if not known_kernels[code]:
        known_kernels[code] = <SearchKernel><size_t>kernels.address("searches", f"search_{ALL[code]}")
    plan.kernel, plan.size = known_kernels[code], cnp.PyArray_ITEMSIZE(keys)
    plan.whole = Search(
        cnp.PyArray_BYTES(values), length, cnp.PyArray_STRIDE(values, 0), cnp.PyArray_BYTES(keys), count,
        right, <int64_t*>cnp.PyArray_DATA(result),
    )
    cdef double nanoseconds = 0.6 * count * (2 + log2(length))
    return run_tasks(<Work>work, &plan, ceil_div(count, SEARCH_BLOCK), team_size(nanoseconds), nanoseconds, 0)


cdef tuple checked(object a, object v, object side, object sorter, str name):
    cdef cnp.ndarray values = take_array(a, name, "a"), keys = take_array(v, name, "v"), order = None
    if cnp.PyArray_NDIM(values) != 1:
        raise ValidationError(f"{name}: a has shape {(<object>values).shape}; expected one axis")
    if is_complex(code_of(values)) or is_complex(code_of(keys)):
        raise ArgumentTypeError(f"{name}: cannot take complex numbers, as they have no order")
    if not isinstance(side, str) or side not in ("left", "right"):
        raise ValidationError(f"{name}: side is {side!r}; expected 'left' or 'right'")
    if sorter is not None:
        order = take_integers(sorter, name, "sorter")
        if (<object>order).shape != (<object>values).shape:
            raise ValidationError(
                f"{name}: sorter has shape {(<object>order).shape}; expected {(<object>values).shape}"
            )
        if cnp.PyArray_SIZE(order) and not is_integer(code_of(order)):
            raise ArgumentTypeError(f"{name}: sorter has dtype {order.dtype}; expected integers")
    return values, keys, order


def _infer(name, a, v, side, sorter):
    cdef Shape shape
    shape_of(checked(a, v, side, sorter, name)[1], &shape)
    return fact(&shape, INT64)


@row(
    "indexing", tensors="a v sorter", infer=_infer, samples=("edges, y", "edges, x, 'right'"),
    chunks=("search",), stands_for="numpy.searchsorted numpy.ndarray.searchsorted",
    raises=lambda sorter: sorter is not None,
)
def searchsorted(
    a: ArrayLike, v: ArrayLike, side: Literal["left", "right"] = "left", sorter: ArrayLike | None = None,
    *, out: Tensor | None = None,
) -> Tensor:
    """Where each of some keys would go in a sorted array, to keep it sorted.

    Parameters
    ----------
    a : array_like
        One axis of real values in ascending order, with any NaN last. The order is not checked.
    v : array_like
        The keys. They are compared in the promoted dtype, but two integers always compare exactly.
    side : {"left", "right"}, default "left"
        Whether a key goes before the values that equal it, or after them.
    sorter : array_like, optional
        Indices that put `a` in order, if it is not. They are all applied before the search.
    out : ndarray, optional
        Where to write the result. It must have the shape of `v`.

    Returns
    -------
    ndarray
        int64 places from 0 to ``len(a)``, in the shape of `v`.

    Raises
    ------
    ArgumentTypeError
        If `a` or `v` is complex, or `sorter` does not hold integers.
    IndexRangeError
        If `sorter` has an index that is negative or too large.
    ValidationError
        If `a` does not have one axis, `side` is unknown, or `sorter` or `out` does not fit.

    Examples
    --------
    >>> tp.searchsorted([1, 2, 2, 5], [0, 2, 9], side="right")
    array([0, 3, 4])
    """
    cdef str name = "searchsorted"
    cdef cnp.ndarray values, keys, order, result
    cdef Shape shape
    values, keys, order = checked(a, v, side, sorter, name)
    if order is not None and cnp.PyArray_SIZE(order):
        if (lowest := reductions.min(order)) < 0:
            raise IndexRangeError(f"{name}: sorter has the index {lowest}; expected none below 0")
        check_range(order, cnp.PyArray_SIZE(values), name)
        values = take(values, order)
    shape_of(keys, &shape)
    result = result_for(out, &shape, INT64, False, (values, keys), name)
    if cnp.PyArray_SIZE(values) == 0:
        memset(cnp.PyArray_DATA(result), 0, cnp.PyArray_NBYTES(result))
    elif cnp.PyArray_SIZE(keys):
        search_into(result, values, keys, side == "right", name)
    return delivered(result, out, name)
