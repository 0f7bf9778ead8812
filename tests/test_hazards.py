"""Faults that libraries of this kind have shipped, each at a small size and at threaded ones."""

import numpy as np
import pytest

import tenprim as tp
from support.arrays import HUGE, WIDE, assert_identical, placements

nan, inf = np.nan, np.inf
lengths = pytest.mark.parametrize("length", [WIDE, HUGE])
floats = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def planted(function, values, filler, length):
    """The results for `values` alone, and then at each awkward place of a long array."""
    yield function(values)
    for place in placements(length - len(values) + 1):
        x = np.full(length, filler, values.dtype)
        x[place : place + len(values)] = values
        yield function(x)[place : place + len(values)]


def as_rows_and_columns(row, copies):
    """Copies of a row along the last axis, whether that is the contiguous one or not."""
    x = np.tile(row, (copies, 1))
    return x, x.copy("F")


@pytest.mark.parametrize("width", [2, WIDE, 1200])
def test_a_float32_sum_does_not_stall_on_a_slow_axis(width):
    x = np.ones((1001, width), np.float32)
    x[0] = 2**24
    assert abs(tp.sum(x, axis=0).astype(float) - 16778216).max() <= 64


@pytest.mark.parametrize(("repeats", "copies"), [(1, 1), (1, 300_001), (WIDE, WIDE), (300_001, 2)])
def test_variance_does_not_cancel(repeats, copies):
    expected = np.tile([-1.3416394, -0.4472132, 0.4472132, 1.3416394], (copies, repeats))
    for x in as_rows_and_columns(np.tile(np.float32([0, 2, 4, 6]) + 1e5, repeats), copies):
        np.testing.assert_allclose(tp.layer_norm(x), expected, rtol=1e-6)
        np.testing.assert_allclose(tp.var(x, axis=-1), 5, rtol=1e-6)


@floats
@lengths
def test_nan_is_not_lost_by_position(dtype, length, rng):
    values = rng.standard_normal(length).astype(dtype)
    for place in range(length) if length == WIDE else placements(length):
        row = values.copy()
        row[place] = row[-1] = nan
        for x in as_rows_and_columns(row, 20 if length == WIDE else 2):
            assert np.isnan([tp.max(x, -1), tp.min(x, -1)]).all()
            assert {*tp.argmax(x, -1), *tp.argmin(x, -1)} == {place}


@floats
@lengths
def test_nan_is_not_lost_with_a_scalar_operand(dtype, length):
    cases = [
        (tp.relu, [nan, 0, 3]),
        (lambda x: tp.clip(x, -1, 1), [nan, -1, 1]),
        (lambda x: tp.minimum(x, 1), [nan, -2, 1]),
        (lambda x: tp.minimum(1, x), [nan, -2, 1]),
    ]
    for function, expected in cases:
        for result in planted(function, np.array([nan, -2, 3], dtype), 0.5, length):
            assert_identical(result, np.array(expected, dtype))


@floats
@pytest.mark.parametrize(("masked", "copies"), [(64, 1), (64, 20_000), (HUGE, 2)])
def test_minus_infinity_does_not_break_softmax(dtype, masked, copies):
    row = np.append(np.full(masked, -inf), [0, np.log(3)]).astype(dtype)
    for x in as_rows_and_columns(row, copies):
        result = tp.softmax(x)
        assert not result[:, :-2].any()
        np.testing.assert_allclose(result[:, -2:], [[0.25, 0.75]] * copies, rtol=1e-6)
        assert (tp.logsumexp(x[:, :-2], -1) == -inf).all()
        x[:, -2:] = inf, 1
        assert (tp.logsumexp(x, -1) == inf).all()
    assert tp.logsumexp(np.array([[-inf, -inf], [inf, 1]], dtype), -1).tolist() == [-inf, inf]


@lengths
@pytest.mark.parametrize(
    ("function", "values", "expected"),
    [
        (tp.sin, [2**24, 2**40, 2**100], [-0.77956367, -0.40570501, -0.87218361]),
        (tp.sigmoid, [-17.5, -80], [2.5109991e-8, 1.8048514e-35]),
        (tp.gelu, [-7, inf, -inf], [-8.9586878e-12, inf, 0]),
    ],
    ids=["range reduction", "sigmoid's tail", "gelu's tail"],
)
def test_large_arguments_keep_their_digits(function, values, expected, length):
    for result in planted(function, np.float32(values), 0.5, length):
        np.testing.assert_allclose(result, expected, rtol=5e-7)


