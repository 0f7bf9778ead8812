"""The contract engine's loops.

A task is a tile of columns and a run of row tiles. For each tile of depth it makes b ready once,
and sweeps the rows past it. Every worker has its own copy of b, so none waits for another. An
operand that a kernel cannot take where it lies is staged, with its conversion as a prologue; a
staged c leaves through its conversion as an epilogue, while it is still in cache.
"""

cimport numpy as cnp
from libc.stdint cimport uint8_t

from tenprim._kernels.abi.maps cimport Copy
from tenprim._kernels.abi.products cimport Matrices, Product
from tenprim._ops.contract.plan cimport (
    ADDEND, BATCH, COLUMNS, DEPTH, GROUPS, ROWS, A, B, C, ContractJob, describe, panel_bytes,
)
from tenprim._ops.fused.epilogue cimport finish_box
from tenprim._ops.staging cimport (
    Box, Operand, box_address, bytes_of, copy_matrix, is_plain, stage, unstage, vector_bytes,
)
from tenprim._ops.tiling cimport (
    MAX_OPERANDS, Reach, Space, Tile, borrow, ceil_div, locate, round_up, span, volume,
)
from tenprim._runtime.team cimport Lead, Team, Work, Worker, claim, run_rounds, run_tasks, share
from tenprim._runtime.tuning cimport PACKED_TOGETHER

cdef struct Workspace:
    char* buffers[MAX_OPERANDS]
    char* spare
    Py_ssize_t held  # which tiles of b the product is set up for
    Tile[GROUPS] tiles
    Product product

cdef struct Phase:
    const Plan* plan
    Py_ssize_t number

cdef struct Packing:
    const Plan* plan
    char* form


cdef inline void set_up(const Plan* plan, Workspace* space, char* at) noexcept nogil:
    cdef int operand
    for operand in range(MAX_OPERANDS):
        space.buffers[operand] = at
        at += plan.buffer_bytes[operand] * (plan.run if operand == C else 1)
    space.spare = at
    space.held = -1


cdef inline Matrices dense(
    const Plan* plan, int operand, const Tile* tiles, char* buffer
) noexcept nogil:
    """The strides of a box that `describe` gave, once it is in a buffer."""
    cdef Py_ssize_t size = 1 if operand == ADDEND and plan.job.masked else plan.job.size
    cdef Py_ssize_t rows = tiles[DEPTH if operand == B else ROWS].size
    cdef Py_ssize_t columns = tiles[DEPTH if operand == A else COLUMNS].size
    if plan.batch_first:
        return Matrices(buffer, columns * tiles[BATCH].size * size, tiles[BATCH].size * size, size)
    if operand == B and plan.by_dots:
        return Matrices(buffer, size, rows * size, rows * columns * size)
    return Matrices(buffer, columns * size, size, rows * columns * size)


cdef inline Matrices fetch(
    const Plan* plan, Workspace* space, int operand, const uint8_t[::1] view, bint any_strides, char* buffer
) noexcept nogil:
    """An input's tile as matrices: where it lies if that will do, else staged in `buffer`."""
    cdef const Operand* source = &plan.job.operands[operand]
    cdef Box box
    cdef Matrices matrices
    cdef bint even = describe(plan, operand, space.tiles, &box, &matrices)
    matrices.data = box_address(view, source, &box)
    if plan.direct[operand] or (any_strides and even and is_plain(source)):
        return matrices
    stage(&box, matrices.data, source, buffer, space.spare)
    return dense(plan, operand, space.tiles, buffer)


cdef inline Py_ssize_t panel_pitch(const Plan* plan) noexcept nogil:
    """Bytes in a packed row of a panel."""
    cdef Py_ssize_t width = volume(&plan.job.groups[COLUMNS]) * plan.job.size
    return min(panel_bytes, round_up(width, vector_bytes))


