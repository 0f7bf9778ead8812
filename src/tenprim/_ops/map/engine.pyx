"""The map engine: one kernel over every element of some arrays.

The axes are put in the output's order, merged, and cut into tiles. A kernel takes contiguous
elements of its own dtype, so an operand that is anything else passes through a buffer, a tile at a
time. Tiles are square where layouts disagree, and span several rows where rows are short.
"""

from libc.string cimport memcpy

from tenprim._kernels.abi.maps cimport ROWS_AHEAD, StreamKernel
from tenprim._ops.staging cimport (
    Box, box_address, bytes_of, copy_tile, empty_box, extend, is_plain, prefetch, stage, unstage,
)
from tenprim._ops.tiling cimport (
    MAX_AXES, Axis, Reach, Tile, ceil_div, cut_axis, cut_in_order, distance, first_extent, locate, merge_axes,
    round_up, sort_axes, span, starts_with_stride, tile_count, tile_volume, volume,
)
from tenprim._runtime.team cimport Work, Worker, claim, run_tasks, team_size
from tenprim._runtime.tuning cimport (
    CROSSED_RUN, CROSSED_TILE, LONG_RUN, MAP_BLOCK, MAP_DIRECT_TILE, MAP_RATE, MAP_STAGED_TILE, SHORT_BYTES,
    SHORT_CALL,
)

from tenprim._ops import kernels

cdef StreamKernel stream_bytes = <StreamKernel><size_t>kernels.address("movement", "stream_bytes")

cdef struct Plan:
    const MapJob* job
    bint streams
    bint by_rows  # call the kernel for each row of a tile, else once for all of it
    bint[MAX_OPERANDS] staged
    int[MAX_OPERANDS] size  # of an element, as the kernel sees it
    Py_ssize_t block  # elements to a call, if all that is staged is single values; else 0
    Py_ssize_t buffer_bytes
    bint refused


cdef double map_nanoseconds(Py_ssize_t size, Py_ssize_t element_bytes, double cost) noexcept nogil:
    return size * cost * element_bytes / <double>MAP_RATE


cdef bint crosses(const Space* space, int operand) noexcept nogil:
    """Whether an operand's elements lie closer along some later axis than along the first."""
    cdef Py_ssize_t first = space.axes[0].stride[operand]
    cdef int i
    for i in range(1, space.ndim):
        if first and distance(space.axes[i].stride[operand]) < distance(first):
            return True
    return False


cdef void widen_along(Space* space, int operand, Py_ssize_t run) noexcept nogil:
    """Widen the tile until it holds `run` elements along one operand's fastest axes."""
    cdef unsigned long long done = 0
    cdef Axis* axis
    cdef int i, fastest
    for _ in range(space.ndim):
        fastest = -1
        for i in range(space.ndim):
            if not done >> i & 1 and (
                fastest < 0
                or distance(space.axes[i].stride[operand]) < distance(space.axes[fastest].stride[operand])
            ):
                fastest = i
        done |= 1ULL << fastest
        axis = &space.axes[fastest]
        if axis.tile < run:
            cut_axis(axis, run if 2 * axis.extent > 3 * run else axis.extent, 16)
        run //= axis.extent
        if run < 2:
            return


