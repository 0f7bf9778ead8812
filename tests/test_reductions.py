import warnings
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tenprim as tp
from support import arrays
from support.arrays import assert_identical, assert_within, laid_out, random, widened
from tenprim._kernels.dtypes import ALL, FLOATS, INEXACT

EXACT = ("max", "min", "all", "any", "argmax", "argmin")
ROUNDED = ("sum", "prod", "mean", "var", "std")


def numpy_result(name, x, **options):
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        return getattr(np, name)(x, **options)


def check(name, x, **options):
    try:
        expected = numpy_result(name, x, **options)
    except ValueError:
        with pytest.raises(tp.ValidationError, match="empty"):
            getattr(tp, name)(x, **options)
        return
    result = getattr(tp, name)(x, **options)
    assert type(result) is type(expected)
    assert result.dtype.name == expected.dtype.name
    if name in EXACT or result.dtype.kind in "biu":
        assert_identical(result, expected, signed_zeros=False)
        return
    exact = numpy_result(name, widened(x), **options)
    if name in ("sum", "mean"):
        assert_within(result, exact, numpy_result(name, abs(widened(x)), **options), 8)
    else:
        count = x.size // max(result.size, 1)
        assert_within(result, exact, abs(exact), 2 * count if name == "prod" else 12)


@pytest.mark.parametrize("name", EXACT + ROUNDED)
@given(st.data(), arrays.dtypes, arrays.shapes(), arrays.layouts, st.booleans(), arrays.generators)
def test_matches_numpy(name, data, dtype, shape, layout, keepdims, rng):
    if dtype in ("complex64", "complex128") and name in ("max", "min", "argmax", "argmin"):
        with pytest.raises(tp.ArgumentTypeError, match="no order"):
            getattr(tp, name)(np.ones(shape, dtype))
        return
    x = random(rng, shape, dtype, special=rng.choice([0, 0.001, 0.3]) if name in EXACT else 0)
    if name in ("all", "any"):
        x = np.where(rng.random(shape) < 0.01, x, x.dtype.type(name == "all"))
    elif name == "prod" and x.dtype.kind in "fc":
        x = np.asarray(np.exp(x / 300) * rng.choice([-1, 1], shape), dtype)
    elif name in ("var", "std") and x.dtype.kind in "iu":
        x = np.asarray(x.astype(float) // 4096, dtype) if x.itemsize == 8 else x
    axes = st.integers(-len(shape), len(shape) - 1) if shape else st.none()
    if shape and not name.startswith("arg"):
        axes |= st.lists(st.integers(0, len(shape) - 1), unique=True).map(tuple)
    check(name, laid_out(x, layout, rng), axis=data.draw(st.none() | axes), keepdims=keepdims)


@pytest.mark.parametrize("dtype", ALL)
@pytest.mark.parametrize("shape", [(3, 70_001), (300, 517), (20_011, 7), (2, 3, 9001)])
def test_every_kernel_along_rows_and_columns(dtype, shape, rng):
    x = random(rng, shape, dtype)
    names = ["sum", "any"] + ["max", "min", "argmax", "argmin"] * (x.dtype.kind != "c")
    for axis in (0, -1):
        for name in names + ["var"] * (dtype in INEXACT):
            check(name, x, axis=axis)


def test_broadcast_input(rng):
    x = np.broadcast_to(random(rng, (40, 1, 50), "float64"), (3, 40, 60, 50))
    for name in ("sum", "var", "argmax", "min", "any"):
        for axis in (None, 0, 1, 2, 3):
            check(name, x, axis=axis)
            check(name, x.T, axis=axis, keepdims=True)


@pytest.mark.parametrize("shape", [(1_200_003,), (4001, 300), (300, 4001)])
def test_a_search_of_bools_finds_the_first_at_any_place(shape):
    for place in [*arrays.placements(np.prod(shape)), None]:
        flags = np.zeros(shape, np.uint8)
        if place is not None:
            flags.flat[place::400_000] = 2, 255
        for x in (flags.view(bool), flags == 0):
            for name in EXACT:
                for axis in (None, 0, -1):
                    expected = getattr(np, name)(x.view(np.uint8) != 0, axis)
                    for result in arrays.at_thread_counts(partial(getattr(tp, name), x, axis)):
                        assert_identical(result, expected)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("length", [8, 17, 33, 64, 65, 150, 333])
def test_the_first_extreme_is_found_at_every_place(dtype, length):
    place, position = np.ogrid[:length, :length]
    marked = (position >= place) & ((position - place) % 5 == 0)
    largest = np.finfo(dtype).max
    for rest, mark in ((1, 2), (-np.inf, np.inf), (-np.inf, -largest), (np.inf, np.nan), (-0.0, 0)):
        x = np.where(marked, mark, rest).astype(dtype)
        check("argmax", x, axis=1)
        check("argmin", -x, axis=1)


@pytest.mark.parametrize("name", EXACT + ROUNDED + ("logsumexp",))
@pytest.mark.parametrize(
    "shape", [(1_500_001,), (9001, 130), (130, 9001), (3, 400_001), (37, 50, 700)]
)
def test_the_same_bits_at_any_thread_count(name, shape, rng):
    x = 1 + rng.standard_normal(shape, np.float32) / 1000
    for axis in range(x.ndim):
        first, *others = arrays.at_thread_counts(lambda axis=axis: getattr(tp, name)(x, axis=axis))
        for other in others:
            assert_identical(other, first)


@pytest.mark.parametrize("width", [1, 2, 8, 40])
@pytest.mark.parametrize("order", "CF")
def test_long_sums_are_as_good_as_pairwise(width, order):
    x = np.full((2_000_000 // width, width), 0.1, np.float32, order)
    exact = np.full(width, len(x) * np.longdouble(x[0, 0]))
    assert_within(tp.sum(x, axis=0), exact, exact, 5)


@pytest.mark.parametrize("dtype", INEXACT)
@pytest.mark.parametrize("order", "CF")
def test_variance_does_not_cancel(dtype, order, rng):
    big = 0.01 / np.finfo(dtype).eps
    x = (random(rng, (30_000, 20), dtype) + big).astype(dtype, order)
    x[:, 1] = np.sort(x[:, 1])
    x[:8, 2] = 0
    x[:, 3] = big + 0.1
    exact = (widened(x) - x[-1]).var(0)
    assert_within(tp.var(x, axis=0), exact, exact, 10)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("copies", [1, 100_000])
@pytest.mark.parametrize("order", "CF")
def test_no_overflow_or_underflow_on_the_way(dtype, copies, order):
    info = np.finfo(dtype)
    sizes = np.array([info.max, info.max**0.5 / 2, 1, info.tiny**0.5 / 99, info.tiny, 0] * 3, dtype)
    x = np.tile(np.outer([1, 1, -1, -1, 0.25], sizes), (copies, 1)).astype(dtype, order)
    for name in ROUNDED[2:] + ("sum",) * (copies == 1):
        check(name, x, axis=0)
    with np.errstate(over="ignore"):
        check("std", (x * (1 + 0.5j)).astype(np.result_type(dtype, 1j)), axis=0)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("shape", [(40_000,), (4000, 33)])
def test_a_product_leaves_the_range_only_if_its_answer_does(dtype, shape):
    info = np.finfo(dtype)
    x = np.full(shape, 2.0 ** (info.maxexp - 8), dtype)
    x[1::2] = 1 / x[1::2]
    x[0] *= -3
    assert_identical(tp.prod(x, axis=0), np.full(shape[1:], -3, dtype))
    assert np.isinf(tp.prod(x[::2]))
    assert tp.prod(x[1::2]) == 0
    assert np.isnan(tp.prod(np.array([np.inf, 2, 0], dtype)))
    assert tp.prod(np.array([info.smallest_subnormal, 4], dtype)) == 4 * info.smallest_subnormal


def test_a_product_too_far_out_both_ways_is_nan():
    assert np.isnan(tp.prod(np.repeat(np.float32([2.0**120, 2.0**-120]), 200_000)))


def test_infinities_and_nan_in_sums():
    x = np.array([[np.inf, np.inf, np.nan, 1], [1, -np.inf, 1, 2]])
    for name in ROUNDED:
        assert_identical(getattr(tp, name)(x, axis=0), numpy_result(name, x, axis=0))


@pytest.mark.parametrize("position", [0, 70_000, 2_999_999])
def test_any_and_all_find_one_odd_value(position):
    x = np.zeros(3_000_000, bool)
    assert not tp.any(x)
    assert tp.all(~x)
    x[position] = True
    assert tp.any(x)
    assert not tp.all(~x)


def test_options(rng):
    x = random(rng, (5, 6), "float32")
    for options in ({"ddof": 1}, {"ddof": 0.5}, {"correction": 2}, {"ddof": 5}, {"ddof": 9}):
        check("std", x, axis=0, **options)
    small = random(rng, (300, 2), "int8")
    for dtype in ("int8", "uint16", "float32", "bool", "complex64"):
        assert_identical(tp.sum(small, 0, dtype), small.sum(0, dtype))
    assert tp.mean(x, dtype=np.float64) == pytest.approx(x.mean(dtype=np.float64), rel=1e-14)
    assert tp.sum(np.full(5000, 2.0, np.float16), dtype=np.float16) == 10_000


def test_out(rng):
    x = random(rng, (50, 50), "float32")
    wide = np.zeros(100, ">f8")[::-2]
    assert tp.sum(x, axis=0, out=wide) is wide
    np.testing.assert_allclose(wide, x.sum(0, np.float64), rtol=1e-12)
    expected = tp.max(x, axis=0)
    assert_identical(tp.max(x, axis=0, out=x[:, 3]), expected)
    assert_identical(tp.argmin(x, 1, np.zeros(50, np.int32)), x.argmin(1).astype(np.int32))


@pytest.mark.parametrize("name", ["sum", "var", "argmax", "any", "logsumexp"])
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_needs_no_memory_of_the_size_of_the_data(name, axis):
    x = np.ones((4000, 4000), np.float32)
    for view in (x, x.T[::-1], x.view(">i2"), x.reshape(-1, 2)):
        assert arrays.extra_memory(lambda v=view: getattr(tp, name)(v, axis=axis)) < x.nbytes / 8


def test_integers_do_not_wrap_on_their_way_to_a_float_out():
    x = np.full(4, 2**62)
    assert tp.sum(x, out=np.empty((), np.float32)) == 2.0**64
