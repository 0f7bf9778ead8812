from typing import Any

from tenprim.traits.tensor import Tensor

__all__ = ["take", "take_along_axis"]

def take(a: Any, indices: Any, axis: int | None = None, out: Tensor | None = None) -> Any: ...
def take_along_axis(
    arr: Any, indices: Any, axis: int | None = -1, *, out: Tensor | None = None
) -> Any: ...
