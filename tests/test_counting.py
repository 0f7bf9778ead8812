"""searchsorted and bincount."""

import bisect

import dask.array as da
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tenprim as tp
import tenprim.dask as td
from support.arrays import (
    assert_identical,
    assert_within,
    at_thread_counts,
    dtypes,
    generators,
    laid_out,
    layouts,
    random,
    shapes,
    special_values,
    widened,
)
from support.chunks import assert_matches
from tenprim._kernels.dtypes import BOOL, FLOATS, HALF, INTEGERS

reals = dtypes.filter(lambda dtype: "complex" not in dtype)
sides = st.sampled_from(["left", "right"])
lines = shapes(1, 1, most=10_000)


def places(a, v, side):
    """NumPy's, but that it would compare some integers as floats."""
    if a.dtype.kind not in "iu" or v.dtype.kind not in "iu":
        return np.searchsorted(a, v, side)
    find, values = getattr(bisect, f"bisect_{side}"), a.tolist()
    return np.array([find(values, key) for key in v.ravel().tolist()], "i8").reshape(v.shape)


@given(lines, shapes(most=5000), reals, st.none() | reals, layouts, sides, generators)
def test_searchsorted_agrees_with_numpy(line, shape, dtype, key_dtype, layout, side, rng):
    a = np.sort(random(rng, line, dtype, special=0.2))
    v = random(rng, shape, key_dtype or dtype, special=0.2)
    result = tp.searchsorted(laid_out(a, layout, rng), laid_out(v, layout, rng), side)
    assert_identical(result, places(a, v, side))


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("dtype", HALF + FLOATS)
def test_nan_of_either_sign_comes_last_and_zeros_tie(dtype, side):
    v = np.concatenate([special_values(dtype), -special_values(dtype)])
    a = np.sort(v)
    assert_identical(tp.searchsorted(a, v, side), np.searchsorted(a, v, side))


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("pair", [("i8", "u8"), ("u8", "i8"), ("i1", "u8"), ("u8", "i1")])
def test_signed_and_unsigned_integers_compare_exactly(pair, side):
    numbers = [-(2**63), -1, 0, 5, 2**53, 2**53 + 1, 2**63 - 1, 2**63, 2**64 - 1]
    a, v = (
        np.array([n for n in numbers if np.iinfo(t).min <= n <= np.iinfo(t).max], t) for t in pair
    )
    assert_identical(tp.searchsorted(a, v, side), places(a, v, side))


def test_a_sorter_and_an_out_that_is_the_keys(rng):
    a, v = rng.integers(0, 99, 300), rng.integers(0, 99, 50_000)
    expected = np.searchsorted(a, v, sorter=np.argsort(a))
    for result in at_thread_counts(lambda: tp.searchsorted(a, v, sorter=np.argsort(a))):
        assert_identical(result, expected)
    assert tp.searchsorted(np.sort(a), v, out=v) is v
    assert_identical(v, expected)


@given(lines, st.sampled_from(BOOL + INTEGERS), st.none() | reals, layouts, generators, st.data())
def test_bincount_agrees_with_numpy(line, dtype, weight_dtype, layout, rng, data):
    x = rng.integers(0, data.draw(st.sampled_from([1, 3, 128])), line).astype(dtype)
    least = data.draw(st.sampled_from([0, 2, 1000]))
    counts = np.bincount(x.astype("i8"), minlength=least)
    if weight_dtype is None:
        return assert_identical(tp.bincount(laid_out(x, layout, rng), minlength=least), counts)
    weights = random(rng, line, weight_dtype)
    result = tp.bincount(laid_out(x, layout, rng), laid_out(weights, layout, rng), least)
    exact, scale = np.zeros((2, len(counts)), np.longdouble)
    np.add.at(exact, x.astype("i8"), widened(weights))
    np.add.at(scale, x.astype("i8"), abs(widened(weights)))
    assert result.dtype == np.float64
    assert_within(result, exact, scale, 8)


@pytest.mark.parametrize(("dtype", "bins"), [("u1", 256), ("i8", 5), ("i4", 400_000)])
def test_bincount_has_the_same_bits_at_any_thread_count(rng, dtype, bins):
    x, weights = rng.integers(0, bins, 300_001, dtype), rng.standard_normal(300_001)
    results = at_thread_counts(lambda: (tp.bincount(x), tp.bincount(x, weights)))
    for counts, sums in results:
        assert_identical(counts, np.bincount(x))
        assert_identical(sums, results[0][1])


def test_empty_lists():
    assert_identical(tp.bincount([], minlength=2), np.zeros(2, "i8"))
    assert_identical(tp.bincount([], []), np.zeros(0))
    assert_identical(tp.searchsorted([], [1, 2], sorter=[]), np.zeros(2, "i8"))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: tp.searchsorted([[1]], 1), tp.ValidationError, "one axis"),
        (lambda: tp.searchsorted([1], 1j), tp.ArgumentTypeError, "no order"),
        (lambda: tp.searchsorted([1], 1, "middle"), tp.ValidationError, "side is 'middle'"),
        (lambda: tp.searchsorted([1], 1, sorter=[0, 0]), tp.ValidationError, "sorter has shape"),
        (lambda: tp.searchsorted([1], 1, sorter=[0.0]), tp.ArgumentTypeError, "sorter has dtype"),
        (lambda: tp.searchsorted([1], 1, sorter=[-1]), tp.IndexRangeError, "-1"),
        (lambda: tp.searchsorted([1], 1, sorter=[1]), tp.IndexRangeError, "searchsorted: index 1"),
        (lambda: tp.bincount([[1]]), tp.ValidationError, "one axis"),
        (lambda: tp.bincount([1.0]), tp.ArgumentTypeError, "float64"),
        (lambda: tp.bincount([1, -2]), tp.ValidationError, "value -2"),
        (lambda: tp.bincount([1], [1, 2]), tp.ValidationError, "weights has shape"),
        (lambda: tp.bincount([1], [1j]), tp.ArgumentTypeError, "weights has dtype"),
        (lambda: tp.bincount([1], minlength=-1), tp.ValidationError, "minlength is -1"),
        (lambda: tp.bincount([2**64 - 1]), tp.AllocationError, "bins"),
        (lambda: td.bincount(da.arange(4)), tp.UnsupportedError, "minlength is 0"),
        (lambda: td.bincount(da.arange(4), None, 3).compute(), tp.ValidationError, "value 3"),
        (lambda: td.searchsorted([1], 1, sorter=[0]), tp.UnsupportedError, "sorter is given"),
    ],
)
def test_bad_arguments_are_named(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_numpy_spellings_are_ours_inside_fuse(rng):
    def function(a, v):
        return np.searchsorted(a, v * 2), a.searchsorted(v, side="right")

    def histogram(a, v):
        return (np.bincount(np.searchsorted(a, v), minlength=60),)

    a, v = np.sort(rng.random(50)), rng.random(5000)
    for plain in (function, histogram):
        for pair in zip(tp.fuse(plain, strict=True)(a, v), plain(a, v), strict=True):
            assert_identical(*pair)


def test_one_key_among_chunks():
    assert_matches(td.searchsorted(da.arange(20, chunks=3), 7.5), np.array(8))
