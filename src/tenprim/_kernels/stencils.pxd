"""Sliding windows, and the transforms of Winograd's convolution."""

from libc.math cimport INFINITY
from libc.string cimport memcpy

from tenprim._kernels.abi cimport OUTSIDE, STANDARD, Stencil, Sweep, WinogradTile
from tenprim._kernels.blocks cimport *
from tenprim._kernels.folds.simple cimport MAXIMUM, combine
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
    BAND = 2 + REGISTERS * 3 // 16  # rows of outputs that share their inputs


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
                for tap in range(first, min(first + TAP_CHAIN, job.taps)):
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
                first += TAP_CHAIN
        for s in range(SLOTS):
            if vwide in vreal:
                if weighted and job.divisor != 1:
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


cdef inline vreal load_padded(
    vreal padding, const char* p, bint inside, const vreal* masks, int stride
) noexcept nogil:
    if not inside:
        return padding
    if stride == 1:
        return load_where(masks[0], p, padding)
    return even_lanes(load_where(masks[0], p, padding), load_where(masks[1], p + VECTOR_BYTES, padding))


cdef inline void add_column(
    bint weighted, vreal* total, vreal padding, const vreal* masks, int stride, const char* data,
    Sweep down, const char* weights, Py_ssize_t weight_step, Py_ssize_t own_weights,
) noexcept nogil:
    """A column of taps. Those a stride apart see the same inputs, a row of outputs apart."""
    cdef vreal[BAND] x
    cdef vreal weight
    cdef Py_ssize_t phases = min(down.stride, down.window) if down.dilation == 1 else down.window
    cdef Py_ssize_t step = down.stride * down.step, phase, tap, row
    cdef const char* p
    cdef int j
    for phase in range(phases):
        row = phase * down.dilation - down.before
        p = data + row * down.step
        for j in range(1, BAND):
            x[j] = load_padded(padding, p, <size_t>row < <size_t>down.length, masks, stride)
            row += down.stride
            p += step
        tap = phase
        while True:
            for j in range(BAND - 1):
                x[j] = x[j + 1]
            x[BAND - 1] = load_padded(padding, p, <size_t>row < <size_t>down.length, masks, stride)
            if own_weights:
                weight = read(padding, weights + tap * weight_step, own_weights)
            else:
                weight = broadcast(padding, weights + tap * weight_step)
            for j in range(BAND):
                if weighted:
                    total[j] = mul_add(weight, x[j], total[j])
                else:
                    total[j] = combine(MAXIMUM, 1, total[j], x[j])
            row += down.stride
            p += step
            tap += phases
            if tap >= down.window:
                break


cdef inline void slide_band(
    bint weighted, vreal like, const Stencil* job, Sweep across, Sweep down, int stride,
    char* out, Py_ssize_t rows, Py_ssize_t at,
) noexcept nogil:
    """One vector of outputs, `at` elements along, in each of up to BAND rows."""
    cdef vreal[BAND] total
    cdef vreal[2] masks
    cdef vreal padding = like if weighted else splat(like, -INFINITY), start = padding
    cdef Py_ssize_t size = lane_bytes(like), own = job.length - at if weighted and job.lanewise else 0
    cdef Py_ssize_t height = down.length, sheet, tap, column
    cdef const char* weights = job.weights + (at * size if own else 0)
    cdef const char* data
    cdef const char* ahead
    cdef int j
    if own:
        start = read(like, job.bias + at * size, own)
    elif weighted:
        start = broadcast(like, job.bias)
    for j in range(BAND):
        total[j] = start
    for sheet in range(job.taps):
        data = job.data + job.offsets[sheet]
        down.length = 0 if job.offsets[sheet] == OUTSIDE else height
        ahead = data + (BAND * down.stride + down.window - down.stride - down.before) * down.step
        for _ in range(BAND * down.stride):
            for j in range(stride * VECTOR_BYTES // 64 or 1):
                prefetch(ahead + (at * stride - across.before) * size + 64 * j)
            ahead += down.step
        for tap in range(across.window):
            column = at * stride + tap * across.dilation - across.before
            for j in range(stride):
                masks[j] = lanes_inside(like, column + j * lanes(like), across.length)
            add_column(
                weighted, total, padding, masks, stride, data + column * size, down,
                weights + (sheet * down.window * across.window + tap) * job.weight_step,
                across.window * job.weight_step, own,
            )
    for j in range(BAND):
        if j < rows:
            if weighted and job.divisor != 1:
                total[j] = total[j] / splat(like, job.divisor)
            prefetch(out + (j + BAND) * job.out_row + at * size)
            write(total[j], out + j * job.out_row + at * size, job.length - at)


cdef inline void slide_bare(
    bint weighted, vreal like, Stencil job, Sweep across, Sweep down
) noexcept nogil:
    cdef Py_ssize_t at
    while job.rows > 0:
        at = 0
        while at < job.length:
            if across.stride == 1:
                slide_band(weighted, like, &job, across, down, 1, job.out, job.rows, at)
            else:
                slide_band(weighted, like, &job, across, down, 2, job.out, job.rows, at)
            at += lanes(like)
        job.rows -= BAND
        job.out += BAND * job.out_row
        down.before -= BAND * down.stride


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
