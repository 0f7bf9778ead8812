"""Sorting and selection in one line at a time, by one thread or by a whole team.

A team sorts a piece each, with NumPy's vectorised kernel, and merges them. Selection first narrows
the line in one pass: to the keys between two bounds from a sample, or to the groups whose minima
come first.
"""

from libc.math cimport cbrt, sqrt
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy, memmove

from tenprim._kernels.abi.order cimport NOT_A_NUMBER, Packing, bit_length
from tenprim._ops.lines.ordering cimport (
    DATA, FIRST, PLACES, POSITIONS, RANKED, SORTED, VALUES, break_ties, copy_line, fetch_values,
    forgotten, highest_key, key_at, restore, set_key, unpack,
)
from tenprim._ops.tiling cimport ceil_div, round_up
from tenprim._runtime.team cimport MAX_THREADS, Worker, claim, share
from tenprim._runtime.tuning cimport FEWEST_IN_GROUP, SAMPLED_LINE, SORTED_OUTRIGHT

cdef enum:
    BLOCK = 1024  # values that are staged at once

ctypedef void (*Step)(Line* line, Py_ssize_t piece) noexcept nogil

cdef struct Line:
    const Job* job
    const Team* team  # NULL for one thread
    const char* data
    Py_ssize_t pieces
    Step step
    char* keys
    # A sort's state
    Py_ssize_t count
    int size
    char* spare
    Py_ssize_t merged  # pieces in each sorted run
    # A sift's bounds, and what each piece found
    int64_t low
    int64_t high
    Py_ssize_t[MAX_THREADS] kept
    Py_ssize_t[MAX_THREADS] below
    int[MAX_THREADS] lost


cdef void take_steps(void* plan, Worker* worker) noexcept nogil:
    cdef Line* line = <Line*>plan
    cdef Py_ssize_t piece
    while claim(worker, &piece):
        line.step(line, piece)


cdef void for_each_piece(Line* line, Step step) noexcept nogil:
    line.step = step
    if line.team:
        share(line.team, take_steps, line, line.pieces, line.job.length)
    else:
        step(line, 0)


cdef inline Py_ssize_t edge(const Line* line, Py_ssize_t count, Py_ssize_t piece) noexcept nogil:
    """Where a piece of `count` things starts."""
    return count * min(piece, line.pieces) // line.pieces


cdef inline const char* dense(const Line* line, Py_ssize_t start, Py_ssize_t n, void* buffer) noexcept nogil:
    """Some of the line's values, side by side."""
    cdef const Job* job = line.job
    if job.step[DATA] == job.size:
        return line.data + start * job.size
    copy_line(<char*>buffer, job.size, line.data + start * job.step[DATA], job.step[DATA], n, job.size)
    return <char*>buffer


cdef int lost_in_line(const Line* line) noexcept nogil:
    cdef int lost = 0
    cdef Py_ssize_t piece
    for piece in range(line.pieces):
        lost |= line.lost[piece]
    return lost


cdef void encode_piece(Line* line, Py_ssize_t piece) noexcept nogil:
    cdef const Job* job = line.job
    cdef Py_ssize_t start = edge(line, job.length, piece), n = edge(line, job.length, piece + 1) - start
    cdef char* keys = line.keys + start * job.size
    job.kernels.encode(job.coding, dense(line, start, n, keys), n, keys)


cdef void decode_piece(Line* line, Py_ssize_t piece) noexcept nogil:
    cdef const Job* job = line.job
    cdef Py_ssize_t start = edge(line, job.length, piece), n = edge(line, job.length, piece + 1) - start
    job.kernels.decode(job.coding, line.keys + start * job.size, n, line.keys + start * job.size)


cdef inline bint sorts_keys(const Line* line) noexcept nogil:
    """Pieces merge as keys, with no care for NaN."""
    return line.pieces > 1 or not line.job.sort_values


