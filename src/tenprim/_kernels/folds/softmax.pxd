"""Softmax of a tile that holds its rows or columns whole.

A softmax is three passes: the peak, the exponentials and the scaling. Only the second has much
arithmetic, so each loop also makes the first pass of the next row or strip and the third of the last.
"""

from libc.math cimport INFINITY, NAN

from tenprim._kernels.abi.folds cimport FOLD_ROWS, Spread
from tenprim._kernels.blocks cimport *
from tenprim._kernels.floats cimport *
from tenprim._kernels.folds.exponentials cimport GAUGES, gauge, row_peak, tallied, tally
from tenprim._kernels.folds.simple cimport CHAIN, LOOSE_MAXIMUM, SUM, across
from tenprim._kernels.formulas.exponential cimport exp_of_negative
from tenprim._kernels.formulas.logarithm cimport log1p
from tenprim._kernels.simd cimport *

cdef enum:
    WIDEST = 2  # vectors in a strip of columns


cdef struct RowPipeline:
    const char* data
    const char* next_data
    char* out
    char* last_out


cdef inline vreal softmax_step(
    RowPipeline rows, Py_ssize_t at, int vectors, Py_ssize_t left,
    vreal peak, vreal* next_peak, vreal last_scale,
) noexcept nogil:
    """Exponentials of one row, the peak of the next and the scaling of the last. Returns their sum."""
    cdef vreal lowest = splat(peak, -INFINITY), total = splat(peak, -0.0), highest = next_peak[0]
    cdef vreal[4] terms, scaled
    cdef Py_ssize_t j, place
    for j in range(vectors):
        place = at + j * VECTOR_BYTES
        terms[j] = exp_of_negative(read(peak, rows.data + place, left) - peak)
        scaled[j] = read(peak, rows.last_out + place, left) * last_scale
        highest = larger(read(lowest, rows.next_data + place, left), highest)
        total = total + terms[j]
    look_ahead(rows.next_data + at, vectors)
    look_ahead(rows.out + at, vectors)
    for j in range(vectors):
        write(scaled[j], rows.last_out + at + j * VECTOR_BYTES, left)
        write(terms[j], rows.out + at + j * VECTOR_BYTES, left)
    next_peak[0] = highest
    return bit_and(first_lanes(peak, min(left, lanes(peak))), total)


cdef inline void softmax_rows(vreal like, Spread job) noexcept nogil:
    cdef RowPipeline rows = RowPipeline(job.data, job.data, job.out, job.out)
    cdef vreal peak = row_peak(like, job.data, job.count), share = splat(like, 1)
    cdef vreal next_peak, total, partial
    cdef Py_ssize_t row, left, stop, at
    for row in range(job.kept):
        rows.data = job.data + row * job.stride
        rows.next_data = job.data + min(row + 1, job.kept - 1) * job.stride
        rows.out = job.out + row * job.out_stride
        next_peak = splat(like, -INFINITY)
        total = like
        left = job.count
        at = 0
        while left > 0:
            stop = max(left - 4 * CHAIN * lanes(like), 0)
            partial = like
            while HAS_FMA and left - stop >= 4 * lanes(like):
                partial = partial + softmax_step(rows, at, 4, lanes(like), peak, &next_peak, share)
                at += 4 * VECTOR_BYTES
                left -= 4 * lanes(like)
            while left > stop:
                partial = partial + softmax_step(rows, at, 1, left, peak, &next_peak, share)
                at += VECTOR_BYTES
                left -= lanes(like)
            total = total + partial
        peak = across(LOOSE_MAXIMUM, 1, next_peak)
        share = splat(like, 1) / across(SUM, 1, total)
        rows.last_out = rows.out
    left = job.count
    while left > 0:
        write(read(like, rows.out, left) * share, rows.out, left)
        rows.out += VECTOR_BYTES
        left -= lanes(like)


cdef inline vreal finished(bint logarithmic, vreal held, vreal peak, vreal total) noexcept nogil:
    if logarithmic:
        return (held - peak) - total
    return held * total


