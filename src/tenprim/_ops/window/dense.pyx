"""Convolutions with many channels, on the contract engine's micro-kernel.

A task is a tile of outputs and a panel of output channels. The padded input under the tile is copied
once for all its panels, and the micro-kernel reads each window where it lies in that copy.

Winograd's F(2, 3), along one or two axes, takes 1.5 or 2.25 times fewer multiplications. It turns each
cell of two or four outputs into points, multiplies each point by its own matrix, and turns the products
back. Larger cells would save more, but their error is not bounded by a window's own inputs.

A panel with a filter that the method does not suit is summed directly. So is each output that comes out as
NaN or infinite, in a second round, as the weights for that are packed only if they are needed.
"""

cimport numpy as cnp
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memchr, memcpy, memset

from tenprim._kernels.abi.products cimport TILE_ROWS, Matrices, Product, ProductKernel
from tenprim._kernels.abi.windows cimport FilterKernel, Sweep, WinogradKernel, WinogradTile
from tenprim._ops.contract.plan cimport panel_bytes
from tenprim._ops.fused.epilogue cimport Epilogue, Finishes, finish_box, finishes_of
from tenprim._ops.staging cimport (
    Box, Operand, box_address, bytes_of, copy_tile, empty_box, extend, operand_of, vector_bytes,
)
from tenprim._ops.tiling cimport (
    MAX_OPERANDS, Axis, Reach, Space, Tile, add_axis, ceil_div, cut_in_order, distance, locate, merge_axes,
    round_up, span, tile_count, tile_position, tile_volume, volume,
)
from tenprim._ops.window.sweeps cimport copy_under, in_buffer, repeat_offsets, sweep_of
from tenprim._runtime.memory cimport return_scratch, take_scratch
from tenprim._runtime.team cimport Work, Worker, claim, run_tasks, team_size
from tenprim._runtime.tuning cimport PADDED_IMAGE, WINDOW_CHAIN, WINOGRAD_POINTS

from functools import cache

from tenprim._ops import kernels

cnp.import_array()

cdef enum:
    OUT
    HELD  # results in a buffer
    IMAGE  # the padded copy

cdef enum:
    RANK = 4  # columns, rows, planes and images; a missing axis has length 1
    MOST_CELLS = 256
    HOLDS_TAPS = -1  # ends a panel that has taps in place of points; as a float it is NaN, which no point is

cdef double[2] ZERO = [0, 0]

cdef struct Terms:
    Py_ssize_t count
    Py_ssize_t* offsets

cdef struct Plan:
    ProductKernel multiply
    WinogradKernel to_points
    WinogradKernel from_points
    WinogradKernel from_sums
    Py_ssize_t points  # 1 for a plain convolution
    Space cells  # has all RANK axes
    Py_ssize_t[RANK] cell  # outputs along each axis of a cell
    Py_ssize_t[RANK] outputs
    Sweep[RANK + 1] sweeps  # and then the channels of a group
    Sweep[RANK + 1] copies  # as the padded copy has them
    Py_ssize_t groups
    Py_ssize_t channels  # output channels of a group
    Py_ssize_t channel_stride
    Py_ssize_t panels
    Py_ssize_t pitch  # of a packed row of weights, and of a pixel's results in a buffer
    Terms taps  # of a direct sum, in the padded copy
    Terms inputs  # of one product, among a cell's points if it has any
    char* owed  # for each task, whether it is still to be done
    const char* bias
    const Finishes* finishes
    Operand out
    Operand source
    Operand weights
    Operand direct_weights  # empty in the first round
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
    Py_ssize_t[MOST_CELLS] point_rows  # and where its points start
    bint has_points
    bint direct  # to `out`

# One panel of the weights.
cdef struct Panel:
    Py_ssize_t number  # among those of all groups
    char* after  # the weights to prefetch next
    char* results
    Product product
    WinogradTile cell


cdef void list_cells(const Plan* plan, const Tile* tile, int operand, Py_ssize_t* offsets) noexcept nogil:
    cdef Py_ssize_t count = 1
    cdef int i
    offsets[0] = 0
    for i in range(RANK):
        count = repeat_offsets(offsets, count, tile.extent[i], plan.cells.axes[i].stride[operand])


