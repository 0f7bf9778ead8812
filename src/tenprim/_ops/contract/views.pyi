from typing import Any

from numpy.typing import DTypeLike, NDArray

from tenprim._ops.fused.epilogue import Epilogue

def contract_views(
    c: NDArray[Any],
    a: NDArray[Any],
    b: NDArray[Any],
    addend: NDArray[Any] | None,
    dtype: DTypeLike,
    epilogue: Epilogue | None,
) -> None: ...
