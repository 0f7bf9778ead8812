"""Winograd's F(2, 3) along one or two axes, which takes 1.5 or 2.25 times fewer multiplications.

Larger tiles would save more, but their error is not bounded by the size of a window's own inputs. A
task turns a block of tiles into points, multiplies each point by its own matrix on the contract
engine's micro-kernel, and turns the products back.
"""

cimport numpy as cnp
from cython.parallel cimport prange
from libc.stdint cimport uint8_t

from tenprim._kernels.abi cimport Matrices, Product, ProductKernel, WinogradKernel, WinogradTile
from tenprim._ops.contract.plan cimport panel_bytes
from tenprim._ops.staging cimport Operand, bytes_of, operand_of
from tenprim._ops.tiling cimport *
from tenprim._runtime.memory cimport return_scratch, take_scratch
from tenprim._runtime.team cimport *

from tenprim._ops import kernels

cnp.import_array()

cdef enum:
    OUT
    SOURCE

cdef enum:
    BLOCK_BYTES = 400_000  # of points
    FEWEST_TILES = 18
    MOST_TILES = 48

cdef struct Plan:
    WinogradKernel to_points
    WinogradKernel from_points
    ProductKernel multiply
    Space tiles  # cut one to a tile
    WinogradTile source
    WinogradTile result
    Py_ssize_t planes  # of the input under a tile, which count as further channels
    Py_ssize_t plane_stride
    Py_ssize_t points
    Py_ssize_t block
    Py_ssize_t panels
    Py_ssize_t shares  # of the panels, where blocks are too few to go round
    Py_ssize_t size
    Py_ssize_t worker_bytes


