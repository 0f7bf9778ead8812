from typing import Any

from tenprim._ops.fused.epilogue import Epilogue
from tenprim._ops.window.geometry import Sweep
from tenprim.traits.tensor import DType, Tensor

class Slider:
    def __init__(
        self,
        name: str,
        kind: str,
        sweeps: tuple[Sweep, ...],
        dtype: DType,
        along_channels: bool,
        weights: Any = ...,
        bias: Any = ...,
        padding: Any = ...,
        divisor: float = ...,
        skips_padding: bool = ...,
    ) -> None: ...
    def fill(self, out: Tensor, x: Tensor, epilogue: Epilogue | None = ...) -> None: ...
