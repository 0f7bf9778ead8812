from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from tenprim.traits.tensor import Tensor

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

def separate_output(
    method: str, out: object, shape: tuple[int, ...], inputs: list[Tensor]
) -> Tensor: ...

class Strict:
    def __init__(self, method: str, row: str, arguments: tuple[str, ...]) -> None: ...
    @property
    def arguments(self) -> tuple[str, ...]: ...
    def __call__(self, *values: object) -> Tensor: ...
    def write(self, values: Sequence[object], out: object) -> None: ...
