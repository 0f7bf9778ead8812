from collections.abc import Sequence
from typing import Any

from numpy.typing import DTypeLike

from tenprim.traits.tensor import Tensor

def direct_output(
    out: Any, shape: tuple[int, ...], dtype: DTypeLike, inputs: Sequence[Any], operation: str
) -> Tensor | None: ...
def place_for(
    out: Any, lengths: Sequence[int], like: Tensor, inputs: Sequence[Tensor], operation: str
) -> Tensor: ...
def delivered(result: Tensor, out: Any, operation: str) -> Tensor: ...
