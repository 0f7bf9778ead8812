from collections.abc import Sequence
from typing import Any

from tenprim._ops.window.geometry import Sweep
from tenprim._ops.window.runs import Level
from tenprim.traits.tensor import DType, Tensor

class Pass:
    def __init__(
        self,
        kind: str,
        dtype: DType,
        axis: int,
        sweep: Sweep,
        levels: Sequence[Level],
        divisor: float,
    ) -> None: ...
    def fill(self, out: Tensor, x: Tensor, padding: Any, first: int) -> None: ...
