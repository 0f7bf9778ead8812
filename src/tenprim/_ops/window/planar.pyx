"""Convolutions of channels-first images, with the micro-kernel's vectors along their rows.

A task is a band of output rows. It copies each input row under them once for every channel and every
tap across it, shifted and thinned out to line up with the outputs. All that one output row needs is then
a run of equally spaced lines, so the row is a plain product of the weights with those lines. No lane is
idle however few the channels, and nothing is transposed.
"""

cimport numpy as cnp
from libc.stdint cimport uint8_t

from tenprim._kernels.abi.maps cimport Copy
from tenprim._kernels.abi.products cimport Matrices, Product, ProductKernel
from tenprim._kernels.abi.windows cimport Sweep
from tenprim._ops.contract.dispatch cimport Semiring, semiring_of
from tenprim._ops.contract.plan cimport panel_bytes
from tenprim._ops.fused.epilogue cimport Epilogue, Finishes, finish_box, finishes_of
from tenprim._ops.staging cimport (
    Box, Operand, box_address, bytes_of, copy_matrix, empty_box, extend, operand_of,
)
from tenprim._ops.tiling cimport (
    Axis, Reach, Space, Tile, ceil_div, cut_axis, locate, round_up, span, tile_count, tile_position,
)
from tenprim._ops.window.sweeps cimport copy_under, needs, sweep_of
from tenprim._runtime.dtypes cimport code_of
from tenprim._runtime.team cimport Work, Worker, claim, run_tasks, team_size
from tenprim._runtime.tuning cimport PLANAR_TILE, PLANAR_WIDTH, WINDOW_CHAIN

cnp.import_array()

cdef enum:
    OUT
    SOURCE

# The axes of the tasks. A missing one has length 1.
cdef enum:
    ACROSS
    DOWN
    DEEP
    GROUP
    IMAGE
    RANK

cdef double[2] ZERO = [0, 0]

cdef struct Plan:
    ProductKernel multiply
    Space space  # has all RANK axes
    Sweep[GROUP + 1] sweeps  # the last is that of a group's input channels
    Py_ssize_t channels  # output channels of a group
    Py_ssize_t channel_stride
    Py_ssize_t pitch  # of a line
    Py_ssize_t row_lines  # made from one input row
    Py_ssize_t lines_bytes
    Py_ssize_t worker_bytes
    const char* bias
    const Finishes* finishes
    Operand out
    Operand source
    Operand weights


cdef void copy_lines(
    const Plan* plan, Py_ssize_t task, const Tile* tile, const uint8_t[::1] source, char* lines
) noexcept nogil:
    cdef Py_ssize_t size = plan.out.size, across = plan.sweeps[ACROSS].window * plan.pitch
    cdef Py_ssize_t[GROUP + 1] first
    cdef Sweep[GROUP + 1] copies
    cdef int i
    for i in range(GROUP + 1):
        first[i], copies[i] = tile_position(&plan.space, task, i), plan.sweeps[i]
    copies[ACROSS].stride, copies[ACROSS].dilation, copies[ACROSS].step = 1, plan.pitch // size, size
    copies[DEEP].stride, copies[DEEP].dilation, copies[DEEP].step = 1, 1, across
    copies[GROUP].step = plan.sweeps[DEEP].window * across
    copies[DOWN].step = plan.row_lines * plan.pitch
    copy_under(
        GROUP + 1, plan.sweeps, first, tile.extent, copies, lines, source, &plan.source, tile.offset[SOURCE],
        <char*>ZERO,
    )


