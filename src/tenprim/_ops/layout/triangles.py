"""Triangles and diagonals of matrices, as a choice between the input and zero."""

from typing import Any

import numpy as np

from tenprim._ops.map.dispatch import Elementwise, apply
from tenprim._runtime.arguments import distinct_axes, integer
from tenprim._runtime.arrays import as_array
from tenprim._runtime.recording import recordable
from tenprim.errors import ValidationError
from tenprim.traits.tensor import Tensor

__all__ = ["tril", "triu"]

CHOICES = {name: Elementwise("where", name) for name in ("tril", "triu", "embed_diagonal")}


def _keep_band(name: str, x: Tensor, low: float, high: float, out: Tensor | None) -> Tensor:
    """Zero all but diagonals `low` to `high`. The mask is a view of one entry per diagonal."""
    if x.ndim == 0:
        raise ValidationError(f"{name}: the input is 0-d; expected at least one axis")
    rows, columns = x.shape[-2:] if x.ndim > 1 else x.shape * 2
    diagonals = np.zeros(rows + columns if x.size else 1, bool)
    diagonals[int(max(rows + low, 0)) : int(min(max(rows + high + 1, 0), len(diagonals)))] = True
    mask = np.ndarray(
        (rows, columns), bool, diagonals, rows if x.size else 0, (-1, 1) if x.size else (0, 0)
    )
    # False takes on any dtype.
    result: Tensor = apply(CHOICES[name], mask, x, False, out, None)
    return result


@recordable
def tril(m: Any, k: int = 0, *, out: Tensor | None = None) -> Tensor:
    """m with zeros above the k-th diagonal of its last two axes."""
    return _keep_band("tril", as_array(m, "tril", "m"), -np.inf, integer(k, "tril", "k"), out)


@recordable
def triu(m: Any, k: int = 0, *, out: Tensor | None = None) -> Tensor:
    """m with zeros below the k-th diagonal of its last two axes."""
    return _keep_band("triu", as_array(m, "triu", "m"), integer(k, "triu", "k"), np.inf, out)


def embed_diagonal(x: Any, axis_a: int, axis_b: int) -> Tensor:
    name = "embed_diagonal"
    array = as_array(x, name, "x")
    axes = distinct_axes((axis_a, axis_b), array.ndim + 1, name, "(axis_a, axis_b)")
    square = np.broadcast_to(array[..., None, :], (*array.shape, array.shape[-1]))
    return np.moveaxis(_keep_band(name, square, 0, 0, None), (-2, -1), axes)
