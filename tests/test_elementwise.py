"""Arithmetic and logic against NumPy, and the map engine under every row of the table."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tenprim as tp
from support import arrays
from support.accuracy import POWERS
from support.arrays import assert_identical, assert_within, laid_out, random, special_values
from support.table import function, rows_and_dtypes
from tenprim._kernels.dtypes import ALL, INTEGERS
from tenprim._kernels.table import ARITHMETIC, LOGIC, MATH, OPERATIONS


def truncating_divide(a, b):
    return a / b if a.dtype.kind in "fc" else (a - np.fmod(a, b)) // b


def relu(x):
    return np.maximum(x, x.dtype.type(0))


OURS_ALONE = {
    "truncating_divide": truncating_divide,
    "positive": np.copy,
    "relu": relu,
    "leaky_relu": lambda x, slope: np.where(x > 0, x, x * slope),
    "add_relu": lambda a, b: relu(a + b),
}
# Scale and `round` have tests of their own, and the powers round more than once.
ELSEWHERE = ("scale", "to_fraction", "to_multiple", *POWERS)
EXACT = [
    *(row.name for row in ARITHMETIC + LOGIC if row.name not in ELSEWHERE),
    "relu",
    "leaky_relu",
]
ROUNDED_IF_COMPLEX = (
    "multiply",
    "divide",
    "truncating_divide",
    "square",
    "reciprocal",
    "abs",
    "sign",
)
EITHER_ZERO = ("maximum", "minimum", "fmax", "fmin", "clip", "relu", "add_relu")


def reference(name):
    return OURS_ALONE.get(name) or getattr(np, name)


def allowed(name, inputs):
    """Keep the last input away from what the operation's guard refuses."""
    last = inputs[-1]
    formula = OPERATIONS[name].formula(last.dtype.name)
    if last.dtype.kind in "biu" and (formula is None or formula.guard):
        refused = last < 0 if name == "pow" else last == 0
        inputs[-1] = np.where(refused, last.dtype.type(1), last)
    return inputs


@pytest.mark.parametrize(("name", "dtype"), rows_and_dtypes(EXACT))
def test_matches_numpy(name, dtype, rng):
    dtypes = OPERATIONS[name].input_dtypes(dtype)
    specials = [
        rng.permutation(special_values(d))[: 529 if len(dtypes) == 1 else 30] for d in dtypes
    ]
    grids = [grid.ravel() for grid in np.meshgrid(*specials)]
    inputs = allowed(name, [np.append(g, random(rng, 1001, g.dtype)) for g in grids])
    result = function(name)(*inputs)
    with np.errstate(all="ignore"):
        expected = reference(name)(*inputs)
        if dtype.startswith("complex") and name in ROUNDED_IF_COMPLEX:
            assert result.dtype == expected.dtype
            exact = reference(name)(*map(arrays.widened, inputs))
            finite = np.all([np.isfinite(x) for x in (*inputs, expected)], 0)
            assert_within(result[finite], exact[finite], abs(exact[finite]), 3)
        else:
            assert_identical(result, expected, signed_zeros=name not in EITHER_ZERO)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_division_at_the_ends_of_the_range(dtype):
    info = np.finfo(dtype)
    sizes = np.array([info.max, info.smallest_subnormal * 4]).astype(dtype)
    assert_identical(tp.divide(sizes * (1 + 1j), sizes * (1 - 1j)), np.array([1j, 1j], dtype))
    top = np.array([1 + 1j, 1, 0, np.inf, 1], dtype)
    bottom = np.array([0, 0, 0, 2, np.inf], dtype)
    with np.errstate(all="ignore"):
        assert_identical(tp.divide(top, bottom), top / bottom)
        values = special_values(dtype)
        odd = values[~np.isfinite(values)]
        assert_identical(tp.abs(odd), np.abs(odd))
        assert_identical(np.isnan(tp.sign(odd)), np.isnan(np.sign(odd)))


