"""What sweep.py times: the rows' sample calls, each beside a peer's spelling of it."""

import re
import sys
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.linalg
from sweep_methods import method_names, methods

import tenprim as tp

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from support import samples

TRAIT_ALLOWANCE = 1.5e-6  # seconds that a method may take over the function behind it
# The peers of what NumPy lacks, by a whole call or by a function. `{}` stands for the sample's
# arguments, `{wide}` for them with the first widened, and `{rest}` for those after the first.
PEERS = {
    **{
        name: f"torch.{name}({{wide}})" for name in ("rsqrt", "erf", "erfc", "sigmoid", "logsumexp")
    },
    **{name: f"torch.{name}({{}})" for name in ("xlogy", "softmax", "log_softmax")},
    **{name: f"F.{name}({{}})" for name in ("relu", "silu", "softplus", "elu", "selu", "gelu")},
    "leaky_relu": "F.leaky_relu({})",
    **{
        f"{kind}{rank}d": f"F.{kind}{rank}d({{}})"
        for kind in ("conv", "max_pool", "avg_pool")
        for rank in (1, 2, 3)
    },
    **dict.fromkeys(("constant", "einsum_plan", "__call__")),
    "logsumexp(x)": "torch.logsumexp({wide}, (0, 1))",
    "top_k(signed, 3)": "torch.topk({})",
    "top_k": "torch.topk(signed, 2, 0, False)",
    "add_relu": "torch.add({}).relu_()",
    "masked_select(x, mask)": "x[mask]",
    "scatter(x.shape, rows, x)": "np.zeros(x.shape, x.dtype).__setitem__(rows, x)",
    "scatter_into(target, rows, x, mode='add')": "target.index_add_(0, rows, x)",
    "linear(x, y, z[0])": "x @ y + z[0]",
    "layer_norm": "F.layer_norm(x, x.shape[1:], {rest})",
    "rms_norm": "F.rms_norm(x, x.shape[1:], {rest})",
    "batch_norm": "F.batch_norm({})",
    "batch_norm(x)": "F.batch_norm(x, None, None, training=True)",
    "eigh": "numpy.linalg.eigh({})",
    "svd": "numpy.linalg.svd({})",
    "solve_triangular": "scipy.linalg.solve_triangular({})",
}
# Past the smallest size, SciPy's LAPACK sets the pace. SciPy would take bools in float32.
LAPACK = {
    "det(a)": "det(inexact(a))",
    "slogdet(a)": "lu_factor(inexact(a))",
    "inv(a)": "inv(inexact(a))",
    "solve(a, y)": "solve(inexact(a), y)",
}


class Inputs:
    """What the calls refer to, for NumPy and for PyTorch."""

    def __init__(self, side: int, dtype: str, layout: str) -> None:
        self.arrays = samples.arrays(side, dtype, layout)
        modules = {"tp": tp, "numpy": np, "scipy": scipy, "inexact": _inexact}
        self.names = method_names((side, side)) | modules | self.arrays

    @cached_property
    def tensors(self) -> dict[str, object]:
        import torch

        torch.set_grad_enabled(False)
        tensors = {name: torch.from_numpy(x) for name, x in self.arrays.items()}
        # PyTorch would take integers in float32, where NumPy's rules give float64.
        widened = (lambda x: x.double()) if tensors["x"].dtype == torch.int32 else (lambda x: x)
        return tensors | {"widened": widened, "torch": torch, "F": torch.nn.functional}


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

    def prepare(self, inputs: Inputs) -> tuple[Callable[[], object], Callable[[], object]]:
        by_torch = re.search(r"torch\.|F\.|[a-z]_\((?!rows)", self.theirs)
        peer = inputs.tensors if by_torch else inputs.names
        return eval(f"lambda: {self.ours}", inputs.names), eval(f"lambda: {self.theirs}", peer)


def _inexact(x: np.ndarray) -> np.ndarray:
    return x if x.dtype.kind in "fc" else x.astype(float)


def cases() -> Iterator[Case]:
    for sample in samples.SAMPLES:
        row, call = sample.row, str(sample)
        ours = f"tp.linalg.{call}" if row.family == "linalg" else f"tp.{call}"
        in_numpy = samples.numpy_name(row)
        peer = PEERS.get(call, PEERS.get(row.name, in_numpy and f"{in_numpy}({{}})"))
        if peer is None:
            if row.name not in PEERS:
                print(f"{call} is left out, as it has no peer in PEERS", file=sys.stderr)
            continue
        first, comma, rest = sample.text.partition(", ")
        theirs = peer.format(sample.text, wide=f"widened({first}){comma}{rest}", rest=rest)
        if call in LAPACK:
            yield Case(row.family, ours, theirs, ("small",))
            yield Case(row.family, ours, f"scipy.linalg.{LAPACK[call]}", ("medium", "large"))
        elif row.chunks[0] in ("matrices", "systems", "least squares"):  # or they take seconds
            yield Case(row.family, ours, theirs, ("small", "medium"))
        else:
            yield Case(row.family, ours, theirs)
    yield from (Case("traits", *pair, ("small",)) for pair in methods())
