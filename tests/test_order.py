"""Sorting and selection, against NumPy's stable sort."""

import dask.array as da
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import tenprim as tp
import tenprim.dask as td
from support.arrays import (
    assert_identical,
    assert_within,
    at_thread_counts,
    extra_memory,
    generators,
    laid_out,
    layouts,
    placements,
    random,
    shapes,
)
from support.chunks import assert_matches
from tenprim._kernels.dtypes import ALL, COMPLEX

PATTERNS = ("plain", "special", "few", "close", "sorted", "reversed", "constant")
METHODS = ("linear", "lower", "higher", "nearest", "midpoint")
dtypes = st.sampled_from([d for d in ALL if d not in COMPLEX] + ["float32", "float64"] * 3)


def patterned(rng, shape, dtype, pattern, axis=-1):
    x = random(rng, shape, dtype, {"special": 0.2, "few": 1, "close": 0.02}.get(pattern, 0))
    if pattern == "close" and x.itemsize == 8:  # they differ only in bits that packing leaves out
        near = (np.ones((), dtype).view("i8") + rng.integers(0, 50, shape)).view(dtype)
        return np.where(rng.random(shape) < 0.7, near, x)
    if pattern in ("sorted", "reversed"):
        return np.flip(np.sort(x, axis), axis if pattern == "reversed" else ())
    return np.full_like(x, x.flat[0]) if pattern == "constant" and x.size else x


@st.composite
def lines(draw, empty=True):
    """An array and one of its axes."""
    shape, rng = draw(shapes(1, 3, most=80_000, empty=empty)), draw(generators)
    axis = draw(st.sampled_from([int(np.argmax(shape)), *range(-len(shape), 0)]))
    x = patterned(rng, shape, draw(dtypes), draw(st.sampled_from(PATTERNS)), axis)
    return laid_out(x, draw(layouts), rng), axis


def first_few(x, k, axis, mode):
    key = x if mode == "smallest" else -x if x.dtype.kind == "f" else ~x
    indices = np.argsort(key, axis, stable=True).take(range(k), axis)
    return np.take_along_axis(x, indices, axis), indices


def check_sorts(x, axis):
    indices = np.argsort(x, axis, stable=True)
    for found in at_thread_counts(lambda: tp.argsort(x, axis)):
        assert_identical(found, indices)
    expected = np.take_along_axis(x, indices, axis).astype(x.dtype.name)
    for found in at_thread_counts(lambda: tp.sort(x, axis)):
        assert_identical(found, expected)
        assert x.dtype.kind != "f" or np.array_equal(np.signbit(found), np.signbit(expected))


def check_top(x, k, axis, mode):
    expected = first_few(x, k, axis, mode)
    for found in at_thread_counts(lambda: tp.top_k(x, k, axis=axis, mode=mode)):
        for pair in zip(found, expected, strict=True):
            assert_identical(*pair)


def check_quantiles(x, q, axis, method):
    results = at_thread_counts(lambda: tp.quantile(x, q, axis, method=method))
    for found in results[1:]:
        assert_identical(found, results[0])
    if method not in ("linear", "midpoint"):
        return assert_identical(results[0], np.quantile(x, q, axis, method=method), False)
    low, high = (np.quantile(x, q, axis, method=m).astype("g") for m in ("lower", "higher"))
    share = np.multiply(q, x.shape[axis] - 1) % 1
    share = np.reshape(share, np.shape(q) + (1,) * (x.ndim - 1)) if method == "linear" else 0.5
    with np.errstate(all="ignore"):
        exact = np.where(low == high, low, low * (1 - share) + high * share)
        scale = np.nan_to_num(np.maximum(abs(low), abs(high)), posinf=0)
    assert_within(results[0], exact, scale, 2)


@given(lines())
def test_sorts_are_stable(case):
    check_sorts(*case)


@given(lines(), st.sampled_from([0, 1, 2, 10, 100, 3000, 10**6]), st.booleans())
def test_top_k_is_the_start_of_a_stable_sort(case, k, largest):
    x, axis = case
    check_top(x, min(k, x.shape[axis]), axis, "largest" if largest else "smallest")


