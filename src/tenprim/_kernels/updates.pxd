"""The updates of an elimination with one matrix to a lane, as dot products that stay in registers."""

from tenprim._kernels.simd cimport *


cdef inline void subtract_block(
    int parts, int count, vreal* target, Py_ssize_t next_target,
    const vreal* x, Py_ssize_t x_step, const vreal* y, Py_ssize_t y_step, Py_ssize_t depth,
) noexcept nogil:
    """Take x · y from `count` entries, for each of which y is as much further on as the entry is."""
    cdef vreal[4] re, im
    cdef Py_ssize_t j
    for j in range(count):
        re[j] = target[j * next_target]
        im[j] = target[j * next_target + parts - 1]
    for _ in range(depth):
        for j in range(count):
            re[j] = mul_add(-x[0], y[j * next_target], re[j])
            if parts == 2:
                re[j] = mul_add(x[1], y[j * next_target + 1], re[j])
                im[j] = mul_add(-x[0], y[j * next_target + 1], mul_add(-x[1], y[j * next_target], im[j]))
        x += x_step
        y += y_step
    for j in range(count):
        target[j * next_target + parts - 1] = im[j]
        target[j * next_target] = re[j]


cdef inline void subtract_dots(
    int parts, Py_ssize_t count, vreal* target, Py_ssize_t next_target,
    const vreal* x, Py_ssize_t x_step, const vreal* y, Py_ssize_t y_step, Py_ssize_t depth,
) noexcept nogil:
    cdef Py_ssize_t at = 0
    if depth == 0:
        return
    for _ in range(count >> 2):
        subtract_block(parts, 4, target + at, next_target, x, x_step, y + at, y_step, depth)
        at += 4 * next_target
    if count & 2:
        subtract_block(parts, 2, target + at, next_target, x, x_step, y + at, y_step, depth)
        at += 2 * next_target
    if count & 1:
        subtract_block(parts, 1, target + at, next_target, x, x_step, y + at, y_step, depth)