cdef void take_tile(
    const Plan* plan, Workspace* space, Py_ssize_t index, Py_ssize_t group, const uint8_t[::1] source
) noexcept nogil:
    cdef Py_ssize_t[RANK + 1] first, outputs
    cdef Box box
    cdef int i
    locate(&plan.cells, index, &space.tile)
    space.direct, space.has_points = plan.channel_stride == plan.out.size, False
    for i in range(RANK):
        first[i] = tile_position(&plan.cells, index, i) * plan.cell[i]
        outputs[i] = space.tile.extent[i] * plan.cell[i]
        space.counts[i] = min(outputs[i], plan.outputs[i] - first[i])
        space.direct &= space.counts[i] == outputs[i]
    first[RANK], outputs[RANK] = group, 1
    copy_under(
        RANK + 1, plan.sweeps, first, outputs, plan.copies, space.image, source, &plan.source, 0, <char*>ZERO
    )
    list_cells(plan, &space.tile, IMAGE, space.rows)
    if plan.points == 1:
        empty_box(&box)
        space.direct &= extend(&box, &plan.cells, &space.tile, OUT, &space.places[0])
    else:
        list_cells(plan, &space.tile, OUT if space.direct else HELD, space.places)


cdef void make_points(const Plan* plan, Workspace* space) noexcept nogil:
    cdef Py_ssize_t size = plan.out.size, inputs = plan.sweeps[RANK].window, j, plane
    cdef WinogradTile cell = WinogradTile(
        plan.points == 16, inputs, NULL, plan.copies[1].step, plan.copies[0].step, NULL, plan.point_bytes,
        NULL, False,
    )
    for j in range(space.tile.size):
        space.point_rows[j] = j * plan.inputs.count * size
        for plane in range(plan.sweeps[2].window):
            cell.pixels = space.image + space.rows[j] + plane * plan.copies[2].step
            cell.points = space.points + space.point_rows[j] + plane * inputs * size
            plan.to_points(&cell)
    space.has_points = True


cdef inline char* panel_at(const Operand* weights, Py_ssize_t number, Py_ssize_t length) noexcept nogil:
    return span(bytes_of(weights), number * length, Reach(0, length))


cdef inline int64_t* last_word(char* panel, Py_ssize_t length) noexcept nogil:
    return <int64_t*>(panel + length) - 1