@lengths
def test_results_stay_in_their_range(length):
    ends = np.float32([7, 10]).view(np.uint32)
    assert tp.tanh(np.arange(*ends, dtype=np.uint32).view(np.float32)).max() == 1
    for function, value, expected in ((tp.tanh, 1e-20, 1e-20), (tp.cos, 0, 1)):
        for result in planted(function, np.float32([value]), 0.5, length):
            assert_identical(result, np.float32([expected]))


@lengths
@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.int32, np.int64])
def test_division_does_not_kill_the_process(dtype, length):
    lowest = np.array([np.iinfo(dtype).min], dtype)
    for function, expected in ((tp.floor_divide, lowest[0]), (tp.remainder, 0), (tp.fmod, 0)):
        for result in planted(lambda x, f=function: f(x, -1), lowest, 5, length):
            assert result[0] == expected
        out = np.full(length, 9, dtype)
        for place in placements(length):
            divisors = np.ones(length, dtype)
            divisors[place] = 0
            for options in ({}, {"out": out}):
                with pytest.raises(ZeroDivisionError, match="x2"):
                    function(7, divisors, **options)
        with pytest.raises(ZeroDivisionError):
            function(out, 0, out=out)
        assert (out == 9).all()


@pytest.mark.parametrize("length", [6, WIDE, HUGE])
def test_out_overlaps_an_elementwise_input(length):
    x = np.arange(1, length + 1)
    tp.add(x[:-1], x[1:], out=x[1:])
    assert_identical(x, np.arange(1, 2 * length, 2))


@pytest.mark.parametrize("copies", [1, 200])
def test_out_overlaps_a_matrix(copies):
    a = np.kron(np.eye(copies), [[1, 2], [3, 4]])
    assert_identical(tp.matmul(a, a, out=a), np.kron(np.eye(copies), [[7, 10], [15, 22]]))


@pytest.mark.parametrize("side", [2, 1100])
def test_stale_bytes_do_not_leak(side):
    a, b, zeros = np.ones((side, 0)), np.ones((0, side)), np.zeros((side, side))
    assert_identical(tp.matmul(a, b, out=zeros + nan), zeros)
    for call in (lambda: tp.matmul(a, b), lambda: tp.matmul(zeros[:, :3], zeros[:3])):
        tp.add(zeros, nan)
        assert_identical(call(), zeros)
    context, output = tp.CpuContext(2), zeros + nan
    square_root = tp.traits.PointwiseUnary(tp.traits.AnalyticUnaryOp.SQRT)
    plan = tp.CpuAnalytic.plan(context, square_root, [zeros.shape] * 2)
    tp.CpuAnalytic.execute(context, plan, 3, [zeros + 4], 0, output)
    assert_identical(output, zeros + 6)


@pytest.mark.parametrize("length", [3, WIDE, HUGE])
def test_layout_is_not_misread(length):
    x = np.arange(1.0, length + 1)
    for view in (x.astype(">f8"), x.astype(">i4"), np.frombuffer(x.tobytes()), x[::-1]):
        assert tp.sum(view) == length * (length + 1) // 2


def test_a_mask_is_not_dropped():
    masked = np.ma.array([1, 2, 3], mask=[0, 1, 0])
    for value in (masked, [masked, masked], [[1, np.ma.masked]]):
        with pytest.raises(tp.ValidationError, match="sum: a is a masked array"):
            tp.sum(value)


def test_a_forked_child_does_not_hang(run_python):
    script = """
        import os, signal, warnings, numpy as np, tenprim as tp
        warnings.simplefilter("ignore", DeprecationWarning)
        tp.set_num_threads(3)
        x = np.random.default_rng(0).random(4_000_000)
        total = tp.sum(x)
        if os.fork() == 0:
            signal.alarm(20)
            os._exit(int(tp.sum(x) != total))
        print(os.wait()[1], tp.sum(x) == total)
    """
    assert run_python(script) == "0 True"


@pytest.mark.parametrize("modules", ["sklearn.cluster, tenprim", "tenprim, sklearn.cluster"])
def test_two_openmp_runtimes_do_not_clash(modules, run_python):
    script = f"""
        import {modules}, numpy
        x = numpy.random.default_rng(0).random((20_000, 50))
        for _ in range(2):
            sklearn.cluster.KMeans(2, max_iter=2).fit(x)
            print(numpy.isclose(tenprim.sum(x), x.sum()), end="")
    """
    assert run_python(script) == "TrueTrue"


@lengths
def test_the_import_leaves_subnormals_alone(length):
    tiny = np.full(length, 2.0**-126, np.float32)
    assert (tp.multiply(tiny, 0.5).view(np.uint32) == 1 << 22).all()
    assert ((tiny * np.float32(0.5)).view(np.uint32) == 1 << 22).all()
