"""Computing one box of a fused region, for the map driver or for the reduce engine."""

cimport cython
from libc.string cimport memcmp, memset

from tenprim._kernels.abi.maps cimport StreamKernel
from tenprim._ops.staging cimport is_plain, prefetch, stage, unstage
from tenprim._ops.tiling cimport ceil_div, round_up
from tenprim._runtime.memory cimport take_scratch

from tenprim._ops import kernels

cnp.import_array()

cdef enum:
    AHEAD = 4096
    FAR_BYTES = 262144  # of an array that is not likely to be in L2

cdef StreamKernel stream_bytes = <StreamKernel><size_t>kernels.address("movement", "stream_bytes")

cdef enum Access:
    IN_PLACE
    REPEATED  # one value to a row
    STAGED

# Where one array's part of a box lies.
cdef struct Walk:
    Access access
    bint fetches
    char* start
    char* row
    Py_ssize_t[MAX_AXES] stride

# What an array's buffer holds. A broadcast array often has the same elements as in the box before.
cdef struct Held:
    char* source
    Py_ssize_t[4] layout  # of up to two axes


@cython.final
cdef class Imagined:
    """A region that a reduction takes as its input. Its array has no memory behind it."""


cdef inline Py_ssize_t header_bytes(const Code* code) noexcept nogil:
    return round_up(code.arrays * sizeof(Held) + code.registers * sizeof(char*), 128)


cdef inline Py_ssize_t block_bytes(const Code* code) noexcept nogil:
    return round_up(code.block * code.widest, 64)


cdef int reserve(Region* region, int workers, Py_ssize_t tile) except -1:
    """Take scratch space, which whoever bound the region returns, for staged boxes of `tile` elements."""
    cdef const Code* code = region.code
    cdef Py_ssize_t temporaries = code.registers - code.arrays - code.values
    cdef int worker
    region.tile_bytes = round_up(max(tile, code.block) * code.widest, 128) + 64
    region.worker_bytes = header_bytes(code) + temporaries * block_bytes(code)
    region.worker_bytes += (code.arrays + 1) * region.tile_bytes
    region.scratch = take_scratch(workers * region.worker_bytes)
    for worker in range(workers):
        memset(region.scratch + worker * region.worker_bytes, 0, code.arrays * sizeof(Held))
    return 0


cdef inline void find_walks(const Region* region, const Box* box, Walk* walks) noexcept nogil:
    cdef Py_ssize_t offset = box.offset, times
    cdef int i, axis, leaf, count = region.code.arrays
    for leaf in range(count):
        walks[leaf].start = region.leaves[leaf].operand.start + region.leaves[leaf].operand.origin
        walks[leaf].stride[0] = 0
    for axis in range(region.ndim - 1, -1, -1):
        times = offset // region.imagined[axis]
        offset -= times * region.imagined[axis]
        for leaf in range(count):
            walks[leaf].start += times * region.leaves[leaf].stride[axis]
    for i in range(box.ndim):
        axis = region.ndim - 1
        while region.imagined[axis] > box.stride[i]:
            axis -= 1
        times = box.stride[i] // region.imagined[axis]
        for leaf in range(count):
            walks[leaf].stride[i] = times * region.leaves[leaf].stride[axis]


cdef inline void own_box(const Box* box, const Walk* walk, Box* own) noexcept nogil:
    cdef int i
    own.ndim = 0
    own.size = box.size
    for i in range(box.ndim):
        if own.ndim and walk.stride[i] == own.stride[own.ndim - 1] * own.extent[own.ndim - 1]:
            own.extent[own.ndim - 1] *= box.extent[i]
        else:
            own.extent[own.ndim] = box.extent[i]
            own.stride[own.ndim] = walk.stride[i]
            own.ndim += 1


cdef inline void walk_densely(const Box* box, Walk* walk, char* buffer, Py_ssize_t size) noexcept nogil:
    cdef int i
    walk.row = buffer
    for i in range(box.ndim):
        walk.stride[i] = size
        size *= box.extent[i]


cdef inline void hold(
    Held* held, const Box* own, char* source, const Operand* operand, char* buffer, char* spare
) noexcept nogil:
    cdef Held wanted
    cdef int i
    wanted.source = source
    wanted.layout[:] = [0, 0, 0, 0]
    for i in range(min(own.ndim, 2)):
        wanted.layout[2 * i], wanted.layout[2 * i + 1] = own.extent[i], own.stride[i]
    if own.ndim > 2 or memcmp(held, &wanted, sizeof(Held)):
        stage(own, source, operand, buffer, spare)
        held[0] = wanted
    if own.ndim > 2:
        held.source = NULL


