from typing import Any

from numpy.typing import NDArray

def move(
    kernel: str, dense: NDArray[Any], indexed: NDArray[Any], indices: NDArray[Any]
) -> bool: ...
def compress(data: NDArray[Any], chosen: NDArray[Any]) -> NDArray[Any]: ...
