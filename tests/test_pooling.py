"""Every method of pooling, forced, against each axis reduced in turn in more precision."""

import math
from contextlib import contextmanager

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tenprim as tp
from support import arrays
from support.arrays import assert_identical, assert_within, laid_out, random
from tenprim._ops.window import pooling, pooling_choice
from tenprim._runtime import tuning

METHODS = ["stencil", "runs", "reduction"]


@contextmanager
def forced(method, slab_bytes=tuning.PASS_SLAB):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pooling_choice, "_runs_time", lambda *_: 0 if method == "runs" else math.inf)
        patch.setattr(pooling_choice, "LARGE_WINDOW", 0 if method == "reduction" else math.inf)
        patch.setattr(pooling, "_setup", pooling._setup.__wrapped__)
        patch.setattr(tuning, "PASS_SLAB", slab_bytes)
        yield


def reduced(ufunc, x, filler, outputs, window, stride, padding, dilation):
    for axis in range(-len(window), 0):
        lines = np.moveaxis(x, axis, -1)
        before, reach = padding[axis][0], (window[axis] - 1) * dilation[axis] + 1
        padded = np.full(
            (*lines.shape[:-1], before + lines.shape[-1] + reach + stride[axis]), filler, x.dtype
        )
        padded[..., before : before + lines.shape[-1]] = lines
        views = np.lib.stride_tricks.sliding_window_view(padded, reach, -1)
        views = views[..., :: stride[axis], :: dilation[axis]][..., : outputs[axis], :]
        with np.errstate(invalid="ignore"):
            x = np.moveaxis(ufunc.reduce(views, -1), -1, axis)
    return x


def check_maximum(x, window, stride, padding, dilation, ceil_mode=False):
    result = getattr(tp, f"max_pool{len(window)}d")(
        x, window, stride=stride, padding=padding, dilation=dilation, ceil_mode=ceil_mode
    )
    kind = x.dtype.kind
    lowest = -np.inf if kind == "f" else 0 if kind == "b" else np.iinfo(x.dtype).min
    expected = reduced(np.maximum, x, lowest, result.shape, window, stride, padding, dilation)
    assert_identical(result, expected, signed_zeros=False)


def check_average(x, window, stride, padding, ceil_mode=False, include_pad=True, epsilons=8):
    rank = len(window)
    options = {"stride": stride, "padding": padding, "ceil_mode": ceil_mode}
    result = getattr(tp, f"avg_pool{rank}d")(x, window, count_include_pad=include_pad, **options)

    def sums(values, padding):
        return reduced(np.add, values, 0, result.shape, window, stride, padding, [1] * rank)

    present = np.pad(np.ones(x.shape[-rank:]), padding, constant_values=include_pad)
    counts, wide = sums(present, [(0, 0)] * rank), arrays.widened(x)
    assert_within(result, sums(wide, padding) / counts, sums(abs(wide), padding) / counts, epsilons)


@pytest.mark.parametrize("method", METHODS)
@given(st.data(), st.integers(1, 3), arrays.dtypes, arrays.generators)
def test_every_method(method, data, rank, dtype, rng):
    lead = [(), (3,), (2, 19), (1, 70)][rng.integers(4)]
    longest = int((12_000 / math.prod(lead)) ** (1 / rank))
    lengths = rng.integers(1, longest + 1, rank)
    dilation = rng.choice([1, 1, 2, 5], rank)
    window = rng.integers(1, np.minimum((lengths - 1) // dilation + 1, 300 // rank**3) + 1)
    stride = np.where(rng.random(rank) < 0.5, 1, rng.integers(1, window + 2))
    stride[-1] += 2 * (method == "reduction")
    bare = method == "reduction" or rng.random() < 0.2
    padding = (rng.integers(0, window, (2, rank)).T * (not bare)).tolist()
    ceil_mode, include_pad, channels_last = (rng.random(3) < 0.4).tolist()
    x = random(rng, (*lead, *lengths), dtype, special=0.002)
    if lead and channels_last:
        x = np.moveaxis(np.moveaxis(x, -rank - 1, -1).copy(), -1, -rank - 1)
    else:
        x = laid_out(x, data.draw(arrays.layouts), rng)
    options = window.tolist(), stride.tolist(), padding
    with forced(method, rng.choice([2000, tuning.PASS_SLAB])):
        if x.dtype.kind != "c":
            check_maximum(x, *options, dilation.tolist(), ceil_mode)
        x[...] = random(rng, x.shape, dtype)
        check_average(x, *options, ceil_mode, include_pad)


@pytest.mark.parametrize(
    ("shape", "window"),
    [((16_000,), [10_001]), ((2, 190, 333), [101, 101]), ((45, 50, 60), [21] * 3)],
)
@pytest.mark.parametrize("stride", [1, 3])
def test_a_value_reaches_only_the_windows_that_hold_it(shape, window, stride, rng):
    x, rank = rng.random(shape, np.float32), len(window)
    x.flat[[7, x.size // 7, -9]] = np.nan, 1e30, np.inf
    options = window, [stride] * rank, [(30 // rank, 0)] * rank
    with forced("runs"):
        check_maximum(x, *options, [1] * rank)
        check_average(x, *options, epsilons=3)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_long_averages_keep_their_digits_over_the_whole_range(dtype):
    info = np.finfo(dtype)
    for value in (0.1, info.max / 1.01, info.tiny * 4.7):
        x = np.full(700_000, value, dtype)
        assert_within(tp.avg_pool1d(x, 300_007, stride=1), x[300_006:], value, 4)


def test_runs_give_the_same_bits_however_they_are_cut(rng):
    x = random(rng, (700, 900), "float32")
    with forced("runs"):
        first, *others = arrays.at_thread_counts(lambda: tp.avg_pool2d(x, (31, 201), stride=1))
    with forced("runs", 100_000):
        others.append(tp.avg_pool2d(x, (31, 201), stride=1))
    for other in others:
        assert_identical(other, first)


@pytest.mark.parametrize("method", METHODS[:2])
def test_windows_far_larger_than_the_input(method, rng):
    x = random(rng, (3, 4, 5), "float64")
    with forced(method):
        options = {"kernel_size": 2**22, "stride": 1, "padding": 2**21}
        assert_identical(tp.max_pool3d(x, **options), np.full((4, 5, 6), x.max()))
        assert np.allclose(tp.avg_pool3d(x, **options) * 2.0**66, x.sum())
        assert np.allclose(tp.avg_pool3d(x, **options, count_include_pad=False), x.mean())