cdef inline void run_row(
    Region* region, const Walk* walks, char** registers, char* tiles, Py_ssize_t length
) noexcept nogil:
    cdef const Code* code = region.code
    cdef Py_ssize_t done = 0, n, step, line, fetched, until, share = ceil_div(code.block, code.length)
    cdef int leaf, i, size = region.leaves[0].operand.size
    while done < length:
        n = min(code.block, length - done)
        for leaf in range(code.arrays):
            if walks[leaf].access != REPEATED:
                registers[leaf] = walks[leaf].row + done * region.leaves[leaf].operand.size
        if region.streams:
            registers[0] = tiles
        fetched = 0
        for i in range(code.length):
            until = min(fetched + share, n)
            # A part of a later block is fetched before each kernel, so that memory keeps busy.
            for leaf in range(1, 0 if code.prefetches else code.arrays):
                step = region.leaves[leaf].operand.size * walks[leaf].fetches
                for line in range(fetched * step >> 7, until * step >> 7):
                    prefetch(registers[leaf] + AHEAD + 128 * line)
                    prefetch(registers[leaf] + AHEAD + 128 * line + 64)
            fetched = until
            if execute(&code.instructions[i], registers, n):
                region.refused = i
                return  # the next kernel would trap
        if region.streams:
            stream_bytes(walks[0].row + done * size, tiles, n * size)
        done += n


cdef void evaluate(Region* region, int worker, const Box* box, char* buffer) noexcept nogil:
    """Compute a box into a dense buffer, or if that is NULL, into the region's own result."""
    cdef const Code* code = region.code
    cdef char* scratch = region.scratch + worker * region.worker_bytes
    cdef Held* held = <Held*>scratch
    cdef char** registers = <char**>(held + code.arrays)
    cdef char* tiles = scratch + header_bytes(code)
    cdef int leaf, i
    for i in range(code.values):
        registers[code.arrays + i] = region.values + i * block_bytes(code)
    for i in range(code.arrays + code.values, code.registers):
        registers[i] = tiles
        tiles += block_bytes(code)
    cdef char* spare = tiles + code.arrays * region.tile_bytes

    cdef bint by_rows = box.ndim > 1 and box.extent[0] * code.widest >= LONG_ROW
    cdef Py_ssize_t length = box.extent[0] if by_rows else box.size, steps
    cdef Walk[MOST_ARRAYS] walks
    cdef Walk* walk
    cdef const Operand* operand
    cdef Box own, result, repeats
    find_walks(region, box, walks)
    if buffer:
        walk_densely(box, walks, buffer, region.leaves[0].operand.size)
        walks[0].start = buffer
    for leaf in range(code.arrays):
        walk = &walks[leaf]
        operand = &region.leaves[leaf].operand
        own_box(box, walk, &own)
        walk.row = walk.start
        walk.access = STAGED
        walk.fetches = False
        if (by_rows or own.ndim < 2) and walk.stride[0] == operand.size and is_plain(operand):
            walk.access = IN_PLACE
            walk.fetches = operand.length >= FAR_BYTES and own.ndim < 2
        elif (by_rows or own.ndim < 2) and walk.stride[0] == 0 and leaf:
            walk.access = REPEATED
            registers[leaf] = tiles + leaf * region.tile_bytes
        else:
            if leaf:
                hold(&held[leaf], &own, walk.start, operand, tiles + leaf * region.tile_bytes, spare)
            else:
                own_box(box, walk, &result)
            walk_densely(box, walk, tiles + leaf * region.tile_bytes, operand.size)

    cdef Py_ssize_t[MAX_AXES] position
    for i in range(box.ndim):
        position[i] = 0
    repeats.ndim = 1
    repeats.size = repeats.extent[0] = min(code.block, length)
    repeats.stride[0] = 0
    while True:
        for leaf in range(1, code.arrays):
            if walks[leaf].access == REPEATED:
                operand = &region.leaves[leaf].operand
                hold(&held[leaf], &repeats, walks[leaf].row, operand, registers[leaf], spare)
        run_row(region, walks, registers, tiles, length)
        for i in range(1, box.ndim if by_rows else 0):
            position[i] += 1
            steps = 1 if position[i] < box.extent[i] else 1 - box.extent[i]
            for leaf in range(code.arrays):
                walks[leaf].row += steps * walks[leaf].stride[i]
            if steps > 0:
                break
            position[i] = 0
        else:
            break
    if walks[0].access == STAGED:
        unstage(&result, walks[0].start, &region.leaves[0].operand, tiles, spare)