@pytest.mark.parametrize("name", ["fmod", "remainder", "floor_divide"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_float_remainders_are_exact_at_any_quotient(name, dtype, rng):
    a, b = rng.integers(0, 256, (2, 160_000), np.uint8).view(dtype)
    with np.errstate(all="ignore"):
        near = b * np.rint(2 ** rng.uniform(0, 56, len(b))).astype(dtype)
        for x in (a, near, np.nextafter(near, 0)):
            assert_identical(function(name)(x, b), reference(name)(x, b))


@pytest.mark.parametrize("name", [n for n in OPERATIONS if hasattr(np, n) and hasattr(tp, n)])
def test_promotes_as_numpy_does(name):
    samples = [np.ones(2, dtype) for dtype in ALL]
    arity = len(OPERATIONS[name].inputs)
    for inputs in itertools.product(
        [*samples, True, 3, 3.0, 3j, np.float32(3)], repeat=min(arity, 2)
    ):
        if arity == 3:
            inputs = (samples[0 if name == "where" else 1], *inputs)
        try:
            with np.errstate(all="ignore"):
                expected = np.asarray(reference(name)(*inputs))
        except TypeError:
            expected = None
        unordered = (
            "complex64" not in OPERATIONS[name].dtypes and OPERATIONS[name].promotion != "truth"
        )
        if expected is None or (unordered and np.result_type(*inputs).kind == "c"):
            with pytest.raises(tp.ArgumentTypeError, match=name):
                function(name)(*inputs)
        else:
            result = function(name)(*inputs)
            assert result.dtype == expected.dtype, inputs
            if OPERATIONS[name] not in MATH:
                np.testing.assert_allclose(result, expected, rtol=1e-6)


@given(st.data(), st.sampled_from(list(OPERATIONS)), arrays.shapes(), arrays.generators)
def test_any_layout_gives_the_same_bits(data, name, shape, rng):
    dtypes = OPERATIONS[name].input_dtypes(data.draw(st.sampled_from(OPERATIONS[name].dtypes)))
    inputs = []
    for dtype in dtypes:
        own = [n if rng.random() < 0.8 else 1 for n in shape]
        inputs.append(random(rng, own[rng.integers(2) :] if inputs else shape, dtype, 0.02))
    inputs = allowed(name, inputs)
    expected = function(name)(*(np.broadcast_to(x, shape).ravel() for x in inputs)).reshape(shape)
    inputs = [laid_out(x, data.draw(arrays.layouts), rng) for x in inputs]
    before = [x.copy() for x in inputs]
    assert_identical(function(name)(*inputs), expected)
    out = laid_out(np.ones_like(expected), data.draw(arrays.layouts), rng)
    assert function(name)(*inputs, out=out) is out
    assert_identical(out, expected)
    for x, copy in zip(inputs, before, strict=True):
        assert_identical(x, copy)


@given(arrays.dtypes, arrays.dtypes, arrays.shapes(), st.data(), arrays.generators)
def test_mixed_dtypes_match_numpy(first, second, shape, data, rng):
    a, b = (
        laid_out(random(rng, shape, d), data.draw(arrays.layouts), rng) for d in (first, second)
    )
    wider = [d for d in ALL if np.can_cast(np.result_type(a, b), d, "same_kind")]
    out = laid_out(
        np.zeros(shape, data.draw(st.sampled_from(wider))), data.draw(arrays.layouts), rng
    )
    with np.errstate(all="ignore"):
        assert_identical(tp.add(a, b), a + b)
        assert_identical(tp.add(a, b, out=out), np.add(a, b, out=out.copy()))
        assert_identical(tp.add(a, b, dtype=out.dtype), np.add(a, b, dtype=out.dtype.name))
    assert_identical(tp.equal(a, b), a == b)


@pytest.mark.parametrize(
    ("name", "dtype"), rows_and_dtypes(OPERATIONS, ("int64", "float32", "complex128"))
)
def test_a_result_does_not_depend_on_its_place(name, dtype, rng):
    inputs = allowed(name, [random(rng, 150, d, 0.2) for d in OPERATIONS[name].input_dtypes(dtype)])
    whole = function(name)(*inputs)
    assert_identical([function(name)(*(x[i] for x in inputs)) for i in range(150)], whole)


def test_relu_of_every_float16():
    x = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    with np.errstate(invalid="ignore"):
        assert_identical(tp.relu(x), tp.relu(x.astype(np.float32)).astype(np.float16))


def test_results_larger_than_the_caches(rng):
    x = rng.random(7_000_001, np.float32)
    assert_identical(tp.add(x[1:], x[:-1]), x[1:] + x[:-1])
    out = np.zeros(len(x) + 2, np.float64)
    tp.multiply(x, np.float64(3), out=out[1:-1])
    assert_identical(out, np.pad(x * np.float64(3), 1))
    rows = x[1:].reshape(-1, 1000)
    assert_identical(tp.add(rows, rows[0]), rows + rows[0])
    assert_identical(tp.add(rows, rows[::-1], out=np.empty_like(rows)[:, ::-1]), rows + rows[::-1])


def test_64_bit_integers_of_mixed_sign_compare_exactly():
    signed = np.array([-1, 2**63 - 1, 2**63 - 1, 2**53 + 1, 0])
    unsigned = np.array([2**64 - 1, 2**63 - 1, 2**63, 2**53, 0], np.uint64)
    for name in ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal"):
        for a, b in ((signed, unsigned), (unsigned, signed), (signed, 2**63), (-1, unsigned)):
            assert_identical(function(name)(a, b), reference(name)(a, b))
        assert function(name)(2**70, 2**71) == reference(name)(0, 1)


def test_python_numbers_take_the_precision_of_the_array():
    half = np.array([1000, 3], np.float16)
    assert_identical(tp.multiply(half, 0.1), half * 0.1)
    assert_identical(tp.add(np.ones(2, np.float32), 1e300), np.full(2, np.inf, np.float32))
    assert_identical(tp.add(np.ones(2), 2**70), np.ones(2) + 2**70)
    assert_identical(tp.add(np.ones(2, np.uint64), 2**63), np.ones(2, np.uint64) + 2**63)
    assert_identical(tp.logical_and(half, 1e-300), [True, True])
    assert type(tp.add(1, 2)) is np.int64
    for x, number in ((np.ones(2, np.uint8), -1), (np.ones(2, np.int8), 128), (half, 10**400)):
        with pytest.raises(OverflowError, match="add: x2 is the Python integer"):
            tp.add(x, number)


@pytest.mark.parametrize("dtype", ALL)
@pytest.mark.parametrize("size", [0, 1, 255, 4097, 30_001, 700_003])
def test_a_single_value_acts_as_an_array_full_of_it(dtype, size, rng):
    x = random(rng, size, dtype)
    singles = 3, 2.1, np.int16(-7), np.float16(0.3), np.array(1.5, ">f8"), np.array([5], np.uint8)
    for single in singles:
        full = np.full(size, single, np.result_type(x, single))
        assert_identical(tp.subtract(single, x), tp.subtract(full, x))
        assert_identical(tp.equal(x, single), tp.equal(x, full))
        assert_identical(tp.where(x, single, x), tp.where(x, full, x))
        if full.dtype.kind in "iu":
            assert_identical(tp.remainder(x, single), np.remainder(x, full))


@pytest.mark.parametrize("dtype", INTEGERS)
def test_a_python_integer_must_fit_its_array(dtype):
    x, info = np.zeros(3, dtype), np.iinfo(dtype)
    for end, beyond in ((info.min, info.min - 1), (info.max, info.max + 1)):
        assert tp.add(x, end).tolist() == [end] * 3
        assert tp.less(x, beyond).tolist() == [beyond > 0] * 3
        with pytest.raises(OverflowError, match=f"x2 is the Python integer {beyond}"):
            tp.add(x, beyond)


@pytest.mark.parametrize("size", [3000, 900_000])
def test_a_zero_divisor_is_found_beside_a_single_dividend(size):
    divisors = np.ones(size, np.int32)
    divisors[-1] = 0
    with pytest.raises(ZeroDivisionError):
        tp.floor_divide(7, divisors)


def test_a_result_keeps_the_order_of_its_inputs():
    x = np.ones((3, 4, 5)).transpose(2, 0, 1)
    assert tp.add(x, 1).strides == (x + 1).strides
    assert tp.add(x, x.copy("C")).flags.c_contiguous


def test_any_nonzero_byte_is_true():
    odd = np.array([0, 1, 2, 255], np.uint8).view(bool)
    assert tp.logical_and(odd, odd[::-1]).view(np.uint8).tolist() == [0, 1, 1, 0]
    assert tp.sum(odd) == 3
    assert tp.argmax(odd) == 1


def test_clip():
    x = np.array([0, 7, 200], np.uint8)
    for low, high in ((None, 9), (3, None), (None, None), (-5, 300), (9, 3), (0.5, x[::-1])):
        assert_identical(tp.clip(x, low, high), np.clip(x, low, high))
    assert_identical(tp.clip(x, max=9), np.clip(x, None, 9))
    with pytest.raises(tp.ValidationError, match="both of its names"):
        tp.clip(x, 1, min=2)


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int32", "int64", "uint64"])
def test_integer_powers_wrap(dtype, rng):
    base, exponent = allowed("pow", [random(rng, 500, dtype, 0.3) for _ in range(2)])
    assert_identical(tp.pow(base, exponent), base**exponent)


def test_overlap_gives_what_a_copy_would(rng):
    x = rng.random((300, 300))
    for view in (np.transpose, np.flipud, lambda a: a[0], lambda a: a[:, :1], lambda a: a):
        expected = x + view(x)
        assert_identical(tp.add(x, view(x), out=x), expected)
    z = random(rng, 5000, "complex128")
    expected = tp.abs(z)
    assert_identical(tp.abs(z, out=z.imag), expected)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: tp.add(x, x.T),
        lambda x: tp.add(x.view(">f4"), x.view(np.int32)[::-1]),
        lambda x: tp.where(x, x[0], 1j),
        lambda x: tp.exp(x, out=x),
        lambda x: tp.add(x[:, ::2], 1, out=x[:, 1::2]),
        lambda x: tp.abs(x.view(np.complex64), out=x[:, 1::2]),
        lambda x: tp.floor_divide(x.view(np.int32), x.view(np.int32), out=x.view(np.int32)),
        lambda x: tp.astype(x.T, np.float16),
    ],
)
def test_needs_no_memory_of_the_size_of_the_data(call):
    x = np.full((2000, 2000), 0.5, np.float32)
    assert arrays.extra_memory(lambda: call(x)) < x.nbytes / 4