cdef void work(
    const Plan* plan, Queue* queue, int worker,
    uint8_t[::1] out, const uint8_t[::1] source, const uint8_t[::1] matrices, uint8_t[::1] scratch,
) noexcept nogil:
    cdef char* points = span(scratch, worker * plan.worker_bytes, Reach(0, plan.worker_bytes))
    cdef char* products = points + plan.points * plan.source.point
    cdef WinogradTile going = plan.source, coming = plan.result
    cdef Py_ssize_t depth = plan.planes * going.channels, channel_bytes = going.channels * plan.size
    cdef Py_ssize_t matrix_bytes = depth * panel_bytes, width = panel_bytes // plan.size
    cdef Py_ssize_t task, first, held = -1, share, panel, i, plane
    cdef Py_ssize_t[MOST_TILES] places
    cdef Reach reads = Reach(0, 3 * going.tall * going.row + 3 * going.column + channel_bytes)
    cdef Ticket ticket = ticket_for(worker)
    cdef Tile tile
    cdef Product product
    product.batch = 1
    product.depth = depth
    product.a = Matrices(points, depth * plan.size, plan.size, going.point)
    product.c = Matrices(products, panel_bytes, plan.size, coming.point)
    product.addend = Matrices(NULL, 0, 0, 0)
    product.b_panel = panel_bytes
    while claim(queue, &ticket, &task):
        first = task // plan.shares * plan.block
        share = task % plan.shares
        product.rows = min(plan.block, volume(&plan.tiles) - first)
        for i in range(product.rows if first != held else 0):
            locate(&plan.tiles, first + i, &tile)
            places[i] = tile.offset[OUT]
            for plane in range(plan.planes):
                going.pixels = span(source, tile.offset[SOURCE] + plane * plan.plane_stride, reads)
                going.points = points + i * product.a.row + plane * channel_bytes
                plan.to_points(&going)
        held = first
        for panel in range(plan.panels * share // plan.shares, plan.panels * (share + 1) // plan.shares):
            product.columns = coming.channels = min(width, plan.result.channels - panel * width)
            for i in range(plan.points):
                product.a.data = points + i * going.point
                product.c.data = products + i * coming.point
                product.b = Matrices(
                    span(matrices, (panel * plan.points + i) * matrix_bytes, Reach(0, matrix_bytes)),
                    panel_bytes, plan.size, 0,
                )
                plan.multiply(&product)
            coming.bias = plan.result.bias + panel * panel_bytes
            for i in range(product.rows):
                coming.points = products + i * panel_bytes
                coming.pixels = span(
                    out, places[i] + panel * panel_bytes,
                    Reach(0, coming.tall * coming.row + coming.column + coming.channels * plan.size),
                )
                plan.from_points(&coming)


def convolve(cnp.ndarray out, cnp.ndarray source, cnp.ndarray matrices, cnp.ndarray bias):
    """`out` and the padded `source` are clean, as (image, plane, row, column, channel), in whole tiles.

    `matrices` is (panel, point, plane and channel, column of the panel).
    """
    cdef Plan plan
    cdef Py_ssize_t[MAX_OPERANDS] strides = [0, 0, 0, 0]
    cdef Py_ssize_t step, count
    cdef int axis, worker
    dtype = out.dtype.name
    plan.to_points = <WinogradKernel><size_t>kernels.address("windows", f"to_points_{dtype}")
    plan.from_points = <WinogradKernel><size_t>kernels.address("windows", f"from_points_{dtype}")
    plan.multiply = <ProductKernel><size_t>kernels.address("products", f"tiles_STANDARD_{dtype}")
    plan.size = cnp.PyArray_ITEMSIZE(out)
    plan.panels = cnp.PyArray_DIM(matrices, 0)
    plan.points = cnp.PyArray_DIM(matrices, 1)
    plan.planes = cnp.PyArray_DIM(matrices, 2) // cnp.PyArray_DIM(source, 4)
    plan.plane_stride = cnp.PyArray_STRIDE(source, 1)
    cdef bint tall = plan.points == 16
    plan.tiles.ndim = 0
    for axis in range(3, -1, -1):
        step = 2 if axis == 3 or axis == 2 and tall else 1
        strides[OUT] = step * cnp.PyArray_STRIDE(out, axis)
        strides[SOURCE] = step * cnp.PyArray_STRIDE(source, axis)
        add_axis(&plan.tiles, cnp.PyArray_DIM(out, axis) // step, strides)
    cut_in_order(&plan.tiles, 1, 1)

    count = volume(&plan.tiles)
    cdef Py_ssize_t tile_bytes = cnp.PyArray_DIM(matrices, 2) * plan.size
    cdef double nanoseconds = <double>count * plan.points * tile_bytes * cnp.PyArray_DIM(out, 4) / 400
    cdef int threads = team_size(nanoseconds)
    step = min(max(BLOCK_BYTES // (plan.points * tile_bytes) // 6 * 6, FEWEST_TILES), MOST_TILES)
    plan.block = min(round_up(ceil_div(count, ceil_div(count, step)), 6), step)
    count = ceil_div(count, plan.block)
    plan.shares = min(ceil_div(16 * threads, count), plan.panels) if threads > 1 else 1
    threads = min(threads, count * plan.shares)
    plan.source = WinogradTile(
        tall, cnp.PyArray_DIM(source, 4), NULL, cnp.PyArray_STRIDE(source, 2), cnp.PyArray_STRIDE(source, 3),
        NULL, round_up(plan.block * tile_bytes, 128) + 64, NULL,
    )
    plan.result = WinogradTile(
        tall, cnp.PyArray_DIM(out, 4), NULL, cnp.PyArray_STRIDE(out, 2), cnp.PyArray_STRIDE(out, 3),
        NULL, round_up(plan.block * panel_bytes, 128) + 64, cnp.PyArray_BYTES(bias),
    )
    plan.worker_bytes = plan.points * (plan.source.point + plan.result.point)

    cdef Operand[3] operands = [operand_of(out, NULL), operand_of(source, NULL), operand_of(matrices, NULL)]
    cdef char* memory = take_scratch(threads * plan.worker_bytes)
    cdef uint8_t[::1] scratch = borrow(memory, threads * plan.worker_bytes), target = bytes_of(&operands[0])
    cdef uint8_t[::1] data = bytes_of(&operands[1]), weights = bytes_of(&operands[2])
    cdef Queue queue
    deal(&queue, count * plan.shares, threads, nanoseconds)
    for worker in prange(threads, num_threads=threads, schedule="static", nogil=True):
        work(&plan, &queue, worker, target, data, weights, scratch)
    note_finish(nanoseconds)
    return_scratch(memory)
