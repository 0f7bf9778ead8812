"""Sorting and selection, on keys of 32 and 64 bits. abi/order.pxd says what each kernel does."""

from libc.math cimport INFINITY, fabs
from libc.stdint cimport INT32_MAX, INT64_MAX, int32_t, int64_t, uint64_t
from libc.string cimport memcpy

from tenprim._kernels.abi.order cimport (
    NEGATIVE_ZERO, NOT_A_NUMBER, RADIX, Coding, Packing, bit_length, padded_rows,
)
from tenprim._kernels.blocks cimport look_ahead, read
from tenprim._kernels.simd cimport *

cdef extern from * nogil:
    """#define tp_by_lane(a, test, b) TP_EACH_LANE(a, a[i] test b[i] ? a[i] : b[i])
    #define tp_lower(a, b) tp_by_lane(a, <, b)
    #define tp_higher(a, b) tp_by_lane(a, >, b)"""
    vi32 lower "tp_lower"(vi32 a, vi32 b)
    vi32 higher "tp_higher"(vi32 a, vi32 b)

ctypedef fused key:
    int32_t
    int64_t

ctypedef fused key_vector:
    vi32
    vi64

ctypedef fused real:
    float
    double

cdef enum Pass:
    SORT  # rows in any order
    FOLD  # two sorted halves
    CLEAN  # a bitonic sequence, by three stages
    CLEAN_FOURS
    CLEAN_PAIRS


cdef inline key highest(key like) noexcept nogil:
    return <key>(INT32_MAX if key is int32_t else INT64_MAX)


cdef inline key key_of(key bits, key infinity, key flip) noexcept nogil:
    cdef key size = bits & highest(bits), sign = bits >> (8 * sizeof(key) - 1)
    cdef key signed_size = (size ^ sign) - sign
    if not infinity:
        return bits ^ flip
    return highest(bits) if size > infinity else signed_size ^ flip


cdef int survey(Coding coding, const key* values, Py_ssize_t n) noexcept nogil:
    cdef key least = 0, largest = 0, top = highest(least)
    cdef Py_ssize_t i
    for i in range(n):
        least = min(least, values[i])
        largest = max(largest, <key>(values[i] & top))
    return NEGATIVE_ZERO * (least == ~top) + NOT_A_NUMBER * (largest > coding.infinity)


cdef void encode(Coding coding, const key* values, Py_ssize_t n, key* keys) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        keys[i] = key_of(<key>values[i], <key>coding.infinity, <key>coding.flip)


cdef void decode(Coding coding, const key* keys, Py_ssize_t n, key* values) noexcept nogil:
    cdef key bits = 0, sign = ~highest(bits)
    cdef Py_ssize_t i
    for i in range(n):
        bits = keys[i] ^ <key>coding.flip
        values[i] = sign - bits if coding.infinity and bits < 0 else bits


cdef inline key_vector lesser(key_vector a, key_vector b) noexcept nogil:
    if key_vector is vi32:
        return lower(a, b)
    else:
        return select(less(a, b), a, b)


cdef inline key_vector lowest_key(
    key_vector like, Coding coding, const char* values, Py_ssize_t n
) noexcept nogil:
    """In every lane. It is `key_of`, which the compiler does not vectorise under a minimum."""
    cdef key_vector top = from_bits(like, (1ULL << 8 * lane_bytes(like) - 1) - 1), least = top, x, size
    cdef key_vector flip = from_bits(like, coding.flip), infinity = from_bits(like, coding.infinity)
    cdef Py_ssize_t distance
    while n > 0:
        look_ahead(values, 1)
        x = read(broadcast(like, values), values, n)
        if coding.infinity:
            size = bit_and(x, top)
            x = select(greater(size, infinity), top, bit_xor(select(less(x, 0), -size, size), flip))
        else:
            x = bit_xor(x, flip)
        least = lesser(least, x)
        values += VECTOR_BYTES
        n -= lanes(like)
    for distance in range(4):
        if 1 << distance < lanes(like):
            least = lesser(least, swap_lanes(least, 1 << distance))
    return least


