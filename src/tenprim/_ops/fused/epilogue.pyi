from collections.abc import Iterable
from typing import Any

from numpy.typing import NDArray

STEP_LIMIT: int

class Epilogue:
    def __init__(
        self, steps: tuple[tuple[int, int | None], ...], operands: Iterable[NDArray[Any]]
    ) -> None: ...
    def bind(self, result: NDArray[Any]) -> None: ...
    def finish(self, part: NDArray[Any]) -> None: ...
