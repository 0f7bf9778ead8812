"""The reduce engine.

The kept axes and the reduced axes are each cut into tiles, by shape and layout alone. A pair of
tiles is a matrix, which a kernel folds along its rows or its columns, whichever is contiguous. Short
rows and narrow columns are transposed on the way. The tiles' states are merged as one balanced tree,
of which each thread takes whole subtrees, so the result does not depend on the thread count.
"""

from cython.parallel cimport prange
from libc.stdint cimport uint8_t

from tenprim._kernels.abi cimport *
from tenprim._ops.staging cimport *
from tenprim._ops.tiling cimport *
from tenprim._runtime.memory cimport return_scratch, take_scratch
from tenprim._runtime.team cimport *

cdef enum:
    DIRECT_TILE = 131072  # bytes
    STAGED_TILE = 16384
    KEPT_BYTES = 8192  # keeps a state in L1
    SMALL_TILE = 256  # elements; a tile below this costs more to find than to stage with others
    MOST_SUBTREES = 256

cdef struct Plan:
    const ReduceJob* job
    double nanoseconds
    bint by_rows
    int size  # of an element, as the kernels see it
    Py_ssize_t kept_tiles
    Py_ssize_t reduced_tiles
    Py_ssize_t subtree  # reduced tiles per task, when threads share each kept tile; else 0
    Py_ssize_t plane
    Py_ssize_t buffer_bytes
    Py_ssize_t worker_bytes
    bint settled

# One worker's part of the scratch space.
cdef struct Workspace:
    char* buffer
    char* spare
    char* result
    char* states


cdef void face_forward(Space* space, ReduceJob* job) noexcept nogil:
    """Walk reversed axes of the source the other way."""
    cdef Axis* axis
    cdef int i
    for i in range(space.ndim):
        axis = &space.axes[i]
        if axis.stride[SOURCE] < 0:
            job.source.origin += axis.stride[SOURCE] * (axis.extent - 1)
            job.out.origin += axis.stride[OUT] * (axis.extent - 1)
            axis.stride[SOURCE] = -axis.stride[SOURCE]
            axis.stride[OUT] = -axis.stride[OUT]
    sort_axes(space, SOURCE)


