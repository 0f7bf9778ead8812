"""masked_select: count each block's flags, and then copy each block's elements to their place.

Where an array is not in C order or the mask is broadcast, and little is picked, the flags become
indices for a gather instead.
"""

cimport numpy as cnp
from libc.stdint cimport uint8_t

from tenprim._kernels.abi.moves cimport CompressKernel, CountKernel, ListKernel
from tenprim._ops.copies cimport copy_as
from tenprim._ops.index.gather cimport gathered
from tenprim._ops.index.indices cimport SLICES, as_one_axis, is_sparse
from tenprim._ops.shapes cimport Shape, broadcast_stride, broadcasts_to, shape_of
from tenprim._ops.tiling cimport MAX_AXES, Reach, borrow, ceil_div, round_up, span
from tenprim._runtime.arrays cimport is_clean, take_array
from tenprim._runtime.dtypes cimport BOOL, INT64, code_of
from tenprim._runtime.memory cimport new_array, new_view
from tenprim._runtime.team cimport Work, Worker, claim, run_tasks, team_size
from tenprim._runtime.tuning cimport MASK_BLOCK

from tenprim._ops import kernels
from tenprim._ops.rows import moving
from tenprim.errors import ArgumentTypeError, ValidationError
from tenprim.traits.tensor import ArrayLike, Tensor

cnp.import_array()

__all__ = ["masked_select"]

cdef enum:
    MOST_BLOCKS = 1024

cdef CountKernel count_flags = NULL
cdef CompressKernel compress = NULL
cdef ListKernel list_flags = NULL

cdef struct Plan:
    char* mask
    char* data  # or NULL, to list positions
    char* out
    Py_ssize_t length
    Py_ssize_t size  # of an element
    Py_ssize_t block
    Py_ssize_t blocks
    int threads
    Py_ssize_t[MOST_BLOCKS + 1] starts  # in the result


cdef void work(Plan* plan, Worker* worker) noexcept nogil:
    """Counts, until there is a result to copy to."""
    cdef const uint8_t[::1] mask = borrow(plan.mask, plan.length)
    cdef const uint8_t[::1] data = borrow(plan.data, plan.length * plan.size)
    cdef uint8_t[::1] out = borrow(plan.out, plan.starts[plan.blocks] * plan.size if plan.out else 0)
    cdef Py_ssize_t i, first, length, count
    cdef const char* flags
    cdef const char* source
    cdef char* target
    while claim(worker, &i):
        first = i * plan.block
        length = min(plan.block, plan.length - first)
        flags = span(mask, first, Reach(0, length))
        if not plan.out:
            plan.starts[i + 1] = count_flags(flags, length)
        elif plan.starts[i + 1] > plan.starts[i]:
            count = plan.starts[i + 1] - plan.starts[i]
            target = span(out, plan.starts[i] * plan.size, Reach(0, count * plan.size))
            if plan.data:
                source = span(data, first * plan.size, Reach(0, length * plan.size))
                compress(target, count, source, flags, length, plan.size)
            else:
                list_flags(target, count, first, flags, length)


