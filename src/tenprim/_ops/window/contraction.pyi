from tenprim._ops.fused.epilogue import Epilogue
from tenprim._ops.window.geometry import Sweep
from tenprim.traits.tensor import DType, Tensor

def convolve(
    weights: Tensor,
    b: Tensor | None,
    dtype: DType,
    last: bool,
    epilogue: Epilogue | None,
    name: str,
    out: Tensor,
    x: Tensor,
    sweeps: tuple[Sweep, ...],
) -> None: ...
