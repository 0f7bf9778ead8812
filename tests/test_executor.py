"""Every method of TenrsoExecutor against NumPy or SciPy, at more than one rank and axis."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import signal, special, stats

import tenprim as tp
from support import accuracy
from tenprim.traits import BinaryOp, ElemOp, ExecHints, ReduceOp, ScatterMode, TenrsoExecutor

cpu = tp.CpuExecutor()
INDICES = np.array([2.0, 0, 2])


def pooled(reduce, x, window, stride):
    axes = tuple(range(-len(window), 0))
    windows = reduce(sliding_window_view(x, window, axes), axes)
    return windows[(..., *(slice(None, None, step) for step in stride))]


def convolution_case(rank, x):
    rng = np.random.default_rng(rank)
    images, w = rng.random((2, x.ndim, *[6] * rank)), rng.random((3, x.ndim, *[2] * rank))
    padding = list(range(2 * rank))
    wide = np.pad(images, [(0, 0), (0, 0), *np.reshape(padding, (-1, 2))])
    sums = [[signal.correlate(image, own, "valid")[0] + 1 for own in w] for image in wide]
    return (images, w, np.ones(3), (2,) * rank, padding), np.array(sums)[
        (..., *[slice(None, None, 2)] * rank)
    ]


def scattered(x, axis, combine, start):
    result = np.moveaxis(np.full(x.shape, start, float), axis, 0)
    for index, values in zip((2, 0, 2), np.moveaxis(x, axis, 0), strict=False):
        result[index] = combine(result[index], values)
    return np.moveaxis(result, 0, axis)


def cases(x, axis):
    """For each method, pairs of its arguments and the expected result."""
    y, order = x[::-1] * 2, np.roll(range(x.ndim), 1).tolist()
    updates = x.take([0, 1, 2], axis)
    square = x[..., :4, :4] + 9 * np.eye(4)
    widths = [(i, 1) for i in range(x.ndim)]
    unary = {"gelu": accuracy.gelu_tanh, "relu": lambda v: v.clip(0)}

    def functions(op):
        return unary.get(op.value) or accuracy.UNARY.get(op.value) or getattr(np, op.value)

    def sized(op):
        return abs(x) if op.name in ("LOG", "SQRT", "POW") else x

    modes = {
        ScatterMode.REPLACE: (lambda _, new: new, 0),
        ScatterMode.ADD: (np.add, 0),
        ScatterMode.MAX: (np.maximum, -np.inf),
        ScatterMode.MIN: (np.minimum, np.inf),
    }
    gram = x @ x.mT
    hints = ExecHints(mask=gram, path=[(0, 1)], memory_limit=0)
    return {
        "einsum": [(("...ij,...kj", [x, x]), gram), (("...ij,...kj", [x, x], hints), gram.clip(0))],
        "elem_op": [((op, sized(op)), functions(op)(sized(op))) for op in ElemOp],
        "binary_op": [
            ((op, sized(op), y[0]), getattr(np, op.value)(sized(op), y[0])) for op in BinaryOp
        ],
        "reduce": [((op, x, [axis]), getattr(np, op.value)(x, axis)) for op in ReduceOp]
        + [((ReduceOp.SUM, x, order), x.sum())],
        "clip": [((x, -0.5, 1), x.clip(-0.5, 1))],
        "softmax": [((x, axis), special.softmax(x, axis))],
        "log_softmax": [((x, axis), special.log_softmax(x, axis))],
        "transpose": [((x, order), x.transpose(order))],
        "reshape": [((x, [2, x.size // 2]), x.reshape(2, -1))],
        "concatenate": [(([x, y], axis), np.concatenate([x, y], axis))],
        "split": [((x, 2, axis), np.split(x, 2, axis))],
        "layer_norm": [((x, 0), stats.zscore(x, -1))],
        "batch_norm": [((x, 0), stats.zscore(x, 0))],
        "where_op": [((y, x, y), np.where(y > 0, x, y))],
        "masked_select": [((x, y), x[y > 0])],
        "fancy_index_mask": [((x, y > 1), x[y > 1])],
        "modulo": [((x, -0.3), x % -0.3)],
        "remainder": [((x, 0.3), x % 0.3)],
        "max_pool_1d": [((x, 3, 2), pooled(np.max, x, (3,), (2,)))],
        "avg_pool_1d": [((x, 3, 2), pooled(np.mean, x, (3,), (2,)))],
        "max_pool_2d": [((x, (2, 3), (1, 2)), pooled(np.max, x, (2, 3), (1, 2)))],
        "avg_pool_2d": [((x, (2, 3), (1, 2)), pooled(np.mean, x, (2, 3), (1, 2)))],
        **{f"conv{rank}d": [convolution_case(rank, x)] for rank in (1, 2, 3)},
        "gather": [((x, axis, INDICES), x.take([2, 0, 2], axis))],
        "advanced_gather": [((x, axis, -INDICES, True), x.take([-2, 0, -2], axis))],
        "scatter": [
            ((x.shape, axis, INDICES, updates), scattered(x, axis, *modes[ScatterMode.REPLACE]))
        ],
        "advanced_scatter": [
            ((x.shape, axis, INDICES, updates, mode), scattered(x, axis, *how))
            for mode, how in modes.items()
        ],
        "determinant": [((square,), np.linalg.det(square))],
        "matrix_inverse": [((square,), np.linalg.inv(square))],
        "solve": [
            ((square, x[..., :4, :]), np.linalg.solve(square, x[..., :4, :])),
            ((square, x[..., :4, 0]), np.linalg.solve(square, x[..., :4, :1])[..., 0]),
        ],
        "tile": [((x, order), np.tile(x, order)), ((x, [2, 3]), np.tile(x, [2, 3]))],
        "pad": [((x, widths, 7), np.pad(x, widths, constant_values=7))],
        "flip": [((x, [axis]), np.flip(x, axis))],
        "squeeze": [((x[:1, None],), x[0]), ((x[None, :1], [1]), x[:1])],
        "unsqueeze": [((x, axis), np.expand_dims(x, axis))],
        "stack": [(([x, y], axis), np.stack([x, y], axis))],
        "repeat": [((x, 3, axis), x.repeat(3, axis))],
        "roll": [((x, -3, axis), np.roll(x, -3, axis))],
        "argmax": [((x, axis), x.argmax(axis))],
        "argmin": [((x, axis), x.argmin(axis))],
    }


@pytest.mark.parametrize(
    ("shape", "axis"), [((4, 6), 0), ((4, 6), 1), ((4, 6, 8), 1), ((4, 4, 6, 10), -1)]
)
def test_every_method(shape, axis, rng):
    table = cases(rng.standard_normal(shape), axis)
    assert set(table) == TenrsoExecutor.__abstractmethods__
    assert len(table) == 42
    for name, pairs in table.items():
        for arguments, expected in pairs:
            result = getattr(cpu, name)(*arguments)
            assert type(result) is (list if name == "split" else np.ndarray)
            np.testing.assert_allclose(result, expected, 1e-11, 1e-14, err_msg=name, strict=True)


X = np.ones((2, 3))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: cpu.reduce(ReduceOp.SUM, X, []), ValueError, "at least one axis"),
        (lambda: cpu.reduce(ReduceOp.ARGMAX, X, [0, 1]), ValueError, "one axis"),
        (lambda: cpu.elem_op("exp", X), TypeError, "ElemOp"),
        (lambda: cpu.where_op(X[0], X, X), ValueError, "one shape"),
        (lambda: cpu.masked_select(X, X[0]), ValueError, "one shape"),
        (lambda: cpu.modulo(X, 0.0), ZeroDivisionError, "divisor is zero"),
        (lambda: cpu.gather(X, 0, [0.5]), ValueError, "fraction or NaN"),
        (lambda: cpu.gather(X, 0, [np.nan]), ValueError, "fraction or NaN"),
        (lambda: cpu.gather(X, 0, [np.inf]), IndexError, "out of range"),
        (lambda: cpu.gather(X, 0, [-1]), IndexError, "none negative"),
        (lambda: cpu.scatter([3], 0, [-1], X[0, :1]), IndexError, "none negative"),
        (lambda: cpu.split(X, 2, 1), ValueError, "equal parts"),
        (lambda: cpu.squeeze(X, [0]), ValueError, "expected 1 along"),
        (lambda: cpu.conv1d(X[None], X[None], None, 1, (1,)), ValueError, "expected 2 integers"),
        (lambda: cpu.einsum("ij", X), TypeError, "expected a list"),
    ],
)
def test_errors_name_the_cause(call, error, message):
    with pytest.raises(error, match=message) as raised:
        call()
    assert isinstance(raised.value, tp.TenprimError)
