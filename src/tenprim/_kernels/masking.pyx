"""The step in front of a fold that leaves values out: those that are NaN, or that a mask excludes.

It copies a tile with a stand-in for each such value, and counts the others. The ordinary fold takes
that copy, and its state is then amended for whatever the stand-ins have changed.
"""

from libc.math cimport NAN
from libc.stdint cimport int64_t

from tenprim._kernels.abi.folds cimport FoldKernel, MergeKernel, State
from tenprim._kernels.abi.masking cimport *
from tenprim._kernels.blocks cimport AHEAD
from tenprim._kernels.folds.simple cimport SUM, across, store_result
from tenprim._kernels.simd cimport *

# The vectors that hold the values of one row's output, or of a vector of columns' outputs.
cdef struct Line:
    const char* data
    const char* flags
    char* copy
    Py_ssize_t step  # through the data
    Py_ssize_t dense_step  # through the flags and the copy
    Py_ssize_t whole  # vectors that are full
    Py_ssize_t vectors
    Py_ssize_t left  # lanes in each of the others
    Py_ssize_t ahead  # bytes to what will be read soon
    bint skips_nan


cdef inline vector fetch(
    int parts, vector like, const Line* line, Py_ssize_t i, bint whole, vector* x
) noexcept nogil:
    """Read a line's vector into x. Returns the mask of the lanes that count."""
    cdef vector present = equal(like, 0) if whole else first_lanes(like, line.left), flagged
    if whole:
        x[0] = load(like, line.data + i * line.step)
    else:
        x[0] = load_first(like, line.data + i * line.step, line.left)
    if vector in vreal:
        if line.skips_nan:
            present = bit_and(present, equal(x[0], x[0]))
            if parts == 2:
                present = bit_and(present, swap_lanes(present, 1))
    if line.flags:
        flagged = not_equal(load(like, line.flags + i * line.dense_step), 0)
        present = bit_and(present, bit_or(flagged, swap_lanes(flagged, 1)) if parts == 2 else flagged)
    return present


cdef inline vector fill_line(int parts, vector like, const Line* line, vector stand_in) noexcept nogil:
    """Write the copy, in whole vectors. Returns each lane's count, as an integer."""
    cdef vector x, present, counts = like
    cdef Py_ssize_t i
    for i in range(line.whole):
        prefetch(line.data + i * line.step + line.ahead)
        present = fetch(parts, like, line, i, True, &x)
        store(select(present, x, stand_in), line.copy + i * line.dense_step)
        counts = bits_subtract(counts, present)
    for i in range(line.whole, line.vectors):
        present = fetch(parts, like, line, i, False, &x)
        store(select(present, x, stand_in), line.copy + i * line.dense_step)
        counts = bits_subtract(counts, present)
    return counts


cdef inline vreal as_real(vreal counts) noexcept nogil:
    """Small integers, by way of the float whose last bit is worth 1."""
    cdef vreal unit = splat(counts, 2.0 ** 23 if vreal is vf32 else 2.0 ** 52)
    return bit_or(counts, unit) - unit


cdef inline vreal mean_of(int parts, vreal like, const Line* line, bint by_rows) noexcept nogil:
    """Of the values that count, or 0. It is summed about the first, so equal values give just that."""
    cdef vreal x, present, first = like, found = like, total = like, counts = like
    cdef Py_ssize_t i, at
    for i in range(line.vectors):
        present = fetch(parts, like, line, i, i < line.whole, &x)
        if by_rows and any_lane(present):
            at = i * VECTOR_BYTES + first_set(present) * lane_bytes(like)
            first = broadcast(like, line.data + at)
            if parts == 2:
                first = weave_low(first, broadcast(like, line.data + at + lane_bytes(like)))
            break
        first = select(bit_clear(present, found), x, first)
        found = bit_or(found, present)
        if not any_lane(bit_not(found)):
            break
    for i in range(line.whole):
        prefetch(line.data + i * line.step + line.ahead)
        present = fetch(parts, like, line, i, True, &x)
        total, counts = total + bit_and(present, x - first), bits_subtract(counts, present)
    for i in range(line.whole, line.vectors):
        present = fetch(parts, like, line, i, False, &x)
        total, counts = total + bit_and(present, x - first), bits_subtract(counts, present)
    counts = as_real(counts)
    if by_rows:
        total, counts = across(SUM, parts, total), across(SUM, parts, counts)
    return first + total / larger(counts, 1)


