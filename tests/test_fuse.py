"""Fused work gives the results of the same calls made one by one."""

import gc
import operator
import pickle
import weakref
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.special
from hypothesis import given
from hypothesis import strategies as st

import tenprim as tp
from support import arrays, table
from support.arrays import assert_identical, assert_within, laid_out, random
from tenprim._kernels.table import OPERATIONS
from tenprim._runtime.constants import constant_buffer
from tenprim.graph import execution

nan, inf = np.nan, np.inf
NUMBERS = (0, 0.0, -0.0, 1, 1.0, -1, 2, 0.5, 4, 0.125, 3, 0.1, 300, inf, nan, 2j, True)
ROWS = [*OPERATIONS, *["add", "multiply", "subtract", "divide", "where"] * 6]
VIEWS = (
    lambda x: x.T,
    lambda x: x[..., ::-1],
    lambda x: x[None],
    lambda x: x[..., :1],
    lambda x: x.reshape(x.shape[::-1]),
)


def same(function, *inputs, check=assert_identical):
    """Both when the plan is new and when it is known."""
    fused, before = tp.fuse(function), [np.copy(x) for x in inputs]
    expected = function(*inputs)
    for _ in range(2):
        results = fused(*inputs)
        assert type(results) is type(expected)
        pairs = (
            (results, expected) if isinstance(expected, list | tuple) else ([results], [expected])
        )
        for result, plain in zip(*pairs, strict=True):
            check(result, plain)
            for x in inputs:
                assert np.shares_memory(result, x) == np.shares_memory(plain, x)
    for x, copy in zip(inputs, before, strict=True):
        assert_identical(x, copy)
    return fused


def close(result, expected):
    assert result.dtype == expected.dtype
    assert_within(result, expected, abs(expected).max(initial=0), 30)


def draw_inputs(data, rng, dtypes, special):
    shape = data.draw(arrays.shapes(most=40_000))
    inputs = []
    for _ in range(rng.integers(1, 5)):
        own = [n if rng.random() < 0.75 else 1 for n in shape][rng.integers(2) :]
        values = random(rng, own, rng.choice(dtypes), special)
        inputs.append(laid_out(values, rng.choice([*arrays.LAYOUTS, *"cccccc"]), rng))
    return inputs


def draw_expression(rng, inputs, length, rows=ROWS):
    """A function of random steps, each of which succeeds on these inputs."""
    steps, values = [], list(inputs)

    def take(step, values):
        function, operands = step
        return function(*[values[x[0]] if type(x) is tuple else x for x in operands])

    for _ in range(length):
        row, kind, latest = str(rng.choice(rows)), rng.random(), len(values) - 1
        function, arity = table.function(row), len(OPERATIONS[row].inputs)
        if kind < 0.1:
            function, arity = VIEWS[rng.integers(len(VIEWS))], 1
        elif kind < 0.2 and rows is ROWS:
            function, arity = lambda x, dtype=rng.choice(arrays.ALL): tp.astype(x, dtype), 1  # noqa: B008
        operands = [
            NUMBERS[rng.integers(len(NUMBERS) if rows is ROWS else 12)]
            if rng.random() < 0.4
            else (rng.integers(latest + 1),)
            for _ in range(arity)
        ]
        operands[rng.integers(arity)] = (max(latest - rng.integers(3), 0),)
        try:
            shapes = [np.shape(values[x[0]]) for x in operands if type(x) is tuple]
            if np.prod(np.broadcast_shapes(*shapes)) <= 200_000:
                values.append(take((function, operands), values))
                steps.append((function, operands))
        except tp.TenprimError, ValueError, IndexError:
            pass
    kept = [len(values) - 1, *rng.integers(len(values), size=rng.integers(3))]

    def function(*values):
        values = list(values)
        for step in steps:
            values.append(take(step, values))
        return [values[i] for i in kept]

    return function


@pytest.mark.parametrize(
    "dtypes", [["float32"], ["float64", "float32", "int32"], arrays.ALL], ids=len
)
@given(st.data(), arrays.generators)
def test_random_expressions_give_the_same_bits(dtypes, data, rng):
    inputs = draw_inputs(data, rng, dtypes, 0.1)
    same(draw_expression(rng, inputs, rng.integers(1, 25)), *inputs)