cdef void sort_piece_of_values(Line* line, Py_ssize_t piece) noexcept nogil:
    cdef const Job* job = line.job
    cdef Py_ssize_t start = edge(line, job.length, piece), n = edge(line, job.length, piece + 1) - start
    cdef char* values = line.keys + start * job.size
    copy_line(values, job.size, line.data + start * job.step[DATA], job.step[DATA], n, job.size)
    line.lost[piece] = forgotten(job, values, n)
    if job.sort_values:
        job.sort_values(values, n, NULL)
    if sorts_keys(line):
        job.kernels.encode(job.coding, values, n, values)
    if not job.sort_values:
        job.sort_keys(values, n, NULL)


cdef void sort_packed_piece(Line* line, Py_ssize_t piece) noexcept nogil:
    cdef Py_ssize_t start = edge(line, line.count, piece)
    line.job.sort_packed(line.keys + 8 * start, edge(line, line.count, piece + 1) - start, NULL)


cdef Py_ssize_t taken_from_first(
    const char* a, Py_ssize_t in_a, const char* b, Py_ssize_t in_b, Py_ssize_t count, int size
) noexcept nogil:
    """How many of the lowest `count` keys of two sorted runs are in the first."""
    cdef Py_ssize_t low = max(count - in_b, 0), high = min(count, in_a), middle
    while low < high:
        middle = (low + high) // 2
        if key_at(a, middle, size) <= key_at(b, count - middle - 1, size):
            low = middle + 1
        else:
            high = middle
    return low


cdef void merge_piece(Line* line, Py_ssize_t piece) noexcept nogil:
    """Fill a piece of `spare` from the two runs that cover it."""
    cdef int size = line.size
    cdef Py_ssize_t first = piece - piece % (2 * line.merged), origin = edge(line, line.count, first)
    cdef Py_ssize_t in_a = edge(line, line.count, first + line.merged) - origin
    cdef Py_ssize_t in_b = edge(line, line.count, first + 2 * line.merged) - origin - in_a
    cdef Py_ssize_t start = edge(line, line.count, piece) - origin
    cdef Py_ssize_t stop = edge(line, line.count, piece + 1) - origin
    cdef const char* a = line.keys + origin * size
    cdef const char* b = a + in_a * size
    cdef Py_ssize_t low = taken_from_first(a, in_a, b, in_b, start, size)
    cdef Py_ssize_t high = taken_from_first(a, in_a, b, in_b, stop, size)
    (line.job.packed_kernels if size == 8 else line.job.kernels).merge(
        a + low * size, high - low, b + (start - low) * size, stop - start - (high - low),
        line.spare + (origin + start) * size,
    )


cdef void start_sort(Line* line, Py_ssize_t count, int size, char* target, char* spare) noexcept nogil:
    """Pieces go in `line.keys`, from where the rounds of merging will bring them to `target`."""
    line.count, line.size = count, size
    line.keys, line.spare = (spare, target) if bit_length(line.pieces - 1) % 2 else (target, spare)


cdef void merge_pieces(Line* line) noexcept nogil:
    line.merged = 1
    while line.merged < line.pieces:
        for_each_piece(line, merge_piece)
        line.keys, line.spare = line.spare, line.keys
        line.merged *= 2


cdef void sort_line(Line* line, char* values, char* scratch) noexcept nogil:
    cdef const Job* job = line.job
    cdef char* target = values if job.step[VALUES] == job.size else scratch + job.room
    start_sort(line, job.length, job.size, target, scratch)
    for_each_piece(line, sort_piece_of_values)
    if sorts_keys(line):
        merge_pieces(line)
        for_each_piece(line, decode_piece)
    copy_line(values, job.step[VALUES], target, job.size, job.length, job.size)
    restore(job, lost_in_line(line), line.data, values, scratch)


