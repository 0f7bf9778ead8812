"""The window engine: a stencil over planes, for pooling and for convolutions with few channels.

A task copies the input under a tile of outputs into a padded buffer, and slides the stencil along it.
Vectors run along the last spatial axis, or along the channels if those are contiguous.
"""

cimport numpy as cnp
from cython.parallel cimport prange
from libc.stdint cimport uint8_t

from tenprim._kernels.abi cimport Copy, Stencil, StencilKernel
from tenprim._ops.staging cimport *
from tenprim._ops.tiling cimport *
from tenprim._runtime.memory cimport return_scratch, take_scratch
from tenprim._runtime.team cimport *

import numpy as np

from tenprim._ops import kernels
from tenprim.errors import AllocationError

cnp.import_array()

cdef enum:
    OUT
    SOURCE
    WEIGHTS
    BIAS

cdef enum:
    RANK = 5  # channels, then up to four swept axes, fastest first; a missing one has length 1
    TILE_BYTES = 32768

cdef struct Sweep:
    Py_ssize_t length
    Py_ssize_t window
    Py_ssize_t stride
    Py_ssize_t dilation
    Py_ssize_t before
    Py_ssize_t source_stride
    Py_ssize_t buffer_stride

cdef struct Plan:
    StencilKernel kernel
    Stencil stencil  # all but where it starts
    Space planes
    Space outputs  # has all RANK axes
    Sweep[RANK] sweeps
    Operand[MAX_OPERANDS] operands
    const char* padding
    int size
    Py_ssize_t buffer_bytes
    Py_ssize_t worker_bytes
    double nanoseconds


cdef inline Py_ssize_t needs(const Sweep* sweep, Py_ssize_t outputs) noexcept nogil:
    return (outputs - 1) * sweep.stride + (sweep.window - 1) * sweep.dilation + 1


