"""Backend, TensorStructural and TensorElementwise."""

import inspect

import numpy as np
import pytest
from scipy.special import expit

import tenprim as tp
from support.arrays import assert_identical, extra_memory, random
from tenprim.traits import CompareDir, ElementwiseReadOp, TensorElementwise

cpu = tp.CpuElementwise()
WRITERS = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "neg": np.negative,
    "conj": np.conj,
}
WRITERS["div"] = lambda a, b: np.trunc(a / b).astype(a.dtype) if a.dtype.kind == "i" else a / b
METHODS = WRITERS | {
    "rem": np.fmod,
    "abs": np.abs,
    "sign": np.sign,
    "maximum": np.maximum,
    "minimum": np.minimum,
    "clamp": lambda x, low, high: np.minimum(high, np.maximum(low, x)),
}


def operands(method, dtype, rng):
    count = len(inspect.signature(getattr(cpu, method)).parameters)
    values = (rng.uniform(1, 50, (count, 4, 6)) * rng.choice([-1, 1], (count, 4, 6))).astype(dtype)
    return list(values.transpose(0, 2, 1))


@pytest.mark.parametrize(
    ("method", "expected", "shapes"),
    [
        ("add", np.add, [(2, 3), (3,)]),
        ("mul", np.multiply, [(), ()]),
        ("matmul", np.matmul, [(3,), (3,)]),
        ("sum_all", np.sum, [(2, 3)]),
        ("mean_all", np.mean, [(2, 3)]),
        ("max_all", np.max, [(2, 3)]),
        ("relu", lambda a: np.maximum(a, 0), [(2, 3)]),
        ("sigmoid", expit, [(2, 3)]),
        ("add_relu", lambda a, b: np.maximum(a + b, 0), [(2, 1), (3,)]),
        ("linear", lambda x, w, b: x @ w + b, [(2, 3), (3, 4), (4,)]),
    ],
)
def test_backend(method, expected, shapes, rng):
    inputs = [random(rng, shape, "float64") for shape in shapes]
    result = getattr(tp.CpuBackend, method)(*inputs)
    assert type(result) is np.ndarray
    np.testing.assert_allclose(result, expected(*inputs), rtol=1e-13, strict=True)
    assert method in tp.traits.Backend.__abstractmethods__


def test_backend_fused_methods_make_no_temporary():
    x, w = np.ones((100_000, 32)), np.ones((32, 32))
    for call in (lambda: tp.CpuBackend.add_relu(x, w[0]), lambda: tp.CpuBackend.linear(x, w, w[0])):
        assert extra_memory(call) < x.nbytes / 20


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dtype", ["int32", "float32", ">f8"])
def test_elementwise_in_every_form(method, dtype, rng):
    inputs = operands(method, dtype, rng)
    for first in (inputs[0], inputs[0][0, 0, ...]):
        inputs[0] = first
        expected = METHODS[method](*inputs)
        for form in (method, f"{method}_read"):
            result = getattr(cpu, form)(*inputs)
            assert type(result) is np.ndarray
            assert_identical(result, expected)
        for form in (f"{method}_into", f"{method}_read_into") * (method in WRITERS):
            out = np.ones_like(expected)
            assert getattr(cpu, form)(*inputs, out) is None
            assert_identical(out, expected)


def test_compare_and_select(rng):
    a, b = rng.integers(0, 3, (2, 20))
    for direction in CompareDir:
        expected = getattr(a, f"__{direction.name.lower()}__")(b)
        assert_identical(cpu.compare(a, b, direction), expected)
        assert_identical(cpu.compare_read(a, b, direction), expected)
    assert_identical(cpu.select(a > b, a, b), np.maximum(a, b))
    assert_identical(cpu.select_read(np.array(False), a, b), b)


def test_complex_values():
    z = np.array([3 + 4j, 0], np.complex64)
    assert_identical(cpu.abs(z), np.float32([5, 0]))
    assert_identical(cpu.sign(z), np.complex64([0.6 + 0.8j, 0]))
    assert cpu.compare(z, z.conj(), CompareDir.EQ).tolist() == [False, True]


