"""How a contraction is cut up, and which operands are copied on the way.

Whatever changes the order of a sum (the kernel, the depth's tiles and its splits) is decided from
the shapes and layouts alone. The thread count only moves the borders between tasks.
"""

from libc.stdlib cimport labs

from tenprim._kernels.abi.products cimport TILE_ROWS
from tenprim._ops.staging cimport is_plain, vector_bytes
from tenprim._ops.tiling cimport (
    add_axis, ceil_div, cut_in_order, first_extent, locate, merge_axes, round_up, sort_axes, tile_count,
    tile_volume, volume,
)
from tenprim._runtime.team cimport team_size
from tenprim._runtime.tuning cimport (
    BOOL_CELLS, BOOL_DEPTH, DOT_DEPTH, HELD_C, LANEWISE_DEPTH, LANEWISE_OUTPUTS, LONGEST_CHAIN, MOST_SPLITS,
    NEAR, PACKING_ROWS, PHASE_NANOSECONDS, SMALL_BOOLS, SPLIT_BYTES, SPLIT_NANOSECONDS, SPLIT_OUTPUTS,
    STREAMS, WIDEST_TILE,
)

from tenprim._ops import kernels
from tenprim._runtime.tuning import PACKED_B, TILE_DEPTH

cdef Py_ssize_t tile_depth = TILE_DEPTH[kernels.VECTOR_BYTES], packed_b = PACKED_B[kernels.VECTOR_BYTES]
panel_bytes = kernels.module("products").PANEL_BYTES

cdef enum:
    FEW_ROWS = 2 * TILE_ROWS  # too few to pay for packing b


cdef void swap_sides(ContractJob* job, Plan* plan) noexcept nogil:
    """Compute the transpose of c instead, as b.T @ a.T."""
    cdef Space* rows = &job.groups[ROWS]
    cdef Space* columns = &job.groups[COLUMNS]
    cdef Py_ssize_t* stride
    cdef int group, i
    for i in range(max(rows.ndim, columns.ndim)):
        rows.axes[i], columns.axes[i] = columns.axes[i], rows.axes[i]
    rows.ndim, columns.ndim = columns.ndim, rows.ndim
    for group in range(GROUPS):
        for i in range(job.groups[group].ndim):
            stride = job.groups[group].axes[i].stride
            stride[A], stride[B] = stride[B], stride[A]
    job.operands[A], job.operands[B] = job.operands[B], job.operands[A]
    job.constant[A], job.constant[B] = job.constant[B], job.constant[A]
    plan.swapped = not plan.swapped


cdef inline double copy_cycles(const ContractJob* job, int operand, int group) noexcept nogil:
    """Per element, to make an operand contiguous along a group."""
    cdef const Space* space = &job.groups[group]
    cdef int i
    for i in range(space.ndim):
        if space.axes[i].stride[operand] == job.operands[operand].size:
            # Short runs are copied, a run at a time.
            return 0 if space.ndim == 1 or space.axes[i].extent >= 32 else 2.0 / space.axes[i].extent
    return 0.08 * job.size if space.ndim and job.operands[operand].size else 0


cdef double cycles(const ContractJob* job, bint by_dots, bint swapped) noexcept nogil:
    """A rough time for one matrix product."""
    cdef int rows = COLUMNS if swapped else ROWS, columns = ROWS + COLUMNS - rows
    cdef int a = B if swapped else A, b = A + B - a
    cdef double m = volume(&job.groups[rows]), n = volume(&job.groups[columns])
    cdef double k = volume(&job.groups[DEPTH]), vectors, total
    if by_dots:
        vectors = ceil_div(<Py_ssize_t>k * job.size, vector_bytes)
        total = m * n * (0.75 * job.parts * vectors + 6) + n * k * copy_cycles(job, b, DEPTH)
        return total + m * k * copy_cycles(job, a, DEPTH) + (m * n * k if n > 16 else 0)
    vectors = ceil_div(<Py_ssize_t>n * job.size, vector_bytes)
    total = k * max(0.5 * m * job.parts * max(vectors, 1.3), vectors, 4.0 if k > 8 else 0.5)
    total += m * (vectors + n * copy_cycles(job, C, columns))
    if m * k * job.size > NEAR:
        total += m * k * copy_cycles(job, a, DEPTH)
    if not job.constant[b]:
        total += n * k * (copy_cycles(job, b, columns) + (0.02 * job.size if m > FEW_ROWS else 0))
    return total


