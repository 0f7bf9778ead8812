"""Convolutions with many channels, on the contract engine's micro-kernel.

A task is a tile of outputs and a panel of output channels. The padded input under the tile is copied
once for all its panels, and the micro-kernel reads each window where it lies in that copy.

Winograd's F(2, 3), along one or two axes, takes 1.5 or 2.25 times fewer multiplications. It turns each
cell of two or four outputs into points, multiplies each point by its own matrix, and turns the products
back. Larger cells would save more, but their error is not bounded by a window's own inputs.
"""

cimport numpy as cnp
from libc.stdint cimport uint8_t

from tenprim._kernels.abi.products cimport TILE_ROWS, Matrices, Product, ProductKernel
from tenprim._kernels.abi.windows cimport Sweep, WinogradKernel, WinogradTile
from tenprim._ops.contract.plan cimport panel_bytes
from tenprim._ops.fused.epilogue cimport Epilogue, Finishes, finish_box, finishes_of
from tenprim._ops.layout.borders cimport Span, copy_padded
from tenprim._ops.staging cimport *
from tenprim._ops.tiling cimport *
from tenprim._ops.window.sweeps cimport *
from tenprim._runtime.memory cimport return_scratch, take_scratch
from tenprim._runtime.team cimport Work, Worker, claim, run_tasks, team_size

from functools import cache

from tenprim._ops import kernels
from tenprim.errors import AllocationError

cnp.import_array()

cdef enum:
    OUT
    HELD  # results in a buffer
    IMAGE  # the padded copy

cdef enum:
    RANK = 4  # columns, rows, planes and images; a missing axis has length 1
    MOST_CELLS = 256
    POINT_BYTES = 600_000
    IMAGE_BYTES = 300_000
    DEPTH = 512  # terms that are added in one chain

cdef double[2] ZERO = [0, 0]

cdef struct Plan:
    ProductKernel multiply
    WinogradKernel to_points
    WinogradKernel from_points
    Py_ssize_t points  # 1 for a plain convolution
    Space cells  # has all RANK axes
    Py_ssize_t[RANK] cell  # outputs along each axis of a cell
    Py_ssize_t[RANK] outputs
    Sweep[RANK + 1] sweeps  # and then the channels of a group
    Py_ssize_t[RANK + 1] image_strides
    Py_ssize_t groups
    Py_ssize_t channels  # output channels of a group
    Py_ssize_t channel_stride
    Py_ssize_t panels
    Py_ssize_t pitch  # of a packed row of weights, and of a pixel's results in a buffer
    Py_ssize_t depth
    const Py_ssize_t* taps
    const char* bias
    const Finishes* finishes
    Operand out
    Operand source
    Operand weights
    Py_ssize_t point_bytes  # for one point of every cell of a tile
    Py_ssize_t product_bytes
    Py_ssize_t[4] buffer_bytes

cdef struct Workspace:
    char* image
    char* held
    char* points
    char* products
    Tile tile
    Py_ssize_t[RANK] counts  # of outputs
    Py_ssize_t[MOST_CELLS] rows  # where each cell's inputs start
    Py_ssize_t[MOST_CELLS] places  # and where its results go
    bint direct  # to `out`


cdef void list_cells(const Plan* plan, const Tile* tile, int operand, Py_ssize_t* offsets) noexcept nogil:
    cdef Py_ssize_t count = 1
    cdef int i
    offsets[0] = 0
    for i in range(RANK):
        count = repeat_offsets(offsets, count, tile.extent[i], plan.cells.axes[i].stride[operand])


cdef void take_tile(
    const Plan* plan, Workspace* space, Py_ssize_t index, Py_ssize_t group, const uint8_t[::1] source
) noexcept nogil:
    cdef Span[RANK + 1] spans
    cdef Py_ssize_t first, size = plan.out.size, inputs = plan.sweeps[RANK].window, j, plane
    cdef Box box
    cdef int i
    locate(&plan.cells, index, &space.tile)
    space.direct = plan.channel_stride == size
    for i in range(RANK):
        first = tile_position(&plan.cells, index, i) * plan.cell[i]
        space.counts[i] = min(space.tile.extent[i] * plan.cell[i], plan.outputs[i] - first)
        space.direct &= space.counts[i] % plan.cell[i] == 0
        spans[i] = span_under(
            &plan.sweeps[i], first, space.tile.extent[i] * plan.cell[i], plan.image_strides[i]
        )
    spans[RANK] = span_under(&plan.sweeps[RANK], group, 1, plan.image_strides[RANK])
    copy_padded(RANK + 1, spans, space.image, source, &plan.source, 0, <const char*>ZERO)
    list_cells(plan, &space.tile, IMAGE, space.rows)
    if plan.points == 1:
        empty_box(&box)
        space.direct &= extend(&box, &plan.cells, &space.tile, OUT, &space.places[0])
        return

    list_cells(plan, &space.tile, OUT if space.direct else HELD, space.places)
    cdef WinogradTile cell = WinogradTile(
        plan.points == 16, inputs, NULL, plan.image_strides[1], plan.image_strides[0], NULL,
        plan.point_bytes, NULL,
    )
    for j in range(space.tile.size):
        for plane in range(plan.sweeps[2].window):
            cell.pixels = space.image + space.rows[j] + plane * plan.image_strides[2]
            cell.points = space.points + (j * plan.depth + plane * inputs) * size
            plan.to_points(&cell)
        space.rows[j] = j * plan.depth * size


