"""Sliding windows, and the transforms of Winograd's convolution."""

from libc.string cimport memcpy

from tenprim._kernels.abi cimport STANDARD, Stencil, WinogradTile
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
    FEW_TAPS = 9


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
                total[s] = load(like, job.bias + place[s])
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
                            weight = load(like, weights + place[s])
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


cdef inline void slide_few(
    bint weighted, vreal like, Stencil job, Py_ssize_t stride, int taps
) noexcept nogil:
    """So few taps that their weights and offsets stay in registers."""
    cdef vreal[FEW_TAPS] weights
    cdef Py_ssize_t[FEW_TAPS] offsets
    cdef vreal bias = broadcast(like, job.bias), total, x
    cdef Py_ssize_t left, at
    cdef int tap
    for tap in range(taps):
        offsets[tap] = job.offsets[tap]
        weights[tap] = broadcast(like, job.weights + tap * job.weight_step)
    for _ in range(job.rows):
        left = job.length
        at = 0
        while left > 0:
            total = bias
            for tap in range(taps):
                x = load_every(like, job.data + at * stride + offsets[tap], stride)
                if weighted:
                    total = mul_add(weights[tap], x, total)
                else:
                    total = combine(MAXIMUM, 1, total, x) if tap else x
            if weighted and job.divisor != 1:
                total = total / splat(like, job.divisor)
            write(total, job.out + at, left)
            at += VECTOR_BYTES
            left -= lanes(like)
        job.data += job.data_row
        job.out += job.out_row


cdef inline void slide(bint weighted, vwide like, const Stencil* job) noexcept nogil:
    if vwide in vreal:
        if not job.along_channels and job.taps == FEW_TAPS and job.stride == 1:
            slide_few(weighted, like, job[0], 1, FEW_TAPS)
            return
        if not job.along_channels and job.taps == FEW_TAPS and job.stride == 2:
            slide_few(weighted, like, job[0], 2, FEW_TAPS)
            return
        if not job.along_channels and job.taps == 4 and job.stride == 2:
            slide_few(weighted, like, job[0], 2, 4)
            return
    if weighted and job.along_channels:
        slide_at(weighted, like, job[0], 1, True)
    elif job.stride == 1:
        slide_at(weighted, like, job[0], 1, False)
    elif job.stride == 2:
        slide_at(weighted, like, job[0], 2, False)
    else:
        slide_at(weighted, like, job[0], job.stride, False)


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
