"""softmax, logsumexp and the norms, against their definitions in higher precision."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tenprim as tp
from support import arrays
from support.arrays import assert_identical, assert_within, laid_out, random, widened
from tenprim._kernels.dtypes import FLOATS, HALF

floats = st.sampled_from(FLOATS + FLOATS + HALF)
SHAPES = [(7, 3), (1000, 10), (65, 129), (3, 70_001), (5, 21, 1024), (300, 300)]
NORMS = ("softmax", "log_softmax", "layer_norm", "rms_norm", "batch_norm")


def axes_of(shape):
    some = st.lists(st.integers(0, len(shape) - 1), min_size=1, unique=True).map(sorted).map(tuple)
    return st.integers(-len(shape), len(shape) - 1) | some


def exact_log_softmax(x, axis):
    gaps = widened(x) - x.max(axis, keepdims=True)
    rest = np.where(gaps < 0, np.exp(gaps), 0).sum(axis, keepdims=True)
    return gaps - np.log1p(rest + ((gaps == 0).sum(axis, keepdims=True) - 1))


def check_exponentials(x, axis):
    exact = exact_log_softmax(x, axis)
    assert_within(tp.log_softmax(x, axis), exact, abs(exact), 8)
    # As in any softmax, rounding x - max costs a small probability some of its last digits.
    spread = 1 + np.minimum(abs(exact), 1000) / 8
    assert_within(tp.softmax(x, axis), np.exp(exact), np.exp(exact) * spread, 8)
    peak = x.max(axis)
    assert_within(tp.logsumexp(x, axis), peak - exact.max(axis), abs(peak) - exact.max(axis), 8)


def exact_norm(x, axis, eps, centred=True):
    x = widened(x)
    if centred:
        x = x - x.max(axis, keepdims=True)
        x = x - x.mean(axis, keepdims=True)
    return x / np.sqrt((x * x).mean(axis, keepdims=True) + eps)


def check_norm(result, exact, weight=1, bias=0):
    assert_within(result, exact * weight + bias, (1 + abs(exact)) * abs(weight) + abs(bias), 8)


@given(st.data(), floats, arrays.shapes(1, empty=False), arrays.layouts, arrays.generators)
def test_exponentials(data, dtype, shape, layout, rng):
    x = random(rng, shape, "float64") * rng.choice([0.01, 1, 10]) + rng.choice([0, -200, 300, 3000])
    check_exponentials(laid_out(x.astype(dtype), layout, rng), data.draw(axes_of(shape)))


@given(st.data(), floats, arrays.shapes(1, empty=False), arrays.generators)
def test_layer_and_rms_norm(data, dtype, shape, rng):
    axis = data.draw(axes_of(shape))
    axes = np.atleast_1d(axis) % len(shape)
    x, weight, bias = (
        laid_out(random(rng, own, dtype), data.draw(arrays.layouts), rng)
        for own in (shape, *[[shape[i] for i in axes]] * 2)
    )
    spread = [n if i in axes else 1 for i, n in enumerate(shape)]
    w, b = widened(weight).reshape(spread), widened(bias).reshape(spread)
    exact = exact_norm(x, axis, 1e-5)
    out = laid_out(np.zeros(shape, dtype), data.draw(arrays.layouts), rng)
    check_norm(tp.layer_norm(x, weight, bias, axis=axis, out=out), exact, w, b)
    check_norm(tp.layer_norm(x, None, bias, axis=axis), exact, 1, b)
    check_norm(tp.rms_norm(x, weight, axis=axis, eps=0.5), exact_norm(x, axis, 0.5, False), w)


@given(st.data(), floats, arrays.shapes(1, empty=False), arrays.layouts, arrays.generators)
def test_batch_norm(data, dtype, shape, layout, rng):
    axis = data.draw(st.integers(0, len(shape) - 1))
    x = laid_out(random(rng, shape, dtype), layout, rng)
    mean, var, weight, bias = parameters = random(rng, (4, shape[axis]), dtype)
    var[...] = abs(var)
    m, v, w, b = widened(parameters).reshape(
        4, *(n if i == axis else 1 for i, n in enumerate(shape))
    )
    others = tuple(i for i in range(x.ndim) if i != axis)
    check_norm(
        tp.batch_norm(x, None, None, weight, bias, axis=axis), exact_norm(x, others, 1e-5), w, b
    )
    check_norm(
        tp.batch_norm(x, mean, var, weight, bias, axis=axis), (x - m) / np.sqrt(v + 1e-5), w, b
    )


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("dtype", FLOATS)
def test_along_each_axis(shape, dtype, rng):
    x = random(rng, shape, dtype)
    for axis in range(x.ndim):
        check_exponentials(x, axis)
        check_norm(tp.layer_norm(x + 1e4, axis=axis), exact_norm(x + 1e4, axis, 1e-5))


@pytest.mark.parametrize("name", NORMS)
@pytest.mark.parametrize("shape", [*SHAPES, (2, 600_001), (30_001, 40)])
def test_the_same_bits_in_place_and_at_any_thread_count(name, shape, rng):
    x = random(rng, shape, "float32")
    for axis in (0, 1):
        first, *others = arrays.at_thread_counts(lambda axis=axis: getattr(tp, name)(x, axis=axis))
        copy = x.copy()
        for other in (*others, getattr(tp, name)(copy, axis=axis, out=copy)):
            assert_identical(other, first)


@pytest.mark.parametrize("length", [3, 100, 20_000])
@pytest.mark.parametrize("order", "CF")
def test_odd_rows_leave_their_neighbours_alone(length, order, rng):
    x = random(rng, (40, length), "float32").copy(order)
    x[1], x[3, -1], x[5, 1], x[7, 1:] = -np.inf, np.nan, np.inf, -np.inf
    healthy = np.setdiff1d(range(40), [1, 3, 5, 7])
    for name in NORMS[:3]:
        result = getattr(tp, name)(x)
        assert np.isnan(result[[1, 3, 5]]).all()
        np.testing.assert_allclose(result[healthy], getattr(tp, name)(x[healthy]), 1e-5, 1e-6)
    assert tp.softmax(x)[7].tolist() == [1] + [0] * (length - 1)
    assert tp.log_softmax(x)[7].tolist() == [0] + [-np.inf] * (length - 1)
    assert_identical(tp.logsumexp(x, 1)[1:8:2], np.float32([-np.inf, np.nan, np.inf, x[7, 0]]))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("length", [5, 30_000])
@pytest.mark.parametrize("order", "CF")
def test_norms_over_the_whole_range(dtype, length, order, rng):
    info = np.finfo(dtype)
    sizes = np.array([info.max, info.max**0.5, 1, info.tiny**0.5 / 99, info.tiny / 64] * 4, dtype)
    x = (rng.uniform(-1, 1, (20, length)).astype(dtype) * sizes[:, None]).copy(order)
    for eps in (0, 1e-5):
        check_norm(tp.layer_norm(x, eps=eps), exact_norm(x, -1, eps))
        check_norm(tp.rms_norm(x, eps=eps), exact_norm(x, -1, eps, False))
        check_norm(tp.batch_norm(x, axis=0, eps=eps), exact_norm(x, -1, eps))
    check_exponentials(x / 2, -1)


def test_dtypes_and_empty_arrays():
    x = np.arange(6).reshape(2, 3)
    assert_identical(tp.softmax(x), tp.softmax(x.astype(float)))
    assert tp.layer_norm(x.astype(np.float32), np.ones(3)).dtype == np.float64
    assert tp.layer_norm(x.astype(np.float32), 2.0).dtype == np.float32
    assert tp.logsumexp(np.ones((2, 0)), axis=1).tolist() == [-np.inf] * 2
    for name in NORMS:
        assert getattr(tp, name)(np.ones((2, 0))).shape == (2, 0)
        with pytest.raises(tp.ArgumentTypeError, match="complex"):
            getattr(tp, name)(x * 1j)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: tp.layer_norm(x, np.ones(2)), r"weight has shape \(2,\); expected \(3,\)"),
        (lambda x: tp.layer_norm(x, bias=np.ones((2, 3))), "bias has shape"),
        (lambda x: tp.rms_norm(x, eps=-1), "eps is -1"),
        (lambda x: tp.batch_norm(x, np.ones(3)), "only one of mean and var"),
        (lambda x: tp.batch_norm(x, np.ones(3), np.ones(4)), "var has shape"),
        (lambda x: tp.batch_norm(x[0]), "axis 1 is out of bounds"),
        (lambda x: tp.softmax(x, out=np.ones(3)), "out has shape"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(tp.ValidationError, match=message):
        call(np.ones((2, 3)))


@pytest.mark.parametrize("name", NORMS)
@pytest.mark.parametrize("axis", [0, 1])
def test_needs_no_memory_of_the_size_of_the_data(name, axis):
    x = np.ones((4000, 4000), np.float32)
    for view in (x, x.view(">f2").T, x.reshape(-1, 2)):
        assert arrays.extra_memory(lambda v=view: getattr(tp, name)(v, axis=axis)) < x.nbytes / 4


def test_an_eps_beyond_float32_still_counts():
    x = np.array([[1, 1], [0, 2e19]], np.float32)
    assert tp.layer_norm(x, eps=1e-60).tolist() == [[0, 0], [-1, 1]]
    result = tp.layer_norm(x, eps=15e38)
    assert result.dtype == np.float32
    np.testing.assert_allclose(result, [[0, 0], [-0.25, 0.25]], rtol=1e-6)


@pytest.mark.parametrize("dtype", FLOATS)
def test_given_statistics_near_the_ends_of_the_range(dtype):
    top = np.finfo(dtype).max / 4 * 3
    # Per channel: x - mean overflows, weight / std overflows, and weight / std underflows.
    x = np.array([[top, 1, top], [-top, 1 + 2**-20, 0]], dtype)
    parameters = np.array([[-top, 1, 0], [100, 1e-6, top], [1, top, 1e10 / top]], dtype)
    mean, var, weight = parameters.astype(np.longdouble)
    exact = (x - mean) / np.sqrt(var) * weight
    assert_within(tp.batch_norm(x, *parameters, eps=0), exact, abs(exact), 4)
    plain = tp.batch_norm(x[:, :1], *parameters[:2, :1], eps=0)
    assert_within(plain, exact[:, :1], abs(exact[:, :1]), 4)


@pytest.mark.parametrize("dtype", FLOATS + HALF)
@pytest.mark.parametrize("eps", [0, 1e-5])
@pytest.mark.parametrize("axis", [0, 1])
def test_batch_norm_of_given_infinities_follows_the_formula(dtype, eps, axis):
    values = np.array([-np.inf, -3, 0, 4, np.inf, np.nan], dtype)
    mean, var, weight, bias = (v.ravel() for v in np.meshgrid(*[values] * 4))
    x = np.repeat(values[:, None], mean.size, 1)
    with np.errstate(all="ignore"):
        expected = (widened(x) - mean) / np.sqrt(widened(var) + eps) * weight + bias
    for batch_norm in (tp.batch_norm, tp.fuse(tp.batch_norm)):
        result = batch_norm(x if axis else x.T.copy(), mean, var, weight, bias, axis=axis, eps=eps)
        tolerance = 8 * np.finfo(dtype).eps
        np.testing.assert_allclose(result if axis else result.T, expected, tolerance, tolerance)
