from typing import Any

from numpy.typing import ArrayLike, DTypeLike, NDArray

from tenprim.traits import Algebra

def einsum(
    spec: Any,
    *operands: Any,
    optimize: Any = True,
    algebra: type[Algebra] | None = None,
    mask: ArrayLike | None = None,
    subset: ArrayLike | None = None,
    memory_limit: int | None = None,
    out: NDArray[Any] | None = None,
    dtype: DTypeLike | None = None,
    order: str | None = "K",
    casting: str | None = None,
) -> Any: ...
