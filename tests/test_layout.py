from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tenprim as tp
from support import arrays
from support.arrays import assert_identical, laid_out, random


def check(name, rng, *arguments, **options):
    expected = getattr(np, name)(*arguments, **options)
    assert_identical(getattr(tp, name)(*arguments, **options), expected)
    out = laid_out(np.ones_like(expected), rng.choice(arrays.LAYOUTS), rng)
    assert getattr(tp, name)(*arguments, **options, out=out) is out
    assert_identical(out, expected)


@given(st.data(), arrays.dtypes, arrays.shapes(1, most=60_000), st.booleans(), arrays.generators)
def test_joining(data, dtype, shape, plain, rng):
    axis = data.draw(st.integers(-len(shape), len(shape) - 1))
    parts = [
        laid_out(
            random(rng, shape, dtype if plain else data.draw(arrays.dtypes)),
            "c" if plain else data.draw(arrays.layouts),
            rng,
        )
        for _ in range(rng.integers(1, 4))
    ]
    parts = parts if np.result_type(*parts) == np.result_type(*parts[::-1]) else parts[:1]
    check("stack", rng, parts, axis=axis)
    parts[0] = parts[0].take(range(shape[axis] // 2), axis)
    check("concatenate", rng, parts, axis=axis)
    check("concatenate", rng, parts, axis=None)


@given(st.data(), arrays.dtypes, arrays.shapes(1, most=20_000), arrays.layouts, arrays.generators)
def test_repeating(data, dtype, shape, layout, rng):
    x = laid_out(random(rng, shape, dtype), layout, rng)
    axis = data.draw(st.integers(-x.ndim, x.ndim - 1))
    check("tile", rng, x, rng.choice([0, 1, 2, 2, 3, 3], rng.integers(4)).tolist())
    check("repeat", rng, x, rng.integers(6), axis=axis)
    check("repeat", rng, x, rng.integers(0, 4, shape[axis]), axis=axis)
    check("repeat", rng, x, 2)
    check("roll", rng, x, rng.integers(-99, 99))
    check("roll", rng, x, rng.integers(-99, 99, 3).tolist(), axis=(axis, 0, -1))
    widths = rng.integers(0, 9, (x.ndim, 2)) * (rng.random((x.ndim, 1)) < 0.7)
    check("pad", rng, x, widths, constant_values=rng.integers(0, 100, widths.shape))
    for mode in ("edge", "reflect", "wrap") * (x.size > 0):
        check("pad", rng, x, widths, mode)


def test_views_and_short_forms(rng):
    x = random(rng, (4, 6), "int32")
    for result, expected in (
        (tp.flip(x), np.flip(x)),
        (tp.flip(x, -1), np.flip(x, -1)),
        *zip(tp.split(x, 3, axis=1), np.split(x, 3, axis=1), strict=True),
        *zip(tp.split(x, [1, -1]), np.split(x, [1, -1]), strict=True),
    ):
        assert_identical(result, expected)
        assert np.shares_memory(result, x)
    check("pad", rng, x, 2)
    check("pad", rng, x, (1, 2), constant_values=(7, 8))
    check("stack", rng, x, axis=1)
    check("concatenate", rng, [x, x], dtype=np.float32)
    check("tile", rng, 5, 3)
    expected = np.roll(x, 1, 1)
    assert_identical(tp.roll(x, 1, 1, out=x), expected)


X = np.ones((2, 3))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tp.concatenate([]), "empty"),
        (lambda: tp.concatenate([X, X.T]), r"array 1 has shape \(3, 2\)"),
        (lambda: tp.concatenate([X], dtype=int), "cannot give dtype"),
        (lambda: tp.stack([X, X[0]]), "array 1 has shape"),
        (lambda: tp.split(X, 2, axis=1), "no 2 equal parts"),
        (lambda: tp.tile(X, -1), "negative"),
        (lambda: tp.tile(X, 2**62), "no array can have"),
        (lambda: tp.repeat(X, [1, 2], axis=1), "expected 1 or 3 counts"),
        (lambda: tp.roll(X, (1, 2, 3), (0, 1)), "as many of each"),
        (lambda: tp.pad(X, -1), "negative"),
        (lambda: tp.pad(X, 1.5), "expected integers"),
        (lambda: tp.pad(X, (1, 2, 3)), "pad_width has shape"),
        (lambda: tp.pad(X, 1, "mean"), "mode is 'mean'"),
        (lambda: tp.pad(X, 1, "edge", constant_values=1), "constant_values is given"),
        (lambda: tp.pad(X[:0], 1, "wrap"), "axis 0 is empty"),
    ],
)
def test_errors_name_the_cause(call, message):
    with pytest.raises(tp.ValidationError, match=message):
        call()


