from collections.abc import Sequence
from typing import Any

from tenprim.traits.tensor import Tensor

__all__ = ["repeat", "roll", "tile"]

def tile(A: Any, reps: int | Sequence[int], *, out: Tensor | None = None) -> Any: ...
def repeat(a: Any, repeats: Any, axis: int | None = None, *, out: Tensor | None = None) -> Any: ...
def roll(a: Any, shift: Any, axis: Any = None, *, out: Tensor | None = None) -> Any: ...
