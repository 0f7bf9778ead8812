"""The reductions that skip NaN, and `where=` and `initial=`."""

import warnings
from functools import partial

import dask.array as da
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tenprim as tp
import tenprim.dask as td
from support import arrays
from support.arrays import (
    assert_identical,
    assert_within,
    at_thread_counts,
    extra_memory,
    laid_out,
    random,
    widened,
)
from support.chunks import assert_matches, uneven

NAN, INF = np.nan, np.inf
SKIPPING = ("nansum", "nanmean", "nanvar", "nanstd", "nanmax", "nanmin")
POSITIONS = ("nanargmax", "nanargmin")
PLAIN = ("sum", "prod", "mean", "var", "std", "max", "min", "all", "any")


def numpy_result(name, x, **options):
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        return getattr(np, name)(x, **options)


def check(name, x, **options):
    try:
        expected = numpy_result(name, x, **options)
    except ValueError:
        with pytest.raises(tp.ValidationError, match=r"empty|all NaN"):
            getattr(tp, name)(x, **options)
        return
    result = getattr(tp, name)(x, **options)
    assert result.dtype.name == expected.dtype.name
    if name.endswith(("max", "min")) or result.dtype.kind in "biu":
        assert_identical(result, expected, signed_zeros=False)
        return
    exact = numpy_result(name, widened(x), **options)
    if name.endswith(("sum", "mean")):
        assert_within(result, exact, numpy_result(name, abs(widened(x)), **options), 8)
    else:
        count = x.size // max(result.size, 1)
        assert_within(result, exact, abs(exact), 2 * count if name == "prod" else 12)


def with_gaps(rng, shape, dtype, share):
    x = np.array(random(rng, shape, dtype))
    if x.dtype.kind in "fc":
        x[rng.random(shape) < share] = complex(1, NAN) if x.dtype.kind == "c" else NAN
    elif x.itemsize == 8:  # which float64 holds exactly
        x >>= 12
    return x


@pytest.mark.parametrize("name", SKIPPING + POSITIONS + PLAIN)
@given(st.data(), arrays.dtypes, arrays.shapes(most=30_000), arrays.layouts, arrays.generators)
def test_matches_numpy(name, data, dtype, shape, layout, rng):
    if name.endswith(("max", "min")) and dtype.startswith("complex"):
        return
    x = with_gaps(rng, shape, dtype, rng.choice([0.01, 0.5, 0.99]) * (name not in PLAIN))
    if name == "prod" and x.dtype.kind in "fc":
        x = np.asarray(np.exp(x / 300), dtype)
    axes = st.integers(-len(shape), len(shape) - 1) if shape else st.none()
    if shape and name not in POSITIONS:
        axes |= st.lists(st.integers(0, len(shape) - 1), unique=True).map(tuple)
    options = {"axis": data.draw(st.none() | axes), "keepdims": data.draw(st.booleans())}
    if name in PLAIN or (name in SKIPPING and rng.random() < 0.4):
        lengths = [n if rng.random() < 0.8 else 1 for n in shape[rng.integers(2) :]]
        mask = np.asarray(rng.random(lengths) < rng.choice([0.02, 0.5, 0.98]))
        options["where"] = laid_out(mask, data.draw(arrays.layouts), rng)
        if name.endswith(("max", "min")) or (name.endswith(("sum", "prod")) and rng.integers(2)):
            options["initial"] = 1
        if name in PLAIN and x.dtype.kind in "fc" and layout != "broadcast":
            x[~np.broadcast_to(options["where"], shape)] = rng.choice([NAN, INF])
    check(name, laid_out(x, layout, rng), **options)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64"])
