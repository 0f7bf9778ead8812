"""Graphs built by hand, and each rewrite: where it fires, and where it must not."""

import numpy as np
import pytest

import tenprim as tp
from support.arrays import assert_identical, random
from tenprim import graph
from tenprim.graph import Call, Graph, Map, ModelPatch, Op, TypedFact, Validation


def optimised(build, *arrays):
    """The optimised graph, once it is known to give the bits of the plain one."""
    model = Graph()
    results = build(model, *[model.source(x.dtype, x.shape) for x in arrays])
    model.outputs = results if isinstance(results, list) else [results]
    count = len(model.nodes)
    better = model.optimise()
    assert len(model.nodes) == count
    for ours, plain in zip(better.run(*arrays), model.run(*arrays), strict=True):
        assert_identical(ours, plain)
    return better


def steps(model):
    return [node.op.name() for node in model.nodes if node.inputs]


@pytest.mark.parametrize(
    ("op", "dtype", "number", "rewrite"),
    [
        (graph.Mul(), "float32", 1, "x * 1 = x"),
        (graph.Mul(), "complex64", 1, None),
        (graph.Mul(), "int8", 1.0, None),
        (graph.Mul(), "float32", 0, None),
        (graph.Mul(), "int32", 8, "x * 2^k = x << k"),
        (graph.Mul(), "int32", 6, None),
        (graph.Mul(), "int32", -8, None),
        (graph.Div(), "int16", 1, "x / 1 = x"),
        (Map("divide"), "int16", 1, None),
        (graph.Div(), "float16", -0.25, "x / 2^k = x * 2^-k"),
        (graph.Div(), "float64", 3, None),
        (graph.Div(), "float32", 2.0**-149, None),
        (graph.Div(), "uint8", 4, "x // 2^k = x >> k"),
        (graph.Div(), "int8", 4, None),
        (graph.Add(), "uint16", 0, "x + 0 = x"),
        (graph.Add(), "float64", 0.0, None),
        (graph.Add(), "float64", -0.0, "x + -0.0 = x"),
        (graph.Sub(), "float64", 0.0, "x - 0 = x"),
        (graph.Sub(), "float64", -0.0, None),
        (graph.BitXor(), "int64", 0, "x | 0 = x ^ 0 = x"),
        (graph.BitAnd(), "int64", 0, None),
        (graph.ShiftRight(), "int8", 0, "x << 0 = x >> 0 = x"),
        (graph.ShiftRight(), "int8", 8, None),
    ],
)
def test_algebra(op, dtype, number, rewrite, rng):
    x = random(rng, 300, dtype, 0.5)
    assert optimised(lambda g, x: g.add(op, x, number), x).rewrites == [rewrite] * bool(rewrite)


def test_algebra_minds_sides_and_shapes(rng):
    x = random(rng, 9, "float32", 0.5)
    assert optimised(lambda g, x: g.add(graph.Mul(), 1, x), x).rewrites == ["x * 1 = x"]
    assert not optimised(lambda g, x: g.add(graph.Div(), 1, x), x).rewrites
    assert not optimised(lambda g, x: g.add(graph.Sub(), 0, x), x).rewrites
    assert not optimised(lambda g, x: g.add(graph.Mul(), x, np.ones((1, 1), "f4")), x).rewrites
    assert steps(optimised(lambda g, x: g.add(graph.Cast("f4"), x), x)) == []
    assert steps(optimised(lambda g, x: g.add(graph.Cast("f2"), x), x)) == [
        "region [astype(float16)]"
    ]


class Noise(Op):
    def __init__(self, validation):
        self.kind, self.calls = validation, 0

    def name(self):
        return "Noise"

    def output_fact(self, x):
        return TypedFact(x.dtype, x.shape)

    def eval(self, x):
        self.calls += 1
        return x + 1

    def validation(self):
        return self.kind


@pytest.mark.parametrize(("kind", "left"), [(Validation.ROUNDING, 1), (Validation.RANDOM, 3)])
def test_folding_and_sharing_spare_random_operators(kind, left, rng):
    op = Noise(kind)
    model = optimised(lambda g, x: [g.add(op, x), g.add(op, x), g.add(op, [1.0])], rng.random(3))
    assert steps(model) == ["Noise"] * left
    first, second, _ = model.run(rng.random(3))
    assert not np.shares_memory(first, second)


def test_folding_leaves_errors_and_large_results_for_the_run():
    column = np.arange(3000.0)[:, None]
    assert steps(optimised(lambda g: g.add(graph.Add(), column, column))) == []
    assert len(steps(optimised(lambda g: g.add(graph.Add(), column, column.T[:, :9])))) == 1
    model = Graph()
    model.add(graph.Div(), [1], [0])
    better = model.optimise()
    with pytest.raises(ZeroDivisionError):
        better.run()


def test_only_equal_operators_on_the_same_inputs_are_shared(rng):
    def build(g, x):
        ops = [Call(tp.sum, axis=0), Call(tp.sum, axis=0), Call(tp.sum, axis=1)]
        pads = [Call(tp.pad, 1, constant_values=zero) for zero in (0.0, -0.0)]
        return [g.add(op, x) for op in ops + pads]

    assert steps(optimised(build, rng.random((3, 3)))) == ["sum", "sum", "pad", "pad"]


def test_dead_nodes_go_unless_they_can_raise():
    def build(g, x):
        return [x, g.add(Map("exp"), x), g.add(graph.Rem(), 7, x)][0]

    model = optimised(build, np.arange(1, 5))
    assert steps(model) == ["region [fmod]"]
    with pytest.raises(ZeroDivisionError):
        model.run(np.arange(4))


