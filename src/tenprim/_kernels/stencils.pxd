"""Sliding windows."""

from libc.math cimport INFINITY, sqrt
from libc.string cimport memcpy

from tenprim._kernels.abi.products cimport STANDARD
from tenprim._kernels.abi.windows cimport Stencil, Sweep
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
    MOST_SLOTS = 8  # enough to hide the latency of two FMA units
    TAP_CHAIN = 64
    WIDEST = 7

# Which outputs have weights of their own.
cdef enum Weighing:
    UNWEIGHTED
    SHARED
    BY_ROW
    BY_LANE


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


cdef inline void add_taps(
    Weighing how, vwide like, int slots, vwide* total, const char** data, const char** weights,
    const Stencil* job, Py_ssize_t stride, Py_ssize_t left,
) noexcept nogil:
    """Finish the sums of some slots. Unless they are weighed by row, all take the first one's weights."""
    cdef vwide[MOST_SLOTS] partial
    cdef vwide weight, x
    cdef Py_ssize_t chain = TAP_CHAIN, first = 0, tap, at
    cdef int s
    if job.taps > TAP_CHAIN * TAP_CHAIN:
        chain = <Py_ssize_t>sqrt(job.taps)
    if vwide is not vi32 and vwide is not vi64:
        while first < job.taps:
            for s in range(slots):
                partial[s] = like
            for tap in range(first, min(first + chain, job.taps)):
                at = tap * job.weight_step
                if how == BY_LANE:
                    weight = read(like, weights[0] + at, left)
                else:
                    weight = broadcast(like, weights[0] + at)
                for s in range(slots):
                    if how == BY_ROW:
                        weight = broadcast(like, weights[s] + at)
                    x = load_every(like, data[s] + job.offsets[tap], stride)
                    partial[s] = accumulate(STANDARD, partial[s], weight, x)
            for s in range(slots):
                total[s] = total[s] + partial[s]
            first += chain
    if vwide in vreal:
        if job.divides:
            for s in range(slots):
                total[s] = total[s] / splat(like, job.divisor)


cdef inline void slide_at(Weighing how, vwide like, Stencil job, Py_ssize_t stride) noexcept nogil:
    """Slots run on from row to row, so narrow rows lose nothing. Spare ones repeat the first."""
    cdef const char* data[SLOTS]
    cdef const char* weights[SLOTS]
    cdef char* out[SLOTS]
    cdef Py_ssize_t[SLOTS] left
    cdef vwide[SLOTS] total
    cdef Py_ssize_t length = job.length * lane_bytes(like), row = 0, at = 0, tap
    cdef int s
    while row < job.rows:
        for s in range(SLOTS):
            if row >= job.rows:
                data[s], weights[s], total[s] = data[0], weights[0], total[0]
                out[s], left[s] = out[0], left[0]
                continue
            data[s] = job.data + row * job.data_row + at * stride
            weights[s] = job.weights + (row * job.weight_row if how == BY_ROW else 0)
            out[s] = job.out + row * job.out_row + at
            left[s] = <size_t>(length - at) // lane_bytes(like)
            if how == UNWEIGHTED:
                total[s] = load_every(like, data[s] + job.offsets[0], stride)
            else:
                total[s] = broadcast(like, job.bias + (row * job.bias_row if how == BY_ROW else 0))
            at += VECTOR_BYTES
            if at >= length:
                at = 0
                row += 1
        for tap in range(1, job.taps if how == UNWEIGHTED else 1):
            for s in range(SLOTS):
                total[s] = combine(MAXIMUM, 1, total[s], load_every(like, data[s] + job.offsets[tap], stride))
        if how != UNWEIGHTED:
            add_taps(how, like, SLOTS, &total[0], &data[0], &weights[0], &job, stride, 0)
        for s in range(SLOTS):
            write(total[s], out[s], left[s])


cdef inline void weigh_vector(
    vwide like, int slots, const Stencil* job, Py_ssize_t rows, Py_ssize_t at, Py_ssize_t left
) noexcept nogil:
    """The same vector of some rows, which share each load of its weights. Spare slots repeat the last."""
    cdef const char* data[MOST_SLOTS]
    cdef const char* weights = job.weights + at
    cdef vwide[MOST_SLOTS] total
    cdef int s
    for s in range(slots):
        data[s] = job.data + min(<Py_ssize_t>s, rows - 1) * job.data_row + at
        total[s] = read(like, job.bias + at, left)
    add_taps(BY_LANE, like, slots, &total[0], &data[0], &weights, job, 1, left)
    for s in range(slots):
        if s < rows:
            write(total[s], job.out + s * job.out_row + at, left)


cdef inline void slide_lanes(vwide like, Stencil job) noexcept nogil:
    cdef Py_ssize_t rows, done, left
    while job.rows:
        rows = min(job.rows, <Py_ssize_t>MOST_SLOTS)
        done = 0
        while done < job.length:
            left = job.length - done
            if left < lanes(like):
                weigh_vector(like, MOST_SLOTS, &job, rows, done * lane_bytes(like), left)
            elif rows > SLOTS:
                weigh_vector(like, MOST_SLOTS, &job, rows, done * lane_bytes(like), lanes(like))
            elif rows > 1:
                weigh_vector(like, SLOTS, &job, rows, done * lane_bytes(like), lanes(like))
            else:
                weigh_vector(like, 1, &job, rows, done * lane_bytes(like), lanes(like))
            done += lanes(like)
        job.rows -= rows
        job.data += rows * job.data_row
        job.out += rows * job.out_row


cdef inline void slide(Weighing how, vwide like, const Stencil* job) noexcept nogil:
    if how == BY_LANE:
        slide_lanes(like, job[0])
    elif job.stride == 1:
        slide_at(how, like, job[0], 1)
    elif job.stride == 2 and how != BY_ROW:
        slide_at(how, like, job[0], 2)
    else:
        slide_at(how, like, job[0], job.stride)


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
