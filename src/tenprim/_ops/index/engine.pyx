"""The index engine: moves between a dense array and places that indices choose in another.

Axes keep their C order, so updates of one place happen in the order of their indices. Threads take
slices of an axis that the indexed array has too, or else ranges of the indexed axis, so no two ever
meet in one place and the thread count cannot change a result.
"""

cimport numpy as cnp
from cpython.long cimport PyLong_FromDouble
from libc.stdint cimport int64_t
from libc.string cimport memset

from tenprim._kernels.abi.maps cimport Copy
from tenprim._kernels.abi.moves cimport Moves, MovesKernel
from tenprim._ops.shapes cimport broadcast_stride, size_of
from tenprim._ops.staging cimport (
    Box, Operand, box_address, bytes_of, copy_matrix, empty_box, extend, operand_of,
)
from tenprim._ops.tiling cimport (
    MAX_AXES, MAX_OPERANDS, Axis, Space, Tile, add_axis, ceil_div, cut_axis, cut_in_order, distance,
    first_extent, locate, merge_axes, round_up, tile_count, volume,
)
from tenprim._runtime.dtypes cimport DTYPES, UINT8, code_of
from tenprim._runtime.memory cimport new_array
from tenprim._runtime.team cimport Work, Worker, claim, run_tasks, team_size
from tenprim._runtime.tuning cimport CACHED_MOVES, INDEX_PIECE, INDEX_TILE, SPLIT_RUN

from tenprim._kernels.dtypes import ALL, real_part, unsigned
from tenprim._ops import kernels

cnp.import_array()

cdef enum:
    DENSE
    INDEXED
    INDICES
    COPIES

cdef enum:
    ERROR_SHIFT = 192  # keeps a sum and its error apart in the address bits that a processor compares

cdef MovesKernel known_kernels[<int>ACTIONS][DTYPES]

cdef struct Plan:
    MovesKernel kernel
    Space space
    Operand[4] operands
    Moves moves  # all but where they start
    Py_ssize_t ranges  # of the indexed axis
    Py_ssize_t pieces  # of a run
    Py_ssize_t targets  # with copies, one for each tile of the last axis
    bint takes_lines  # the kernel goes along the second axis too
    char* errors
    Py_ssize_t count_bytes  # for each worker
    double nanoseconds
    bint fine


cdef MovesKernel find_kernel(Action action, int code) except NULL:
    if not known_kernels[<int>action][code]:
        name, dtype = ("gather", "replace", "add", "max", "min")[<int>action], real_part(ALL[code])
        if action >= ADD and dtype == "bool":
            name = "min_uint8" if action == KEEP_SMALLER else "max_uint8"
        elif action >= ADD:
            name += "_" + (unsigned(dtype) if action == ADD else dtype)
        known_kernels[<int>action][code] = <MovesKernel><size_t>kernels.address("indexing", name)
    return known_kernels[<int>action][code]


cdef inline bint copy_slice(const Moves* moves, bint gathers) noexcept nogil:
    """For moves that all have one index, and so are a strided copy."""
    cdef int64_t index = (<const int64_t*>moves.indices)[0]
    index += moves.extent if index < 0 else 0
    cdef char* place = moves.indexed + index * moves.stride
    cdef Copy job = Copy(
        moves.dense, moves.dense_line, moves.dense_step, place, moves.indexed_line, moves.indexed_step,
        moves.lines, moves.count,
    )
    if not gathers:
        job = Copy(place, 0, moves.indexed_step, moves.dense, 0, moves.dense_step, 1, moves.count)
    if moves.low <= index < moves.high:
        copy_matrix(&job, moves.run)
    return 0 <= index < moves.extent


cdef bint gather_slice(const Moves* moves) noexcept nogil:
    return copy_slice(moves, True)


cdef bint replace_slice(const Moves* moves) noexcept nogil:
    return copy_slice(moves, False)


cdef void set_aside(void* excess, char* place, double term) noexcept with gil:
    """A term that makes a sum overflow is a whole number, so Python's integers hold it exactly."""
    (<dict>excess)[<size_t>place] = (<dict>excess).get(<size_t>place, 0) + PyLong_FromDouble(term)


