from libc.stdint cimport uint8_t

from tenprim._kernels.abi.folds cimport Range
from tenprim._ops.reduce.plan cimport SOURCE, Plan, Workspace, describe
from tenprim._ops.staging cimport Box, Operand, box_address, is_plain, stage
from tenprim._ops.tiling cimport Tile

cdef void absorb_weights(const Plan* plan, const Tile* kept, Workspace* space) noexcept nogil
cdef void spread_tile(
    const Plan* plan, const Tile* kept, Py_ssize_t index, char* terms, Workspace* space,
    uint8_t[::1] out, const uint8_t[::1] source,
) noexcept nogil


cdef inline void fetch(
    const Plan* plan, const uint8_t[::1] source, const Tile* kept, const Tile* reduced, Range repair,
    Workspace* space,
) noexcept nogil:
    """Point the workspace at a tile of the source that a kernel can take."""
    cdef Operand operand = plan.job.source
    cdef Box box
    cdef bint rows = describe(plan, SOURCE, kept, reduced, &box, &space.stride)
    space.data = box_address(source, &operand, &box)
    if repair:
        operand.conversion = plan.job.reducer.rescaled[<int>repair]
    if rows and is_plain(&operand):
        return
    stage(&box, space.data, &operand, space.buffer, space.spare)
    space.data = space.buffer
    space.stride = (reduced.size if plan.by_rows else kept.size) * plan.size
