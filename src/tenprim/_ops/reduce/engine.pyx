"""The reduce engine's loops.

The states of a kept tile's reduced tiles are merged as one balanced tree, of which each thread takes
whole subtrees, so the result does not depend on the thread count. A normalisation then goes over
the same tiles again.
"""

from libc.stdint cimport uint8_t
from libc.string cimport memcpy, memset

from tenprim._kernels.abi.folds cimport IN_RANGE, STATE_PLANES, UNDERFLOWED, Range, State
from tenprim._kernels.abi.masking cimport MaskedTile
from tenprim._ops.fused.region cimport reserve
from tenprim._ops.reduce.plan cimport (
    MOST_MEMBERS, MOST_SUBTREES, OUT, WEIGHT, Plan, Reducer, Workspace, describe, make_plan, workspace,
)
from tenprim._ops.reduce.spread cimport absorb_weights, fetch, spread_tile
from tenprim._ops.staging cimport Box, box_address, bytes_of, empty_box, extend, is_plain, stage, unstage
from tenprim._ops.tiling cimport MAX_AXES, Tile, ceil_div, locate, tile_volume, volume
from tenprim._runtime.team cimport Lead, Team, Work, Worker, claim, run_rounds, run_tasks, share, team_size

# One kept tile, whose reduced tiles a team shares.
cdef struct Together:
    Plan* plan
    const Tile* kept
    Range repair
    char* memory  # for the subtrees' states, or the terms to spread
    State* subtrees


cdef void fold_masked(
    const Plan* plan, const Tile* kept, const Tile* reduced, Workspace* space, State* state
) noexcept nogil:
    """Fold the tile that has been fetched, without the values that the job leaves out."""
    cdef const ReduceJob* job = plan.job
    cdef MaskedTile tile = MaskedTile(space.data, space.stride, NULL, space.spare, plan.by_rows)
    cdef Py_ssize_t stride
    cdef Box box
    if job.weighted:
        describe(plan, WEIGHT, kept, reduced, &box, &stride)
        tile.flags = box_address(bytes_of(&job.weight), &job.weight, &box)
        stage(&box, tile.flags, &job.weight, space.weights, space.spare)
        tile.flags = space.weights
    job.masking.fold(job.masking, job.reducer.fold[plan.by_rows], state, &tile)


cdef inline void fold_tile(
    const Plan* plan, const uint8_t[::1] source, const Tile* kept, Py_ssize_t index, Range repair,
    Workspace* space, State* state,
) noexcept nogil:
    cdef Tile reduced
    locate(&plan.job.reduced, index, &reduced)
    state.plane = plan.plane
    state.kept = kept.size
    state.count = reduced.size
    cdef const ReduceJob* member = plan.job
    cdef State own = state[0]
    while member:
        fetch(plan, member, source, kept, &reduced, repair, space)
        if member.masking:
            fold_masked(plan, kept, &reduced, space, &own)
        else:
            member.reducer.fold[plan.by_rows](&own, space.data, space.stride)
        own.data += STATE_PLANES * plan.plane
        member = member.next
    if repair:
        space.data = NULL


cdef inline void merge(const Plan* plan, State* state, const State* later) noexcept nogil:
    cdef const ReduceJob* member = plan.job
    cdef State own = state[0], other = later[0]
    while member:
        if member.masking and member.masking.amendment:
            member.masking.merge(member.masking, member.reducer.merge, &own, &other)
        else:
            member.reducer.merge(&own, &other)
        own.data += STATE_PLANES * plan.plane
        other.data += STATE_PLANES * plan.plane
        member = member.next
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
        stack[top].data = space.states + top * plan.state_bytes if top else root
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


cdef void fold_share(const Together* part, Worker* worker) noexcept nogil:
    cdef Plan* plan = part.plan
    cdef const uint8_t[::1] source = bytes_of(&plan.job.source)
    cdef Workspace space = workspace(plan, worker.scratch, worker.number)
    cdef Py_ssize_t task, first
    while claim(worker, &task):
        first = task * plan.subtree
        part.subtrees[task] = fold_subtree(
            plan, source, part.kept, first, min(first + plan.subtree, plan.reduced_tiles), part.repair,
            &space, part.memory + task * plan.state_bytes,
        )


cdef State fold_together(Plan* plan, const Team* team, const Tile* kept, Range repair) noexcept nogil:
    cdef State[MOST_SUBTREES] subtrees
    cdef Py_ssize_t tasks = ceil_div(plan.reduced_tiles, plan.subtree), width = 1, i
    cdef char* states = team.scratch + team.size * team.worker_bytes
    cdef Together part = Together(plan, kept, repair, states, &subtrees[0])
    share(team, <Work>fold_share, &part, tasks, plan.nanoseconds / plan.kept_tiles)
    while width < tasks:
        i = 0
        while i + width < tasks:
            merge(plan, &subtrees[i], &subtrees[i + width])
            i += 2 * width
        width *= 2
    return subtrees[0]


