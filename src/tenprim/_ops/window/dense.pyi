from typing import Any

from numpy.typing import NDArray

from tenprim._ops.fused.epilogue import Epilogue
from tenprim._ops.window.geometry import Sweep

def convolve(
    out: NDArray[Any],
    source: NDArray[Any],
    sweeps: tuple[Sweep, ...],
    groups: int,
    weights: NDArray[Any],
    bias: NDArray[Any],
    epilogue: Epilogue | None,
) -> None: ...