@pytest.mark.parametrize("dtype", ["uint8", "float32", "float64", "complex128"])
@pytest.mark.parametrize(("count", "length"), [(1, 300), (3, 9001), (21, 1001), (700, 257)])
def test_stacking_long_columns(dtype, count, length, rng):
    columns = list(rng.integers(0, 200, (count, length)).astype(dtype))
    np.testing.assert_array_equal(tp.stack(columns, axis=-1), np.stack(columns, axis=-1))


@pytest.mark.parametrize(("dtype", "value"), [("uint8", 300), ("int32", np.nan), ("float64", 1j)])
def test_pad_refuses_a_constant_that_the_dtype_cannot_hold(dtype, value):
    with pytest.raises(tp.ValidationError, match="constant_values"):
        tp.pad(np.ones(2, dtype), 1, constant_values=value)


def test_roll_takes_its_axes_as_an_array():
    x = np.arange(6).reshape(2, 3)
    np.testing.assert_array_equal(tp.roll(x, (1, 2), np.arange(2)), np.roll(x, (1, 2), (0, 1)))


def test_joined_arrays_are_cast_one_by_one():
    parts = [np.array([2**62 + 1], np.uint64), np.array([-(2**62) - 1])]
    expected = np.array([2**62 + 1, -(2**62) - 1])
    assert_identical(tp.concatenate(parts, dtype=np.int64), expected)
    assert_identical(tp.concatenate(parts, out=np.zeros(2, np.int64)), expected)


@pytest.mark.parametrize(
    ("dtype", "pair"),
    [
        ("float32", (10**30, -(10**30))),
        ("float64", (10**300, np.float32(0.5))),
        ("complex128", (10**30, 1j)),
        ("uint64", (2**64 - 1, 0.0)),
        (">u8", (2**63 + 1, np.int8(1))),
        ("int64", (2**53 + 1, -1.0)),
        ("bool", (10**30, 0)),
    ],
)
def test_pad_takes_python_integers_of_any_size(dtype, pair):
    x, (before, after) = np.ones(1, dtype), pair
    for constants, last in ((before, before), (pair, after), ([list(pair)], after)):
        expected = np.array([before, 1, last], dtype)
        assert_identical(tp.pad(x, 1, constant_values=constants), expected)


@pytest.mark.parametrize(
    ("dtype", "value"),
    [("int64", 2**63), ("int64", -(2**63) - 1), ("uint64", 2**64), ("float64", 10**400)],
)
def test_pad_refuses_an_integer_out_of_range(dtype, value):
    for constants in (value, (0, value)):
        with pytest.raises(OverflowError, match=f"pad: constant_values .* range for {dtype}"):
            tp.pad(np.ones(2, dtype), 1, constant_values=constants)


@pytest.mark.parametrize("layout", ["c", "fortran", "swapped"])
@pytest.mark.parametrize(
    ("shape", "dtype", "axis"),
    [
        ((300_001,), "uint8", 0),
        ((90_001, 3), "uint8", 0),
        ((90_001, 3), "int16", 1),
        ((700, 301), "float32", None),
        ((3, 70_001), "float64", 1),
        ((9, 4001, 2), "float64", 1),
        ((5001, 25), "float64", 0),
        ((2, 3, 300, 301), "float64", 1),
    ],
)
def test_uneven_repeat_takes_no_memory_but_its_result(shape, dtype, axis, layout, rng):
    x = laid_out(random(rng, shape, dtype), layout, rng)
    length = x.size if axis is None else shape[axis]
    skewed = np.zeros(length, np.int64)
    skewed[length // 2] = 3 * length
    for counts in (rng.integers(1, 6, length), rng.integers(0, 4, length, np.uint8), skewed):
        call, expected = partial(tp.repeat, x, counts, axis), np.repeat(x, counts, axis)
        for result in arrays.at_thread_counts(call, (1, 3)):
            assert_identical(result, expected)
        assert arrays.extra_memory(call) < 1_500_000


@pytest.mark.parametrize("length", [3, 100_000])
@pytest.mark.parametrize(
    ("count", "message"),
    [(-1, "negative"), (np.int8(-1), "negative"), (2**62, "large"), (np.uint64(2**63), "large")],
)
def test_uneven_repeat_refuses_bad_counts(length, count, message):
    counts = np.ones(length, type(count))
    counts[[0, -1]] = count
    with pytest.raises(tp.ValidationError, match=message):
        tp.repeat(np.ones(length), counts)


@pytest.mark.parametrize("shape", [(), (1,), (37,), (3, 5), (2, 3, 4)])
@pytest.mark.parametrize("layout", arrays.LAYOUTS)
def test_joining_many_short_parts(shape, layout, rng):
    parts = [laid_out(random(rng, shape, "int16"), layout, rng) for _ in range(20)]
    check("stack", rng, parts)
    check("concatenate", rng, parts, axis=0 if shape else None)
