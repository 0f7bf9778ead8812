"""The product of bool matrices, on bits. Operands may have any strides, and any nonzero byte is true.

The depth is taken in steps that grow. For each, the lines (rows of a, columns of b) that still have a
false cell are packed into words, and the words of 32 lines meet side by side in vector lanes. So the work
on a cell, and on the lines that only it needs, stops soon after its first match. A word has 32 bits, or
in a short step 8.

Lanes run along the longer side of c, or along the batch if the matrices are small.
"""

from libc.stdint cimport INT64_MAX, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from tenprim._kernels.abi.products cimport Matrices, Product
from tenprim._kernels.folds.simple cimport SUM, across
from tenprim._kernels.simd cimport *


cdef extern from "simd.h" nogil:
    uint64_t byte_signs "tp_byte_signs"(vu8 v)
    int lowest_bit "__builtin_ctz"(uint32_t bits)
    int count_bits "__builtin_popcount"(uint32_t bits)

ctypedef fused word:
    uint8_t
    uint32_t

cdef enum:
    LINES = 32  # in a block
    FIRST_STEP = 8  # terms, which settle most cells of a dense product
    SHORT_STEP = 16
    FEW_ROWS = 4
    LONGEST_STEP = 1024  # its packed words stay in L1
    ROWS_AT_ONCE = 128  # of b, whose cache lines must last from one block to the next
    TALLEST = 128  # rows that share the packing of b
    MOST_BLOCKS = 32  # of b in a tile, whose rows are then long enough for the prefetchers
    MOST_CELLS = 1024  # per lane
    SMALL_SIDE = 12  # of a matrix that would leave most lanes idle

# An operand as blocks of lines, one line to a lane.
cdef struct Blocks:
    char* data
    Py_ssize_t block
    Py_ssize_t line
    Py_ssize_t step  # along the depth in a and b, and from row to row in the others
    const char* end  # a vector may be loaded across the gaps between elements, but not past this

cdef struct Tile:
    Py_ssize_t rows
    Py_ssize_t blocks  # of b, and in a row of c
    Py_ssize_t lanes  # in all the blocks of a row together, or if they run along the batch, in each
    Py_ssize_t depth
    Blocks a, b, c, addend, mask
    int64_t budget  # words that may yet be packed or compared after the first step

cdef uint32_t[LINES] lane_bits = [1ULL << lane for lane in range(LINES)]
cdef char[256][8] bits_as_bools = [[bits >> i & 1 for i in range(8)] for bits in range(256)]


cdef inline uint32_t low_bits(Py_ssize_t count) noexcept nogil:
    return (1ULL << min(count, 32)) - 1


cdef inline bint can_load(const char* p, const char* end) noexcept nogil:
    return end - p >= max(<int>VECTOR_BYTES, 32)


