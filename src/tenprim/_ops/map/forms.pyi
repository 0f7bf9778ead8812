from typing import Any, Literal

from numpy.typing import ArrayLike, DTypeLike, NDArray

def pow(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    out: NDArray[Any] | None = None,
    *,
    dtype: DTypeLike | None = None,
) -> Any: ...

power = pow

def gelu(
    x: ArrayLike,
    approximate: Literal["none", "tanh"] = "none",
    *,
    out: NDArray[Any] | None = None,
    dtype: DTypeLike | None = None,
) -> Any: ...
def clip(
    a: ArrayLike,
    a_min: ArrayLike | None = None,
    a_max: ArrayLike | None = None,
    out: NDArray[Any] | None = None,
    *,
    min: ArrayLike | None = None,
    max: ArrayLike | None = None,
) -> Any: ...
def astype(
    x: ArrayLike, dtype: DTypeLike, /, *, copy: bool = True, out: NDArray[Any] | None = None
) -> Any: ...
def ascontiguousarray(
    a: ArrayLike, dtype: DTypeLike | None = None, *, out: NDArray[Any] | None = None
) -> NDArray[Any]: ...
def constant(w: ArrayLike) -> NDArray[Any]: ...