cdef void multiply_band(
    const Plan* plan, const Tile* tile, Py_ssize_t group, char* lines, char* biases, uint8_t[::1] out,
    const uint8_t[::1] weights,
) noexcept nogil:
    cdef Py_ssize_t size = plan.out.size, depth = plan.sweeps[DOWN].window * plan.row_lines, start = 0, step
    cdef Py_ssize_t chain = ceil_div(depth, ceil_div(depth, WINDOW_CHAIN))
    cdef Py_ssize_t matrix = plan.channels * depth * size
    cdef Product product
    cdef Box box
    empty_box(&box)
    extend(&box, &plan.space, tile, OUT, &step)
    box.extent[box.ndim], box.stride[box.ndim] = plan.channels, plan.channel_stride
    box.ndim += 1
    box.size *= plan.channels
    cdef char* target = box_address(out, &plan.out, &box)
    product.batch, product.rows, product.columns = tile.extent[DOWN], plan.channels, tile.extent[ACROSS]
    product.a = Matrices(span(weights, group * matrix, Reach(0, matrix)), depth * size, size, 0)
    product.b = Matrices(lines, plan.pitch, size, plan.sweeps[DOWN].stride * plan.row_lines * plan.pitch)
    product.b_panel = panel_bytes
    product.c = Matrices(target, plan.channel_stride, size, plan.space.axes[DOWN].stride[OUT])
    product.addend = Matrices(biases, plan.pitch, size, 0)
    while start < depth:
        product.depth = min(chain, depth - start)
        plan.multiply(&product)
        product.a.data += chain * size
        product.b.data += chain * plan.pitch
        product.addend = product.c
        start += chain
    if plan.finishes:
        finish_box(plan.finishes, &box, target)


cdef void work(const Plan* plan, Worker* worker) noexcept nogil:
    cdef uint8_t[::1] out = bytes_of(&plan.out), source = bytes_of(&plan.source)
    cdef uint8_t[::1] weights = bytes_of(&plan.weights)
    cdef char* lines = worker.scratch
    cdef char* biases = lines + plan.lines_bytes if plan.bias else NULL
    cdef Py_ssize_t size = plan.out.size, task, group, held = -1
    cdef Tile tile
    cdef Copy spread
    while claim(worker, &task):
        locate(&plan.space, task, &tile)
        group = tile_position(&plan.space, task, GROUP)
        if biases and held != group:
            held = group
            spread = Copy(
                biases, plan.pitch, size, plan.bias + group * plan.channels * size, size, 0, plan.channels,
                plan.pitch // size,
            )
            copy_matrix(&spread, size)
        copy_lines(plan, task, &tile, source, lines)
        multiply_band(plan, &tile, group, lines, biases, out, weights)


cdef void list_axes(
    Plan* plan, cnp.ndarray out, cnp.ndarray source, tuple sweeps, Py_ssize_t groups
) except *:
    cdef Axis* axes = &plan.space.axes[0]
    cdef int axis, i
    plan.space.ndim = RANK
    for i in range(GROUP):
        axis = cnp.PyArray_NDIM(out) - 1 - i
        plan.sweeps[i] = sweep_of(source, axis, sweeps[axis - 2]) if axis >= 2 else Sweep(1, 1, 1, 1, 0, 0)
        axes[i].extent = cnp.PyArray_DIM(out, axis) if axis >= 2 else 1
        axes[i].stride[:] = [cnp.PyArray_STRIDE(out, axis) if axis >= 2 else 0, 0, 0, 0]
    plan.channels = cnp.PyArray_DIM(out, 1) // groups
    plan.channel_stride = cnp.PyArray_STRIDE(out, 1)
    plan.sweeps[GROUP] = sweep_of(source, 1, None)
    plan.sweeps[GROUP].window = plan.sweeps[GROUP].stride = cnp.PyArray_DIM(source, 1) // groups
    axes[GROUP].extent, axes[IMAGE].extent = groups, cnp.PyArray_DIM(out, 0)
    axes[GROUP].stride[:] = [plan.channels * plan.channel_stride, 0, 0, 0]
    axes[IMAGE].stride[:] = [cnp.PyArray_STRIDE(out, 0), cnp.PyArray_STRIDE(source, 0), 0, 0]
    plan.row_lines = plan.sweeps[GROUP].window * plan.sweeps[DEEP].window * plan.sweeps[ACROSS].window


