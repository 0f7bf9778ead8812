"""Cholesky, QR, eigh, the SVD and what builds on them, by residuals and against NumPy and SciPy."""

from functools import partial

import dask.array as da
import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st

import tenprim as tp
import tenprim.dask as td
from support import arrays
from support.arrays import assert_identical, at_thread_counts, laid_out, placements, widened
from support.chunks import assert_matches
from tenprim._kernels.dtypes import INEXACT

la = tp.linalg
SPECTRA = ("random", "repeated", "clustered", "deficient", "graded", "zero")
# In lanes, in lanes only as a batch, and by LAPACK.
SIZES = st.sampled_from([0, 1, 2, 3, 4, 5, 8, 13, 24, 40, 70, 131])
each_dtype = pytest.mark.parametrize("dtype", INEXACT)


def normal(rng, shape, dtype):
    x = rng.standard_normal(shape)
    return (x + 1j * rng.standard_normal(shape) if np.dtype(dtype).kind == "c" else x).astype(dtype)


def adjoint(x):
    return x.conj().mT


def spectrum(rng, kind, shape, dtype):
    eps, k = np.finfo(dtype).eps, shape[-1]
    return {
        "random": rng.random(shape),
        "repeated": rng.integers(1, 3, shape),
        "clustered": 1 + eps * rng.integers(0, 9, shape),
        "deficient": rng.random(shape) * (np.arange(k) < k // 2),
        "graded": np.geomspace(1, eps**2, k) * np.ones(shape),
        "zero": np.zeros(shape),
    }[kind]


@st.composite
def cases(draw, hermitian=False):
    """A batch of matrices with a chosen spectrum, at any scale, in any layout."""
    dtype, rng = draw(st.sampled_from(INEXACT)), draw(arrays.generators)
    m = draw(SIZES)
    n = m if hermitian else draw(SIZES)
    batch = draw(arrays.shapes(0, 2, most=max(30_000 // (max(m, n) + 6) ** 2, 2)))
    wide = np.result_type(dtype, float)
    u, v = (np.linalg.qr(normal(rng, (*batch, side, min(m, n)), wide)).Q for side in (m, n))
    values = spectrum(rng, draw(st.sampled_from(SPECTRA)), (*batch, 1, min(m, n)), dtype)
    a = u * values * rng.choice([-1, 1], values.shape) @ adjoint(u if hermitian else v)
    if draw(st.booleans()):
        grades = np.geomspace(1, 1e-12, n)[rng.permutation(n)]
        a = a * grades * (grades[:, None] if hermitian else 1)
    info = np.finfo(dtype)
    a = (a * draw(st.sampled_from([1, 1, float(info.max) / 4, float(info.tiny) * 64]))).astype(
        dtype
    )
    if hermitian:
        a = np.tril(a, -1) + adjoint(np.tril(a, -1)) + a.real * np.eye(n, dtype=dtype)
    return laid_out(a, draw(arrays.layouts), rng)


def size(x):
    return abs(widened(x)).max((-2, -1), initial=0)


def assert_close(product, a):
    """Within a few roundings of the 2-norm, which the Frobenius norm bounds."""
    info, side = np.finfo(a.dtype), max(a.shape[-2:])
    scale = np.sqrt((abs(widened(a)) ** 2).sum((-2, -1))) + widened(np.array(info.tiny))
    assert (size(product - a) <= (12 + side / 2) * info.eps * scale).all()


def assert_orthonormal(q):
    error = size(adjoint(widened(q)) @ widened(q) - np.eye(q.shape[-1]))
    assert (error <= (8 + 1.5 * q.shape[-2]) * np.finfo(q.dtype).eps).all()


def assert_same_form(ours, theirs):
    assert [(x.shape, x.dtype) for x in ours] == [(x.shape, x.dtype) for x in theirs]


def diagonal(values):
    return widened(values)[..., None] * np.eye(values.shape[-1])


@given(cases(), st.sampled_from(["reduced", "complete"]))
def test_qr(a, mode):
    q, r = la.qr(a, mode)
    assert_same_form((q, r), np.linalg.qr(np.zeros(a.shape, a.dtype.name), mode))
    assert_close(widened(q) @ widened(r), a)
    assert_orthonormal(q)
    assert_identical(r, np.triu(r))
    assert not np.diagonal(r, 0, -2, -1).imag.any()


@each_dtype
@pytest.mark.parametrize(
    "shape", [(40, 3, 3), (9, 5, 8), (1, 1), (90, 70), (2, 30_011, 5), (9000, 33)]
)
def test_qr_has_lapacks_signs(rng, dtype, shape):
    a = normal(rng, shape, dtype)
    q, r = np.linalg.qr(a)
    tolerance = 3000 * np.finfo(dtype).eps
    for ours, theirs in zip((*la.qr(a), la.qr(a, "r")), (q, r, r), strict=True):
        np.testing.assert_allclose(ours, theirs, 0, tolerance * abs(theirs).max())


@given(cases(hermitian=True), st.sampled_from("LU"))
def test_eigh(a, triangle):
    unread = np.triu(np.ones(a.shape[-2:], bool), 1)
    half = np.where(unread if triangle == "L" else unread.T, np.nan, a)
    values, vectors = la.eigh(half, triangle)
    assert_same_form((values, vectors), np.linalg.eigh(np.zeros(a.shape, a.dtype.name)))
    assert (values[..., 1:] >= values[..., :-1]).all()
    assert_orthonormal(vectors)
    for found in (values, la.eigvalsh(half, triangle)):
        assert_close(widened(vectors) @ diagonal(found) @ adjoint(widened(vectors)), a)


def check_svd(a, full, **options):
    u, values, vh = la.svd(a, full, **options)
    assert_same_form((u, values, vh), np.linalg.svd(np.zeros(a.shape, a.dtype.name), full))
    assert (values[..., 1:] <= values[..., :-1]).all()
    assert not np.signbit(values).any()
    assert_orthonormal(u)
    assert_orthonormal(vh.mT)
    k = values.shape[-1]
    for found in (values, la.svd(a, compute_uv=False, **options)):
        assert_close(widened(u[..., :k]) * found[..., None, :] @ widened(vh[..., :k, :]), a)


@given(cases(), st.booleans())
def test_svd(a, full):
    check_svd(a, full)


@each_dtype
@pytest.mark.parametrize("shape", [(30_011, 3), (2, 17, 9000)])
def test_the_svd_of_a_tall_or_wide_matrix(rng, dtype, shape):
    a = normal(rng, shape, dtype)
    check_svd(a, False)
    u, _, vh = la.svd(a, False)
    assert size(adjoint(u) @ u - np.eye(u.shape[-1])).max() < 50 * np.finfo(dtype).eps
    assert size(vh @ adjoint(vh) - np.eye(u.shape[-1])).max() < 50 * np.finfo(dtype).eps


@each_dtype
def test_a_hermitian_svd(rng, dtype):
    a = normal(rng, (20, 5, 5), dtype)
    a = (a + adjoint(a)) * (np.arange(20) > 0)[:, None, None]
    check_svd(a, True, hermitian=True)
    np.testing.assert_allclose(la.pinv(a, hermitian=True), np.linalg.pinv(a), 0, 1e-2)


@given(cases(), st.booleans())
def test_cholesky(a, upper):
    n, scale = a.shape[-1], np.maximum(size(a), np.finfo(a.dtype).tiny * 64)[..., None, None]
    unit = (a / scale).astype(np.result_type(a.dtype, float))
    gram = adjoint(unit) @ unit / max(a.shape[-2], 1) + 1e-3 * np.eye(n)
    gram = (gram * scale).astype(a.dtype.name)
    half = np.triu(gram) if upper else np.tril(gram)
    factor = la.cholesky(half, upper=upper)
    low = adjoint(factor) if upper else factor
    assert factor.dtype == gram.dtype
    assert (low == np.tril(low)).all()
    assert (np.diagonal(low, 0, -2, -1).real > 0).all()
    assert_close(widened(low) @ adjoint(widened(low)), gram)


def test_repeated_eigenvalues():
    for count in (1, 70_001):
        values, vectors = la.eigh(np.broadcast_to(np.ones((3, 3)) + 2 * np.eye(3), (count, 3, 3)))
        np.testing.assert_allclose(values, np.broadcast_to([2, 2, 5], (count, 3)), 1e-15)
        assert_orthonormal(vectors)


def test_every_small_matrix_of_signs_converges():
    every = np.indices([3] * 9).reshape(9, -1).T.reshape(-1, 3, 3) - 1
    for dtype in ("float32", "float64"):
        a = every.astype(dtype)
        check_svd(a, True)
        values, vectors = la.eigh(a + a.mT)
        assert_close(vectors * values[..., None, :] @ vectors.mT, a + a.mT)


FUNCTIONS = {
    **{
        name: getattr(la, name)
        for name in ["cholesky", "qr", "eigh", "eigvalsh", "svd", "svdvals", "pinv"]
    },
    "solve_triangular": lambda a, **given: la.solve_triangular(
        a, np.ones(a.shape[-1]), lower=True, **given
    ),
    "lstsq": lambda a, **given: la.lstsq(a, np.ones(a.shape[-1]), **given)[::3],
}


def listed(results):
    return list(results) if isinstance(results, tuple) else [results]


def positive(rng, count, n, dtype):
    x = normal(rng, (count, n, n), dtype)
    return (x + adjoint(x) + 8 * n * np.eye(n)).astype(dtype)


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize(
    ("count", "n", "dtype"),
    [(2100, 3, "float32"), (18, 9, "complex128"), (2, 140, "float64"), (2, 165, "complex64")],
)
def test_an_odd_matrix_is_named_and_changes_no_other(rng, name, count, n, dtype):
    a, function = positive(rng, count, n, dtype), FUNCTIONS[name]
    expected = listed(function(a))
    for place, value in zip(placements(count), [np.inf, np.nan] * 5, strict=False):
        odd = a.copy()
        odd[place, -1, 0] = value
        odd[place - 1] = np.diag(np.diag(a[place - 1]))  # which converges at once
        with pytest.raises(tp.LinAlgError, match=f"^{name}: matrix {place} of a is not finite"):
            function(odd)
        for found, usual in zip(listed(function(odd, on_singular="nan")), expected, strict=True):
            assert np.isnan(found[place]).all()
            assert_identical(*(np.delete(x, [place - 1, place], 0) for x in (found, usual)))


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize(("count", "n"), [(3001, 4), (7, 48)])
def test_the_same_bits_at_any_thread_count_and_in_any_layout(rng, name, count, n):
    a = positive(rng, count, n, "float64")
    first, *others = at_thread_counts(lambda: listed(FUNCTIONS[name](a)))
    others.append(listed(FUNCTIONS[name](laid_out(a, "swapped", rng))))
    for other in others:
        list(map(assert_identical, other, first, strict=True))


def test_a_tall_matrix_that_is_not_finite(rng):
    a = rng.standard_normal((3, 30_000, 4))
    a[1, 20_000, 3] = np.inf
    for function in (la.qr, partial(la.svd, full_matrices=False)):
        with pytest.raises(tp.LinAlgError, match="matrix 1 of a is not finite"):
            function(a)
        for found in function(a, on_singular="nan"):
            assert np.isnan(found[1]).all()
            assert np.isfinite(found[::2]).all()


@pytest.mark.parametrize("n", [2, 150, 170])
def test_what_is_not_positive_definite_or_is_singular(rng, n):
    a = positive(rng, 6, n, "float64").reshape(2, 3, n, n)
    a[1, 2, -1, -1] = 0
    with pytest.raises(tp.LinAlgError, match=r"matrix \(1, 2\) of a is not positive definite"):
        la.cholesky(a)
    with pytest.raises(tp.LinAlgError, match=r"matrix \(1, 2\) of a is singular"):
        la.solve_triangular(a, np.zeros(n))
    lazy = td.linalg.cholesky(da.from_array(a, (1, 2, n, n)))
    with pytest.raises(tp.LinAlgError, match=r"matrix \(1, 2\) of a is not positive definite"):
        lazy.compute(scheduler="sync")


@given(
    st.sampled_from(INEXACT),
    st.sampled_from([0, 1, 2, 3, 7, 33, 130, 170, 260]),
    st.sampled_from([(), (1,), (5,), (70,)]),
    st.sampled_from([((), ()), ((19,), (19,)), ((), (3,)), ((2, 1), (3,)), ((4,), ())]),
    st.booleans(),
    arrays.layouts,
    arrays.generators,
)
def test_solve_triangular(dtype, n, sides, batches, lower, layout, rng):
    a = (normal(rng, (*batches[0], n, n), dtype) + 3 * n**0.5 * np.eye(n)).astype(dtype)
    b = normal(rng, (*batches[1], n, *sides) if sides else (n,), dtype)
    read = np.tri(n, dtype=bool) if lower else np.tri(n, dtype=bool).T
    given_a = laid_out(np.where(read, a, np.nan), layout, rng)
    x = la.solve_triangular(given_a, laid_out(b, layout, rng), lower=lower)
    expected = np.linalg.solve(a * read, b)
    assert_same_form([x], [expected])
    np.testing.assert_allclose(
        x, expected, 0, 200 * np.finfo(dtype).eps * abs(expected).max(initial=0)
    )


@each_dtype
@pytest.mark.parametrize("shape", [(7, 3), (3, 7), (5, 5), (150, 90), (20_000, 4), (0, 3), (3, 0)])
@pytest.mark.parametrize("deficient", [False, True])
@pytest.mark.parametrize("sides", [(), (2,)])
def test_lstsq_and_pinv(rng, dtype, shape, deficient, sides):
    a, b = normal(rng, (3, *shape), dtype), normal(rng, (shape[0], *sides), dtype)
    if deficient and a.size:
        a[1, :, -1], a[1, -1] = a[1, :, 0], a[1, 0]
        a[1, -1, -1] = a[1, 0, 0]
        a[1, 0, -1] = a[1, -1, 0] = a[1, 0, 0]
    close = partial(
        np.testing.assert_allclose, rtol=3000 * np.finfo(dtype).eps, atol=3000 * np.finfo(dtype).eps
    )
    batch = la.lstsq(a, b)
    for i in range(2):
        ours, theirs = la.lstsq(a[i], b), np.linalg.lstsq(a[i], b, 1e-6)
        assert_same_form(ours, theirs)
        list(map(close, ours, theirs, strict=True))
        close(batch.solution[i], theirs[0])
        assert batch.rank[i] == theirs[2]
    close(la.pinv(a, rtol=None), np.linalg.pinv(a, 1e-6))


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        (np.array([[1, 1], [1, -1]]) * 1.5e308, [1e308] * 2, [2 / 3, 0]),
        (np.array([[1, 1, 0], [1, -1, 0]]) * 1.5e308, [1e308] * 2, [2 / 3, 0, 0]),
        (np.ones((100, 1), "f4"), np.full(100, 1e38, "f4"), [1e38]),
        (np.eye(100) * 1e-310 + 0j, np.eye(100) * 1e-310, np.eye(100)),
    ],
)
def test_lstsq_at_the_ends_of_the_range(a, b, expected):
    x, _, rank, _ = la.lstsq(a, b)
    np.testing.assert_allclose(x, expected, 1e-5, 1e-15)
    assert rank == min(a.shape)


@pytest.mark.parametrize("rcond", [0, 1, 1e-300])
def test_lstsq_of_an_exactly_singular_matrix(rcond):
    a = np.array([[-1.0, 0, 1], [0, 0, 0], [1, -1, 2]])
    x, _, rank, _ = la.lstsq(a, np.ones(3), rcond)
    np.testing.assert_allclose(x, np.array([-4, -1, 7]) / 11)
    assert rank == 2


@each_dtype
@pytest.mark.parametrize("shape", [(60_000, 1), (16, 3000, 2)])
def test_long_constant_columns_stay_orthonormal(dtype, shape):
    q = widened(la.qr(np.full(shape, 0.1, dtype)).Q)
    assert size(adjoint(q) @ q - np.eye(shape[-1])).max() < 100 * np.finfo(dtype).eps


def test_a_norm_of_a_low_order_stays_in_range():
    np.testing.assert_allclose(la.vector_norm(np.full(10_000, 1e-3, "f4"), ord=0.1), 1e37, 1e-4)
    np.testing.assert_allclose(la.vector_norm(np.full(10**5, 1e30, "f4"), ord=-0.1), 1e-20, 1e-4)


def test_a_large_float16_triangle_is_solved_in_float32(rng):
    a, b = (rng.random((170, 170)) + 30 * np.eye(170)).astype("f2"), rng.random(170).astype("f2")
    expected = la.solve_triangular(a.astype("f4"), b.astype("f4")).astype("f2")
    assert_identical(la.solve_triangular(a, b), expected)


def test_the_cutoffs_of_pinv():
    a = np.broadcast_to(np.diag([1, 1e-3]), (2, 2, 2))
    assert la.pinv(a, [1e-2, 1e-4])[:, 1, 1].tolist() == [0, 1000]
    assert la.pinv(a, rtol=1e-2)[:, 1, 1].tolist() == [0, 0]
    assert la.lstsq(a[0], [1, 1], 1e-2).rank == 1
    assert (
        tp.fuse(lambda m: np.linalg.pinv(m, rtol=None))(np.diag(np.float32([1, 1e-9])))[1, 1] == 0
    )
    with pytest.raises(tp.UnsupportedError, match="an option of pinv"):
        tp.fuse(la.pinv).graph(a, np.ones(2))
    single = np.outer([1, 2, 3], [4, 5, 7]).astype("f4")
    np.testing.assert_allclose(la.pinv(single), single.T / (14 * 90), 1e-5)


ORDERS = [None, 0, 1, -1, 2, -2, 3, 0.5, np.inf, -np.inf, "fro", "nuc"]


@given(st.data(), st.sampled_from([*INEXACT, "int16"]), st.sampled_from(ORDERS), st.booleans())
def test_norm(data, dtype, order, keepdims):
    rng, shape = (
        data.draw(arrays.generators),
        data.draw(arrays.shapes(1, 4, most=20_000, empty=False)),
    )
    x = laid_out(normal(rng, shape, dtype) + 3, data.draw(arrays.layouts), rng)
    axes = tuple(rng.permutation(len(shape))[: data.draw(st.integers(1, 2))].tolist())
    axis = data.draw(st.sampled_from([None, axes, axes[0] - len(shape)]))
    wide = x.astype(np.result_type(dtype, float))
    try:
        with np.errstate(divide="ignore"):
            expected = np.linalg.norm(wide, order, axis, keepdims)
    except ValueError:
        with pytest.raises(tp.ValidationError, match=r"^norm: "):
            la.norm(x, order, axis, keepdims)
        return
    for found in (la.norm(x, order, axis, keepdims), tp.fuse(la.norm)(x, order, axis, keepdims)):
        assert found.shape == expected.shape
        assert found.dtype == (float if dtype == "int16" else x.real.dtype.name)
        eps = np.finfo(found.dtype).eps
        np.testing.assert_allclose(
            found, expected, 100 * eps, 20 * eps * np.linalg.norm(wide) * (order == -2)
        )


@pytest.mark.parametrize("order", [2, 3, -2])
@pytest.mark.parametrize("scale", [1e25, 1e-25, 0])
def test_a_norm_stays_in_range(order, scale):
    expected = scale * (3.0**order + 4.0**order) ** (1 / order)
    x = np.tile(np.float32([3 * scale, 4 * scale]), (9001, 1))
    fused = tp.fuse(lambda x: np.linalg.norm(x * 1, order, 1))
    for found in (la.norm(x[0], order), la.norm(x.T.copy(), order, 0), fused(x)):
        np.testing.assert_allclose(found, expected, 1e-6)
    lazy = td.linalg.vector_norm(da.from_array(x, (4000, 1)), axis=1, ord=order)
    np.testing.assert_allclose(lazy.compute(scheduler="sync"), expected, 1e-6)


def test_norms_of_odd_values():
    for order in (2, 3, np.inf):
        found = la.vector_norm([[1, np.inf], [np.nan, np.inf], [0, -0.0]], axis=1, ord=order)
        assert_identical(found, np.array([np.inf, np.nan, 0]))
        assert la.vector_norm([], ord=order) == 0
    assert la.norm(np.float16([300, 400])) == 500
    assert np.isnan(la.norm([[1, np.nan], [0, 1]], 2))


@pytest.mark.parametrize(
    "name", ["cholesky", "qr", "eigvalsh", "svdvals", "pinv", "lstsq", "eigh", "svd"]
)
def test_numpys_spelling_keeps_its_precision_and_its_signs(name):
    a = scipy.linalg.hilbert(5).astype("f4")
    function = getattr(np.linalg, name)
    operands = (a, a[0] + 1) if name == "lstsq" else (a,)
    found = tp.fuse(lambda *given: function(*given), strict=name not in ("eigh", "svd"))(*operands)
    expected = function(*operands)
    assert type(found) is type(expected)
    assert_same_form(listed(found), listed(expected))
    for ours, theirs in zip(listed(found), listed(expected), strict=True):
        np.testing.assert_allclose(ours, theirs, 1e-6)


def test_a_batch_in_chunks(rng):
    a, b = rng.standard_normal((5, 1, 6, 3)), rng.standard_normal((4, 6, 2))
    lazy = da.from_array(a, (2, 1, 6, 3))
    for ours, theirs in [
        (td.linalg.svd(lazy), la.svd(a)),
        (td.linalg.lstsq(lazy, da.from_array(b, (3, 6, 2))), la.lstsq(a, b)),
        ([td.linalg.norm(lazy, "nuc", (3, 2), True)], [la.norm(a, "nuc", (3, 2), True)]),
    ]:
        list(map(assert_matches, ours, theirs, strict=True))
    with pytest.raises(tp.UnsupportedError, match="rcond is an array"):
        td.linalg.pinv(lazy, np.ones((5, 1)))
    with pytest.raises(tp.UnsupportedError, match="2 GiB"):
        td.linalg.svd(da.ones((2, 11_600, 11_600), chunks=-1))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: la.qr(np.ones(3)), tp.LinAlgError, r"qr: a has shape \(3,\)"),
        (lambda: la.qr(np.eye(2), "raw"), tp.UnsupportedError, "mode is 'raw'"),
        (lambda: la.eigh(np.ones((2, 3))), tp.NotSquareError, "eigh: a has shape"),
        (lambda: la.eigh(np.eye(2), "X"), tp.ValidationError, "UPLO is 'X'"),
        (lambda: la.svd(np.eye(2), on_singular="exact"), tp.ValidationError, "on_singular"),
        (lambda: la.svd(np.broadcast_to(1.0, (50_000, 2))), tp.ValidationError, "32-bit"),
        (lambda: la.eigh(np.broadcast_to(1.0, (40_000, 40_000))), tp.ValidationError, "32-bit"),
        (lambda: la.lstsq(np.eye(2), np.ones(3)), tp.LinAlgError, r"b has shape \(3,\)"),
        (lambda: la.pinv(np.eye(2), 0.1, rtol=0.1), tp.ValidationError, "both given"),
        (lambda: la.vector_norm([1], axis=2, ord=1), tp.AxisError, "^vector_norm: axis 2"),
        (lambda: la.vector_norm([1], ord="fro"), tp.ArgumentTypeError, "ord is 'fro'"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call()