cdef void pack(
    const Plan* plan, Workspace* space, const uint8_t[::1] b, char* panels, Py_ssize_t panel_stride
) noexcept nogil:
    """Copy a tile of b into panels of columns, each of which the micro-kernel reads in order."""
    cdef Matrices tile = fetch(plan, space, B, b, True, space.buffers[ADDEND])
    cdef Py_ssize_t size = plan.job.size, across = panel_bytes // size, pitch = panel_pitch(plan)
    cdef Py_ssize_t depth = space.tiles[DEPTH].size, width = space.tiles[COLUMNS].size
    cdef Py_ssize_t together = PACKED_TOGETHER if tile.column == size else depth, row = 0, panel
    cdef Copy job
    while row < depth:
        for panel in range(ceil_div(width, across)):
            job = Copy(
                panels + panel * panel_stride + row * pitch, pitch, size,
                tile.data + row * tile.row + panel * across * tile.column, tile.row, tile.column,
                min(together, depth - row), min(across, width - panel * across),
            )
            copy_matrix(&job, size)
        row += together


cdef inline Py_ssize_t whole_panel_bytes(const Plan* plan) noexcept nogil:
    return volume(&plan.job.groups[DEPTH]) * panel_pitch(plan)


cdef inline Py_ssize_t panels_in(const Plan* plan, Py_ssize_t columns) noexcept nogil:
    return ceil_div(columns * plan.job.size, panel_bytes)


cdef Py_ssize_t packed_bytes(const Plan* plan) noexcept nogil:
    """The size of b's packed form, in which each panel runs through the whole depth."""
    cdef const Space* groups = plan.job.groups
    cdef Py_ssize_t panels = volume(&groups[BATCH]) * panels_in(plan, volume(&groups[COLUMNS]))
    return panels * whole_panel_bytes(plan)


cdef inline char* packed_tile(const Plan* plan, const Tile* tiles, const uint8_t[::1] form) noexcept nogil:
    cdef Py_ssize_t stride = whole_panel_bytes(plan), pitch = panel_pitch(plan)
    cdef Py_ssize_t panel = tiles[BATCH].start * panels_in(plan, volume(&plan.job.groups[COLUMNS]))
    panel += panels_in(plan, tiles[COLUMNS].start)
    cdef Py_ssize_t length = (panels_in(plan, tiles[COLUMNS].size) - 1) * stride
    length += tiles[DEPTH].size * pitch
    return span(form, panel * stride + tiles[DEPTH].start * pitch, Reach(0, length))


cdef void pack_tiles(const Packing* packing, Worker* worker) noexcept nogil:
    cdef const Plan* plan = packing.plan
    cdef uint8_t[::1] b = bytes_of(&plan.job.operands[B]), form = borrow(packing.form, packed_bytes(plan))
    cdef Workspace space
    cdef Py_ssize_t task
    cdef int group
    set_up(plan, &space, worker.scratch)
    while claim(worker, &task):
        for group in range(DEPTH, -1, -1):
            if group != ROWS:
                locate(&plan.job.groups[group], task % plan.tiles[group], &space.tiles[group])
                task //= plan.tiles[group]
        pack(plan, &space, b, packed_tile(plan, space.tiles, form), whole_panel_bytes(plan))


cdef int pack_whole(Plan* plan, cnp.ndarray form) except -1:
    cdef Packing packing = Packing(plan, cnp.PyArray_BYTES(form))
    cdef Py_ssize_t tasks = plan.tiles[BATCH] * plan.tiles[COLUMNS] * plan.tiles[DEPTH]
    return run_tasks(
        <Work>pack_tiles, &packing, tasks, plan.threads, packed_bytes(plan) / 10.0, plan.worker_bytes
    )


cdef inline void prepare_b(const Plan* plan, Workspace* space, const uint8_t[::1] b) noexcept nogil:
    cdef Product* product = &space.product
    if not plan.in_panels:
        product.b = fetch(plan, space, B, b, False, space.buffers[B])
        product.b_panel = panel_bytes
        return
    product.b = Matrices(space.buffers[B], panel_pitch(plan), plan.job.size, 0)
    if plan.prepacked:
        product.b.data = packed_tile(plan, space.tiles, b)
        product.b_panel = whole_panel_bytes(plan)
    else:
        product.b_panel = space.tiles[DEPTH].size * product.b.row
        pack(plan, space, b, product.b.data, product.b_panel)


