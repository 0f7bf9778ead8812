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
