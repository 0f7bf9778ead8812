from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from tenprim._ops.fused.epilogue import Epilogue
from tenprim._ops.window.geometry import Sweep

def transform_filters(points: NDArray[Any], taps: NDArray[Any]) -> None: ...
def convolve(
    out: NDArray[Any],
    source: NDArray[Any],
    sweeps: tuple[Sweep, ...],
    groups: int,
    weights: NDArray[Any],
    bias: NDArray[Any],
    epilogue: Epilogue | None,
    pack_taps: Callable[[], NDArray[Any]] | None = ...,
) -> None: ...