cdef bint take_mask(const Plan* plan, Workspace* space, const uint8_t[::1] view) noexcept nogil:
    """Whether the mask picks any cell of the tile."""
    cdef Product* product = &space.product
    cdef Matrices mask = fetch(plan, space, ADDEND, view, False, space.buffers[ADDEND])
    cdef Py_ssize_t batch, row, column
    if plan.job.sparse:
        product.mask = mask
        return True
    for batch in range(product.batch):
        for row in range(product.rows):
            for column in range(product.columns):
                if mask.data[batch * mask.batch + row * mask.row + column]:
                    return True
    return False


cdef inline void multiply_rows(
    const Plan* plan, Workspace* space, Py_ssize_t split, char* held_c, bint first, bint last,
    uint8_t[::1] c, const uint8_t[::1] a, const uint8_t[::1] addend,
) noexcept nogil:
    """One tile of rows, at one tile of depth."""
    cdef const ContractJob* job = plan.job
    cdef Product* product = &space.product
    cdef Box box
    product.rows = space.tiles[ROWS].size
    product.mask.data = NULL
    if job.masked and not take_mask(plan, space, addend):
        return
    describe(plan, C, space.tiles, &box, &product.c)
    box.offset += split * plan.split_stride
    cdef char* target = box_address(c, &job.operands[C], &box)
    product.c.data = target
    if not plan.direct[C]:
        product.c = dense(plan, C, space.tiles, held_c)
    product.addend = product.c
    if first and job.has_addend and split == 0:
        product.addend = fetch(plan, space, ADDEND, addend, False, held_c)
    elif first:
        product.addend.data = NULL
    product.a = fetch(plan, space, A, a, False, space.buffers[A])
    (job.lanes if plan.by_lanes else job.dots if plan.by_dots else job.tiles)(product)
    if last and not plan.direct[C]:
        unstage(&box, target, &job.operands[C], held_c, space.spare)
    if last and job.finishes:
        finish_box(job.finishes, &box, target)


cdef void work(const Phase* phase, Worker* worker) noexcept nogil:
    cdef const Plan* plan = phase.plan
    cdef const Operand* operands = plan.job.operands
    cdef uint8_t[::1] a = bytes_of(&operands[A]), b = bytes_of(&operands[B]), c = bytes_of(&operands[C])
    cdef uint8_t[::1] addend = bytes_of(&operands[ADDEND if plan.job.has_addend or plan.job.masked else C])
    cdef const Space* groups = plan.job.groups
    cdef Workspace space
    cdef Tile* tiles = space.tiles
    cdef Py_ssize_t runs = ceil_div(plan.tiles[ROWS], plan.run), depths = plan.tiles[DEPTH]
    cdef Py_ssize_t task, block, split, first_row, row, first, stop, depth
    set_up(plan, &space, worker.scratch)
    while claim(worker, &task):
        block = task // runs
        first_row = task % runs * plan.run
        locate(&groups[COLUMNS], block % plan.tiles[COLUMNS], &tiles[COLUMNS])
        split = block // plan.tiles[COLUMNS]
        locate(&groups[BATCH], split % plan.tiles[BATCH], &tiles[BATCH])
        split //= plan.tiles[BATCH]
        first = depths * split // plan.splits
        stop = depths * (split + 1) // plan.splits
        space.product.batch = tiles[BATCH].size
        space.product.columns = tiles[COLUMNS].size
        for depth in range(first + phase.number, stop - (plan.phases - 1 - phase.number)):
            locate(&groups[DEPTH], depth, &tiles[DEPTH])
            space.product.depth = tiles[DEPTH].size
            if space.held != block * depths + depth:
                space.held = block * depths + depth
                prepare_b(plan, &space, b)
            for row in range(first_row, min(first_row + plan.run, plan.tiles[ROWS])):
                locate(&groups[ROWS], row, &tiles[ROWS])
                multiply_rows(
                    plan, &space, split,
                    space.buffers[C] + (row - first_row) * plan.buffer_bytes[C],
                    depth == first, depth == stop - 1, c, a, addend,
                )


cdef void lead(const Plan* plan, const Team* team) noexcept nogil:
    cdef Phase phase = Phase(plan, 0)
    while phase.number < plan.phases:
        share(team, <Work>work, &phase, plan.tasks, plan.nanoseconds / plan.phases)
        phase.number += 1


cdef int run_plan(Plan* plan) except -1:
    return run_rounds(<Lead>lead, plan, plan.threads, plan.nanoseconds, plan.worker_bytes, 0)