X = np.arange(1.0, 7).reshape(2, 3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cpu.add(X, X[0]), "add: the shapes are"),
        (lambda: cpu.mul(X, X.astype(np.float32)), "mul: rhs has dtype float32"),
        (lambda: cpu.clamp(X, X, np.array(1)), "upper has dtype int64"),
        (lambda: cpu.select(X, X, X), "pred has dtype float64; expected bool"),
        (lambda: cpu.compare(X * 1j, X * 1j, CompareDir.LT), "compare: cannot take complex128"),
        (lambda: cpu.compare(X, X, "<"), "expected a CompareDir"),
        (lambda: cpu.rem(X > 0, X > 0), "rem: lhs has dtype bool"),
        (lambda: cpu.add_into(X, X, X), "overlaps an input"),
        (lambda: cpu.neg_into(X[0], np.zeros((2, 3))), "out has shape"),
        (lambda: cpu.neg_into(X, np.zeros((2, 3), complex)), "out has dtype"),
        (lambda: cpu.neg_into(X, None), "out is a NoneType"),
        (lambda: cpu.elementwise_read_into(ElementwiseReadOp.ADD, [X], X + 1), "ADD takes 2"),
        (lambda: cpu.copy_read_into(X, X[::-1]), "overlaps an input"),
        (lambda: cpu.convert(X, np.float32), "may lose values"),
        (lambda: cpu.transpose(X, [0, 0]), "names an axis twice"),
        (lambda: cpu.transpose(X, [0]), "expected all 2 axes"),
        (lambda: cpu.reshape(X, [4, -1]), "cannot become"),
        (lambda: cpu.broadcast_in_dim(X, [2, 3], [1, 0]), "cannot fill"),
        (lambda: cpu.extract_diagonal(X, 0, 2), "out of bounds"),
        (lambda: cpu.tril(X[0, 0], 0), "0-d"),
    ],
)
def test_the_strict_layer_refuses(call, message):
    with pytest.raises(tp.ValidationError, match=message):
        call()
    assert X.ravel().tolist() == [1, 2, 3, 4, 5, 6]


def test_interleaved_views_do_not_overlap():
    x = np.arange(8.0)
    cpu.neg_into(x[::2], x[1::2])
    assert x.tolist() == [0, 0, 2, -2, 4, -4, 6, -6]


def test_structural(rng):
    x = random(rng, (2, 3, 4), "int16")
    views = [
        (cpu.transpose(x, [2, 0, 1]), x.transpose(2, 0, 1)),
        (cpu.reshape(x, [6, -1]), x.reshape(6, 4)),
        (cpu.broadcast_in_dim(x, [4, 5, 2, 3], [2, 3, 0]), np.stack([x.transpose(2, 0, 1)] * 5, 1)),
        (cpu.extract_diagonal(x, 2, 1), x.diagonal(0, 2, 1)),
    ]
    copies = [
        (cpu.reshape(x.T, [24]), x.T.ravel()),
        (cpu.cast(x, np.int8), x.astype(np.int8)),
        (cpu.convert(x, np.float32), x.astype(np.float32)),
        (cpu.to_contiguous_read(x), x),
        (cpu.to_contiguous_read(x[0, 0, 0, ...]), x[0, 0, 0]),
        (cpu.embed_diagonal(x, 0, 2), np.einsum("abi,ij->iajb", x, np.eye(4, dtype=x.dtype))),
    ]
    for results, shared in ((views, True), (copies, False)):
        for result, expected in results:
            assert_identical(result, expected)
            assert np.shares_memory(result, x) == shared
    assert_identical(cpu.extract_diagonal(cpu.embed_diagonal(x, 3, 1), 3, 1), x)
    out = np.zeros((4, 3, 2), x.dtype).T
    cpu.copy_read_into(x, out)
    assert_identical(out, x)


@pytest.mark.parametrize("shape", [(5,), (0, 3), (4, 7), (2, 70, 33)])
@pytest.mark.parametrize("dtype", ["bool", "float16", "complex128"])
def test_triangles(shape, dtype, rng):
    x = random(rng, shape, dtype, special=0.2)
    for k in (-100, -2, 0, 1, 100):
        assert_identical(cpu.tril(x, k), np.tril(x, k))
        assert_identical(cpu.triu(x, k), np.triu(x, k))


def test_another_backend_needs_only_the_required_methods(rng):
    required = {name: getattr(cpu, name) for name in TensorElementwise.__abstractmethods__}
    assert len(required) == 14 + 11
    other = type("Other", (TensorElementwise,), required)()
    a, b = operands("sub", "float64", rng)
    out = np.zeros_like(a)
    other.sub_into(a, b, out)
    assert_identical(out, other.sub_read(a, b))
    with pytest.raises(tp.UnsupportedError, match="Other"):
        other.rem_read(a, b)