@pytest.mark.parametrize("name", tp._ops.reduce.functions.__all__)
@given(st.data(), arrays.generators)
def test_a_reduction_after_a_random_expression(name, data, rng):
    inputs = draw_inputs(data, rng, ["float64", "float32", "float16", "int16"], 0)
    rows = ["add", "subtract", "maximum", "tanh", "abs", "where"]
    expression = draw_expression(rng, inputs, rng.integers(1, 6), rows)
    x = np.asarray(expression(*inputs)[0])
    axes = tuple(np.flatnonzero(rng.random(x.ndim) < 0.5).tolist())
    axis = None if not axes or rng.random() < 0.2 else axes[0] if "arg" in name else axes
    if x.size == 0 or (name == "prod" and x.dtype.kind == "f"):
        x, axis = rng.random(9000), None
        expression, inputs = lambda x: [tp.where(x > 0.99, -2.0, 1)], [x]
    options = {"axis": axis, "keepdims": bool(rng.integers(2))}

    def check(result, plain):
        if plain.dtype.kind != "f" or name in ("max", "min"):
            return assert_identical(result, plain, signed_zeros=False)
        sizes = (
            tp.sum(abs(x.astype(float)), **options) if name == "sum" else abs(x.astype(float)).max()
        )
        assert_within(result, plain, abs(plain) + sizes, 8)

    same(lambda *xs: getattr(tp, name)(expression(*xs)[0], **options), *inputs, check=check)


@pytest.mark.parametrize("shape", [(arrays.HUGE,), (1100, 1101), (400_001, 3)])
def test_large_arrays_at_any_thread_count(shape, rng):
    x, y = random(rng, shape, "float32", 0.001), random(rng, shape[::-1], "float64").T

    def function(x, y, row):
        z = tp.subtract(tp.multiply(x, y), row)
        return z, tp.argmin(tp.abs(tp.add(x, row)), 0), tp.sum(tp.square(tp.add(y, 1)), -1)

    fused, inputs = tp.fuse(function), (x, y, y[-1])
    first, *others = arrays.at_thread_counts(lambda: fused(*inputs))
    for result, plain, check in zip(
        first, function(*inputs), [assert_identical] * 2 + [close], strict=True
    ):
        check(result, plain)
    for other in others:
        list(map(assert_identical, other, first, strict=True))


def test_results_beyond_the_caches_and_sums_beyond_the_range(rng):
    x = rng.random(3_300_001)
    same(lambda x, y: tp.add(tp.multiply(x, y), 3), x, x[::-1].copy())
    huge = np.float32([3e38, 3e38, -3e38] * 3000)
    assert tp.fuse(lambda x: np.mean(x * 0.5))(huge) == pytest.approx(5e37)


@pytest.mark.parametrize(
    "name",
    [
        "add",
        "sub",
        "mul",
        "truediv",
        "floordiv",
        "mod",
        "pow",
        "and_",
        "or_",
        "xor",
        "lshift",
        "rshift",
        "lt",
        "le",
        "eq",
        "ne",
        "gt",
        "ge",
        "matmul",
    ],
)
def test_operators_have_numpys_meaning(name, rng):
    function = getattr(operator, name)
    x, y = rng.integers(-9, 9, (4, 4)), rng.integers(1, 5, (4, 4), np.int8)
    same(lambda a, b: [function(a, b), function(x, b), function(a, y), -a, +a, abs(a), ~a], x, y)
    if name != "matmul":
        same(lambda a, b: [function(a, 3), function(3, b), function(np.int16(3), b)], x, y)