def test_epilogues_take_any_elementwise_steps(rng):
    x, w, b = (random(rng, shape, "float32") for shape in ((50, 40), (40, 70), 70))

    def plan(op, other=b, outputs=1):
        def build(g, x):
            product = g.add(Call(tp.matmul), x, w)
            return [g.add(Map("relu"), g.add(op, other, product)), product][:outputs]

        return steps(optimised(build, x))

    assert plan(graph.Add()) == ["matmul with epilogue add, relu"]
    assert plan(graph.Sub()) == ["matmul with epilogue subtract, relu"]
    assert plan(graph.Max(), x[:, :1]) == ["matmul with epilogue maximum, relu"]
    assert plan(graph.Div()) == ["matmul with epilogue truncating_divide, relu"]
    for options in (
        {"other": b.astype(float)},
        {"other": np.ones((2, 1, 1), "f4") * 3},
        {"outputs": 2},
    ):
        assert plan(graph.Add(), **options) == ["matmul", "region [add, relu]"]


def test_regions_of_one_shape_share_their_work(rng):
    def plan(row):
        def build(g, x):
            shared = g.add(Map(row), x)
            return [g.add(Call(tp.sum), g.add(Map("floor"), shared)), g.add(Map("sin"), shared)]

        return steps(optimised(build, rng.random(50) + 1))

    assert plan("negative") == ["sum of region [negative, floor, sin]", "result 1", "result 0"]
    assert plan("acosh") == ["sum of region [acosh, floor, sin]", "result 1", "result 0"]


def test_a_dead_buffer_is_reused_unless_a_view_of_it_lives(rng):
    def build(g, x):
        total = g.add(Call(tp.roll, 1), x)
        view = g.add(graph.View(np.transpose), total)
        return [g.add(Map("exp"), total), view]

    x = rng.random((200, 200))
    assert "over %1" in optimised(build, x).explain()
    model = optimised(lambda g, x: g.add(Map("exp"), x), x)
    assert "over" not in model.explain()


class Halve(Noise):
    def eval(self, x):
        return x * 0.5

    def declutter(self, model, node):
        assert node in model.nodes
        patch = ModelPatch("halving is a product")
        return patch.replace(node, patch.add(graph.Mul(), node.inputs[0], 0.5))


def test_an_operators_own_rule_joins_the_rest(rng):
    model = optimised(lambda g, x: g.add(Map("exp"), g.add(Halve(None), x)), rng.random(9))
    assert steps(model) == ["region [multiply, exp]"]
    assert "halving is a product" in model.explain()
    assert all(name.startswith(("declutter", "codegen")) for name, _ in graph.PASSES)


@pytest.mark.parametrize(
    ("method", "body", "message"),
    [
        ("eval", lambda self, x: x[:1], "eval gave float64.1.; expected float64.3."),
        ("declutter", lambda self, g, node: "patch", "expected a patch"),
        (
            "declutter",
            lambda self, g, node: ModelPatch("loop").replace(node, node),
            "not before it",
        ),
        (
            "codegen",
            lambda self, g, node: (p := ModelPatch("again")).replace(
                node, p.add(self, *node.inputs)
            ),
            "without end",
        ),
    ],
)
def test_a_faulty_operator_is_named(method, body, message):
    op = type("Faulty", (Noise,), {method: body})(None)
    with pytest.raises(tp.BackendError, match=message):
        optimised(lambda g, x: g.add(Map("exp"), g.add(op, x)), np.ones(3))


def test_misuse_is_refused():
    model, other = Graph(), Graph()
    x = model.source("float32", (2, 3))
    model.outputs = [model.add(graph.Add(), x, x)]
    other.outputs = [other.add(graph.Add(), x, x)]
    for call, message in (
        (lambda: model.run(), "there are 0 arrays"),
        (lambda: model.run(np.ones((2, 3))), r"is float64\[2, 3\]; expected float32"),
        (lambda: model.add(graph.Add(), x), "there are 1 inputs"),
        (lambda: model.add(graph.Add, x, x), "an instance of Op"),
        (lambda: model.add(Call(tp.matmul), x, x), "summed axes"),
        (lambda: model.source("float32", (-1,)), "no array"),
        (lambda: Map("sum"), "not the name"),
        (lambda: ModelPatch("").replace(x, model.constant(1)), "the new node is"),
        (other.optimise, "from another graph"),
    ):
        with pytest.raises(tp.ValidationError, match=message):
            call()


def test_an_operator_with_several_results_runs_once():
    class Halves(Op):
        runs = 0

        def name(self):
            return "Halves"

        def output_fact(self, x):
            return (TypedFact(x.dtype, (x.size // 2,)),) * 2

        def eval(self, x):
            self.runs += 1
            return tuple(np.split(x, 2))

    model, op, x = Graph(), Halves(), np.arange(4.0)
    low, high = model.add(op, model.source(float, (4,)))
    model.outputs = [model.add(Map("negative"), high), low]
    fast = model.optimise()
    results = fast.run(x)
    assert [y.tolist() for y in results] == [[-2, -3], [0, 1]]
    assert op.runs == 1
    assert x.tolist() == [0, 1, 2, 3]
    assert not np.shares_memory(results[1], x)
    assert "(float64[2], float64[2]) = Halves" in fast.explain()


def test_several_results_of_constants_are_folded():
    model = Graph()
    parts = model.add(Call(tp.linalg.slogdet), -np.eye(3))
    model.outputs = [parts.logabsdet, parts.sign]
    fast = model.optimise()
    assert fast.run() == [0, -1]
    assert not any(node.inputs for node in fast.nodes)
