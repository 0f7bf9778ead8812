"""NumPy's everyday spellings under `tp.fuse(strict=True)`, against the plain function."""

import numpy as np
import pytest
import scipy.special

import tenprim as tp

SHAPES = {"small": (6, 4), "large": (300, 120)}

# x and y have one shape, m is a mask like them, and i and j are indices of rows and of columns.
COPIES = """
np.zeros_like(x); np.ones_like(x, np.int8); np.full_like(x, 2.5); np.full_like(x, y[0], order="F")
np.empty_like(x, shape=(3, 0)); np.zeros_like(x, "U1"); np.zeros_like(x.T); np.full_like(x, y.sum())
x.copy(); x.T.copy(); np.copy(x.T); x.copy("F"); np.copy(x.sum()); x.sum().copy(); x.astype("F")
x.T.astype("D", order="C"); x.astype(x.dtype, copy=False); x.astype("D", casting="safe"); x.fill(3)
x[::2].fill(y[0, 0]); np.copyto(x, y[0]); np.copyto(x, 1, where=m); np.copyto(x[1:], x[:-1])
np.copyto(x, y, where=m[0]); x.flatten(); x.T.flatten(); x.flatten("F"); np.positive(x)
np.positive(x, out=y)
"""
VIEWS = """
x.T; x.mT; x.transpose(1, 0); x.transpose([0, 1]); np.transpose(x); x.sum().T; x.real; x.imag
np.real(x); np.imag(x); x.conj(); np.conj(x); x.reshape(-1); x.reshape(2, -1)
np.reshape(x.T, (2, -1)); x.sum().reshape(1); x.reshape(-1, order="F"); x.reshape(-1, copy=True)
x[:, ::2].reshape(-1); x[:, ::2].ravel(); x.ravel(); np.ravel(x.T); x.T.ravel("K")
x[None].squeeze(); np.squeeze(x[:, None], 1); np.squeeze(x); x[:1, :1].squeeze()
np.expand_dims(x, (0, 2)); np.moveaxis(x[None], 0, -1); x.swapaxes(0, 1)
np.broadcast_to(x, (2, *x.shape)); np.atleast_1d(x.sum()); np.atleast_2d(x[0], 1); np.atleast_3d(x)
np.diag(x, 1); np.diag(x[0], -1); x.diagonal(); np.shape(x); np.ndim(x); np.size(x, 1)
np.result_type(x, 1.0); np.iscomplexobj(x); np.isrealobj(x); x.reshape(-1) + 1
np.broadcast_to(x, (2, *x.shape)) + y; x.imag + y; (x + y[0]).reshape(2, -1) * 2
"""
ALGEBRA = """
np.dot(x, y.T); x.dot(y[0]); np.dot(x[:, 0], y); np.dot(x[0], y[0]); np.dot(x[0], 2.0)
np.dot(x[None], y.T); np.dot(x[:2], y.T[None]); np.dot(x[0], [1] * x.shape[1]); np.vdot(x, y)
np.inner(x, y); np.inner(x[0], y[0]); np.inner(x[:2], y[None]); np.vecdot(x, y)
np.vecdot(x, y[:, 0], axis=0); np.outer(x[:, 0], y[0]); np.outer(x[:2], [1, 2]); np.trace(x)
x.trace(1); np.linalg.norm(x); np.linalg.norm(x - y, axis=1)
np.linalg.norm(x, "fro", keepdims=True); [np.linalg.norm(x, p) for p in (1, -1, np.inf, -np.inf)]
[np.linalg.norm(x, p, 0) for p in (0, 1, 2, 3, np.inf, -np.inf)]; np.linalg.norm(x.ravel(), 1)
np.linalg.inv(square(x)); np.linalg.solve(square(x), y[0, :4]); np.linalg.det(square(x))
np.linalg.slogdet(square(x)); np.linalg.solve(square(x), np.ones((4, 2), "f"))
"""
SEQUENCES = """
np.diff(x); np.diff(x, 2, 0); np.diff(m); np.diff(x, prepend=0, append=y[:, :2]); np.hstack([x, y])
np.hstack((x.ravel(), 1, [2, 3])); np.vstack([x, y[0]]); np.dstack([x, y])
np.column_stack([x[:, 0], y]); np.ptp(x.real); np.ptp(x.real, 0, keepdims=True); np.average(x)
np.average(x, 1, abs(y[0]) + 1); np.average(x, weights=abs(y) + 1, keepdims=True)
np.average(x, 0, np.arange(len(x)))
"""
UFUNCS = """
np.add.outer(x[:, 0], y[0]); np.multiply.outer(x, [1, 2]); np.add.reduce(x)
np.add.reduce(m, None); np.maximum.reduce(x.real, 1, keepdims=True)
np.logical_or.reduce(m, axis=(0, 1)); np.multiply.reduce(x[:3]); np.add(x, 1, out=y, where=m)
np.negative(x, out=x, where=m[0]); np.where(m, np.add(x, y, out=x * 0, where=m), 0)
np.floor_divide(7, i, out=i * 0, where=i != 0); np.power(2, i, out=i * 0, where=i >= 0)
np.add.at(x, i, 1); np.add.at(x, i, y[i]); np.subtract.at(x, (i, j), 2)
np.add.at(x, (slice(None), j[:50]), 1); np.maximum.at(x.real, i, y[0].real); np.add.at(x, m, 1)
np.add.at(m, i, True); scipy.special.erf(x.real); scipy.special.xlogy(x.real, abs(y) + 1)
"""
INDICES = """
i; (slice(None), j[:50]); (i, j); (i, slice(1, None, 2)); (..., j[:50]); (i[:40, None], j[:70])
(i, 1); [0, -1, 0]; m; m[:, 0]; (slice(None), m[0]); (m[:, 0], slice(2)); (None, i); (i, None, j)
(None, ..., j[:50], None); i.reshape(2, -1); (slice(None), j[:50].reshape(2, -1)); (m,); []
(0, None, j); i.astype("i2"); i.argmax() % 4
"""