def test_a_rewrite_never_changes_a_value():
    for x in (np.array([inf, nan, -2, 0]), np.tile([inf, nan, -2, 0], 100_001)):
        results = tp.fuse(lambda x: (x * 0, x - x, x / x))(x)
        expected = [[nan, nan, -0.0, 0], [nan, nan, 0, 0], [nan, nan, 1, nan]]
        assert_identical(results, np.tile(expected, len(x) // 4))
        assert_identical(tp.fuse(lambda x: x**-1.0)(np.tile([2, 4], len(x))), [0.5, 0.25] * len(x))


def test_it_is_never_stale():
    class Model:
        rate, flag = 0.3, True

        def __init__(self):
            self.w = np.arange(3.0)

        def step(self, x):
            y = x * self.rate + self.w
            self.w += 1
            return y * self.w if self.flag else y

    plain, fused = Model(), type("Fused", (Model,), {"step": tp.fuse(Model.step)})()
    x = np.array([1.0, -2, 3])
    for rate, flag in ((0.3, True), (0.7, True), (0.7, False), (1, True), (4.0, True), (8.0, True)):
        for model in (plain, fused):
            model.rate, model.flag = rate, flag
            model.w[0] *= 2
        assert_identical(fused.step(x), plain.step(x))
    assert fused.step.explain(x).count("= copy of a captured array") == 2


@pytest.fixture
def plans(monkeypatch):
    """A list that grows with each plan."""
    made, optimise = [], tp.graph.Graph.optimise
    monkeypatch.setattr(tp.graph.Graph, "optimise", lambda g: made.append(1) or optimise(g))
    return made


def test_a_number_makes_a_new_plan_only_for_a_new_class(plans):
    fused, x = tp.fuse(lambda x, step: -(-x / step)), np.float32([1, 3e38, 1e-44] * 3000)
    classes = [
        (0.1, 0.3, 7, 2.0**-140),
        (4, 0.125, -8.0),
        (0.0,),
        (-0.0,),
        (1,),
        (-1,),
        (2,),
        (0.5,),
    ]
    for first, *others in classes:
        assert_identical(fused(x, first), tp.divide(x, first))
        plans.clear()
        for step in others:
            assert_identical(fused(x, step), tp.divide(x, step))
        assert not plans
    assert "x / 2^k" in fused.explain(x, 16)
    same(lambda x: [x < 300, x == -(2**70), tp.clip(x, -500, 3)], np.int8([1, 9] * 5000))
    with pytest.raises(OverflowError):
        tp.fuse(lambda x: x + 300)(np.ones(9000, np.int8))


def test_a_new_size_or_index_needs_no_new_plan(plans, rng):
    def function(a, k):
        a[k, 1:] = a[k, :-1] * 2.5 + a[k + 1, 1:]
        return np.max(np.abs(a[k:] - 0.3), axis=1)

    fused = tp.fuse(function)
    for k in range(20):
        a = rng.random((40 + k, 9000 + 7 * k))
        b = a.copy()
        assert_identical(fused(a, k), function(b, k))
        assert_identical(a, b)
        assert k == 0 or not plans
        plans.clear()


def test_a_result_is_inferred_anew_for_each_pattern_of_lengths(rng):
    for m, k, n in (
        (300, 300, 300),
        (300, 200, 300),
        (200, 300, 400),
        (210, 310, 190),
        (1, 9, 9999),
    ):
        x, w = rng.random((m, k)), rng.random((k, n))
        same(lambda x, w: [tp.matmul(x, w) + 1, tp.max(x * 2, 0), tp.min(w - 1, 1)], x, w)


def test_work_on_a_constant_is_done_once_and_goes_with_it():
    fused, x = tp.fuse(lambda x, w: x + tp.exp(w)), np.ones(9000)
    w = tp.constant(np.linspace(0, 1, 9000))
    for _ in range(3):
        w = tp.constant(w + 1)
        assert_identical(fused(x, w), 1 + tp.exp(w))
    assert "exp" not in fused.explain(x, w)
    assert "exp" in fused.explain(x, w.copy())
    buffer = weakref.ref(constant_buffer(w))
    del w
    assert buffer() is None


def test_a_reduction_is_not_run_again_for_each_use():
    @tp.fuse
    def function(x, y):
        step = 1 / np.sum(x * y)
        for target in (np.empty_like(x), np.empty_like(x)):
            target[:] = step * x

    assert function.explain(np.ones(9), np.ones(9)).count("sum") == 1


def test_the_plans_are_bounded(rng):
    @tp.fuse
    def function(x, signs):
        for sign in signs:
            x = x + 3 if sign else x * 3
        return x

    for _ in range(900):
        function(np.ones(9000, "i1"), rng.integers(2, size=45).tolist())
    assert sum(type(x) is execution.Plan for x in gc.get_objects()) < 600


X, W = np.arange(24.0).reshape(2, 3, 4) % 7, np.arange(27.0).reshape(3, 3, 3) % 5
CALLS = {
    "views": lambda x: [
        x.T,
        x[1, ::2, None],
        x.reshape(6, -1),
        x.mT,
        tp.flip(x, 1),
        *np.split(x, 2),
        *x[0],
    ],
    "methods": lambda x: [
        x.sum(0),
        x.clip(1, 3),
        x.astype("i1"),
        x.transpose(2, 0, 1),
        x.take([1], 2),
        x.copy(),
    ],
    "numpy": lambda x: [
        np.where(x > 2, x, 0),
        np.absolute(x),
        np.amax(x),
        np.std(x, ddof=1),
        np.reshape(x, -1),
    ],
    "casts": lambda x: [tp.ascontiguousarray(x.T, "f4"), tp.add(x, x, dtype="f4"), (x * 1j).imag],
    "joins": lambda x: [np.concatenate([x, X, x], 1), tp.stack((x, x * 2), -1), tp.stack(x)],
    "repeats": lambda x: [
        np.tile(x, 2),
        tp.repeat(x, [1, 2], 0),
        np.roll(x, 1),
        np.pad(x, 1, "edge"),
    ],
    "triangles": lambda x: [np.tril(x), tp.triu(x[0, 0], 1)],
    "gathers": lambda x: [
        tp.take(W, x.argmax(0)),
        np.take_along_axis(x, x.argmin(2, keepdims=True), 2),
    ],
    "scatters": lambda x: [tp.scatter((4,), x.argmax(2), v, mode="add") for v in (0.5, x[..., 0])],
    "selection": lambda x: [tp.masked_select(x + 1, x > 3) * 2, tp.masked_select(X, x < 2).sum()],
    "norms": lambda x: [
        tp.softmax(x),
        tp.log_softmax(x + 1, 0),
        tp.layer_norm(x, X[0, 1]),
        tp.rms_norm(x, 2.0),
        tp.batch_norm(x),
    ],
    "products": lambda x: [
        tp.linear(x, x[0].T, 1.5),
        np.einsum("ijk,ljk", x, x),
        np.tensordot(x, W, (1, 0)),
        tp.einsum_plan("ij->ji", (3, 4))(x[0]),
    ],
    "algebras": lambda x: [
        tp.matmul(x, x.mT, algebra=tp.traits.MaxPlus),
        tp.einsum("ijk->ij", x, mask=x[..., 0] > 1),
    ],
    "windows": lambda x: [
        tp.conv1d(x, W, padding=[1]),
        tp.max_pool2d(x, 2),
        tp.avg_pool1d(x, (3,), stride=1),
    ],
    "linalg": lambda x: [
        tp.linalg.det(a := x[..., :3] + 9 * np.eye(3)),
        tp.linalg.inv(a),
        np.linalg.solve(a, x),
        *tp.linalg.slogdet(a),
    ],
}


@pytest.mark.parametrize("name", CALLS)
def test_every_kind_of_function_may_appear(name):
    fused = same(
        CALLS[name],
        X,
        check=lambda a, b: close(a, b) if b.dtype.kind == "f" else assert_identical(a, b),
    )
    assert fused.explain(X).endswith("fusion stops: nowhere")


@given(st.data(), st.sampled_from(["float32", "float64"]), arrays.generators)
def test_epilogues_give_the_bits_of_separate_calls(data, dtype, rng):
    if rng.random() < 0.5:
        m, k, n = rng.choice([0, 1, 5, 70, 600], 3)
        x, w, function = random(rng, (2, m, k), dtype), random(rng, (k, n), dtype), tp.matmul
    else:
        groups, inputs, outputs = [(1, 16, 70), (20, 1, 1), (2, 3, 9), (1, 12, 2)][rng.integers(4)]
        x = random(rng, (2, groups * inputs, *rng.integers(5, 30, 2)), dtype)
        w = random(rng, (groups * outputs, inputs, 3, 3), dtype)
        options = {
            "groups": groups,
            "padding": 1,
            "stride": rng.choice([1, 1, 3]),
            "dilation": rng.choice([1, 1, 2]),
        }
        x = np.moveaxis(np.moveaxis(x, 1, -1).copy(), -1, 1) if rng.random() < 0.5 else x

        def function(x, w):
            return tp.conv2d(x, w, **options)

    w = tp.constant(w) if rng.random() < 0.5 else w
    shape = function(x, w).shape
    bias = random(rng, (shape[1], *[1] * (len(shape) - 2)), dtype)
    residual, row = (
        laid_out(random(rng, s, dtype, 0.01), data.draw(arrays.layouts), rng)
        for s in (shape, shape[-1])
    )

    def block(x, bias, residual, row):
        return tp.minimum(row, tp.subtract(residual, tp.gelu(tp.add(function(x, w), bias))))

    fused = same(block, x, bias, residual, row)
    plan = fused.explain(x, bias, residual, row)
    assert "epilogue add, gelu, subtract, minimum" in plan or 0 in (x.size, w.size)


def test_containers_and_nesting():
    Pair = namedtuple("Pair", "x label")
    inner = tp.fuse(lambda x: x * 2)

    @tp.fuse
    def outer(pair, *, more):
        y = inner(pair.x) + more["rest"][0]
        return {"y": [y, y], "pair": pair, "rank": y.ndim, "plain": inner(X), "total": y.sum()}

    result = outer(Pair(X, "name"), more={"rest": [X[0]]})
    assert result["y"][0] is result["y"][1]
    assert_identical(result["y"][0], X * 2 + X[0])
    assert (result["pair"].label, result["rank"], type(result["total"])) == ("name", 3, np.float64)
    assert result["pair"].x is X
    assert_identical(result["plain"], X * 2)


def test_updates_of_intermediates():
    def function(x):
        y = alias = x.astype("f4")
        first = y[0].sum()
        y += x
        y **= 2
        total = kept = y.max()
        total += 1
        tp.scatter_into(y, [1, 1], 2.5, mode="add")
        np.multiply(y, first, out=y)
        return alias, total, kept

    same(function, X)


def test_scalars_are_told_from_0d_arrays():
    def function(v, z):
        y = v + 1
        y /= y[0]
        first = v[0]
        first += v[1]
        held = alias = z.copy()
        held += v.sum()
        sums = np.einsum("i->", v) + np.einsum("ij->i", v[:, None])
        sums += 1
        return [y, first, alias, sums, v[1], v[1, ...], z.astype("f8"), z + 1]

    v, z = np.arange(1.0, 4), np.array(2, "f4")
    results = same(function, v, z)(v, z)
    assert list(map(type, results)) == list(map(type, function(v, z)))


def test_tests_of_identity_and_type_go_the_same_way():
    def function(x, y):
        return [x is y, isinstance(x, np.ndarray), np.isscalar(x), np.isscalar(x.sum())]

    for y in (X, X.copy()):
        assert tp.fuse(function)(X, y) == function(X, y)


def test_a_constant_is_known_by_its_byte_order_too():
    fused, c = tp.fuse(lambda x: x + 1), tp.constant(np.int32([1, 2]))
    for view in (c, c.view(c.dtype.newbyteorder()), c[::-1]):
        assert_identical(fused(view), view + 1)


@pytest.mark.parametrize("count", [1, 100_001])
def test_out(count, rng):
    fused, x = tp.fuse(lambda x: x * x - x), np.tile([1.0, 2, 3], count)
    assert fused(x, out=x) is x
    assert x.tolist() == [0, 2, 6] * count
    fused(x[:-1], out=x[1:])
    assert x[1:].tolist() == ([0, 2, 30] * count)[:-1]
    for layout in arrays.LAYOUTS:
        out = laid_out(np.zeros((count, 3), "c16" if layout == "c" else "f8"), layout, rng)
        assert (fused(x.reshape(-1, 3), out=out).ravel() == x * x - x).all()
    whole = np.arange(3 * count)[::-1].copy()
    with pytest.raises(ZeroDivisionError):
        tp.fuse(lambda n: 7 // n + 1)(whole, out=whole)
    assert whole[0] == 3 * count - 1
    for function, out in ((fused, x[1:]), (fused, whole), (tp.fuse(lambda x: (x, x)), x)):
        with pytest.raises(tp.ValidationError, match="out"):
            function(x, out=out)


@pytest.mark.parametrize("size", [5, 300_000])
def test_errors_that_depend_on_the_data_still_raise(size):
    for function, error in (
        (lambda n: [n % n, n + 1][1], ZeroDivisionError),
        (lambda n: np.sum(5 // n), ZeroDivisionError),
        (lambda n: (2**64 - 1) % n.astype("u8")[::-1], ZeroDivisionError),
        (lambda n: np.any(5 // n[::-1] >= 0), ZeroDivisionError),
        (lambda n: n ** (n - 1), tp.ValidationError),
        (lambda n: [tp.take(n, n + 1), n][1], IndexError),
    ):
        with pytest.raises(error):
            tp.fuse(function)(np.arange(size))


def test_a_function_keeps_its_own_out():
    assert_identical(tp.fuse(lambda x, out: x + out)(X, out=X), 2 * X)


def chain(x, length):
    for i in range(length // 2):
        x = tp.add(tp.multiply(x, 0.999), i)
    return x


def test_long_and_wide_expressions(rng):
    same(lambda x: chain(x, 3000), rng.random(9000))
    same(lambda *xs: sum(xs), *rng.random((300, 9000)))


def test_a_broadcast_expression_is_never_made_whole(rng):
    x = rng.integers(0, 9, 20_000).astype(np.float32)

    @tp.fuse
    def spread(x):
        distance = abs(x[:, None] - x)
        return np.sum(distance * distance), np.argmax(distance, axis=1)

    results = []
    assert arrays.extra_memory(lambda: results.extend(spread(x))) < 5e6
    assert results[0] == pytest.approx(2 * len(x) ** 2 * x.astype(float).var(), 1e-6)
    assert_identical(results[1][:50], abs(x[:50, None] - x).argmax(1))


@tp.fuse
def norms(x, scale):
    return tp.max(tp.abs(x * scale - 1), axis=-1)


def test_many_threads_share_one_function(rng):
    cases = [(rng.random((n % 7 + 1, 20_000 if n % 3 else 5)), n + 0.25) for n in range(200)]
    with ThreadPoolExecutor(8) as pool:
        for result, case in zip(pool.map(lambda case: norms(*case), cases), cases, strict=True):
            assert_identical(result, norms.__wrapped__(*case))


def test_pickling_and_metadata():
    assert pickle.loads(pickle.dumps(norms)) is norms
    assert norms.__name__ == "norms"
    assert_identical(pickle.loads(pickle.dumps(tp.fuse(chain)))(X, 4), chain(X, 4))


def test_a_foreign_function_is_not_taken_for_the_one_of_its_name():
    def relu(x):
        return -x

    relu.__module__ = "numpy"  # as a compiled ufunc may claim
    assert_identical(tp.fuse(lambda x: x.__array_ufunc__(relu, "__call__", x))(X), -X)


@pytest.mark.parametrize("dtype", ["u1", "i8", "f2", "f4", "f8"])
def test_scipys_ufuncs_keep_scipys_dtypes(dtype):
    def function(x):
        special = scipy.special
        return special.erf(x), special.expit(x), special.xlogy(2, x), special.xlogy(x, 0.5)

    x = np.array([1, 2, 50], dtype)
    for result, expected in zip(tp.fuse(function)(x), function(x), strict=True):
        np.testing.assert_allclose(result, expected, 1e-6, strict=True)


@pytest.mark.parametrize("reduction", [tp.any, tp.max, tp.argmax])
def test_a_reduction_that_stops_early_misses_no_zero_divisor(reduction):
    divisors = np.ones(1_000_000, int)
    divisors[-1] = 0
    with pytest.raises(tp.DivisionByZeroError):
        tp.fuse(lambda y: reduction(7 // y > 0))(divisors)
