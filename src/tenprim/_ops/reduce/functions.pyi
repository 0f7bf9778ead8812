from collections.abc import Sequence
from typing import Any, SupportsIndex, TypeAlias

from numpy.typing import ArrayLike, DTypeLike, NDArray

__all__ = [
    "all",
    "any",
    "argmax",
    "argmin",
    "logsumexp",
    "max",
    "mean",
    "min",
    "prod",
    "std",
    "sum",
    "var",
]

_Axes: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | None

def sum(
    a: ArrayLike,
    axis: _Axes = None,
    dtype: DTypeLike | None = None,
    out: NDArray[Any] | None = None,
    keepdims: bool = False,
) -> Any: ...
def prod(
    a: ArrayLike,
    axis: _Axes = None,
    dtype: DTypeLike | None = None,
    out: NDArray[Any] | None = None,
    keepdims: bool = False,
) -> Any: ...
def mean(
    a: ArrayLike,
    axis: _Axes = None,
    dtype: DTypeLike | None = None,
    out: NDArray[Any] | None = None,
    keepdims: bool = False,
) -> Any: ...
def var(
    a: ArrayLike,
    axis: _Axes = None,
    dtype: DTypeLike | None = None,
    out: NDArray[Any] | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    correction: float | None = None,
) -> Any: ...
def std(
    a: ArrayLike,
    axis: _Axes = None,
    dtype: DTypeLike | None = None,
    out: NDArray[Any] | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    correction: float | None = None,
) -> Any: ...
def logsumexp(
    a: ArrayLike, axis: _Axes = None, out: NDArray[Any] | None = None, keepdims: bool = False
) -> Any: ...
def max(
    a: ArrayLike, axis: _Axes = None, out: NDArray[Any] | None = None, keepdims: bool = False
) -> Any: ...
def min(
    a: ArrayLike, axis: _Axes = None, out: NDArray[Any] | None = None, keepdims: bool = False
) -> Any: ...
def all(
    a: ArrayLike, axis: _Axes = None, out: NDArray[Any] | None = None, keepdims: bool = False
) -> Any: ...
def any(
    a: ArrayLike, axis: _Axes = None, out: NDArray[Any] | None = None, keepdims: bool = False
) -> Any: ...
def argmax(
    a: ArrayLike,
    axis: SupportsIndex | None = None,
    out: NDArray[Any] | None = None,
    *,
    keepdims: bool = False,
) -> Any: ...
def argmin(
    a: ArrayLike,
    axis: SupportsIndex | None = None,
    out: NDArray[Any] | None = None,
    *,
    keepdims: bool = False,
) -> Any: ...