@given(
    lines(empty=False),
    st.floats(0, 1) | st.lists(st.floats(0, 1), min_size=1),
    st.sampled_from(METHODS),
)
@example((np.arange(9000.0), 0), [0.0, 1.0, 0.5], "linear")
def test_quantiles(case, q, method):
    x, axis = case
    check_quantiles(x.view("u1") if x.dtype == bool else x, q, axis, method)


@pytest.mark.parametrize("dtype", ["float32", "float64", "uint64"])
@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_team_shares_one_line(rng, dtype, pattern):
    x = patterned(rng, (70_001,), dtype, pattern)
    check_sorts(x, 0)
    for k in (7, 3000):
        check_top(x, k, 0, "largest")
    check_quantiles(x[x == x], 0.37, 0, "linear")


@pytest.mark.parametrize("length", [*range(1, 35), 63, 65, 129, 500, 1025, 2048, 4096])
def test_every_depth_of_the_network(rng, length):
    for dtype in ("float32", "float64"):
        x = random(rng, (17, length), dtype)
        assert_identical(tp.sort(x), np.sort(x))
        assert_identical(tp.median(x, 1), np.median(x, 1))


def test_bounds_from_a_misleading_sample_are_dropped():
    n, samples, odd = 8000, 200, 0x9E3779B97F4A7C15
    x = np.arange(n)
    for count in (samples - 1, samples):  # whichever way the cube root rounds
        for i in range(count):
            noise = (i + n) * odd % 2**64
            noise = (noise ^ noise >> 29) * odd % 2**64 >> 32
            x[i * (n // count) + (noise * (n // count) >> 32)] = -1 - i
    assert tp.median(x) == np.median(x)


@pytest.mark.parametrize("axis", [None, 1, (0, 2), (2, 1), ()])
@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("dtype", ["int16", "float32"])
def test_axes_and_dtypes_are_numpys(rng, axis, keepdims, dtype):
    x = rng.integers(0, 99, (3, 4, 5)).astype(dtype).transpose(1, 0, 2)
    assert_identical(tp.median(x, axis, keepdims=keepdims), np.median(x, axis, keepdims=keepdims))
    for q in (0.25, [[0.5], [0.125]], np.array([0, 1])):
        expected = np.quantile(x, q, axis, keepdims=keepdims)
        found = tp.quantile(x, q, axis, keepdims=keepdims)
        assert found.shape == expected.shape
        assert np.array_equal(found, expected)
    assert_identical(tp.percentile(x, [25, 50], axis), np.percentile(x, [25, 50], axis))


def test_flat_and_empty_arrays(rng):
    x = random(rng, (5, 7), "int32").T
    for a in (x, x[0, 0], x[:0]):
        assert_identical(tp.sort(a, None), np.sort(a, None))
        assert_identical(tp.argsort(a, None), np.argsort(a, None, stable=True))
    assert tp.median(x[0, 0]) == x[0, 0]
    assert tp.quantile(x[:0], [0.1, 0.2], 1).shape == (2, 0)
    assert tp.quantile(x, [], 1).shape == (0, 7)


def test_a_sort_may_overwrite_its_input(rng):
    x = random(rng, (3, 5000), "float32", 0.1)
    expected = np.sort(x, stable=True)
    assert tp.sort(x, out=x) is x
    assert_identical(x, expected)


@pytest.mark.parametrize("length", [4, 67, 70_001])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_negative_nan_ranks_last(length, dtype):
    for place in placements(length):
        x = np.insert(np.resize(np.array([1, np.inf, -np.inf], dtype), length - 1), place, -np.nan)
        assert_identical(tp.sort(x)[[0, -2, -1]], np.array([-np.inf, np.inf, np.nan], dtype))
        assert tp.argsort(x)[-1] == place
        assert tp.top_k(x, 1)[0] == np.inf
        assert tp.top_k(x, 1, mode="smallest")[0] == -np.inf
        assert np.isnan(tp.median(x))


@pytest.mark.parametrize("copies", [1, 67, 70_001])
def test_interpolation_never_multiplies_infinity_by_zero(copies):
    x = np.array([2] * copies + [7] + [np.inf] * copies)
    assert tp.median(x) == tp.quantile(x, 0.5) == tp.percentile(x, 50, method="midpoint") == 7
    assert tp.median(np.tile([2, 7, np.inf], (copies, 1)), 1).tolist() == [7] * copies


def test_interpolation_does_not_overflow():
    most = np.finfo(float).max
    assert tp.median([most, most]) == most
    assert tp.quantile([-most, most], 0.75) == pytest.approx(most / 2)
    assert tp.quantile(np.array([-128, 127], "i1"), 0.5) == -0.5


def test_top_k_keeps_little_of_a_long_line(rng):
    x = rng.random(1_000_000)
    assert extra_memory(lambda: tp.top_k(x, 10)) < x.nbytes / 10


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda: tp.top_k([1, 2], 3), ValueError, "k is 3; expected 0 to 2"),
        (lambda: tp.top_k([1, 2], -1), ValueError, "k is -1"),
        (lambda: tp.top_k([1, 2], 1.0), TypeError, "k is 1.0"),
        (lambda: tp.top_k([1, 2], 1, mode="best"), ValueError, "mode is 'best'"),
        (lambda: tp.sort([1j]), TypeError, "no order"),
        (lambda: tp.sort(1), tp.AxisError, "sort"),
        (lambda: tp.argsort([1], kind="fast"), ValueError, "kind is 'fast'"),
        (lambda: tp.sort([1], order="x"), NotImplementedError, "order is 'x'"),
        (lambda: tp.median(np.ones((2, 0)), 1), ValueError, "empty along"),
        (lambda: tp.quantile([1], [0.5, np.nan]), ValueError, "nan; expected 0 to 1"),
        (lambda: tp.percentile([1], 101), ValueError, "101; expected 0 to 100"),
        (lambda: tp.quantile([1], 0.5, method="hazen"), NotImplementedError, "method is 'hazen'"),
        (lambda: td.sort(da.ones(4, chunks=2)), NotImplementedError, "rechunk"),
        (lambda: td.median(da.ones((4, 4), chunks=(2, 4))), NotImplementedError, "rechunk"),
    ],
)
def test_errors_name_the_cause(call, error, cause):
    with pytest.raises(error, match=cause) as caught:
        call()
    assert isinstance(caught.value, tp.TenprimError)


