"""The functions that are a few calls of others, against NumPy."""

import dask.array as da
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes

import tenprim as tp
import tenprim.dask as td
from support.arrays import assert_identical, random, special_values

EXACT = st.sampled_from(["bool", "uint8", "int32", "float32", "complex128"])
SHAPES = array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=4)


def whole(shape, dtype, seed=0):
    """Small whole numbers, whose sums of products are exact."""
    re, im = np.random.default_rng(seed).integers(0, 5, (2, *shape))
    return np.asarray(re + 1j * im if dtype.startswith("complex") else re, dtype)


def check(name, *arguments, **keywords):
    """In memory, fused and chunked; or else both NumPy and tenprim refuse."""
    try:
        with np.errstate(all="ignore"):
            expected = getattr(np, name)(*arguments, **keywords)
    except ValueError, TypeError:
        with pytest.raises(tp.ValidationError):
            getattr(tp, name)(*arguments, **keywords)
        return
    lazy = [da.from_array(x, 3) if isinstance(x, np.ndarray) else x for x in arguments]
    for result in (
        getattr(tp, name)(*arguments, **keywords),
        tp.fuse(getattr(np, name), strict=True)(*arguments, **keywords),
        getattr(td, name)(*lazy, **keywords).compute(),
    ):
        assert_identical(np.asarray(result), np.asarray(expected), signed_zeros=False)


@given(SHAPES, SHAPES, EXACT, EXACT, st.booleans())
def test_products(left, right, a_dtype, b_dtype, fitting):
    if fitting and left and right:
        right = (*right[:-2], left[-1], *right[-1:][: len(right) - 1])
    a, b = whole(left, a_dtype), whole(right, b_dtype, 1)
    check("outer", a, b)
    if (a.ndim and b.ndim) or a.ndim + b.ndim <= 1:
        check("dot", a, b)


@given(SHAPES, EXACT, EXACT, st.integers(-3, 2), st.integers(0, 2))
def test_vecdot(shape, a_dtype, b_dtype, axis, dropped):
    check("vecdot", whole(shape, a_dtype), whole(shape[dropped:], b_dtype, 1), axis=axis)


@given(SHAPES, EXACT, st.integers(-5, 5), st.integers(-3, 2), st.integers(-3, 2))
def test_trace(shape, dtype, offset, rows, columns):
    check("trace", whole(shape, dtype), offset, rows, columns)


@given(SHAPES, EXACT, st.integers(-1, 6), st.integers(-2, 1), st.sets(st.sampled_from([0, 1])))
def test_diff(shape, dtype, n, axis, ends):
    x = whole(shape, dtype)
    named = dict([("prepend", 2), ("append", whole(shape, "int8", 1))][i] for i in ends)
    check("diff", x, n, axis, **named)


def test_diff_of_a_high_order_is_over_at_once():
    assert tp.diff([1, 2, 3], 10**30).shape == (0,)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "int16", "uint64", ">f8"])
@pytest.mark.parametrize("decimals", [0, 1, 3, -1, -2])
def test_round(rng, dtype, decimals):
    x = (rng.integers(0, 80_000, 9001) / 8).astype(dtype)
    x = x + 1j * x[::-1] if x.dtype.kind == "c" else x
    assert_identical(tp.round(x, decimals), np.round(x, decimals).astype(x.dtype.name))
    assert_identical(
        tp.fuse(lambda x: (x + 0).round(decimals), strict=True)(x), tp.round(x, decimals)
    )


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_round_never_overflows(dtype):
    x = special_values(dtype)
    large = abs(x) > 1e4
    for decimals in (8, 400):
        assert_identical(tp.round(x, decimals)[large], x[large])
    assert_identical(tp.round(x, -400), np.where(np.isfinite(x), np.copysign(0, x), x))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "complex64", "int8", "bool"])
@pytest.mark.parametrize("equal_nan", [False, True])
def test_isclose(rng, dtype, equal_nan):
    x = np.append(special_values(dtype)[:40], random(rng, 60, dtype))
    check("isclose", x[:, None], x, equal_nan=equal_nan)
    check("isclose", x[:, None], x, np.full(x.shape, 0.3), 0.1, equal_nan)
    for number in (1, 0.1, np.inf, np.nan):
        check("isclose", x, number, 0.3, equal_nan=equal_nan)
        check("isclose", number, x, equal_nan=equal_nan)
    check("isclose", x, x[1:])


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "complex128", "int8"])
@pytest.mark.parametrize(
    "given", [{}, {"nan": np.inf, "posinf": np.nan}, {"neginf": np.float64(3)}]
)
@pytest.mark.parametrize("size", [30, 9000])
def test_nan_to_num(dtype, given, size):
    x = np.resize(special_values(dtype), size)
    expected = np.nan_to_num(x, **given)
    assert_identical(tp.nan_to_num(x, **given), expected)
    for function in (tp.nan_to_num, tp.fuse(np.nan_to_num)):
        own = x.copy()
        assert function(own, copy=False, **given) is own
        assert_identical(own, expected)


def test_a_pending_read_precedes_a_replacement_in_place():
    def f(x, few):
        before = x + few[0]
        np.nan_to_num(few, False)
        return before, few

    before, few = tp.fuse(f)(np.ones((9000, 2)), np.array([[np.nan, 1.0]]))
    assert np.isnan(before[:, 0]).all()
    assert few.tolist() == [[0, 1]]


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "int32"])
def test_round_wraps_integers(dtype):
    most = np.iinfo(dtype).max
    expected = np.array([round(most, -1)]).astype(dtype)
    assert_identical(tp.round(np.array([most], dtype), -1), expected)


def test_nan_to_num_changes_only_what_it_may():
    x = np.array([np.nan, 1.0])
    with pytest.raises(tp.UnsupportedError, match="copy is False"):
        td.nan_to_num(da.from_array(x), copy=False)
    tp.nan_to_num(memoryview(x), copy=False)
    assert x.tolist() == [0, 1]
    whole_numbers = np.broadcast_to(3, 4)
    assert tp.nan_to_num(whole_numbers, copy=False) is whole_numbers


@pytest.mark.parametrize("name", ["dot", "outer", "vecdot", "isclose"])
def test_an_error_in_a_step_names_the_function_that_was_called(name):
    with pytest.raises(tp.ValidationError, match=f"^{name}: out has shape"):
        getattr(tp, name)(np.ones((2, 2)), np.ones((2, 2)), out=np.ones(7))
