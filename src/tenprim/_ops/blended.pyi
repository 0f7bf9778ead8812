from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

class BlendedCall:
    def __init__(
        self,
        name: str,
        shapes: tuple[tuple[int, ...], ...],
        dtypes: tuple[str, ...],
        kept: tuple[int, ...] | None,
    ) -> None: ...
    def run(
        self,
        threads: int,
        alpha: complex,
        inputs: Sequence[NDArray[Any]],
        beta: complex,
        output: NDArray[Any],
    ) -> None: ...