cdef void sort_positions(
    Line* line, const char* keys, Py_ssize_t n, int64_t* order, char* spare
) noexcept nogil:
    start_sort(line, n, 8, <char*>order, spare)
    cdef Packing packing = line.job.kernels.pack(keys, n, 1, <int64_t*>line.keys)
    if not ascends(<int64_t*>line.keys, n):
        for_each_piece(line, sort_packed_piece)
        merge_pieces(line)
    copy_line(<char*>order, 8, line.keys, 8, n, 8)
    break_ties(line.job, packing, keys, order, 1, n, NULL)
    unpack(packing, order, n)


cdef bint ascends(const int64_t* packed, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(1, n):
        if packed[i] < packed[i - 1]:
            return False
    return True


cdef void find_positions(Line* line, char* places, char* scratch) noexcept nogil:
    cdef const Job* job = line.job
    cdef char* order = places if job.step[PLACES] == 8 else scratch + 2 * job.room
    line.keys = scratch
    for_each_piece(line, encode_piece)
    sort_positions(line, scratch, job.length, <int64_t*>order, scratch + job.room)
    copy_line(places, job.step[PLACES], order, 8, job.length, 8)


cdef inline Py_ssize_t sampled(Py_ssize_t n, Py_ssize_t samples, Py_ssize_t i) noexcept nogil:
    """A place in the i-th of equal parts of a line, scrambled so that no period can match them."""
    cdef Py_ssize_t part = n // samples
    cdef uint64_t noise = <uint64_t>(i + n) * 0x9E3779B97F4A7C15ULL
    noise = (noise ^ noise >> 29) * 0x9E3779B97F4A7C15ULL >> 32
    return i * part + <Py_ssize_t>(noise * <uint64_t>part >> 32)


cdef void select(
    const Job* job, char* keys, Py_ssize_t start, Py_ssize_t stop, const Py_ssize_t* ranks, Py_ssize_t count,
    Py_ssize_t first_rank, int tries,
) noexcept nogil:
    """Put the keys of some ranks where a sort would. `keys` starts at the line's `first_rank`.

    What is left after `tries` partitions is sorted, which bounds the time on any input.
    """
    cdef int size = job.size
    cdef int64_t[9] sample
    cdef Py_ssize_t n, cut, left, i
    cdef char* part
    cdef bint settled
    while count:
        n, part = stop - start, keys + start * size
        if n <= SORTED_OUTRIGHT * count or not tries:
            job.sort_keys(part, n, NULL)
            return
        tries -= 1
        for i in range(9):
            sample[i] = key_at(part, sampled(n, 9, i), size)
        job.sort_packed(sample, 9, NULL)
        cut = start + job.kernels.partition(part, n, sample[4])
        settled = cut == start  # the pivot is the lowest key, so part its copies from the rest
        if settled:
            if sample[4] == highest_key(size):
                return
            cut += job.kernels.partition(part, n, sample[4] + 1)
        left = 0
        while left < count and ranks[left] - first_rank < cut:
            left += 1
        if not settled:
            select(job, keys, start, cut, ranks, left, first_rank, tries)
        start, ranks, count = cut, ranks + left, count - left


cdef int64_t key_of_rank(
    const Job* job, const char* keys, Py_ssize_t n, Py_ssize_t rank, char* spare
) noexcept nogil:
    memcpy(spare, keys, n * job.size)
    select(job, spare, 0, n, &rank, 1, 0, 2 * bit_length(n))
    return key_at(spare, rank, job.size)


cdef void sift_piece(Line* line, Py_ssize_t piece) noexcept nogil:
    cdef const Job* job = line.job
    cdef int64_t[BLOCK] buffer
    cdef Py_ssize_t start = edge(line, job.length, piece), stop = edge(line, job.length, piece + 1)
    cdef Py_ssize_t kept = 0, below = 0, n
    cdef char* keys = line.keys + start * job.size
    cdef const char* values
    cdef int lost = 0
    while start < stop:
        n = min(stop - start, BLOCK)
        values = dense(line, start, n, buffer)
        lost |= forgotten(job, values, n)
        job.kernels.encode(job.coding, values, n, buffer)
        kept += job.kernels.sift(buffer, n, line.low, line.high, keys + kept * job.size, &below)
        start += n
    line.kept[piece], line.below[piece], line.lost[piece] = kept, below, lost


cdef void guess_bounds(Line* line, const Py_ssize_t* ranks) noexcept nogil:
    """Narrow the bounds to three standard deviations around the ranks' places in a sample."""
    cdef const Job* job = line.job
    cdef Py_ssize_t n = job.length, samples = <Py_ssize_t>(cbrt(<double>n * n) / 2), i
    cdef double margin = 1.5 * sqrt(samples) + 1, scale = <double>samples / n
    cdef Py_ssize_t low = <Py_ssize_t>(ranks[0] * scale - margin)
    cdef Py_ssize_t high = <Py_ssize_t>(ranks[job.wanted - 1] * scale + margin)
    for i in range(samples):
        set_key(
            line.keys, i, job.size, key_at(line.data + sampled(n, samples, i) * job.step[DATA], 0, job.size)
        )
    job.kernels.encode(job.coding, line.keys, samples, line.keys)
    job.sort_keys(line.keys, samples, NULL)
    if low > 0:
        line.low = key_at(line.keys, low, job.size)
    if high < samples:
        line.high = key_at(line.keys, high, job.size)


cdef void find_ranked(Line* line, char* values, const char* own_ranks, char* keys) noexcept nogil:
    cdef const Job* job = line.job
    cdef int size = job.size
    cdef bint guessing = job.length >= SAMPLED_LINE, has_nan
    cdef const Py_ssize_t* ranks = job.ranks
    cdef Py_ssize_t kept, below, rank, i
    if not ranks:
        ranks = <Py_ssize_t*>(keys + job.room)
        copy_line(keys + job.room, 8, own_ranks, job.step[PLACES], job.wanted, 8)
        job.sort_packed(keys + job.room, job.wanted, NULL)
    line.keys = keys
    while True:
        line.low, line.high = ~highest_key(size), highest_key(size)
        if guessing:
            guess_bounds(line, ranks)
        for_each_piece(line, sift_piece)
        kept = below = 0
        for i in range(line.pieces):
            memmove(keys + kept * size, keys + edge(line, job.length, i) * size, line.kept[i] * size)
            kept += line.kept[i]
            below += line.below[i]
        if below <= ranks[0] and ranks[job.wanted - 1] < below + kept:
            break
        guessing = False
    has_nan = job.ranks != NULL and lost_in_line(line) & NOT_A_NUMBER
    if not has_nan and line.low != line.high:
        select(job, keys, 0, kept, ranks, job.wanted, below, 2 * bit_length(kept))
    for i in range(job.wanted):
        rank = ranks[i] if job.ranks else key_at(own_ranks + i * job.step[PLACES], 0, 8)
        set_key(values, 0, size, highest_key(size) if has_nan else key_at(keys, rank - below, size))
        job.kernels.decode(job.coding, values, 1, values)
        values += job.step[VALUES]


cdef void find_minima(Line* line, Py_ssize_t piece) noexcept nogil:
    cdef const Job* job = line.job
    cdef int64_t[BLOCK] buffer
    cdef Py_ssize_t groups = ceil_div(job.length, job.group), start = edge(line, groups, piece) * job.group, n
    cdef Py_ssize_t stop = min(edge(line, groups, piece + 1) * job.group, job.length)
    while start < stop:
        n = min(stop - start, BLOCK)
        job.kernels.minima(
            job.coding, dense(line, start, n, buffer), n, job.group, line.keys + start // job.group * job.size
        )
        start += n


cdef inline Py_ssize_t keep_first(
    const char* keys, Py_ssize_t n, int size, int64_t bound, Py_ssize_t* ties,
    const int64_t* places, Py_ssize_t start, char* kept, int64_t* kept_places,
) noexcept nogil:
    """Keep the keys below `bound`, and up to `ties` at it. With no `places`, they run from `start`."""
    cdef Py_ssize_t count = 0, left = ties[0], i
    cdef int64_t key
    for i in range(n):
        key = key_at(keys, i, size)
        set_key(kept, count, size, key)
        kept_places[count] = places[i] if places else start + i
        count += key < bound
        if key == bound and left:
            count, left = count + 1, left - 1
    ties[0] = left
    return count


cdef void find_first(Line* line, char* values, char* out, char* scratch) noexcept nogil:
    """The k-th lowest of the groups' minima bounds the k-th lowest key, whatever the line's order."""
    cdef const Job* job = line.job
    cdef int size = job.size
    cdef int64_t[BLOCK] buffer
    cdef char* keys = scratch
    cdef char* spare = scratch + job.room
    cdef int64_t* places = <int64_t*>(scratch + 2 * job.room)
    cdef int64_t* order = <int64_t*>(scratch + 3 * job.room)
    cdef Py_ssize_t k = job.wanted, groups = ceil_div(job.length, job.group)
    cdef Py_ssize_t count = job.length, ties = k, n, i
    cdef int64_t bound, least
    if job.group == 1:
        line.keys = keys
        for_each_piece(line, encode_piece)
    else:
        line.keys, count = <char*>order, 0
        for_each_piece(line, find_minima)
        bound = key_of_rank(job, line.keys, groups, k - 1, spare)
        for i in range(groups):
            least = key_at(line.keys, i, size)
            if least < bound or least == bound and ties:
                n = min(job.group, job.length - i * job.group)
                job.kernels.encode(job.coding, dense(line, i * job.group, n, buffer), n, buffer)
                count += keep_first(
                    <char*>buffer, n, size, bound, &ties, NULL, i * job.group,
                    keys + count * size, places + count
                )
    if job.group == 1 or count > 2 * k:
        bound, ties = key_of_rank(job, keys, count, k - 1, spare), k
        count = keep_first(
            keys, count, size, bound, &ties, NULL if job.group == 1 else places, 0, keys, places
        )
    if count < SAMPLED_LINE:
        line.team, line.pieces = NULL, 1
    sort_positions(line, keys, count, order, spare)
    for i in range(k):
        order[i] = places[order[i]]
    copy_line(out, job.step[PLACES], <char*>order, 8, k, 8)
    fetch_values(job, line.data, order, 1, values)


cdef Py_ssize_t plan_scratch(Job* job) noexcept:
    """Settle a job's `group` and `room`. Returns the bytes of scratch that a line needs."""
    cdef Py_ssize_t entries = job.length
    job.group = 1
    if job.goal == FIRST and job.length >= 2 * FEWEST_IN_GROUP * job.wanted:
        job.group = FEWEST_IN_GROUP
        while job.group < BLOCK and job.group * job.group * job.wanted < 2 * job.length:
            job.group *= 2
        entries = max(ceil_div(job.length, job.group), (job.group + 1) * job.wanted)
    job.room = round_up((entries + 1) * (job.size if job.goal in (SORTED, RANKED) else 8), 64)
    if job.goal in (SORTED, RANKED):
        return 2 * job.room if job.goal == SORTED else job.room + round_up(8 * job.wanted, 64)
    return job.room * (3 if job.goal == POSITIONS else 4)


cdef void order_line(const Job* job, const Team* team, char** operands, char* scratch) noexcept nogil:
    cdef Line line
    line.job, line.team, line.data = job, team, operands[DATA]
    line.pieces = team.size if team else 1
    if job.goal == SORTED:
        sort_line(&line, operands[VALUES], scratch)
    elif job.goal == POSITIONS:
        find_positions(&line, operands[PLACES], scratch)
    elif job.goal == FIRST:
        find_first(&line, operands[VALUES], operands[PLACES], scratch)
    else:
        find_ranked(&line, operands[VALUES], operands[PLACES], scratch)
