from tenprim._ops.fused.epilogue import Epilogue
from tenprim._ops.window.geometry import Sweep
from tenprim.traits.tensor import Tensor

def convolve(
    out: Tensor,
    source: Tensor,
    sweeps: tuple[Sweep, ...],
    groups: int,
    weights: Tensor,
    bias: Tensor | None,
    epilogue: Epilogue | None,
) -> None: ...
