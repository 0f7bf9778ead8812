from collections.abc import Sequence
from typing import Any, SupportsIndex, TypeAlias

from numpy.typing import ArrayLike, NDArray

__all__ = ["batch_norm", "layer_norm", "log_softmax", "rms_norm", "softmax"]

_Axes: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | None

def softmax(x: ArrayLike, axis: _Axes = -1, *, out: NDArray[Any] | None = None) -> NDArray[Any]: ...
def log_softmax(
    x: ArrayLike, axis: _Axes = -1, *, out: NDArray[Any] | None = None
) -> NDArray[Any]: ...
def layer_norm(
    x: ArrayLike,
    weight: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    *,
    axis: _Axes = -1,
    eps: float = 1e-5,
    out: NDArray[Any] | None = None,
) -> NDArray[Any]: ...
def rms_norm(
    x: ArrayLike,
    weight: ArrayLike | None = None,
    *,
    axis: _Axes = -1,
    eps: float = 1e-5,
    out: NDArray[Any] | None = None,
) -> NDArray[Any]: ...
def batch_norm(
    x: ArrayLike,
    mean: ArrayLike | None = None,
    var: ArrayLike | None = None,
    weight: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    *,
    axis: SupportsIndex = 1,
    eps: float = 1e-5,
    out: NDArray[Any] | None = None,
) -> NDArray[Any]: ...
