"""The contract engine's loops.

A task is a tile of columns and a run of row tiles. For each tile of depth it makes b ready once,
and sweeps the rows past it. Every worker has its own copy of b, so none waits for another. An
operand that a kernel cannot take where it lies is staged, with its conversion as a prologue; a
staged c leaves through its conversion as an epilogue, while it is still in cache.
"""

cimport numpy as cnp
from cython.parallel cimport prange
from libc.stdint cimport uint8_t

from tenprim._kernels.abi cimport Copy, Matrices, Product
from tenprim._ops.contract.plan cimport *
from tenprim._ops.fused.epilogue cimport finish_box
from tenprim._ops.staging cimport *
from tenprim._ops.tiling cimport *
from tenprim._runtime.memory cimport return_scratch, take_scratch
from tenprim._runtime.team cimport *

cdef enum:
    PACKED_TOGETHER = 16  # rows of b that are read side by side

cdef struct Workspace:
    char* buffers[MAX_OPERANDS]
    char* spare
    Py_ssize_t held  # which tiles of b the product is set up for
    Tile[GROUPS] tiles
    Product product


cdef inline void set_up(const Plan* plan, Workspace* space, uint8_t[::1] scratch, int worker) noexcept nogil:
    cdef char* at = NULL
    cdef int operand
    if plan.worker_bytes:
        at = span(scratch, worker * plan.worker_bytes, Reach(0, plan.worker_bytes))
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


cdef int pack_whole(Plan* plan, cnp.ndarray form) except -1:
    cdef const Space* groups = plan.job.groups
    cdef char* memory = take_scratch(plan.worker_bytes)
    cdef uint8_t[::1] scratch = borrow(memory, plan.worker_bytes), b = bytes_of(&plan.job.operands[B])
    cdef uint8_t[::1] target = borrow(cnp.PyArray_BYTES(form), packed_bytes(plan))
    cdef Workspace space
    cdef Py_ssize_t batch, column, depth
    with nogil:
        set_up(plan, &space, scratch, 0)
        for batch in range(plan.tiles[BATCH]):
            locate(&groups[BATCH], batch, &space.tiles[BATCH])
            for column in range(plan.tiles[COLUMNS]):
                locate(&groups[COLUMNS], column, &space.tiles[COLUMNS])
                for depth in range(plan.tiles[DEPTH]):
                    locate(&groups[DEPTH], depth, &space.tiles[DEPTH])
                    pack(plan, &space, b, packed_tile(plan, space.tiles, target), whole_panel_bytes(plan))
    return_scratch(memory)
    return 0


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


cdef void work(
    const Plan* plan, Queue* queue, int worker, Py_ssize_t phase, uint8_t[::1] c,
    const uint8_t[::1] a, const uint8_t[::1] b, const uint8_t[::1] addend, uint8_t[::1] scratch,
) noexcept nogil:
    cdef const Space* groups = plan.job.groups
    cdef Workspace space
    cdef Tile* tiles = space.tiles
    cdef Py_ssize_t runs = ceil_div(plan.tiles[ROWS], plan.run), depths = plan.tiles[DEPTH]
    cdef Py_ssize_t task, block, split, first_row, row, first, stop, depth
    cdef Ticket ticket = ticket_for(worker)
    set_up(plan, &space, scratch, worker)
    while claim(queue, &ticket, &task):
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
        for depth in range(first + phase, stop - (plan.phases - 1 - phase)):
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


cdef void drive(
    const Plan* plan, uint8_t[::1] c,
    const uint8_t[::1] a, const uint8_t[::1] b, const uint8_t[::1] addend, uint8_t[::1] scratch,
) noexcept nogil:
    cdef Queue queue
    cdef int worker, threads = plan.threads
    cdef Py_ssize_t phase
    for phase in range(plan.phases):
        deal(&queue, plan.tasks, threads, plan.nanoseconds / plan.phases)
        if threads == 1:
            work(plan, &queue, 0, phase, c, a, b, addend, scratch)
        else:
            for worker in prange(threads, num_threads=threads, schedule="static"):
                work(plan, &queue, worker, phase, c, a, b, addend, scratch)


cdef int run_plan(Plan* plan) except -1:
    cdef const Operand* operands = plan.job.operands
    cdef Py_ssize_t scratch_bytes = plan.threads * plan.worker_bytes
    cdef char* memory = take_scratch(scratch_bytes) if scratch_bytes else NULL
    cdef uint8_t[::1] scratch = borrow(memory, scratch_bytes), c = bytes_of(&operands[C])
    cdef uint8_t[::1] a = bytes_of(&operands[A]), b = bytes_of(&operands[B])
    cdef uint8_t[::1] addend = bytes_of(&operands[ADDEND if plan.job.has_addend or plan.job.masked else C])
    if plan.nanoseconds < LONG_CALL:
        drive(plan, c, a, b, addend, scratch)
    else:
        with nogil:
            drive(plan, c, a, b, addend, scratch)
    note_finish(plan.nanoseconds)
    return_scratch(memory)
    return 0
