"""Copying a box of an array, with a constant wherever the box reaches past it."""

cimport numpy as cnp

from tenprim._ops.staging cimport Box, box_address, bytes_of, copy_tile, empty_box, extend, operand_of
from tenprim._ops.tiling cimport (
    MAX_AXES, MAX_OPERANDS, Axis, Space, Tile, add_axis, cut_in_order, locate, merge_axes, sort_axes,
    tile_count, tile_position,
)
from tenprim._runtime.team cimport Work, Worker, claim, run_tasks, team_size
from tenprim._runtime.tuning cimport BORDERED_TILE

cnp.import_array()

cdef enum:
    TARGET
    SOURCE


cdef inline void span_space(
    Space* space, Tile* whole, int ndim, const Span* spans, const Py_ssize_t* counts, bint reads
) noexcept nogil:
    cdef Py_ssize_t[MAX_OPERANDS] strides = [0, 0, 0, 0]
    cdef int i
    space.ndim = 0
    for i in range(ndim):
        strides[TARGET] = spans[i].target_stride
        strides[SOURCE] = spans[i].source_stride * reads
        add_axis(space, counts[i], strides)
    sort_axes(space, TARGET)
    merge_axes(space)
    locate(space, 0, whole)


cdef void fill(
    int ndim, const Span* spans, const Py_ssize_t* counts, char* target, const char* padding, int size
) noexcept nogil:
    cdef Space space
    cdef Tile whole
    span_space(&space, &whole, ndim, spans, counts, False)
    copy_tile(&space, &whole, TARGET, target, SOURCE, padding, size)


cdef void copy_padded(
    int ndim, const Span* spans, char* target, const uint8_t[::1] view, const Operand* source,
    Py_ssize_t offset, const char* padding,
) noexcept nogil:
    """`offset` is that of the source's element at the start of every span's axis."""
    cdef Py_ssize_t[MAX_AXES] counts, before
    cdef Py_ssize_t inside, step
    cdef Space space
    cdef Tile whole
    cdef Box box
    cdef bint meets = True
    cdef int i
    for i in range(ndim):
        before[i] = max(-spans[i].start, 0)
        counts[i] = min(spans[i].count, spans[i].length - spans[i].start) - before[i]
        meets &= counts[i] > 0
    if not meets:
        for i in range(ndim):
            counts[i] = spans[i].count
        fill(ndim, spans, counts, target, padding, source.size)
        return
    for i in range(ndim):
        target += before[i] * spans[i].target_stride
        offset += max(spans[i].start, 0) * spans[i].source_stride
    span_space(&space, &whole, ndim, spans, counts, True)
    empty_box(&box)
    extend(&box, &space, &whole, SOURCE, &step)
    box.offset = offset
    copy_tile(&space, &whole, TARGET, target, SOURCE, box_address(view, source, &box), source.size)
    for i in range(ndim):
        inside = counts[i]
        counts[i] = spans[i].count - before[i] - inside
        if counts[i]:
            fill(ndim, spans, counts, target + inside * spans[i].target_stride, padding, source.size)
        counts[i] = before[i]
        target -= before[i] * spans[i].target_stride
        if counts[i]:
            fill(ndim, spans, counts, target, padding, source.size)
        counts[i] = spans[i].count


cdef struct Plan:
    Space space  # has every axis
    Span[MAX_AXES] spans
    Operand target
    Operand source
    const char* padding


cdef void work(const Plan* plan, Worker* worker) noexcept nogil:
    cdef uint8_t[::1] out = bytes_of(&plan.target), data = bytes_of(&plan.source)
    cdef Span[MAX_AXES] spans
    cdef Py_ssize_t task, step
    cdef Tile tile
    cdef Box box
    cdef int i
    while claim(worker, &task):
        locate(&plan.space, task, &tile)
        for i in range(plan.space.ndim):
            spans[i] = plan.spans[i]
            spans[i].start += tile_position(&plan.space, task, i)
            spans[i].count = tile.extent[i]
        empty_box(&box)
        extend(&box, &plan.space, &tile, TARGET, &step)
        copy_padded(
            plan.space.ndim, spans, box_address(out, &plan.target, &box), data, &plan.source, 0, plan.padding
        )


def pad_into(cnp.ndarray result, cnp.ndarray x, before, cnp.ndarray padding):
    """Fill a C-ordered result that is not empty. All three arrays have one dtype."""
    cdef Plan plan
    cdef Axis* axis
    cdef int i, place
    plan.space.ndim = cnp.PyArray_NDIM(result)
    for i in range(plan.space.ndim):
        place = plan.space.ndim - 1 - i
        axis = &plan.space.axes[i]
        axis.extent = cnp.PyArray_DIM(result, place)
        axis.stride[:] = [cnp.PyArray_STRIDE(result, place), 0, 0, 0]
        plan.spans[i] = Span(
            -before[place], 0, cnp.PyArray_DIM(x, place), cnp.PyArray_STRIDE(x, place), axis.stride[TARGET]
        )
    plan.target = operand_of(result, NULL)
    plan.source = operand_of(x, NULL)
    plan.padding = cnp.PyArray_BYTES(padding)
    cut_in_order(&plan.space, BORDERED_TILE // plan.target.size, 64)
    cdef double nanoseconds = plan.target.length / 50.0
    run_tasks(<Work>work, &plan, tile_count(&plan.space), team_size(nanoseconds), nanoseconds, 0)