cdef int best_option(const ContractJob* job, double* best) noexcept nogil:
    """Bit 0 says to swap the sides, and bit 1 to use dot products."""
    cdef double time
    cdef int option, choice = -1
    for option in range(2 * job.sparse, 4):
        time = cycles(job, option & 2, option & 1)
        if job.sparse:
            time = copy_cycles(job, ADDEND, ROWS if option & 1 else COLUMNS)
        if choice < 0 or time < 0.95 * best[0]:
            best[0] = time
            choice = option
    return choice


cdef bint prefers_swap(ContractJob* job) noexcept nogil:
    """Whether a c that may have any layout had better run along the rows. Its strides must be 0."""
    cdef double unused
    job.operands[C].size = 0
    return best_option(job, &unused) & 1


cdef bint runs_in_lanes(const ContractJob* job, int group) noexcept nogil:
    """Whether a long axis of a group is contiguous in every operand that has it, and all are plain."""
    cdef const Space* space = &job.groups[group]
    cdef int count = ADDEND + job.has_addend, operand, i
    for i in range(0 if job.masked else space.ndim):
        for operand in range(count):
            if not is_plain(&job.operands[operand]) or space.axes[i].stride[operand] != (
                job.size if operand != A or group == BATCH else 0
            ):
                break
        else:
            return space.axes[i].extent * job.size >= vector_bytes
    return False


cdef Py_ssize_t cut_lanewise(Plan* plan) noexcept nogil:
    """A tile has only the first axis of each group, so that its strides are even. Returns its width."""
    cdef Space* groups = plan.job.groups
    cdef Py_ssize_t size = plan.job.size, most
    cdef int group
    for group in range(GROUPS):
        most = LANEWISE_DEPTH if group == DEPTH else LANEWISE_OUTPUTS
        if group == BATCH:
            most = 4096 // size if volume(&groups[ROWS]) * volume(&groups[COLUMNS]) == 1 else 512 // size
        cut(&groups[group], most, 16, 1)
    return tile_volume(&groups[COLUMNS])


cdef void choose_kernel(ContractJob* job, Plan* plan) noexcept nogil:
    cdef double best
    cdef int choice = best_option(job, &best)
    cdef Space* groups = job.groups
    plan.by_lanes = volume(&groups[ROWS]) * volume(&groups[COLUMNS]) <= LANEWISE_OUTPUTS and (
        runs_in_lanes(job, BATCH)
    )
    if plan.by_lanes:
        choice, best = 0, 0
    plan.by_dots = choice & 2
    if choice & 1:
        swap_sides(job, plan)
    cdef double m = volume(&job.groups[ROWS]), n = volume(&job.groups[COLUMNS])
    cdef double moved = ((m + n) * volume(&job.groups[DEPTH]) + m * n) * job.size
    plan.nanoseconds = volume(&job.groups[BATCH]) * max(best / 3.5, moved / (25 if job.sparse else 100))
    # A vector times a wide matrix is a batch of dot products that share that vector.
    if m == 1 and n * job.size > panel_bytes and groups[COLUMNS].ndim == 1 and not (
        plan.by_dots or plan.by_lanes or job.constant[B]
    ) and runs_in_lanes(job, COLUMNS):
        plan.by_lanes = True
        add_axis(&groups[BATCH], groups[COLUMNS].axes[0].extent, groups[COLUMNS].axes[0].stride)
        groups[COLUMNS].ndim = 0


cdef inline Py_ssize_t cut(
    Space* space, Py_ssize_t most, Py_ssize_t multiple, Py_ssize_t enough
) noexcept nogil:
    """Cut a group. A first axis that is long enough has tiles to itself, which need no copying."""
    if first_extent(space) >= enough:
        most = min(most, first_extent(space))
    return cut_in_order(space, max(most, 1), multiple)


