"""Dask arrays in awkward chunks, and their comparison with results in memory."""

import dask
import dask.array as da
import numpy as np


def uneven(x, whole=(), seed=0):
    """x in chunks of random sizes, an empty one among them, along all axes but `whole`."""
    rng = np.random.default_rng([seed, *x.shape])
    chunks = []
    for axis, n in enumerate(x.shape):
        cuts = [] if axis - x.ndim in whole else rng.permutation(n)[:2].tolist()
        chunks.append(tuple(np.diff(sorted([0, *cuts, *cuts[:1], n])).tolist()))
    return da.from_array(x, chunks=tuple(chunks))


def assert_matches(lazy, expected, *, relative=False, exact=False, scheduler="sync"):
    """Unless `exact`, within a few roundings: of each value if `relative`, else of the largest."""
    assert isinstance(lazy, da.Array)
    assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
    blocks = dask.compute(*lazy.to_delayed().ravel(), scheduler=scheduler)
    result = np.empty(lazy.shape, lazy.dtype)
    for block, place in zip(blocks, da.core.slices_from_chunks(lazy.chunks), strict=True):
        assert (block.shape, block.dtype) == (result[place].shape, lazy.dtype)
        result[place] = block
    if exact or expected.dtype.kind not in "fc":
        return np.testing.assert_array_equal(result, expected)
    tolerance = float(np.finfo(expected.dtype).eps) * (1 if expected.dtype == np.float16 else 32)
    largest = 0 if relative else np.max(abs(expected), where=np.isfinite(expected), initial=0)
    np.testing.assert_allclose(result, expected, rtol=tolerance, atol=tolerance * largest)
