"""Running sums and products, with a line in each lane.

A line of floats is taken in order, whichever way it lies. So a product has the bits of a plain loop.
A sum of floats keeps the exact error of each addition, and takes their total off each result.
"""

from libc.stdint cimport uint64_t

from tenprim._kernels.abi.scans cimport Scan
from tenprim._kernels.blocks cimport read, write
from tenprim._kernels.scalars cimport real
from tenprim._kernels.simd cimport *

ctypedef fused running:
    vf32
    vf64
    vu64

cdef enum:
    QUAD = 16  # bytes, within which a transpose is cheap
    FEW_STEPS = 4  # rows of data and results that share L1's ways, even at a pitch of a power of two
    NARROW = 256  # bytes of a row, below which many more rows stay in L1
    MANY_STEPS = 64


cdef inline running advance(bint adds, running x, running* total, running* excess) noexcept nogil:
    """Take in one more value, and give the result so far."""
    cdef running before = total[0], taken
    total[0] = before + x if adds else before * x
    if running is not vu64:
        if adds:
            taken = total[0] - before
            excess[0] = excess[0] + (((total[0] - taken) - before) + (taken - x))
            return select(is_nan(excess[0]), total[0], total[0] - excess[0])  # NaN, past an infinity
    return total[0]


cdef inline running identity(bint adds, running like) noexcept nogil:
    if running is vu64:
        return splat(like, 0 if adds else 1)
    else:
        return splat(like, -0.0 if adds else 1.0)


cdef inline void prepare(bint adds, running like, Scan job) noexcept nogil:
    """Start each state, or move its excess into its total before the excess has errors of its own."""
    cdef running total, excess, owed
    cdef Py_ssize_t line = 0
    cdef char* state
    while line < job.lines and (job.fresh or adds and running is not vu64):
        state = job.totals + line * lane_bytes(like)
        total, excess = identity(adds, like), like
        if not job.fresh:
            total, owed = load(like, state), load(like, state + job.to_excess)
            advance(adds, -select(is_nan(owed), like, owed), &total, &excess)
        store(total, state)
        store(excess, state + job.to_excess)
        line += lanes(like)


cdef inline void down_columns(
    bint adds, running like, Scan job, Py_ssize_t line, Py_ssize_t left, Py_ssize_t first, Py_ssize_t stop
) noexcept nogil:
    """Some steps of one vector of lines that lie side by side."""
    cdef Py_ssize_t at = line * lane_bytes(like), step
    cdef running total = read(like, job.totals + at, left), x
    cdef running excess = read(like, job.totals + job.to_excess + at, left)
    for step in range(first, stop):
        x = read(like, job.data + step * job.data_pitch + at, left)
        write(advance(adds, x, &total, &excess), job.out + step * job.out_pitch + at, left)
    write(total, job.totals + at, left)
    write(excess, job.totals + job.to_excess + at, left)


