from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

from tenprim.traits.tensor import Tensor

__all__ = ["put_along_axis", "scatter", "scatter_into"]

_Mode: TypeAlias = Literal["replace", "add", "max", "min"]

def scatter(
    shape: Sequence[int],
    indices: Any,
    values: Any,
    *,
    axis: int = 0,
    mode: _Mode = "replace",
    out: Tensor | None = None,
) -> Tensor: ...
def scatter_into(
    target: Tensor, indices: Any, values: Any, *, axis: int = 0, mode: _Mode = "replace"
) -> None: ...
def put_along_axis(
    target: Tensor, indices: Any, values: Any, axis: int | None, *, mode: _Mode = "replace"
) -> None: ...