cdef inline void multiply(
    const Plan* plan, Product* product, const uint8_t[::1] weights, Py_ssize_t at, char* after
) noexcept nogil:
    """Go through the depth with the weights at an offset, and prefetch those that come `after`."""
    cdef Py_ssize_t start = 0, chain = ceil_div(plan.depth, ceil_div(plan.depth, DEPTH))
    product.pace = min(ceil_div(plan.pitch, max(product.rows // TILE_ROWS, 1)), 128)
    while start < plan.depth:
        product.depth = min(chain, plan.depth - start)
        product.taps = plan.taps + start
        product.b.data = span(weights, at + start * plan.pitch, Reach(0, product.depth * plan.pitch))
        product.ahead = product.b.data + chain * plan.pitch if start + chain < plan.depth else after
        plan.multiply(product)
        product.addend = product.c
        start += chain


cdef void fill_panel(
    const Plan* plan, Workspace* space, Py_ssize_t group, Py_ssize_t panel, Py_ssize_t next_panel,
    uint8_t[::1] out, const uint8_t[::1] weights,
) noexcept nogil:
    cdef Py_ssize_t size = plan.out.size, width = plan.pitch // size, matrix = plan.depth * plan.pitch, j
    cdef Py_ssize_t channel = group * plan.channels + panel * width
    cdef Py_ssize_t at = (group * plan.panels + panel) * plan.points * matrix
    cdef char* after = plan.weights.start + (group * plan.panels + next_panel) * plan.points * matrix
    cdef char* following
    cdef const Axis* axes = &plan.cells.axes[0]
    cdef Product product
    product.batch = 1
    product.rows = space.tile.size
    product.columns = min(width, plan.channels - panel * width)
    product.a = Matrices(<char*>&space.rows[0], sizeof(Py_ssize_t), 0, 0)
    product.b = Matrices(NULL, plan.pitch, size, 0)
    product.b_panel = 0

    cdef Py_ssize_t[MAX_OPERANDS] strides = [plan.channel_stride, size, 0, 0]
    cdef Space results
    cdef Tile whole
    cdef Box box
    results.ndim = 0
    add_axis(&results, product.columns, strides)
    for j in range(RANK):
        strides[OUT] = axes[j].stride[OUT] // plan.cell[j]
        strides[HELD] = axes[j].stride[HELD] // plan.cell[j] if plan.points > 1 else (
            strides[HELD] * space.counts[j - 1] if j else plan.pitch
        )
        add_axis(&results, space.counts[j], strides)
    merge_axes(&results)
    locate(&results, 0, &whole)
    empty_box(&box)
    extend(&box, &results, &whole, OUT, &j)
    box.offset = space.tile.offset[OUT] + channel * plan.channel_stride
    cdef char* target = box_address(out, &plan.out, &box)
    cdef char* place = target if space.direct else space.held

    cdef int where = OUT if space.direct else HELD
    cdef WinogradTile cell = WinogradTile(
        plan.points == 16, product.columns, NULL, axes[1].stride[where] // 2, axes[0].stride[where] // 2,
        NULL, plan.product_bytes, plan.bias + channel * size,
    )
    if plan.points == 1:
        product.image = space.image
        product.c = Matrices(place, space.places[0] if space.direct else plan.pitch, size, 0)
        product.addend = Matrices(<char*>cell.bias, 0, size, 0)
        multiply(plan, &product, weights, at, after)
    else:
        for j in range(plan.points):
            product.image = space.points + j * plan.point_bytes
            product.c = Matrices(space.products + j * plan.product_bytes, plan.pitch, size, 0)
            product.addend = Matrices(NULL, 0, 0, 0)
            following = plan.weights.start + at + matrix if j + 1 < plan.points else after
            multiply(plan, &product, weights, at, following)
            at += matrix
        for j in range(space.tile.size):
            cell.points = space.products + j * plan.pitch
            cell.pixels = place + space.places[j]
            plan.from_points(&cell)
    if not space.direct:
        copy_tile(&results, &whole, OUT, target, HELD, space.held, size)
    if plan.finishes:
        finish_box(plan.finishes, &box, target)


cdef void work(const Plan* plan, Worker* worker) noexcept nogil:
    cdef uint8_t[::1] out = bytes_of(&plan.out), source = bytes_of(&plan.source)
    cdef uint8_t[::1] weights = bytes_of(&plan.weights)
    cdef Workspace space
    space.image = worker.scratch
    space.held = space.image + plan.buffer_bytes[0]
    space.points = space.held + plan.buffer_bytes[1]
    space.products = space.points + plan.buffer_bytes[2]
    cdef Py_ssize_t tiles = tile_count(&plan.cells), taken = -1, task, onward
    while claim(worker, &task):
        if taken != task // plan.panels:
            taken = task // plan.panels
            take_tile(plan, &space, taken % tiles, taken // tiles, source)
        onward = plan.panels - 1 if worker.queue.backward and worker.next == worker.stop else 1
        fill_panel(
            plan, &space, taken // tiles, task % plan.panels, (task + onward) % plan.panels, out, weights
        )


cdef double lay_out_image(Plan* plan, bint channels_last) noexcept:
    """Set the strides of the padded copy for the cut that the cells have, and return its size."""
    cdef double size = plan.out.size
    cdef Py_ssize_t inputs = plan.sweeps[RANK].window
    cdef int i
    if channels_last:
        plan.image_strides[RANK] = plan.out.size
        size *= inputs
        if plan.points > 1:
            size = round_up(<Py_ssize_t>size, vector_bytes)
        size += 64 * (<Py_ssize_t>size % 512 == 0)  # keeps pixels off each other's cache sets
    for i in range(RANK):
        plan.image_strides[i] = <Py_ssize_t>min(size, 1e15)
        plan.cells.axes[i].stride[IMAGE] = plan.image_strides[i] * plan.cell[i] * plan.sweeps[i].stride
        size *= needs(&plan.sweeps[i], plan.cells.axes[i].tile * plan.cell[i])
    if not channels_last:
        plan.image_strides[RANK] = round_up(<Py_ssize_t>min(size, 1e15), 128) + 64
        size = <double>plan.image_strides[RANK] * inputs
    return size


cdef int cut_cells(Plan* plan, int threads, bint channels_last) except -1:
    cdef Py_ssize_t size = plan.out.size, most = MOST_CELLS, fewest = 4 * TILE_ROWS, held = plan.pitch
    cdef double image
    cdef Py_ssize_t others = plan.groups * plan.panels
    cdef int i
    if plan.points > 1:
        most = max(POINT_BYTES // (plan.points * plan.depth * size), fewest)
        most = min(most, 90 if plan.points == 16 else 192)
    if threads > 1:
        most = min(most, max(volume(&plan.cells) * others // (6 * threads), 2 * fewest))
    while True:
        cut_in_order(&plan.cells, most, TILE_ROWS)
        image = lay_out_image(plan, channels_last)
        if image <= (IMAGE_BYTES if most > 2 * fewest else 32 * IMAGE_BYTES) or most == 1:
            break
        most = most * 3 // 4
    if image >= 1e15:
        raise AllocationError("the padded input under one window is too large for memory")
    for i in range(RANK):
        plan.cells.axes[i].stride[HELD] = held * plan.cell[i]
        held *= plan.cells.axes[i].tile * plan.cell[i]
    cdef Py_ssize_t cells = tile_volume(&plan.cells), points = plan.points if plan.points > 1 else 0
    plan.point_bytes = round_up(cells * plan.depth * size, 128) + 64
    plan.product_bytes = round_up(cells * plan.pitch, 128) + 64
    plan.buffer_bytes[:] = [
        round_up(<Py_ssize_t>image, 64), round_up(held, 64), points * plan.point_bytes,
        points * plan.product_bytes,
    ]
    return 0


cdef void list_taps(const Plan* plan, Py_ssize_t* taps) noexcept:
    """In the order of the weights: by channel, and then in C order."""
    cdef Py_ssize_t count = 1
    cdef int i
    taps[0] = 0
    for i in range(RANK + 1 if plan.points == 1 else 0):
        count = repeat_offsets(taps, count, plan.sweeps[i].window, plan.image_strides[i])
    repeat_offsets(taps, count, plan.depth // count, plan.out.size)


@cache
def _addresses(dtype):
    transforms = kernels.module("windows").ADDRESSES
    return (
        kernels.address("products", f"windows_STANDARD_{dtype.name}"),
        *[transforms.get(f"{way}_points_{dtype.name}", 0) for way in ("to", "from")],
    )


def convolve(
    cnp.ndarray out, cnp.ndarray source, tuple sweeps, Py_ssize_t groups, cnp.ndarray weights,
    cnp.ndarray bias, Epilogue epilogue,
):
    """All arrays are aligned, have one dtype and are not empty. Images are (image, channel, *space).

    No axis is dilated.
    `weights` is contiguous, as (group, panel, point, depth, output channel of the panel).
    """
    cdef Plan plan
    cdef int ndim = cnp.PyArray_NDIM(out), axis, i
    cdef Sweep* sweep
    multiply, to_points, from_points = _addresses(out.dtype)
    plan.multiply = <ProductKernel><size_t>multiply
    plan.to_points = <WinogradKernel><size_t>to_points
    plan.from_points = <WinogradKernel><size_t>from_points
    plan.finishes = finishes_of(epilogue)
    plan.out = operand_of(out, NULL)
    plan.source = operand_of(source, NULL)
    plan.weights = operand_of(weights, NULL)
    plan.bias = cnp.PyArray_BYTES(bias)
    plan.groups = groups
    plan.channels = cnp.PyArray_DIM(out, 1) // groups
    plan.channel_stride = cnp.PyArray_STRIDE(out, 1)
    plan.pitch = min(panel_bytes, round_up(plan.channels * plan.out.size, vector_bytes))
    plan.panels = ceil_div(plan.channels * plan.out.size, plan.pitch)
    plan.points, plan.depth = cnp.PyArray_DIM(weights, 2), cnp.PyArray_DIM(weights, 3)

    plan.cells.ndim = RANK
    cdef bint channels_last = True
    cdef Py_ssize_t channel_step = distance(cnp.PyArray_STRIDE(source, 1))
    for i in range(RANK):
        axis = 0 if i == RANK - 1 else ndim - 1 - i
        sweep = &plan.sweeps[i]
        sweep[0], plan.outputs[i] = Sweep(1, 1, 1, 1, 0, 0), 1
        plan.cell[i] = 2 if i < 2 and plan.points >= 4 << 2 * i else 1
        plan.cells.axes[i].stride[:] = [0, 0, 0, 0]
        if axis >= 2 or i == RANK - 1:
            sweep[0] = sweep_of(source, axis, sweeps[axis - 2] if axis else None)
            plan.outputs[i] = cnp.PyArray_DIM(out, axis)
            plan.cells.axes[i].stride[OUT] = plan.cell[i] * cnp.PyArray_STRIDE(out, axis)
            channels_last &= sweep.length == 1 or distance(sweep.step) >= channel_step
        if sweep.window == 1 and sweep.before == 0:  # copy only what is used
            sweep[0] = Sweep(ceil_div(sweep.length, sweep.stride), 1, 1, 1, 0, sweep.step * sweep.stride)
        plan.cells.axes[i].extent = ceil_div(plan.outputs[i], plan.cell[i])
    plan.sweeps[RANK] = sweep_of(source, 1, None)
    plan.sweeps[RANK].window = plan.sweeps[RANK].stride = cnp.PyArray_DIM(source, 1) // groups

    cdef double nanoseconds = volume(&plan.cells) * (plan.depth + 30.0) * plan.points
    nanoseconds *= groups * plan.panels * plan.pitch / 400.0
    cdef int threads = team_size(nanoseconds)
    cut_cells(&plan, threads, channels_last or plan.points > 1)
    cdef Py_ssize_t tasks = groups * tile_count(&plan.cells) * plan.panels, worker_bytes = 0
    for i in range(4):
        worker_bytes += plan.buffer_bytes[i]
    plan.taps = <Py_ssize_t*>take_scratch(plan.depth * sizeof(Py_ssize_t))
    list_taps(&plan, <Py_ssize_t*>plan.taps)
    try:
        run_tasks(<Work>work, &plan, tasks, threads, nanoseconds, worker_bytes)
    finally:
        return_scratch(<char*>plan.taps)