cdef inline void along_integers(
    bint adds, char* state, const char* data, Py_ssize_t data_step, char* out, Py_ssize_t out_step,
    Py_ssize_t length,
) noexcept nogil:
    """One line. Integers may be regrouped, so four steps wait only once for the total."""
    cdef uint64_t total = (<uint64_t*>state)[0], run, x
    cdef int k
    for _ in range(length // 4):
        run = 0 if adds else 1
        for k in range(4):
            x = (<const uint64_t*>(data + k * data_step))[0]
            run = run + x if adds else run * x
            (<uint64_t*>(out + k * out_step))[0] = total + run if adds else total * run
        total = total + run if adds else total * run
        data += 4 * data_step
        out += 4 * out_step
    for k in range(length % 4):
        x = (<const uint64_t*>(data + k * data_step))[0]
        total = total + x if adds else total * x
        (<uint64_t*>(out + k * out_step))[0] = total
    (<uint64_t*>state)[0] = total


cdef inline void across_lines(bint adds, running like, Scan job) noexcept nogil:
    cdef Py_ssize_t steps = FEW_STEPS if job.lines * lane_bytes(like) > NARROW else MANY_STEPS
    cdef Py_ssize_t first = 0, stop, line
    while first < job.length:
        stop, line = min(first + steps, job.length), 0
        while line + lanes(like) <= job.lines:
            down_columns(adds, like, job, line, lanes(like), first, stop)
            line += lanes(like)
        if running is vu64:
            for line in range(line, job.lines):
                along_integers(
                    adds, job.totals + 8 * line, job.data + first * job.data_pitch + 8 * line, job.data_pitch,
                    job.out + first * job.out_pitch + 8 * line, job.out_pitch, stop - first,
                )
        elif line < job.lines:
            down_columns(adds, like, job, line, job.lines - line, first, stop)
        first = stop


cdef inline void transpose_quads(vu8* v, Py_ssize_t size) noexcept nogil:
    """Of as many vectors as a quad has elements."""
    cdef vu8[4] zipped
    cdef Py_ssize_t half = QUAD // size // 2, k
    for _ in range(half):
        for k in range(half):
            zipped[2 * k] = zip_low(v[k], v[k + half], size)
            zipped[2 * k + 1] = zip_high(v[k], v[k + half], size)
        for k in range(2 * half):
            v[k] = zipped[k]


cdef inline void along_rows(bint adds, running like, Scan job, Py_ssize_t line) noexcept nogil:
    """The whole quads of one vector of contiguous lines, which are transposed in registers."""
    cdef Py_ssize_t size = lane_bytes(like), count = QUAD // size, quad, k
    cdef char* state = job.totals + line * size
    cdef const char* data = job.data + line * job.data_pitch
    cdef char* out = job.out + line * job.out_pitch
    cdef running total = load(like, state), excess = load(like, state + job.to_excess), x
    cdef vu8[4] v
    for quad in range(job.length // count):
        for k in range(count):
            v[k] = load_quads(data + quad * QUAD + k * job.data_pitch, count * job.data_pitch)
        transpose_quads(v, size)
        for k in range(count):
            x = reinterpret(like, v[k])
            v[k] = reinterpret(U8, advance(adds, x, &total, &excess))
        transpose_quads(v, size)
        for k in range(count):
            store_quads(v[k], out + quad * QUAD + k * job.out_pitch, count * job.out_pitch)
    store(total, state)
    store(excess, state + job.to_excess)


cdef inline void along_row(
    bint adds, running like, Scan job, Py_ssize_t line, Py_ssize_t first
) noexcept nogil:
    """The rest of one contiguous line."""
    cdef Py_ssize_t size = lane_bytes(like), step
    cdef char* state = job.totals + line * size
    cdef running total = broadcast(like, state), excess = broadcast(like, state + job.to_excess), x
    for step in range(first, job.length):
        x = broadcast(like, job.data + line * job.data_pitch + step * size)
        store_lane(advance(adds, x, &total, &excess), job.out + line * job.out_pitch + step * size)
    store_lane(total, state)
    store_lane(excess, state + job.to_excess)


cdef inline void scan(bint adds, running like, Scan job) noexcept nogil:
    cdef Py_ssize_t ragged = job.length % (QUAD // lane_bytes(like)), line, group
    cdef Py_ssize_t groups = job.lines // lanes(like)
    prepare(adds, like, job)
    if job.across:
        across_lines(adds, like, job)
    elif running is vu64:
        for line in range(job.lines):
            along_integers(
                adds, job.totals + 8 * line, job.data + line * job.data_pitch, 8,
                job.out + line * job.out_pitch, 8, job.length,
            )
    else:
        for group in range(groups):
            along_rows(adds, like, job, group * lanes(like))
        for line in range(0 if ragged else groups * lanes(like), job.lines):
            along_row(adds, like, job, line, job.length - ragged if line < groups * lanes(like) else 0)


cdef inline void add_complex(running like, Scan job) noexcept nogil:
    """Each part is a real line, which lies beside the other."""
    cdef Py_ssize_t size = 2 * lane_bytes(like), line
    cdef Scan parts = job
    parts.lines = 2 * job.lines
    prepare(True, like, parts)
    if job.across:
        across_lines(True, like, parts)
        return
    parts.data_pitch = parts.out_pitch = size
    for line in range(job.lines):
        parts.data, parts.out = job.data + line * job.data_pitch, job.out + line * job.out_pitch
        parts.totals = job.totals + line * size
        down_columns(True, like, parts, 0, 2, 0, job.length)


cdef inline void multiply_complex(real* totals, Scan job) noexcept nogil:
    cdef Py_ssize_t size = 2 * sizeof(real), first = 0, stop, line, step
    cdef Py_ssize_t data_line = size if job.across else job.data_pitch
    cdef Py_ssize_t data_step = job.data_pitch if job.across else size
    cdef Py_ssize_t out_line = size if job.across else job.out_pitch
    cdef Py_ssize_t out_step = job.out_pitch if job.across else size
    cdef const real* x
    cdef real* out
    cdef real re, im
    while first < job.length:
        stop = min(first + FEW_STEPS, job.length) if job.across else job.length
        for line in range(job.lines):
            re, im = totals[2 * line], totals[2 * line + 1]
            for step in range(first, stop):
                x = <const real*>(job.data + line * data_line + step * data_step)
                out = <real*>(job.out + line * out_line + step * out_step)
                if job.fresh and step == 0:  # 1 times an infinity would have a NaN part
                    re, im = x[0], x[1]
                else:
                    re, im = re * x[0] - im * x[1], re * x[1] + im * x[0]
                out[0], out[1] = re, im
            totals[2 * line], totals[2 * line + 1] = re, im
        first = stop


cdef inline bint link(
    running like, char* totals, Py_ssize_t count, Py_ssize_t stride, char* end, Py_ssize_t to_excess
) noexcept nogil:
    cdef running total = identity(True, like), excess = like, part, owed
    for _ in range(count):
        part, owed = broadcast(like, totals), broadcast(like, totals + to_excess)
        store_lane(total, totals)
        store_lane(excess, totals + to_excess)
        advance(True, part, &total, &excess)
        if running is not vu64:
            owed, excess = owed + excess, like
            advance(True, -owed, &total, &excess)
        totals += stride
    store_lane(total, end)
    store_lane(excess, end + to_excess)
    return not any_lane(is_nan(excess))


cdef void sum_float32(const Scan* job) noexcept nogil:
    scan(True, F32, job[0])


cdef void sum_float64(const Scan* job) noexcept nogil:
    scan(True, F64, job[0])


cdef void sum_int64(const Scan* job) noexcept nogil:
    scan(True, U64, job[0])


cdef void sum_complex64(const Scan* job) noexcept nogil:
    add_complex(F32, job[0])


cdef void sum_complex128(const Scan* job) noexcept nogil:
    add_complex(F64, job[0])


cdef void prod_float32(const Scan* job) noexcept nogil:
    scan(False, F32, job[0])


cdef void prod_float64(const Scan* job) noexcept nogil:
    scan(False, F64, job[0])


cdef void prod_int64(const Scan* job) noexcept nogil:
    scan(False, U64, job[0])


cdef void prod_complex64(const Scan* job) noexcept nogil:
    multiply_complex(<float*>job.totals, job[0])


cdef void prod_complex128(const Scan* job) noexcept nogil:
    multiply_complex(<double*>job.totals, job[0])


cdef bint link_float32(
    char* totals, Py_ssize_t count, Py_ssize_t stride, char* end, Py_ssize_t to_excess
) noexcept nogil:
    return link(F32, totals, count, stride, end, to_excess)


cdef bint link_float64(
    char* totals, Py_ssize_t count, Py_ssize_t stride, char* end, Py_ssize_t to_excess
) noexcept nogil:
    return link(F64, totals, count, stride, end, to_excess)


cdef bint link_int64(
    char* totals, Py_ssize_t count, Py_ssize_t stride, char* end, Py_ssize_t to_excess
) noexcept nogil:
    return link(U64, totals, count, stride, end, to_excess)


ADDRESSES = {
    "sum_float32": <size_t>sum_float32,
    "sum_float64": <size_t>sum_float64,
    "sum_int64": <size_t>sum_int64,
    "sum_complex64": <size_t>sum_complex64,
    "sum_complex128": <size_t>sum_complex128,
    "prod_float32": <size_t>prod_float32,
    "prod_float64": <size_t>prod_float64,
    "prod_int64": <size_t>prod_int64,
    "prod_complex64": <size_t>prod_complex64,
    "prod_complex128": <size_t>prod_complex128,
    "link_float32": <size_t>link_float32,
    "link_float64": <size_t>link_float64,
    "link_int64": <size_t>link_int64,
}
