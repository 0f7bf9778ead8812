from typing import Any

from numpy.typing import NDArray

def convolve(
    out: NDArray[Any], source: NDArray[Any], matrices: NDArray[Any], bias: NDArray[Any]
) -> None: ...
