"""What sweep.py times: each call as tenprim and its peer spell it, on matrices x, y and z."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import scipy.linalg
from sweep_methods import method_names, methods

import tenprim as tp
from tenprim._kernels.table import FAMILIES
from tenprim._ops.reduce import functions as reductions

TRAIT_ALLOWANCE = 1.5e-6  # seconds that a method may take over the function behind it
TORCH = {
    "rsqrt": "torch.rsqrt(widened(x))",
    "erf": "torch.erf(widened(x))",
    "xlogy": "torch.xlogy(x, y)",
    "add_relu": "(x + y).relu_()",
    **{name: f"F.{name}(x)" for name in ("relu", "silu", "softplus", "elu", "selu", "gelu")},
    "sigmoid": "F.sigmoid(widened(x))",
}
# `$` stands for the module.
LIKE_NUMPY = {
    "arithmetic": [
        "$.multiply(x, 3)",
        "$.add(x, y[0])",
        "$.add(x, y[:, :1])",
        "$.add(x, y, out=target)",
    ],
    "logic": ["$.equal(x, 1)"],
    "layout": [
        "$.astype(x, 'float32')",
        "$.ascontiguousarray(x[::-1])",
        "$.transpose(x)",
        "$.flip(x, 1)",
        "$.split(x, 2)",
        "$.concatenate([x, y], 1)",
        "$.stack([x, y], -1)",
        "$.tile(x, 2)",
        "$.repeat(x, 2, 1)",
        "$.roll(x, 3, 1)",
        "$.pad(x, 2)",
        "$.pad(x, 2, 'reflect')",
        "$.tril(x)",
        "$.triu(x)",
    ],
    "indexing": [
        "$.take(x, rows, 0)",
        "$.take(x, rows, 1)",
        "$.take_along_axis(x, places, 1)",
        "$.put_along_axis(target, places, x, 1)",
    ],
    "products": [
        "$.matmul(x, y)",
        "$.matmul(x, y[0])",
        "$.matmul(x[0], y)",
        "$.tensordot(x, y, 1)",
        "$.einsum('ij,ij->i', x, y)",
        "$.einsum('ij,ji', x, y)",
    ],
}
UNLIKE = {
    "indexing": {
        "tp.masked_select(x, mask)": "x[mask]",
        "tp.scatter(x.shape, rows, x)": "np.zeros(x.shape, x.dtype).__setitem__(rows, x)",
        "tp.scatter_into(target, rows, x, mode='add')": "target.index_add_(0, rows, x)",
    },
    "products": {"tp.linear(x, y, z[0])": "x @ y + z[0]"},
    "norms": {
        **{
            f"tp.{f}(x, {a})": f"torch.{f}({x}, {a})"
            for f, x in (("softmax", "x"), ("log_softmax", "x"), ("logsumexp", "widened(x)"))
            for a in (0, 1)
        },
        **{f"tp.{f}(x, y[0])": f"F.{f}(x, x.shape[1:], y[0])" for f in ("layer_norm", "rms_norm")},
        "tp.batch_norm(x)": "F.batch_norm(x, None, None, training=True)",
    },
    "windows": {
        **{f"tp.conv{n}d(x{n}, w{n})": f"F.conv{n}d(x{n}, w{n})" for n in (1, 2, 3)},
        **{
            f"tp.{kind}_pool{n}d(x{n}, 2)": f"F.{kind}_pool{n}d(x{n}, 2)"
            for kind in ("max", "avg")
            for n in (1, 2, 3)
        },
    },
}
# Past the smallest size, SciPy's LAPACK sets the pace. SciPy would take bools in float32.
LAPACK = {
    "det(a)": "det(inexact(a))",
    "slogdet(a)": "lu_factor(inexact(a))",
    "inv(a)": "inv(inexact(a))",
    "solve(a, y)": "solve(inexact(a), y)",
}


class Case(NamedTuple):
    family: str
    ours: str
    theirs: str
    sizes: tuple[str, ...] = ("small", "medium", "large")

    @property
    def name(self) -> str:
        return self.ours.removeprefix("tp.")

    def suits(self, size: str, dtype: str) -> bool:
        """NumPy takes seconds over a large product that BLAS does not do."""
        slow = self.family == "products" and dtype in ("bool", "int32", "float16")
        return size in self.sizes and not (size == "large" and slow)

    def prepare(
        self, inputs: list[np.ndarray]
    ) -> tuple[Callable[[], object], Callable[[], object]]:
        names = _names(Inputs(inputs))
        peer = names | {"scipy": scipy, "inexact": _inexact}
        if re.search(r"torch\.|F\.|[a-z]_\((?!rows)", self.theirs):
            peer = _as_tensors(Inputs(inputs))
        return eval(f"lambda: {self.ours}", names), eval(f"lambda: {self.theirs}", peer)


def _inexact(x: np.ndarray) -> np.ndarray:
    return x if x.dtype.kind in "fc" else x.astype(float)


class Inputs:
    """Hashable by identity, so that what is made from some inputs is made once."""

    def __init__(self, arrays: list[np.ndarray]) -> None:
        self.arrays = arrays

    def __hash__(self) -> int:
        return id(self.arrays)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Inputs) and self.arrays is other.arrays


@lru_cache(1)
def _names(inputs: Inputs) -> dict[str, object]:
    x, y, z, signed = inputs.arrays
    rng, side = np.random.default_rng(0), len(x)
    names = method_names(x.shape) | {"tp": tp, "x": x, "y": y, "z": z}
    names |= {"target": x.copy(), "mask": rng.random(x.shape) < 0.5, "rows": rng.permutation(side)}
    names["places"] = rng.permuted(np.indices(x.shape)[1], axis=1)
    names["a"] = x.copy("K") + (side * np.eye(side)).astype(x.dtype)
    names["signed"] = signed
    half = side // 2
    for rank, space in ((1, (side,)), (2, (half // 2, side)), (3, (2, 2, side))):
        names[f"x{rank}"] = x.reshape(-1, 2, *space) if rank != 1 else x.reshape(2, half, side)
        channels = names[f"x{rank}"].shape[1]
        names[f"w{rank}"] = np.resize(y, (8, channels, *[2] * rank))
    return names


@lru_cache(1)
def _as_tensors(inputs: Inputs) -> dict[str, object]:
    import torch

    torch.set_grad_enabled(False)
    arrays = {
        k: torch.from_numpy(v) for k, v in _names(inputs).items() if isinstance(v, np.ndarray)
    }
    # PyTorch would take integers in float32, where NumPy's rules give float64.
    widened = (lambda x: x.double()) if arrays["x"].dtype == torch.int32 else (lambda x: x)
    return arrays | {"widened": widened, "torch": torch, "F": torch.nn.functional}


def cases() -> Iterator[Case]:
    for family, rows in FAMILIES.items():
        for row in (row for row in rows if hasattr(tp, row.name)):
            call = f"{row.name}({', '.join('xyz'[: len(row.inputs)])})"
            pair = f"tp.{call}", TORCH.get(row.name, f"np.{call}")
            yield Case(
                family,
                *[s.replace("(x)", "(signed)") if family == "activations" else s for s in pair],
            )
    for name in (name for name in reductions.__all__ if hasattr(np, name)):
        for axis in (None, 0, 1):
            yield Case("reductions", f"tp.{name}(x, {axis})", f"np.{name}(x, {axis})")
    for family, calls in LIKE_NUMPY.items():
        yield from (
            Case(family, call.replace("$", "tp"), call.replace("$", "np")) for call in calls
        )
    for family, pairs in UNLIKE.items():
        yield from (Case(family, *pair) for pair in pairs.items())
    for call, lapack in LAPACK.items():
        yield Case("linalg", f"tp.linalg.{call}", f"np.linalg.{call}", ("small",))
        yield Case("linalg", f"tp.linalg.{call}", f"scipy.linalg.{lapack}", ("medium", "large"))
    yield from (Case("traits", *pair, ("small",)) for pair in methods())
