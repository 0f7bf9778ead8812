import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tenprim as tp
from support import arrays
from support.arrays import assert_identical, laid_out, random, special_values
from tenprim._kernels.dtypes import ALL


def saturated(values, dtype):
    info = np.iinfo(dtype)
    whole = [int(np.nan_to_num(float(x))) for x in values]
    return np.array([min(max(n, info.min), info.max) for n in whole], dtype)


@pytest.mark.parametrize("source", ALL)
def test_every_cast(source, rng):
    x = np.append(special_values(source), random(rng, 300, source))
    with np.errstate(all="ignore"):
        if x.dtype.kind in "fc":
            edges = 2.0 ** np.array([7, 8, 15, 16, 31, 32, 63, 64])
            edges = np.outer([1, -1], edges).astype(x.real.dtype).ravel()
            x = np.concatenate([x, edges, np.nextafter(edges, 0), edges - 1, edges + 1])
        for target in map(np.dtype, ALL):
            real = x if target.kind in "bc" else x.real
            to_integer = real.dtype.kind == "f" and target.kind in "iu"
            expected = saturated(real, target) if to_integer else real.astype(target)
            assert_identical(tp.astype(x, target), expected)


@pytest.mark.parametrize("wide", ["float32", "float64"])
def test_float16_rounds_once(wide):
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    with np.errstate(all="ignore"):
        assert_identical(tp.astype(halves, wide), halves.astype(wide))
        ties = (halves[:-1].astype(wide) + halves[1:].astype(wide)) / 2
        for x in (ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf)):
            assert_identical(tp.astype(x, np.float16), x.astype(np.float16))


@given(arrays.dtypes, arrays.shapes(1, 6), st.data(), arrays.generators)
def test_copies_between_any_layouts(dtype, shape, data, rng):
    x = random(rng, shape, dtype)
    source = laid_out(x, data.draw(arrays.layouts), rng)
    result = tp.ascontiguousarray(source)
    assert result.flags.c_contiguous
    assert result.dtype == source.dtype
    assert_identical(result, x)
    out = laid_out(np.zeros_like(x), data.draw(arrays.layouts), rng)
    assert_identical(tp.astype(source, dtype, out=out), x)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "float64", "complex128"])
def test_transposes_of_every_small_size(dtype, rng):
    for rows in (*range(1, 20), 63, 64, 65, 200):
        for columns in (*range(1, 20), 63, 64, 65, 200):
            x = random(rng, (rows, columns), dtype)
            assert_identical(tp.ascontiguousarray(x.T), x.T)


def test_copies_only_when_asked_or_needed():
    x = np.arange(6.0)
    assert tp.ascontiguousarray(x) is x
    assert tp.astype(x, float, copy=False) is x
    assert not np.shares_memory(tp.astype(x, float), x)
    assert tp.ascontiguousarray(2.5).shape == (1,)
    assert tp.astype(x, ">f4").dtype == ">f4"
    assert_identical(tp.astype(x, ">f4"), x.astype(np.float32))
    assert_identical(tp.astype(x[::-1], float, out=x), np.arange(5.0, -1, -1))
