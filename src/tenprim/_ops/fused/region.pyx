"""Computing one box of a fused region: for the map driver, the reduce engine or a product's epilogue.

A box is cut wherever a rolled array wraps around, and wherever it would overflow a staging buffer.
Each piece is then run a row at a time, and each row a block at a time.
"""

from tenprim._kernels.abi.chains cimport MOVES, STAYS, UNIFORM, WIDEST_GROUP, Chain, ChainKernel, Register
from tenprim._kernels.abi.maps cimport StreamKernel
from tenprim._ops.staging cimport is_plain, repeat, stage, unstage, vector_bytes
from tenprim._ops.tiling cimport round_up
from tenprim._runtime.memory cimport take_scratch
from tenprim._runtime.tuning cimport LONG_RUN, PREFETCHED_ARRAY

from tenprim._ops import kernels

cdef enum:
    HELD_AXES = 3

cdef StreamKernel stream_bytes = <StreamKernel><size_t>kernels.address("movement", "stream_bytes")
cdef ChainKernel run_chain = <ChainKernel><size_t>kernels.address("chains", "run_chain")

# What an array's buffer holds. A broadcast array often has the same elements as in the box before.
cdef struct Held:
    const char* source
    int ndim
    Py_ssize_t[HELD_AXES] extent
    Py_ssize_t[HELD_AXES] stride

# Some of the leaves, by number.
cdef struct Leaves:
    int count
    int[MOST_ARRAYS] leaf

# One worker's view of a piece of a box.
cdef struct Piece:
    Region* region
    char* scratch
    Held* held
    Register* registers
    Py_ssize_t[MAX_AXES] dense  # the steps of the whole box's axes in a buffer, in elements
    int ndim
    Py_ssize_t[MAX_AXES] extent
    char* start[MOST_ARRAYS]
    Py_ssize_t[MAX_AXES][MOST_ARRAYS] stride
    Leaves repeated  # with one value to a row
    Leaves far  # worth prefetching

# Where a box must be cut: after `fit` steps along an axis, unless that is -1.
cdef struct Cut:
    int axis
    Py_ssize_t fit


cdef inline Py_ssize_t header_bytes(const Code* code) noexcept nogil:
    return round_up(code.arrays * sizeof(Held) + code.registers * sizeof(Register), 128)