cdef inline char* find(const Plan* plan, const Tile* tile, int which, Py_ssize_t copy) noexcept nogil:
    cdef Operand operand = plan.operands[<int>COPIES if copy else which]
    cdef Box box
    cdef Py_ssize_t step
    empty_box(&box)
    extend(&box, &plan.space, tile, which, &step)
    if which == INDEXED:
        box.extent[box.ndim] = plan.moves.extent
        box.stride[box.ndim] = plan.moves.stride
        box.ndim += 1
        box.offset += max(copy - 1, 0) * plan.operands[INDEXED].length
    if which != INDICES:
        operand.size = plan.moves.run
    return box_address(bytes_of(&operand), &operand, &box)


cdef inline void move_tile(Plan* plan, const Tile* tile, Moves* moves) noexcept nogil:
    cdef Py_ssize_t[MAX_AXES] position
    cdef Py_ssize_t steps
    cdef const Py_ssize_t* stride
    cdef int i
    moves.count = tile.extent[0] if plan.space.ndim else 1
    moves.lines = tile.extent[1] if plan.takes_lines else 1
    for i in range(plan.space.ndim):
        position[i] = 0
    while True:
        if moves.counts:
            memset(moves.counts + moves.low, 0, moves.high - moves.low)
        if not plan.kernel(moves):
            plan.fine = False
        for i in range(1 + plan.takes_lines, plan.space.ndim):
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
            return


cdef void work(Plan* plan, Worker* worker) noexcept nogil:
    cdef Moves moves = plan.moves
    cdef Py_ssize_t parts = plan.ranges * plan.pieces, task, part, copy = 0, start
    cdef Tile tile
    moves.counts += worker.number * plan.count_bytes
    while claim(worker, &task):
        task, part = task // parts, task % parts
        locate(&plan.space, task, &tile)
        if plan.targets > 1:
            copy = task * plan.targets // tile_count(&plan.space)
        moves.dense = find(plan, &tile, DENSE, 0)
        moves.indices = find(plan, &tile, INDICES, 0)
        moves.indexed = find(plan, &tile, INDEXED, copy)
        if plan.errors:
            moves.errors = plan.errors - plan.operands[INDEXED].start
            if copy:
                moves.errors = plan.errors + plan.operands[INDEXED].length - plan.operands[COPIES].start
        if plan.ranges > 1:
            moves.low = moves.extent * part // plan.ranges
            moves.high = moves.extent * (part + 1) // plan.ranges
        elif plan.pieces > 1:
            start = part * INDEX_PIECE
            moves.run = INDEX_PIECE if part + 1 < plan.pieces else plan.moves.run - start
            moves.dense += start
            moves.indexed += start
        move_tile(plan, &tile, &moves)


