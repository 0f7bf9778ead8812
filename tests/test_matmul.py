import gc
import pickle
import weakref

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import tenprim as tp
from support import arrays
from support.arrays import assert_identical, assert_within, laid_out, random
from tenprim._kernels.dtypes import INEXACT
from tenprim._runtime.constants import constant_buffer

# Rows, depth and columns that between them reach every path.
SIZES = [
    (1, 1, 1), (4, 4, 4), (500, 3, 3), (333, 8, 8), (67, 67, 67), (1, 3000, 1), (200, 700, 1),
    (1, 300, 2100), (3, 900, 130), (130, 900, 3), (5, 40_000, 5), (50, 1100, 300), (301, 2, 301),
]  # fmt: skip


def check(result, a, b, bias=False):
    bias = np.asarray(bias)
    assert result.dtype.name == np.result_type(a, b, bias).name
    if result.dtype.kind in "biu":
        with np.errstate(over="ignore"):
            assert_identical(result, a.astype(result.dtype) @ b.astype(result.dtype) + bias)
        return
    # Long doubles have no BLAS, so they serve only where the product is small.
    small = result.size * a.shape[-1] < 300_000
    wide = np.result_type(result, np.longdouble if small else np.float64)
    a, b = a.astype(result.dtype).astype(wide), b.astype(result.dtype).astype(wide)
    assert_within(result, a @ b + bias, abs(a) @ abs(b) + abs(bias.astype(wide)), 8)


@given(st.data(), arrays.dtypes, arrays.shapes(3, 5, most=400_000), arrays.generators)
def test_matches_numpy(data, dtype, sizes, rng):
    *batch, m, k, n = sizes
    shapes = []
    for core in ([m, k], [k, n]):
        own = [size if rng.random() < 0.7 else 1 for size in batch][rng.integers(2) :]
        shapes.append([k] if rng.random() < 0.15 else own + core)
    other = data.draw(st.just(dtype) | arrays.dtypes)
    a, b = (
        laid_out(random(rng, shape, own), data.draw(arrays.layouts), rng)
        for shape, own in zip(shapes, (dtype, other), strict=True)
    )
    result = tp.matmul(a, tp.constant(b) if data.draw(st.booleans()) else b)
    check(result, a, b)
    bias = random(rng, [size if rng.random() < 0.6 else 1 for size in result.shape], dtype)
    out = laid_out(np.ones_like(result), data.draw(arrays.layouts), rng)
    assert tp.linear(a, b, laid_out(bias, data.draw(arrays.layouts), rng), out=out) is out
    check(out, a, b, bias)


@pytest.mark.parametrize("dtype", [*INEXACT, "int32", "uint64", "float16", "bool"])
@pytest.mark.parametrize(("m", "k", "n"), SIZES)
def test_every_path(dtype, m, k, n, rng):
    a, b, bias = (random(rng, shape, dtype) for shape in ((m, k), (k, n), n))
    if dtype == "bool":
        a &= rng.random(a.shape) < 2 / k
    check(tp.linear(a, b, bias), a, b, bias)
    for x, w in ((a, b.copy("F")), (a.copy("F"), b), (a, tp.constant(b))):
        check(tp.matmul(x, w), a, b)


