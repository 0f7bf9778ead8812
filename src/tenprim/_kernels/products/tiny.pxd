"""Products whose rows fill only a small part of a vector.

One vector of c is then several rows, or several whole matrices. The elements of a and b that it
needs lie within a vector or two, and a permutation lines them up for each step of the depth. The
sums run in the micro-kernel's order, so the two give the same bits.
"""

from libc.stdint cimport int32_t

from tenprim._kernels.abi.products cimport STANDARD, Matrices, Product
from tenprim._kernels.blocks cimport look_ahead
from tenprim._kernels.products.semiring cimport *
from tenprim._kernels.simd cimport *

cdef enum:
    SHALLOW = 4

# The bytes of an operand that one vector of c needs, and where each 4-byte word of it finds its own.
cdef struct Window:
    Py_ssize_t length
    Py_ssize_t step  # words from one step of the depth to the next
    int32_t[16] words


cdef inline Py_ssize_t window_bytes(
    Matrices x, Py_ssize_t matrices, Py_ssize_t rows, Py_ssize_t columns, Py_ssize_t size
) noexcept nogil:
    if x.batch < 0 or x.row < 0 or x.column < 0:
        return 1 << 30
    return (matrices - 1) * x.batch + (rows - 1) * x.row + (columns - 1) * x.column + size


cdef inline bint fits(const Product* p, Py_ssize_t matrices, Py_ssize_t rows, Py_ssize_t size) noexcept nogil:
    return (
        matrices * rows * p.columns * size <= VECTOR_BYTES
        and window_bytes(p.a, matrices, rows, p.depth, size) <= PERMUTED_VECTORS * VECTOR_BYTES
        and window_bytes(p.b, matrices, p.depth, p.columns, size) <= PERMUTED_VECTORS * VECTOR_BYTES
    )


cdef inline void load_window(const char* p, Py_ssize_t length, bint wide, vu32* window) noexcept nogil:
    window[0] = load_first(U32, p, min(length, <Py_ssize_t>VECTOR_BYTES) >> 2)
    window[1] = U32
    if wide:
        window[1] = load_first(U32, p + VECTOR_BYTES, max(length - VECTOR_BYTES, 0) >> 2)


cdef inline vlane step_once(
    vlane total, const vu32* x, const vu32* y, vu32 a_words, vu32 b_words, bint wide
) noexcept nogil:
    cdef vlane a = reinterpret(total, pick_words(x[0], x[1], a_words, wide))
    cdef vlane b = reinterpret(total, pick_words(y[0], y[1], b_words, wide))
    return accumulate(STANDARD, total, a, b)


cdef inline void sweep(
    vlane like, bint wide, const Window* a, const Window* b, Py_ssize_t depth, Py_ssize_t outputs,
    Py_ssize_t count, char** at, const Py_ssize_t* step,
) noexcept nogil:
    """Compute `count` vectors of c. `at` and `step` are for a, b and c."""
    cdef const char* a_at = at[0]
    cdef const char* b_at = at[1]
    cdef char* c_at = at[2]
    cdef Py_ssize_t a_length = a.length, b_length = b.length, k
    cdef Py_ssize_t a_next = step[0], b_next = step[1], c_next = step[2]
    cdef vu32 a_first = load(U32, a.words), b_first = load(U32, b.words), a_words, b_words
    cdef vu32 a_step = splat(U32, a.step), b_step = splat(U32, b.step)
    cdef vu32[2] x, y
    cdef vlane total
    for _ in range(count):
        look_ahead(a_at, 1)
        look_ahead(b_at, 1)
        load_window(a_at, a_length, wide, x)
        load_window(b_at, b_length, wide, y)
        a_words = a_first
        b_words = b_first
        total = like
        # The first few steps are written out, so that their indices stay in registers.
        for k in range(SHALLOW):
            if k < depth:
                total = step_once(total, x, y, a_words, b_words, wide)
            a_words = a_words + a_step
            b_words = b_words + b_step
        for _ in range(SHALLOW, depth):
            total = step_once(total, x, y, a_words, b_words, wide)
            a_words = a_words + a_step
            b_words = b_words + b_step
        store_first(total, c_at, outputs)
        a_at += a_next
        b_at += b_next
        c_at += c_next