cdef void cut_crossed(Space* space, int count, int widest) noexcept nogil:
    cdef Py_ssize_t run = CROSSED_RUN // min(widest, 8), room
    cdef int operand, i
    for i in range(space.ndim):
        cut_axis(&space.axes[i], 1, 1)
    for operand in range(count):
        if operand == 0 or crosses(space, operand):
            widen_along(space, operand, min(run, CROSSED_TILE // widest // tile_volume(space)))
    for i in range(space.ndim):
        room = CROSSED_TILE // widest // tile_volume(space)
        if room >= 2:
            cut_axis(&space.axes[i], room * space.axes[i].tile, 16)


cdef bint dense_in_tiles(const Space* space, int operand, Py_ssize_t size, int ndim) noexcept nogil:
    """Whether the operand is contiguous over the first `ndim` axes of every tile."""
    cdef int i
    for i in range(min(ndim, space.ndim)):
        if space.axes[i].tile > 1 and space.axes[i].stride[operand] != size:
            return False
        if space.axes[i].tile > 1:
            size = size * space.axes[i].extent if space.axes[i].tiles == 1 else -1
    return True


cdef bint should_stream(const MapJob* job) noexcept nogil:
    cdef const Operand* out = &job.operands[0]
    cdef Py_ssize_t total = out.length
    cdef int operand
    if out.length < BEYOND_CACHE // 4 or not job.kernel or out.conversion.steps:
        return False
    for operand in range(1, job.count):
        total += job.operands[operand].length
        if job.operands[operand].start == out.start:
            return False
    return total >= BEYOND_CACHE and out.length == volume(&job.space) * out.size and (
        job.space.axes[0].stride[0] > 0 and out.origin == 0
    )


cdef void make_plan(MapJob* job, Plan* plan, int threads) noexcept nogil:
    cdef Space* space = &job.space
    cdef const Conversion* chain
    cdef int operand, widest = 1
    cdef bint crossed = False, direct = job.blend == NULL, repeats = False
    cdef Py_ssize_t most
    for operand in range(job.count):
        chain = job.operands[operand].conversion
        plan.size[operand] = chain.size[chain.steps if operand else 0]
        widest = max(widest, chain.widest)
        crossed |= space.ndim > 1 and crosses(space, operand)
        if operand and space.ndim == 1 and space.axes[0].stride[operand] == 0 and job.kernel:
            repeats = True
        else:
            direct &= is_plain(&job.operands[operand])
            direct &= starts_with_stride(space, operand, plan.size[operand])

    plan.streams = not crossed and should_stream(job)
    if crossed:
        cut_crossed(space, job.count, widest)
    else:
        direct &= space.ndim < 2 or first_extent(space) * widest >= LONG_RUN
        most = MAP_BLOCK if plan.streams else MAP_STAGED_TILE
        if not plan.streams and (direct or not (job.kernel or job.guard)):
            most = MAP_DIRECT_TILE
        most //= widest
        if threads > 1:  # a whole number of tiles each
            most = round_up(ceil_div(volume(space), round_up(ceil_div(volume(space), most), threads)), 64)
        cut_in_order(space, most, 64)

    plan.job = job
    plan.refused = False
    plan.block = MAP_BLOCK // widest if repeats and direct and not plan.streams else 0
    plan.by_rows = space.ndim > 1 and space.axes[0].tile * widest >= LONG_RUN
    plan.buffer_bytes = 0
    for operand in range(job.guard_only, job.count):
        plan.staged[operand] = (plan.streams and operand == 0) or not (
            is_plain(&job.operands[operand])
            and dense_in_tiles(space, operand, plan.size[operand], 1 if plan.by_rows else MAX_AXES)
        )
        if job.blend or plan.staged[operand] and (job.kernel or job.guard):
            # The odd line keeps the buffers off each other's cache sets.
            plan.buffer_bytes = round_up((plan.block or tile_volume(space)) * widest, 128) + 64


cdef inline bint call_kernel(const MapJob* job, Py_ssize_t n, char** blocks, char* spare) noexcept nogil:
    cdef char* terms[3]
    if job.guard and job.guard(n, NULL, blocks + job.count - 1):
        return False
    if job.blend:
        job.kernel(n, spare, blocks + 1)
        terms[0] = spare
        terms[1] = NULL
        terms[2] = <char*>job.blend.factors
        if job.blend.reads_output:
            terms[1] = blocks[job.count - 1]
        job.blend.kernel(n, blocks[0], terms)
    elif not job.guard_only:
        job.kernel(n, blocks[0], blocks + 1)
    return True


cdef bint call_on_rows(const Plan* plan, const Tile* tile, char** blocks, char* spare) noexcept nogil:
    cdef const MapJob* job = plan.job
    cdef const Axis* axes = &job.space.axes[0]
    cdef Py_ssize_t[MAX_AXES] position
    cdef Py_ssize_t[MAX_OPERANDS] steps, lines
    cdef Py_ssize_t length = tile.extent[0], back, line
    cdef int i, operand, count = job.count
    for i in range(2, job.space.ndim):
        position[i] = 0
    for operand in range(count):
        steps[operand] = length * plan.size[operand] if plan.staged[operand] else axes[1].stride[operand]
        # The hardware does not foresee short rows that lie far apart.
        lines[operand] = ceil_div(length * plan.size[operand], 64)
        if lines[operand] > 16 or distance(steps[operand]) <= 128 * lines[operand]:
            lines[operand] = 0
    while True:
        for _ in range(tile.extent[1]):
            if not call_kernel(job, length, blocks, spare):
                return False
            for operand in range(count):
                blocks[operand] += steps[operand]
                for line in range(lines[operand]):
                    prefetch(blocks[operand] + ROWS_AHEAD * steps[operand] + 64 * line)
        back = tile.extent[1]
        for i in range(2, job.space.ndim):
            for operand in range(count):
                if not plan.staged[operand]:
                    blocks[operand] += axes[i].stride[operand] - back * axes[i - 1].stride[operand]
            position[i] += 1
            if position[i] < tile.extent[i]:
                break
            back = position[i]
            position[i] = 0
        else:
            return True


cdef bint call_on_blocks(const Plan* plan, Py_ssize_t left, char** blocks) noexcept nogil:
    cdef int operand
    while left > 0:
        if not call_kernel(plan.job, min(left, plan.block), blocks, NULL):
            return False
        for operand in range(plan.job.count):
            blocks[operand] += 0 if plan.staged[operand] else plan.block * plan.size[operand]
        left -= plan.block
    return True


cdef inline char* find(const MapJob* job, const Tile* tile, int operand, Box* box) noexcept nogil:
    cdef Py_ssize_t step
    empty_box(box)
    extend(box, &job.space, tile, operand, &step)
    return box_address(bytes_of(&job.operands[operand]), &job.operands[operand], box)


cdef void work(Plan* plan, Worker* worker) noexcept nogil:
    cdef const MapJob* job = plan.job
    cdef Py_ssize_t index
    cdef char* buffers = worker.scratch
    cdef char* spare = buffers + job.count * plan.buffer_bytes
    cdef Tile tile
    cdef Box[MAX_OPERANDS] boxes
    cdef char* places[MAX_OPERANDS]
    cdef char* blocks[MAX_OPERANDS]
    cdef char* held[MAX_OPERANDS]  # where each buffer's whole tile came from
    cdef bint whole
    cdef int operand
    for operand in range(MAX_OPERANDS):
        places[operand] = blocks[operand] = held[operand] = NULL

    while claim(worker, &index):
        locate(&job.space, index, &tile)
        for operand in range(job.guard_only, job.count):
            places[operand] = find(job, &tile, operand, &boxes[operand])
        if not (job.kernel or job.guard):
            copy_tile(&job.space, &tile, 0, places[0], 1, places[1], plan.size[0])
            continue

        whole = tile.whole or plan.block
        for operand in range(job.count):
            blocks[operand] = places[operand]
            if plan.staged[operand]:
                blocks[operand] = buffers + operand * plan.buffer_bytes
                if plan.block:
                    boxes[operand].ndim, boxes[operand].stride[0] = 1, 0
                    boxes[operand].size = boxes[operand].extent[0] = min(plan.block, volume(&job.space))
                # A broadcast operand often has the same elements as in the tile before.
                if operand and not (whole and held[operand] == places[operand]):
                    stage(&boxes[operand], places[operand], &job.operands[operand], blocks[operand], spare)
                    held[operand] = places[operand] if whole else NULL
        if not (
            call_on_rows(plan, &tile, blocks, spare) if plan.by_rows
            else call_on_blocks(plan, tile.size, blocks) if plan.block
            else call_kernel(job, tile.size, blocks, spare)
        ):
            plan.refused = True
        elif plan.streams:
            stream_bytes(places[0], buffers, tile.size * plan.size[0])
        elif plan.staged[0]:
            unstage(&boxes[0], places[0], &job.operands[0], buffers, spare)


cdef void copy_at_once(const MapJob* job) noexcept nogil:
    cdef Tile whole
    cdef Box box
    locate(&job.space, 0, &whole)
    cdef char* target = find(job, &whole, 0, &box)
    copy_tile(&job.space, &whole, 0, target, 1, find(job, &whole, 1, &box), job.operands[0].size)


cdef inline char* run_of(const Operand* operand, Py_ssize_t length) noexcept nogil:
    return span(bytes_of(operand), operand.origin, Reach(0, length))


cdef bint run_map(MapJob* job) except -1:
    """Run a job over a space that is not empty. Returns False if its guard refused a value."""
    if job.space.ndim > 1:
        sort_axes(&job.space, job.guard_only)
        merge_axes(&job.space)
    cdef Py_ssize_t size = job.operands[0].size, length = first_extent(&job.space) * size
    if job.kernel or job.guard or job.space.ndim > 1 or 2 * length >= SHORT_BYTES or not (
        starts_with_stride(&job.space, 0, size) and starts_with_stride(&job.space, 1, size)
    ):
        return plan_and_run(job)
    memcpy(run_of(&job.operands[0], length), run_of(&job.operands[1], length), length)
    return True


cdef bint plan_and_run(MapJob* job) except -1:
    cdef Plan plan
    cdef int operand, element_bytes = 0
    for operand in range(job.count):
        if job.operands[operand].length > job.operands[operand].size:
            element_bytes += job.operands[operand].conversion.widest
        if not starts_with_stride(&job.space, operand, job.operands[operand].size):
            element_bytes += 8 * (job.space.axes[0].stride[operand] != 0)
    cdef double nanoseconds = map_nanoseconds(volume(&job.space), element_bytes, job.cost)
    if nanoseconds < SHORT_CALL and not (job.kernel or job.guard):
        copy_at_once(job)
        return True
    cdef int threads = team_size(nanoseconds)
    plan.staged[0] = False
    make_plan(job, &plan, threads)
    run_tasks(
        <Work>work, &plan, tile_count(&job.space), threads, nanoseconds, (job.count + 1) * plan.buffer_bytes
    )
    return not plan.refused
