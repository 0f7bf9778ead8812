"""cumsum and cumprod."""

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
    extra_memory,
    generators,
    laid_out,
    layouts,
    random,
    shapes,
    special_values,
    widened,
)
from support.chunks import assert_matches

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
# Lines that are cut into segments, lying each way, and lines that are not.
LONG = [((300_001,), 0), ((3, 40_000), 1), ((50_003, 3), 0), ((2, 20_011, 5), 1), ((37, 3001), 1)]


def axes_of(shape):
    return st.sampled_from([None, *range(-len(shape), len(shape))])


def assert_sums(result, x, axis):
    if x.dtype.kind not in "fc":
        return assert_identical(result, np.cumsum(x, axis))
    assert result.dtype == x.dtype
    wide = widened(x)
    assert_within(result, np.cumsum(wide, axis), np.cumsum(abs(wide), axis), 1)


@given(shapes(most=80_000), dtypes, layouts, generators, st.data())
def test_cumsum_agrees_with_numpy(shape, dtype, layout, rng, data):
    x, axis = random(rng, shape, dtype), data.draw(axes_of(shape))
    assert_sums(tp.cumsum(laid_out(x, layout, rng), axis), x, axis)


@given(shapes(most=20_000), dtypes, layouts, generators, st.data())
def test_cumprod_agrees_with_numpy(shape, dtype, layout, rng, data):
    x, axis = random(rng, shape, dtype, special=0.01), data.draw(axes_of(shape))
    if x.dtype.kind == "c":  # these multiply exactly, with or without fused operations
        x = np.array(rng.choice([1, 1j, -1, -1j], shape), dtype)
    expected = np.cumprod(x, axis, "f4").astype("f2") if dtype == "float16" else np.cumprod(x, axis)
    assert_identical(tp.cumprod(laid_out(x, layout, rng), axis), expected)


@pytest.mark.parametrize("dtype", ["int8", "uint64", "float16", "float32", "float64", "complex64"])
@pytest.mark.parametrize(("shape", "axis"), [*LONG, ((300, 700), 0)])
def test_long_lines_have_the_same_bits_at_any_thread_count(rng, shape, axis, dtype):
    x = random(rng, shape, dtype)
    first, *others = at_thread_counts(lambda: tp.cumsum(x, axis))
    assert_sums(first, x, axis)
    assert all(other.tobytes() == first.tobytes() for other in others)


@pytest.mark.parametrize(("dtype", "bits"), [("float32", 24), ("float64", 53)])
@pytest.mark.parametrize("lines", [1, 3, 40])
@pytest.mark.parametrize("order", "CF")
def test_a_running_sum_does_not_stall(dtype, bits, lines, order):
    x = np.ones((1001, lines), dtype, order)
    x[0] = 2**bits
    assert (tp.cumsum(x, 0)[-1] == 2**bits + 1000).all()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_sums_of_weights_do_not_fall(rng, dtype):
    x = (rng.random(100_000) * (rng.random(100_000) < 0.5)).astype(dtype)
    steps = np.diff(tp.cumsum(x))
    assert (steps >= 0).all()
    assert not steps[x[1:] == 0].any()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("order", "CF")
def test_special_values_add_as_in_numpy(dtype, order):
    values = special_values(dtype)
    x = np.full((len(values) ** 2, 9), -0.0, dtype, order)
    x[:, 1], x[:, 5] = np.repeat(values, len(values)), np.tile(values, len(values))
    assert_identical(tp.cumsum(x, 1), np.cumsum(x, 1))


@pytest.mark.parametrize("value", [np.inf, -np.inf, np.nan])
@pytest.mark.parametrize("place", [0, 1999, 2000, 30_000, 40_006])
def test_a_long_line_is_finite_up_to_a_value_that_is_not(value, place):
    x = np.ones(40_007)
    x[place] = value
    assert_identical(tp.cumsum(x), np.cumsum(x))


def test_a_part_of_a_line_may_overflow_where_no_prefix_does():
    x = np.zeros(40_000)
    x[[0, 20_001, 20_002]] = -1e308, 1e308, 1e308
    assert_identical(tp.cumsum(x), np.cumsum(x))


def test_a_complex_product_starts_from_its_first_value():
    assert_identical(tp.cumprod([complex(np.inf, 0)]), np.array([complex(np.inf, 0)]))


@pytest.mark.parametrize("name", ["cumsum", "cumprod"])
@given(dtypes, layouts, generators)
def test_dtype_and_out(name, dtype, layout, rng):
    x = rng.integers(1, 3, (9, 13)).astype("i2")
    expected = getattr(np, name)(x, 1, dtype)
    out = laid_out(np.zeros_like(expected), layout, rng)
    assert getattr(tp, name)(x, 1, dtype, out) is out
    assert_identical(out, expected)


@pytest.mark.parametrize(("shape", "axis"), LONG)
def test_out_may_overlap_the_input(rng, shape, axis):
    x = rng.integers(0, 9, shape).astype(float)
    for view in (lambda y: y, np.flip):
        y = x.copy()
        assert_identical(tp.cumsum(y, axis, out=view(y)), np.cumsum(x, axis))


def test_a_cast_makes_no_copy_of_the_input():
    x = np.ones((1000, 1000), np.int8)
    assert extra_memory(lambda: tp.cumsum(x, 0)) < x.nbytes // 2 + 40_000 * tp.get_num_threads()


def test_bad_arguments_are_named():
    x = np.ones((2, 3))
    with pytest.raises(tp.AxisError, match="cumsum"):
        tp.cumsum(x, 2)
    with pytest.raises(tp.ArgumentTypeError, match="cumprod: axis"):
        tp.cumprod(x, (0, 1))
    with pytest.raises(tp.ArgumentTypeError, match="imaginary"):
        tp.cumsum(x * 1j, dtype=float)
    with pytest.raises(tp.ValidationError, match="out"):
        tp.cumsum(x, out=np.empty((2, 3)))


def test_numpy_spellings_are_ours_inside_fuse(rng):
    def function(x):
        return np.cumsum(x + 1, 0), x.cumsum(axis=1), np.cumprod(x, axis=0), (x * 1).cumprod()

    x = rng.choice([-1.0, 1.0], (70, 80))
    for pair in zip(tp.fuse(function, strict=True)(x), function(x), strict=True):
        assert_identical(*pair)


@pytest.mark.parametrize("name", ["cumsum", "cumprod"])
@pytest.mark.parametrize("dtype", [None, "int8", "float16"])
def test_many_chunks_along_the_axis(rng, name, dtype):
    x = rng.choice([-1, 1], (3, 27))
    lazy = getattr(td, name)(da.from_array(x, (2, 4)), 1, dtype)
    assert_matches(lazy, getattr(np, name)(x, 1, dtype), exact=True)