cdef void minima(Coding coding, const key* values, Py_ssize_t n, Py_ssize_t group, key* keys) noexcept nogil:
    while n > 0:
        if key is int32_t:
            store_lane(lowest_key(I32, coding, <const char*>values, min(group, n)), keys)
        else:
            store_lane(lowest_key(I64, coding, <const char*>values, min(group, n)), keys)
        keys += 1
        values += group
        n -= group


cdef Packing pack(const key* keys, Py_ssize_t rows, Py_ssize_t columns, int64_t* packed) noexcept nogil:
    cdef key low = keys[0], high = keys[0]
    cdef Py_ssize_t i, row
    for i in range(rows * columns):
        low = min(low, keys[i])
        high = max(high, keys[i])
    cdef int bits = bit_length(rows - 1)
    cdef int shift = max(bit_length(<uint64_t>high - <uint64_t>low) + bits - 63, 0)
    for i in range(rows * columns):
        packed[i] = (<uint64_t>keys[i] - <uint64_t>low) >> shift << bits
    if columns == 1:
        for row in range(rows):
            packed[row] |= row
    else:
        for row in range(rows):
            for i in range(row * columns, (row + 1) * columns):
                packed[i] |= row
    return Packing(low, shift, bits)


cdef inline void exchange(key_vector* v, int i, int j) noexcept nogil:
    cdef key_vector a = v[i], b = v[j], change
    if key_vector is vi32:
        v[i], v[j] = lower(a, b), higher(a, b)
    else:
        change = bit_and(greater(a, b), bit_xor(a, b))
        v[i], v[j] = bit_xor(a, change), bit_xor(b, change)


cdef inline void order_rows(
    Pass kind, key_vector like, char* low, char* high, Py_ssize_t step
) noexcept nogil:
    """Some stages of the network on eight vectors: four from `low`, and four from `high`."""
    cdef key_vector[RADIX] v
    cdef int i
    for i in range(4):
        v[i] = in_register(load(like, low + i * step))
        v[4 + i] = in_register(load(like, high + i * step))
    if kind == SORT:
        for i in range(4):
            exchange(&v[0], 2 * i, 2 * i + 1)
        for i in range(2):
            exchange(&v[0], 4 * i, 4 * i + 2)
            exchange(&v[0], 4 * i + 1, 4 * i + 3)
            exchange(&v[0], 4 * i + 1, 4 * i + 2)
    if kind <= CLEAN:
        for i in range(4):
            exchange(&v[0], i, i + 4 if kind == CLEAN else 7 - i)
    if kind <= CLEAN_FOURS:
        for i in range(2):
            exchange(&v[0], i, i + 2)
            exchange(&v[0], i + 4, i + 6)
    for i in range(4):
        exchange(&v[0], 2 * i, 2 * i + 1)
    for i in range(4):
        store(v[i], low + i * step)
        store(v[4 + i], high + i * step)


cdef inline void sweep(
    Pass kind, key_vector like, char* keys, Py_ssize_t length, Py_ssize_t row, Py_ssize_t run
) noexcept nogil:
    """One pass over every run that has data. All sizes are in bytes."""
    cdef Py_ssize_t step = run // RADIX, start = 0, at, mirror, column
    while start < length:
        at, mirror, column = 0, step - row, 0
        while at < step:
            order_rows(
                kind, like, keys + start + at,
                keys + start + 4 * step + (mirror + column if kind == FOLD else at), step,
            )
            at += VECTOR_BYTES
            column += VECTOR_BYTES
            if column == row:
                mirror, column = mirror - row, 0
        start += run


cdef inline void bitonic(key_vector like, char* keys, Py_ssize_t rows, Py_ssize_t row) noexcept nogil:
    """A bitonic network with a line in each lane, and three of its stages to a pass."""
    cdef Py_ssize_t length = rows * row, merged = RADIX, run
    sweep(SORT, like, keys, length, row, RADIX * row)
    while merged < rows:
        merged *= 2
        sweep(FOLD, like, keys, length, row, merged * row)
        run = merged // RADIX
        while run >= RADIX:
            sweep(CLEAN, like, keys, length, row, run * row)
            run //= RADIX
        if run == 4:
            sweep(CLEAN_FOURS, like, keys, length, row, RADIX * row)
        elif run == 2:
            sweep(CLEAN_PAIRS, like, keys, length, row, RADIX * row)


