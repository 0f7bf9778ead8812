from typing import Any

from tenprim.traits.tensor import Tensor

__all__ = ["masked_select"]

def masked_select(x: Any, mask: Any) -> Tensor: ...