cdef inline void multiply_groups(
    vlane like, const Product* p, Py_ssize_t matrices, Py_ssize_t rows,
    Py_ssize_t first_matrix, Py_ssize_t matrix_groups, Py_ssize_t first_row, Py_ssize_t row_groups,
) noexcept nogil:
    """Cover a range of the batch and of the rows, with this many of each to a vector."""
    cdef Py_ssize_t size = lane_bytes(like), matrix, row, column, part, word = 0, i
    cdef Window a, b
    a.length = window_bytes(p.a, matrices, rows, p.depth, size)
    b.length = window_bytes(p.b, matrices, p.depth, p.columns, size)
    a.step = p.a.column >> 2
    b.step = p.b.row >> 2
    store(U32, a.words)
    store(U32, b.words)
    for matrix in range(matrices):
        for row in range(rows):
            for column in range(p.columns):
                for part in range(size >> 2):
                    a.words[word] = ((matrix * p.a.batch + row * p.a.row) >> 2) + part
                    b.words[word] = ((matrix * p.b.batch + column * p.b.column) >> 2) + part
                    word += 1

    cdef Py_ssize_t[3] onward = [matrices * p.a.batch, matrices * p.b.batch, matrices * p.c.batch]
    cdef Py_ssize_t[3] down = [rows * p.a.row, 0, rows * p.c.row]
    cdef bint by_matrix = matrix_groups > row_groups
    cdef Py_ssize_t count = max(matrix_groups, row_groups), outputs = matrices * rows * p.columns
    cdef const Py_ssize_t* inner = &onward[0] if by_matrix else &down[0]
    cdef const Py_ssize_t* outer = &down[0] if by_matrix else &onward[0]
    cdef char* at[3]
    at[0] = p.a.data + first_matrix * p.a.batch + first_row * p.a.row
    at[1] = p.b.data + first_matrix * p.b.batch
    at[2] = p.c.data + first_matrix * p.c.batch + first_row * p.c.row
    for _ in range(min(matrix_groups, row_groups)):
        if PERMUTED_VECTORS > 1 and max(a.length, b.length) > VECTOR_BYTES:
            sweep(like, True, &a, &b, p.depth, outputs, count, at, inner)
        else:
            sweep(like, False, &a, &b, p.depth, outputs, count, at, inner)
        for i in range(3):
            at[i] += outer[i]


cdef inline bint multiply_tiny(vlane like, const Product* p) noexcept nogil:
    """Compute a real product this way if it suits. Returns whether it did."""
    cdef Py_ssize_t size = lane_bytes(like), row_bytes = p.columns * size, matrices = 1, rows = 1
    if PERMUTED_VECTORS == 0 or p.addend.data or 2 * row_bytes > VECTOR_BYTES or p.batch * p.rows < 64:
        return False
    if p.rows > 1 and p.c.row != row_bytes:
        return False
    while rows < p.rows and fits(p, 1, rows + 1, size):
        rows += 1
    if rows == p.rows and p.c.batch == rows * row_bytes:
        while matrices < p.batch and fits(p, matrices + 1, rows, size):
            matrices += 1
    if matrices * rows < min(p.rows, 3) or not fits(p, matrices, rows, size):
        return False

    cdef Py_ssize_t matrix_groups = p.batch // matrices, row_groups = p.rows // rows
    cdef Py_ssize_t first_matrix = 0, first_row = 0
    # Whole groups, then what is left of the batch or of the rows.
    while True:
        multiply_groups(like, p, matrices, rows, first_matrix, matrix_groups, first_row, row_groups)
        if first_matrix + matrices * matrix_groups < p.batch:
            first_matrix = matrices * matrix_groups
            matrices = p.batch - first_matrix
            matrix_groups = 1
        elif first_row + rows * row_groups < p.rows:
            first_row = rows * row_groups
            rows = p.rows - first_row
            row_groups = 1
        else:
            return True