cdef inline void multiply(
    const Plan* plan, Product* product, Terms terms, char* weights, const char* bias, char* after
) noexcept nogil:
    """Go through the terms, and prefetch the weights that come `after`."""
    cdef Py_ssize_t start = 0, chain = ceil_div(terms.count, ceil_div(terms.count, WINDOW_CHAIN))
    product.pace = min(ceil_div(plan.pitch, max(product.rows // TILE_ROWS, 1)), 128)
    product.addend = Matrices(<char*>bias, 0, plan.out.size, 0)
    while start < terms.count:
        product.depth = min(chain, terms.count - start)
        product.taps = terms.offsets + start
        product.b.data = weights + start * plan.pitch
        product.ahead = product.b.data + chain * plan.pitch if start + chain < terms.count else after
        plan.multiply(product)
        product.addend = product.c
        start += chain


cdef void sum_cells(
    const Plan* plan, Workspace* space, Panel* panel, char* weights, Py_ssize_t count, const Py_ssize_t* rows,
    const Py_ssize_t* places,
) noexcept nogil:
    """Sum the outputs of some of Winograd's cells directly."""
    cdef Py_ssize_t j
    panel.product.rows, panel.product.a.data = count, <char*>rows
    for j in range(2 * plan.cell[1]):
        panel.product.image = space.image + j // 2 * plan.copies[1].step + j % 2 * plan.copies[0].step
        panel.product.c.data = space.products + j * plan.product_bytes
        multiply(plan, &panel.product, plan.taps, weights, panel.cell.bias, panel.after)
    for j in range(count):
        panel.cell.points = space.products + j * plan.pitch
        panel.cell.pixels = panel.results + places[j]
        plan.from_sums(&panel.cell)


cdef bint fill_cells(const Plan* plan, Workspace* space, Panel* panel, char* weights) noexcept nogil:
    """By Winograd's method. Returns False if that takes direct sums, and their weights are missing."""
    cdef Py_ssize_t[MOST_CELLS] rows, places
    cdef Py_ssize_t matrix = plan.inputs.count * plan.pitch, doubted = 0, j
    if last_word(weights, plan.points * matrix)[0] == HOLDS_TAPS:
        sum_cells(plan, space, panel, weights, space.tile.size, space.rows, space.places)
        return True
    if not space.has_points:
        make_points(plan, space)
    panel.product.a.data = <char*>&space.point_rows[0]
    for j in range(plan.points):
        panel.product.image = space.points + j * plan.point_bytes
        panel.product.c.data = space.products + j * plan.product_bytes
        multiply(
            plan, &panel.product, plan.inputs, weights + j * matrix, NULL,
            weights + (j + 1) * matrix if j + 1 < plan.points else panel.after,
        )
    for j in range(space.tile.size):
        panel.cell.points = space.products + j * plan.pitch
        panel.cell.pixels = panel.results + space.places[j]
        if plan.from_points(&panel.cell):
            rows[doubted], places[doubted] = space.rows[j], space.places[j]
            doubted += 1
    if not doubted or not plan.direct_weights.length:
        return not doubted
    panel.cell.mends = True
    weights = panel_at(&plan.direct_weights, panel.number, plan.taps.count * plan.pitch)
    sum_cells(plan, space, panel, weights, doubted, rows, places)
    return True


cdef bint fill_panel(
    const Plan* plan, Workspace* space, Py_ssize_t group, Py_ssize_t number, Py_ssize_t next_number,
    uint8_t[::1] out,
) noexcept nogil:
    """Returns whether it could."""
    cdef Py_ssize_t size = plan.out.size, width = plan.pitch // size, j
    cdef Py_ssize_t length = plan.points * plan.inputs.count * plan.pitch
    cdef Py_ssize_t channel = group * plan.channels + number * width
    cdef const Axis* axes = &plan.cells.axes[0]
    cdef Panel panel
    cdef Product* product = &panel.product
    panel.number = group * plan.panels + number
    panel.after = panel_at(&plan.weights, group * plan.panels + next_number, length)
    cdef char* weights = panel_at(&plan.weights, panel.number, length)
    product.batch = 1
    product.rows = space.tile.size
    product.columns = min(width, plan.channels - number * width)
    product.a = Matrices(<char*>&space.rows[0], sizeof(Py_ssize_t), 0, 0)
    product.b = product.c = Matrices(NULL, plan.pitch, size, 0)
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
    panel.results = target if space.direct else space.held

    cdef int where = OUT if space.direct else HELD
    panel.cell = WinogradTile(
        plan.points == 16, product.columns, NULL, axes[1].stride[where] // 2, axes[0].stride[where] // 2,
        NULL, plan.product_bytes, plan.bias + channel * size, False,
    )
    if plan.points == 1:
        product.image = space.image
        product.c = Matrices(panel.results, space.places[0] if space.direct else plan.pitch, size, 0)
        multiply(plan, product, plan.taps, weights, panel.cell.bias, panel.after)
    elif not fill_cells(plan, space, &panel, weights):
        return False
    if not space.direct:
        copy_tile(&results, &whole, OUT, target, HELD, space.held, size)
    if plan.finishes:
        finish_box(plan.finishes, &box, target)
    return True


cdef void work(const Plan* plan, Worker* worker) noexcept nogil:
    cdef uint8_t[::1] out = bytes_of(&plan.out), source = bytes_of(&plan.source)
    cdef Workspace space
    space.image = worker.scratch
    space.held = space.image + plan.buffer_bytes[0]
    space.points = space.held + plan.buffer_bytes[1]
    space.products = space.points + plan.buffer_bytes[2]
    cdef Py_ssize_t tiles = tile_count(&plan.cells), taken = -1, task, onward
    while claim(worker, &task):
        if plan.direct_weights.length and not plan.owed[task]:
            continue
        if taken != task // plan.panels:
            taken = task // plan.panels
            take_tile(plan, &space, taken % tiles, taken // tiles, source)
        onward = plan.panels - 1 if worker.queue.backward and worker.next == worker.stop else 1
        onward = (task + onward) % plan.panels
        if not fill_panel(plan, &space, taken // tiles, task % plan.panels, onward, out):
            plan.owed[task] = True


cdef Py_ssize_t lay_out_image(Plan* plan, bint channels_last) noexcept:
    """Lay out the padded copy for the cut that the cells have, and return its size."""
    cdef Py_ssize_t size = plan.out.size, inputs = plan.sweeps[RANK].window
    cdef int i
    plan.copies[RANK] = in_buffer(&plan.sweeps[RANK], 1, size)
    if channels_last:
        size *= inputs
        if plan.points > 1:
            size = round_up(size, vector_bytes)
        size += 64 * (size % 512 == 0)  # keeps pixels off each other's cache sets
    for i in range(RANK):
        plan.copies[i] = in_buffer(&plan.sweeps[i], plan.cells.axes[i].tile * plan.cell[i], size)
        plan.cells.axes[i].stride[IMAGE] = size * plan.cell[i] * plan.copies[i].stride
        size *= plan.copies[i].length
    if not channels_last:
        plan.copies[RANK].step = round_up(size, 128) + 64
        size = plan.copies[RANK].step * inputs
    return size


cdef void cut_cells(Plan* plan, int threads, bint channels_last) noexcept:
    cdef Py_ssize_t size = plan.out.size, most = MOST_CELLS, fewest = 4 * TILE_ROWS, held = plan.pitch
    cdef Py_ssize_t others = plan.groups * plan.panels, image
    cdef int i
    if plan.points > 1:
        most = max(WINOGRAD_POINTS // (plan.points * plan.inputs.count * size), fewest)
        most = min(most, 90 if plan.points == 16 else 192)
    if threads > 1:
        most = min(most, max(volume(&plan.cells) * others // (6 * threads), 2 * fewest))
    while True:
        cut_in_order(&plan.cells, most, TILE_ROWS)
        image = lay_out_image(plan, channels_last)
        if image <= (PADDED_IMAGE if most > 2 * fewest else 32 * PADDED_IMAGE) or most == 1:
            break
        most = most * 3 // 4
    for i in range(RANK):
        plan.cells.axes[i].stride[HELD] = held * plan.cell[i]
        held *= plan.cells.axes[i].tile * plan.cell[i]
    cdef Py_ssize_t cells = tile_volume(&plan.cells), points = plan.points if plan.points > 1 else 0
    plan.point_bytes = round_up(cells * plan.inputs.count * size, 128) + 64
    plan.product_bytes = round_up(cells * plan.pitch, 128) + 64
    plan.buffer_bytes[:] = [
        round_up(image, 64), round_up(held, 64), points * plan.point_bytes,
        points * plan.product_bytes,
    ]


cdef void list_terms(Plan* plan) noexcept:
    """In the order of the weights: by channel, and then in C order."""
    cdef Py_ssize_t count = 1, inputs = plan.sweeps[RANK].window, step
    cdef const Sweep* copies = &plan.copies[0]
    cdef int i
    plan.taps.offsets[0] = plan.inputs.offsets[0] = 0
    for i in range(RANK + 1):
        step = copies[i].dilation * copies[i].step
        count = repeat_offsets(plan.taps.offsets, count, copies[i].window, step)
    if plan.points > 1:
        count = repeat_offsets(plan.inputs.offsets, 1, copies[2].window, inputs * plan.out.size)
        repeat_offsets(plan.inputs.offsets, count, inputs, plan.out.size)


@cache
def _addresses(dtype):
    transforms = kernels.module("windows").ADDRESSES
    ways = "to_points", "from_points", "from_sums", "from_taps"
    return (
        kernels.address("products", f"windows_STANDARD_{dtype.name}"),
        *[transforms.get(f"{way}_{dtype.name}", 0) for way in ways],
    )


cdef struct Filters:
    FilterKernel from_taps
    Operand taps
    Operand points
    Py_ssize_t panels
    Py_ssize_t depth
    Py_ssize_t pitch
    bint tall


cdef void transform_panels(const Filters* filters, Worker* worker) noexcept nogil:
    cdef Py_ssize_t given = filters.taps.length // filters.panels, task
    cdef Py_ssize_t made = filters.points.length // filters.panels
    cdef char* taps
    cdef char* points
    while claim(worker, &task):
        taps, points = panel_at(&filters.taps, task, given), panel_at(&filters.points, task, made)
        if not filters.from_taps(filters.tall, taps, points, filters.depth, filters.pitch):
            memcpy(points, taps, given)
            last_word(points, made)[0] = HOLDS_TAPS


def transform_filters(cnp.ndarray points, cnp.ndarray taps):
    """Fill the weights for Winograd's method from those for direct sums, both as `convolve` takes them."""
    cdef Filters filters = Filters(
        <FilterKernel><size_t>_addresses(points.dtype)[4], operand_of(taps, NULL), operand_of(points, NULL),
        cnp.PyArray_DIM(points, 0) * cnp.PyArray_DIM(points, 1), cnp.PyArray_DIM(points, 3),
        cnp.PyArray_DIM(points, 4) * cnp.PyArray_ITEMSIZE(points), cnp.PyArray_DIM(points, 2) == 16,
    )
    cdef double nanoseconds = filters.points.length / 10.0
    run_tasks(<Work>transform_panels, &filters, filters.panels, team_size(nanoseconds), nanoseconds, 0)


def convolve(
    cnp.ndarray out, cnp.ndarray source, tuple sweeps, Py_ssize_t groups, cnp.ndarray weights,
    cnp.ndarray bias, Epilogue epilogue: Epilogue | None, pack_taps=None,
):
    """All arrays are aligned, have one dtype and are not empty. Images are (image, channel, *space).

    `weights` is contiguous, as (group, panel, point, depth, output channel of the panel). If it has more
    points than one, no axis has a stride or a dilation, and `pack_taps()` gives the same weights with one.
    """
    cdef Plan plan
    cdef int ndim = cnp.PyArray_NDIM(out), axis, i
    cdef Sweep* sweep
    multiply, to_points, from_points, from_sums, _ = _addresses(out.dtype)
    plan.multiply = <ProductKernel><size_t>multiply
    plan.to_points = <WinogradKernel><size_t>to_points
    plan.from_points = <WinogradKernel><size_t>from_points
    plan.from_sums = <WinogradKernel><size_t>from_sums
    plan.finishes = finishes_of(epilogue)
    plan.out = operand_of(out, NULL)
    plan.source = operand_of(source, NULL)
    plan.weights = operand_of(weights, NULL)
    plan.direct_weights.length = 0
    plan.bias = cnp.PyArray_BYTES(bias)
    plan.groups = groups
    plan.channels = cnp.PyArray_DIM(out, 1) // groups
    plan.channel_stride = cnp.PyArray_STRIDE(out, 1)
    plan.pitch = min(panel_bytes, round_up(plan.channels * plan.out.size, vector_bytes))
    plan.panels = ceil_div(plan.channels * plan.out.size, plan.pitch)
    plan.points, plan.inputs.count = cnp.PyArray_DIM(weights, 2), cnp.PyArray_DIM(weights, 3)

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
        plan.cells.axes[i].extent = ceil_div(plan.outputs[i], plan.cell[i])
    plan.sweeps[RANK] = sweep_of(source, 1, None)
    plan.sweeps[RANK].window = plan.sweeps[RANK].stride = cnp.PyArray_DIM(source, 1) // groups
    plan.taps.count = 1
    for i in range(RANK + 1):
        plan.taps.count *= plan.sweeps[i].window

    cdef double nanoseconds = volume(&plan.cells) * (plan.inputs.count + 30.0) * plan.points
    nanoseconds *= groups * plan.panels * plan.pitch / 400.0
    cdef int threads = team_size(nanoseconds)
    cut_cells(&plan, threads, channels_last or plan.points > 1)
    cdef Py_ssize_t tasks = groups * tile_count(&plan.cells) * plan.panels, worker_bytes = 0
    for i in range(4):
        worker_bytes += plan.buffer_bytes[i]
    cdef Py_ssize_t terms = plan.taps.count + plan.inputs.count
    plan.taps.offsets = <Py_ssize_t*>take_scratch(terms * sizeof(Py_ssize_t) + tasks)
    plan.inputs.offsets = plan.taps.offsets + plan.taps.count
    plan.owed = <char*>memset(plan.taps.offsets + terms, False, tasks)
    list_terms(&plan)
    try:
        run_tasks(<Work>work, &plan, tasks, threads, nanoseconds, worker_bytes)
        if memchr(plan.owed, True, tasks):
            taps = pack_taps()
            plan.direct_weights = operand_of(taps, NULL)
            run_tasks(<Work>work, &plan, tasks, threads, nanoseconds, worker_bytes)
    finally:
        return_scratch(<char*>plan.taps.offsets)
