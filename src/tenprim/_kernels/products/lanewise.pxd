"""Small products, side by side in lanes. Their batch is contiguous in b and c, and in a unless a repeats."""

from tenprim._kernels.abi.products cimport Matrices, Product
from tenprim._kernels.blocks cimport read, real_lanes, times_i, write
from tenprim._kernels.products.semiring cimport *
from tenprim._kernels.simd cimport *

cdef enum:
    STRIP = 8  # steps of the depth that are read side by side
    WIDTH = 4096  # bytes of the batch that are summed at once


cdef inline char* cell(Matrices x, Py_ssize_t first, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    return x.data + first * x.batch + row * x.row + column * x.column


cdef inline void add_strip(
    int algebra, vlane like, int parts, bint repeats, Py_ssize_t steps, const Product* product,
    const char* a, const char* b, Py_ssize_t left, char* sums,
) noexcept nogil:
    """b is multiplied by the real parts of a, and apart from that, by its imaginary parts."""
    cdef Py_ssize_t a_step = product.a.column, b_step = product.b.row, at = 0, k
    cdef vlane[STRIP][2] x
    cdef vlane[2] total
    cdef vlane y
    cdef int part
    for k in range(steps if repeats else 0):
        for part in range(parts):
            x[k][part] = broadcast(like, a + k * a_step + part * lane_bytes(like))
    while left > 0:
        total[0] = empty_sum(algebra, like)
        total[1] = like
        for k in range(steps):
            if not repeats:
                x[k][0] = y = read(like, a + k * a_step + at, left)
                if vlane in vreal:
                    if parts == 2:
                        x[k][0] = select(real_lanes(like), y, swap_lanes(y, 1))
                        x[k][1] = select(real_lanes(like), swap_lanes(y, 1), y)
            y = read(like, b + k * b_step + at, left)
            if parts == 2:
                y = in_register(y)
            for part in range(parts):
                total[part] = accumulate(algebra, total[part], x[k][part], y)
        if vlane in vreal:
            if parts == 2:
                total[0] = total[0] + times_i(total[1])
        store(plus(algebra, load(like, sums + at), total[0]), sums + at)
        at += VECTOR_BYTES
        left -= lanes(like)


cdef inline void sum_lanes(
    int algebra, vlane like, int parts, const Product* product, const char* a, const char* b,
    Py_ssize_t count, char* sums,
) noexcept nogil:
    cdef Py_ssize_t left = product.depth, steps, i
    for i in range((count + lanes(like) - 1) // lanes(like)):
        store(empty_sum(algebra, like), sums + i * VECTOR_BYTES)
    while left:
        steps = min(left, <Py_ssize_t>STRIP)
        if steps < STRIP or not HAS_FMA:
            add_strip(algebra, like, parts, not product.a.batch, steps, product, a, b, count, sums)
        elif product.a.batch:
            add_strip(algebra, like, parts, False, STRIP, product, a, b, count, sums)
        else:
            add_strip(algebra, like, parts, True, STRIP, product, a, b, count, sums)
        a += steps * product.a.column
        b += steps * product.b.row
        left -= steps


cdef inline void multiply_lanewise(int algebra, vlane like, int parts, const Product* product) noexcept nogil:
    """An addend is contiguous along the batch too."""
    cdef char[WIDTH] sums
    cdef Py_ssize_t size = lane_bytes(like), first = 0, count, row, column, at
    cdef vlane total, addend
    while first < product.batch:
        count = min((product.batch - first) * parts, WIDTH // size)
        for row in range(product.rows):
            for column in range(product.columns):
                sum_lanes(
                    algebra, like, parts, product, cell(product.a, first, row, 0),
                    cell(product.b, first, 0, column), count, sums,
                )
                at = 0
                while at < count:
                    total = load(like, &sums[at * size])
                    if product.addend.data:
                        addend = read(like, cell(product.addend, first, row, column) + at * size, count - at)
                        total = plus(algebra, total, addend)
                    write(total, cell(product.c, first, row, column) + at * size, count - at)
                    at += lanes(like)
        first += count // parts
