"""The reduce engine's loops.

The states of a kept tile's reduced tiles are merged as one balanced tree, of which each thread takes
whole subtrees, so the result does not depend on the thread count. A normalisation then goes over
the same tiles again.
"""

from cython.parallel cimport prange
from libc.stdint cimport uint8_t
from libc.string cimport memcpy, memset

from tenprim._kernels.abi cimport *
from tenprim._ops.fused.region cimport reserve
from tenprim._ops.reduce.plan cimport *
from tenprim._ops.reduce.spread cimport absorb_weights, fetch, spread_tile
from tenprim._ops.staging cimport *
from tenprim._ops.tiling cimport *
from tenprim._runtime.memory cimport return_scratch, take_scratch
from tenprim._runtime.team cimport *


cdef inline void fold_tile(
    const Plan* plan, const uint8_t[::1] source, const Tile* kept, Py_ssize_t index, Range repair,
    Workspace* space, State* state,
) noexcept nogil:
    cdef Tile reduced
    locate(&plan.job.reduced, index, &reduced)
    fetch(plan, source, kept, &reduced, repair, space)
    state.plane = plan.plane
    state.kept = kept.size
    state.count = reduced.size
    plan.job.reducer.fold[plan.by_rows](state, space.data, space.stride)
    if repair:
        space.data = NULL


cdef inline void merge(const Plan* plan, State* state, const State* later) noexcept nogil:
    plan.job.reducer.merge(state, later)
    state.count += later.count


cdef inline bint is_settled(const Plan* plan, const State* state) noexcept nogil:
    """Whether the one output has met a truth value that nothing later can change."""
    cdef const Reducer* reducer = plan.job.reducer
    if reducer.settles_at < 0 or plan.job.kept.ndim:
        return False
    return (state.data[state.plane * reducer.ordered] != 0) == reducer.settles_at


cdef State fold_subtree(
    Plan* plan, const uint8_t[::1] source, const Tile* kept, Py_ssize_t first, Py_ssize_t stop,
    Range repair, Workspace* space, char* root,
) noexcept nogil:
    """Fold a run of reduced tiles into a state at `root`, merging as a binary counter carries."""
    cdef State[MAX_AXES] stack
    cdef Py_ssize_t done, carry
    cdef int top = -1
    for done in range(stop - first):
        top += 1
        stack[top].data = space.states + top * STATE_PLANES * plan.plane if top else root
        fold_tile(plan, source, kept, first + done, repair, space, &stack[top])
        if is_settled(plan, &stack[top]):
            plan.settled = min(plan.settled, first)
        if plan.settled <= (first if plan.job.reducer.ordered else plan.reduced_tiles - 1):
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
    deal(&queue, tasks, threads, plan.nanoseconds / plan.kept_tiles)
    for worker in prange(threads, num_threads=threads, schedule="static"):
        fold_share(plan, &queue, worker, source, kept, repair, scratch, subtrees)
    while width < tasks:
        i = 0
        while i + width < tasks:
            merge(plan, &subtrees[i], &subtrees[i + width])
            i += 2 * width
        width *= 2
    return subtrees[0]


cdef char* summarise(
    Plan* plan, const Tile* kept, int threads, Workspace* space, char* result,
    const uint8_t[::1] source, uint8_t[::1] scratch,
) noexcept nogil:
    """Reduce a kept tile, and again if results left the dtype's range. Returns where they are."""
    cdef const ReduceJob* job = plan.job
    cdef State state
    cdef int repair, doubts = 0
    for repair in range(UNDERFLOWED + 1):
        if repair and not doubts & repair:
            continue
        if threads > 1 and job.reducer.settles_at >= 0 and not job.kept.ndim:
            # The first tile may save starting a team.
            state = fold_subtree(plan, source, kept, 0, 1, IN_RANGE, space, space.states)
            if is_settled(plan, &state):
                return state.data
        if threads > 1:
            state = fold_together(plan, threads, source, kept, <Range>repair, scratch)
        else:
            state = fold_subtree(
                plan, source, kept, 0, plan.reduced_tiles, <Range>repair, space, space.states
            )
        if not job.reducer.finish:
            return state.data
        doubts |= job.reducer.finish(&state, result, job.divisor, job.eps, <Range>repair)
    return result


