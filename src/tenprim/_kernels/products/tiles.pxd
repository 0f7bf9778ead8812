"""The register-tiled micro-kernel, and the loop that covers a block with it.

A tile is up to TILE_ROWS rows of c by a panel of its columns. Each step of the depth loads one row
of the panel of b, whose columns must be contiguous, and broadcasts one element from each row of a,
at any strides. So the same code reads operands in place or packed.

A complex product is the real one of twice the rows and columns: the real and the imaginary parts of
a row of a each meet the interleaved b, and the two results are joined as they are stored.
"""

from tenprim._kernels.abi cimport TILE_ROWS, Product
from tenprim._kernels.blocks cimport times_i
from tenprim._kernels.products.semiring cimport *
from tenprim._kernels.simd cimport *

cdef enum:
    PANEL_VECTORS = REGISTERS // 8
    THIN_LOOKAHEAD = 6  # tiles
    VARIANTS_PER_HEIGHT = 5  # ragged panels of 1 to 4 vectors, then a whole one

cdef struct Cursor:
    char* a
    char* b
    char* c
    char* addend

cdef struct Steps:
    Py_ssize_t a
    Py_ssize_t b
    Py_ssize_t c
    Py_ssize_t addend

# `count` tiles of one size, each `step` past the one before.
cdef struct TileRun:
    Cursor start
    Steps step
    Py_ssize_t count
    Py_ssize_t rows  # of c
    Py_ssize_t tail  # lanes in use in the last vector of a row
    bint paired  # the elements are complex
    Py_ssize_t[TILE_ROWS] a_rows  # rows past the end repeat the last

ctypedef void (*TileKernel)(const Product* product, const TileRun* run) noexcept nogil


cdef inline vlane load_column(vlane like, const char* p, bint partial, Py_ssize_t tail) noexcept nogil:
    if partial:
        return load_first(like, p, tail)
    return load(like, p)


cdef inline void multiply_tiles(
    vlane like, int height, int vectors, bint ragged, const Product* product, const TileRun* run
) noexcept nogil:
    cdef vlane[TILE_ROWS][4] total
    cdef vlane[4] row_of_b
    cdef vlane element
    cdef Py_ssize_t[TILE_ROWS] a_rows
    cdef Py_ssize_t depth = product.depth, a_step = product.a.column, b_step = product.b.row
    cdef Py_ssize_t rows = run.rows, tail = run.tail, c_row = product.c.row
    # Short tiles in a long line are bound by memory, in streams too brief for the prefetcher.
    cdef bint thin = ragged and run.count > THIN_LOOKAHEAD and run.step.a >= 256
    cdef Cursor at = run.start
    cdef const char* a
    cdef const char* b
    cdef char* p
    cdef int r, v
    if vectors > PANEL_VECTORS:
        return
    for r in range(height):
        a_rows[r] = run.a_rows[r]

    for _ in range(run.count):
        for r in range(height):
            for v in range(vectors):
                total[r][v] = like
        a = at.a
        b = at.b
        if thin:
            for r in range(height):
                prefetch(a + a_rows[r] + THIN_LOOKAHEAD * run.step.a)
                prefetch(at.c + r * c_row + THIN_LOOKAHEAD * run.step.c)
        for _k in range(depth):
            for v in range(vectors):
                row_of_b[v] = load_column(
                    like, b + v * VECTOR_BYTES, ragged and v == vectors - 1, tail
                )
            for r in range(height):
                element = broadcast(like, a + a_rows[r])
                for v in range(vectors):
                    total[r][v] = accumulate(total[r][v], element, row_of_b[v])
            a += a_step
            b += b_step

        if vlane in vreal:
            if run.paired:
                for r in range(height // 2):
                    for v in range(vectors):
                        total[r][v] = total[2 * r][v] + times_i(total[2 * r + 1][v])
        if at.addend:
            p = at.addend
            for r in range(height):
                if r < rows:
                    for v in range(vectors):
                        total[r][v] = total[r][v] + load_column(
                            like, p + v * VECTOR_BYTES, ragged and v == vectors - 1, tail
                        )
                    p += product.addend.row
            at.addend += run.step.addend
        p = at.c
        for r in range(height):
            if r < rows:
                for v in range(vectors):
                    if ragged and v == vectors - 1:
                        store_first(total[r][v], p + v * VECTOR_BYTES, tail)
                    else:
                        store(total[r][v], p + v * VECTOR_BYTES)
                p += c_row
        at.a += run.step.a
        at.b += run.step.b
        at.c += run.step.c


cdef inline Cursor advanced(Cursor at, Steps step, Py_ssize_t times) noexcept nogil:
    at.a += times * step.a
    at.b += times * step.b
    at.c += times * step.c
    if at.addend:
        at.addend += times * step.addend
    return at


cdef inline void multiply_band(
    const Product* product, const TileKernel* variants, Py_ssize_t lane, int parts,
    Cursor start, Py_ssize_t rows, Py_ssize_t count, Steps step,
) noexcept nogil:
    """Cover `count` bands of `rows` rows, each `step` past the one before."""
    cdef Py_ssize_t width = product.columns * parts * lane, panel = PANEL_VECTORS * VECTOR_BYTES
    cdef Py_ssize_t whole = <size_t>width // panel, rest = width - whole * panel, i, r
    cdef Py_ssize_t last = <size_t>(rest - 1) // VECTOR_BYTES
    cdef Steps across = Steps(0, product.b_panel, panel, panel)
    cdef TileRun run
    variants += (rows * parts - 1) // 2 * VARIANTS_PER_HEIGHT
    run.rows = rows
    run.paired = parts == 2
    run.tail = (rest - last * VECTOR_BYTES) // lane
    for r in range(TILE_ROWS):
        run.a_rows[r] = min(r // parts, rows - 1) * product.a.row + r % parts * lane

    if whole + (rest > 0) == 1:
        run.start = start
        run.step = step
        run.count = count
        variants[VARIANTS_PER_HEIGHT - 1 if whole else last](product, &run)
        return
    run.step = across
    for i in range(count):
        run.start = advanced(start, step, i)
        run.count = whole
        variants[VARIANTS_PER_HEIGHT - 1](product, &run)
        if rest:
            run.start = advanced(run.start, across, whole)
            run.count = 1
            variants[last](product, &run)


cdef inline void multiply_block(
    const Product* product, const TileKernel* variants, Py_ssize_t lane, int parts
) noexcept nogil:
    """The columns of b, c and the addend must be contiguous."""
    cdef Py_ssize_t band = TILE_ROWS // parts, bands = <size_t>product.rows // band, i
    cdef Py_ssize_t rest = product.rows - bands * band
    cdef Cursor start = Cursor(product.a.data, product.b.data, product.c.data, product.addend.data)
    cdef Steps down = Steps(band * product.a.row, 0, band * product.c.row, band * product.addend.row)
    cdef Steps onward = Steps(product.a.batch, product.b.batch, product.c.batch, product.addend.batch)
    # The longest loop goes inside the micro-kernel, where a step costs least.
    if product.batch > bands:
        for i in range(bands):
            multiply_band(
                product, variants, lane, parts, advanced(start, down, i), band, product.batch, onward
            )
    else:
        for i in range(product.batch):
            multiply_band(product, variants, lane, parts, advanced(start, onward, i), band, bands, down)
    if rest:
        multiply_band(
            product, variants, lane, parts, advanced(start, down, bands), rest, product.batch, onward
        )
