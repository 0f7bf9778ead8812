"""Convolution and pooling, against a loop over the taps in float64."""

from contextlib import contextmanager
from functools import partial, reduce
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tenprim as tp
from support import arrays
from support.arrays import assert_identical, assert_within, laid_out, placements, random
from tenprim._ops.window import convolution, methods

nan, inf = np.nan, np.inf
LAYOUTS = st.sampled_from([*arrays.LAYOUTS, "channels last", "channels last", "c"])
METHODS = [name for name in vars(methods) if name.startswith("by_")]


@contextmanager
def forced(method):
    convolution._setup.cache_clear()
    try:
        with mock.patch.object(convolution, "choose_method", return_value=getattr(methods, method)):
            yield
    finally:
        convolution._setup.cache_clear()


def arranged(x, layout, rng, axis=1):
    if layout == "channels last":
        return np.moveaxis(np.moveaxis(x, axis, -1).copy(), -1, axis)
    return laid_out(x, layout, rng)


def taps(x, window, stride, padding, dilation, fill, outputs=None):
    """Each tap, with what it sees of x at every output."""
    rank = len(window)
    spare = [(0, s * (outputs is not None)) for s in stride]
    x = np.pad(
        x, [(0, 0)] * (x.ndim - rank) + np.add(padding, spare).tolist(), constant_values=fill
    )
    reach = (np.array(window) - 1) * dilation + 1
    outputs = (x.shape[-rank:] - reach) // stride + 1 if outputs is None else outputs
    for tap in np.ndindex(*window):
        ranges = zip(np.multiply(tap, dilation), outputs, stride, strict=True)
        yield tap, x[(..., *(slice(start, start + (n - 1) * s + 1, s) for start, n, s in ranges))]


