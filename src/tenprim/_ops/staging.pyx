"""Moving a tile between an array of any layout and dtype and a dense buffer that kernels can use.

`stage` and `unstage` need two buffers, each with room for the box at its conversion's widest.
"""

from cpython.mem cimport PyMem_Malloc

from tenprim._kernels.abi.maps cimport ROWS_AHEAD, CopyKernel
from tenprim._ops.tiling cimport distance
from tenprim._runtime.dtypes cimport DTYPES, ITEM_SIZES
from tenprim._runtime.tuning cimport FAR_ARRAY, LONG_CAST

from tenprim._ops import kernels

vector_bytes = kernels.VECTOR_BYTES
cdef CopyKernel[17] copiers
for _size in (1, 2, 4, 8, 16):
    copiers[_size] = <CopyKernel><size_t>kernels.address("movement", f"copy_{_size}")

# Conversions are made on first use, and kept for good.
cdef Conversion* known[2 * DTYPES][DTYPES][2 * DTYPES]
cdef dict known_rescalings = {}


cdef Conversion* link(int source, int via, int target, str rescale) except NULL:
    cdef Conversion chain
    chain.steps = 0
    chain.widest = chain.size[0] = ITEM_SIZES[source % DTYPES]
    for address, size in kernels.conversion_steps(source, via, target, rescale):
        chain.kernel[chain.steps] = <MapKernel><size_t>address
        chain.steps += 1
        chain.size[chain.steps] = size
        chain.widest = max(chain.widest, chain.size[chain.steps])
    cdef Conversion* kept = <Conversion*>PyMem_Malloc(sizeof(Conversion))
    if not kept:
        raise MemoryError
    kept[0] = chain
    return kept


cdef const Conversion* conversion(int source, int via, int target) except NULL:
    """From one storage code to another, rounding to the dtype `via` on the way."""
    if not known[source][via][target]:
        known[source][via][target] = link(source, via, target, "")
    return known[source][via][target]


cdef const Conversion* rescaling(int source, int via, int target, str direction) except NULL:
    """A conversion that ends with a "shrink" or a "grow"."""
    key = source, via, target, direction
    if key not in known_rescalings:
        known_rescalings[key] = <size_t>link(source, via, target, direction)
    return <Conversion*><size_t>known_rescalings[key]


cdef void copy_matrix(const Copy* job, int size) noexcept nogil:
    copiers[size](job)


cdef void copy_box(
    int ndim, const Py_ssize_t* extent, char* target, const Py_ssize_t* target_stride,
    const char* source, const Py_ssize_t* source_stride, int size,
) noexcept nogil:
    """Copy as matrices whose columns run along the target's memory and rows along the source's."""
    cdef Copy job = Copy(target, 0, size, source, 0, size, 1, 1)
    cdef int across = 0, down = -1, i
    for i in range(1, ndim):
        if distance(target_stride[i]) < distance(target_stride[across]):
            across = i
    for i in range(ndim):
        if i != across and (down < 0 or distance(source_stride[i]) < distance(source_stride[down])):
            down = i
    if ndim > 2 and extent[across] * extent[down] < 32:
        for i in range(ndim):
            if i != across and extent[i] > extent[down]:
                down = i
    if ndim:
        job.columns = extent[across]
        job.target_column = target_stride[across]
        job.source_column = source_stride[across]
    if ndim > 1:
        job.rows = extent[down]
        job.target_row = target_stride[down]
        job.source_row = source_stride[down]

    cdef Py_ssize_t[MAX_AXES] position
    for i in range(ndim):
        position[i] = 0
    while True:
        copiers[size](&job)
        for i in range(ndim):
            if i == across or i == down:
                continue
            position[i] += 1
            job.target += target_stride[i]
            job.source += source_stride[i]
            if position[i] < extent[i]:
                break
            position[i] = 0
            job.target -= extent[i] * target_stride[i]
            job.source -= extent[i] * source_stride[i]
        else:
            return


