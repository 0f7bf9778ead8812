"""The rows' sample calls, and the arrays that they name.

The tests, the sweep, the fuzzer and the benchmarks all read these, so this needs only NumPy.
"""

from functools import cache
from types import CodeType
from typing import Any, NamedTuple

import numpy as np

import tenprim as tp
from tenprim._ops.rows import ROWS, Function, Row

LAYOUTS = ("contiguous", "transposed", "strided", "broadcast")


def matrix(side: int, dtype: str, layout: str, seed: int, signed: bool = False) -> np.ndarray:
    """Values that no function refuses, unless they are signed. A broadcast repeats a row."""
    rng = np.random.default_rng(seed)
    shape = {"strided": (side, 2 * side), "broadcast": (1, side)}.get(layout, (side, side))
    kind = np.dtype(dtype).kind
    values = rng.integers(kind != "b", 2 if kind == "b" else 9, shape)
    if kind in "fc":
        values = rng.uniform(0.05, 0.95, shape) + (1j * rng.random(shape) if kind == "c" else 0)
    x = (values * rng.choice([-1, 1], shape) if signed else values).astype(dtype)
    views = {"transposed": x.T, "strided": x[:, ::2]}
    return np.broadcast_to(x, (side, side)) if layout == "broadcast" else views.get(layout, x)


def arrays(side: int, dtype: str, layout: str = "contiguous") -> dict[str, np.ndarray]:
    """Every array that a sample may name. `side` is a multiple of 8."""
    x, y, z = (matrix(side, dtype, layout, seed) for seed in range(3))
    rng = np.random.default_rng(0)
    named = {
        "x": x,
        "y": y,
        "z": z,
        "signed": matrix(side, dtype, layout, 3, signed=True),
        "target": x.copy(),  # the only one that a call may write to
        "edges": np.sort(x[0]),
        "mask": rng.random(x.shape) < 0.5,
        "rows": rng.permutation(side),
        "places": rng.permuted(np.indices(x.shape)[1], axis=1),
        "a": x.copy("K") + (side * np.eye(side)).astype(dtype),  # far from singular
    }
    below = (
        np.tril(x, -1) if x.dtype.kind in "fc" else np.triu(np.tril(x, -1), -1) * (x.dtype != bool)
    )
    diagonal = np.eye(side) * (2 * side if x.dtype.kind in "fc" else 20)
    named["gram"] = (below + below.conj().T + diagonal).astype(dtype)  # positive definite
    # Images of two channels and their filters, by the count of spatial axes.
    for rank, space in enumerate([(side,), (side // 4, side), (2, 2, side)], 1):
        images = x.reshape(2, -1, side) if rank == 1 else x.reshape(-1, 2, *space)
        named[f"x{rank}"] = images
        named[f"w{rank}"] = np.resize(y, (8, images.shape[1], *[2] * rank))
    return named


@cache
def _compiled(text: str) -> CodeType:
    return compile(f"(lambda *given, **named: (given, named))({text})", text, "eval")


class Sample(NamedTuple):
    row: Row
    text: str

    def __str__(self) -> str:
        return f"{self.row.name}({self.text})"

    def used(self, arrays: dict[str, Any]) -> dict[str, Any]:
        """Those of the arrays that it names."""
        return {name: x for name, x in arrays.items() if name in _compiled(self.text).co_names}

    def arguments(self, arrays: dict[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return eval(_compiled(self.text), {"tp": tp, **arrays})

    def run(self, function: Function, arrays: dict[str, Any], **more: Any) -> Any:
        given, named = self.arguments(arrays)
        return function(*given, **named | more)


def numpy_name(row: Row) -> str | None:
    """The dotted name of the NumPy function that takes the same arguments, if there is one."""
    name = next(iter(row.stands_for.split()), "")
    return name if name.startswith("numpy.") else None


SAMPLES = [Sample(row, text) for row in ROWS.values() for text in row.samples]