def cases(*tables):
    return [
        case.strip() for table in tables for case in table.replace("\n", ";").split(";") if case
    ]


def square(x):
    return x[:4, :4] + 40 * np.eye(4, dtype=x.dtype)


def operands(shape, dtype, order):
    rng = np.random.default_rng(0)
    x, y = rng.integers(-9, 9, (2, *shape)) + 1j * rng.integers(-9, 9, (2, *shape))
    x, y = (np.array(z if dtype == "D" else z.real, dtype, order=order) for z in (x, y))
    count = 10 if x.size < 100 else 3000
    i, j = (rng.integers(-n, n, count) for n in shape)
    return x, y, rng.random(shape) < 0.5, i, j


def assert_same(got, want, ours, theirs):
    assert type(got) is type(want)
    if isinstance(want, tuple | list):
        for pair in zip(got, want, strict=True):
            assert_same(*pair, ours, theirs)
    elif isinstance(want, np.ndarray | np.generic):
        assert (got.shape, got.dtype) == (want.shape, want.dtype)
        for flag in ("c_contiguous", "f_contiguous", "writeable"):
            assert getattr(got.flags, flag) == getattr(want.flags, flag), flag
        for a, b in zip(ours, theirs, strict=True):
            assert np.shares_memory(got, a) == np.shares_memory(want, b)
        if want.dtype.kind in "fc":
            tolerance = 100 * np.finfo(want.dtype).eps
            np.testing.assert_allclose(got, want, tolerance, tolerance)
        else:
            np.testing.assert_array_equal(got, want)
    else:
        assert got == want


def check(statement, size, pending, dtype, order="C", strict=True):
    """The program also returns its operands, so that their contents and sharing are compared."""
    scope = {"np": np, "scipy": scipy, "square": square}
    start = "x, y = x * 1, y * 1" if pending else "pass"
    exec(f"def f(x, y, m, i, j):\n {start}\n r = None\n {statement}\n return r, x, y, m", scope)
    ours, theirs = (operands(SHAPES[size], dtype, order) for _ in range(2))
    want = scope["f"](*theirs)
    got = tp.fuse(scope["f"], strict=strict)(*ours)
    assert_same(got, want, got[1:], want[1:])


def check_everywhere(statement, strict=True):
    for size in SHAPES:
        for pending in (False, True):
            for dtype, order in ("fC", "DC", "iC", "dF"):
                check(statement, size, pending, dtype, order, strict)


@pytest.mark.parametrize("case", cases(COPIES, VIEWS, ALGEBRA, SEQUENCES, UFUNCS))
def test_a_spelling_stays_fused_and_gives_what_numpy_does(case):
    check_everywhere(f"r = {case}")


@pytest.mark.parametrize("index", cases(INDICES))
@pytest.mark.parametrize("use", ["r = x[{}]", "x[{}] = 3", "x[{0}] += y[{0}]", "x[{0}] = numbered"])
def test_indexing(index, use):
    numbered = f"np.arange(x[{index}].size).reshape(x[{index}].shape)"
    check_everywhere(use.format(index).replace("numbered", numbered))


@pytest.mark.parametrize(
    "index", ["i, :, j", "i, j", ":, i[:50] % 2, j[:50]", "0, :, j", ":, 0, j[:50]", "m[::2], j[0]"]
)
def test_indexing_three_axes(index):
    start = "x = x.reshape(-1, 2, x.shape[1]); i = i // 2; m = m[:, :2]"
    check_everywhere(f"{start}; j = j % 2; r = x[{index}]; x[{index}] = r + 1", strict=False)


