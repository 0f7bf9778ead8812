from typing import Any

from numpy.typing import DTypeLike, NDArray

def contract_views(
    c: NDArray[Any], a: NDArray[Any], b: NDArray[Any], addend: NDArray[Any] | None, dtype: DTypeLike
) -> None: ...
