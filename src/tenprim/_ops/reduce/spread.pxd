"""The second pass of a normalisation, a tile at a time."""

from libc.stdint cimport uint8_t

from tenprim._kernels.abi.folds cimport IN_RANGE, Range, Spread
from tenprim._ops.fused.region cimport evaluate, scratch_of, tile_of
from tenprim._ops.reduce.plan cimport BIAS, OUT, SOURCE, WEIGHT, Plan, ReduceJob, Workspace, describe
from tenprim._ops.staging cimport Box, Operand, box_address, empty_box, extend, is_plain, stage, unstage
from tenprim._ops.tiling cimport Space, Tile, locate


cdef inline void fetch(
    const Plan* plan, const ReduceJob* member, const uint8_t[::1] source, const Tile* kept,
    const Tile* reduced, Range repair, Workspace* space,
) noexcept nogil:
    """Point the workspace at a tile of the source that a member's kernel can take."""
    cdef Operand operand = member.source
    cdef Box box
    cdef char* scratch
    cdef bint rows = describe(plan, SOURCE, kept, reduced, &box, &space.stride)
    if repair and member.reducer.finish != NULL:
        operand.conversion = member.reducer.rescaled[<int>repair]
    cdef Py_ssize_t dense = (reduced.size if plan.by_rows else kept.size) * plan.size
    if member.region:
        scratch = scratch_of(member.region, space.worker)
        if member == plan.job:  # once for them all
            evaluate(member.region, scratch, &box)
        space.data, space.stride, rows = tile_of(member.region, scratch, member.feed), dense, True
        box.ndim, box.extent[0], box.stride[0] = 1, box.size, operand.size
    else:
        space.data = box_address(source, &operand, &box)
    if not (rows and is_plain(&operand)):
        stage(&box, space.data, &operand, space.buffer, space.spare)
        space.data, space.stride = space.buffer, dense


cdef inline const char* fetch_line(
    const Plan* plan, int which, const Space* axes, const Tile* tile, Workspace* space
) noexcept nogil:
    """The weights or the biases of a tile, contiguous."""
    cdef const Operand* operand = &plan.job.bias
    cdef char* buffer = space.weights + (which - WEIGHT) * plan.buffer_bytes
    cdef Box box
    cdef Py_ssize_t step
    if which == WEIGHT:
        operand = &plan.job.weight
    empty_box(&box)
    cdef bint even = extend(&box, axes, tile, which, &step)
    cdef const char* data = operand.start + operand.origin + box.offset
    if even and step == plan.size and is_plain(operand):
        return data
    stage(&box, data, operand, buffer, space.spare)
    return buffer


cdef inline void absorb_weights(const Plan* plan, const Tile* kept, Workspace* space) noexcept nogil:
    cdef Spread job
    job.kept = kept.size
    job.terms = space.result
    job.plane = plan.plane
    job.weight = fetch_line(plan, WEIGHT, &plan.job.kept, kept, space)
    job.bias = fetch_line(plan, BIAS, &plan.job.kept, kept, space)
    plan.job.reducer.absorb(&job)


cdef inline void spread_tile(
    const Plan* plan, const Tile* kept, Py_ssize_t index, char* terms, Workspace* space,
    uint8_t[::1] out, const uint8_t[::1] source,
) noexcept nogil:
    """With no terms, the reducer's `whole` kernel finds its own."""
    cdef const ReduceJob* job = plan.job
    cdef Tile reduced
    cdef Box box
    locate(&job.reduced, index, &reduced)
    if plan.reduced_tiles > 1 or not space.data:
        fetch(plan, job, source, kept, &reduced, IN_RANGE, space)
    cdef Spread tile = Spread(
        kept.size, reduced.size, space.data, space.stride, NULL, 0, terms, plan.plane, NULL, NULL
    )
    if job.weighted and not job.reducer.absorb:
        tile.weight = fetch_line(plan, WEIGHT, &job.reduced, &reduced, space)
        tile.bias = fetch_line(plan, BIAS, &job.reduced, &reduced, space)
    cdef bint direct = describe(plan, OUT, kept, &reduced, &box, &tile.out_stride)
    direct &= is_plain(&job.out)
    cdef char* target = box_address(out, &job.out, &box)
    tile.out = target
    if not direct:
        tile.out = space.buffer
        tile.out_stride = (reduced.size if plan.by_rows else kept.size) * plan.size
    (job.reducer.spread[plan.by_rows] if terms else job.reducer.whole[plan.by_rows])(&tile)
    if not direct:
        unstage(&box, target, &job.out, space.buffer, space.spare)
