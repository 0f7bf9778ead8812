"""Products with very few columns, as dot products. a and b must be contiguous along the depth."""

from tenprim._kernels.abi.products cimport Product
from tenprim._kernels.blocks cimport *
from tenprim._kernels.folds.simple cimport across, store_result
from tenprim._kernels.products.semiring cimport *
from tenprim._kernels.simd cimport *


cdef inline void store_dot(
    int algebra, vlane total, int parts,
    const Product* product, Py_ssize_t batch, Py_ssize_t row, Py_ssize_t column
) noexcept nogil:
    cdef const char* addend = product.addend.data
    if addend:
        addend += batch * product.addend.batch + row * product.addend.row
        total = plus(algebra, total, load_first(total, addend + column * product.addend.column, parts))
    store_result(
        total, parts,
        product.c.data + batch * product.c.batch + row * product.c.row + column * product.c.column, 0,
    )


cdef inline void dot_step(
    int algebra, vlane like, int parts, int rows, int columns, vlane* total,
    const char* a, Py_ssize_t a_row, const char* b, Py_ssize_t b_column, Py_ssize_t left,
) noexcept nogil:
    cdef vlane[2] y
    cdef vlane x
    cdef int r, j
    y[0] = in_register(read(like, b, left))
    if parts == 2:
        y[1] = swap_lanes(y[0], 1)
    elif columns == 2:
        y[1] = in_register(read(like, b + b_column, left))
    for r in range(rows):
        x = read(empty_sum(algebra, like), a + r * a_row, left)
        if columns * parts > 1:
            x = in_register(x)
        for j in range(columns * parts):
            total[2 * r + j] = accumulate(algebra, total[2 * r + j], x, y[j])


cdef inline void dot_block(
    int algebra, vlane like, int parts, int rows, int columns, int unroll,
    const Product* product, Py_ssize_t batch, Py_ssize_t row, Py_ssize_t column,
) noexcept nogil:
    """A complex column counts as two: itself, and itself with its parts swapped."""
    cdef const char* a = product.a.data + batch * product.a.batch + row * product.a.row
    cdef const char* b = product.b.data + batch * product.b.batch + column * product.b.column
    cdef Py_ssize_t a_row = product.a.row, b_column = product.b.column
    cdef Py_ssize_t left = product.depth * parts
    cdef bint b_is_new = row == 0 or product.mask.data != NULL
    cdef vlane[4][4][2] total
    cdef int u, r, j
    for u in range(unroll):
        for r in range(rows):
            for j in range(columns * parts):
                total[u][r][j] = empty_sum(algebra, like)
    while left >= unroll * lanes(like):
        if rows <= 2 and b_is_new:
            look_ahead(b, unroll)
        for r in range(rows):
            look_ahead(a + r * a_row, unroll)
        for u in range(unroll):
            dot_step(
                algebra, like, parts, rows, columns, &total[u][0][0], a, a_row, b, b_column, lanes(like)
            )
            a += VECTOR_BYTES
            b += VECTOR_BYTES
        left -= unroll * lanes(like)
    while left > 0:
        dot_step(algebra, like, parts, rows, columns, &total[0][0][0], a, a_row, b, b_column, left)
        a += VECTOR_BYTES
        b += VECTOR_BYTES
        left -= lanes(like)

    for r in range(rows):
        for j in range(columns * parts):
            for u in range(1, unroll):
                total[0][r][j] = plus(algebra, total[0][r][j], total[u][r][j])
        if vlane in vreal:
            if parts == 2:
                total[0][r][0] = select(
                    real_lanes(like),
                    total[0][r][0] - swap_lanes(total[0][r][0], 1),
                    total[0][r][1] + swap_lanes(total[0][r][1], 1),
                )
        for j in range(columns):
            total[0][r][j] = across(addition(algebra), parts, total[0][r][j])
            store_dot(algebra, total[0][r][j], parts, product, batch, row + r, column + j)


cdef inline Py_ssize_t next_chosen(
    const Product* product, Py_ssize_t batch, Py_ssize_t row, Py_ssize_t column
) noexcept nogil:
    """The first column from this one on that the mask picks; past the end if there is none."""
    cdef const char* mask = product.mask.data + batch * product.mask.batch + row * product.mask.row
    cdef vu8 chosen
    while column < product.columns:
        chosen = not_equal(read(U8, mask + column, product.columns - column), 0)
        if any_lane(chosen):
            return column + first_set(chosen)
        column += VECTOR_BYTES
    return column


cdef inline void multiply_dots(int algebra, vlane like, int parts, const Product* product) noexcept nogil:
    # Rows go four at a time, and the last few alone with more accumulators. Blocks of rows start
    # at multiples of four, so a row's way does not depend on how they are cut.
    cdef Py_ssize_t batch, row, column
    cdef int unroll = 2 if parts == 2 and REGISTERS == 16 else 4
    # Two long streams come from memory faster than four.
    cdef bint long_rows = product.columns == 1 and product.depth * parts >= 32 * lanes(like)
    for batch in range(product.batch):
        row = 0
        while product.mask.data and row < product.rows:
            column = next_chosen(product, batch, row, 0)
            while column < product.columns:
                dot_block(algebra, like, parts, 1, 1, unroll, product, batch, row, column)
                column = next_chosen(product, batch, row, column + 1)
            row += 1
        while row + 4 <= product.rows and not long_rows:
            column = 0
            while parts == 1 and column + 2 <= product.columns:
                dot_block(algebra, like, parts, 4, 2, 1, product, batch, row, column)
                column += 2
            for column in range(column, product.columns):
                dot_block(algebra, like, parts, 4, 1, 1, product, batch, row, column)
            row += 4
        while row + 2 <= product.rows and long_rows:
            dot_block(algebra, like, parts, 2, 1, unroll, product, batch, row, 0)
            row += 2
        for row in range(row, product.rows):
            for column in range(product.columns):
                dot_block(algebra, like, parts, 1, 1, unroll, product, batch, row, column)