cdef char* summarise(
    Plan* plan, const Tile* kept, const Team* team, Workspace* space, char* result, const uint8_t[::1] source
) noexcept nogil:
    """Reduce a kept tile, and again if results left the dtype's range.

    Returns where they are. Those of the next reduction are a plane further on.
    """
    cdef const ReduceJob* job = plan.job
    cdef const ReduceJob* member
    cdef State state
    cdef int[MOST_MEMBERS] own_doubts
    cdef int repair, doubts = 0, i
    for repair in range(UNDERFLOWED + 1):
        if repair and not doubts & repair:
            continue
        if team and job.reducer.settles_at >= 0 and not job.kept.ndim:
            # The first tile may save starting a team.
            state = fold_subtree(plan, source, kept, 0, 1, IN_RANGE, space, space.states)
            if is_settled(plan, &state):
                return state.data
        if team:
            state = fold_together(plan, team, kept, <Range>repair)
        else:
            state = fold_subtree(
                plan, source, kept, 0, plan.reduced_tiles, <Range>repair, space, space.states
            )
        if job.masking and job.masking.amendment:
            job.masking.conclude(job.masking, &state, job.ddof)
        if not job.reducer.finish and not job.next:
            return state.data
        member, i = job, 0
        while member:
            if not repair:
                own_doubts[i] = 0
                if not member.reducer.finish:
                    memcpy(result + i * plan.plane, state.data, plan.plane)
            if member.reducer.finish != NULL and (not repair or own_doubts[i] & repair):
                own_doubts[i] |= member.reducer.finish(
                    &state, result + i * plan.plane, member.divisor, job.eps, <Range>repair
                )
            doubts |= own_doubts[i]
            state.data += STATE_PLANES * plan.plane
            member, i = member.next, i + 1
    return result


cdef void reduce_tile(
    Plan* plan, const Tile* kept, const Team* team, Workspace* space,
    uint8_t[::1] out, const uint8_t[::1] source,
) noexcept nogil:
    cdef const ReduceJob* job = plan.job
    cdef Box box
    cdef Py_ssize_t step
    empty_box(&box)
    cdef bint direct = extend(&box, &job.kept, kept, OUT, &step) and is_plain(&job.out)
    cdef int i
    direct &= (step == job.out.size or kept.size == 1) and not job.next
    cdef char* target = box_address(out, &job.out, &box)
    cdef char* result = summarise(plan, kept, team, space, target if direct else space.result, source)
    if result != target:
        unstage(&box, target, &job.out, result, space.spare)
    while job.next:  # its result is laid out alike
        box.offset = box.offset // job.out.size * job.next.out.size
        for i in range(box.ndim):
            box.stride[i] = box.stride[i] // job.out.size * job.next.out.size
        job, result = job.next, result + plan.plane
        unstage(&box, box_address(bytes_of(&job.out), &job.out, &box), &job.out, result, space.spare)


cdef inline void adopt_moments(const Plan* plan, const Tile* kept, Workspace* space) noexcept nogil:
    """Make terms from a given mean and variance, which are the state of one value."""
    cdef const ReduceJob* job = plan.job
    cdef State state = State(space.states, plan.plane, kept.size, 1)
    cdef const char* means = job.moments + kept.start * plan.size
    memcpy(state.data, means, kept.size * plan.size)
    memset(state.data + plan.plane, 0, kept.size * plan.size)
    memcpy(state.data + 2 * plan.plane, means + volume(&job.kept) * plan.size, kept.size * plan.size)
    job.reducer.finish(&state, space.result, 1, job.eps, IN_RANGE)


cdef void spread_share(const Together* part, Worker* worker) noexcept nogil:
    cdef uint8_t[::1] out = bytes_of(&part.plan.job.out), source = bytes_of(&part.plan.job.source)
    cdef Workspace space = workspace(part.plan, worker.scratch, worker.number)
    cdef Py_ssize_t index
    while claim(worker, &index):
        spread_tile(part.plan, part.kept, index, part.memory, &space, out, source)


cdef void normalise_tile(
    Plan* plan, const Tile* kept, const Team* team, Workspace* space,
    uint8_t[::1] out, const uint8_t[::1] source,
) noexcept nogil:
    cdef const Reducer* reducer = plan.job.reducer
    cdef char* terms = space.result
    cdef Together part
    cdef Py_ssize_t index
    if plan.reduced_tiles == 1 and reducer.whole[plan.by_rows]:
        terms = NULL
    elif plan.job.moments:
        adopt_moments(plan, kept, space)
    else:
        summarise(plan, kept, team, space, terms, source)
    if reducer.absorb and plan.job.weighted:
        absorb_weights(plan, kept, space)
    if team:
        part = Together(plan, kept, IN_RANGE, terms, NULL)
        share(team, <Work>spread_share, &part, plan.reduced_tiles, plan.nanoseconds / plan.kept_tiles)
    else:
        for index in range(plan.reduced_tiles):
            spread_tile(plan, kept, index, terms, space, out, source)


cdef void complete(Plan* plan, Py_ssize_t index, char* scratch, int worker, const Team* team) noexcept nogil:
    """Do all the work of one kept tile, with a team or with NULL."""
    cdef uint8_t[::1] out = bytes_of(&plan.job.out), source = bytes_of(&plan.job.source)
    cdef Workspace space = workspace(plan, scratch, worker)
    cdef Tile kept
    locate(&plan.job.kept, index, &kept)
    if plan.job.reducer.spread[0]:
        normalise_tile(plan, &kept, team, &space, out, source)
    else:
        reduce_tile(plan, &kept, team, &space, out, source)


cdef void complete_share(Plan* plan, Worker* worker) noexcept nogil:
    cdef Py_ssize_t index
    while claim(worker, &index):
        complete(plan, index, worker.scratch, worker.number, NULL)


cdef void lead(Plan* plan, const Team* team) noexcept nogil:
    cdef Py_ssize_t index
    for index in range(plan.kept_tiles):
        complete(plan, index, team.scratch, 0, team if team.size > 1 else NULL)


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
    if job.region:
        reserve(job.region, threads, tile_volume(&job.kept) * tile_volume(&job.reduced))
    if subtrees or plan.kept_tiles == 1:
        return run_rounds(
            <Lead>lead, &plan, threads, nanoseconds, plan.worker_bytes, subtrees * plan.state_bytes
        )
    return run_tasks(<Work>complete_share, &plan, plan.kept_tiles, threads, nanoseconds, plan.worker_bytes)
