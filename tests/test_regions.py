"""Fused regions, through graphs: chains, several results, rolls, targets and epilogues."""

import itertools

import numpy as np
import pytest

import tenprim as tp
from tenprim import graph
from tenprim._kernels import steps
from tenprim._kernels.table import OPERATIONS
from tenprim._ops.fused.binding import Rolled
from tenprim.graph.execution import Plan

SPECIAL = [0.0, -0.0, np.inf, -np.inf, np.nan, 1.0, -1.0, 1e-40, 3e38]


class Eager:
    """Runs each function by itself."""

    def __getattr__(self, name):
        return getattr(tp, name)


class Recording:
    """Adds each function to a graph."""

    def __init__(self, model):
        self.model = model

    def __getattr__(self, name):
        def add(*inputs, **options):
            op = graph.Map(name) if name in OPERATIONS else graph.Call(getattr(tp, name), **options)
            return self.model.add(op, *inputs)

        return add


def optimised(function, *arrays):
    model = graph.Graph()
    sources = [model.source(x.dtype, x.shape) for x in arrays]
    model.outputs = list(function(Recording(model), *sources))
    return model.optimise()


def names(model):
    every = [node.op.name() for node in model.nodes if node.inputs]
    return [name for name in every if not name.startswith("result")]


def assert_same_bits(got, expected):
    for a, b in zip(got, map(np.asarray, expected), strict=True):
        np.testing.assert_array_equal(a, b, strict=True)
        if a.dtype.kind == "f":
            np.testing.assert_array_equal(np.signbit(a) & (a == a), np.signbit(b) & (b == b))


def check(function, *arrays):
    model = optimised(function, *arrays)
    assert_same_bits(model.run(*arrays), function(Eager(), *arrays))
    return model


def sample(rng, dtype, *shape):
    if np.dtype(dtype).kind in "biu":
        return rng.integers(-3, 4, shape).astype(dtype)
    values = np.where(rng.random(shape) < 0.3, rng.choice(SPECIAL, shape), rng.normal(size=shape))
    with np.errstate(all="ignore"):
        return (values * (1 + 2j) if np.dtype(dtype).kind == "c" else values).astype(dtype)


CHAINED = [
    (row.name, dtype)
    for row in OPERATIONS.values()
    for dtype in row.dtypes
    if dtype != "float16" and steps.actions_of(row.kernel(row.input_dtypes(dtype)))
]


@pytest.mark.parametrize(("name", "dtype"), [*CHAINED, ("clip", "float32"), ("clip", "float16")])
def test_a_step_has_the_bits_of_its_kernel_on_every_side(name, dtype, rng):
    row = OPERATIONS[name]
    kinds = ("bool", dtype, dtype) if name == "where" else (dtype,) * len(row.inputs)
    for side in range(len(kinds)):
        model = graph.Graph()
        inputs = [model.source(kind, [5]) for kind in kinds]
        inputs[side] = model.add(graph.Map("positive"), inputs[side])
        model.outputs = [model.add(graph.Map(name), *inputs)]
        plan = Plan(model.optimise(), any_size=True)
        for length in (3, 67, 700):
            arrays = [sample(rng, kind, length) for kind in kinds]
            assert_same_bits(plan.run(arrays), [graph.Map(name).eval(*arrays)])


def choices(f, x, y):
    test = f.bitwise_or(f.greater(x, y), f.logical_not(f.bitwise_and(f.less(x, 0), f.equal(x, x))))
    return [f.where(test, f.subtract(f.multiply(x, x), y), f.maximum(f.add(y, 1), x))]


@pytest.mark.parametrize("dtype", ["float32", "float64", "uint8", "int16", "float16"])
def test_every_length_runs_in_place(dtype, rng):
    plan = Plan(optimised(choices, *[np.zeros(9, dtype)] * 2), any_size=True)
    for length in [*range(2, 150), *range(250, 300), 513, 515, 1030, 2049, 40001]:
        x, y = sample(rng, dtype, length + 1), sample(rng, dtype, length)
        expected = np.append(choices(Eager(), x[:-1], y), x[-1])
        plan.run([x[:-1], y], x[:-1])
        assert_same_bits([x], [expected])


@pytest.mark.parametrize("dtype", ["uint8", "float32", "int64", "float64"])
def test_a_long_chain_of_numbers_and_truth_values(dtype, rng):
    def function(f, x, y):
        for number in range(2, 100):
            x = f.subtract(f.add(x, number), f.less(y, number % 7))
        return [x]

    check(function, sample(rng, dtype, 3000), sample(rng, dtype.replace("int64", "float64"), 3000))


@pytest.mark.parametrize("dtype", ["uint8", "float32", "complex64", "complex128"])
def test_a_target_may_start_anywhere_in_a_vector(dtype, rng):
    def function(f, x, y):
        return [f.subtract(f.add(x, y), f.add(x, x))]

    y = sample(rng, dtype, 1)
    plan = Plan(optimised(function, np.zeros(9, dtype), y), any_size=True)
    for offset in range(0, 64, y.dtype.alignment):
        x = np.ndarray(7001, dtype, np.zeros(120000, "u1"), offset)
        x[...] = sample(rng, dtype, len(x))
        expected = function(Eager(), x, y)
        assert_same_bits(plan.run([x, y], x), expected)