DECLINED = """
np.subtract.outer(2, x)
x.astype(">f8" if x.dtype.kind != "c" else ">c16"); x.astype(str); np.dot(x, 2)
np.linalg.norm(x, 2); np.average(x, returned=True); np.multiply.at(x, i[:3], 2)
np.add.accumulate(x); x[True]; x[np.array(1)]; np.add.reduce(x, initial=1); x.take(i, mode="wrap")
x[i.reshape(2, -1).T]; np.diff(x, 0); np.where(m); np.add.at(i, j, 0.5)
np.logaddexp.outer(x[0].real, y[0].real)
"""
ROWS = """
np.concatenate([x, y]); np.concatenate([x, y], 1); np.stack([x, y]); np.stack([x, y], -1)
np.pad(x, 1); np.tile(x, 2); np.repeat(x, 2, 0); np.roll(x, 1, 0); np.roll(x, 1); np.tril(x)
np.triu(x, 1); np.flip(x); np.take(x, j[:9], 1); np.take_along_axis(x, j[None, :9], 1)
x.real.clip(min=0); np.clip(x.real, 0, 1); np.where(m[0, 0], x[0, 0], 1); x @ y.T
np.tensordot(x, y, 2); np.split(x, 2); x[None].sum(0); x.var(0, ddof=1); np.where(m, 1, 0.5)
np.flip(x.sum()); np.einsum("ij->ji", x); np.astype(x, "D"); x.take(1); x.any(0)
np.sum(x, keepdims=True); np.roll(x.sum(), 1); np.tile(x.sum(), ()); np.sign(x); x.real.argmax(0)
"""


@pytest.mark.parametrize("case", cases(DECLINED, ROWS))
def test_what_is_declined_or_is_a_row_is_as_in_numpy(case):
    check_everywhere(f"r = {case}", strict=False)


@pytest.mark.parametrize("size", SHAPES)
@pytest.mark.parametrize(
    ("statement", "error"),
    [
        ("x[i + 1000] = 0", IndexError),
        ("x[i, j - 1000]", IndexError),
        ("x[m[1:, 0]]", IndexError),
        ("x[i] = y[:2]", ValueError),
        ("x[m] = y[m][None]", TypeError),
        ("x.reshape(7, -1)", ValueError),
        ("np.copyto(i, x[0, 0])", TypeError),
        ("np.average(x, weights=y * 0)", ZeroDivisionError),
        ("np.linalg.inv(x[:4, :4] * 0)", np.linalg.LinAlgError),
        ("np.add(x, y, out=m, where=m)", TypeError),
    ],
)
def test_errors_are_numpys(statement, error, size):
    scope = {"np": np}
    exec(f"def f(x, y, m, i, j): {statement}", scope)
    given = operands(SHAPES[size], "d", "C")
    for function in (scope["f"], tp.fuse(scope["f"])):
        with pytest.raises(error):
            function(*given)
    np.testing.assert_array_equal(given[0], operands(SHAPES[size], "d", "C")[0])


def test_a_float32_solve_works_in_float64():
    a = (1 / (np.arange(6)[:, None] + np.arange(6) + 1)).astype("f")
    solve = tp.fuse(lambda a: np.linalg.solve(a, a[0] * 0 + 1), strict=True)
    np.testing.assert_allclose(solve(a), np.linalg.solve(a, np.ones(6, "f")), 1e-6)


def test_a_pending_view_keeps_the_options_that_it_was_given():
    def f(x):
        shape = [2, -1]
        y = (x + 1).reshape(shape)
        shape[0] = 4
        return y

    assert tp.fuse(f, strict=True)(np.ones(8000)).shape == (2, 4000)


GRAPHED = """
x.T; x.mT; x.reshape(2, -1); np.reshape(x.T, -1); x.transpose(1, 0); x.swapaxes(0, 1); x.copy()
np.copy(x); x.T.copy(); x.astype("f"); x.real; x.imag; x.conj(); np.positive(x); x * np.size(x)
x.sum().reshape(1); x.ravel(); x.flatten(); np.dot(x, y.T); np.linalg.norm(x, axis=0); np.diff(x)
np.vstack([x, y]); np.outer(x, y); x[i]; np.trace(x); np.linalg.inv(square(x))
np.linalg.slogdet(square(x)); np.linalg.solve(square(x), y[0]); np.add.reduce(x)
"""


@pytest.mark.parametrize("case", cases(GRAPHED))
def test_a_spelling_needs_no_values_for_a_graph(case):
    function = eval(f"lambda x, y, m, i, j: {case}")
    assert tp.fuse(function).graph(*operands(SHAPES["small"], "d", "C")).outputs
