from typing import Any

from numpy.typing import ArrayLike, DTypeLike, NDArray

from tenprim.traits import Algebra

def matmul(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    out: NDArray[Any] | None = None,
    *,
    dtype: DTypeLike | None = None,
    algebra: type[Algebra] | None = None,
) -> Any: ...
def linear(
    x: ArrayLike, w: ArrayLike, b: ArrayLike | None = None, *, out: NDArray[Any] | None = None
) -> Any: ...
