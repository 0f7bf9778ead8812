"""For sweep.py: each trait method that computes, with the function behind it."""

from collections.abc import Iterator

import numpy as np

import tenprim as tp
from tenprim import traits
from tenprim.graph import binary

BACKEND = {
    "mul(x, y)": "multiply(x, y)",
    **{f"{name}_all(x)": f"{name}(x)" for name in ("sum", "mean", "max")},
    **{
        call: call
        for call in (
            "add(x, y)", "matmul(x, y)", "relu(x)", "sigmoid(x)", "add_relu(x, y)",
            "linear(x, y, z[0])",
        )
    },
}  # fmt: skip
WRITERS = {
    "add(x, y": "add(x, y",
    "sub(x, y": "subtract(x, y",
    "mul(x, y": "multiply(x, y",
    "div(x, y": "divide(x, y",
    "neg(x": "negative(x",
    "conj(x": "conj(x",
}
READERS = {
    **{f"{ours})": f"{theirs})" for ours, theirs in WRITERS.items()},
    **{call: call for call in ("abs(x)", "sign(x)", "maximum(x, y)", "minimum(x, y)")},
    "rem(x, y)": "fmod(x, y)",
    "compare(x, y, traits.CompareDir.LT)": "less(x, y)",
    "select(mask, x, y)": "where(mask, x, y)",
    "clamp(x, y, z)": "clip(x, y, z)",
}
STRICT = {
    **{c.replace("(", f"{form}(", 1): f for c, f in READERS.items() for form in ("", "_read")},
    **{
        c.replace("(", f"{form}(") + ", target)": f"{f}, target)"
        for c, f in WRITERS.items()
        for form in ("_into", "_read_into")
    },
    **{call: call for call in ("transpose(x, (1, 0))", "tril(x, 1)", "triu(x, 1)")},
    "elementwise_read_into(traits.ElementwiseReadOp.ADD, [x, y], target)": "add(x, y, target)",
    "cast(x, np.float32)": "astype(x, np.float32)",
    "convert(x, np.complex128)": "astype(x, np.complex128)",
    "to_contiguous_read(x[::-1])": "ascontiguousarray(x[::-1])",
    "copy_read_into(x, target)": "astype(x, x.dtype, out=target)",
}
EXECUTOR = {
    **{
        call: call
        for call in (
            "clip(x, 0, 1)", "softmax(x, 1)", "log_softmax(x, 1)", "transpose(x, (1, 0))",
            "concatenate([x, y], 1)", "split(x, 2, 1)", "masked_select(x, mask)", "remainder(x, 3)",
            "conv1d(x1, w1)", "conv2d(x2, w2)", "conv3d(x3, w3)", "tile(x, (1, 2))", "flip(x, [1])",
            "stack([x, y], 1)", "repeat(x, 2, 1)", "roll(x, 3, 1)", "argmax(x, 1)", "argmin(x, 1)",
        )
    },
    **{
        f"{kind}_pool_{n}d(x{n}, {size}, {size})": f"{kind}_pool{n}d(x{n}, {size})"
        for kind in ("max", "avg")
        for n, size in ((1, 2), (2, (2, 2)))
    },
    "einsum('ij,jk', [x, y])": "einsum('ij,jk', x, y)",
    "elem_op(traits.ElemOp.EXP, x)": "exp(x)",
    "binary_op(traits.BinaryOp.ADD, x, y)": "add(x, y)",
    "reduce(traits.ReduceOp.SUM, x, [1])": "sum(x, 1)",
    "layer_norm(x, 1e-5)": "layer_norm(x)",
    "batch_norm(x, 1e-5)": "layer_norm(x, axis=0)",
    "where_op(mask, x, y)": "where(mask, x, y)",
    "modulo(x, 3)": "remainder(x, 3)",
    "gather(x, 0, rows)": "take(x, rows, 0)",
    "advanced_gather(x, 0, rows, True)": "take(x, rows, 0)",
    "scatter(x.shape, 0, rows, x)": "scatter(x.shape, rows, x)",
    "advanced_scatter(x.shape, 0, rows, x, traits.ScatterMode.ADD)": (
        "scatter(x.shape, rows, x, mode='add')"
    ),
    "fancy_index_mask(x, mask)": "masked_select(x, mask)",
    "pad(x, [(1, 2), (1, 2)], 0)": "pad(x, [(1, 2), (1, 2)], constant_values=0)",
    "determinant(a)": "linalg.det(a)",
    "matrix_inverse(a)": "linalg.inv(a)",
    "solve(a, y)": "linalg.solve(a, y)",
}  # fmt: skip
ANALYTIC = {
    "execute(context, unary, 1, [x], 0, target)": "exp(x, target)",
    "execute(context, pair, 1, [x, y], 0, target)": "hypot(x, y, target)",
    "execute(context, reduction, 1, [x], 0, target[0])": "var(x, 0, out=target[0])",
}
OPERATOR = {
    "eval(x, y)": "{}(x, y)",
    "generic_eval(x, y)": "{}(x, y)",
    "eval_out_of_place(target, x, y)": "{}(x, y, target)",
}
IN_PLACE = {
    "eval_in_a(target, y)": "maximum(target, y, target)",
    "eval_unicast_in_place(x, target)": "maximum(x, target, target)",
    "eval_uniform_in_place(x[:1, :1], target)": "maximum(x[:1, :1], target, target)",
}


def methods() -> Iterator[tuple[str, str]]:
    owners = {
        "tp.CpuBackend": BACKEND,
        "strict": STRICT,
        "executor": EXECUTOR,
        "tp.CpuAnalytic": ANALYTIC,
    }
    for name in binary.__all__:
        row = getattr(binary, name).row
        if hasattr(tp, row):
            owners[name] = {ours: call.format(row) for ours, call in OPERATOR.items()}
    owners["Max"] |= IN_PLACE
    for name in ("And", "Or", "Xor"):  # their results have the dtype of their inputs
        for method in ("eval(x, y)", "generic_eval(x, y)"):
            owners[name][method] = f"astype(tp.{owners[name][method]}, x.dtype, copy=False)"
    for owner, pairs in owners.items():
        yield from ((f"{owner}.{ours}", f"tp.{call}") for ours, call in pairs.items())


def method_names(shape: tuple[int, ...]) -> dict[str, object]:
    """What the calls above refer to, apart from arrays."""
    context = tp.CpuContext(tp.get_num_threads())
    plans = {
        "unary": (traits.PointwiseUnary(traits.AnalyticUnaryOp.EXP), [shape] * 2),
        "pair": (traits.PointwiseBinary(traits.AnalyticBinaryOp.HYPOT), [shape] * 3),
        "reduction": (
            traits.Reduction((0, 1), (1,), traits.AnalyticReductionOp.VAR),
            [shape, shape[1:]],
        ),
    }
    return {
        "np": np,
        "traits": traits,
        "strict": tp.CpuElementwise(),
        "executor": tp.CpuExecutor(),
        "context": context,
        **{name: tp.CpuAnalytic.plan(context, *plan) for name, plan in plans.items()},
        **{name: getattr(binary, name)() for name in binary.__all__},
    }
