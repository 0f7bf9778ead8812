"""How engines call the kernels of reductions and norms."""

# The running results of a reduction, for `kept` outputs that have each seen `count` values.
# They lie in up to STATE_PLANES arrays, `plane` bytes apart and padded to whole vectors.
cdef struct State:
    char* data
    Py_ssize_t plane
    Py_ssize_t kept
    Py_ssize_t count

cdef enum:
    STATE_PLANES = 3
    # The most that one fold may take, per output. They bound its chains of additions, and keep a
    # row's number within an 8-bit lane.
    FOLD_ROWS = 128
    FOLD_VECTORS = 1024

# Why a result must be computed again from scaled data.
cdef enum Range:
    IN_RANGE = 0
    OVERFLOWED = 1
    UNDERFLOWED = 2

# Sets a state from a matrix whose rows are `stride` apart: one output per row, or one per column.
ctypedef void (*FoldKernel)(State* state, const char* data, Py_ssize_t stride) noexcept nogil
# Adds to `state` the values that follow it, which `later` has seen. Leaves `count` to the caller.
ctypedef void (*MergeKernel)(State* state, const State* later) noexcept nogil
# Turns a state into results. With `repair` IN_RANGE it writes them all, and returns the Range flags
# of those that it doubts. Otherwise the state is of scaled data, and it rewrites just those.
ctypedef int (*FinishKernel)(
    const State* state, char* out, double divisor, double eps, Range repair
) noexcept nogil

cdef enum:
    TERM_PLANES = 4

# A tile to normalise, laid out as for a fold. `out` may be `data`.
cdef struct Spread:
    Py_ssize_t kept
    Py_ssize_t count
    const char* data
    Py_ssize_t stride
    char* out
    Py_ssize_t out_stride
    char* terms  # what a finish wrote
    Py_ssize_t plane
    const char* weight  # contiguous, or NULL along with the bias
    const char* bias

ctypedef void (*SpreadKernel)(const Spread* job) noexcept nogil
