"""Index spaces, and their division into tiles."""

from libc.stdint cimport uint8_t

cdef enum:
    MAX_AXES = 64
    MAX_OPERANDS = 4

cdef struct Axis:
    Py_ssize_t extent
    Py_ssize_t tile  # the extent of a whole tile
    Py_ssize_t tiles
    Py_ssize_t[MAX_OPERANDS] stride  # in bytes

# Axes that some operands walk together, fastest first. None has an extent of 1.
cdef struct Space:
    int ndim
    Axis[MAX_AXES] axes

cdef struct Tile:
    Py_ssize_t size
    Py_ssize_t start  # the number of its first element, in the space's order
    bint whole
    Py_ssize_t[MAX_OPERANDS] offset
    Py_ssize_t[MAX_AXES] extent

# The bytes that a tile spans, from its first element.
cdef struct Reach:
    Py_ssize_t low
    Py_ssize_t high


cdef inline Py_ssize_t ceil_div(Py_ssize_t a, Py_ssize_t b) noexcept nogil:
    return <size_t>(a + b - 1) // <size_t>b


cdef inline Py_ssize_t round_up(Py_ssize_t a, Py_ssize_t multiple) noexcept nogil:
    return ceil_div(a, multiple) * multiple


cdef inline Py_ssize_t distance(Py_ssize_t stride) noexcept nogil:
    """Orders strides by how near they keep in memory. A broadcast axis counts as the farthest."""
    return (1LL << 62) if stride == 0 else -stride if stride < 0 else stride


cdef inline void add_axis(Space* space, Py_ssize_t extent, const Py_ssize_t* strides) noexcept nogil:
    cdef Axis* axis = &space.axes[space.ndim]
    cdef int operand
    if extent == 1:
        return
    space.ndim += 1
    axis.extent = axis.tile = extent
    axis.tiles = 1
    for operand in range(MAX_OPERANDS):
        axis.stride[operand] = strides[operand]


cdef inline Py_ssize_t volume(const Space* space) noexcept nogil:
    cdef Py_ssize_t size = 1
    cdef int i
    for i in range(space.ndim):
        size *= space.axes[i].extent
    return size


cdef inline Py_ssize_t tile_volume(const Space* space) noexcept nogil:
    cdef Py_ssize_t size = 1
    cdef int i
    for i in range(space.ndim):
        size *= space.axes[i].tile
    return size


cdef inline Py_ssize_t tile_count(const Space* space) noexcept nogil:
    cdef Py_ssize_t count = 1
    cdef int i
    for i in range(space.ndim):
        count *= space.axes[i].tiles
    return count


cdef inline Py_ssize_t first_extent(const Space* space) noexcept nogil:
    return space.axes[0].extent if space.ndim else 1


cdef inline bint starts_with_stride(const Space* space, int operand, Py_ssize_t stride) noexcept nogil:
    return space.ndim == 0 or space.axes[0].stride[operand] == stride


cdef inline void sort_axes(Space* space, int operand) noexcept nogil:
    """Put the axes in one operand's memory order."""
    cdef Axis moving
    cdef int i, j
    for i in range(1, space.ndim):
        j = i
        while j and distance(space.axes[j - 1].stride[operand]) > distance(space.axes[j].stride[operand]):
            moving = space.axes[j]
            space.axes[j] = space.axes[j - 1]
            space.axes[j - 1] = moving
            j -= 1


cdef inline void merge_axes(Space* space) noexcept nogil:
    """Join neighbouring axes that every operand crosses in even steps."""
    cdef int kept = 0, i, operand
    cdef Axis* last
    cdef bint even
    for i in range(1, space.ndim):
        last = &space.axes[kept]
        even = True
        for operand in range(MAX_OPERANDS):
            even &= last.stride[operand] * last.extent == space.axes[i].stride[operand]
        if even:
            last.extent = last.tile = last.extent * space.axes[i].extent
        else:
            kept += 1
            space.axes[kept] = space.axes[i]
    space.ndim = min(space.ndim, kept + 1)


cdef inline void cut_axis(Axis* axis, Py_ssize_t most, Py_ssize_t multiple) noexcept nogil:
    """Cut an axis into nearly equal tiles of at most `most`, in whole multiples if they fit."""
    if most >= axis.extent:
        axis.tile = axis.extent
        axis.tiles = 1
        return
    if most < multiple:
        multiple = 1
    most = max(most // multiple * multiple, 1)
    axis.tile = round_up(ceil_div(axis.extent, ceil_div(axis.extent, most)), multiple)
    axis.tiles = ceil_div(axis.extent, axis.tile)


cdef inline Py_ssize_t cut_in_order(Space* space, Py_ssize_t most, Py_ssize_t multiple) noexcept nogil:
    """Make tiles of consecutive elements, at most `most` each. Returns the size of a whole one."""
    cdef Py_ssize_t size = 1
    cdef int i
    for i in range(space.ndim):
        cut_axis(&space.axes[i], most, multiple if i == 0 else 1)
        size *= space.axes[i].tile
        if i + 1 < space.ndim:
            most = most // space.axes[i].extent if space.axes[i].tiles == 1 else 1
    return size


cdef inline void locate(const Space* space, Py_ssize_t index, Tile* tile) noexcept nogil:
    cdef Py_ssize_t position, passed = 1
    cdef const Axis* axis
    cdef int i, operand
    tile.size = 1
    tile.start = 0
    tile.whole = True
    for operand in range(MAX_OPERANDS):
        tile.offset[operand] = 0
    for i in range(space.ndim):
        axis = &space.axes[i]
        if index < axis.tiles:
            position = index * axis.tile
            index = 0
        else:
            position = <size_t>index % <size_t>axis.tiles * axis.tile
            index = <size_t>index // <size_t>axis.tiles
        tile.extent[i] = min(axis.tile, axis.extent - position)
        tile.whole &= tile.extent[i] == axis.tile
        tile.size *= tile.extent[i]
        tile.start += position * passed
        passed *= axis.extent
        for operand in range(MAX_OPERANDS):
            tile.offset[operand] += position * axis.stride[operand]


cdef inline Py_ssize_t tile_position(const Space* space, Py_ssize_t index, int axis) noexcept nogil:
    """Where a tile starts along one axis."""
    cdef int i
    for i in range(axis):
        index //= space.axes[i].tiles
    return index % space.axes[axis].tiles * space.axes[axis].tile


# A memoryview of bytes that the caller keeps alive. The buffer protocol would need the GIL, and take
# longer than a whole small call.
cdef extern from * nogil:
    """#define tp_borrow(start, length) ((__Pyx_memviewslice){(void*)Py_None, start, {length}, {1}})"""
    uint8_t[::1] borrow "tp_borrow"(char* start, Py_ssize_t length) noexcept


cdef inline char* span(const uint8_t[::1] view, Py_ssize_t at, Reach reach) noexcept nogil:
    """A pointer for a kernel. With bounds checks on, this tests both ends of what it will touch."""
    cdef const uint8_t* last = &view[at + reach.high - 1]
    cdef const uint8_t* first = &view[at + reach.low]
    return <char*>first - reach.low if last else NULL