cdef void cut_tiles(ReduceJob* job, Plan* plan) noexcept nogil:
    cdef Space* kept = &job.kept
    cdef Space* reduced = &job.reduced
    cdef Py_ssize_t lanes = max(vector_bytes // plan.size, 1)
    cdef Py_ssize_t outputs = volume(kept)
    cdef bint reduced_is_near = kept.ndim == 0 or reduced.ndim and (
        distance(reduced.axes[0].stride[SOURCE]) <= distance(kept.axes[0].stride[SOURCE])
    )
    if reduced_is_near:
        plan.by_rows = first_extent(reduced) >= lanes or outputs < min(lanes, 16)
    else:
        plan.by_rows = 2 * first_extent(kept) < lanes and first_extent(reduced) >= 32

    cdef Space* near = reduced if reduced_is_near else kept
    cdef Space* far = kept if reduced_is_near else reduced
    cdef Py_ssize_t most_values = FOLD_VECTORS * lanes if plan.by_rows else FOLD_ROWS
    cdef Py_ssize_t most_outputs = KEPT_BYTES // max(plan.size, 4)
    cdef Py_ssize_t near_most = most_values if reduced_is_near else most_outputs
    cdef Py_ssize_t far_most = most_outputs if reduced_is_near else most_values
    cdef Py_ssize_t room = STAGED_TILE // job.source.conversion.widest
    if (
        plan.by_rows == reduced_is_near
        and is_plain(&job.source)
        and starts_with_stride(near, SOURCE, plan.size)
        and (near.ndim < 2 or 2 * first_extent(near) >= lanes)
        and first_extent(near) * first_extent(far) >= SMALL_TILE
    ):
        room = DIRECT_TILE // plan.size
        near_most = min(near_most, first_extent(near))
        far_most = min(far_most, first_extent(far))
    elif not (plan.by_rows and reduced_is_near):
        near_most = min(near_most, room // min(volume(far), 16))
    room //= cut_in_order(near, min(near_most, room), 64)
    cut_in_order(far, min(far_most, room), 8 if far is reduced and not plan.by_rows else 16)


cdef void make_plan(ReduceJob* job, Plan* plan, int threads) noexcept nogil:
    cdef const Conversion* chain = job.source.conversion
    if not job.reducer.ordered:
        face_forward(&job.reduced, job)
    face_forward(&job.kept, job)
    merge_axes(&job.reduced)
    merge_axes(&job.kept)
    plan.job = job
    plan.size = chain.size[chain.steps]
    plan.settled = False
    cut_tiles(job, plan)
    plan.kept_tiles = tile_count(&job.kept)
    plan.reduced_tiles = tile_count(&job.reduced)

    plan.subtree = 0
    if plan.kept_tiles < min(8 * threads, plan.reduced_tiles) and plan.kept_tiles % threads:
        plan.subtree = 1
        while plan.reduced_tiles > plan.subtree * min(16 * threads, <int>MOST_SUBTREES):
            plan.subtree *= 2

    cdef Py_ssize_t outputs = tile_volume(&job.kept), levels = 1
    while plan.reduced_tiles >> levels:
        levels += 1
    plan.plane = round_up(outputs * max(plan.size, 8, job.out.conversion.widest), 128) + 64
    plan.buffer_bytes = max(round_up(outputs * tile_volume(&job.reduced) * chain.widest, 64), plan.plane)
    plan.worker_bytes = 2 * plan.buffer_bytes + plan.plane * (1 + STATE_PLANES * (levels + 1))


cdef inline Workspace workspace(const Plan* plan, uint8_t[::1] scratch, int worker) noexcept nogil:
    cdef char* start = span(scratch, worker * plan.worker_bytes, Reach(0, plan.worker_bytes))
    cdef char* result = start + 2 * plan.buffer_bytes
    return Workspace(start, start + plan.buffer_bytes, result, result + plan.plane)


cdef inline void fold_tile(
    const Plan* plan, const uint8_t[::1] source, const Tile* kept, Py_ssize_t index, Range repair,
    Workspace* space, State* state,
) noexcept nogil:
    cdef const ReduceJob* job = plan.job
    cdef Operand operand = job.source
    cdef Tile reduced
    cdef Box box
    cdef Py_ssize_t step, stride
    locate(&job.reduced, index, &reduced)
    cdef const Tile* row = kept
    cdef const Tile* rows = &reduced
    if plan.by_rows:
        row, rows = rows, row
    empty_box(&box)
    cdef bint even = extend(&box, &job.reduced if plan.by_rows else &job.kept, row, SOURCE, &step)
    even &= extend(&box, &job.kept if plan.by_rows else &job.reduced, rows, SOURCE, &stride)
    cdef const char* data = box_address(source, &operand, &box)
    if repair:
        operand.conversion = job.reducer.rescaled[<int>repair]
    if not (even and is_plain(&operand) and (step == plan.size or row.size == 1)):
        stage(&box, data, &operand, space.buffer, space.spare)
        data = space.buffer
        stride = row.size * plan.size
    state.plane = plan.plane
    state.kept = kept.size
    state.count = reduced.size
    (job.reducer.rows if plan.by_rows else job.reducer.columns)(state, data, stride)


cdef inline void merge(const Plan* plan, State* state, const State* later) noexcept nogil:
    plan.job.reducer.merge(state, later)
    state.count += later.count


cdef State fold_subtree(
    Plan* plan, const uint8_t[::1] source, const Tile* kept, Py_ssize_t first, Py_ssize_t stop,
    Range repair, Workspace* space, char* root,
) noexcept nogil:
    """Fold a run of reduced tiles into a state at `root`, merging as a binary counter carries."""
    cdef State[MAX_AXES] stack
    cdef Py_ssize_t done, carry
    cdef int top = -1, settles_at = plan.job.reducer.settles_at
    for done in range(stop - first):
        top += 1
        stack[top].data = space.states + top * STATE_PLANES * plan.plane if top else root
        fold_tile(plan, source, kept, first + done, repair, space, &stack[top])
        if settles_at >= 0 and plan.job.kept.ndim == 0:
            if (stack[top].data[0] != 0) == settles_at:
                plan.settled = True
            if plan.settled:
                break
        carry = done
        while carry & 1:
            top -= 1
            merge(plan, &stack[top], &stack[top + 1])
            carry >>= 1
    while top:
        top -= 1
        merge(plan, &stack[top], &stack[top + 1])
    return stack[0]


cdef void fold_share(
    Plan* plan, Queue* queue, int worker, const uint8_t[::1] source, const Tile* kept, Range repair,
    uint8_t[::1] scratch, State* subtrees,
) noexcept nogil:
    cdef Workspace space = workspace(plan, scratch, worker)
    cdef Py_ssize_t state_bytes = STATE_PLANES * plan.plane, task, first
    cdef Ticket ticket = ticket_for(worker)
    while claim(queue, &ticket, &task):
        first = task * plan.subtree
        subtrees[task] = fold_subtree(
            plan, source, kept, first, min(first + plan.subtree, plan.reduced_tiles), repair, &space,
            span(scratch, queue.workers * plan.worker_bytes + task * state_bytes, Reach(0, state_bytes)),
        )


cdef State fold_together(
    Plan* plan, int threads, const uint8_t[::1] source, const Tile* kept, Range repair,
    uint8_t[::1] scratch,
) noexcept nogil:
    cdef State[MOST_SUBTREES] subtrees
    cdef Py_ssize_t tasks = ceil_div(plan.reduced_tiles, plan.subtree), width = 1, i
    cdef Queue queue
    cdef int worker
    deal(&queue, tasks, threads, plan.nanoseconds)
    for worker in prange(threads, num_threads=threads, schedule="static"):
        fold_share(plan, &queue, worker, source, kept, repair, scratch, subtrees)
    while width < tasks:
        i = 0
        while i + width < tasks:
            merge(plan, &subtrees[i], &subtrees[i + width])
            i += 2 * width
        width *= 2
    return subtrees[0]


cdef void complete(
    Plan* plan, Py_ssize_t index, int worker, int threads,
    uint8_t[::1] out, const uint8_t[::1] source, uint8_t[::1] scratch,
) noexcept nogil:
    """Compute one tile of results, alone or with a team, and again if some left the dtype's range."""
    cdef const ReduceJob* job = plan.job
    cdef Workspace space = workspace(plan, scratch, worker)
    cdef Tile kept
    cdef State state
    cdef int repair, doubts = 0
    cdef Box box
    cdef Py_ssize_t step
    locate(&job.kept, index, &kept)
    empty_box(&box)
    cdef bint direct = extend(&box, &job.kept, &kept, OUT, &step) and is_plain(&job.out)
    direct &= job.reducer.finish != NULL and (step == job.out.size or kept.size == 1)
    cdef char* target = box_address(out, &job.out, &box)
    cdef char* result = target if direct else space.result
    for repair in range(UNDERFLOWED + 1):
        if repair and not doubts & repair:
            continue
        if threads > 1:
            state = fold_together(plan, threads, source, &kept, <Range>repair, scratch)
        else:
            state = fold_subtree(
                plan, source, &kept, 0, plan.reduced_tiles, <Range>repair, &space, space.states
            )
        if job.reducer.finish:
            doubts |= job.reducer.finish(&state, result, job.divisor, <Range>repair)
        else:
            result = state.data
    if not direct:
        unstage(&box, target, &job.out, result, space.spare)


cdef void complete_share(
    Plan* plan, Queue* queue, int worker,
    uint8_t[::1] out, const uint8_t[::1] source, uint8_t[::1] scratch,
) noexcept nogil:
    cdef Py_ssize_t index
    cdef Ticket ticket = ticket_for(worker)
    while claim(queue, &ticket, &index):
        complete(plan, index, worker, 1, out, source, scratch)


cdef void drive(
    Plan* plan, int threads, uint8_t[::1] out, const uint8_t[::1] source, uint8_t[::1] scratch
) noexcept nogil:
    cdef Queue queue
    cdef Py_ssize_t index
    cdef int worker
    if plan.subtree or plan.kept_tiles == 1:
        for index in range(plan.kept_tiles):
            complete(plan, index, 0, threads, out, source, scratch)
        return
    deal(&queue, plan.kept_tiles, threads, plan.nanoseconds)
    if threads == 1:
        complete_share(plan, &queue, 0, out, source, scratch)
    else:
        for worker in prange(threads, num_threads=threads, schedule="static"):
            complete_share(plan, &queue, worker, out, source, scratch)


cdef int run_reduce(ReduceJob* job) except -1:
    """Run a job in which neither space is empty."""
    cdef Plan plan
    cdef double nanoseconds = volume(&job.kept) * job.reducer.cost * (
        <double>volume(&job.reduced) * job.source.conversion.widest / 100 + 0.5
    )
    cdef int threads = team_size(nanoseconds, job.thread_limit)
    plan.nanoseconds = nanoseconds
    make_plan(job, &plan, threads)
    cdef Py_ssize_t subtrees = ceil_div(plan.reduced_tiles, plan.subtree) if plan.subtree else 0
    threads = min(threads, subtrees or plan.kept_tiles)

    cdef Py_ssize_t scratch_bytes = threads * plan.worker_bytes + subtrees * STATE_PLANES * plan.plane
    cdef char* space = take_scratch(scratch_bytes)
    cdef uint8_t[::1] scratch = borrow(space, scratch_bytes)
    cdef uint8_t[::1] out = bytes_of(&job.out), source = bytes_of(&job.source)
    if nanoseconds < LONG_CALL:
        drive(&plan, threads, out, source, scratch)
    else:
        with nogil:
            drive(&plan, threads, out, source, scratch)
    note_finish(nanoseconds)
    return_scratch(space)
    return 0
