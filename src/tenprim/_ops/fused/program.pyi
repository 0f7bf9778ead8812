from collections.abc import Sequence
from typing import Any

from tenprim._ops.fused.listing import Listing
from tenprim._ops.reduce.dispatch import Request

ARRAY_LIMIT: int
VALUE_LIMIT: int
REDUCTION_LIMIT: int

class Program:
    listing: Listing
    def __init__(
        self, listing: Listing, cost: float, reductions: Sequence[tuple[Request, int]] = ...
    ) -> None: ...
    def __call__(self, *arrays: Any) -> Any: ...
