"""Sliding windows, and the transforms of Winograd's convolution."""

from libc.math cimport INFINITY, sqrt
from libc.string cimport memcpy

from tenprim._kernels.abi.products cimport STANDARD
from tenprim._kernels.abi.windows cimport Stencil, Sweep, WinogradTile
from tenprim._kernels.blocks cimport *
from tenprim._kernels.folds.simple cimport LOOSE_MAXIMUM, MAXIMUM, SUM, Combiner, combine
from tenprim._kernels.products.semiring cimport accumulate
from tenprim._kernels.simd cimport *

ctypedef fused vwide:
    vf32
    vf64
    vi32
    vi64
    vu32
    vu64

cdef enum:
    SLOTS = 4  # vectors of outputs that go through the taps together
    TAP_CHAIN = 64
    WIDEST = 7


cdef inline vwide load_every(vwide like, const char* p, Py_ssize_t stride) noexcept nogil:
    cdef char[VECTOR_BYTES] gathered
    cdef Py_ssize_t size = lane_bytes(like), i
    if stride == 1:
        return load(like, p)
    if stride == 2 and size == 4:
        return reinterpret(like, even_lanes(load(F32, p), load(F32, p + VECTOR_BYTES)))
    if stride == 2:
        return reinterpret(like, even_lanes(load(F64, p), load(F64, p + VECTOR_BYTES)))
    for i in range(lanes(like)):
        memcpy(&gathered[i * size], p + i * stride * size, size)
    return load(like, gathered)