def convolve(x, w, b, stride, padding, dilation, groups):
    total = 0
    for tap, seen in taps(x, w.shape[2:], stride, padding, dilation, 0):
        seen = seen.reshape(len(x), groups, w.shape[1], *seen.shape[2:])
        own = w[(..., *tap)].reshape(groups, len(w) // groups, w.shape[1])
        total = total + np.einsum("ngc...,goc->ngo...", seen, own, optimize=True)
    return total.reshape(len(x), len(w), *total.shape[3:]) + b.reshape(-1, *[1] * len(stride))


def check_convolution(result, x, w, b, **options):
    dtype = np.result_type(x, w, b)
    assert result.dtype.name == dtype.name
    wide = np.result_type(dtype, np.float64) if dtype.kind in "fc" else dtype
    x, w, b = (array.astype(dtype).astype(wide) for array in (x, w, b))
    if dtype.kind in "biu":
        counted = (a.astype(int) if dtype.kind == "b" else a for a in (x, w, b))
        assert_identical(result, convolve(*counted, **options).astype(dtype))
    else:
        exact, filters = convolve(x, w, b, **options), w.reshape(len(w), -1)
        along = (-1, *[1] * (w.ndim - 2))
        totals = abs(filters).sum(1).reshape(along)
        assert_within(result, exact, totals * abs(x).max(initial=0) + abs(b).reshape(along), 6)
        # Each output has a bound of its own too, where a long chain may round at every term.
        sizes = convolve(abs(x), abs(w), abs(b), **options)
        if dtype.kind == "f":
            mixed = (filters != 0).all(1) & (filters > 0).any(1) & (filters < 0).any(1)
            steps = map(options.get, ("stride", "padding", "dilation"))
            seen = taps(abs(x).max(1, keepdims=True), w.shape[2:], *steps, 0)
            sizes += reduce(np.maximum, (view for _, view in seen)) * totals * mixed.reshape(along)
        assert_within(result, exact, sizes, 40)


def draw_geometry(rng, rank, plain=False):
    window = rng.choice([1, 2, 3, 3, 5], rank)
    stride, dilation = rng.choice([1, 1, 2, 3], rank), rng.choice([1, 1, 1, 2], rank)
    if plain:
        window[-2:], stride[:], dilation[:] = 3, 1, 1
    reach = (window - 1) * dilation + 1
    padding = rng.integers(0, reach, (2, rank)).T * rng.integers(2)
    lengths = reach + rng.integers(0, [400, 45, 14][rank - 1], rank)
    return window.tolist(), stride.tolist(), padding.tolist(), dilation.tolist(), lengths.tolist()


@pytest.mark.parametrize("kind", ["dense", "three by three", "few channels"])
@given(st.data(), st.integers(1, 3), arrays.generators)
def test_convolution(kind, data, rank, rng):
    dtype = data.draw(st.sampled_from(["float32", "float64"]) | arrays.dtypes)
    window, stride, padding, dilation, lengths = draw_geometry(rng, rank, kind == "three by three")
    groups, inputs, outputs = {
        "dense": (rng.integers(1, 4), rng.choice([1, 3, 10, 30]), rng.choice([5, 17, 70])),
        "three by three": (1, rng.integers(16, 40), rng.integers(16, 80)),
        "few channels": (rng.choice([1, 3, 20, 70]), rng.integers(1, 3), rng.integers(1, 3)),
    }[kind]
    x = arranged(
        random(rng, (rng.integers(1, 4), groups * inputs, *lengths), dtype), data.draw(LAYOUTS), rng
    )
    w = laid_out(
        random(rng, (groups * outputs, inputs, *window), dtype), data.draw(arrays.layouts), rng
    )
    b = random(rng, len(w), dtype if rng.random() < 0.8 else "float32")
    options = {"stride": stride, "padding": padding, "dilation": dilation, "groups": groups}
    function = getattr(tp, f"conv{rank}d")
    result = function(x, tp.constant(w) if rng.random() < 0.5 else w, b, **options)
    check_convolution(result, x, w, b, **options)
    out = arranged(np.ones_like(result[0]), data.draw(LAYOUTS), rng, 0)
    assert function(x[0], w, b, out=out, **options) is out
    check_convolution(out[None], x[:1], w, b, **options)


@pytest.mark.parametrize("method", METHODS)
@given(st.data(), st.integers(1, 3), arrays.generators)
def test_every_method(method, data, rank, rng):
    dtypes = ["float32", "float64", "float16", "int32", "int64", "complex64"]
    dtype = data.draw(st.sampled_from(dtypes[: {"by_winograd": 3, "by_sliding": 5}.get(method)]))
    window, stride, padding, dilation, lengths = draw_geometry(rng, rank, method == "by_winograd")
    if method == "by_winograd":
        window[-2:-1] = [rng.choice([1, 3])] * (rank > 1)
    elif rng.random() < 0.5:  # windows that leave out most of the input, or lie mostly outside it
        axis = rng.integers(rank)
        stride[axis], dilation[axis] = rng.choice([1, 9, 40], 2).tolist()
        padding[axis] = [
            window[axis] * dilation[axis] // 2 + int(n) for n in rng.integers(9, size=2)
        ]
    if method == "by_rows" and rank > 1:
        dilation[-2] = 1
    groups, inputs, outputs = rng.choice([1, 2, 11]), rng.choice([1, 1, 3]), rng.choice([1, 2, 19])
    x = random(rng, (rng.integers(1, 3), groups * inputs, *lengths), dtype)
    w, b = (random(rng, (groups * outputs, *rest), dtype) for rest in ((inputs, *window), ()))
    w.flat[: rng.integers(2)] = 0
    options = {"stride": stride, "padding": padding, "dilation": dilation, "groups": groups}
    with forced(method):
        result = getattr(tp, f"conv{rank}d")(arranged(x, data.draw(LAYOUTS), rng), w, b, **options)
    check_convolution(result, x, w, b, **options)


def same_padding(rank):
    return {"stride": [1] * rank, "padding": [(1, 1)] * rank, "dilation": [1] * rank, "groups": 1}


@pytest.mark.parametrize("method", METHODS)
def test_a_zero_tap_hides_its_input(method):
    w, x = np.zeros((64, 64, 3, 3), "f4"), np.full((1, 64, 32, 32), 1.5, "f4")
    w[:, :, 1, 1], x[0, 5, 10, 10] = np.eye(64), 1e9
    with forced(method):
        assert_identical(tp.conv2d(x, w, padding=1), x)


@pytest.mark.parametrize("method", METHODS)
def test_terms_of_one_sign_give_that_sign(method, rng):
    w = abs(random(rng, (16, 16, 3, 3), "float32")) ** 8
    x = (rng.random((1, 16, 30, 30)) < 0.01).astype("f4")
    with forced(method):
        assert tp.conv2d(x, w, padding=1).min() == tp.conv2d(x, -w, padding=1).max() == 0


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("shape", [(70,), (13, 17), (3, 8, 7)])
@pytest.mark.parametrize(
    "flaw", ["zero", "positive", "negative", "huge", "subnormal", "infinite", "nan"]
)
def test_one_filter_that_does_not_suit_winograds_method(flaw, shape, dtype, rng):
    info, rank = np.finfo(dtype), len(shape)
    x, w = random(rng, (2, 16, *shape), dtype), random(rng, (150, 16, *[3] * rank), dtype)
    x *= {"huge": 1e-4, "subnormal": 1e20}.get(flaw, 1)
    w[77] = {
        "positive": abs(w[77]),
        "negative": -abs(w[77]),
        "huge": np.sign(w[77]) * info.max,
        "subnormal": np.sign(w[77]) * info.smallest_subnormal,
    }.get(flaw, w[77])
    w[77].flat[40] = {"zero": 0, "infinite": inf, "nan": nan}.get(flaw, w[77].flat[40])
    function, results = getattr(tp, f"conv{rank}d"), {}
    for method in ("by_winograd", "by_windows"):
        with forced(method):
            results[method] = function(x, tp.constant(w), padding=1)
    assert_identical(results["by_winograd"][:, 77], results["by_windows"][:, 77])
    # The others keep the faster method, which rounds in its own way.
    assert (results["by_winograd"][:, 0] != results["by_windows"][:, 0]).any()
    others = np.delete(results["by_winograd"], 77, 1), x, np.delete(w, 77, 0), np.zeros(149, dtype)
    check_convolution(*others, **same_padding(rank))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("layout", ["c", "channels last"])
@pytest.mark.parametrize("shape", [(2001,), (45, 47), (5, 20, 21)])
def test_infinities_and_overflow_are_those_of_the_direct_sum(shape, layout, dtype, rng):
    largest, rank = np.finfo(dtype).max, len(shape)
    x, w = random(rng, (2, 16, *shape), dtype), random(rng, (37, 16, *[3] * rank), dtype)
    x.flat[rng.integers(x.size, size=12)] = [
        inf,
        -inf,
        nan,
        largest,
        -largest / 3,
        largest / 99,
    ] * 2
    x, b = arranged(x, layout, rng), random(rng, len(w), dtype)
    function = getattr(tp, f"conv{rank}d")
    with forced("by_windows"):
        direct = function(x, w, b, padding=1)
    with forced("by_winograd"):
        first, *others = arrays.at_thread_counts(lambda: function(x, w, b, padding=1))
        fused = tp.fuse(lambda x, w, b, y: tp.relu(function(x, w, b, padding=1) + y))
        assert_identical(fused(x, tp.constant(w), b, direct), tp.relu(tp.add(first, direct)))
    for other in others:
        assert_identical(other, first)
    extreme = ~(abs(direct) < 1e20)
    assert_identical(first[extreme], direct[extreme])
    np.testing.assert_allclose(first[~extreme], direct[~extreme], atol=1e4 * np.finfo(dtype).eps)


def test_large_inputs_overflow_only_if_the_direct_sum_does(rng):
    x = np.full((1, 16, 30, 30), 1e38, "f4")
    w = random(rng, (16, 16, 3, 3), "float32") / 30_000
    check_convolution(tp.conv2d(x, w, padding=1), x, w, np.zeros(16, "f4"), **same_padding(2))
    w[:] = [8, 8, -16]  # these cancel, but only after they have overflowed
    assert not np.isfinite(tp.conv2d(x / 4, tp.constant(w))).any()


@pytest.mark.parametrize("layout", ["c", "channels last"])
@pytest.mark.parametrize(("outputs", "groups"), [(16, 1), (2, 1), (16, 16), (16, 4)])
@pytest.mark.parametrize(("stride", "dilation"), [(1, 2000), (2000, 1), (1000, 1500), (1, 2**30)])
def test_padding_takes_no_memory(stride, dilation, outputs, groups, layout, rng):
    x = arranged(random(rng, (1, 16, 8, 8), "float32"), layout, rng)
    w = random(rng, (outputs, 16 // groups, 3, 3), "float32")
    padding = max(stride, dilation)
    options = {"stride": stride, "padding": padding, "dilation": dilation, "groups": groups}
    for weights in (w, tp.constant(w)):
        assert arrays.extra_memory(partial(tp.conv2d, x, weights, **options)) < 3e6
    if stride == 1:  # only the middle tap meets the image
        middle = tp.conv2d(x, w[..., 1:2, 1:2], groups=groups)
        np.testing.assert_allclose(tp.conv2d(x, w, **options), middle, atol=1e-4)


@pytest.mark.parametrize(("outputs", "groups"), [(1, 1), (16, 1), (16, 16)])
def test_a_dilation_across_a_large_image_does_not_copy_it(outputs, groups):
    x, w = np.ones((1, 16, 500, 500), "f4"), np.ones((outputs, 16 // groups, 3, 3), "f4")
    assert arrays.extra_memory(lambda: tp.conv2d(x, w, dilation=200, groups=groups)) < x.nbytes / 2


@pytest.mark.parametrize("layout", ["c", "channels last"])
def test_pooling_with_a_huge_dilation(layout, rng):
    x = arranged(random(rng, (1, 16, 8, 8), "float32"), layout, rng)
    pool = partial(tp.max_pool2d, x, 3, stride=1, dilation=2000, padding=2000)
    assert arrays.extra_memory(pool) < 3e6
    assert_identical(pool(), x)


@pytest.mark.parametrize(("outputs", "groups"), [(1, 1), (2, 2), (5, 1)])
def test_bands_that_hold_only_padding(outputs, groups, rng):
    x, w = (
        random(rng, (1, 2, 3, 4), "float16"),
        random(rng, (outputs, 2 // groups, 3, 3), "float16"),
    )
    options = {"stride": [1, 1], "padding": [(900, 900), (400, 400)], "dilation": [400, 1]}
    b = random(rng, outputs, "float16")
    check_convolution(
        tp.conv2d(x, w, b, groups=groups, **options), x, w, b, groups=groups, **options
    )


@pytest.mark.parametrize("layout", ["c", "channels last"])
@pytest.mark.parametrize(
    ("shape", "window"), [((1536, 16), (4,)), ((37, 14, 45), (31, 31)), ((21, 5, 6, 7), (9, 3, 3))]
)
def test_depthwise_windows(shape, window, layout, rng):
    rank, groups = len(window), shape[0]
    x, w, b = (random(rng, s, "float32") for s in ((2, *shape), (groups, 1, *window), groups))
    options = same_padding(rank) | {"padding": [(n // 2, n - 1) for n in window], "groups": groups}
    function, x = getattr(tp, f"conv{rank}d"), arranged(x, layout, rng)
    first, *others = arrays.at_thread_counts(lambda: function(x, tp.constant(w), b, **options))
    check_convolution(first, x, w, b, **options)
    for other in others:
        assert_identical(other, first)
    w.flat[0] = inf  # times the padding
    assert np.isnan(function(x, w, b, **options)[0, 0, 0]).all()


@pytest.mark.parametrize(
    ("x_shape", "w_shape", "stride"),
    [
        ((2, 17, 300, 301), (19, 17, 3, 3), 1),
        ((9, 3, 260, 260), (8, 3, 5, 5), 2),
        ((1, 1, 1200, 1001), (1, 1, 3, 4), 1),
        ((1, 1, 1, 20_000), (2, 1, 1, 700), 1),
        ((2, 70, 40, 333), (5, 70, 3, 4), 1),
        ((2, 4, 90, 700), (7, 4, 1, 5), 3),
        ((1, 3, 20, 300), (16, 3, 7, 7), 2),
    ],
)
def test_large_images_at_any_thread_count(x_shape, w_shape, stride, rng):
    x, w, b = (random(rng, shape, "float32") for shape in (x_shape, w_shape, w_shape[0]))
    options = {"stride": [stride] * 2, "padding": [(2, 1), (0, 3)], "dilation": [1, 1], "groups": 1}
    first, *others = arrays.at_thread_counts(lambda: tp.conv2d(x, w, b, **options))
    check_convolution(first, x, w, b, **options)
    for other in others:
        assert_identical(other, first)


@pytest.mark.parametrize("channels", [1, 8, 32])
def test_an_input_reaches_only_the_windows_that_hold_it(channels, rng):
    w = tp.constant(random(rng, (channels, channels, 3, 3), "float32"))
    x = random(rng, (1, channels, 20, 21), "float32")
    clean = tp.conv2d(x, w, padding="same")
    for row, column, value in ((8, 8, nan), (9, 10, 1e30), (0, 20, inf)):
        spoilt = x.copy()
        spoilt[0, 0, row, column] = value
        changed = (tp.conv2d(spoilt, w, padding="same") != clean)[0].any(0)
        near = np.maximum(*abs(np.indices((20, 21)) - np.reshape([row, column], (2, 1, 1)))) <= 1
        assert_identical(changed, near)


def test_padding_forms_layouts_and_empty_arrays(rng):
    x, w = random(rng, (2, 6, 9, 10), "int32"), random(rng, (7, 6, 4, 3), "int32")
    assert_identical(tp.conv2d(x, w, padding="same"), tp.conv2d(x, w, padding=[(1, 2), 1]))
    assert_identical(tp.conv2d(x, w, padding="valid"), tp.conv2d(x, w))
    assert tp.conv2d(x, w, padding="same", stride=2).shape == (2, 7, 5, 5)
    assert tp.conv2d(x, w).flags.c_contiguous
    assert tp.conv2d(arranged(x, "channels last", rng), w).transpose(0, 2, 3, 1).flags.c_contiguous
    assert tp.conv2d(x[:0], w).shape == (0, 7, 6, 8)
    assert (tp.conv2d(x[:, :0], w[:, :0], np.arange(7))[0, :, 0, 0] == np.arange(7)).all()
    expected = tp.conv2d(x, w[:6], padding="same")
    assert_identical(tp.conv2d(x, w[:6], padding="same", out=x), expected)


@pytest.mark.parametrize(("channels", "groups"), [(32, 1), (8, 1), (32, 32)])
def test_extra_memory_does_not_grow_with_the_batch(channels, groups):
    w = np.ones((channels, channels // groups, 3, 3), np.float32)
    x = np.ones((12_800 // channels, channels, 50, 50), np.float16)
    assert arrays.extra_memory(lambda: tp.conv2d(x, w, padding=1, groups=groups)) < 30e6


@given(st.data(), st.integers(1, 3), arrays.dtypes, st.booleans(), st.booleans(), arrays.generators)
def test_pooling(data, rank, dtype, ceil_mode, include_pad, rng):
    window, stride, padding, dilation, lengths = draw_geometry(rng, rank)
    if rng.random() < 0.15:
        window, stride, padding, dilation = (
            [n // 2 + 1 for n in lengths],
            [3] * rank,
            [[0, 0]] * rank,
            [1] * rank,
        )
    lead = [[], [20], [2, 70], [2, 1, 3]][rng.integers(4)]
    x = random(rng, (*lead, *lengths), dtype, special=0.01)
    layout = data.draw(LAYOUTS) if lead else "c"

    def outputs(dilation):
        room = np.sum(padding, 1) + lengths - (np.array(window) - 1) * dilation - 1
        counts = (-(-room // stride) if ceil_mode else room // stride) + 1
        return counts - (ceil_mode & ((counts - 1) * stride >= np.array(padding)[:, 0] + lengths))

    options = {"stride": stride, "padding": padding, "ceil_mode": ceil_mode}
    if x.dtype.kind != "c":
        lowest = np.array(
            -inf if x.dtype.kind == "f" else 0 if dtype == "bool" else np.iinfo(dtype).min, dtype
        )
        seen = [
            view
            for _, view in taps(x, window, stride, padding, dilation, lowest, outputs(dilation))
        ]
        result = getattr(tp, f"max_pool{rank}d")(
            arranged(x, layout, rng, len(lead) - 1), window, dilation=dilation, **options
        )
        assert_identical(result, np.max(seen, 0), signed_zeros=False)

    padding = options["padding"] = np.minimum(padding, np.array(window)[:, None] - 1).tolist()
    x, ones = random(rng, x.shape, dtype), [1] * rank

    def sums(values, padding):
        return sum(
            view for _, view in taps(values, window, stride, padding, ones, 0, outputs(ones))
        )

    present = np.pad(np.ones(lengths), padding, constant_values=include_pad)
    counts, wide = sums(present, [[0, 0]] * rank), arrays.widened(x)
    result = getattr(tp, f"avg_pool{rank}d")(
        arranged(x, layout, rng, len(lead) - 1), window, count_include_pad=include_pad, **options
    )
    assert_within(result, sums(wide, padding) / counts, sums(abs(wide), padding) / counts, 8)


@pytest.mark.parametrize("windows", [3, 67, 600_001])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_pooling_does_not_leak_its_start_value(windows, dtype):
    for place in placements(windows - 2):
        x = np.zeros(2 * windows, dtype)
        x[2 * place : 2 * place + 6] = [1, nan, -inf, -inf, -5, -7]
        assert_identical(tp.max_pool1d(x, 2)[place : place + 3], np.array([nan, -inf, -5], dtype))
    assert (tp.avg_pool1d(np.full(8, np.finfo(dtype).max), 2) == np.finfo(dtype).max).all()


@pytest.mark.parametrize("layout", ["c", "channels last"])
@pytest.mark.parametrize(("window", "stride"), [(2, 2), (3, 1), (3, 2), (5, 1), (5, 2), (7, 1)])
def test_square_windows_that_are_read_in_place(window, stride, layout, rng):
    for dtype, shape in (("float32", (2, 37, 21, 45)), ("float64", (1, 9, 150, 301))):
        x, w, b = (random(rng, s, dtype) for s in (shape, (shape[1], 1, window, window), shape[1]))
        padding = [(window // 2, window - 1), (window - 1, 0)]
        options = {"stride": [stride] * 2, "padding": padding, "dilation": [1, 1]}
        result = tp.conv2d(arranged(x, layout, rng), w, b, groups=len(w), **options)
        check_convolution(result, x, w, b, groups=len(w), **options)
        x = random(rng, shape, dtype, 0.002)
        expected = np.max([view for _, view in taps(x, [window] * 2, *options.values(), -inf)], 0)
        result = tp.max_pool2d(arranged(x, layout, rng), window, **options)
        assert_identical(result, expected, signed_zeros=False)


def test_partial_windows_of_float16_are_rounded_once():
    tiny, large = np.full((65, 65), 1e-4, "f2"), np.full((8, 8), 65504, "f2")
    assert (tp.avg_pool2d(tiny, 64, ceil_mode=True) == tiny[0, 0]).all()
    assert (tp.avg_pool2d(large, 3, stride=1, padding=1, count_include_pad=False) == 65504).all()


def test_extreme_windows_and_strides():
    x = np.full(500_001, 0.1, np.float32)
    assert_within(tp.avg_pool1d(x, 500_000, stride=1), x[:2], 0.1, 100)
    assert arrays.extra_memory(lambda: tp.max_pool1d(x, 2, stride=250_000)) < 1e6
    one = np.ones((1, 16, 4, 4), np.float32)
    w = tp.constant(np.ones((16, 16, 3, 3), np.float32))
    assert arrays.extra_memory(lambda: tp.conv2d(one, w, stride=2000, padding=2000)) < 60e6
    with pytest.raises(MemoryError, match="too large"):
        tp.max_pool3d(one, 2**22, padding=2**21)


X, W = np.ones((1, 4, 5, 5)), np.ones((6, 4, 3, 3))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tp.conv2d(X, W, groups=2), "x has 4 channels; expected 8"),
        (lambda: tp.conv2d(X, W[:, :1], groups=4), "groups is 4"),
        (lambda: tp.conv2d(X, W, np.ones(4)), "b has shape"),
        (lambda: tp.conv1d(X, W), "x has shape"),
        (
            lambda: tp.conv2d(X, W, dilation=3),
            "window spans 7 along spatial axis 0; expected 1 to 5",
        ),
        (lambda: tp.conv2d(X, W[:, :, :0]), "window spans 0"),
        (lambda: tp.conv2d(X, W, stride=0), "stride is 0"),
        (lambda: tp.conv2d(X, W, padding=(1, -1)), "padding is"),
        (lambda: tp.conv2d(X, W, padding="full"), "padding is 'full'"),
        (lambda: tp.conv2d(X, W, padding=2**30), "too large"),
        (lambda: tp.max_pool2d(X, 2, padding=2), "less than the window"),
        (lambda: tp.max_pool2d(X * 1j, 2), "no order"),
        (lambda: tp.avg_pool3d(X[0, 0], 1), "expected 3 last axes"),
        (lambda: tp.avg_pool2d(X, (1, 2, 3)), "kernel_size is"),
    ],
)
def test_errors_name_the_cause(call, message):
    with pytest.raises(tp.ValidationError, match=message):
        call()


@pytest.mark.parametrize("shape", [(2, 9, 13, 29), (1, 9, 3, 7, 11)])
@pytest.mark.parametrize("padding", [(0, 0), (1, 0), (0, 2)])
def test_pointwise_windows(shape, padding, rng):
    rank = len(shape) - 2
    x, w, b = (random(rng, s, "float64") for s in (shape, (5, 9, *[1] * rank), 5))
    ones = [1] * rank
    options = {"stride": ones, "padding": [padding] * rank, "dilation": ones, "groups": 1}
    for image in (x, x[..., 1:], x[..., ::-1, :]):
        result = getattr(tp, f"conv{rank}d")(image, tp.constant(w), b, **options)
        check_convolution(result, image, w, b, **options)


@pytest.mark.parametrize("dtype", ["uint32", "int64", "float64"])
@pytest.mark.parametrize("size", [1, 3, 9])
def test_pooling_an_image_with_no_channels(dtype, size, rng):
    x = random(rng, (2 * size, 3 * size), dtype)
    assert_identical(tp.max_pool2d(x, size), x.reshape(2, size, 3, size).max((1, 3)))