@pytest.mark.parametrize("share", [0, 0.02, 0.3, 1])
@pytest.mark.parametrize(("m", "k", "n"), [(7, 9, 8), (200, 700, 1), (1, 300, 2100), (5, 0, 1)])
def test_bools_that_match_early_late_or_never(share, m, k, n, rng):
    a, b = rng.random((2, m, k)) < share, rng.random((k, n)) < share
    a[1, m // 2 :] = False
    for x in (a, a[0], a[0].copy("F"), (a * np.uint8(2)).view(bool)[0]):
        assert_identical(tp.matmul(x, b), (x.view(np.uint8) != 0) @ b)


def truths(rng, shape, depth):
    """Any nonzero bytes, so rare or common that a sum over `depth` may end early, late or false."""
    share = rng.choice([0.9, 0.3, 3 / depth**0.5, 0.7 / depth**0.5])
    return (rng.integers(1, 256, shape, np.uint8) * (rng.random(shape) < share)).view(bool)


@given(st.data(), arrays.shapes(4, 4, most=30_000_000, empty=False), arrays.generators)
def test_bools_in_every_layout(data, sizes, rng):
    batch, m, k, n = rng.permutation(sizes).tolist()
    assume(batch * max(m * k, k * n, m * n) < 1_000_000)
    a, b, bias = (truths(rng, (batch, *shape), k) for shape in ((m, k), (k, n), (m, n)))
    expected = (a.view(np.uint8) != 0).astype("f4") @ (b.view(np.uint8) != 0).astype("f4") > 0
    a, b, out = (laid_out(x, data.draw(arrays.layouts), rng) for x in (a, b, bias.copy()))
    for result in arrays.at_thread_counts(lambda: tp.matmul(a, b), (1, 3)):
        assert_identical(result.view(np.uint8), expected.view(np.uint8))
    assert_identical(tp.linear(a, b, bias, out=out), expected | (bias.view(np.uint8) != 0))
    mask = rng.random(expected.shape) < rng.choice([0.01, 0.6])
    assert_identical(tp.einsum("bik,bkj->bij", a, b, mask=mask), expected & mask)


@pytest.mark.parametrize(
    ("m", "k", "n"), [(3, 3, 3), (8, 8, 8), (2, 40, 19), (1, 70, 5), (9, 90, 9)]
)
def test_many_small_bool_matrices(m, k, n, rng):
    a, b, bias = (rng.random((5003, *shape)) < k**-0.5 for shape in ((m, k), (k, n), (1, n)))
    for x, w in ((a, b), (a.copy("F"), b), (a.copy("F"), b.copy("F"))):
        assert_identical(tp.matmul(x, w), a @ b)
        assert_identical(tp.linear(x, w, bias), a @ b | bias)


@pytest.mark.parametrize("side", [2, 7, 40])
@pytest.mark.parametrize("spec", ["iajb,bkal->lijk", "abi,baj->ij", "iab,iba->i", "aib,ajb->jbi"])
def test_bools_over_several_axes(spec, side, rng):
    sizes = {"a": side, "b": 1100 // side, "i": side + 1, "j": 9, "k": 3, "l": side}
    a, b = (rng.random([sizes[x] for x in term]) < 0.03 for term in spec.split("->")[0].split(","))
    expected = np.einsum(spec, a.astype("f4"), b.astype("f4"), optimize=True) > 0
    assert_identical(tp.einsum(spec, a, b), expected)


def test_dense_bools_are_read_only_up_to_the_first_match():
    a = np.broadcast_to(True, (300, 10**12))
    assert tp.matmul(a, a.T).all()
    assert tp.einsum("ik,jk", a[:2], a[:3]).all()


@pytest.mark.parametrize("dtype", INEXACT)
@pytest.mark.parametrize(("k", "n"), [(3, 70_001), (201, 203), (1000, 999)])
def test_a_vector_times_a_matrix(dtype, k, n, rng):
    a, b, bias = (random(rng, shape, dtype) for shape in (k, (k, n), n))
    first, *others = arrays.at_thread_counts(lambda: tp.linear(a, b, bias))
    check(first, a, b, bias)
    for other in others:
        assert_identical(other, first)


@pytest.mark.parametrize("dtype", INEXACT)
def test_products_whose_batch_is_contiguous(dtype, rng):
    a, b = (random(rng, (*shape, 1003), dtype).T for shape in ((11, 2), (3, 11)))
    out = np.empty((3, 2, 1003), dtype).T
    check(tp.matmul(a, b, out=out), a, b)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "int32"])
def test_every_edge_of_a_tile(dtype, rng):
    a, b = random(rng, (13, 5), dtype), random(rng, (5, 131), dtype)
    for n in (*range(1, 70), 128, 131):
        for m in (1, 2, 3, 4, 5, 6, 7, 13):
            out = np.zeros((m + 1, n + 1), dtype)
            check(tp.matmul(a[:m], b[:, :n], out=out[:m, :n]), a[:m], b[:, :n])
            assert not out[m].any()
            assert not out[:, n].any()


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64", "complex128", "int8"])
def test_batches_of_tiny_matrices(dtype, rng):
    for m, k, n in np.ndindex(5, 5, 5):
        a, b = random(rng, (101, m + 1, k + 1), dtype), random(rng, (101, k + 1, n + 1), dtype)
        for w in (b, b[0], b.mT.copy().mT):
            check(tp.matmul(a, w), a, w)


