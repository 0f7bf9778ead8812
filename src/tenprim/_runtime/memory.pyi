from collections.abc import Sequence
from typing import Any

from numpy.typing import DTypeLike, NDArray

POOL_LIMIT: int

def drain() -> None: ...
def empty(shape: Sequence[int], dtype: DTypeLike, operation: str) -> NDArray[Any]: ...
def pooled_bytes() -> int: ...
def release_memory() -> None:
    """Give the freed results that tenprim keeps for reuse back to the system."""
