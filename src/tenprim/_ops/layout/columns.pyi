from typing import Any

from numpy.typing import NDArray

def join_columns(result: NDArray[Any], matrices: list[NDArray[Any]]) -> None: ...
