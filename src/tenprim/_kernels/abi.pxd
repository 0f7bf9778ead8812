"""How the engines call kernels. Strides are in bytes, and counts in elements."""

# Maps n elements of each input to n elements of `out`, all contiguous and aligned to their type.
# `out` may be one of the inputs. As a kernel keeps no state and a result depends only on its own
# inputs, any engine may chain kernels over blocks: as casts, prologues, epilogues or fused regions.
# A guard ignores `out`, and returns nonzero if it meets a forbidden value; the rest return 0.
ctypedef int (*MapKernel)(Py_ssize_t n, char* out, char** inputs) noexcept nogil


cdef enum:
    ROWS_AHEAD = 4  # that staging prefetches, as the hardware cannot follow a tile from row to row

# A matrix to copy between any strides, at any alignment.
cdef struct Copy:
    char* target
    Py_ssize_t target_row
    Py_ssize_t target_column
    const char* source
    Py_ssize_t source_row
    Py_ssize_t source_column
    Py_ssize_t rows
    Py_ssize_t columns

ctypedef void (*CopyKernel)(const Copy* job) noexcept nogil
# Copies bytes to memory that will not be read again soon.
ctypedef void (*StreamKernel)(char* target, const char* source, Py_ssize_t length) noexcept nogil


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


# A stack of matrices. Steps of 0 repeat a row, a column or a matrix.
cdef struct Matrices:
    char* data
    Py_ssize_t row
    Py_ssize_t column
    Py_ssize_t batch

# c = a @ b + addend, `batch` times over. The addend may be c itself, or have no data.
cdef struct Product:
    Py_ssize_t batch
    Py_ssize_t rows
    Py_ssize_t columns
    Py_ssize_t depth
    Matrices a
    Matrices b
    Matrices c
    Matrices addend
    Matrices mask  # for dot products: if it has data, contiguous rows of the cells to compute
    Py_ssize_t b_panel  # from one panel of b's columns to the next
    # Only for windows, whose a is a column of offsets: its element (i, k) is at
    # image + a[i] + taps[k]. Each step of the depth prefetches `pace` bytes further from `ahead`.
    const char* image
    const Py_ssize_t* taps
    const char* ahead
    Py_ssize_t pace

cdef enum:
    TILE_ROWS = 6

ctypedef void (*ProductKernel)(const Product* product) noexcept nogil

cdef enum:
    STANDARD
    MAX_PLUS
    MIN_PLUS
    MAX_MUL
    ALGEBRAS


cdef enum Wanted:
    SOLUTION
    INVERSE
    DETERMINANT
    DETERMINANT_PARTS  # a number near 1, and then the power of two that goes with it

# `count` systems, with each entry of all of them side by side. `b` has `sides` columns, or none for
# a determinant, and takes the results. Two vectors past the end of each must be readable.
cdef struct SmallSystems:
    Wanted wanted
    Py_ssize_t count
    Py_ssize_t n
    Py_ssize_t sides
    const char* a
    char* b
    char* work  # aligned, for n * (n + sides + 1) entries of a vector per part
    double extreme  # a determinant is refused if an entry is larger, or smaller than its inverse

cdef enum:
    PIVOT_TOO_LARGE = -3

# A singular system or a refused determinant gives NaN. Returns the first of those, or -1. A solution
# gives up at a pivot above `extreme`, and returns PIVOT_TOO_LARGE.
ctypedef Py_ssize_t (*SystemsKernel)(const SmallSystems* job) noexcept nogil


# Keeps a term that would make the sum at a place overflow.
ctypedef void (*SetAside)(void* excess, char* place, double term) noexcept nogil

cdef enum:
    PLAIN_TERMS = 16  # as many as a pairwise sum adds in one chain

# `count` moves of `run` contiguous bytes between a dense side and an indexed one. Move i is at
# dense + i * dense_step, and at indexed + i * indexed_step + index * stride.
cdef struct Moves:
    Py_ssize_t count
    Py_ssize_t run
    char* dense
    Py_ssize_t dense_step
    char* indexed
    Py_ssize_t indexed_step
    const char* indices  # int64
    Py_ssize_t index_step
    Py_ssize_t stride
    Py_ssize_t extent  # an index counts from the end if it is negative
    # A gather uses the same indices for several lines.
    Py_ssize_t lines
    Py_ssize_t dense_line
    Py_ssize_t indexed_line
    # A scatter takes only indices from `low` up to `high`. Unless `errors` is 0, a sum keeps its
    # rounding errors that many bytes past the elements of the indexed side.
    Py_ssize_t low
    Py_ssize_t high
    Py_ssize_t errors
    # If not NULL, zeros in which to count each index's updates. Its errors then need not start as zeros.
    unsigned char* counts
    SetAside set_aside
    void* excess

# Skips a move whose index is out of range, and returns False if there was one.
ctypedef bint (*MovesKernel)(const Moves* moves) noexcept nogil
ctypedef Py_ssize_t (*CountKernel)(const char* flags, Py_ssize_t length) noexcept nogil
# Copies those of `length` elements whose flags are nonzero, but no more than `count`.
ctypedef void (*CompressKernel)(
    char* out, Py_ssize_t count, const char* data, const char* flags, Py_ssize_t length, Py_ssize_t size
) noexcept nogil


# `rows` rows of `length` outputs, each of which combines the input at every tap's offset. Inputs of
# a row are `stride` elements apart, and may be read up to `stride` vectors past its end.
cdef struct Stencil:
    Py_ssize_t rows
    Py_ssize_t length
    Py_ssize_t stride
    const char* data
    Py_ssize_t data_row
    char* out
    Py_ssize_t out_row
    Py_ssize_t taps
    const Py_ssize_t* offsets
    const char* weights  # a tap's are `weight_step` past the last's
    Py_ssize_t weight_step
    const char* bias
    bint lanewise  # each output of a row has its own weights and bias
    bint divides
    double divisor
    # Only for square kernels.
    bint along_channels
    Py_ssize_t ahead  # from an input to the one to prefetch
    Py_ssize_t out_ahead

ctypedef void (*StencilKernel)(const Stencil* stencil) noexcept nogil

# Where windows fall along one axis of an input.
cdef struct Sweep:
    Py_ssize_t length
    Py_ssize_t window
    Py_ssize_t stride
    Py_ssize_t dilation
    Py_ssize_t before  # padding
    Py_ssize_t step  # from one element of the input to the next

# As a StencilKernel for one size and stride of square window, on an input with no padding around it.
# Rows run `down`. Vectors run `across`, or along the channels at one place across.
ctypedef void (*SquareKernel)(const Stencil* stencil, Sweep across, Sweep down) noexcept nogil

# One tile of Winograd's F(2, 3), along a width and perhaps a height, for all its channels. The
# tile's points are `point` bytes apart.
cdef struct WinogradTile:
    bint tall
    Py_ssize_t channels
    char* pixels
    Py_ssize_t row
    Py_ssize_t column
    char* points
    Py_ssize_t point
    const char* bias

ctypedef void (*WinogradKernel)(const WinogradTile* tile) noexcept nogil
