import dataclasses
import pickle

import numpy as np
import pytest

import tenprim as tp
from support import accuracy
from support.arrays import LAYOUTS, assert_identical, extra_memory, laid_out, random
from tenprim._kernels.dtypes import ALL
from tenprim.traits import (
    AnalyticBinaryOp,
    AnalyticReductionOp,
    AnalyticUnaryOp,
    PointwiseBinary,
    PointwiseUnary,
    Reduction,
)

cpu = tp.CpuAnalytic
POINTWISE = [*map(PointwiseUnary, AnalyticUnaryOp), *map(PointwiseBinary, AnalyticBinaryOp)]
EXP, HYPOT = PointwiseUnary(AnalyticUnaryOp.EXP), PointwiseBinary(AnalyticBinaryOp.HYPOT)
STD = AnalyticReductionOp.STD


def execute(desc, alpha, inputs, beta, output):
    context = tp.CpuContext(2)
    plan = cpu.plan(context, desc, [x.shape for x in (*inputs, output)])
    assert cpu.execute(context, plan, alpha, inputs, beta, output) is None
    return output


@pytest.mark.parametrize("desc", POINTWISE, ids=lambda desc: desc.op.name)
def test_support_is_reported_truly_and_results_are_right(desc, rng):
    for dtype in ALL:
        inputs = [random(rng, (3, 7), dtype) for _ in range(1 + isinstance(desc, PointwiseBinary))]
        output = np.ones((3, 7), dtype)
        real_only = desc.op.name in ("CEIL", "ATAN2", "HYPOT")
        supported = output.dtype.kind in ("f" if real_only else "fc")
        assert cpu.has_analytic_support(desc, dtype) == supported
        if not supported:
            with pytest.raises(tp.ArgumentTypeError, match="dtype"):
                execute(desc, 1, inputs, 0, output)
            continue
        reference = accuracy.REFERENCES.get(desc.op.value, np.ceil)
        with np.errstate(all="ignore"):
            expected = reference(*(x.astype(np.result_type(x, np.float64)) for x in inputs))
            expected = (0.5 * expected - 2).astype(dtype)
        tolerance = np.finfo(dtype).eps * (2 if dtype == "float16" else 100)
        np.testing.assert_allclose(
            execute(desc, 0.5, inputs, -2, output), expected, tolerance, tolerance
        )


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(), (0, 2), (5, 3), (300, 701)])
def test_alpha_and_beta_in_any_layout(layout, shape, rng):
    x, y, old = (random(rng, shape, "float32") for _ in range(3))
    fresh = tp.hypot(x, y)
    for alpha, beta in ((1, 0), (3, 0), (1, 1), (np.float32(-0.5), 2.5), (0, 2)):
        expected = alpha * fresh + (beta * old if beta else 0)
        output = (
            laid_out(old if beta else old * np.array(np.nan, np.float32), layout, rng)
            if shape
            else old.copy()
        )
        assert_identical(
            execute(HYPOT, alpha, [laid_out(x, layout, rng), y], beta, output), expected
        )


def test_complex_factors(rng):
    z, old = (random(rng, 100, "complex128") for _ in range(2))
    np.testing.assert_allclose(
        execute(EXP, 2 - 1j, [z], 3j, old.copy()), (2 - 1j) * np.exp(z) + 3j * old
    )


def test_the_output_may_be_an_input_and_nothing_is_copied(rng):
    x = random(rng, 2_000_000, "float64")
    expected = 2 * tp.exp(x) + 3 * x
    assert extra_memory(lambda: execute(EXP, 2, [x], 3, x)) < x.nbytes / 20
    assert_identical(x, expected)


@pytest.mark.parametrize("op", AnalyticReductionOp)
@pytest.mark.parametrize("dtype", ["float16", "float32", "complex128"])
@pytest.mark.parametrize("modes", ["", "b", "ca", "dbc", "abcd"])
def test_reductions_follow_their_modes(op, dtype, modes, rng):
    x = random(rng, (2, 3, 4, 5), dtype)
    reduced = tuple(i for i, label in enumerate("abcd") if label not in modes)
    spread = getattr(np, op.value)(x.astype(complex), reduced)
    expected = np.einsum(f"{''.join(sorted(modes))}->{modes}", spread)
    for output in (np.ones(expected.shape, dtype), np.ones(expected.shape, x.real.dtype)):
        execute(Reduction("abcd", modes, op), 2, [x], 0.5, output)
        np.testing.assert_allclose(output, 2 * expected + 0.5, 8 * np.finfo(dtype).eps)


def test_plans_are_cached_immutable_and_picklable():
    context = tp.CpuContext(1)
    plan = cpu.plan(context, Reduction([7, 8], [8], STD), [(2, 3), (3,)])
    assert cpu.plan(context, Reduction((7, 8), (8,), STD), [[2, 3], [3]]) is plan
    with pytest.raises(dataclasses.FrozenInstanceError):
        plan.shapes = ()
    output = np.zeros(3)
    cpu.execute(context, plan, 1, [np.eye(2, 3)], 0, output)
    context, copy = pickle.loads(pickle.dumps((context, plan)))
    assert copy == plan
    cpu.execute(context, copy, 1, [np.eye(2, 3)], 1, output)
    assert output.tolist() == [1, 1, 0]


@pytest.mark.parametrize(
    ("desc", "shapes", "message"),
    [
        (EXP, [(2,)], "needs 2 shapes"),
        (EXP, [(-1,), (-1,)], "needs 2 shapes"),
        (HYPOT, [(2, 3), (3,), (2, 3)], "hypot expected"),
        (PointwiseUnary(AnalyticBinaryOp.POW), [(), ()], "AnalyticUnaryOp"),
        ("exp", [(), ()], "AnalyticPrimsDescriptor"),
        (Reduction("aa", "", STD), [(2, 2), ()], "repeat a label"),
        (Reduction("ab", "c", STD), [(2, 2), (2,)], "modes_a lacks"),
        (Reduction("ab", "b", STD), [(2,), (2,)], "an axis for each"),
        (Reduction("ab", "b", STD), [(2, 3), (2,)], "std expected"),
    ],
)
def test_a_bad_plan_is_refused(desc, shapes, message):
    with pytest.raises(tp.ValidationError, match=message):
        cpu.plan(tp.CpuContext(1), desc, shapes)


@pytest.mark.parametrize(
    ("alpha", "inputs", "message"),
    [
        (1, [np.ones(4)], r"inputs\[0\] has shape \(4,\); the plan is for \(3,\)"),
        (1, [np.ones(3)] * 2, "length 1"),
        (1, [np.ones(3, np.float32)], "expected one dtype"),
        (1j, [np.ones(3)], "needs a real one"),
        ("1", [np.ones(3)], "expected a number"),
    ],
)
def test_a_bad_execution_is_refused(alpha, inputs, message):
    context, output = tp.CpuContext(1), np.zeros(3)
    with pytest.raises(tp.ValidationError, match=message):
        cpu.execute(context, cpu.plan(context, EXP, [(3,), (3,)]), alpha, inputs, 0, output)
    assert not output.any()
