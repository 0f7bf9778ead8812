"""The register-tiled micro-kernel, and the loop that covers a block with it.

A tile is up to TILE_ROWS rows of c by a panel of its columns. Each step of the depth loads one row
of the panel of b, whose columns must be contiguous, and broadcasts one element from each row of a,
at any strides. So the same code reads operands in place or packed. Through two tables of offsets, it
also reads a convolution's windows where they lie in an image.

A complex product is the real one of twice the rows and columns: the real and the imaginary parts of
a row of a each meet the interleaved b, and the two results are joined as they are stored.
"""

from tenprim._kernels.abi.products cimport STANDARD, TILE_ROWS, Product
from tenprim._kernels.blocks cimport look_ahead, times_i
from tenprim._kernels.products.semiring cimport *
from tenprim._kernels.simd cimport *

cdef enum:
    PANEL_VECTORS = REGISTERS // 8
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


cdef inline void store_column(vlane v, char* p, bint partial, Py_ssize_t tail) noexcept nogil:
    if partial and (VECTOR_BYTES == 64 or tail < lanes(v)):
        store_first(v, p, tail)
    else:
        store(v, p)


cdef inline void multiply_tiles(
    int algebra, vlane like, int height, int vectors, bint ragged, bint windowed,
    const Product* product, const TileRun* run,
) noexcept nogil:
    cdef vlane[TILE_ROWS][4] total
    cdef vlane[4] row_of_b
    cdef vlane element
    cdef Py_ssize_t[TILE_ROWS] a_rows
    cdef Py_ssize_t depth = product.depth, a_step = product.a.column, b_step = product.b.row
    cdef Py_ssize_t rows = run.rows, tail = run.tail, c_row = product.c.row
    cdef Steps step = run.step
    # A long line of short tiles is bound by memory, and by whatever else a tile costs.
    cdef bint thin = not windowed and ragged and run.count > 4 and 256 <= step.a <= 1024
    cdef bint plain = rows == height and not run.paired and run.start.addend == NULL
    cdef Cursor at = run.start
    cdef const char* a
    cdef const char* b
    cdef const char* ahead = product.ahead if windowed else NULL
    cdef const Py_ssize_t* taps = product.taps if windowed else NULL
    cdef Py_ssize_t pace = product.pace if windowed else 0, k
    cdef char* p
    cdef int r, v
    if vectors > PANEL_VECTORS:
        return
    for r in range(height):
        a_rows[r] = run.a_rows[r]

    for _ in range(run.count):
        for r in range(height):
            for v in range(vectors):
                total[r][v] = empty_sum(algebra, like)
        a = at.a
        b = at.b
        for r in range(height if windowed else 0):
            a_rows[r] = <Py_ssize_t>product.image + (r & run.paired) * lane_bytes(like)
            a_rows[r] += (<const Py_ssize_t*>at.a)[min(r >> run.paired, rows - 1)]
        if thin:
            for r in range(height):
                look_ahead(a + 64 * r, 1)
        for k in range(depth):
            if windowed:
                a = <const char*>taps[k]
                prefetch_far(ahead)
                prefetch_far(ahead + 64)
                ahead += pace
            elif height == 2 and not ragged:  # so few rows wait on b alone
                look_ahead(b, vectors)
            for v in range(vectors):
                row_of_b[v] = load_column(
                    like, b + v * VECTOR_BYTES, ragged and v == vectors - 1, tail
                )
            for r in range(height):
                element = broadcast(like, a + a_rows[r])
                for v in range(vectors):
                    total[r][v] = accumulate(algebra, total[r][v], element, row_of_b[v])
            a += a_step
            b += b_step

        p = at.c
        at.a += step.a
        at.b += step.b
        at.c += step.c
        if plain and vectors == 1:
            for r in range(height):
                store_column(total[r][0], p + r * c_row, ragged, tail)
            continue
        if vlane in vreal:
            if algebra == STANDARD and run.paired:
                for r in range(height // 2):
                    for v in range(vectors):
                        total[r][v] = total[2 * r][v] + times_i(total[2 * r + 1][v])
        if at.addend:
            a = at.addend
            for r in range(height):
                if r < rows:
                    for v in range(vectors):
                        element = load_column(like, a + v * VECTOR_BYTES, ragged and v == vectors - 1, tail)
                        total[r][v] = plus(algebra, total[r][v], element)
                    a += product.addend.row
            at.addend += step.addend
        for r in range(height):
            if r < rows:
                for v in range(vectors):
                    store_column(total[r][v], p + v * VECTOR_BYTES, ragged and v == vectors - 1, tail)
                p += c_row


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
