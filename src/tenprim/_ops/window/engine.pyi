from typing import Any

from numpy.typing import DTypeLike, NDArray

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

def channels_are_last(x: NDArray[Any], axis: int = ...) -> bool: ...
def new_images(
    shape: tuple[int, ...], dtype: DTypeLike, last: bool, name: str, axis: int = ...
) -> NDArray[Any]: ...
