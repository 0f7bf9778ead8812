from collections.abc import Sequence
from typing import Any

from tenprim.traits.tensor import Tensor

__all__ = ["concatenate", "stack"]

def concatenate(
    arrays: Sequence[Any], /, axis: int | None = 0, out: Tensor | None = None, *, dtype: Any = None
) -> Any: ...
def stack(
    arrays: Sequence[Any], axis: int = 0, out: Tensor | None = None, *, dtype: Any = None
) -> Any: ...
