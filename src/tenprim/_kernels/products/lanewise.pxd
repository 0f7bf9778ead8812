"""Small real products whose batch is contiguous in a, b and c, with one product in each lane."""

from tenprim._kernels.abi cimport Matrices, Product
from tenprim._kernels.blocks cimport read, write
from tenprim._kernels.products.semiring cimport *
from tenprim._kernels.simd cimport *

cdef enum:
    STRIP = 8  # steps of the depth that are read side by side
    WIDTH = 4096  # bytes of the batch that are summed at once


cdef inline char* cell(Matrices x, Py_ssize_t first, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    return x.data + first * x.batch + row * x.row + column * x.column


cdef inline void sum_lanes(
    int algebra, vlane like, const Product* product, const char* a, const char* b, Py_ssize_t count,
    char* sums,
) noexcept nogil:
    cdef Py_ssize_t a_step = product.a.column, b_step = product.b.row, done = 0, steps, left, at, k
    cdef vlane total, x
    while done < product.depth:
        steps = min(product.depth - done, <Py_ssize_t>STRIP)
        left, at = count, 0
        while left > 0:
            total = empty_sum(algebra, like)
            for k in range(done, done + steps):
                x = read(like, a + k * a_step + at, left)
                total = accumulate(algebra, total, x, read(like, b + k * b_step + at, left))
            store(plus(algebra, load(like, sums + at), total) if done else total, sums + at)
            at += VECTOR_BYTES
            left -= lanes(like)
        done += STRIP


cdef inline void multiply_lanewise(int algebra, vlane like, const Product* product) noexcept nogil:
    """An addend is contiguous along the batch too."""
    cdef char[WIDTH] sums
    cdef Py_ssize_t size = lane_bytes(like), first = 0, count, row, column, at
    cdef vlane total, addend
    while first < product.batch:
        count = min(product.batch - first, WIDTH // size)
        for row in range(product.rows):
            for column in range(product.columns):
                sum_lanes(
                    algebra, like, product, cell(product.a, first, row, 0), cell(product.b, first, 0, column),
                    count, sums,
                )
                at = 0
                while at < count:
                    total = load(like, &sums[at * size])
                    if product.addend.data:
                        addend = read(like, cell(product.addend, first + at, row, column), count - at)
                        total = plus(algebra, total, addend)
                    write(total, cell(product.c, first + at, row, column), count - at)
                    at += lanes(like)
        first += count
