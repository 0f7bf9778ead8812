"""The index engine: moves between a dense array and places that indices choose in another.

Axes keep their C order, so updates of one place happen in the order of their indices. Threads take
slices of an axis that the indexed array has too, or else ranges of the indexed axis, so no two ever
meet in one place and the thread count cannot change a result.
"""

cimport numpy as cnp
from cython.parallel cimport prange
from libc.stdint cimport uint8_t
from libc.string cimport memset

from tenprim._kernels.abi cimport CompressKernel, Moves, MovesKernel
from tenprim._ops.staging cimport *
from tenprim._ops.tiling cimport *
from tenprim._runtime.dtypes cimport UINT8, code_of
from tenprim._runtime.memory cimport new_array
from tenprim._runtime.team cimport *

import numpy as np

from tenprim._ops import kernels

cnp.import_array()

cdef enum:
    DENSE
    INDEXED
    INDICES

cdef enum:
    TILE_BYTES = 65536
    SPLIT_RUN = 256  # bytes; threads that write closer together would share cache lines
    ERROR_SHIFT = 192  # keeps a sum and its error apart in the address bits that a processor compares
    MASK_BLOCK = 65536

cdef CompressKernel compress_block = <CompressKernel><size_t>kernels.address("indexing", "compress")

cdef struct Plan:
    MovesKernel kernel
    Space space
    Operand[3] operands
    Moves moves  # all but where they start
    Py_ssize_t ranges  # of the indexed axis
    Py_ssize_t count_bytes  # for each worker
    double nanoseconds
    bint fine


cdef inline char* find(const Plan* plan, const Tile* tile, int which, const uint8_t[::1] view) noexcept nogil:
    cdef Operand operand = plan.operands[which]
    cdef Box box
    cdef Py_ssize_t step
    empty_box(&box)
    extend(&box, &plan.space, tile, which, &step)
    if which == INDEXED:
        box.extent[box.ndim] = plan.moves.extent
        box.stride[box.ndim] = plan.moves.stride
        box.ndim += 1
    if which != INDICES:
        operand.size = plan.moves.run
    return box_address(view, &operand, &box)