cdef void copy_tile(
    const Space* space, const Tile* tile, int to, char* target, int of, const char* source, int size
) noexcept nogil:
    """Copy a tile straight from one operand to another."""
    cdef Py_ssize_t[MAX_AXES] extent, target_stride, source_stride
    cdef int ndim = 0, i
    for i in range(space.ndim):
        if tile.extent[i] > 1:
            extent[ndim] = tile.extent[i]
            target_stride[ndim] = space.axes[i].stride[to]
            source_stride[ndim] = space.axes[i].stride[of]
            ndim += 1
    copy_box(ndim, extent, target, target_stride, source, source_stride, size)


cdef inline void dense_strides(const Box* box, Py_ssize_t size, Py_ssize_t* strides) noexcept nogil:
    cdef int i
    for i in range(box.ndim):
        strides[i] = size
        size *= box.extent[i]


cdef inline Py_ssize_t usable_rows(const Box* box, const Operand* operand) noexcept nogil:
    """How many contiguous rows the box is, if a kernel can take them where they lie; else 0."""
    if not operand.aligned or box.ndim > 2 or (box.ndim and box.stride[0] != operand.size):
        return 0
    if box.ndim < 2:
        return 1
    return box.extent[1] if box.extent[0] >= LONG_CAST else 0


cdef inline void convert_rows(
    const Conversion* chain, int step, Py_ssize_t rows, Py_ssize_t length,
    char* target, Py_ssize_t target_row, char* source, Py_ssize_t source_row, bint far,
) noexcept nogil:
    cdef Py_ssize_t row_bytes = length * chain.size[step], line
    for _ in range(rows):
        for line in range((row_bytes + 63) >> 6 if far and source_row >= 2 * row_bytes else 0):
            prefetch(source + ROWS_AHEAD * source_row + 64 * line)
        chain.kernel[step](length, target, &source)
        target += target_row
        source += source_row


cdef void stage(
    const Box* box, const char* source, const Operand* operand, char* buffer, char* spare
) noexcept nogil:
    """Fill `buffer` with the box's elements, converted."""
    cdef const Conversion* chain = operand.conversion
    cdef Py_ssize_t rows = usable_rows(box, operand) if chain.steps else 0, length
    cdef Py_ssize_t[MAX_AXES] strides
    cdef int step
    if chain.steps % 2:
        buffer, spare = spare, buffer
    if rows:
        length = box.extent[0] if box.ndim else 1
        convert_rows(
            chain, 0, rows, length, spare, length * chain.size[1], <char*>source,
            box.stride[1] if rows > 1 else 0, operand.length >= FAR_ARRAY,
        )
        buffer, spare = spare, buffer
    else:
        dense_strides(box, operand.size, strides)
        copy_box(box.ndim, box.extent, buffer, strides, source, box.stride, operand.size)
    for step in range(1 if rows else 0, chain.steps):
        chain.kernel[step](box.size, spare, &buffer)
        buffer, spare = spare, buffer


cdef void unstage(
    const Box* box, char* target, const Operand* operand, char* buffer, char* spare
) noexcept nogil:
    """Convert what `buffer` holds and put it in the box. Both buffers are spent."""
    cdef const Conversion* chain = operand.conversion
    cdef Py_ssize_t rows = usable_rows(box, operand) if chain.steps else 0, length
    cdef Py_ssize_t[MAX_AXES] strides
    cdef int step, last = chain.steps - 1
    for step in range(last if rows else chain.steps):
        chain.kernel[step](box.size, spare, &buffer)
        buffer, spare = spare, buffer
    if rows:
        length = box.extent[0] if box.ndim else 1
        convert_rows(
            chain, last, rows, length, target, box.stride[1] if rows > 1 else 0,
            buffer, length * chain.size[last], False,
        )
    else:
        dense_strides(box, operand.size, strides)
        copy_box(box.ndim, box.extent, target, box.stride, buffer, strides, operand.size)
