"""The transforms of Winograd's F(2, 3), along a width and perhaps a height.

An output's error is a small multiple of eps times its window's largest input times the sum of the sizes of
its filter's weights. That will not do for a filter with a zero or of one sign, which `from_taps` refuses.

The method's terms may cancel where those of the direct sum overflow. So inputs are scaled up by more than
any accepted filter can multiply them. An output whose direct sum could overflow, like one with an input that
is not finite, then comes out as NaN or infinite, and no output outside that input's windows does.
"""

from libc.math cimport INFINITY

from tenprim._kernels.abi.windows cimport WinogradTile
from tenprim._kernels.blocks cimport read, write
from tenprim._kernels.floats cimport is_finite, magnitude, two_to
from tenprim._kernels.simd cimport *

# Powers of two.
cdef enum:
    HEADROOM = 32  # float32 inputs up to 8e28 stay finite
    HEAVIEST = HEADROOM - 2  # sum of the sizes of a filter's weights
    LIGHTEST = -90  # far enough above float32's subnormals that what a point loses to them does not count


cdef inline bint suits(vreal like, const char* taps, Py_ssize_t count, Py_ssize_t pitch) noexcept nogil:
    """Whether the method suits a vector of filters. It is exact for one that is all zeros."""
    cdef vreal size = like, low = like, high = like, least = splat(like, INFINITY), w, fine
    cdef Py_ssize_t i
    for i in range(count):
        w = load(like, taps + i * pitch)
        size = size + magnitude(w)
        low, high, least = smaller(low, w), larger(high, w), smaller(least, magnitude(w))
    fine = bit_and(greater(least, 0), bit_and(less(low, 0), greater(high, 0)))
    fine = bit_and(fine, bit_and(greater(size, two_to(like, LIGHTEST)), less(size, two_to(like, HEAVIEST))))
    return not any_lane(bit_clear(not_equal(size, 0), fine))


cdef inline void spread_three(vreal* v, Py_ssize_t step) noexcept nogil:
    """Three taps to four points."""
    cdef vreal middle = v[step], last = v[2 * step], ends = v[0] + last
    v[step] = (ends + middle) * 0.5
    v[2 * step] = (ends - middle) * 0.5
    v[3 * step] = last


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


cdef inline bint from_taps(
    vreal like, int height, const char* taps, char* points, Py_ssize_t depth, Py_ssize_t pitch
) noexcept nogil:
    cdef vreal[16] v
    cdef Py_ssize_t rows = min(height, 3), vectors = pitch // VECTOR_BYTES, step, vector, at, i, j
    for vector in range(vectors):
        if not suits(like, taps + vector * VECTOR_BYTES, depth * rows * 3, pitch):
            return False
    for step in range(depth):
        for vector in range(vectors):
            at = vector * VECTOR_BYTES
            for i in range(rows):
                for j in range(3):
                    v[4 * i + j] = load(like, taps + ((step * rows + i) * 3 + j) * pitch + at)
                spread_three(&v[4 * i], 1)
            for j in range(4):
                if height == 4:
                    spread_three(&v[j], 4)
                for i in range(height):
                    store(v[4 * i + j], points + ((4 * i + j) * depth + step) * pitch + at)
    return True


cdef inline bint to_points(vreal like, int height, WinogradTile tile) noexcept nogil:
    cdef vreal[16] v
    cdef vreal up = two_to(like, HEADROOM)
    cdef Py_ssize_t left = tile.channels, i, j
    while left > 0:
        for i in range(height):
            for j in range(4):
                v[4 * i + j] = read(like, tile.pixels + i * tile.row + j * tile.column, left) * up
            spread_four(&v[4 * i], 1)
        for j in range(4):
            if height == 4:
                spread_four(&v[j], 4)
            for i in range(height):
                write(v[4 * i + j], tile.points + (4 * i + j) * tile.point, left)
        tile.pixels += VECTOR_BYTES
        tile.points += VECTOR_BYTES
        left -= lanes(like)
    return False


cdef inline bint from_points(vreal like, int height, WinogradTile tile) noexcept nogil:
    cdef vreal[16] v
    cdef vreal down = two_to(like, -HEADROOM), doubts = like, bias, result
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
                result = mul_add(v[4 * i + j], down, bias)
                doubts = bit_or(doubts, result * 0)
                write(result, tile.pixels + i * tile.row + j * tile.column, left)
        tile.pixels += VECTOR_BYTES
        tile.points += VECTOR_BYTES
        tile.bias += VECTOR_BYTES
        left -= lanes(like)
    return any_lane(is_nan(doubts))


cdef inline bint from_sums(vreal like, int height, WinogradTile tile) noexcept nogil:
    """The first points are the direct sums of the tile's outputs, in C order."""
    cdef vreal result, old
    cdef Py_ssize_t left = tile.channels, i
    cdef char* p
    while left > 0:
        for i in range(4 if height == 4 else 2):
            p = tile.pixels + i // 2 * tile.row + i % 2 * tile.column
            result = read(like, tile.points + i * tile.point, left)
            if tile.mends:
                old = read(like, p, left)
                result = select(is_finite(old), old, result)
            write(result, p, left)
        tile.pixels += VECTOR_BYTES
        tile.points += VECTOR_BYTES
        left -= lanes(like)
    return False