cdef void work(
    Plan* plan, Queue* queue, int worker, uint8_t[::1] dense, uint8_t[::1] indexed, const uint8_t[::1] indices
) noexcept nogil:
    cdef Ticket ticket = ticket_for(worker)
    cdef Moves moves = plan.moves
    cdef Py_ssize_t[MAX_AXES] position
    cdef Py_ssize_t task, part, steps
    cdef const Py_ssize_t* stride
    cdef Tile tile
    cdef int i
    moves.counts += worker * plan.count_bytes
    while claim(queue, &ticket, &task):
        part = task % plan.ranges
        locate(&plan.space, task // plan.ranges, &tile)
        moves.low = moves.extent * part // plan.ranges
        moves.high = moves.extent * (part + 1) // plan.ranges
        moves.count = tile.extent[0] if plan.space.ndim else 1
        moves.dense = find(plan, &tile, DENSE, dense)
        moves.indexed = find(plan, &tile, INDEXED, indexed)
        moves.indices = find(plan, &tile, INDICES, indices)
        for i in range(plan.space.ndim):
            position[i] = 0
        while True:
            if moves.counts:
                memset(moves.counts + moves.low, 0, moves.high - moves.low)
            if not plan.kernel(&moves):
                plan.fine = False
            for i in range(1, plan.space.ndim):
                position[i] += 1
                steps = 1 if position[i] < tile.extent[i] else 1 - tile.extent[i]
                stride = &plan.space.axes[i].stride[0]
                moves.dense += steps * stride[DENSE]
                moves.indexed += steps * stride[INDEXED]
                moves.indices += steps * stride[INDICES]
                if position[i] < tile.extent[i]:
                    break
                position[i] = 0
            else:
                break


cdef void drive(
    Plan* plan, int threads, uint8_t[::1] dense, uint8_t[::1] indexed, const uint8_t[::1] indices
) noexcept nogil:
    cdef Queue queue
    cdef int worker
    deal(&queue, tile_count(&plan.space) * plan.ranges, threads, plan.nanoseconds)
    if threads == 1:
        work(plan, &queue, 0, dense, indexed, indices)
    else:
        for worker in prange(threads, num_threads=threads, schedule="static"):
            work(plan, &queue, worker, dense, indexed, indices)


cdef void share_scatter(Plan* plan, int threads) noexcept nogil:
    cdef Axis* axis
    cdef int i
    for i in range(plan.space.ndim - 1, -1, -1):
        axis = &plan.space.axes[i]
        if axis.stride[INDEXED] and (
            min(axis.extent, threads) * SPLIT_RUN <= axis.extent * distance(axis.stride[INDEXED])
        ):
            cut_axis(axis, ceil_div(axis.extent, threads if i == 0 else 8 * threads), 1)
            threads = ceil_div(threads, axis.tiles)
            if threads == 1:
                return
    plan.ranges = min(threads, plan.moves.extent)


cdef cnp.ndarray make_room_for_errors(Plan* plan, int threads):
    """For a sum of floats. Updates are counted if one call of the kernel makes all those of a place."""
    cdef const Operand* indexed = &plan.operands[INDEXED]
    cdef bint counted = plan.moves.run >= 32 and plan.moves.indexed_step == 0
    cdef int i
    for i in range(1, plan.space.ndim):
        counted &= plan.space.axes[i].stride[INDEXED] != 0
    counted &= plan.moves.extent <= 16 * first_extent(&plan.space)
    plan.count_bytes = round_up(plan.moves.extent, 128) * counted
    cdef Py_ssize_t size = ERROR_SHIFT + indexed.length + threads * plan.count_bytes
    cdef cnp.ndarray room
    if 16 * volume(&plan.space) * plan.moves.run < size:
        room = np.zeros(size, np.uint8)  # fresh pages, which are free until touched
    else:
        room = new_array(1, &size, NULL, UINT8, "scatter")
        memset(cnp.PyArray_DATA(room), 0, 0 if counted else size)
    plan.moves.errors = cnp.PyArray_BYTES(room) + ERROR_SHIFT - indexed.start
    if counted:
        plan.moves.counts = <unsigned char*>cnp.PyArray_DATA(room) + ERROR_SHIFT + indexed.length
    return room


def move(str kernel, cnp.ndarray dense, cnp.ndarray indexed, cnp.ndarray indices):
    """Run a kernel of moves. Returns False if an index was out of range.

    `indexed` has the indexed axis first. Its other axes, and those of the aligned int64 `indices`,
    broadcast to those of `dense`.
    """
    cdef Plan plan
    cdef Py_ssize_t[MAX_OPERANDS] strides = [0, 0, 0, 0]
    cdef Axis* first = &plan.space.axes[0]
    cdef int axis
    if cnp.PyArray_SIZE(dense) == 0 or cnp.PyArray_DIM(indexed, 0) == 0:
        return cnp.PyArray_SIZE(dense) == 0
    plan.space.ndim = 0
    for axis in range(cnp.PyArray_NDIM(dense) - 1, -1, -1):
        strides[DENSE] = cnp.PyArray_STRIDE(dense, axis)
        strides[INDEXED] = cnp.PyArray_STRIDE(indexed, axis + 1) * (cnp.PyArray_DIM(indexed, axis + 1) > 1)
        strides[INDICES] = cnp.PyArray_STRIDE(indices, axis) * (cnp.PyArray_DIM(indices, axis) > 1)
        add_axis(&plan.space, cnp.PyArray_DIM(dense, axis), strides)
    merge_axes(&plan.space)

    cdef Py_ssize_t size = cnp.PyArray_ITEMSIZE(dense), run = size
    if plan.space.ndim and first.stride[DENSE] == first.stride[INDEXED] == size and not first.stride[INDICES]:
        run *= first.extent
        plan.space.ndim -= 1
        for axis in range(plan.space.ndim):
            plan.space.axes[axis] = plan.space.axes[axis + 1]
    if plan.space.ndim == 0:
        first.stride[:] = [0, 0, 0, 0]
    plan.moves = Moves(
        1, run, NULL, first.stride[DENSE], NULL, first.stride[INDEXED], NULL, first.stride[INDICES],
        cnp.PyArray_STRIDE(indexed, 0), cnp.PyArray_DIM(indexed, 0), 0, 0, 0, NULL,
    )
    plan.kernel = <MovesKernel><size_t>kernels.address("indexing", kernel)
    plan.operands[DENSE] = operand_of(dense, NULL)
    plan.operands[INDEXED] = operand_of(indexed, NULL)
    plan.operands[INDICES] = operand_of(indices, NULL)
    plan.nanoseconds = volume(&plan.space) * (0.4 + run / 30.0)
    plan.ranges = 1
    plan.count_bytes = 0
    plan.fine = True
    cdef int threads = team_size(plan.nanoseconds)
    if kernel == "gather":
        cut_in_order(&plan.space, max(TILE_BYTES // run, 1), 16)
    elif threads > 1:
        share_scatter(&plan, threads)
    threads = min(threads, tile_count(&plan.space) * plan.ranges)
    room = make_room_for_errors(&plan, threads) if kernel.startswith("add_float") else None
    cdef uint8_t[::1] a = bytes_of(&plan.operands[DENSE]), b = bytes_of(&plan.operands[INDEXED])
    cdef uint8_t[::1] c = bytes_of(&plan.operands[INDICES])
    if plan.nanoseconds < LONG_CALL:
        drive(&plan, threads, a, b, c)
    else:
        with nogil:
            drive(&plan, threads, a, b, c)
    note_finish(plan.nanoseconds)
    del room
    return plan.fine


cdef inline Py_ssize_t count_set(const uint8_t[::1] mask, Py_ssize_t start) noexcept nogil:
    """Eight bytes at a time, each of which is 0 or 1."""
    cdef Py_ssize_t stop = min(start + MASK_BLOCK, mask.shape[0]), count = 0
    cdef const unsigned long long* words = <const unsigned long long*>&mask[start]
    cdef Py_ssize_t i
    for i in range((stop - start) // 8):
        count += words[i] * 0x0101010101010101ULL >> 56
    for i in range(stop - (stop - start) % 8, stop):
        count += mask[i]
    return count


def compress(cnp.ndarray data, cnp.ndarray chosen):
    """The elements of a clean array where a fresh mask of its shape, holding only 0 and 1, is set."""
    cdef Py_ssize_t size = cnp.PyArray_ITEMSIZE(data), length = cnp.PyArray_SIZE(data), block
    cdef Py_ssize_t blocks = ceil_div(length, MASK_BLOCK)
    cdef const uint8_t[::1] mask = borrow(cnp.PyArray_BYTES(chosen), length)
    cdef const uint8_t[::1] source = borrow(cnp.PyArray_BYTES(data), length * size)
    cdef Py_ssize_t[::1] starts = np.zeros(blocks + 1, np.intp)
    cdef int threads = max(min(team_size(0.3 * length), blocks), 1)
    for block in prange(blocks, num_threads=threads, schedule="static", nogil=True):
        starts[block + 1] = count_set(mask, block * MASK_BLOCK)
    for block in range(blocks):
        starts[block + 1] += starts[block]
    cdef cnp.ndarray result = new_array(1, &starts[blocks], NULL, code_of(data), "masked_select")
    cdef uint8_t[::1] out = borrow(cnp.PyArray_BYTES(result), starts[blocks] * size)
    for block in prange(blocks, num_threads=threads, schedule="static", nogil=True):
        if starts[block + 1] > starts[block]:
            compress_block(
                span(out, starts[block] * size, Reach(0, (starts[block + 1] - starts[block]) * size)),
                starts[block + 1] - starts[block],
                <const char*>&source[block * MASK_BLOCK * size], <const char*>&mask[block * MASK_BLOCK], size,
            )
    note_finish(0.3 * length)
    return result