cdef inline void fill(
    const Region* region, int register, const Operand* operand, const char* value, char* block,
    Py_ssize_t count,
) noexcept nogil:
    """Repeat a value as far as the register's readers look."""
    cdef double[2][2] room
    cdef Box one
    if operand.conversion.steps:
        one.ndim, one.size = 0, 1
        stage(&one, value, operand, <char*>room[0], <char*>room[1])
        value = <char*>room[0]
    if not region.code.called[register]:
        count = min(count, <unsigned int>(WIDEST_GROUP * vector_bytes) // <unsigned int>operand.size)
    repeat(block, value, operand.size, count)


cdef int reserve(Region* region, int workers, Py_ssize_t tile) except -1:
    """Take scratch space, which whoever bound the region returns. Reductions get at most `tile` elements."""
    cdef const Code* code = region.code
    cdef const Operand* value
    cdef char* block
    cdef int i
    region.block = min(code.block, region.size)
    region.tile = max(min(tile, region.size), region.block)
    # The odd lines keep the buffers off each other's cache sets.
    region.block_bytes = round_up(max(region.block * code.widest, WIDEST_GROUP * vector_bytes), 128) + 64
    region.tile_bytes = round_up(region.tile * code.widest, 128) + 64
    region.worker_bytes = (code.arrays + 1 + code.results - code.stored) * region.tile_bytes
    region.worker_bytes += header_bytes(code) + WORKER_GAP
    region.worker_bytes += (code.registers - code.arrays - code.values) * region.block_bytes
    region.scratch = take_scratch(code.values * region.block_bytes + workers * region.worker_bytes)
    cdef Py_ssize_t count = region.size if code.blockless else region.block
    for i in range(code.values):
        value = &region.values[i]
        block = region.scratch + i * region.block_bytes
        fill(region, code.arrays + i, value, value.start, block, count)
    for i in range(workers):
        prepare(region, scratch_of(region, i))
    return 0


cdef inline Register* registers_in(const Code* code, char* scratch) noexcept nogil:
    return <Register*>(scratch + code.arrays * sizeof(Held))


cdef void prepare(const Region* region, char* scratch) noexcept nogil:
    """Set up `worker_bytes` of scratch space."""
    cdef const Code* code = region.code
    cdef Register* registers = registers_in(code, scratch)
    cdef char* block
    cdef int i, temporaries = code.arrays + code.values
    for i in range(code.arrays):
        (<Held*>scratch)[i].source = NULL
    for i in range(code.arrays, temporaries):
        registers[i] = Register(region.scratch + (i - code.arrays) * region.block_bytes, UNIFORM, 0)
    for i in range(temporaries, code.registers):
        block = scratch + header_bytes(code) + (i - temporaries) * region.block_bytes
        registers[i] = Register(block, MOVES if i < code.registers - code.locals else STAYS, 0)


cdef inline void find_starts(
    Piece* piece, Py_ssize_t offset, Py_ssize_t at, Py_ssize_t* position, Py_ssize_t* limit
) noexcept nogil:
    """Also the position along each of the region's axes, and where the next wrap or the end is."""
    cdef const Region* region = piece.region
    cdef const Leaf* leaf
    cdef Py_ssize_t shift
    cdef int axis, i
    for axis in range(region.ndim - 1, -1, -1):
        position[axis] = <size_t>offset // <size_t>region.imagined[axis] if offset else 0
        offset -= position[axis] * region.imagined[axis]
        limit[axis] = region.extent[axis]
    for i in range(region.code.arrays):
        leaf = &region.leaves[i]
        if region.code.stored <= i < region.code.results:
            piece.start[i] = tile_of(region, piece.scratch, i) + at * leaf.operand.size
            continue
        piece.start[i] = leaf.operand.start + leaf.operand.origin
        for axis in range(region.ndim):
            shift = leaf.shifts[region.from_last[axis]] if leaf.shifts else 0
            if position[axis] < shift:
                limit[axis] = min(limit[axis], shift)
                shift -= region.extent[axis]
            piece.start[i] += (position[axis] - shift) * leaf.stride[axis]


cdef inline void add_run(
    Piece* piece, Py_ssize_t extent, int axis, Py_ssize_t times, Py_ssize_t dense
) noexcept nogil:
    """An axis that takes `times` steps along one of the region's, and `dense` in a buffer."""
    cdef const Region* region = piece.region
    cdef Py_ssize_t* stride = piece.stride[piece.ndim]
    cdef int i
    for i in range(region.code.arrays):
        stride[i] = times * region.leaves[i].stride[axis]
    for i in range(region.code.stored, region.code.results):
        stride[i] = dense * region.leaves[i].operand.size
    piece.extent[piece.ndim] = extent
    piece.ndim += 1


cdef inline Cut survey(Piece* piece, const Box* box, Py_ssize_t at) noexcept nogil:
    """Find where each leaf's part of a box lies, if that is a box too."""
    cdef const Region* region = piece.region
    cdef Py_ssize_t[MAX_AXES] reached, limit
    cdef Py_ssize_t extent, times, passed, fit
    cdef int i, axis
    find_starts(piece, box.offset, at, reached, limit)
    piece.ndim = 0
    for i in range(box.ndim):
        extent, passed, axis = box.extent[i], 1, region.ndim - 1
        if extent == 1:
            continue
        while region.imagined[axis] > box.stride[i]:
            axis -= 1
        times = 1 if box.stride[i] == region.imagined[axis] else box.stride[i] // region.imagined[axis]
        if times * region.imagined[axis] != box.stride[i]:
            return Cut(i, 1)
        # With no gaps in the imagined strides, one axis of a box may run on into the region's next.
        while reached[axis] + (extent - 1) * times >= limit[axis]:
            fit = (limit[axis] - 1 - reached[axis]) // times + 1
            if fit * times != region.extent[axis]:
                return Cut(i, fit * passed)
            if extent % fit:
                return Cut(i, (extent - extent % fit) * passed)
            add_run(piece, fit, axis, times, piece.dense[i] * passed)
            reached[axis] += (fit - 1) * times
            extent, passed, axis, times = extent // fit, passed * fit, axis + 1, 1
        add_run(piece, extent, axis, times, piece.dense[i] * passed)
        reached[axis] += (extent - 1) * times
    if piece.ndim == 0:
        add_run(piece, 1, 0, 0, 1)
    return Cut(-1, 0)


cdef inline void own_box(const Piece* piece, int leaf, bint by_rows, Box* own) noexcept nogil:
    """A leaf's elements. A row that it only repeats counts once."""
    cdef Py_ssize_t stride
    cdef int i
    own.ndim, own.size = 0, 1
    for i in range(piece.ndim):
        stride = piece.stride[i][leaf]
        if by_rows and i and stride == 0:
            continue
        own.size *= piece.extent[i]
        if own.ndim and stride == own.stride[own.ndim - 1] * own.extent[own.ndim - 1]:
            own.extent[own.ndim - 1] *= piece.extent[i]
        else:
            own.extent[own.ndim], own.stride[own.ndim] = piece.extent[i], stride
            own.ndim += 1


cdef inline bint holds(Held* held, const Box* own, const char* source) noexcept nogil:
    """Whether a buffer starts with these elements. If not, the caller must put them there."""
    cdef bint same = held.source == source and held.ndim == own.ndim
    cdef int i
    for i in range(own.ndim if same else 0):
        same &= held.stride[i] == own.stride[i]
        same &= held.extent[i] == own.extent[i] or i == own.ndim - 1 and held.extent[i] > own.extent[i]
    if not same:
        held.source, held.ndim = source if own.ndim <= HELD_AXES else NULL, own.ndim
        for i in range(min(own.ndim, <int>HELD_AXES)):
            held.extent[i], held.stride[i] = own.extent[i], own.stride[i]
    return same


cdef inline void run_block(Piece* piece, Py_ssize_t n, Py_ssize_t rows) noexcept nogil:
    """Only code that is one chain can take several rows."""
    cdef const Code* code = piece.region.code
    cdef const Instruction* step
    cdef Register* registers = piece.registers
    cdef Chain chain = Chain(NULL, registers, 0, 0, rows, code.arrays, 0, &piece.far.leaf[0])
    cdef char* inputs[3]
    cdef int i, j
    for i in range(code.length):
        step = &code.instructions[i]
        if step.chain:
            chain.steps, chain.length, chain.size = step.chain, n * step.size, step.size
            chain.streams = piece.far.count if i == code.prefetcher else 0
            run_chain(&chain)
            continue
        for j in range(3):
            inputs[j] = registers[step.inputs[j]].data
        if step.kernel(n, registers[step.out].data, inputs):
            piece.region.refused = i
            return  # the next kernel would trap


cdef inline void run_row(Piece* piece, char** row, Py_ssize_t length, Py_ssize_t rows) noexcept nogil:
    cdef Region* region = piece.region
    cdef Register* registers = piece.registers
    cdef Py_ssize_t done = 0, n, size = region.leaves[0].operand.size
    cdef int i, leaf
    cdef Held* held
    cdef Py_ssize_t block = region.block
    if region.code.blockless and not region.streams:
        block = length
    while done < length:
        n = length - done
        if n > block:  # and no block is left much shorter than the others
            n = block if 2 * n > 3 * block else block // 2
        for leaf in range(region.code.arrays):
            registers[leaf].data = row[leaf] + done * piece.stride[0][leaf]
        for i in range(piece.repeated.count):
            leaf = piece.repeated.leaf[i]
            held = &piece.held[leaf]
            registers[leaf].data = tile_of(region, piece.scratch, leaf)
            if held.source != row[leaf] or held.ndim or held.extent[0] < n:
                fill(region, leaf, &region.leaves[leaf].operand, row[leaf], registers[leaf].data, n)
                held.source, held.ndim, held.extent[0] = row[leaf], 0, n
        if region.streams:
            registers[0].data = tile_of(region, piece.scratch, region.code.arrays)
        run_block(piece, n, rows)
        if region.streams:
            stream_bytes(row[0] + done * size, registers[0].data, n * size)
        done += n


cdef inline void run_rows(Piece* piece, int ndim, Py_ssize_t length) noexcept nogil:
    cdef Py_ssize_t[MAX_AXES] position
    cdef char* row[MOST_ARRAYS]
    cdef const Region* region = piece.region
    cdef Py_ssize_t steps
    cdef int i, leaf, count = region.code.arrays
    cdef bint together = ndim > 1 and region.code.blockless and not (piece.repeated.count or region.streams)
    for leaf in range(count):
        row[leaf] = piece.start[leaf]
        piece.registers[leaf].down = piece.stride[1][leaf] if together else 0
    for i in range(1, ndim):
        position[i] = 0
    while True:
        run_row(piece, row, length, piece.extent[1] if together else 1)
        for i in range(1 + together, ndim):
            position[i] += 1
            steps = 1 if position[i] < piece.extent[i] else 1 - piece.extent[i]
            for leaf in range(count):
                row[leaf] += steps * piece.stride[i][leaf]
            if position[i] < piece.extent[i]:
                break
            position[i] = 0
        else:
            return


cdef inline bint is_even(const Piece* piece, int leaf, int ndim) noexcept nogil:
    """Whether a leaf crosses the first axes in equal steps."""
    cdef int i
    for i in range(1, ndim):
        if piece.stride[i][leaf] != piece.stride[i - 1][leaf] * piece.extent[i - 1]:
            return False
    return True


cdef inline bint goes_by_rows(const Piece* piece) noexcept nogil:
    """Rows of a middling length are joined if that stages only repeated rows, which the buffers keep."""
    cdef const Code* code = piece.region.code
    cdef Py_ssize_t length = piece.extent[0] * code.widest
    cdef int leaf
    if piece.ndim != 2 or not LONG_RUN <= length < 4 * LONG_RUN:
        return piece.ndim > 1 and length >= LONG_RUN
    for leaf in range(code.arrays):
        if piece.stride[1][leaf] and not is_even(piece, leaf, 2):
            return True
    return False


cdef inline Cut cut_to_fit(const Box* box, Py_ssize_t size, Py_ssize_t most) noexcept nogil:
    cdef int axis = box.ndim - 1
    while box.extent[axis] == 1:
        axis -= 1
    return Cut(axis, max(most // (size // box.extent[axis]), 1))


cdef inline char* buffer_of(const Piece* piece, int leaf) noexcept nogil:
    """A result that feeds a reduction has its tile for the whole box, so a piece is staged elsewhere."""
    cdef const Code* code = piece.region.code
    if code.stored <= leaf < code.results:
        leaf += code.arrays + 1 - code.stored
    return tile_of(piece.region, piece.scratch, leaf)


cdef Cut attempt(Piece* piece, const Box* box, Py_ssize_t at) noexcept nogil:
    """Compute a box that is `at` elements into the buffers of the whole one, or say where to cut it."""
    cdef Cut cut = survey(piece, box, at)
    if cut.axis >= 0:
        return cut
    cdef Region* region = piece.region
    cdef const Code* code = region.code
    cdef const Operand* operand
    cdef bint by_rows = goes_by_rows(piece), even
    cdef Py_ssize_t size = 1, step
    cdef Leaves staged
    cdef int leaf, i, axis
    for axis in range(piece.ndim):
        size *= piece.extent[axis]
    staged.count = piece.repeated.count = piece.far.count = 0
    for leaf in range(code.arrays):
        operand, step = &region.leaves[leaf].operand, piece.stride[0][leaf]
        even = is_even(piece, leaf, piece.ndim)
        piece.registers[leaf].moves = MOVES
        if (by_rows or even) and (step == operand.size or size == 1) and is_plain(operand):
            if even and leaf >= code.results and operand.length >= PREFETCHED_ARRAY:
                enlist(&piece.far, leaf)
        elif (by_rows or even) and step == 0 and leaf >= code.results:
            piece.registers[leaf].moves = UNIFORM
            enlist(&piece.repeated, leaf)
        else:
            enlist(&staged, leaf)
    if staged.count and size > region.tile:
        return cut_to_fit(box, size, region.tile)

    cdef char* spare = tile_of(region, piece.scratch, code.arrays)
    cdef Box own
    for i in range(staged.count):
        leaf = staged.leaf[i]
        operand = &region.leaves[leaf].operand
        own_box(piece, leaf, by_rows, &own)
        if leaf >= code.results and not holds(&piece.held[leaf], &own, piece.start[leaf]):
            stage(&own, piece.start[leaf], operand, buffer_of(piece, leaf), spare)
        piece.start[leaf], step = buffer_of(piece, leaf), operand.size
        for axis in range(piece.ndim):
            if piece.stride[axis][leaf] or not (by_rows and axis):
                piece.stride[axis][leaf] = step
                step *= piece.extent[axis]
    run_rows(piece, piece.ndim if by_rows else 1, piece.extent[0] if by_rows else size)
    if staged.count and staged.leaf[0] < code.results:
        survey(piece, box, at)
    for i in range(staged.count):
        leaf = staged.leaf[i]
        if leaf < code.results:
            own_box(piece, leaf, False, &own)
            unstage(&own, piece.start[leaf], &region.leaves[leaf].operand, buffer_of(piece, leaf), spare)
    return cut


cdef inline void enlist(Leaves* leaves, int leaf) noexcept nogil:
    leaves.leaf[leaves.count] = leaf
    leaves.count += 1


cdef void cover(Piece* piece, Box* box, Py_ssize_t at, Cut cut) noexcept nogil:
    """Compute the parts of a box, if it has a cut. The box is left as it was."""
    cdef int axis = cut.axis
    if axis < 0:
        return
    cdef Py_ssize_t whole = box.extent[axis], left = whole, offset = box.offset
    while cut.axis == axis:
        box.extent[axis] = cut.fit
        cover(piece, box, at, attempt(piece, box, at))
        left -= cut.fit
        at += cut.fit * piece.dense[axis]
        box.offset += cut.fit * box.stride[axis]
        box.extent[axis] = left
        cut = attempt(piece, box, at)
    cover(piece, box, at, cut)
    box.extent[axis], box.offset = whole, offset


cdef void evaluate(Region* region, char* scratch, Box* box) noexcept nogil:
    cdef Piece piece
    cdef int axis
    piece.region, piece.scratch, piece.held = region, scratch, <Held*>scratch
    piece.registers = registers_in(region.code, scratch)
    for axis in range(box.ndim):
        piece.dense[axis] = piece.dense[axis - 1] * box.extent[axis - 1] if axis else 1
    cover(&piece, box, 0, attempt(&piece, box, 0))
