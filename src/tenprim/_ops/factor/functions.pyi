from typing import Any, Literal, NamedTuple

from numpy.typing import ArrayLike, NDArray

class SlogdetResult(NamedTuple):
    sign: Any
    logabsdet: Any

def det(a: ArrayLike, *, out: NDArray[Any] | None = None) -> Any: ...
def slogdet(a: ArrayLike) -> SlogdetResult: ...
def inv(
    a: ArrayLike,
    *,
    on_singular: Literal["raise", "nan", "exact"] = "raise",
    out: NDArray[Any] | None = None,
) -> NDArray[Any]: ...
def solve(
    a: ArrayLike,
    b: ArrayLike,
    *,
    on_singular: Literal["raise", "nan", "exact"] = "raise",
    out: NDArray[Any] | None = None,
) -> NDArray[Any]: ...