def layouts(x):
    unaligned = np.ndarray(x.shape, x.dtype, np.zeros(x.nbytes + 1, "u1"), 1)
    sliced = np.zeros([2 * n + 1 for n in x.shape], x.dtype)
    views = [
        np.empty_like(x),
        np.empty_like(x, order="F"),
        np.empty_like(x, x.dtype.newbyteorder()),
        np.flip(np.empty_like(x)),
        unaligned,
        sliced[tuple(slice(1, n + 1) for n in x.shape)],
        sliced.copy()[(slice(1, None, 2),) * x.ndim],
    ]
    for view in views:
        view[...] = x
    return views


def shared(f, x, y):
    first = f.add(f.sin(x), y)
    return [first, f.multiply(f.cos(first), x), f.less(x, y), x, first]


def summed(f, x, y):
    return [f.add(x, y), f.sum(f.sum(x, axis=0)), f.max(f.add(x, y), axis=1)]


def multiplied(f, x, y):
    first = f.add(x, y)
    return [first, f.subtract(f.max(first), x)]


@pytest.mark.parametrize("function", [shared, summed, multiplied])
@pytest.mark.parametrize("shape", [(3, 2), (70, 130), (2000, 3)])
def test_other_outputs_see_what_the_target_held(function, shape, rng):
    small = np.zeros((4, 5))
    plan = Plan(optimised(function, small, small[0]), any_size=True)
    x, y = rng.integers(-9, 9, shape).astype(float), rng.normal(size=shape[1])
    expected = function(Eager(), x, y)
    for target in layouts(x):
        results = plan.run([target, y], target)
        assert results[0] is target
        assert not any(itertools.starmap(np.shares_memory, itertools.combinations(results, 2)))
        assert_same_bits([result.astype(result.dtype.name) for result in results], expected)


def test_a_zero_divisor_leaves_the_target_alone():
    x = np.arange(5000)[::-1].copy()
    plan = Plan(optimised(lambda f, x: [f.add(x, x), f.floor_divide(x, x)], x), any_size=True)
    with pytest.raises(ZeroDivisionError):
        plan.run([x], x)
    np.testing.assert_array_equal(x, np.arange(5000)[::-1])


def test_results_lie_in_memory_as_numpys_do(rng):
    def function(f, a, b, c):
        return [f.add(f.add(a, b), c), f.multiply(c, a), f.multiply(c, c)]

    whole = rng.normal(size=(3, 4, 5))
    kinds = [whole, whole.copy("F"), whole.transpose(1, 0, 2).copy().transpose(1, 0, 2)]
    for arrays in itertools.product([*kinds, whole[:, :1, :1]], [*kinds, whole[0]], kinds):
        results = optimised(function, *arrays).run(*arrays)
        assert [x.strides for x in results] == [x.strides for x in function(np, *arrays)]


@pytest.mark.parametrize("shape", [(2,), (9000,), (5, 3), (60, 200), (900, 3), (4, 30, 70)])
def test_rolled_arrays_are_read_in_place(shape, rng):
    def function(f, a, b, c):
        total = f.add(f.multiply(a, b), c)
        return [f.sum(total, axis=0), f.max(total, axis=-1), f.argmin(f.add(a, c)), f.add(a, b), b]

    x, row = rng.integers(-99, 99, shape).astype("f4"), rng.integers(-9, 9, shape[-1]).astype("f4")
    plan = Plan(optimised(function, x, x, row), any_size=True)
    for view in layouts(x):
        arrays = view, x, row
        shifts = [rng.choice([0, 1, -1, 37], array.ndim).tolist() for array in arrays]
        rolled = [np.roll(a, s, range(a.ndim)) for a, s in zip((x, x, row), shifts, strict=True)]
        results = plan.run(list(map(Rolled, arrays, shifts, strict=True)))
        for got, expected in zip(results, function(np, *rolled), strict=True):
            np.testing.assert_array_equal(got, expected)


def forces(f, x, y, mass):
    dx, dy = f.subtract(x, f.positive(y)), f.subtract(y, f.square(x))
    pull = f.divide(mass, f.sqrt(f.add(f.add(f.square(dx), f.square(dy)), 0.5)))
    return [f.sum(f.multiply(d, pull), axis=1) for d in (dx, dy, mass)]


def test_sums_of_a_shared_expression_take_one_pass(rng):
    arrays = rng.normal(size=(300, 1)), rng.normal(size=(1, 700)), rng.normal(size=700)
    model = optimised(forces, *arrays)
    assert sum("sqrt" in name for name in names(model)) == 1
    assert names(model)[-1].startswith("sum, sum, sum of region")
    for got, expected in zip(model.run(*arrays), forces(np, *arrays), strict=True):
        np.testing.assert_allclose(got, expected, atol=1e-11)