cdef void choose_splits(Plan* plan) noexcept nogil:
    """Split the depth, to share out a few long sums, and so that rounding errors do not pile up."""
    cdef const Space* groups = plan.job.groups
    cdef Py_ssize_t m = volume(&groups[ROWS]), n = volume(&groups[COLUMNS]), depth_tiles = plan.tiles[DEPTH]
    cdef Py_ssize_t outputs = volume(&groups[BATCH]) * m * n
    cdef Py_ssize_t stride = round_up(outputs * plan.job.size, 64)
    # The partial sums may take an eighth of the room of the smaller operand.
    cdef double most = min(depth_tiles // LONGEST_CHAIN, volume(&groups[DEPTH]) // 8 // max(m, n))
    if outputs <= SPLIT_OUTPUTS and not plan.job.masked:
        most = max(most, min(plan.nanoseconds / SPLIT_NANOSECONDS, depth_tiles, SPLIT_BYTES // stride))
    plan.splits = 1
    while 2 * plan.splits <= min(most, MOST_SPLITS):
        plan.splits *= 2
    plan.split_stride = stride if plan.splits > 1 else 0


cdef void choose_phases(Plan* plan) noexcept nogil:
    """If c can hold its own running sums, the team takes each tile of a long depth together."""
    plan.phases = plan.run = 1
    if plan.splits == 1 and plan.nanoseconds > PHASE_NANOSECONDS * plan.threads * plan.tiles[DEPTH]:
        choose_buffers(plan)
        if plan.direct[C]:
            plan.phases = plan.tiles[DEPTH]


cdef void share_out(Plan* plan, Py_ssize_t width, Py_ssize_t multiple) noexcept nogil:
    """Choose the tiles of columns and the run of row tiles that let the team finish soonest."""
    cdef Space* columns = &plan.job.groups[COLUMNS]
    cdef Py_ssize_t others = plan.splits * plan.tiles[BATCH], row_tiles = plan.tiles[ROWS]
    cdef Py_ssize_t height = tile_volume(&plan.job.groups[ROWS]), best_width = width, runs, run
    cdef double best = 0, time
    # With one tile of depth to a task, a worker keeps b from task to task, so tasks can be small.
    if plan.tiles[DEPTH] > plan.splits * plan.phases:
        plan.run = min(max(HELD_C // (height * width * plan.job.size), 1), row_tiles)
    cdef Py_ssize_t fewest = ceil_div(row_tiles, plan.run)
    if plan.threads > 1 and others * tile_count(columns) * fewest < 16 * plan.threads:
        for _ in range(8):
            width = cut(columns, width, multiple, multiple)
            for runs in range(fewest, min(row_tiles, fewest + 2 * plan.threads) + 1):
                run = ceil_div(row_tiles, runs)
                time = ceil_div(others * tile_count(columns) * ceil_div(row_tiles, run), plan.threads)
                time *= (run * height + PACKING_ROWS) * (width + 0.125 * multiple)
                if best == 0 or time < best:
                    best = time
                    best_width = width
                    plan.run = run
            if width <= multiple:
                break
            width = min(width - multiple, round_up(3 * width // 4, multiple))
        cut(columns, best_width, multiple, multiple)
    plan.tiles[COLUMNS] = tile_count(columns)
    plan.tasks = others * plan.tiles[COLUMNS] * ceil_div(row_tiles, plan.run)


cdef Py_ssize_t cut_blocks(Plan* plan) noexcept nogil:
    """Returns the width of a tile."""
    cdef const ContractJob* job = plan.job
    cdef Space* groups = plan.job.groups
    cdef Py_ssize_t size = job.size, panel = panel_bytes // size, depth, width, height
    cdef Py_ssize_t m = volume(&groups[ROWS]), n = volume(&groups[COLUMNS])
    if plan.by_dots:
        # A tile of a lone dot product must be long, or finding it would cost more than copying it.
        depth = cut(&groups[DEPTH], DOT_DEPTH // size, 64, 64 if m * n > 1 else 2048)
        width = cut(&groups[COLUMNS], packed_b // 2 // (depth * size) if job.sparse else 16, 2, 16)
    elif m <= FEW_ROWS and not job.constant[B]:
        # b is read once, where it lies, so a tile is as few rows as keep the prefetchers happy.
        depth = min(max(NEAR // (n * size), <Py_ssize_t>STREAMS), tile_depth // size)
        if copy_cycles(job, B, COLUMNS):
            depth = 512 // size
        depth = cut(&groups[DEPTH], depth, 4, 16)
        width = cut(&groups[COLUMNS], min(WIDEST_TILE, 4 * NEAR // depth) // size, panel, panel)
    else:
        depth = cut(&groups[DEPTH], tile_depth * job.parts // size, 16, 64)
        width = cut(&groups[COLUMNS], min(WIDEST_TILE, packed_b // depth) // size, panel, panel)
    height = cut(&groups[ROWS], max(NEAR // (max(depth, width) * size), 24), 12, 24)
    cut(&groups[BATCH], NEAR // (max(height * max(depth, width), depth * width) * size), 1, 8)
    return width


cdef void cut_bools(Plan* plan) noexcept nogil:
    """Unless a or b must be staged, a tile takes all the depth, so that the kernel can leave most unread.

    The order of a sum of bools does not matter, so the depth is split to suit the thread count.
    """
    cdef const ContractJob* job = plan.job
    cdef Space* groups = plan.job.groups
    cdef Py_ssize_t m = volume(&groups[ROWS]), n = volume(&groups[COLUMNS]), k = volume(&groups[DEPTH])
    cdef Py_ssize_t batches = volume(&groups[BATCH])
    # Small tiles that leave a long depth unread beat large ones that copy it.
    cdef Py_ssize_t enough = 1 if first_extent(&groups[DEPTH]) >= 4 * BOOL_DEPTH else 32
    cdef bint in_place = is_plain(&job.operands[A]) and is_plain(&job.operands[B])
    cdef int group
    plan.batch_first = batches >= 32 and m * n > 1 and max(m, n, k) <= SMALL_BOOLS and not job.masked
    in_place &= not plan.batch_first
    for group in range(GROUPS):
        in_place &= groups[group].ndim <= 1 or (
            first_extent(&groups[group]) >= (BOOL_DEPTH if group == DEPTH else enough)
        )
    cdef Py_ssize_t side = 1024 if in_place else 128
    cdef Py_ssize_t width = cut(&groups[COLUMNS], min(BOOL_CELLS // min(m, 32 + k, 128), side), 32, enough)
    cdef Py_ssize_t height = cut(&groups[ROWS], min(BOOL_CELLS // width, side), 32, enough)
    cdef Py_ssize_t lines = 4 * side if in_place else 2 * BOOL_CELLS // min(k, <Py_ssize_t>BOOL_DEPTH)
    cut(&groups[BATCH], min(BOOL_CELLS // (height * width), lines // (height + width)), 32, enough)
    # As if no cell had a match. A few lines may take as long to pack as a block of them.
    cdef double per_word = max(m + n, min(4 * m * n, 32)) + 0.025 * m * n
    plan.nanoseconds = batches * (min(3 * (m + n), 80) + 0.2 * m * n + per_word * (k // 32))
    plan.threads = team_size(plan.nanoseconds)
    plan.tasks = tile_count(&groups[BATCH]) * tile_count(&groups[ROWS]) * tile_count(&groups[COLUMNS])
    plan.splits = 1 if job.masked else max(min(plan.threads // plan.tasks, k // BOOL_DEPTH), 1)
    cut(&groups[DEPTH], ceil_div(k, plan.splits) if in_place else BOOL_DEPTH, 1, BOOL_DEPTH)
    for group in range(GROUPS):
        plan.tiles[group] = tile_count(&groups[group])
    plan.splits = min(plan.splits, plan.tiles[DEPTH])
    plan.split_stride = round_up(batches * m * n, 64) if plan.splits > 1 else 0
    plan.tasks *= plan.splits
    plan.phases = plan.run = 1


cdef void choose_tiles(ContractJob* job, Plan* plan) noexcept nogil:
    cdef Space* groups = job.groups
    cdef int group
    plan.job = job
    plan.by_dots = plan.by_lanes = plan.batch_first = plan.swapped = False
    if not of_bools(job):
        choose_kernel(job, plan)
    for group in range(GROUPS):
        sort_axes(&groups[group], A if group == DEPTH else C)
        merge_axes(&groups[group])
    if of_bools(job):
        cut_bools(plan)
        return
    cdef Py_ssize_t width = cut_lanewise(plan) if plan.by_lanes else cut_blocks(plan)
    for group in range(GROUPS):
        plan.tiles[group] = tile_count(&groups[group])

    choose_splits(plan)
    plan.threads = team_size(plan.nanoseconds)
    cdef Py_ssize_t shares = plan.threads // plan.splits
    if plan.by_lanes and plan.tiles[BATCH] < shares:
        cut(&groups[BATCH], round_up(ceil_div(volume(&groups[BATCH]), shares), 16), 16, 1)
        plan.tiles[BATCH] = tile_count(&groups[BATCH])
    choose_phases(plan)
    share_out(plan, width, width if plan.by_dots or plan.by_lanes else panel_bytes // job.size)
    plan.threads = min(plan.threads, plan.tasks)


cdef inline bint stays_near(Py_ssize_t depth, Py_ssize_t stride, bint rows_adjacent) noexcept nogil:
    """Whether a band of a, read at this stride, stays in L1. Its lines must not crowd into few sets."""
    return depth * labs(stride) <= NEAR or (rows_adjacent and depth * 128 <= NEAR and stride % 1024 != 0)


cdef void choose_buffers(Plan* plan) noexcept nogil:
    """The first tiles are the largest, so what holds for them holds for all."""
    cdef const ContractJob* job = plan.job
    cdef Tile[GROUPS] tiles
    cdef Box box
    cdef Matrices view
    cdef int operand, group
    cdef Py_ssize_t size = job.size, elements
    cdef bint usable
    for group in range(GROUPS):
        locate(&job.groups[group], 0, &tiles[group])
    cdef Py_ssize_t depth = tiles[DEPTH].size, width = tiles[COLUMNS].size
    cdef bint many_rows = volume(&job.groups[ROWS]) > FEW_ROWS
    plan.spare_bytes = plan.worker_bytes = 0
    plan.prepacked = plan.in_panels = False
    if plan.by_lanes:
        plan.direct[:] = [True, True, True, True]
        plan.buffer_bytes[:] = [0, 0, 0, 0]
        return

    for operand in range(MAX_OPERANDS):
        plan.buffer_bytes[operand] = 0
        if operand == ADDEND and not (job.has_addend or job.masked):
            break
        usable = describe(plan, operand, tiles, &box, &view) and is_plain(&job.operands[operand])
        if operand == ADDEND and job.masked:
            plan.direct[operand] = usable and (view.column == 1 or width == 1)
        elif of_bools(job):
            plan.direct[operand] = usable and (
                not plan.batch_first or view.batch == 1 or operand == A and view.column == 1
                or operand == B and view.row == 1
            )
        elif operand == A:
            plan.direct[operand] = usable and (
                view.column == size or depth == 1
                or not plan.by_dots and stays_near(depth, view.column, view.row == size)
            )
        elif plan.by_dots:
            plan.direct[operand] = usable and (operand != B or view.row == size or depth == 1)
        else:
            plan.direct[operand] = usable and (view.column == size or width == 1)
        if operand == B and not (plan.by_dots or of_bools(job)) and (many_rows or job.constant[operand]):
            plan.direct[operand] &= depth * labs(view.row) <= NEAR
            plan.in_panels = not plan.direct[operand] and tiles[BATCH].size == 1
        elements = box.size * job.operands[operand].conversion.widest
        if operand == C or not plan.direct[operand]:
            plan.buffer_bytes[operand] = round_up(elements, 128) + 64
            plan.spare_bytes = max(plan.spare_bytes, plan.buffer_bytes[operand])

    # An addend that is awkward goes into c's buffer, to be added to.
    if job.has_addend and not plan.direct[ADDEND]:
        plan.direct[C] = False
        plan.buffer_bytes[C] = max(plan.buffer_bytes[C], plan.buffer_bytes[ADDEND])
    if plan.direct[C]:
        plan.buffer_bytes[C] = 0
    if not job.masked:
        plan.buffer_bytes[ADDEND] = 0
    if plan.in_panels:
        plan.buffer_bytes[ADDEND] = max(plan.buffer_bytes[ADDEND], plan.buffer_bytes[B])
        plan.buffer_bytes[B] = depth * round_up(width * size, panel_bytes)
    for operand in range(MAX_OPERANDS):
        plan.worker_bytes += plan.buffer_bytes[operand] * (plan.run if operand == C else 1)
    if plan.worker_bytes:
        plan.worker_bytes += plan.spare_bytes