cdef void lay_out(Plan* plan, const Indexing* indexing, cnp.ndarray dense) noexcept:
    """List the axes, all but the run of elements that each index moves as one."""
    cdef Py_ssize_t[MAX_OPERANDS] strides = [0, 0, 0, 0]
    cdef Space* space = &plan.space
    cdef const Py_ssize_t* first = &space.axes[0].stride[0]
    cdef int missing = indexing.shape.ndim - cnp.PyArray_NDIM(dense), axis
    cdef Py_ssize_t run = cnp.PyArray_ITEMSIZE(dense)
    space.ndim = 0
    for axis in range(indexing.shape.ndim - 1, -1, -1):
        strides[DENSE] = broadcast_stride(dense, axis - missing)
        strides[INDEXED] = indexing.indexed_strides[axis]
        strides[INDICES] = indexing.index_strides[axis]
        add_axis(space, indexing.shape.extent[axis], strides)
    merge_axes(space)
    if space.ndim and first[DENSE] == first[INDEXED] == run and not first[INDICES]:
        run *= space.axes[0].extent
        space.ndim -= 1
        for axis in range(space.ndim):
            space.axes[axis] = space.axes[axis + 1]
    for axis in range(space.ndim, 2):
        space.axes[axis].stride[:] = [0, 0, 0, 0]
    plan.moves = Moves(
        1, run, NULL, first[DENSE], NULL, first[INDEXED], NULL, first[INDICES], indexing.stride,
        indexing.extent, 1, space.axes[1].stride[DENSE], space.axes[1].stride[INDEXED],
        0, indexing.extent, 0, NULL, set_aside, NULL,
    )
    plan.nanoseconds = volume(space) * (0.4 + run / (30.0 if volume(space) * run > CACHED_MOVES else 70.0))
    plan.pieces = max(run // INDEX_PIECE, 1)
    plan.ranges = plan.targets = 1
    plan.takes_lines = False
    plan.errors = NULL
    plan.count_bytes = 0
    plan.fine = True


cdef void share_scatter(Plan* plan, Py_ssize_t threads) noexcept nogil:
    cdef Axis* axis
    cdef int i
    for i in range(plan.space.ndim - 1, -1, -1):
        axis = &plan.space.axes[i]
        if threads > 1 and axis.stride[INDEXED] and (
            min(axis.extent, threads) * SPLIT_RUN <= axis.extent * distance(axis.stride[INDEXED])
        ):
            cut_axis(axis, ceil_div(axis.extent, threads if i == 0 else 8 * threads), 1)
            threads = ceil_div(threads, axis.tiles)
    if plan.pieces == 1:
        plan.ranges = min(threads, plan.moves.extent)


cdef cnp.ndarray make_room_for_errors(Plan* plan, Py_ssize_t terms, int threads):
    """For a long sum of floats. Updates are counted if one call of the kernel makes all those of a place."""
    cdef bint counted = plan.moves.run >= 32 and plan.moves.indexed_step == 0
    cdef Py_ssize_t length = plan.targets * plan.operands[INDEXED].length
    counted &= first_extent(&plan.space) == terms and plan.moves.extent <= 16 * terms
    plan.count_bytes = round_up(plan.moves.extent, 128) * counted
    cdef Py_ssize_t size = ERROR_SHIFT + length + threads * plan.count_bytes
    cdef cnp.ndarray room = new_array(1, &size, NULL, UINT8, "scatter")
    memset(cnp.PyArray_DATA(room), 0, 0 if counted else size)
    plan.errors = cnp.PyArray_BYTES(room) + ERROR_SHIFT
    if counted:
        plan.moves.counts = <unsigned char*>plan.errors + length
    return room


cdef bint move(
    Action action, const Indexing* indexing, cnp.ndarray dense, cnp.ndarray indexed, cnp.ndarray indices,
    cnp.ndarray copies, dict excess,
) except -1:
    """Returns False if an index was out of range. `dense` broadcasts to the indexing's shape.

    `copies` is None, or a stack of arrays like a clean `indexed`, which then share the indices with it.
    A sum of floats leaves out any term that would make it overflow, and adds that to `excess`, by address.
    """
    cdef Plan plan
    cdef Axis* last
    if size_of(&indexing.shape) == 0 or indexing.extent == 0:
        return size_of(&indexing.shape) == 0
    lay_out(&plan, indexing, dense)
    plan.kernel = find_kernel(action, code_of(dense))
    if action <= REPLACE and not plan.moves.index_step and plan.moves.run == cnp.PyArray_ITEMSIZE(dense):
        plan.kernel = gather_slice if action == GATHER else replace_slice
    plan.moves.excess = <void*>excess
    plan.operands[DENSE] = operand_of(dense, NULL)
    plan.operands[INDEXED] = operand_of(indexed, NULL)
    plan.operands[INDICES] = operand_of(indices, NULL)
    plan.operands[COPIES] = plan.operands[INDEXED]
    if copies is not None and plan.space.ndim and not plan.space.axes[plan.space.ndim - 1].stride[INDEXED]:
        plan.operands[COPIES] = operand_of(copies, NULL)
        last = &plan.space.axes[plan.space.ndim - 1]
        cut_axis(last, ceil_div(last.extent, cnp.PyArray_DIM(copies, 0) + 1), 1)
        plan.targets = last.tiles
    cdef int threads = team_size(plan.nanoseconds)
    if action == GATHER:
        plan.takes_lines = plan.space.ndim > 1 and not plan.space.axes[1].stride[INDICES]
        if threads > 1:
            cut_in_order(&plan.space, max(INDEX_TILE // plan.moves.run, 1), 16)
    elif threads > 1:
        share_scatter(&plan, ceil_div(threads, plan.targets))
    cdef Py_ssize_t tasks = tile_count(&plan.space) * plan.ranges * plan.pieces
    threads = min(threads, tasks)
    room = None
    if keeps_errors(action, indexing, code_of(dense)):
        room = make_room_for_errors(&plan, indexing.terms, threads)
    run_tasks(<Work>work, &plan, tasks, threads, plan.nanoseconds, 0)
    del room
    return plan.fine
