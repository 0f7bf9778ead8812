from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

def pad_into(
    result: NDArray[Any], x: NDArray[Any], before: Sequence[int], padding: NDArray[Any]
) -> None: ...
