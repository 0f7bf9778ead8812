"""How engines call the kernels that slide windows."""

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
    Py_ssize_t weight_row  # from one row's weights to the next's; 0 if lanewise
    Py_ssize_t bias_row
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
    bint mends  # direct sums replace only the results that are not finite

# Returns whether it wrote a result that is not finite, which must then be summed directly.
ctypedef bint (*WinogradKernel)(const WinogradTile* tile) noexcept nogil
# Turns a panel of filters, as (depth, tap, filter), into (point, depth, filter). Both have rows of `pitch`
# bytes, in whole vectors. Returns False, with nothing written, if the method would not be accurate for one.
ctypedef bint (*FilterKernel)(
    bint tall, const char* taps, char* points, Py_ssize_t depth, Py_ssize_t pitch
) noexcept nogil