cdef inline void slide_at(
    bint weighted, vwide like, Stencil job, Py_ssize_t stride, bint along
) noexcept nogil:
    """Slots run on from row to row, so narrow rows lose nothing. Spare ones repeat the last."""
    cdef const char* data[SLOTS]
    cdef char* out[SLOTS]
    cdef Py_ssize_t[SLOTS] place
    cdef vwide[SLOTS] total, partial
    cdef vwide weight, x
    cdef Py_ssize_t length = job.length * lane_bytes(like), row = 0, at = 0, first, tap, offset
    cdef Py_ssize_t chain = max(<Py_ssize_t>sqrt(job.taps), <Py_ssize_t>TAP_CHAIN)
    cdef const char* weights
    cdef int s
    while row < job.rows:
        for s in range(SLOTS):
            if row < job.rows:
                data[s] = job.data + row * job.data_row + at * stride
                out[s] = job.out + row * job.out_row + at
                place[s] = at
                at += VECTOR_BYTES
                if at >= length:
                    at = 0
                    row += 1
            else:
                data[s], out[s], place[s] = data[0], out[0], place[0]
            if not weighted:
                total[s] = load_every(like, data[s] + job.offsets[0], stride)
            elif along:
                total[s] = read(like, job.bias + place[s], (length - place[s]) // lane_bytes(like))
            else:
                total[s] = broadcast(like, job.bias)

        for tap in range(1, 1 if weighted else job.taps):
            for s in range(SLOTS):
                total[s] = combine(MAXIMUM, 1, total[s], load_every(like, data[s] + job.offsets[tap], stride))
        if vwide is not vi32 and vwide is not vi64:
            first = 0
            while weighted and first < job.taps:
                for s in range(SLOTS):
                    partial[s] = like
                for tap in range(first, min(first + chain, job.taps)):
                    offset = job.offsets[tap]
                    weights = job.weights + tap * job.weight_step
                    weight = broadcast(like, weights)
                    for s in range(SLOTS):
                        if along:
                            weight = read(like, weights + place[s], (length - place[s]) // lane_bytes(like))
                        x = load_every(like, data[s] + offset, stride)
                        partial[s] = accumulate(STANDARD, partial[s], weight, x)
                for s in range(SLOTS):
                    total[s] = total[s] + partial[s]
                first += chain
        for s in range(SLOTS):
            if vwide in vreal:
                if weighted and job.divides:
                    total[s] = total[s] / splat(like, job.divisor)
            write(total[s], out[s], (length - place[s]) // lane_bytes(like))


cdef inline void slide(bint weighted, vwide like, const Stencil* job) noexcept nogil:
    if weighted and job.lanewise:
        slide_at(weighted, like, job[0], 1, True)
    elif job.stride == 1:
        slide_at(weighted, like, job[0], 1, False)
    elif job.stride == 2:
        slide_at(weighted, like, job[0], 2, False)
    else:
        slide_at(weighted, like, job[0], job.stride, False)


cdef inline vreal lanes_inside(vreal like, Py_ssize_t start, Py_ssize_t length) noexcept nogil:
    """The mask of the elements from `start` on that a line of this length has."""
    return bit_clear(
        first_lanes(like, min(max(length - start, 0), lanes(like))),
        first_lanes(like, min(max(-start, 0), lanes(like))),
    )


cdef inline bint slide_strip(
    Combiner how, vreal like, int window, int stride, bint along, Stencil job, Sweep across, Sweep down,
    Py_ssize_t at,
) noexcept nogil:
    """One vector of outputs, `at` elements along, in every row. Each input row is loaded once.

    Returns whether a loose maximum may have missed a NaN.
    """
    cdef bint weighted = how == SUM, lanewise = along and job.lanewise
    cdef vreal doubts = like, seen, first, second
    cdef vreal[WIDEST * WIDEST] weights
    cdef vreal[WIDEST] totals, x, low, high
    cdef Py_ssize_t[WIDEST] offsets
    cdef Py_ssize_t size = lane_bytes(like), left = job.length - at, row = -down.before, place, done
    cdef vreal padding = like if weighted else splat(like, -INFINITY), start = padding
    cdef int open_rows = (window + stride - 1) // stride, i, j, k
    cdef const char* data = job.data + row * down.step + at * size * (1 if along else stride)
    cdef const char* p
    cdef char* out = job.out + at * size
    for i in range(window):
        place = i - across.before + (0 if along else at * stride)
        offsets[i] = (i - across.before) * (across.step if along else size)
        low[i] = lanes_inside(like, place, across.length)
        high[i] = lanes_inside(like, place + lanes(like), across.length)
        if along:
            low[i] = lanes_inside(like, 0, left if 0 <= place < across.length else 0)
        for j in range(window if weighted else 0):
            p = job.weights + (i * window + j if along else j * window + i) * job.weight_step
            weights[j * window + i] = read(like, p + at * size, left) if lanewise else broadcast(like, p)
    if weighted:
        start = read(like, job.bias + at * size, left) if lanewise else broadcast(like, job.bias)
    for j in range(open_rows):
        totals[j] = start
    for done in range(1 - open_rows, job.rows):
        for j in range(open_rows - 1, 0, -1):
            totals[j] = totals[j - 1]
        totals[0] = start
        for k in range(stride):
            for i in range(stride):
                prefetch(data + job.ahead + (offsets[window - 1 - i] if along else VECTOR_BYTES * i))
            for i in range(window):
                x[i] = padding
            if <size_t>row < <size_t>down.length:
                for i in range(window):
                    if along or stride == 1:
                        x[i] = load_where(low[i], data + offsets[i], padding)
                    elif i % 2 == 0:
                        first = load_where(low[i], data + offsets[i], padding)
                        second = load_where(high[i], data + offsets[i] + VECTOR_BYTES, padding)
                        x[i] = even_lanes(first, second)
                    else:
                        x[i] = odd_lanes(first, second)
            seen = x[0]
            for i in range(1, 0 if weighted else window):
                seen = seen + x[i]
                x[0] = combine(how, 1, x[0], x[i])
            doubts = doubts + seen
            for j in range((window - k + stride - 1) // stride):
                for i in range(window if weighted else 0):
                    totals[j] = mul_add(weights[(k + j * stride) * window + i], x[i], totals[j])
                if not weighted:
                    totals[j] = combine(how, 1, totals[j], x[0]) if j or k else x[0]
            row += 1
            data += down.step
        if done >= 0:
            x[0] = totals[open_rows - 1]
            prefetch(out + job.out_ahead)
            write(x[0] / splat(like, job.divisor) if weighted and job.divides else x[0], out, left)
            out += job.out_row
    return how == LOOSE_MAXIMUM and any_lane(is_nan(doubts))


cdef inline void slide_strips(
    bint weighted, vreal like, int window, int stride, bint along, Stencil job, Sweep across, Sweep down
) noexcept nogil:
    cdef Combiner how = SUM if weighted else LOOSE_MAXIMUM
    cdef Py_ssize_t at = 0
    while at < job.length:
        if slide_strip(how, like, window, stride, along, job, across, down, at):
            slide_strip(MAXIMUM, like, window, stride, along, job, across, down, at)
        at += lanes(like)


cdef inline void slide_square(
    bint weighted, vreal like, int window, int stride, const Stencil* job, Sweep across, Sweep down
) noexcept nogil:
    if job.along_channels:
        slide_strips(weighted, like, window, stride, True, job[0], across, down)
    else:
        slide_strips(weighted, like, window, stride, False, job[0], across, down)


cdef inline void spread_four(vreal* v, Py_ssize_t step) noexcept nogil:
    """Four inputs to four points. The first reaches only the first output, and the last the last."""
    cdef vreal a = v[0], b = v[step], c = v[2 * step], d = v[3 * step]
    v[0] = a - c
    v[step] = b + c
    v[2 * step] = c - b
    v[3 * step] = b - d


cdef inline void gather_four(vreal* v, Py_ssize_t step) noexcept nogil:
    """Four points to two outputs."""
    cdef vreal b = v[step], c = v[2 * step]
    v[0] = v[0] + (b + c)
    v[step] = (b - c) - v[3 * step]


cdef inline void to_points(vreal like, int height, WinogradTile tile) noexcept nogil:
    cdef vreal[16] v
    cdef Py_ssize_t left = tile.channels, i, j
    while left > 0:
        for i in range(height):
            for j in range(4):
                v[4 * i + j] = read(like, tile.pixels + i * tile.row + j * tile.column, left)
            spread_four(&v[4 * i], 1)
        for j in range(4):
            if height == 4:
                spread_four(&v[j], 4)
            for i in range(height):
                write(v[4 * i + j], tile.points + (4 * i + j) * tile.point, left)
        tile.pixels += VECTOR_BYTES
        tile.points += VECTOR_BYTES
        left -= lanes(like)


cdef inline void from_points(vreal like, int height, WinogradTile tile) noexcept nogil:
    cdef vreal[16] v
    cdef vreal bias
    cdef Py_ssize_t left = tile.channels, i, j
    while left > 0:
        bias = read(like, tile.bias, left)
        for i in range(height):
            for j in range(4):
                v[4 * i + j] = read(like, tile.points + (4 * i + j) * tile.point, left)
            gather_four(&v[4 * i], 1)
        for j in range(2):
            if height == 4:
                gather_four(&v[j], 4)
            for i in range((height + 1) // 2):
                write(v[4 * i + j] + bias, tile.pixels + i * tile.row + j * tile.column, left)
        tile.pixels += VECTOR_BYTES
        tile.points += VECTOR_BYTES
        tile.bias += VECTOR_BYTES
        left -= lanes(like)
