cimport numpy as cnp
from libc.stdint cimport uint8_t

from tenprim._kernels.abi.maps cimport Copy, MapKernel
from tenprim._ops.tiling cimport MAX_AXES, Reach, Space, Tile, borrow, span
from tenprim._runtime.arrays cimport byte_range

cdef extern from * nogil:
    void prefetch "__builtin_prefetch"(const void* p)

cdef enum:
    MAX_STEPS = 10

# A chain of one-input kernels that runs on a block as it is staged.
cdef struct Conversion:
    int steps
    int widest
    int[MAX_STEPS + 1] size  # of an element, before and after each step
    MapKernel[MAX_STEPS] kernel

# An array as an engine sees it: a flat run of bytes, with strides kept in the engine's spaces.
cdef struct Operand:
    char* start
    Py_ssize_t length
    Py_ssize_t origin  # of the first element, from `start`
    int size
    bint aligned
    const Conversion* conversion

# The elements of one operand in one or more tiles, in the order that a buffer holds them.
cdef struct Box:
    int ndim
    Py_ssize_t size
    Py_ssize_t offset
    Py_ssize_t[MAX_AXES] extent
    Py_ssize_t[MAX_AXES] stride

cdef Py_ssize_t vector_bytes
cdef const Conversion* conversion(int source, int via, int target) except NULL
cdef const Conversion* rescaling(int source, int via, int target, str direction) except NULL
cdef void copy_matrix(const Copy* job, int size) noexcept nogil
cdef void copy_tile(
    const Space* space, const Tile* tile, int to, char* target, int of, const char* source, int size
) noexcept nogil
cdef void stage(
    const Box* box, const char* source, const Operand* operand, char* buffer, char* spare
) noexcept nogil
cdef void unstage(
    const Box* box, char* target, const Operand* operand, char* buffer, char* spare
) noexcept nogil


cdef inline Operand operand_of(cnp.ndarray array, const Conversion* steps) noexcept:
    cdef char* low
    cdef char* high
    byte_range(array, &low, &high)
    return Operand(
        low, high - low, cnp.PyArray_BYTES(array) - low,
        cnp.PyArray_ITEMSIZE(array), cnp.PyArray_ISALIGNED(array), steps,
    )


cdef inline uint8_t[::1] bytes_of(const Operand* operand) noexcept nogil:
    return borrow(operand.start, operand.length)


cdef inline bint is_plain(const Operand* operand) noexcept nogil:
    """Whether a kernel can use the operand's elements where they lie."""
    return operand.aligned and operand.conversion.steps == 0


cdef inline void convert(const Conversion* chain, Py_ssize_t n, char* buffer, char* spare) noexcept nogil:
    """Leave the result in `buffer`. Elements start there too, or if the steps are odd, in `spare`."""
    cdef int step
    if chain.steps % 2:
        buffer, spare = spare, buffer
    for step in range(chain.steps):
        chain.kernel[step](n, spare, &buffer)
        buffer, spare = spare, buffer


cdef inline void empty_box(Box* box) noexcept nogil:
    box.ndim = 0
    box.size = 1
    box.offset = 0


cdef inline bint extend(
    Box* box, const Space* space, const Tile* tile, int operand, Py_ssize_t* step
) noexcept nogil:
    """Add a tile's axes to a box. Returns whether its elements are all one `step` apart."""
    cdef Py_ssize_t stride, run = 1
    cdef bint even = True
    cdef int i
    step[0] = 0
    box.size *= tile.size
    box.offset += tile.offset[operand]
    for i in range(space.ndim):
        if tile.extent[i] == 1:
            continue
        stride = space.axes[i].stride[operand]
        if run == 1:
            step[0] = stride
        even &= stride == run * step[0]
        run *= tile.extent[i]
        if box.ndim and stride == box.stride[box.ndim - 1] * box.extent[box.ndim - 1]:
            box.extent[box.ndim - 1] *= tile.extent[i]
        else:
            box.extent[box.ndim] = tile.extent[i]
            box.stride[box.ndim] = stride
            box.ndim += 1
    return even


cdef inline char* box_address(
    const uint8_t[::1] view, const Operand* operand, const Box* box
) noexcept nogil:
    cdef Reach reach = Reach(0, operand.size)
    cdef int i
    for i in range(box.ndim):
        reach.low += min(box.stride[i], 0) * (box.extent[i] - 1)
        reach.high += max(box.stride[i], 0) * (box.extent[i] - 1)
    return span(view, operand.origin + box.offset, reach)


cdef inline void repeat(char* target, const char* value, int size, Py_ssize_t count) noexcept nogil:
    cdef Copy fill = Copy(target, 0, size, value, 0, 0, 1, count)
    copy_matrix(&fill, size)


cdef inline char* run_steps(
    const Conversion* chain, Py_ssize_t n, char* source, char* target, char* spare
) noexcept:
    """Returns where the converted elements are, which is `target` unless there are no steps."""
    cdef int step
    for step in range(chain.steps):
        chain.kernel[step](n, spare if (chain.steps - step) % 2 == 0 else target, &source)
        source = spare if (chain.steps - step) % 2 == 0 else target
    return source
