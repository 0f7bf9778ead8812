import itertools

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st

import tenprim as tp
from support import arrays
from support.arrays import assert_identical, laid_out, placements, random, widened
from tenprim._kernels.dtypes import FLOATS, INEXACT

# Unrolled, in lanes, in lanes only as a batch, and by LAPACK.
SIZES = [1, 2, 3, 4, 5, 9, 16, 33, 130]


def backward_errors(a, x, b):
    a, x, b = map(widened, (a, x, b))
    norm = lambda m: abs(m).sum(-1).max(-1)  # noqa: E731
    return norm(a @ x - b) / (norm(a) * norm(x) + norm(b))


def well_conditioned(rng, shape, dtype):
    n = shape[-1]
    a = random(rng, shape, dtype) / 3 + 3 * n**0.5 * np.eye(n, dtype=dtype)
    return (a[..., rng.permutation(n), :] / (3 * n**0.5)).astype(dtype)


@given(st.data(), st.sampled_from(INEXACT), st.sampled_from([0, *SIZES]), arrays.generators)
def test_matches_numpy(data, dtype, n, rng):
    batch = data.draw(arrays.shapes(0, 3, most=40_000 // (n + 3) ** 2))
    own, other = (
        [size if rng.random() < 0.7 else 1 for size in batch][rng.integers(2) :] for _ in range(2)
    )
    a = laid_out(
        well_conditioned(rng, (*own, n, n), dtype) if n else np.ones((*own, 0, 0), dtype),
        data.draw(arrays.layouts),
        rng,
    )
    sides = (n,) if rng.random() < 0.3 else (*other, n, rng.choice([0, 1, 2, n, 7, 70]))
    b = laid_out(
        random(rng, sides, data.draw(st.just(dtype) | arrays.dtypes)),
        data.draw(arrays.layouts),
        rng,
    )
    tolerance = 30 * (n + 1) * np.finfo(dtype).eps
    pairs = [
        (tp.linalg.det(a), np.linalg.det(a)),
        *zip(tp.linalg.slogdet(a), np.linalg.slogdet(a), strict=True),
        (tp.linalg.inv(a), np.linalg.inv(a)),
    ]
    if b.dtype.name != "float16":
        pairs.append((tp.linalg.solve(a, b), np.linalg.solve(a, b)))
    for result, expected in pairs:
        assert type(result) is type(expected)
        floor = tolerance * max(abs(expected).max(initial=0), 1)
        np.testing.assert_allclose(result, expected, tolerance, floor, strict=True)


@pytest.mark.parametrize("dtype", INEXACT)
@pytest.mark.parametrize("n", SIZES[1:])
@pytest.mark.parametrize("trouble", ["ill-conditioned", "badly scaled"])
def test_backward_error_is_as_small_as_lapacks(dtype, n, trouble, rng):
    count, digits = (40 if n < 100 else 3), np.finfo(dtype).precision
    a, b = random(rng, (count, n, n), dtype), random(rng, (count, n, 2), dtype)
    if trouble == "ill-conditioned":
        u, _, v = np.linalg.svd(a)
        a = (u * np.logspace(0, 1 - digits, n) @ v).astype(dtype)
    else:
        a *= 10 ** rng.uniform(-digits, digits, (count, n, 1)) * 10 ** rng.uniform(
            -3, 3, (count, 1, n)
        )
    lapack = np.stack(
        [scipy.linalg.lu_solve(scipy.linalg.lu_factor(m), v) for m, v in zip(a, b, strict=True)]
    )
    limit = 3 * backward_errors(a, lapack, b).max() + np.finfo(dtype).eps
    assert backward_errors(a, tp.linalg.solve(a, b), b).max() <= limit


@pytest.mark.parametrize("count", [1, 67, 100_003])
def test_no_closed_forms(count):
    a = np.tile(np.full((3, 3), 8192, np.float32) + np.eye(3, dtype=np.float32), (count, 1, 1))
    np.testing.assert_allclose(tp.linalg.det(a), 24577, rtol=1e-3)
    eye = np.tile(np.eye(3, dtype=np.float32), (count, 1, 1))
    np.testing.assert_allclose(tp.linalg.inv(eye * 1e-20), eye * 1e20, rtol=1e-6)


@pytest.mark.parametrize(("count", "n"), [(3, 2), (67, 2), (100_003, 2), (67, 7), (4, 130)])
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_one_singular_matrix_in_a_batch(count, n, dtype):
    for place in placements(count - 2):
        a = np.tile(np.eye(n, dtype=dtype), (count, 1, 1))
        a[place : place + 3, :2, :2] = [[2, 0], [0, 4]], [[1, 2], [2, 4]], [[0, 1], [1, 0]]
        assert tp.linalg.det(a)[place : place + 3].tolist() == [8, 0, -1]
        assert [part[place + 1] for part in tp.linalg.slogdet(a)] == [0, -np.inf]
        out = np.zeros_like(a)
        for call in (tp.linalg.inv, lambda m, **options: tp.linalg.solve(m, m + 1, **options)):
            with pytest.raises(np.linalg.LinAlgError, match=f"matrix {place + 1} of a is singular"):
                call(a, out=out)
            assert not out.any()
            spoilt = np.isnan(call(a, on_singular="nan"))
            assert spoilt[place + 1].all()
            assert spoilt.sum() == n * n


def test_the_first_singular_matrix_is_named_by_its_place():
    a = np.tile(np.eye(2), (3, 1, 40_000, 1, 1))
    a[1, 0, 7] = a[2, 0, 0] = 0
    with pytest.raises(tp.LinAlgError, match=r"matrix \(1, 0, 7\) of a"):
        tp.linalg.solve(a, np.ones((2, 1, 2, 1)))
    with pytest.raises(tp.LinAlgError, match="inv: a is singular"):
        tp.linalg.inv([[0]])
    with pytest.raises(tp.LinAlgError, match="solve: a is singular"):
        tp.linalg.solve([[0]], np.ones((1, 0)))


@pytest.mark.parametrize("dtype", INEXACT)
@pytest.mark.parametrize("n", [2, 4, 12, 130])
def test_a_determinant_stays_in_range_if_its_answer_does(dtype, n, rng):
    plain = well_conditioned(rng, (9, n, n), dtype)
    with np.errstate(all="ignore"):  # on Arm, OpenBLAS raises flags for no cause
        expected = np.linalg.det(plain.astype(complex))
    expected = expected if "complex" in dtype else expected.real
    for reach in (30, np.finfo(dtype).maxexp - 30):
        scales = np.repeat([2.0**reach, 2.0**-reach], n // 2).astype(dtype)
        for axes in ((n, 1), (1, n)):
            a = plain.copy()
            a[::2] *= scales.reshape(axes)
            np.testing.assert_allclose(tp.linalg.det(a), expected, rtol=1e-3)
            np.testing.assert_allclose(
                tp.linalg.slogdet(a).logabsdet, np.log(abs(expected)), atol=1e-3
            )
    huge = np.eye(n, dtype=dtype) * np.finfo(dtype).max
    assert np.isinf(tp.linalg.det(huge))
    assert tp.linalg.slogdet(huge).logabsdet == pytest.approx(
        n * np.log(float(np.finfo(dtype).max))
    )


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("n", [2, 5, 130])
def test_nan_stays_in_its_own_matrix(dtype, n):
    a = np.tile(np.eye(n, dtype=dtype), (4, 1, 1))
    a[1, -1, 0] = a[2, 0, -1] = np.nan
    assert np.isnan(tp.linalg.det(a)).tolist() == [False, True, True, False]
    assert np.isnan(tp.linalg.inv(a)).any((1, 2)).tolist() == [False, True, True, False]


@pytest.mark.parametrize("dtype", INEXACT)
@pytest.mark.parametrize("n", [3, 7, 40, 200])
@pytest.mark.parametrize("odd", [np.nan, np.inf])
def test_a_zero_column_beside_a_value_that_is_not_finite_gives_nan(dtype, n, odd):
    for zero, place in itertools.product((0, 1, n - 1), [(0, -1), (-1, 0), (1, 1), (-1, -1)]):
        a = np.eye(n, dtype=dtype) + 1
        a[:, zero] = 0
        a[place] = odd
        if not a[:, zero].any():
            for mode in ("raise", "exact"):
                assert np.isnan(tp.linalg.inv(a, on_singular=mode)).all()
                assert np.isnan(tp.linalg.solve(a, np.ones(n, dtype), on_singular=mode)).all()


def refused(a):
    return np.isnan(tp.linalg.solve(a, np.ones(a.shape[-1], a.dtype), on_singular="nan")).all(-1)


def rescaled(a, rng, reach):
    rows, columns = 2.0 ** rng.integers(-reach, reach, (2, *a.shape[:-1], 1))
    return (a * rows * columns.mT).astype(a.dtype)


@pytest.mark.parametrize("dtype", INEXACT)
def test_every_singular_matrix_of_four_digits_is_refused(dtype):
    a = np.reshape(list(itertools.product(range(1, 10), repeat=4)), (-1, 2, 2))
    assert_identical(refused(a.astype(dtype)), a[:, 0, 0] * a[:, 1, 1] == a[:, 0, 1] * a[:, 1, 0])
    with pytest.raises(tp.LinAlgError, match="inv: a is singular"):
        tp.linalg.inv(np.array([[1, 3], [5, 15]], dtype))


@pytest.mark.parametrize("dtype", INEXACT)
@pytest.mark.parametrize("n", [3, 4, 5, 16, 60, 150])
def test_singular_integer_matrices_are_refused(dtype, n, rng):
    count = min(2000, 1_000_000 // n**2)

    def digits(*shape, share=1.0):
        real, imaginary = rng.integers(-9, 10, (2, count, *shape))
        values = real + 1j * imaginary if "complex" in dtype else real + 0.0
        return values * (rng.random(values.shape) < share)

    # In a sparse matrix, the terms of a pivot may all be rounding errors themselves.
    sparse = digits(n - 1, n, share=min(4 / n, 0.6))
    sparse = np.concatenate([digits(1, n - 1, share=3 / n) @ sparse, sparse], 1)
    kinds = [digits(n, rank) @ digits(rank, n) for rank in (n - 1, n // 2)]
    a = np.concatenate([*kinds, sparse, sparse.mT]).astype(dtype)
    assert refused(a).mean() >= 0.99
    assert refused(rescaled(a, rng, 5)).mean() >= 0.99
    assert np.mean([refused(alone) for alone in a[::20]]) >= 0.99


@pytest.mark.parametrize("dtype", INEXACT)
@pytest.mark.parametrize("n", [2, 3, 4, 9, 40, 150])
def test_a_badly_scaled_matrix_is_not_singular(dtype, n, rng):
    a = well_conditioned(rng, (min(500, 200_000 // n**2), n, n), dtype)
    for reach in (5, 20, np.finfo(dtype).maxexp // 5):
        assert not refused(rescaled(a, rng, reach)).any()
    tiny = np.finfo(dtype).tiny * 16
    assert tp.linalg.inv(np.diag([1] * (n - 1) + [tiny]).astype(dtype))[-1, -1] == 1 / tiny
    assert not refused(np.eye(n, dtype=dtype) - np.triu(np.ones((n, n), dtype), 1) / 2)


@pytest.mark.parametrize("dtype", INEXACT)
@pytest.mark.parametrize(("count", "n"), [(999, 3), (999, 4), (200, 17), (6, 150), (1, 150)])
def test_rows_whose_sizes_mislead_the_pivoting_are_not_singular(dtype, count, n, rng):
    # The huge second row is the first pivot, and swamps the other two alike.
    plain = np.tile(np.eye(n, dtype=dtype), (count, 1, 1))
    plain[:, :3, :3] = [[4, 1, 0], [2.0**-70, 4, 1], [1, 0, 4]]
    plain[:, 1, 1:3] += random(rng, (count, 2), dtype) / 8
    rows = np.ones((count, n, 1), dtype)
    rows[::2, 1] = 2.0**80
    a, x = plain * rows, random(rng, (count, n, 2), dtype)
    tolerance = 100 * np.finfo(dtype).eps
    inverse = tp.linalg.inv(a)
    assert abs(inverse * rows.mT - np.linalg.inv(plain)).max() < tolerance
    assert abs(tp.linalg.solve(a, plain @ x * rows) - x).max() < tolerance
    assert_identical(inverse[1::2], tp.linalg.inv(plain)[1::2])
    a[-1, 0] = a[-1, 2]
    assert refused(a).nonzero()[0].tolist() == [count - 1]


@pytest.mark.parametrize("n", [2, 9, 150])
def test_exact_refuses_only_a_pivot_of_zero(n):
    a = np.eye(n)
    a[:2, :2] = [[1, 1], [1, 1 + 2.0**-52]]
    assert refused(a)
    assert tp.linalg.inv(a, on_singular="exact")[1, 1] == 2.0**52
    assert tp.linalg.det(a) == 2.0**-52
    a[1, 1] = 1
    with pytest.raises(tp.LinAlgError, match="solve: a is singular"):
        tp.linalg.solve(a, np.ones(n), on_singular="exact")


@pytest.mark.parametrize("shape", [(20_001, 3, 3), (301, 20, 20), (7, 130, 130), (203, 203)])
def test_the_same_bits_at_any_thread_count(shape, rng):
    a = random(rng, shape, "float64")
    for function in (tp.linalg.det, tp.linalg.inv):
        first, *others = arrays.at_thread_counts(lambda f=function: f(a))
        for other in others:
            assert_identical(other, first)


def test_one_large_matrix_and_many_right_hand_sides(rng):
    for n, sides in ((300, 5), (3, 200_001)):
        a, b = well_conditioned(rng, (n, n), "float64"), random(rng, (n, sides), "float64")
        np.testing.assert_allclose(a @ tp.linalg.solve(a, b), b, atol=1e-11)


@pytest.mark.parametrize("dtype", INEXACT)
def test_threads_share_the_sides_of_a_lone_matrix(dtype, rng):
    a, b = well_conditioned(rng, (150, 150), dtype), random(rng, (150, 333), dtype)
    first, *others = arrays.at_thread_counts(lambda: tp.linalg.solve(a, b))
    assert backward_errors(a, first, b) < 8 * np.finfo(dtype).eps
    for other in others:
        assert_identical(other, first)
    assert backward_errors(a, tp.linalg.inv(a), np.eye(150)) < 8 * np.finfo(dtype).eps
    a[:, 70] = 0
    with pytest.raises(tp.LinAlgError, match="a is singular"):
        tp.linalg.solve(a, b)
    assert np.isnan(tp.linalg.inv(a, on_singular="nan")).all()


def test_integers_and_float16():
    assert_identical(tp.linalg.inv([[2, 0], [0, 4]]), [[0.5, 0], [0, 0.25]], signed_zeros=False)
    half = np.float16([[0, 2], [4, 0]])
    assert_identical(tp.linalg.det(half), np.float16(-8))
    assert_identical(tp.linalg.solve(half, half[0] + 2), np.float16([1, 1]))


def test_scipy_and_opt_einsum_load_only_when_needed(run_python):
    script = """
        import sys, tenprim
        tenprim.linalg.solve([[1, 2], [3, 4]], [1, 2])
        print({"scipy", "opt_einsum"} & set(sys.modules))
    """
    assert run_python(script) == "set()"


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (
            lambda: tp.linalg.det(np.ones((2, 3))),
            np.linalg.LinAlgError,
            r"det: a has shape \(2, 3\)",
        ),
        (lambda: tp.linalg.inv(np.ones(3)), ValueError, r"shape \(3,\)"),
        (lambda: tp.linalg.solve(np.eye(3), np.ones((2, 3))), ValueError, r"b has shape \(2, 3\)"),
        (lambda: tp.linalg.solve(np.eye(3), 1), ValueError, "b has shape"),
        (lambda: tp.linalg.inv(np.eye(2), on_singular="skip"), ValueError, "on_singular is 'skip'"),
        (lambda: tp.linalg.inv(np.broadcast_to(1.0, (50_000, 50_000))), ValueError, "32-bit"),
    ],
)
def test_errors_name_the_cause(call, error, message):
    with pytest.raises(error, match=message) as raised:
        call()
    assert isinstance(raised.value, tp.ValidationError)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64])
@pytest.mark.parametrize("n", [2, 7, 40])
def test_a_pivot_that_would_overflow_does_not_spoil_a_solution(dtype, n):
    huge = np.finfo(dtype).max * 0.6
    unit = np.eye(n, dtype=dtype)
    unit[:2, :2] = [[1, 1], [-1, 1]]
    a = np.stack([unit, unit * huge])
    b = a[:, :, 1:2] / 2
    expected = np.broadcast_to(np.eye(n)[:, 1:2] / 2, b.shape)
    np.testing.assert_allclose(tp.linalg.solve(a, b), expected, atol=1e-6)
    np.testing.assert_allclose(tp.linalg.solve(a[1], b[1, :, 0]), expected[1, :, 0], atol=1e-6)
    np.testing.assert_allclose(tp.linalg.inv(a)[1] * huge, np.linalg.inv(unit), atol=1e-5)