@pytest.mark.parametrize("k", [0, 2, 9])
def test_top_k_merges_chunks_and_keeps_ties_in_order(rng, k):
    x = patterned(rng, (70, 4), "float32", "few")
    found = td.top_k(da.from_array(x, chunks=(4, 3)), k, axis=0)
    for pair in zip(found, first_few(x, k, 0, "largest"), strict=True):
        assert_matches(*pair, exact=True)


@pytest.mark.parametrize("side", [5, 300])
def test_numpys_spellings_need_no_stop(rng, side):
    def program(x):
        y = x * 2
        before = y + 1
        y.sort(0)
        x[1].sort()
        order = (x + 1).argsort(kind="stable")
        middle = np.median(y, 1), np.percentile(x, [25, 50], axis=0), np.quantile(x, 0.5)
        return x, y, before, order, np.sort(x.T), np.argsort(x, 0, stable=True), *middle

    x = rng.integers(0, 9, (side, side)).astype(float)
    for pair in zip(tp.fuse(program, strict=True)(x.copy()), program(x.copy()), strict=True):
        assert_identical(*pair)
    assert_identical(tp.fuse(lambda x: np.argsort(x))(x), np.argsort(x))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("shape", [(40, 7), (5, 300), (3, 9000), (1, 70_001), (70_001,), (2, 9, 5)])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("method", METHODS)
def test_nan_is_left_out(rng, shape, dtype, method):
    x = rng.integers(-500, 500, shape).astype(dtype)
    x[rng.random(shape) < rng.random((*shape[:-1], 1))] = -np.nan
    x[1:2] = np.nan
    q = np.array([0.75, 0, 0.125, 0.126, 1])
    for axis in (-1, 0, None) if x.size < 2000 else (-1,):
        expected = np.nanquantile(x.astype(float), q, axis, method=method)
        np.testing.assert_allclose(tp.nanquantile(x, q, axis, method=method), expected, 1e-14)
        assert_identical(tp.nanmedian(x, axis), np.nanmedian(x.astype(float), axis).astype(dtype))
        assert_identical(tp.nanpercentile(x, 50, axis), tp.nanmedian(x, axis))


def test_a_quantile_among_nans_never_multiplies_infinity_by_zero():
    assert tp.nanmedian([np.nan, 2, 7, np.inf]) == tp.nanquantile([7, np.nan, np.inf], 0) == 7
