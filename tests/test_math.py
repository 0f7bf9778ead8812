"""The math functions and activations, against references in higher precision."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest

import tenprim as tp
from support import accuracy
from support.arrays import assert_identical, special_values
from support.table import function, rows_and_dtypes
from tenprim._kernels.dtypes import COMPLEX, FLOATS, HALF
from tenprim._kernels.table import ACTIVATIONS, MATH

VALIDATION_SETS = sorted(
    Path(np.__file__).parent.glob("_core/tests/data/umath-validation-set-*.csv")
)


def test_every_row_has_a_reference():
    names = {row.name for row in MATH + ACTIVATIONS}.union(accuracy.POWERS)
    assert names == {*accuracy.REFERENCES, "relu", "leaky_relu"}


@pytest.mark.parametrize(
    ("name", "dtype"), rows_and_dtypes(accuracy.REFERENCES, HALF + FLOATS + COMPLEX)
)
def test_accuracy(name, dtype):
    slow = name in accuracy.SLOW_IN_FLOAT64 and dtype == "float64"
    arguments = accuracy.sample(name, dtype, 1200 if slow else 30_000, seed=1)
    errors = accuracy.errors_of(function(name), name, arguments)
    limit = 1 if dtype in HALF else 8 if dtype in COMPLEX or name in accuracy.ACTIVATIONS else 4
    assert errors.max() <= limit, [x[errors.argmax()] for x in arguments]


@pytest.mark.parametrize(("name", "dtype"), rows_and_dtypes(accuracy.REFERENCES, FLOATS))
def test_special_values(name, dtype):
    grids = np.meshgrid(*[special_values(dtype)] * (2 if name in accuracy.BINARY else 1))
    arguments = [grid.ravel() for grid in grids]
    assert accuracy.errors_of(function(name), name, arguments).max() <= 4
    with np.errstate(all="ignore"):
        exact = accuracy.REFERENCES[name](
            *(x.astype(accuracy.WIDER[x.dtype.type]) for x in arguments)
        )
        expected = exact.astype(dtype)
    if name == "erf":  # mpmath has no signed zero
        expected = np.copysign(expected, arguments[0])
    settled = (exact == 0) | ~np.isfinite(expected)
    assert_identical(function(name)(*arguments)[settled], expected[settled])


@pytest.mark.parametrize(
    ("name", "dtype"),
    # NumPy's own complex exp2, expm1 and log1p are loose at infinities.
    rows_and_dtypes(sorted(set(accuracy.NUMPY_NAMES.split()) - {"exp2", "expm1"}), COMPLEX),
)
def test_complex_special_values_and_branch_cuts(name, dtype):
    z = special_values(dtype)
    result = function(name)(z)
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(z.astype(np.complex128)).astype(dtype)
    if name == "acosh":  # C23's value; NumPy 2.1 has NaN in both parts
        expected[(z.real == 0) & np.isnan(z.imag)] = complex(np.nan, np.pi / 2)
    for part in (np.real, np.imag):
        ours, theirs = part(result), part(expected)
        assert_identical(np.isnan(ours), np.isnan(theirs))
        assert_identical(np.isinf(ours), np.isinf(theirs))
        signed = np.isfinite(z) & ~np.isnan(theirs) & ((z.real == 0) | (z.imag == 0))
        assert_identical(np.signbit(ours[signed]), np.signbit(theirs[signed]))


def test_numpy_ships_its_validation_sets():
    assert len(VALIDATION_SETS) >= 20


@pytest.mark.parametrize(
    "path", [p for p in VALIDATION_SETS if "cbrt" not in p.name], ids=lambda p: p.stem
)
@pytest.mark.parametrize("dtype", FLOATS)
def test_numpy_validation_set(path, dtype):
    rows = [
        line.split(",") for line in path.read_text().splitlines() if line.startswith(f"np.{dtype}")
    ]
    unsigned = f"u{np.dtype(dtype).itemsize}"
    x, expected = (
        np.array([int(row[i], 16) for row in rows], unsigned).view(dtype) for i in (1, 2)
    )
    result = getattr(tp, path.stem.split("-")[-1])(x)
    with np.errstate(all="ignore"):
        assert_identical(np.isnan(result), np.isnan(expected))
        steps = abs(
            (result.view(unsigned) - expected.view(unsigned)).view(unsigned.replace("u", "i"))
        )
        wrong = (steps > [int(row[3]) for row in rows]) & ~np.isnan(expected) & (result != expected)
    assert not wrong.any(), x[wrong]


@pytest.mark.parametrize("dtype", FLOATS)
def test_exact_cases_are_exact(dtype):
    info = np.finfo(dtype)
    exponents = np.arange(info.minexp - info.nmant, info.maxexp)
    powers = np.ldexp(np.ones((), dtype), exponents)
    assert_identical(tp.exp2(exponents.astype(dtype)), powers)
    assert_identical(tp.pow(2, exponents.astype(dtype)), powers)
    assert_identical(tp.log2(powers), exponents.astype(dtype))
    assert_identical(tp.log10(10 ** np.arange(10, dtype=dtype)), np.arange(10, dtype=dtype))
    bases, small = np.meshgrid(np.arange(-25, 26), np.arange(6))
    assert_identical(tp.pow(bases.astype(dtype), small.astype(dtype)), (bases**small).astype(dtype))
    assert tp.hypot(np.array(3, dtype), 4) == 5


@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
@pytest.mark.parametrize("dtype", FLOATS)
def test_a_huge_angle_among_moderate_ones(name, dtype):
    moderate = np.linspace(-50, 50, 301, dtype=dtype)
    for place in range(0, 301, 7):
        x = moderate.copy()
        x[place] = 1e30
        expected = function(name)(moderate)
        expected[place] = function(name)(x[place])
        assert_identical(function(name)(x), expected)


def test_pow_with_a_simple_exponent_is_the_simple_function():
    x = special_values("float32")
    for exponent, simple in ((2, tp.square), (1.0, np.copy), (-1, tp.reciprocal), (0.5, tp.sqrt)):
        assert_identical(tp.pow(x, exponent), simple(x))
    assert_identical(tp.pow(np.array([2, 4]), -1.0), [0.5, 0.25])
    assert tp.power is tp.pow


def test_complex_powers():
    z = np.array([1j, 1 + 1j, 0, 0, 0, np.nan])
    w = np.array([2, 4, 0, 2.5, -1, 0], complex)
    with np.errstate(all="ignore"):
        assert_identical(tp.pow(z, w), z**w, signed_zeros=False)


def test_gelu_refuses_an_unknown_approximation():
    with pytest.raises(tp.ValidationError, match="approximate is 'fast'"):
        tp.gelu(1.0, approximate="fast")


def test_the_coefficients_are_what_their_script_gives():
    script = runpy.run_path(str(Path(__file__).parents[1] / "tools" / "fit_coefficients.py"))
    assert script["tables"]() == json.loads(script["OUTPUT"].read_text())


@pytest.mark.parametrize(("name", "exponent"), accuracy.POWERS.items())
@pytest.mark.parametrize("dtype", HALF + FLOATS)
def test_small_whole_powers_multiply(name, exponent, dtype):
    (x,) = accuracy.sample(name, dtype, 3000, seed=2)
    assert_identical(tp.pow(x, exponent), function(name)(x))
    assert_identical(tp.fuse(lambda x: x**exponent)(x), function(name)(x))
    assert tp.pow(x, exponent, dtype=complex).dtype == complex
