"""How a reduction is cut up.

The kept axes and the reduced axes are each cut into tiles, by shape and layout alone. A pair of
tiles is a matrix, which a kernel folds along its rows or its columns, whichever is contiguous. Short
rows and narrow columns are transposed on the way.
"""

from tenprim._kernels.abi.folds cimport FOLD_ROWS, FOLD_VECTORS, STATE_PLANES
from tenprim._kernels.abi.masking cimport MASK_PLANES
from tenprim._ops.fused.region cimport expands
from tenprim._ops.staging cimport is_plain, vector_bytes
from tenprim._ops.tiling cimport (
    Axis, cut_in_order, distance, first_extent, merge_axes, round_up, sort_axes, starts_with_stride,
    tile_count, tile_volume, volume,
)
from tenprim._runtime.tuning cimport (
    EXPANDED_ROW, FED_TILE, KEPT_BYTES, MASKED_COLUMNS_TILE, REDUCE_DIRECT_TILE, REDUCE_STAGED_TILE,
    REREAD_BYTES, SMALL_TILE, SPREAD_TILE,
)


cdef void face_forward(Space* space, ReduceJob* job) noexcept nogil:
    """Put axes in the source's order, and for a reduction, walk reversed ones the other way."""
    cdef Axis* axis
    cdef int i
    for i in range(space.ndim):
        axis = &space.axes[i]
        if axis.stride[SOURCE] < 0 and not job.reducer.spread[0]:
            job.source.origin += axis.stride[SOURCE] * (axis.extent - 1)
            job.out.origin += axis.stride[OUT] * (axis.extent - 1)
            axis.stride[SOURCE] = -axis.stride[SOURCE]
            axis.stride[OUT] = -axis.stride[OUT]
            if job.weighted:
                job.weight.origin += axis.stride[WEIGHT] * (axis.extent - 1)
                axis.stride[WEIGHT] = -axis.stride[WEIGHT]
    sort_axes(space, SOURCE)


cdef void cut_tiles(ReduceJob* job, Plan* plan) noexcept nogil:
    cdef Space* kept = &job.kept
    cdef Space* reduced = &job.reduced
    cdef Py_ssize_t lanes = max(vector_bytes // plan.size, 1)
    cdef Py_ssize_t outputs = volume(kept)
    cdef bint spreads = job.reducer.spread[0] != NULL
    cdef bint reduced_is_near = kept.ndim == 0 or reduced.ndim and (
        distance(reduced.axes[0].stride[SOURCE]) <= distance(kept.axes[0].stride[SOURCE])
    )
    cdef Py_ssize_t shortest = lanes
    if outputs >= 64 and job.region:
        shortest = min(EXPANDED_ROW * lanes, 64) if expands(job.region) else lanes
    elif outputs >= 64:
        shortest = min(job.reducer.shortest_row * lanes, <int>FOLD_ROWS if spreads else 64)
    if reduced_is_near:
        plan.by_rows = first_extent(reduced) >= max(shortest, lanes) or outputs < min(lanes, 16)
    else:
        plan.by_rows = 2 * first_extent(kept) < lanes and first_extent(reduced) >= 32

    cdef Space* near = reduced if reduced_is_near else kept
    cdef Space* far = kept if reduced_is_near else reduced
    cdef Py_ssize_t most_values = FOLD_VECTORS * lanes if plan.by_rows else FOLD_ROWS
    cdef Py_ssize_t most_outputs = KEPT_BYTES // max(plan.size, 4)
    cdef Py_ssize_t near_most = most_values if reduced_is_near else most_outputs
    cdef Py_ssize_t far_most = most_outputs if reduced_is_near else most_values
    cdef Py_ssize_t room = (FED_TILE if job.region else REDUCE_STAGED_TILE) // job.source.conversion.widest
    if job.masking and not (plan.by_rows or reduced_is_near):
        room = MASKED_COLUMNS_TILE // job.source.conversion.widest
    if spreads and plan.by_rows and reduced_is_near:
        far_most = min(far_most, max(REREAD_BYTES // (volume(reduced) * plan.size), 1))
    # A kernel that does it all needs the reduced axes in one tile.
    cdef bint whole = job.reducer.whole[0] and not plan.by_rows and volume(reduced) <= FOLD_ROWS
    if (
        plan.by_rows == reduced_is_near
        and is_plain(&job.source) and not job.region and not job.masking
        and starts_with_stride(near, SOURCE, plan.size)
        and (near.ndim < 2 or 2 * first_extent(near) >= lanes)
        and first_extent(near) * first_extent(far) >= SMALL_TILE
    ):
        room = (SPREAD_TILE if spreads else REDUCE_DIRECT_TILE) // plan.size
        near_most = min(near_most, first_extent(near))
        far_most = min(far_most, first_extent(far))
        if whole:
            near_most = min(near_most, room // far_most)
    elif not (plan.by_rows and reduced_is_near):
        near_most = min(near_most, room // min(volume(far), FOLD_ROWS if whole else 16))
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
    cut_tiles(job, plan)
    plan.kept_tiles = tile_count(&job.kept)
    plan.reduced_tiles = plan.settled = tile_count(&job.reduced)

    plan.subtree = 0
    if plan.kept_tiles < min(8 * threads, plan.reduced_tiles) and plan.kept_tiles % threads:
        plan.subtree = 1
        while plan.reduced_tiles > plan.subtree * min(16 * threads, <int>MOST_SUBTREES):
            plan.subtree *= 2

    cdef Py_ssize_t outputs = tile_volume(&job.kept), levels = 1
    while plan.reduced_tiles >> levels:
        levels += 1
    cdef int widest = chain.widest
    if job.reducer.spread[0]:
        widest = max(widest, job.out.conversion.widest)
    if job.weighted:
        widest = max(widest, job.weight.conversion.widest, job.bias.conversion.widest)
    cdef const ReduceJob* member = job
    cdef int members = 0, result = max(plan.size, 8)
    while member:
        widest = max(widest, member.source.conversion.widest)
        result = max(result, member.out.conversion.widest)
        member, members = member.next, members + 1
    plan.plane = round_up(outputs * result, 128) + 64
    plan.state_bytes = (members * STATE_PLANES + (MASK_PLANES if job.masking else 0)) * plan.plane
    plan.buffer_bytes = max(round_up(outputs * tile_volume(&job.reduced) * widest, 128) + 64, plan.plane)
    plan.worker_bytes = (2 + 2 * job.weighted) * plan.buffer_bytes
    plan.worker_bytes += TERM_PLANES * plan.plane + (levels + 1) * plan.state_bytes
