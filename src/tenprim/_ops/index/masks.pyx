"""masked_select: count each block's flags, and then copy each block's elements to their place."""

cimport numpy as cnp
from libc.stdint cimport uint8_t

from tenprim._kernels.abi.moves cimport CompressKernel, CountKernel
from tenprim._ops.map.dispatch cimport copy_as, copy_into, empty_like
from tenprim._ops.shapes cimport Shape, broadcasts_to, shape_of
from tenprim._ops.tiling cimport Reach, borrow, ceil_div, round_up, span
from tenprim._runtime.arrays cimport is_clean, take_array
from tenprim._runtime.dtypes cimport BOOL, code_of
from tenprim._runtime.memory cimport new_array
from tenprim._runtime.recording cimport hand_over, is_recorded
from tenprim._runtime.team cimport Work, Worker, claim, run_tasks, team_size

from tenprim._ops import kernels
from tenprim.errors import ArgumentTypeError, ValidationError

cnp.import_array()

__all__ = ["masked_select"]

cdef enum:
    MOST_BLOCKS = 1024
    LEAST_BLOCK = 16384  # elements

cdef CountKernel count_flags = NULL
cdef CompressKernel compress = NULL

cdef struct Plan:
    char* mask
    char* data
    char* out
    Py_ssize_t length
    Py_ssize_t size  # of an element
    Py_ssize_t block
    Py_ssize_t blocks
    Py_ssize_t[MOST_BLOCKS + 1] starts  # in the result


cdef void work(Plan* plan, Worker* worker) noexcept nogil:
    """Counts, until there is a result to copy to."""
    cdef const uint8_t[::1] mask = borrow(plan.mask, plan.length)
    cdef const uint8_t[::1] data = borrow(plan.data, plan.length * plan.size)
    cdef uint8_t[::1] out = borrow(plan.out, plan.starts[plan.blocks] * plan.size if plan.out else 0)
    cdef Py_ssize_t i, first, length, count
    cdef const char* flags
    while claim(worker, &i):
        first = i * plan.block
        length = min(plan.block, plan.length - first)
        flags = span(mask, first, Reach(0, length))
        if not plan.out:
            plan.starts[i + 1] = count_flags(flags, length)
        elif plan.starts[i + 1] > plan.starts[i]:
            count = plan.starts[i + 1] - plan.starts[i]
            compress(
                span(out, plan.starts[i] * plan.size, Reach(0, count * plan.size)), count,
                span(data, first * plan.size, Reach(0, length * plan.size)), flags, length, plan.size,
            )


cdef cnp.ndarray selected(cnp.ndarray x, cnp.ndarray chosen):
    """For clean arrays of one shape."""
    global count_flags, compress
    cdef Plan plan
    cdef Py_ssize_t length = cnp.PyArray_SIZE(x), i
    if not compress:
        count_flags = <CountKernel><size_t>kernels.address("indexing", "count_flags")
        compress = <CompressKernel><size_t>kernels.address("indexing", "compress")
    plan.size = cnp.PyArray_ITEMSIZE(x)
    plan.block = round_up(length // MOST_BLOCKS + 1, LEAST_BLOCK)
    plan.blocks = ceil_div(length, plan.block)
    plan.starts[0] = 0
    plan.mask, plan.data = cnp.PyArray_BYTES(chosen), cnp.PyArray_BYTES(x)
    plan.out, plan.length = NULL, length
    cdef int threads = team_size(0.15 * length)
    run_tasks(<Work>work, &plan, plan.blocks, threads, 0.03 * length, 0)
    for i in range(plan.blocks):
        plan.starts[i + 1] += plan.starts[i]
    cdef cnp.ndarray result = new_array(1, &plan.starts[plan.blocks], NULL, code_of(x), "masked_select")
    plan.out = cnp.PyArray_BYTES(result)
    run_tasks(<Work>work, &plan, plan.blocks, threads, 0.15 * length, 0)
    return result


def masked_select(x, mask):
    """The elements of x, in C order, where a bool mask that broadcasts to it is true."""
    cdef str name = "masked_select"
    cdef Shape shape
    if is_recorded(x) or is_recorded(mask):
        return hand_over(masked_select, (x, mask), {})
    cdef cnp.ndarray array = take_array(x, name, "x"), given = take_array(mask, name, "mask"), chosen = given
    if code_of(given) != BOOL:
        raise ArgumentTypeError(f"{name}: mask has dtype {given.dtype}; expected bool")
    shape_of(array, &shape)
    if not broadcasts_to(given, &shape):
        raise ValidationError(
            f"{name}: mask has shape {(<object>given).shape}, "
            f"which does not broadcast to {(<object>array).shape}"
        )
    if not is_clean(given) or cnp.PyArray_SIZE(given) != cnp.PyArray_SIZE(array):
        chosen = empty_like(array, BOOL, False, name)
        copy_into(chosen, given)
    return selected(array if is_clean(array) else copy_as(array, code_of(array), False, name), chosen)