cdef void join_rows(Plan* plan) noexcept:
    """Pointwise windows on contiguous planes see each as one long row."""
    cdef Sweep* sweeps = &plan.sweeps[0]
    cdef Axis* axes = &plan.space.axes[0]
    cdef int i
    for i in range(DEEP):
        if sweeps[i].window * sweeps[i].stride > 1 or sweeps[i].length != axes[i].extent or sweeps[i].before:
            return
    if sweeps[DOWN].step == sweeps[ACROSS].length * sweeps[ACROSS].step and (
        axes[DOWN].stride[OUT] == axes[ACROSS].extent * axes[ACROSS].stride[OUT]
    ):
        sweeps[ACROSS].length = axes[ACROSS].extent = axes[ACROSS].extent * axes[DOWN].extent
        sweeps[DOWN].length = axes[DOWN].extent = 1


cdef void cut_bands(Plan* plan, int threads) noexcept:
    cdef Axis* axes = &plan.space.axes[0]
    cdef const Sweep* down = &plan.sweeps[DOWN]
    cdef Py_ssize_t size = plan.out.size, panel = panel_bytes // size, rows, each
    cdef int i
    for i in range(RANK):
        cut_axis(&axes[i], 1, 1)
    cdef Py_ssize_t width = min(PLANAR_WIDTH, PLANAR_TILE // (3 * down.window * plan.row_lines)) // size
    cut_axis(&axes[ACROSS], max(width, panel), panel)
    plan.pitch = round_up(axes[ACROSS].tile * size, 64)
    plan.pitch += 64 * (plan.pitch % 512 == 0)  # keeps lines off each other's cache sets
    rows = (PLANAR_TILE // (plan.row_lines * plan.pitch) - down.window) // down.stride + 1
    rows = min(max(rows, 2 * down.window // down.stride), PLANAR_TILE // (plan.channels * plan.pitch))
    if threads > 1:
        # A band shorter than the window copies mostly what others do too, but beats an idle thread.
        each = ceil_div(tile_count(&plan.space), threads)
        rows = min(rows, max(tile_count(&plan.space) // (6 * threads), min(down.window, each)))
    cut_axis(&axes[DOWN], max(rows, 1), 1)
    plan.lines_bytes = needs(down, axes[DOWN].tile) * plan.row_lines * plan.pitch
    plan.worker_bytes = round_up(plan.lines_bytes + (plan.bias != NULL) * plan.channels * plan.pitch, 128)


def convolve(
    cnp.ndarray out, cnp.ndarray source, tuple sweeps, Py_ssize_t groups, cnp.ndarray weights,
    cnp.ndarray bias: Tensor | None, Epilogue epilogue: Epilogue | None,
):
    """All arrays are aligned, have one dtype and are not empty. Images are (image, channel, *space).

    The rows of `out` are contiguous, and the axis down them is not dilated. `weights` is contiguous, as
    (output channel, tap down the rows, input channel, other taps), and so is `bias`, unless it is None.
    """
    cdef Plan plan
    cdef Semiring semiring = semiring_of(None, "")
    plan.multiply = semiring.tiles[code_of(out)]
    plan.finishes = finishes_of(epilogue)
    plan.out = operand_of(out, NULL)
    plan.source = operand_of(source, NULL)
    plan.weights = operand_of(weights, NULL)
    plan.bias = NULL if bias is None else cnp.PyArray_BYTES(bias)
    list_axes(&plan, out, source, sweeps, groups)
    join_rows(&plan)
    cdef double nanoseconds = cnp.PyArray_NBYTES(out) / 400.0
    nanoseconds *= plan.sweeps[DOWN].window * plan.row_lines + 8
    cdef int threads = team_size(nanoseconds)
    cut_bands(&plan, threads)
    run_tasks(<Work>work, &plan, tile_count(&plan.space), threads, nanoseconds, plan.worker_bytes)