cdef cnp.ndarray count_along(Plan* plan, cnp.ndarray mask, const Shape* shape, int first, int last):
    """Count the flags of a mask that is broadcast to some axes of a shape. Returns them, in C order."""
    global count_flags, compress, list_flags
    cdef Py_ssize_t[MAX_AXES] strides
    cdef Py_ssize_t i
    if not compress:
        count_flags = <CountKernel><size_t>kernels.address("indexing", "count_flags")
        list_flags = <ListKernel><size_t>kernels.address("indexing", "list_flags")
        compress = <CompressKernel><size_t>kernels.address("indexing", "compress")
    plan.length = cnp.PyArray_MultiplyList(<cnp.npy_intp*>&shape.extent[first], last - first)
    if not is_clean(mask) or cnp.PyArray_SIZE(mask) != plan.length:
        for i in range(first, last):
            strides[i] = broadcast_stride(mask, i - shape.ndim + cnp.PyArray_NDIM(mask))
        mask = new_view(mask, last - first, &shape.extent[first], &strides[first])
        mask = copy_as(mask, BOOL, False, "masked_select")
    plan.mask, plan.data, plan.out, plan.size = cnp.PyArray_BYTES(mask), NULL, NULL, 0
    plan.block = round_up(plan.length // MOST_BLOCKS + 1, MASK_BLOCK)
    plan.blocks = ceil_div(plan.length, plan.block)
    plan.threads = team_size(0.15 * plan.length)
    run_tasks(<Work>work, plan, plan.blocks, plan.threads, 0.03 * plan.length, 0)
    plan.starts[0] = 0
    for i in range(plan.blocks):
        plan.starts[i + 1] += plan.starts[i]
    return mask


cdef cnp.ndarray flagged(Plan* plan, cnp.ndarray x):
    """The elements of a clean x at the flags last counted, or with None, their positions."""
    cdef int code = INT64 if x is None else code_of(x)
    cdef cnp.ndarray result = new_array(1, &plan.starts[plan.blocks], NULL, code, "masked_select")
    plan.out, plan.size = cnp.PyArray_BYTES(result), cnp.PyArray_ITEMSIZE(result)
    plan.data = NULL if x is None else cnp.PyArray_BYTES(x)
    run_tasks(<Work>work, plan, plan.blocks, plan.threads, 0.15 * plan.length, 0)
    return result


cdef cnp.ndarray selected(cnp.ndarray x, const Shape* shape, cnp.ndarray mask, str name):
    cdef Plan plan
    cdef Py_ssize_t size = cnp.PyArray_SIZE(x)
    cdef int first = 0, last = shape.ndim, missing = shape.ndim - cnp.PyArray_NDIM(mask)
    while size and last > 1 and not broadcast_stride(mask, last - 1 - missing):
        last -= 1
    while size and first < last - 1 and not broadcast_stride(mask, first - missing):
        first += 1
    flags = count_along(&plan, mask, shape, first, last)
    cdef Py_ssize_t count = plan.starts[plan.blocks]
    if (plan.length < size or not is_clean(x)) and is_sparse(size, count, count):
        x, positions = as_one_axis(x, first, last, flagged(&plan, None), name)
        return gathered(name, SLICES, x, positions, first, True)
    if plan.length < size:
        flags = count_along(&plan, mask, shape, 0, shape.ndim)
    result = flagged(&plan, x if is_clean(x) else copy_as(x, code_of(x), False, name))
    del flags
    return result


@moving("indexing", "x mask", None, "", "x, mask")
def masked_select(x: ArrayLike, mask: ArrayLike) -> Tensor:
    """The elements of `x` where a mask is true.

    Parameters
    ----------
    x : array_like
        The values.
    mask : array_like
        Bools that broadcast to the shape of `x`.

    Returns
    -------
    ndarray
        One axis, in the C order of `x`.

    Raises
    ------
    ArgumentTypeError
        If `mask` is not bool.
    ValidationError
        If `mask` does not broadcast to `x`.

    Examples
    --------
    >>> tp.masked_select([[1, 2, 3], [4, 5, 6]], [True, False, True])
    array([1, 3, 4, 6])
    """
    cdef str name = "masked_select"
    cdef Shape shape
    cdef cnp.ndarray array = take_array(x, name, "x"), given = take_array(mask, name, "mask")
    if code_of(given) != BOOL:
        raise ArgumentTypeError(f"{name}: mask has dtype {given.dtype}; expected bool")
    shape_of(array, &shape)
    if not broadcasts_to(given, &shape):
        raise ValidationError(
            f"{name}: mask has shape {(<object>given).shape}, "
            f"which does not broadcast to {(<object>array).shape}"
        )
    return selected(array, &shape, given, name)