cdef inline uint32_t zeros_at(const void* p) noexcept nogil:
    """A bit for each of 32 bytes."""
    cdef uint64_t bits = 0
    cdef int i
    for i in range((31 + VECTOR_BYTES) // VECTOR_BYTES):
        bits |= byte_signs(equal(load(U8, <const char*>p + i * VECTOR_BYTES), 0)) << i * VECTOR_BYTES
    return bits


cdef inline uint32_t read_bits(
    const char* p, Py_ssize_t step, Py_ssize_t count, const char* end
) noexcept nogil:
    """Of `count` bools, or the first 32 of them."""
    cdef uint32_t bits = 0
    cdef Py_ssize_t i
    if step == 1 and can_load(p, end):
        return ~zeros_at(p) & low_bits(count)
    for i in range(min(count, 32) - 1, -1, -1):
        bits = 2 * bits + (p[i * step] != 0)
    return bits


cdef inline void write_bits(uint32_t bits, char* p, Py_ssize_t step, Py_ssize_t count) noexcept nogil:
    cdef int i, k
    if count >= 32:
        for i in range(4 if step == 1 else 0):
            memcpy(p + 8 * i, &bits_as_bools[bits >> 8 * i & 255][0], 8)
        for i in range(0 if step == 1 else 4):
            for k in range(8):
                p[0] = bits_as_bools[bits >> 8 * i & 255][k]
                p += step
        return
    while step == 1 and count >= 8:
        memcpy(p, &bits_as_bools[bits & 255][0], 8)
        bits >>= 8
        p += 8
        count -= 8
    while count:
        p[0] = bits & 1
        bits >>= 1
        p += step
        count -= 1


cdef inline void gather_line(char* target, const char* p, Py_ssize_t step) noexcept nogil:
    cdef int i, k
    for i in range(LINES // 8):
        for k in range(8):
            target[8 * i + k] = p[k * step]
        p += 8 * step


cdef inline void pack_adjacent(word* words, const char* p, Py_ssize_t step, Py_ssize_t terms) noexcept nogil:
    """A word from each of the lines of a block, which lie side by side. May spill into the next words."""
    cdef uint8_t[4][VECTOR_BYTES] octets
    cdef Py_ssize_t width = min(<int>VECTOR_BYTES, <int>LINES), part, octet, k, lane
    cdef vu8 bits
    cdef word joined
    for part in range(LINES // width):
        for octet in range(<int>sizeof(word)):
            bits = U8
            for k in range(min(8 * octet + 8, terms) - 1, 8 * octet - 1, -1):
                bits = bits + bits - not_equal(load(U8, p + k * step + part * width), 0)
            store(bits, <void*>&words[part * width] if word is uint8_t else <void*>&octets[octet][0])
        for lane in range(0 if word is uint8_t else width):
            joined = 0
            for octet in range(<int>sizeof(word)):
                joined |= <uint32_t>octets[octet][lane] << 8 * octet
            words[part * width + lane] = joined


cdef void pack(
    word* words, const Blocks* x, Py_ssize_t block, uint32_t wanted, Py_ssize_t first, Py_ssize_t terms
) noexcept nogil:
    """Lines that are not `wanted` may come out as anything."""
    cdef Py_ssize_t step = x.step, line = x.line, size = 8 * sizeof(word), lane, k, count
    cdef const char* p = x.data + block * x.block + first * step
    cdef const char* end = x.end
    cdef uint32_t left, kept
    cdef char[33][LINES] gathered  # with room for the widest vector
    while word is uint32_t and step == 1 and terms > size and wanted:
        lane = lowest_bit(wanted)
        wanted &= wanted - 1
        for k in range((terms + 31) >> 5):
            words[k * LINES + lane] = read_bits(p + lane * line + 32 * k, 1, terms - 32 * k, end)
    while terms > 0 and wanted:
        count = min(terms, size)
        left = wanted
        if line == 1 and can_load(p + max(step, 0) * (count - 1), end):
            pack_adjacent(words, p, step, count)
        elif step == 1 and can_load(p + max(line, 0) * (LINES - 1), end):
            kept = low_bits(count)
            for lane in range(LINES if wanted == low_bits(LINES) else 0):
                words[lane] = ~zeros_at(p + lane * line) & kept
                left = 0
            while left:
                lane = lowest_bit(left)
                left &= left - 1
                words[lane] = ~zeros_at(p + lane * line) & kept
        elif wanted == low_bits(LINES):
            for k in range(count):
                gather_line(&gathered[k][0], p + k * step, line)
            pack_adjacent(words, &gathered[0][0], LINES, count)
        else:
            while left:
                lane = lowest_bit(left)
                left &= left - 1
                words[lane] = read_bits(p + lane * line, step, count, end)
        words += LINES
        p += size * step
        terms -= size


cdef inline uint32_t unmatched(bint by_batch, const word* a, const word* b, Py_ssize_t words) noexcept nogil:
    """The lanes in which a and b have no bit in common."""
    cdef vu32[8] total
    cdef vu32 x, found = U32
    cdef Py_ssize_t width = VECTOR_BYTES // sizeof(word), vectors = max(LINES // width, 1), v
    cdef uint32_t result
    for v in range(vectors):
        total[v] = U32
    for _ in range(words):
        x = reinterpret(U32, broadcast(U8, a)) if word is uint8_t else broadcast(U32, a)
        for v in range(vectors):
            if by_batch:
                x = load(U32, a + v * width)
            total[v] = bit_or(total[v], bit_and(x, load(U32, b + v * width)))
        a += LINES
        b += LINES
    if word is uint8_t:
        result = zeros_at(&total[0])
    else:
        for v in range(vectors):
            found = bit_or(found, bit_and(equal(total[v], 0), load(U32, &lane_bits[v * width])))
        store_lane(across(SUM, 1, found), &result)
    return result


cdef inline Py_ssize_t blocks_of_a(bint by_batch, const Tile* tile) noexcept nogil:
    return tile.rows if by_batch else (tile.rows + LINES - 1) >> 5


cdef inline bint take_step(
    bint by_batch, word* packed, Tile* tile, uint32_t* unsettled, Py_ssize_t first, Py_ssize_t terms
) noexcept nogil:
    """Returns whether any cell is still false."""
    cdef Py_ssize_t rows = tile.rows, of_a = blocks_of_a(by_batch, tile), row, block, work = 0
    cdef Py_ssize_t words = (terms + 8 * sizeof(word) - 1) // (8 * sizeof(word))
    cdef word* b = packed + of_a * words * LINES
    cdef const word* a
    cdef uint32_t[TALLEST] in_row
    cdef uint32_t wanted, remain = 0
    if first:
        for row in range(rows):
            in_row[row] = 0
        for block in range(tile.blocks):
            for row in range(rows):
                in_row[row] |= unsettled[block * rows + row]
    for block in range(of_a):
        wanted = low_bits(tile.lanes if by_batch else rows - block * LINES)
        if first and by_batch:
            wanted = in_row[block]
        for row in range(min(rows - block * LINES, <Py_ssize_t>LINES) if first and not by_batch else 0):
            wanted ^= <uint32_t>(in_row[block * LINES + row] == 0) << row
        pack(packed + block * words * LINES, &tile.a, block, wanted, first, terms)
        work += count_bits(wanted) if word is uint32_t else 0
    for block in range(tile.blocks):
        wanted = 0 if first else low_bits(tile.lanes - (0 if by_batch else block * LINES))
        for row in range(rows if first else 0):
            wanted |= unsettled[row]
        pack(b, &tile.b, block, wanted, first, terms)
        work += count_bits(wanted) if word is uint32_t else 0
        for row in range(rows if wanted else 0):
            if unsettled[row]:
                a = packed + (row * words * LINES if by_batch else (row >> 5) * words * LINES + (row & 31))
                if words == 1:
                    unsettled[row] &= unmatched(by_batch, a, b, 1)
                else:
                    unsettled[row] &= unmatched(by_batch, a, b, words)
                remain |= unsettled[row]
                work += word is uint32_t
        unsettled += rows
    tile.budget -= work * words if first else 0
    return remain != 0


cdef inline char* cells(Blocks x, Py_ssize_t row, Py_ssize_t block) noexcept nogil:
    return x.data + row * x.step + block * x.block


cdef inline bint multiply_tile(bint by_batch, Tile* tile) noexcept nogil:
    cdef uint32_t[8 * LONGEST_STEP] packed  # the blocks of a and one of b: 5, or by batch 13 half as deep
    cdef uint32_t[MOST_CELLS] unsettled  # a bit for each cell that is false so far
    cdef Py_ssize_t rows = tile.rows, blocks = tile.blocks, lines = tile.lanes, row, block, count
    cdef Py_ssize_t longest = LONGEST_STEP if blocks == 1 or tile.b.step == 1 else ROWS_AT_ONCE
    cdef Py_ssize_t done = 0, terms = 32
    cdef bint remain = True
    cdef Blocks x
    cdef uint32_t* cell
    for block in range(blocks):
        count = lines - (0 if by_batch else block * LINES)
        cell = &unsettled[block * rows]
        for row in range(rows):
            cell[row] = low_bits(count)
        for row in range(rows if tile.addend.data else 0):
            cell[row] &= ~read_bits(cells(tile.addend, row, block), tile.addend.line, count, tile.addend.end)
        for row in range(rows if tile.mask.data else 0):
            cell[row] &= read_bits(cells(tile.mask, row, block), tile.mask.line, count, tile.mask.end)

    # If packing is most of the work, and a long word is packed as soon as a short one, start with that.
    if rows > FEW_ROWS or tile.depth <= FIRST_STEP or not tile.a.step == tile.b.step == 1:
        done = tile.depth if tile.depth <= SHORT_STEP else FIRST_STEP
        remain = take_step(by_batch, <uint8_t*>packed, tile, unsettled, 0, done)
    while remain and done < tile.depth:
        if tile.budget < 0:
            return False
        terms = min(terms, tile.depth - done)
        remain = take_step(by_batch, &packed[0], tile, unsettled, done, terms)
        done += terms
        terms = min(4 * terms, longest >> by_batch)

    x = tile.c
    for row in range(rows):
        for block in range(blocks):
            count = lines - (0 if by_batch else block * LINES)
            write_bits(~unsettled[block * rows + row], cells(x, row, block), x.line, count)
    return True


cdef inline Matrices transposed(Matrices x) noexcept nogil:
    return Matrices(x.data, x.column, x.row, x.batch)


cdef inline Blocks as_blocks(
    bint by_batch, Matrices x, Py_ssize_t batch, Py_ssize_t rows, Py_ssize_t columns
) noexcept nogil:
    """Of a stack of this size. A line is a column."""
    cdef Py_ssize_t last = max(x.batch, 0) * (batch - 1) + max(x.row, 0) * (rows - 1)
    last += max(x.column, 0) * (columns - 1)
    return Blocks(
        x.data, x.column if by_batch else LINES * x.column, x.batch if by_batch else x.column, x.row,
        x.data + last + 1,
    )


cdef inline char* element(
    const Matrices* x, Py_ssize_t batch, Py_ssize_t row, Py_ssize_t column
) noexcept nogil:
    return x.data + batch * x.batch + row * x.row + column * x.column if x.data else NULL


cdef inline bint multiply_tiles(bint by_batch, const Product* p, int64_t budget) noexcept nogil:
    cdef Py_ssize_t m = p.rows, n = p.columns, height = SMALL_SIDE, width = MOST_BLOCKS
    cdef Py_ssize_t batch = 0, row, column
    cdef Tile tile = Tile(
        0, 0, 0, p.depth, as_blocks(by_batch, transposed(p.a), p.batch, p.depth, m),
        as_blocks(by_batch, p.b, p.batch, p.depth, n), as_blocks(by_batch, p.c, p.batch, m, n),
        as_blocks(by_batch, p.addend, p.batch, m, n), as_blocks(by_batch, p.mask, p.batch, m, n), budget,
    )
    if not by_batch:
        height = TALLEST
        width = LINES * (MOST_BLOCKS if m <= MOST_CELLS // MOST_BLOCKS else MOST_CELLS // TALLEST)
    while batch < p.batch:
        row = 0
        while row < m:
            tile.rows = min(m - row, height)
            tile.a.data = element(&p.a, batch, row, 0)
            column = 0
            while column < n:
                tile.lanes = p.batch - batch if by_batch else min(n - column, width)
                tile.blocks = min(n - column, width) if by_batch else (tile.lanes + LINES - 1) >> 5
                tile.b.data = element(&p.b, batch, 0, column)
                tile.c.data = element(&p.c, batch, row, column)
                tile.addend.data = element(&p.addend, batch, row, column)
                tile.mask.data = element(&p.mask, batch, row, column)
                if not multiply_tile(by_batch, &tile):
                    return False
                column += width
            row += height
        batch += LINES if by_batch else 1
    return True


cdef bint multiply_within(const Product* product, int64_t budget) noexcept nogil:
    """Gives up, with c unfinished, once it has packed or compared so many words."""
    cdef Product p = product[0]
    cdef Py_ssize_t side = max(p.rows, p.columns)
    cdef bint thin = side < LINES and p.rows * p.columns <= SMALL_SIDE * SMALL_SIDE
    if p.batch > side and (
        side <= SMALL_SIDE or thin and p.a.column == p.b.row == 1
        or p.a.batch == p.b.batch == 1 or p.c.batch == 1 and side < LINES
    ):
        return multiply_tiles(True, &p, budget)
    if p.columns < min(p.rows, <Py_ssize_t>LINES) or p.c.row == 1 != p.c.column and p.rows >= LINES:
        p.rows, p.columns = p.columns, p.rows
        p.a, p.b = transposed(product.b), transposed(product.a)
        p.c, p.addend, p.mask = transposed(p.c), transposed(p.addend), transposed(p.mask)
    return multiply_tiles(False, &p, budget)


cdef void multiply(const Product* product) noexcept nogil:
    """Cells that a mask leaves out may hold anything."""
    multiply_within(product, INT64_MAX)


ADDRESSES = {"multiply": <size_t>multiply, "multiply_within": <size_t>multiply_within}
