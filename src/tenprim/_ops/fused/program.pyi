from collections.abc import Callable, Sequence
from typing import Any

from numpy.typing import NDArray

from tenprim._ops.fused.listing import Listing

ARRAY_LIMIT: int
INPUT_LIMIT: int

class Program:
    def __init__(self, listing: Listing, shape: tuple[int, ...], cost: float) -> None: ...
    def __call__(self, *arrays: NDArray[Any]) -> NDArray[Any]: ...
    def feed(self, reduction: Callable[[Any], Any], arrays: Sequence[NDArray[Any]]) -> Any: ...