cdef void reduce_tile(
    Plan* plan, const Tile* kept, int threads, Workspace* space,
    uint8_t[::1] out, const uint8_t[::1] source, uint8_t[::1] scratch,
) noexcept nogil:
    cdef const ReduceJob* job = plan.job
    cdef Box box
    cdef Py_ssize_t step
    empty_box(&box)
    cdef bint direct = extend(&box, &job.kept, kept, OUT, &step) and is_plain(&job.out)
    direct &= step == job.out.size or kept.size == 1
    cdef char* target = box_address(out, &job.out, &box)
    cdef char* result = summarise(
        plan, kept, threads, space, target if direct else space.result, source, scratch
    )
    if result != target:
        unstage(&box, target, &job.out, result, space.spare)


cdef inline void adopt_moments(const Plan* plan, const Tile* kept, Workspace* space) noexcept nogil:
    """Make terms from a given mean and variance, which are the state of one value."""
    cdef const ReduceJob* job = plan.job
    cdef State state = State(space.states, plan.plane, kept.size, 1)
    cdef const char* means = job.moments + kept.start * plan.size
    memcpy(state.data, means, kept.size * plan.size)
    memset(state.data + plan.plane, 0, kept.size * plan.size)
    memcpy(state.data + 2 * plan.plane, means + volume(&job.kept) * plan.size, kept.size * plan.size)
    job.reducer.finish(&state, space.result, 1, job.eps, IN_RANGE)


cdef void spread_share(
    const Plan* plan, Queue* queue, int worker, const Tile* kept, char* terms,
    uint8_t[::1] out, const uint8_t[::1] source, uint8_t[::1] scratch,
) noexcept nogil:
    cdef Workspace space = workspace(plan, scratch, worker)
    cdef Ticket ticket = ticket_for(worker)
    cdef Py_ssize_t index
    while claim(queue, &ticket, &index):
        spread_tile(plan, kept, index, terms, &space, out, source)


cdef void normalise_tile(
    Plan* plan, const Tile* kept, int threads, Workspace* space,
    uint8_t[::1] out, const uint8_t[::1] source, uint8_t[::1] scratch,
) noexcept nogil:
    cdef const Reducer* reducer = plan.job.reducer
    cdef char* terms = space.result
    cdef Queue queue
    cdef Py_ssize_t index
    cdef int worker
    if plan.reduced_tiles == 1 and reducer.whole[plan.by_rows]:
        terms = NULL
    elif plan.job.moments:
        adopt_moments(plan, kept, space)
    else:
        summarise(plan, kept, threads, space, terms, source, scratch)
    if reducer.absorb and plan.job.weighted:
        absorb_weights(plan, kept, space)
    if threads == 1:
        for index in range(plan.reduced_tiles):
            spread_tile(plan, kept, index, terms, space, out, source)
    else:
        deal(&queue, plan.reduced_tiles, threads, plan.nanoseconds / plan.kept_tiles)
        for worker in prange(threads, num_threads=threads, schedule="static"):
            spread_share(plan, &queue, worker, kept, terms, out, source, scratch)


cdef inline void complete(
    Plan* plan, Py_ssize_t index, int worker, int threads,
    uint8_t[::1] out, const uint8_t[::1] source, uint8_t[::1] scratch,
) noexcept nogil:
    """Do all the work of one kept tile, alone or with a team."""
    cdef Workspace space = workspace(plan, scratch, worker)
    cdef Tile kept
    locate(&plan.job.kept, index, &kept)
    if plan.job.reducer.spread[0]:
        normalise_tile(plan, &kept, threads, &space, out, source, scratch)
    else:
        reduce_tile(plan, &kept, threads, &space, out, source, scratch)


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
    if job.region:
        nanoseconds += job.region.cost * volume(&job.kept) * volume(&job.reduced)
    cdef int threads = team_size(nanoseconds)
    plan.nanoseconds = nanoseconds
    make_plan(job, &plan, threads)
    cdef Py_ssize_t subtrees = ceil_div(plan.reduced_tiles, plan.subtree) if plan.subtree else 0
    threads = min(threads, subtrees or plan.kept_tiles)

    cdef Py_ssize_t scratch_bytes = threads * plan.worker_bytes + subtrees * STATE_PLANES * plan.plane
    if job.region:
        reserve(job.region, threads, tile_volume(&job.kept) * tile_volume(&job.reduced))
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