@pytest.mark.parametrize("shape", [(3, 40_001), (300, 517), (20_011, 7)])
def test_many_tiles_at_any_thread_count(dtype, shape, rng):
    x = with_gaps(rng, shape, dtype, 0.2)
    x[: shape[0] // 2, : shape[1] // 2] = NAN  # whole tiles with no values
    for name in SKIPPING[:4] if x.dtype.kind == "c" else SKIPPING + POSITIONS:
        for axis in (0, 1, None):
            if name not in POSITIONS or not np.isnan(x).all(axis).any():
                first, *others = at_thread_counts(partial(getattr(tp, name), x, axis))
                for other in others:
                    assert_identical(other, first)
            if name != "nanvar":
                check(name, x, axis=axis)


@pytest.mark.parametrize("length", [2, 67, 9001])
@pytest.mark.parametrize("order", "CF")
def test_a_leading_nan_never_wins(length, order):
    assert tp.nanargmin([NAN, 4, 2]) == 2
    assert tp.nanargmin([NAN, INF]) == 1
    places = np.linspace(0, length - 1, 20).astype(int)
    x = np.asarray(np.where(np.arange(length) < places[:, None], NAN, INF), order=order)
    assert_identical(tp.nanargmin(x, 1), places)
    assert_identical(tp.nanargmax(-x, 1), places)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("share", [0.1, 0.995])
def test_no_cancellation_and_no_overflow(axis, share, rng):
    gaps = np.where(rng.random((700, 700)) < share, NAN, 1).astype("f4")
    noise = rng.standard_normal(gaps.shape).astype("f4")
    for x in (noise + 1e7, noise * 1e30, noise * 1e-30, np.float32(3e38), np.float32(0.1)):
        check("nanstd", x * gaps, axis=axis)
    assert_within(tp.nanmean(gaps * 3e38), np.float64(3e38), 3e38, 8)


def test_too_few_values():
    x = np.array([[NAN, NAN], [1, NAN], [1, 2]])
    for name in SKIPPING:
        check(name, x, axis=1)
    for ddof in (1, 2, 0.5):
        check("nanvar", x, axis=1, ddof=ddof)
        assert_identical(tp.var(x, 1, ddof=ddof, where=x == x), tp.nanvar(x, 1, ddof=ddof))
    assert tp.nanmax(x, 1, initial=1.5).tolist() == [1.5, 1.5, 2]
    assert tp.min(np.ones((2, 0), "i1"), 1, initial=7).tolist() == [7, 7]


def test_where_on_reductions_that_lack_it_in_numpy(rng):
    x, mask = rng.integers(-3, 3, (40, 300)), rng.random((40, 300)) < 0.5
    mask[0] = False
    assert_identical(tp.count_nonzero(x, 1, where=mask), np.count_nonzero(x * mask, 1))
    expected = np.logaddexp.reduce(np.where(mask, x, -INF), 1)
    np.testing.assert_allclose(tp.logsumexp(x, 1, where=mask), expected, 1e-14)


def test_out_may_be_the_mask():
    mask = np.ones((3000, 3000), bool)
    assert not tp.all(np.zeros(mask.shape, bool), 0, out=mask[:, -1], where=mask).any()


@pytest.mark.parametrize(
    ("name", "options", "error", "cause"),
    [
        ("sum", {"where": [1, 0]}, tp.ArgumentTypeError, "where has dtype"),
        ("sum", {"where": [True] * 3}, tp.ValidationError, "where has shape"),
        ("max", {"where": [True] * 2}, tp.ValidationError, "initial"),
        ("max", {"initial": [1, 2]}, tp.ValidationError, "initial is"),
        ("nansum", {"dtype": bool}, tp.UnsupportedError, "dtype is bool"),
        ("nanargmax", {}, tp.ValidationError, "all NaN"),
    ],
)
def test_errors_name_the_cause_and_write_nothing(name, options, error, cause):
    out = np.full(2, 7, int if name in POSITIONS else float)
    with pytest.raises(error, match=f"{name}: .*{cause}"):
        getattr(tp, name)([[1, 2], [NAN, NAN]], 1, out=out, **options)
    assert out.tolist() == [7, 7]


def test_no_temporary_of_the_data_size(rng):
    x = with_gaps(rng, (2000, 2000), "float32", 0.1)
    mask = x > 0
    assert extra_memory(lambda: tp.nanstd(x, 0, where=mask)) < x.nbytes // 8


def test_numpy_spellings_run_fused(rng):
    def program(x, mask):
        y = x * 2
        return [
            *[getattr(np, name)(y, axis=0) for name in SKIPPING + POSITIONS],
            (y + 1).sum(0, where=mask),
            np.mean(y - 1, where=y > 0),
            np.max(np.fmax(y, 0), 1, initial=3),
        ]

    x = with_gaps(rng, (300, 500), "float64", 0.1)
    for pair in zip(tp.fuse(program, strict=True)(x, x > 0), program(x, x > 0), strict=True):
        np.testing.assert_allclose(*pair, 1e-12, 1e-12)


@pytest.mark.parametrize("name", [*SKIPPING, *POSITIONS, *PLAIN, "logsumexp", "count_nonzero"])
def test_chunks_with_no_values(name, rng):
    x = rng.uniform(1, 2, (12, 10))
    mask = rng.random(x.shape) < 0.7
    mask[:9, :3], mask[-1], mask[:, -1] = False, True, True
    x[~mask] = NAN
    options = {"initial": 1.5} if name in ("sum", "prod", "max", "min", "nanmin") else {}
    cases = [({}, (1, 4), 0), ({}, (5, 4), None)]
    if name not in POSITIONS:
        mask[:, 0] = False
        cases = [({"where": mask}, (1, 4), 0), ({"where": mask[0]}, (12, 4), 0), cases[1]]
    for more, chunks, axis in cases:
        if name == "nanmax" and more:
            more |= {"initial": 0}
        lazy = {k: uneven(v, (0,)) if k == "where" else v for k, v in more.items()}
        result = getattr(td, name)(da.from_array(x, chunks), axis, **options, **lazy)
        assert_matches(result, getattr(tp, name)(x, axis, **options, **more))


def test_a_chunked_slice_of_only_nan_raises():
    with pytest.raises(tp.ValidationError, match="all NaN"):
        td.nanargmin(da.full(6, NAN, chunks=2)).compute(scheduler="sync")


@pytest.mark.parametrize(
    ("name", "values", "initial", "expected"),
    [
        ("prod", np.full(300, 20.0), 1e-300, 2.0**300),
        ("prod", np.full(300, 0.05), 1e300, 2.0**-300),
        ("prod", np.full(2, 1e200), 0, 0),
        ("sum", np.full(2, 1e308), -1.5e308, 5e307),
        ("nansum", np.array([6e4, np.nan, 6e4], np.float16), -6e4, 6e4),
    ],
)
def test_an_initial_value_keeps_a_total_in_range(name, values, initial, expected):
    x = np.ones((2, 3, len(values)), values.dtype)
    x[0, 1], x[1, 1] = values, np.inf
    where = np.array([True, False])[:, None, None]
    if name != "prod":
        x[0, 0] = 0
    options = {"axis": (0, 2), "where": where, "initial": initial}
    lazy = getattr(td, name)(da.from_array(x, 2), **options).compute()
    for result in (getattr(tp, name)(x, **options), lazy):
        np.testing.assert_allclose(result[:2], [initial, expected], 1e-12)
    np.testing.assert_allclose(getattr(tp, name)(values, initial=initial), expected, 1e-12)