cdef inline void mask_rows(
    int parts, vector like, const Masking* masking, State state, MaskedTile tile
) noexcept nogil:
    cdef Py_ssize_t width = state.count * parts, length = width * lane_bytes(like), row
    cdef vector stand_in = load(like, masking.neutral), counts
    cdef Amendment amendment = masking.amendment
    cdef Line line = Line(
        tile.data, tile.flags, tile.buffer, VECTOR_BYTES, VECTOR_BYTES, width // lanes(like),
        (width + lanes(like) - 1) // lanes(like), width % lanes(like), AHEAD, masking.skips_nan,
    )
    for row in range(state.kept):
        if vector in vreal:
            if amendment == RECENTRE:
                stand_in = mean_of(parts, like, &line, True)
                store_result(stand_in, parts, state.data + STAND_INS * state.plane, row)
        counts = fill_line(parts, like, &line, stand_in)
        if vector in vreal:
            if amendment:
                counts = across(SUM, parts, as_real(counts))
                store_result(counts, parts, state.data + COUNTS * state.plane, row)
        line.data += tile.stride
        line.copy += length
        if line.flags:
            line.flags += length


cdef inline void mask_columns(
    int parts, vector like, const Masking* masking, State state, MaskedTile tile
) noexcept nogil:
    cdef Py_ssize_t width = state.kept * parts, vectors = (width + lanes(like) - 1) // lanes(like), j, at
    cdef vector stand_in = load(like, masking.neutral), counts
    cdef Amendment amendment = masking.amendment
    cdef Line line = Line(
        NULL, NULL, NULL, tile.stride, width * lane_bytes(like), 0, state.count, width % lanes(like),
        state.count * tile.stride, masking.skips_nan,
    )
    for j in range(vectors):
        # The last vector of a row may run into the next row of the copy, so it is written first.
        at = ((j if j else vectors) - 1) * VECTOR_BYTES
        line.whole = state.count if j or not line.left else 0
        line.data, line.copy = tile.data + at, tile.buffer + at
        if tile.flags:
            line.flags = tile.flags + at
        if vector in vreal:
            if amendment == RECENTRE:
                stand_in = mean_of(parts, like, &line, False)
                store(stand_in, state.data + STAND_INS * state.plane + at)
        counts = fill_line(parts, like, &line, stand_in)
        if vector in vreal:
            store(as_real(counts), state.data + COUNTS * state.plane + at)


cdef inline void recentre(int parts, vreal like, State state) noexcept nogil:
    """Take the stand-ins out of the moments. They lie at the mean but for its rounding, so little cancels."""
    cdef vreal everything = splat(like, state.count), counts, stand_in, diluted, offset, squares
    cdef char* p = state.data
    while p < state.data + state.kept * parts * lane_bytes(like):
        counts, stand_in = load(like, p + COUNTS * state.plane), load(like, p + STAND_INS * state.plane)
        diluted = (load(like, p) - stand_in) + load(like, p + state.plane)
        offset = diluted * (everything / larger(counts, 1))
        squares = load(like, p + 2 * state.plane) - diluted * offset * (everything - counts)
        store(stand_in, p)
        store(offset, p + state.plane)
        store(larger(like, squares), p + 2 * state.plane)
        p += VECTOR_BYTES


cdef inline double number_at(vreal like, const char* p) noexcept nogil:
    return (<const float*>p)[0] if vreal is vf32 else (<const double*>p)[0]


cdef inline void relocate(vreal like, const Masking* masking, State state, MaskedTile tile) noexcept nogil:
    """Where the extreme equals the stand-in, so does every value that is not NaN."""
    cdef Py_ssize_t size = lane_bytes(like), output, place
    cdef Py_ssize_t step = size if tile.by_rows else tile.stride
    cdef double stand_in = number_at(like, masking.neutral)
    cdef const char* p
    for output in range(state.kept):
        if number_at(like, state.data + state.plane + output * size) != stand_in:
            continue
        place = -1
        if number_at(like, state.data + COUNTS * state.plane + output * size):
            p, place = tile.data + output * (tile.stride if tile.by_rows else size), 0
            while place + 1 < state.count and number_at(like, p + place * step) != stand_in:
                place += 1
        (<int64_t*>state.data)[output] = place


cdef inline void fold_masked(
    int parts, vector like, const Masking* masking, FoldKernel fold, State* state, const MaskedTile* tile
) noexcept nogil:
    if tile.by_rows:
        mask_rows(parts, like, masking, state[0], tile[0])
    else:
        mask_columns(parts, like, masking, state[0], tile[0])
    fold(state, tile.buffer, (state.count if tile.by_rows else state.kept) * parts * lane_bytes(like))
    if vector in vreal:
        if masking.amendment == RECENTRE:
            recentre(parts, like, state[0])
        elif masking.amendment == RELOCATE and parts == 1:
            relocate(like, masking, state[0], tile[0])


