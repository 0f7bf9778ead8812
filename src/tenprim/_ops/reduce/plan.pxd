from tenprim._kernels.abi.folds cimport TERM_PLANES, FinishKernel, FoldKernel, MergeKernel, SpreadKernel
from tenprim._kernels.abi.masking cimport Masking
from tenprim._ops.fused.region cimport Region
from tenprim._ops.staging cimport Box, Conversion, Operand, empty_box, extend
from tenprim._ops.tiling cimport Space, Tile

cdef enum:
    OUT
    SOURCE
    WEIGHT
    BIAS

cdef enum:
    MOST_SUBTREES = 256
    MOST_MEMBERS = 4  # reductions in one pass; their results take the place of a normalisation's terms

# Kernels that come in pairs are listed by `by_rows`.
cdef struct Reducer:
    FoldKernel[2] fold
    MergeKernel merge
    FinishKernel finish  # NULL if the state's first plane is the result
    const Conversion* rescaled[3]  # stands in for the source's conversion, by Range
    bint ordered  # the result is a position, so values must be met in C order
    int settles_at  # a truth value that nothing can change, else -1
    double cost
    int shortest_row  # in vectors
    # A normalisation goes on to spread what `finish` gave over the data.
    SpreadKernel[2] spread
    SpreadKernel[2] whole  # if set, does all of it for a tile that holds the reduced axes whole
    SpreadKernel absorb  # if set, the weight and bias vary along the kept axes

cdef struct ReduceJob:
    Space kept
    Space reduced
    Operand out
    Operand source
    Region* region  # if set, computes the source, whose memory is only imagined
    int feed  # which of the region's results that is
    # Another reduction in the same pass, which takes this job's spaces. Its states follow this one's.
    const ReduceJob* next
    const Reducer* reducer
    double divisor
    # If set, leaves values out of a lone reduction. A mask takes the place of the weight and the bias.
    const Masking* masking
    double ddof  # to take from each output's own count
    # For a normalisation.
    double eps
    bint weighted
    Operand weight
    Operand bias
    const char* moments  # the means and then the variances, to take in place of a fold; or NULL

cdef struct Plan:
    const ReduceJob* job
    double nanoseconds
    bint by_rows
    int size  # of an element, as the kernels see it
    Py_ssize_t kept_tiles
    Py_ssize_t reduced_tiles
    Py_ssize_t subtree  # reduced tiles per task, when threads share each kept tile; else 0
    Py_ssize_t plane
    Py_ssize_t state_bytes
    Py_ssize_t buffer_bytes
    Py_ssize_t worker_bytes
    Py_ssize_t settled  # the first tile of a subtree that has settled the result, if one has

# One worker's part of the scratch space.
cdef struct Workspace:
    int worker
    char* buffer
    char* spare
    char* weights
    char* result
    char* states
    # The tile that was last fetched with no rescaling.
    const char* data
    Py_ssize_t stride

cdef void make_plan(ReduceJob* job, Plan* plan, int threads) noexcept nogil


cdef inline void start_job(ReduceJob* job, const Reducer* reducer) noexcept nogil:
    job.kept.ndim = job.reduced.ndim = 0
    job.reducer = reducer
    job.region = NULL
    job.next = NULL
    job.divisor = 1
    job.masking = NULL
    job.eps = 0
    job.weighted = False
    job.moments = NULL


cdef inline Workspace workspace(const Plan* plan, char* scratch, int worker) noexcept nogil:
    cdef Workspace space
    space.buffer = scratch
    space.spare = space.buffer + plan.buffer_bytes
    space.weights = space.spare + plan.buffer_bytes
    space.result = space.weights + 2 * plan.job.weighted * plan.buffer_bytes
    space.states = space.result + TERM_PLANES * plan.plane
    space.data = NULL
    space.worker = worker
    return space


cdef inline bint describe(
    const Plan* plan, int operand, const Tile* kept, const Tile* reduced, Box* box, Py_ssize_t* stride
) noexcept nogil:
    """The box of an operand in two tiles. Returns whether it is contiguous rows, `stride` apart."""
    cdef const Space* along = &plan.job.kept
    cdef const Space* down = &plan.job.reduced
    cdef Py_ssize_t step
    if plan.by_rows:
        along, down, kept, reduced = down, along, reduced, kept
    empty_box(box)
    cdef bint even = extend(box, along, kept, operand, &step) and (step == plan.size or kept.size == 1)
    return extend(box, down, reduced, operand, stride) & even
