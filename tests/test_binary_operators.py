"""BinMiniOp's operators, against NumPy and exact arithmetic."""

import copy
import pickle
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tenprim as tp
from support import arrays
from support.arrays import assert_identical, laid_out, random
from tenprim import graph
from tenprim._kernels.dtypes import INEXACT, INTEGERS
from tenprim.graph import BinMiniOp, BinOp, Cost, Validation


def truncated(a, b):
    if a.dtype.kind in "fc":
        return a / b
    return (a - np.fmod(a, b)) // b


def in_operating_type(function):
    return lambda a, b: function(a, b).astype(a.dtype)


REFERENCES = {
    "Add": np.add, "Sub": np.subtract, "Mul": np.multiply, "Div": truncated, "Rem": np.fmod,
    "Pow": np.power, "Min": np.minimum, "Max": np.maximum,
    "And": in_operating_type(np.logical_and), "Or": in_operating_type(np.logical_or),
    "Xor": in_operating_type(np.logical_xor),
    "BitAnd": np.bitwise_and, "BitOr": np.bitwise_or, "BitXor": np.bitwise_xor,
    "ShiftLeft": np.left_shift, "ShiftRight": np.right_shift, "Equals": np.equal,
    "NotEquals": np.not_equal, "Less": np.less, "LessEqual": np.less_equal, "Greater": np.greater,
    "GreaterEqual": np.greater_equal,
}  # fmt: skip
OPERATORS = [getattr(graph, name)() for name in (*REFERENCES, "Scale")]


def through_a_graph(op, a, b):
    model = graph.Graph()
    model.outputs = [model.add(op, model.source(a.dtype, a.shape), model.source(b.dtype, b.shape))]
    plain, optimised = model.run(a, b)[0], model.optimise().run(a, b)[0]
    assert_identical(optimised, plain)
    return plain


@pytest.mark.parametrize("name", REFERENCES)
@pytest.mark.parametrize(
    "dtypes", [("int32",) * 2, ("uint8", "int16"), ("float32",) * 2, ("int8", "float64")]
)
def test_every_form_gives_a_op_b(name, dtypes, rng):
    op, common = getattr(graph, name)(), np.result_type(*dtypes)
    a, b = (rng.integers(1, 6, (3, 70)).astype(dtype) for dtype in dtypes)
    a = a * rng.choice([0, 1, 1, -1], a.shape).astype(a.dtype)
    assert op.operating_datum_type(*dtypes) == common
    if common.kind == "f" and name.startswith(("Bit", "Shift")):
        with pytest.raises(tp.ArgumentTypeError, match=name):
            op.eval(a, b)
        return

    def expected(a, b):
        return REFERENCES[name](*np.broadcast_arrays(a.astype(common), b.astype(common)))

    before = a.copy(), b.copy()
    result = expected(a, b)
    assert op.result_datum_type(*dtypes) == result.dtype
    for form in (op.eval, op.generic_eval, lambda a, b: through_a_graph(op, a, b)):
        assert_identical(form(a, b), result)
        assert_identical(form(a[:, :1], b[0]), expected(a[:, :1], b[0]))
    c = np.empty_like(result)
    assert op.eval_out_of_place(c, a, b) is None
    assert_identical(c, result)
    assert_identical(a, before[0])
    assert_identical(b, before[1])

    a, b = a.astype(result.dtype), b.astype(result.dtype)
    common = result.dtype
    for method, first, second, target in (
        (op.eval_unicast_in_place, a, b.copy(), 1),
        (op.eval_uniform_in_place, a[:1, :1], b.copy(), 1),
        (op.eval_in_a, a.copy(), b[0], 0),
    ):
        result = expected(first, second)
        assert method(first, second) is None
        assert_identical((first, second)[target], result)


def test_division_truncates_and_the_remainder_follows_the_dividend():
    a, b = np.array([7, -7, 7, -7]), np.array([2, 2, -2, -2])
    assert graph.Div().eval(a, b).tolist() == [3, -3, -3, 3]
    assert graph.Rem().eval(a, b).tolist() == [1, -1, 1, -1]
    with pytest.raises(ZeroDivisionError):
        graph.Div().eval_in_a(a, b * [1, 1, 1, 0])
    assert a.tolist() == [7, -7, 7, -7]


@given(st.sampled_from(INTEGERS), st.floats(width=32), arrays.layouts, arrays.generators)
def test_scale_rounds_integers_once(dtype, drawn, layout, rng):
    b, info = laid_out(random(rng, 40, dtype, 0.2), layout, rng), np.iinfo(dtype)
    for a in map(np.float32, (drawn, 0.5, -1.5, rng.uniform(-2, 2))):
        if np.isfinite(a):
            exact = [round(Fraction(float(a)) * int(n)) for n in b]
        else:
            exact = [0 if np.isnan(a) or not n else int(np.sign(a)) * int(n) * 2**70 for n in b]
        expected = np.array([min(max(n, info.min), info.max) for n in exact], dtype)
        assert_identical(graph.Scale().eval(a, b), expected)
        assert_identical(through_a_graph(graph.Scale(), np.asarray(a), b), expected)