cdef void stage_tile(
    const Plan* plan, const Tile* plane, const Tile* tile, Py_ssize_t index,
    const uint8_t[::1] source, char* buffer, bint padded,
) noexcept nogil:
    """`padded` says that the buffer last held the same tile of another plane, so its border stands."""
    cdef Space inside
    cdef Tile whole
    cdef Box box
    cdef Copy fill = Copy(buffer, 0, plan.size, plan.padding, 0, 0, 1, plan.buffer_bytes // plan.size)
    cdef Py_ssize_t[MAX_OPERANDS] strides = [0, 0, 0, 0]
    cdef Py_ssize_t offset = plane.offset[SOURCE], start, low, high, step
    cdef const Sweep* sweep
    cdef bint empty = False
    cdef int i
    inside.ndim = 0
    for i in range(RANK):
        sweep = &plan.sweeps[i]
        start = index % plan.outputs.axes[i].tiles * plan.outputs.axes[i].tile * sweep.stride - sweep.before
        index //= plan.outputs.axes[i].tiles
        low = max(start, 0)
        high = min(start + needs(sweep, tile.extent[i]), sweep.length)
        if high - low < needs(sweep, tile.extent[i]) and not padded:
            copy_matrix(&fill, plan.size)
            padded = True
        empty |= high <= low
        offset += low * sweep.source_stride
        buffer += (low - start) * sweep.buffer_stride
        strides[OUT] = sweep.buffer_stride
        strides[SOURCE] = sweep.source_stride
        add_axis(&inside, high - low, strides)
    if not empty:
        merge_axes(&inside)
        locate(&inside, 0, &whole)
        empty_box(&box)
        extend(&box, &inside, &whole, SOURCE, &step)
        box.offset = offset
        copy_tile(
            &inside, &whole, OUT, buffer, SOURCE, box_address(source, &plan.operands[SOURCE], &box),
            plan.size,
        )


cdef inline void slide_tile(
    const Plan* plan, const Tile* plane, const Tile* tile, const char* buffer, uint8_t[::1] out
) noexcept nogil:
    cdef Stencil stencil = plan.stencil
    cdef const Axis* axes = &plan.outputs.axes[0]
    cdef int along = 0 if stencil.along_channels else 1, i
    cdef Py_ssize_t step, sheet, position
    cdef Box box
    empty_box(&box)
    extend(&box, &plan.outputs, tile, OUT, &step)
    box.offset += plane.offset[OUT]
    cdef char* target = box_address(out, &plan.operands[OUT], &box)
    stencil.weights += plane.offset[WEIGHTS] + tile.offset[WEIGHTS]
    stencil.bias += plane.offset[BIAS] + tile.offset[BIAS]
    stencil.length = tile.extent[along]
    stencil.rows = tile.extent[along + 1]
    for sheet in range(tile.size // (stencil.length * stencil.rows)):
        stencil.data = buffer
        stencil.out = target
        step = sheet
        for i in range(along + 2, RANK):
            position = step % tile.extent[i]
            step //= tile.extent[i]
            stencil.data += position * plan.sweeps[i].stride * plan.sweeps[i].buffer_stride
            stencil.out += position * axes[i].stride[OUT]
        plan.kernel(&stencil)


cdef void work(
    const Plan* plan, Queue* queue, int worker, uint8_t[::1] out, const uint8_t[::1] source,
    uint8_t[::1] scratch,
) noexcept nogil:
    cdef char* buffer = span(scratch, worker * plan.worker_bytes, Reach(0, plan.worker_bytes))
    cdef Ticket ticket = ticket_for(worker)
    cdef Py_ssize_t tiles = tile_count(&plan.outputs), held = -1, task
    cdef Tile plane, tile
    while claim(queue, &ticket, &task):
        locate(&plan.planes, task // tiles, &plane)
        locate(&plan.outputs, task % tiles, &tile)
        stage_tile(plan, &plane, &tile, task % tiles, source, buffer, held == task % tiles)
        held = task % tiles
        slide_tile(plan, &plane, &tile, buffer, out)


cdef void drive(
    const Plan* plan, int threads, uint8_t[::1] out, const uint8_t[::1] source,
    uint8_t[::1] scratch,
) noexcept nogil:
    cdef Queue queue
    cdef int worker
    deal(&queue, tile_count(&plan.planes) * tile_count(&plan.outputs), threads, plan.nanoseconds)
    if threads == 1:
        work(plan, &queue, 0, out, source, scratch)
    else:
        for worker in prange(threads, num_threads=threads, schedule="static"):
            work(plan, &queue, worker, out, source, scratch)


cdef int lay_out_buffer(Plan* plan) except -1:
    """Grow the tile axis by axis while its input fits, but always well past the window's own reach."""
    cdef Py_ssize_t room = TILE_BYTES // plan.size, taken = 1, most
    cdef Sweep* sweep
    cdef int i
    for i in range(RANK):
        taken *= needs(&plan.sweeps[i], 1)
    for i in range(RANK):
        sweep = &plan.sweeps[i]
        taken //= needs(sweep, 1)
        most = (room // taken - needs(sweep, 1)) // sweep.stride + 1
        if i < 2:
            most = min(most, 4096 // plan.size if i else 256 // plan.size)
        most = max(most, 3 * (needs(sweep, 1) - 1) // sweep.stride if i < 3 else 1, 16 if i < 2 else 1)
        cut_axis(&plan.outputs.axes[i], most, 16 if i < 2 else 1)
        taken *= needs(sweep, plan.outputs.axes[i].tile)
    plan.buffer_bytes = plan.size
    for i in range(RANK):
        plan.sweeps[i].buffer_stride = plan.buffer_bytes
        if <double>plan.buffer_bytes * needs(&plan.sweeps[i], plan.outputs.axes[i].tile) > 1e15:
            raise AllocationError("the padded input under one window is too large for memory")
        plan.buffer_bytes *= needs(&plan.sweeps[i], plan.outputs.axes[i].tile)
    cut_in_order(&plan.planes, 1, 1)
    plan.worker_bytes = round_up(plan.buffer_bytes + (plan.stencil.stride + 1) * vector_bytes, 128)
    return 0


def slide(
    str kernel, cnp.ndarray out, cnp.ndarray source, tuple sweeps, bint along_channels,
    cnp.ndarray weights, cnp.ndarray bias, cnp.ndarray padding, double divisor,
):
    """All arrays have one clean dtype, and `out` is not empty.

    `out` and `source` have the same leading axes, then an axis for each sweep. `bias` has those
    leading axes, and `weights` has them and then the taps in C order. If `along_channels`, the last
    leading axis is contiguous in all but the source, with a vector to spare after weights and bias.
    Otherwise the last axis of `out` is contiguous.
    """
    cdef Plan plan
    cdef Py_ssize_t[MAX_OPERANDS] strides
    cdef int lead = cnp.PyArray_NDIM(out) - len(sweeps), axis, i
    cdef Axis* output
    plan.planes.ndim = 0
    plan.outputs.ndim = RANK
    for i in range(RANK):
        plan.sweeps[i] = Sweep(1, 1, 1, 1, 0, 0, 0)
        plan.outputs.axes[i].extent = 1
        plan.outputs.axes[i].stride[:] = [0, 0, 0, 0]
    for axis in range(cnp.PyArray_NDIM(out) - 1, -1, -1):
        strides[OUT] = cnp.PyArray_STRIDE(out, axis)
        strides[SOURCE] = cnp.PyArray_STRIDE(source, axis)
        strides[WEIGHTS] = cnp.PyArray_STRIDE(weights, axis) if axis < lead else 0
        strides[BIAS] = cnp.PyArray_STRIDE(bias, axis) if axis < lead else 0
        if axis < lead - along_channels:
            add_axis(&plan.planes, cnp.PyArray_DIM(out, axis), strides)
            continue
        i = cnp.PyArray_NDIM(out) - axis if axis >= lead else 0
        plan.sweeps[i].length = cnp.PyArray_DIM(source, axis)
        plan.sweeps[i].source_stride = strides[SOURCE]
        if i:
            _, window, stride, dilation, before, *_ = sweeps[axis - lead]
            plan.sweeps[i].window, plan.sweeps[i].dilation, plan.sweeps[i].before = window, dilation, before
            plan.sweeps[i].stride = stride if cnp.PyArray_DIM(out, axis) > 1 else 1
        output = &plan.outputs.axes[i]
        output.extent = cnp.PyArray_DIM(out, axis)
        output.stride[:] = strides

    cdef int along = 0 if along_channels else 1
    plan.size = cnp.PyArray_ITEMSIZE(out)
    plan.stencil.stride = plan.sweeps[along].stride
    lay_out_buffer(&plan)
    offsets = [0]
    for i in range(1, RANK):
        step = plan.sweeps[i].dilation * plan.sweeps[i].buffer_stride
        offsets = [tap * step + offset for tap in range(plan.sweeps[i].window) for offset in offsets]
    cdef cnp.ndarray table = np.array(offsets, np.intp)
    plan.stencil = Stencil(
        0, 0, plan.sweeps[along].stride, NULL,
        plan.sweeps[along + 1].stride * plan.sweeps[along + 1].buffer_stride,
        NULL, plan.outputs.axes[along + 1].stride[OUT],
        len(offsets), <const Py_ssize_t*>cnp.PyArray_DATA(table),
        cnp.PyArray_BYTES(weights), cnp.PyArray_STRIDE(weights, lead), cnp.PyArray_BYTES(bias),
        along_channels, divisor,
    )
    plan.kernel = <StencilKernel><size_t>kernels.address("windows", kernel)
    plan.padding = cnp.PyArray_BYTES(padding)
    plan.operands[OUT] = operand_of(out, NULL)
    plan.operands[SOURCE] = operand_of(source, NULL)
    plan.nanoseconds = cnp.PyArray_SIZE(out) * plan.size * (plan.stencil.taps + 8) / 250.0

    cdef int threads = min(team_size(plan.nanoseconds), tile_count(&plan.planes) * tile_count(&plan.outputs))
    cdef char* memory = take_scratch(threads * plan.worker_bytes)
    cdef uint8_t[::1] scratch = borrow(memory, threads * plan.worker_bytes)
    cdef uint8_t[::1] target = bytes_of(&plan.operands[OUT]), data = bytes_of(&plan.operands[SOURCE])
    with nogil:
        drive(&plan, threads, target, data, scratch)
    note_finish(plan.nanoseconds)
    return_scratch(memory)