@pytest.mark.parametrize(
    ("m", "k", "n"), [*SIZES, (700, 1100, 600), (2001, 2100, 1), (40, 30_000, 40)]
)
def test_the_same_bits_at_any_thread_count(m, k, n, rng):
    a, b = random(rng, (m, k), "float32"), random(rng, (k, n), "float32")
    for w in (b, tp.constant(b), b.astype(np.float16)):
        first, *others = arrays.at_thread_counts(lambda w=w: tp.matmul(a, w))
        check(first, a, w)
        for other in others:
            assert_identical(other, first)


def test_a_long_dot_product_stays_accurate():
    x = np.full(4_000_000, 0.1, np.float32)
    exact = len(x) * np.longdouble(x[0]) ** 2
    assert_within(tp.matmul(x, x), exact, exact, 40)


@pytest.mark.parametrize("every", [None, 1, 50])
def test_many_long_sums_stay_accurate(every):
    a = np.broadcast_to(np.full(600_000, 0.1, np.float32), (130, 600_000))
    picked = np.arange(130 * 130).reshape(130, 130) % (every or 1) == 0
    exact = picked * (a.shape[1] * float(a[0, 0]) ** 2)
    assert_within(tp.einsum("ik,jk", a, a, mask=picked if every else None), exact, exact, 50)


@pytest.mark.parametrize(("m", "k", "n"), SIZES[1:])
def test_a_nan_reaches_only_its_own_row_and_column(m, k, n, rng):
    a, b = random(rng, (m, k), "float64"), random(rng, (k, n), "float64")
    a[-1, -1] = b[0, 0] = np.nan
    expected = np.zeros((m, n), bool)
    expected[-1] = expected[:, 0] = True
    assert_identical(np.isnan(tp.matmul(a, b)), expected)


def test_dtype_and_scalar_bias(rng):
    a = random(rng, (3, 3), "int8")
    assert_identical(tp.matmul(a, a, dtype=np.int32), np.matmul(a, a, dtype=np.int32))
    x = a.astype(np.float32)
    assert_identical(tp.linear(x, x, 0.5), x @ x + 0.5)
    with pytest.raises(tp.ArgumentTypeError, match="cannot give dtype int32"):
        tp.matmul(x, x, dtype=np.int32)
    with pytest.raises(OverflowError, match="linear"):
        tp.linear(a, a, 1000)


def test_needs_only_packing_buffers(rng):
    a = random(rng, (1500, 1500), "float32")
    for x, w in ((a, a), (a.T, a.T[::-1]), (a.astype(np.float16), a)):
        assert arrays.extra_memory(lambda x=x, w=w: tp.matmul(x, w)) < tp.get_num_threads() * 3e6


def test_a_constant_cannot_change(rng):
    w = random(rng, (5, 4), "float32").T
    frozen = tp.constant(w)
    assert type(frozen) is np.ndarray
    assert_identical(frozen, w)
    assert not np.shares_memory(frozen, w)
    for view in (frozen, frozen[1:], frozen.T):
        with pytest.raises(ValueError, match="WRITEABLE"):
            view.flags.writeable = True
    for copy in (frozen.copy(), pickle.loads(pickle.dumps(frozen))):
        assert constant_buffer(copy) is None
    assert tp.constant([]).shape == (0,)
    assert tp.constant(3).shape == ()


def test_packed_forms_are_kept_bounded_and_die_with_their_constant(rng):
    x = random(rng, (50, 400), "float32")
    frozen = tp.constant(random(rng, (400, 400), "float32"))
    buffer = constant_buffer(frozen)
    tp.matmul(x, frozen)
    one_form = buffer.form_bytes
    tp.matmul(x[:20], frozen[:])
    assert buffer.form_bytes == one_form >= frozen.nbytes
    for view in (frozen.T, frozen[::-1], *(frozen[:, start:] for start in range(12))):
        check(tp.matmul(x, view), x, view)
    assert one_form < buffer.form_bytes < 5 * frozen.nbytes
    alive = weakref.ref(buffer)
    del frozen, view, buffer
    gc.collect()
    assert alive() is None
