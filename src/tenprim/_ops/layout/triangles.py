"""Triangles and diagonals of matrices, as a choice between the input and zero."""

from typing import Any

import numpy as np

from tenprim._ops.map.dispatch import Elementwise, apply
from tenprim._ops.rows import moving
from tenprim._runtime.arguments import distinct_axes, integer
from tenprim._runtime.arrays import as_array
from tenprim.errors import ValidationError
from tenprim.traits.operators import TypedFact
from tenprim.traits.tensor import ArrayLike, Tensor

__all__ = ["tril", "triu"]

CHOICES = {name: Elementwise("where", name) for name in ("tril", "triu", "embed_diagonal")}


def _shape(name: str, x: Tensor) -> tuple[int, ...]:
    """A vector stands for each row of a square."""
    if x.ndim == 0:
        raise ValidationError(f"{name}: the input is 0-d; expected at least one axis")
    return tuple(x.shape) * (2 if x.ndim == 1 else 1)


def _infer(name: str, m: Any, k: Any) -> TypedFact:
    x, _ = as_array(m, name, "m"), integer(k, name, "k")
    return TypedFact(x.dtype, _shape(name, x))


def _keep_band(name: str, x: Tensor, low: float, high: float, out: Tensor | None) -> Tensor:
    """Zero all but diagonals `low` to `high`. The mask is a view of one entry per diagonal."""
    rows, columns = _shape(name, x)[-2:]
    diagonals = np.zeros(rows + columns if x.size else 1, bool)
    diagonals[int(max(rows + low, 0)) : int(min(max(rows + high + 1, 0), len(diagonals)))] = True
    mask = np.ndarray(
        (rows, columns), bool, diagonals, rows if x.size else 0, (-1, 1) if x.size else (0, 0)
    )
    # False takes on any dtype.
    result: Tensor = apply(CHOICES[name], mask, x, False, out, None)
    return result


@moving("layout", "m", _infer, "numpy.tril", "x")
def tril(m: ArrayLike, k: int = 0, *, out: Tensor | None = None) -> Tensor:
    """`m` with zeros above a diagonal of its last two axes.

    Parameters
    ----------
    m : array_like
        Matrices. A vector stands for each row of a square.
    k : int, default 0
        The last diagonal to keep: 0 is the main one, and positive ones lie above it.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.

    Returns
    -------
    ndarray
        A new array, in the dtype of `m`.

    Raises
    ------
    ValidationError
        If `m` is 0-d, or `out` does not fit.
    """
    return _keep_band("tril", as_array(m, "tril", "m"), -np.inf, integer(k, "tril", "k"), out)


@moving("layout", "m", _infer, "numpy.triu", "x")
def triu(m: ArrayLike, k: int = 0, *, out: Tensor | None = None) -> Tensor:
    """`m` with zeros below a diagonal of its last two axes.

    Parameters
    ----------
    m : array_like
        Matrices. A vector stands for each row of a square.
    k : int, default 0
        The last diagonal to keep: 0 is the main one, and positive ones lie above it.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.

    Returns
    -------
    ndarray
        A new array, in the dtype of `m`.

    Raises
    ------
    ValidationError
        If `m` is 0-d, or `out` does not fit.
    """
    return _keep_band("triu", as_array(m, "triu", "m"), integer(k, "triu", "k"), np.inf, out)


def embed_diagonal(x: Any, axis_a: int, axis_b: int) -> Tensor:
    name = "embed_diagonal"
    array = as_array(x, name, "x")
    axes = distinct_axes((axis_a, axis_b), array.ndim + 1, name, "(axis_a, axis_b)")
    square = np.broadcast_to(array[..., None, :], (*array.shape, array.shape[-1]))
    return np.moveaxis(_keep_band(name, square, 0, 0, None), (-2, -1), axes)
