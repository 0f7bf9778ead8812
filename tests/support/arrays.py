"""Arrays of every dtype and layout, and comparisons of them."""

import tracemalloc

import numpy as np
from hypothesis import strategies as st

import tenprim as tp
from tenprim._kernels.dtypes import ALL
from tenprim._runtime.threads import thread_limit

LAYOUTS = ("c", "fortran", "permuted", "sliced", "reversed", "padded", "swapped", "unaligned")
# Past the widest vector, and past the size at which any call takes a team.
WIDE, HUGE = 67, 1_200_003

dtypes = st.sampled_from(ALL)
layouts = st.sampled_from(LAYOUTS)
generators = st.integers(0, 2**32).map(np.random.default_rng)


@st.composite
def shapes(draw, min_dims=0, max_dims=4, most=150_000, empty=True):
    """Lengths on both sides of vector widths and tile sizes."""
    lengths = [*range(not empty, 6), 7, 8, 15, 16, 17, 33, 64, 67, 130, 257, 1025, 9001, 70_001]
    shape = []
    for _ in range(draw(st.integers(min_dims, max_dims))):
        shape.append(draw(st.sampled_from([n for n in lengths if n <= most])))
        most //= max(shape[-1], 1)
    return tuple(draw(st.permutations(shape)))


def special_values(dtype):
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        small = [n for n in (0, 1, -1, 2, -2, 3, -7, info.bits - 1, info.bits) if n >= info.min]
        return np.array([*small, info.min, info.min + 1, info.max, info.max - 1], dtype)
    info = np.finfo(dtype)
    sizes = [0, 0.5, 1, 1.5, 2, 2.5, 3, info.smallest_subnormal, info.tiny, info.max, np.inf]
    reals = np.array([*sizes, *np.negative(sizes), np.nan], info.dtype)
    if dtype.kind == "f":
        return reals
    return np.stack(np.meshgrid(reals, reals), -1).view(dtype).ravel()


def random(rng, shape, dtype, special=0.0):
    """Everyday values, or for integers any. A share of them are `special_values`."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        values = rng.random(shape) < 0.5
    elif dtype.kind in "iu":
        info = np.iinfo(dtype)
        values = rng.integers(info.min, info.max, shape, dtype, endpoint=True)
        values = values >> rng.integers(0, info.bits, shape if rng.random() < 0.5 else (), dtype)
    else:
        values = rng.standard_normal(shape) * 3
        if dtype.kind == "c":
            values = values + 3j * rng.standard_normal(shape)
    values = np.array(values, dtype)
    if special:
        values = np.where(
            rng.random(shape) < special, rng.choice(special_values(dtype), shape), values
        )
    return values


def laid_out(x, layout, rng):
    """A writeable array with the values of x."""
    if layout == "swapped":
        return x.astype(x.dtype.newbyteorder())
    if layout == "unaligned":
        result = np.empty(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape)
    elif layout in ("c", "fortran") or x.ndim == 0:
        return x.copy("F" if layout == "fortran" else "C")
    else:
        order = rng.permutation(x.ndim) if layout == "permuted" else np.arange(x.ndim)
        choices = {"sliced": [1, 2, 3], "reversed": [1, -1, -1, -2]}.get(layout, [1])
        steps = [rng.choice(choices) if axis >= x.ndim - 3 else 1 for axis in range(x.ndim)]
        room = [
            x.shape[axis] * abs(step) + (layout == "padded")
            for axis, step in zip(order, steps, strict=True)
        ]
        result = np.zeros(room, x.dtype)[tuple(slice(None, None, step) for step in steps)]
        result = result[tuple(slice(x.shape[axis]) for axis in order)].transpose(np.argsort(order))
    result[...] = x
    return result


def assert_identical(actual, expected, signed_zeros=True):
    """The same dtype, shape and bits, with all NaNs as one value."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert actual.dtype.name == expected.dtype.name
    assert actual.shape == expected.shape
    for part in (np.real, np.imag) if actual.dtype.kind == "c" else (np.asarray,):
        a, e = part(actual), part(expected)
        same = a == e
        if a.dtype.kind == "f":
            same = (same & ((np.signbit(a) == np.signbit(e)) | (not signed_zeros))) | (
                np.isnan(a) & np.isnan(e)
            )
        wrong = np.flatnonzero(~same)
        assert not len(wrong), (
            f"at {wrong[:5]}: {actual.flat[wrong[:5]]} != {expected.flat[wrong[:5]]}"
        )


def widened(x):
    """In more precision than any kernel has."""
    return x.astype(np.clongdouble if x.dtype.kind == "c" else np.longdouble)


def assert_within(actual, exact, scale, epsilons):
    """An error of at most so many of the result's epsilons times `scale`."""
    actual = np.asarray(actual)
    assert actual.shape == np.shape(exact)
    info = np.finfo(actual.dtype)
    with np.errstate(all="ignore"):
        rounded = np.asarray(exact).astype(actual.dtype)
        fine = abs(actual - exact) <= epsilons * (
            np.longdouble(info.eps) * scale + info.smallest_subnormal
        )
        fine |= (actual == rounded) | (np.isnan(actual) & np.isnan(rounded))
    wrong = np.flatnonzero(~fine)
    assert not len(wrong), f"at {wrong[:5]}: {actual.flat[wrong[:5]]} != {rounded.flat[wrong[:5]]}"


def placements(length):
    """The first lane, a middle lane, the tail, and both sides of some block boundaries."""
    return sorted({p for p in (0, 5, 15, 16, 2047, 2048, 16383, 16384, length - 1) if p < length})


def at_thread_counts(function, counts=(1, 2, 5)):
    before = tp.get_num_threads()
    try:
        return [tp.set_num_threads(n) or function() for n in counts]
    finally:
        tp.set_num_threads(before)


def extra_memory(function):
    """The most that a call holds beyond its result: arrays, and scratch space left in the pool."""
    tp.release_memory()
    tracemalloc.start()
    try:
        with thread_limit(2):  # each has buffers of a fixed size
            result = function()
        kept, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    scratch = tp.show_config("dicts")["pool_bytes"]
    del result
    return peak - kept + scratch