cdef inline void merge_moments(vreal like, char* ours, const char* theirs, Py_ssize_t plane) noexcept nogil:
    """Chan's update, with each lane's own counts. A side with no values has zeros in every plane."""
    cdef vreal own = load(like, ours + COUNTS * plane), added = load(like, theirs + COUNTS * plane)
    cdef vreal share = added / larger(own + added, 1), their_pivot = load(like, theirs)
    cdef vreal pivot = select(equal(own, 0), their_pivot, load(like, ours)), offset = load(like, ours + plane)
    cdef vreal gap = (their_pivot - pivot) + (load(like, theirs + plane) - offset)
    gap = bit_and(not_equal(added, 0), gap)
    cdef vreal squares = load(like, ours + 2 * plane) + load(like, theirs + 2 * plane)
    store(pivot, ours)
    store(mul_add(gap, share, offset), ours + plane)
    store(mul_add(gap * (share * own), gap, squares), ours + 2 * plane)


cdef inline void merge_masked(
    vreal like, const Masking* masking, MergeKernel merge, State* state, const State* later
) noexcept nogil:
    cdef Amendment amendment = masking.amendment
    cdef int64_t* places = <int64_t*>state.data
    cdef const int64_t* later_places = <const int64_t*>later.data
    cdef Py_ssize_t plane = state.plane, at = 0, output
    cdef char* counts = state.data + COUNTS * plane
    if amendment != RECENTRE:
        merge(state, later)
    for output in range(state.kept if amendment == RELOCATE else 0):
        if places[output] < 0 and later_places[output] >= 0:
            places[output] = state.count + later_places[output]
    while at < state.kept * masking.size:
        if amendment == RECENTRE:
            merge_moments(like, state.data + at, later.data + at, plane)
        store(load(like, counts + at) + load(like, later.data + COUNTS * plane + at), counts + at)
        at += VECTOR_BYTES


cdef inline void conclude(vreal like, const Masking* masking, State state, double ddof) noexcept nogil:
    cdef char* results = state.data + (2 * state.plane if masking.amendment == RECENTRE else 0)
    cdef vreal counts, x
    cdef Py_ssize_t at = 0
    while masking.amendment != RELOCATE and at < state.kept * masking.size:
        counts, x = load(like, state.data + COUNTS * state.plane + at), load(like, results + at)
        if masking.amendment != MARK_EMPTY:
            x = x / select(greater(counts, ddof), counts - splat(like, ddof), NAN)
        store(select(equal(counts, 0), NAN, x), results + at)
        at += VECTOR_BYTES


cdef void fold_uint8(const Masking* m, FoldKernel f, State* s, const MaskedTile* t) noexcept nogil:
    fold_masked(1, U8, m, f, s, t)


cdef void fold_uint16(const Masking* m, FoldKernel f, State* s, const MaskedTile* t) noexcept nogil:
    fold_masked(1, U16, m, f, s, t)


cdef void fold_uint32(const Masking* m, FoldKernel f, State* s, const MaskedTile* t) noexcept nogil:
    fold_masked(1, U32, m, f, s, t)


cdef void fold_uint64(const Masking* m, FoldKernel f, State* s, const MaskedTile* t) noexcept nogil:
    fold_masked(1, U64, m, f, s, t)


cdef void fold_float32(const Masking* m, FoldKernel f, State* s, const MaskedTile* t) noexcept nogil:
    fold_masked(1, F32, m, f, s, t)


cdef void fold_float64(const Masking* m, FoldKernel f, State* s, const MaskedTile* t) noexcept nogil:
    fold_masked(1, F64, m, f, s, t)


cdef void fold_complex64(const Masking* m, FoldKernel f, State* s, const MaskedTile* t) noexcept nogil:
    fold_masked(2, F32, m, f, s, t)


cdef void fold_complex128(const Masking* m, FoldKernel f, State* s, const MaskedTile* t) noexcept nogil:
    fold_masked(2, F64, m, f, s, t)


cdef void merge_float32(const Masking* m, MergeKernel f, State* s, const State* later) noexcept nogil:
    merge_masked(F32, m, f, s, later)


cdef void conclude_float32(const Masking* m, const State* s, double ddof) noexcept nogil:
    conclude(F32, m, s[0], ddof)


cdef void merge_float64(const Masking* m, MergeKernel f, State* s, const State* later) noexcept nogil:
    merge_masked(F64, m, f, s, later)


cdef void conclude_float64(const Masking* m, const State* s, double ddof) noexcept nogil:
    conclude(F64, m, s[0], ddof)


ADDRESSES = {
    "fold_uint8": <size_t>fold_uint8,
    "fold_uint16": <size_t>fold_uint16,
    "fold_uint32": <size_t>fold_uint32,
    "fold_uint64": <size_t>fold_uint64,
    "fold_float32": <size_t>fold_float32,
    "fold_float64": <size_t>fold_float64,
    "fold_complex64": <size_t>fold_complex64,
    "fold_complex128": <size_t>fold_complex128,
    "merge_float32": <size_t>merge_float32,
    "conclude_float32": <size_t>conclude_float32,
    "merge_float64": <size_t>merge_float64,
    "conclude_float64": <size_t>conclude_float64,
}
