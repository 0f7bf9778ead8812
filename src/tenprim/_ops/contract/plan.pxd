from tenprim._kernels.abi.products cimport Matrices, ProductKernel
from tenprim._ops.fused.epilogue cimport Finishes
from tenprim._ops.staging cimport Box, Operand, empty_box, extend
from tenprim._ops.tiling cimport MAX_OPERANDS, Space, Tile

# c = a @ b + addend
cdef enum:
    C
    A
    B
    ADDEND

# Any contraction is a batch of matrix products, each of whose indices is a group of axes.
cdef enum:
    BATCH
    ROWS
    COLUMNS
    DEPTH
    GROUPS

cdef struct ContractJob:
    Space[GROUPS] groups
    Operand[MAX_OPERANDS] operands
    bint[MAX_OPERANDS] constant
    bint has_addend
    bint masked  # the addend's place holds a mask; tiles that it leaves out are skipped
    bint sparse  # and so are single cells
    const Finishes* finishes  # or NULL
    ProductKernel tiles
    ProductKernel dots
    ProductKernel lanes
    int size  # of an element, as the kernels see it
    int parts

cdef struct Plan:
    ContractJob* job
    bint by_dots
    bint by_lanes  # vectors run along the batch, and every operand is taken where it lies
    bint batch_first  # vectors run along the batch, and operands are staged to suit
    bint swapped  # a and b have traded places
    double nanoseconds
    int threads
    Py_ssize_t[GROUPS] tiles
    Py_ssize_t splits  # of the depth, each with a c of its own
    Py_ssize_t split_stride
    Py_ssize_t phases  # of the depth, each of which all tasks finish before the next starts
    Py_ssize_t run  # row tiles in a task
    Py_ssize_t tasks
    bint[MAX_OPERANDS] direct  # the kernel takes the operand where it lies
    bint in_panels  # b is packed for each task
    bint prepacked  # b is a constant's packed form
    Py_ssize_t[MAX_OPERANDS] buffer_bytes  # the addend's is for a mask, or b before it is packed
    Py_ssize_t spare_bytes
    Py_ssize_t worker_bytes

cdef Py_ssize_t panel_bytes
cdef bint prefers_swap(ContractJob* job) noexcept nogil
cdef void choose_tiles(ContractJob* job, Plan* plan) noexcept nogil
cdef void choose_buffers(Plan* plan) noexcept nogil


cdef inline bint of_bools(const ContractJob* job) noexcept nogil:
    """Their one kernel, `tiles`, takes any strides, packs for itself, and stops at a cell's first match."""
    return job.size == 1


cdef inline bint describe(
    const Plan* plan, int operand, const Tile* tiles, Box* box, Matrices* matrices
) noexcept nogil:
    """The box of an operand in some tiles. Returns whether `matrices` has strides that cover it.

    A box runs along the axis that a kernel needs contiguous, which for dot products is b's depth.
    """
    cdef const Space* groups = plan.job.groups
    cdef int across = DEPTH if operand == A else COLUMNS, down = DEPTH if operand == B else ROWS
    cdef bint even = True
    empty_box(box)
    if plan.batch_first:
        even = extend(box, &groups[BATCH], &tiles[BATCH], operand, &matrices.batch)
    if operand == B and plan.by_dots:
        even &= extend(box, &groups[down], &tiles[down], operand, &matrices.row)
        even &= extend(box, &groups[across], &tiles[across], operand, &matrices.column)
    else:
        even &= extend(box, &groups[across], &tiles[across], operand, &matrices.column)
        even &= extend(box, &groups[down], &tiles[down], operand, &matrices.row)
    if not plan.batch_first:
        even &= extend(box, &groups[BATCH], &tiles[BATCH], operand, &matrices.batch)
    return even