@pytest.mark.parametrize("shape", [(1, 1), (7, 3), (3, 50000), (40000, 3), (300, 400)])
@pytest.mark.parametrize("axis", [None, 0, 1])
@pytest.mark.parametrize("dtype", ["float32", "float16", "int8"])
def test_any_reductions_share_a_pass(shape, axis, dtype, rng):
    every = ["min", "max", "mean", "argmax", "sum", "std", "argmin", "any", "logsumexp"]

    def function(f, x):
        y = f.abs(f.subtract(x, f.square(x)))
        return [*[getattr(f, name)(z, axis=axis) for name in every for z in (x, y)], y]

    x = rng.integers(-1, 2, shape).astype(dtype)
    model = optimised(function, x)
    results = model.run(x)
    for got, expected in zip(results, function(Eager(), x), strict=True):
        assert got.dtype == expected.dtype
        np.testing.assert_allclose(got, expected, rtol=2e-3 if dtype == "float16" else 1e-5)
    before = tp.get_num_threads()
    try:
        for threads in (1, 3):
            tp.set_num_threads(threads)
            assert_same_bits(model.run(x), results)
    finally:
        tp.set_num_threads(before)


def test_one_reduction_of_a_pass_is_repaired_alone():
    def function(f, x):
        return [f.min(x), f.mean(x), f.std(x), f.max(x)]

    x = np.tile(np.float32([3e38, 2e38]), 9000)
    model = optimised(function, x)
    assert names(model) == ["min, mean, std, max of region []"]
    np.testing.assert_allclose(model.run(x), [2e38, 2.5e38, 5e37, 3e38], rtol=1e-6)


def test_long_graphs_of_shared_values_keep_their_bits(rng):
    def function(f, *values):
        values, picks = list(values), np.random.default_rng(seed)
        for _ in range(60):
            a, b, c = (values[i] for i in picks.integers(len(values), size=3))
            name = str(picks.choice(["add", "multiply", "minimum", "tanh", "where", "max"]))
            if name == "where":
                values.append(f.where(f.less(a, b), c, a))
            elif name == "max":
                values.append(f.subtract(a, f.max(b, axis=-1, keepdims=True)))
            else:
                values.append(getattr(f, name)(*(a, b)[: len(OPERATIONS[name].inputs)]))
        return [values[i] for i in picks.integers(len(values), size=12)]

    shapes = [(30, 70), (30, 70), (70,), (30, 1), (1,)]
    for seed in range(25):  # noqa: B007
        check(function, *[rng.normal(size=s).astype(rng.choice(["f4", "f8"])) for s in shapes])


def finish(f, y, other, low):
    y = f.clip(f.divide(y, other), low, 6)
    return [f.where(f.greater(y, 0.5), f.multiply(y, f.sigmoid(y)), other)]


@pytest.mark.parametrize("shape", [(2, 3, 5), (3, 50, 10), (2, 70, 300)])
def test_an_epilogue_takes_any_steps_and_operands(shape, rng):
    def function(f, x, w, other, low):
        return finish(f, f.matmul(x, w), other, low)

    x, w = rng.normal(size=(*shape[:2], 9)), rng.normal(size=(9, shape[2]))
    for varies in itertools.product([False, True], repeat=3):
        other = rng.normal(size=np.where(varies, shape, 1))
        for view in layouts(other)[:4]:
            model = check(function, x, w, view, rng.normal(size=shape[1:]).astype("f4"))
            assert names(model)[-1].startswith("matmul with epilogue")


@pytest.mark.parametrize(
    ("channels", "groups", "size"), [(3, 1, 3), (32, 1, 3), (32, 32, 3), (32, 1, 1)]
)
def test_a_convolution_takes_any_epilogue(channels, groups, size, rng):
    def function(f, x, w, other, low):
        return finish(f, f.conv2d(x, w, padding="same", groups=groups), other, low)

    x = rng.normal(size=(2, channels, 13, 21)).astype("f4")
    w = rng.normal(size=(32, channels // groups, size, size)).astype("f4")
    for shape in [(32, 1, 1), (21,), (13, 1), (2, 1, 13, 21), (2, 32, 13, 21)]:
        model = check(function, x, w, rng.normal(size=shape).astype("f4"), np.float32(-1))
        assert names(model)[-1].startswith("conv2d with epilogue")


def test_an_operator_that_names_a_binop_joins_an_epilogue(rng):
    class Plus(graph.BinMiniOp):
        name = graph.Add().name
        result_datum_type = graph.Add().result_datum_type
        eval_out_of_place = graph.Add().eval_out_of_place
        eval_in_a = graph.Add().eval_in_a
        eval_uniform_in_place = graph.Add().eval_uniform_in_place
        eval_unicast_in_place = graph.Add().eval_unicast_in_place
        as_linalg_binop = graph.Add().as_linalg_binop

    def function(f, x, y):
        return [f.model.add(Plus(), f.matmul(x, x), y)]

    x, y = rng.normal(size=(2, 9, 9))
    model = optimised(function, x, y)
    assert names(model) == ["matmul with epilogue add"]
    assert_same_bits(model.run(x, y), [tp.matmul(x, x) + y])