@pytest.mark.parametrize("dtype", ["float16", *INEXACT])
def test_scale_keeps_the_dtype_of_b(dtype, rng):
    a, b = random(rng, 70, "float32"), random(rng, 70, dtype)
    expected = (a * b.astype(np.result_type(dtype, "float32"))).astype(dtype)
    assert_identical(graph.Scale().eval(a, b), expected)
    assert_identical(graph.Scale().eval(0.25, b), (b * 0.25).astype(dtype))
    with pytest.raises(tp.ArgumentTypeError, match="expected float32"):
        graph.Scale().eval(a.astype(float), b)


class Logged(BinMiniOp):
    """2a - b, with only the required methods."""

    def __init__(self):
        self.forms = []

    def name(self):
        return "Logged"

    def result_datum_type(self, a, b):
        return np.result_type(a, b)

    def eval_unicast_in_place(self, a, b):
        self.forms.append("unicast")
        b[...] = 2 * a - b

    def eval_uniform_in_place(self, a, b):
        self.forms.append("uniform")
        b[...] = 2 * a - b

    def eval_in_a(self, a, b):
        self.forms.append("in a")
        a[...] = 2 * a - b

    def eval_out_of_place(self, c, a, b):
        self.forms.append("out of place")
        c[...] = 2 * a - b


@pytest.mark.parametrize(
    ("a_shape", "b_shape", "donate", "form", "target"),
    [
        ((1,), (2, 3), "ab", "uniform", 1),
        ((2, 3), (2, 3), "ab", "unicast", 1),
        ((2, 3), (2, 3), "a", "in a", 0),
        ((2, 3), (3,), "ab", "in a", 0),
        ((3,), (2, 3), "ab", "out of place", None),
        ((2, 3), (3,), "b", "out of place", None),
        ((2, 3), (2, 3), "", "out of place", None),
    ],
)
def test_donation_takes_the_first_form_that_fits(a_shape, b_shape, donate, form, target, rng):
    mine = Logged()
    for op, factor in ((mine, 2), (graph.Sub(), 1)):
        pair = rng.random(a_shape), rng.random(b_shape)
        expected = factor * pair[0] - pair[1]
        result = op.eval(*pair, donate=donate)
        assert_identical(result, expected)
        assert [result is x for x in pair] == [target == 0, target == 1]
    assert mine.forms == [form]
    assert mine.eval(result, result, donate="ab") is not result


def test_a_graph_donates_only_its_dead_intermediates(rng):
    model, op, x = graph.Graph(), Logged(), rng.random(5)
    source = model.source(x.dtype, x.shape)
    model.outputs = [model.add(op, model.add(op, source, 1.0), source)]
    assert_identical(model.optimise().run(x)[0], 2 * (2 * x - 1) - x)
    assert op.forms == ["out of place", "in a"]
    assert (op.validation(), op.cost_per_element(float), op.as_linalg_binop()) == (
        Validation.ACCURATE, (), None,
    )  # fmt: skip


def test_in_place_forms_allocate_nothing_of_the_datas_size():
    a, b, narrow = np.ones(2_000_000), np.ones(2_000_000), np.ones(2_000_000, np.int8)
    for call in (
        lambda: graph.Mul().eval_unicast_in_place(a, b),
        lambda: graph.Add().eval_in_a(a, narrow),
        lambda: graph.Scale().eval_uniform_in_place(np.float32(2), b),
        lambda: graph.Xor().eval(a, b, donate="b"),
    ):
        assert arrays.extra_memory(call) < 1e6


@pytest.mark.parametrize("op", OPERATORS, ids=repr)
def test_operators_are_values(op):
    assert op == type(op)() == copy.copy(op) == pickle.loads(pickle.dumps(op))
    assert len({*OPERATORS, type(op)()}) == 23
    assert op.name() == type(op).__name__
    with pytest.raises(AttributeError):
        op.row = "add"
    assert op.validation() is (Validation.ROUNDING if op == graph.Pow() else Validation.ACCURATE)
    assert op.as_linalg_binop() is BinOp.__members__.get(op.name().upper())
    ((kind, count),) = op.cost_per_element(np.float32)
    assert kind is (Cost.DIV if op.name() in ("Div", "Rem") else Cost.FMA)
    assert count > 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: graph.Add().eval_in_a(x, np.ones(3, complex)), "expected the result's complex"),
        (lambda x: graph.Add().eval_in_a(x, np.ones((2, 3))), r"and \(2, 3\)"),
        (lambda x: graph.Less().eval_unicast_in_place(x, x), "result's bool"),
        (lambda x: graph.Add().eval_unicast_in_place(x[:1], x), "expected b's"),
        (lambda x: graph.Add().eval_uniform_in_place(x, x), "one element"),
        (lambda x: graph.Add().eval_out_of_place(x, 1.0, 2.0), "c is float64 of shape"),
        (lambda x: graph.Add().eval_in_a(tp.constant(x), x), "read-only"),
        (lambda x: graph.Add().eval(x, x[:2]), "do not broadcast"),
        (lambda x: graph.Add().eval(x, x, donate="c"), "donate is 'c'"),
        (lambda x: graph.Sub().eval(x > 0, x > 0), "cannot take bool"),
        (lambda x: graph.Add().eval(np.ma.array(x), x), "masked"),
    ],
)
def test_errors_leave_the_target_alone(call, message):
    x = np.arange(3.0)
    with pytest.raises(tp.ValidationError, match=message):
        call(x)
    assert x.tolist() == [0, 1, 2]
