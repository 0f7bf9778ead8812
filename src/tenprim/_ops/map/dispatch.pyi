from typing import Any

from numpy.typing import DTypeLike

from tenprim._kernels.operation import Operation

class Elementwise:
    def __init__(
        self, row: str, name: str | None = ..., arguments: tuple[str, ...] | None = ...
    ) -> None: ...
    @property
    def row(self) -> Operation: ...

def apply(
    operation: Elementwise, a: object, b: object, c: object, out: object, dtype: DTypeLike | None
) -> Any: ...