cdef inline void softmax_strips(
    bint logarithmic, vreal like, int vectors, Spread job, Py_ssize_t strips, Py_ssize_t left
) noexcept nogil:
    """Strips wait on the stack between passes, so each line of the data is touched only once."""
    cdef vreal[2][FOLD_ROWS][WIDEST] held
    cdef vreal[WIDEST][GAUGES] gauges
    cdef vreal[WIDEST] peak, total, ties, partial, next_peak, last_peak, last_total
    cdef Py_ssize_t width = vectors * VECTOR_BYTES, strip, start, row, j
    cdef int now = 0
    cdef const char* ahead
    cdef char* behind
    cdef vreal x
    for j in range(vectors):
        next_peak[j] = splat(like, -INFINITY)
        last_peak[j] = like
        last_total[j] = like
    for row in range(job.count):
        for j in range(vectors):
            held[0][row][j] = read(like, job.data + row * job.stride + j * VECTOR_BYTES, left)
            next_peak[j] = larger(held[0][row][j], next_peak[j])

    for strip in range(strips):
        ahead = job.data + min(strip + 1, strips - 1) * width
        behind = job.out + (strip - 1) * width
        for j in range(vectors):
            peak[j] = next_peak[j]
            gauge(peak[j], gauges[j])
            next_peak[j] = splat(like, -INFINITY)
            total[j] = like
            ties[j] = like
        start = 0
        while start < job.count:
            for j in range(vectors):
                partial[j] = like
            for row in range(start, min(start + CHAIN, job.count)):
                for j in range(vectors):
                    if logarithmic:
                        tally(held[now][row][j], gauges[j], &partial[j], &ties[j])
                    else:
                        held[now][row][j] = exp_of_negative(held[now][row][j] - peak[j])
                        partial[j] = partial[j] + held[now][row][j]
                if vectors == 1:
                    continue
                for j in range(vectors):
                    if strip:
                        x = finished(logarithmic, held[1 - now][row][j], last_peak[j], last_total[j])
                        store(x, behind + j * VECTOR_BYTES)
                    x = load(like, ahead + j * VECTOR_BYTES)
                    held[1 - now][row][j] = x
                    next_peak[j] = larger(x, next_peak[j])
                    if j * VECTOR_BYTES % 64 == 0:
                        prefetch(ahead + width + (j + 1) * VECTOR_BYTES - 1)
                        prefetch(behind + width + j * VECTOR_BYTES)
                ahead += job.stride
                behind += job.out_stride
            for j in range(vectors):
                total[j] = total[j] + partial[j]
            start += CHAIN
        for j in range(vectors):
            last_peak[j] = peak[j]
            if logarithmic:
                x = log1p(tallied(gauges[j], total[j], ties[j]))
                last_total[j] = select(is_finite(peak[j]), x, NAN)
            else:
                last_total[j] = splat(like, 1) / total[j]
        now = 1 - now

    behind = job.out + (strips - 1) * width
    for row in range(job.count):
        for j in range(vectors):
            x = finished(logarithmic, held[1 - now][row][j], last_peak[j], last_total[j])
            write(x, behind + row * job.out_stride + j * VECTOR_BYTES, left)


cdef inline void softmax_columns(bint logarithmic, vreal like, Spread job) noexcept nogil:
    """Wide strips in one run, then what is left, a vector at a time."""
    cdef Py_ssize_t strips = <size_t>job.kept // (WIDEST * lanes(like))
    cdef Py_ssize_t left = job.kept - strips * WIDEST * lanes(like)
    if strips:
        softmax_strips(logarithmic, like, WIDEST, job, strips, lanes(like))
    job.data += strips * WIDEST * VECTOR_BYTES
    job.out += strips * WIDEST * VECTOR_BYTES
    while left > 0:
        softmax_strips(logarithmic, like, 1, job, 1, left)
        job.data += VECTOR_BYTES
        job.out += VECTOR_BYTES
        left -= lanes(like)