cdef void network(key* keys, Py_ssize_t rows, Py_ssize_t columns) noexcept nogil:
    cdef key top = highest(keys[0])
    cdef Py_ssize_t i
    for i in range(rows * columns, padded_rows(rows) * columns):
        keys[i] = top
    if key is int32_t:
        bitonic(I32, <char*>keys, rows, columns * sizeof(key))
    else:
        bitonic(I64, <char*>keys, rows, columns * sizeof(key))


cdef Py_ssize_t sift(
    const key* keys, Py_ssize_t n, int64_t low, int64_t high, key* kept, Py_ssize_t* below
) noexcept nogil:
    cdef uint64_t width = <uint64_t>high - <uint64_t>low
    cdef Py_ssize_t count = 0, lower_ones = 0, i
    cdef key x
    for i in range(n):
        lower_ones += keys[i] < <key>low
    below[0] += lower_ones
    for i in range(n):
        kept[count] = x = keys[i]
        count += <uint64_t>x - <uint64_t>low <= width
    return count


cdef Py_ssize_t partition(key* keys, Py_ssize_t n, int64_t pivot) noexcept nogil:
    cdef Py_ssize_t count = 0, i
    cdef key x
    for i in range(n):
        x = keys[i]
        keys[i] = keys[count]
        keys[count] = x
        count += x < pivot
    return count


cdef void merge(const key* a, Py_ssize_t in_a, const key* b, Py_ssize_t in_b, key* out) noexcept nogil:
    """From both ends at once, as each step must wait for the one before it."""
    cdef Py_ssize_t i = 0, j = 0, last_a = in_a - 1, last_b = in_b - 1, _step
    cdef bint from_b
    while i <= last_a and j <= last_b:
        for _step in range(min(last_a - i, last_b - j) + 1):
            from_b = b[j] < a[i]
            out[i + j] = min(a[i], b[j])
            i, j = i + 1 - from_b, j + from_b
            from_b = b[last_b] >= a[last_a]
            out[last_a + last_b + 1] = max(a[last_a], b[last_b])
            last_a, last_b = last_a - 1 + from_b, last_b - from_b
    if i <= last_a:
        memcpy(out + i + j, a + i, (last_a + 1 - i) * sizeof(key))
    if j <= last_b:
        memcpy(out + i + j, b + j, (last_b + 1 - j) * sizeof(key))


cdef inline double between(double a, double b, double share) noexcept nogil:
    """From the nearer end, or as a weighted sum where that is not finite."""
    cdef double x = a + (b - a) * share if share < 0.5 else b - (b - a) * (1 - share)
    x = (a + b) * 0.5 if share == 0.5 else x
    return a if share == 0 else x if fabs(x) < INFINITY else a * (1 - share) + b * share


cdef void interpolate(
    const real* low, const real* high, Py_ssize_t n, const double* shares, bint one_share, real* out
) noexcept nogil:
    cdef double share = shares[0]
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = <real>between(low[i], high[i], share if one_share else shares[i])


# In the order of the fields of KeyKernels.
cdef void* narrow[10]
narrow[:] = [
    <void*>survey[int32_t], <void*>encode[int32_t], <void*>decode[int32_t], <void*>minima[int32_t],
    <void*>pack[int32_t], <void*>network[int32_t], <void*>sift[int32_t], <void*>partition[int32_t],
    <void*>merge[int32_t], <void*>interpolate[float],
]
cdef void* wide[10]
wide[:] = [
    <void*>survey[int64_t], <void*>encode[int64_t], <void*>decode[int64_t], <void*>minima[int64_t],
    <void*>pack[int64_t], <void*>network[int64_t], <void*>sift[int64_t], <void*>partition[int64_t],
    <void*>merge[int64_t], <void*>interpolate[double],
]

ADDRESSES = {"keys_32": <size_t>&narrow[0], "keys_64": <size_t>&wide[0]}
