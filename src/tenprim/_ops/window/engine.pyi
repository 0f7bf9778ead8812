from typing import Any

from numpy.typing import NDArray

from tenprim._ops.fused.epilogue import Epilogue
from tenprim._ops.window.geometry import Sweep

def slide(
    kernel: str,
    out: NDArray[Any],
    source: NDArray[Any],
    sweeps: tuple[Sweep, ...],
    along_channels: bool,
    weights: NDArray[Any],
    bias: NDArray[Any],
    padding: NDArray[Any],
    divisor: float,
    epilogue: Epilogue | None,
) -> None: ...
