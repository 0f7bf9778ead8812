from collections.abc import Callable
from typing import Any, Generic, TypeVar, overload

from tenprim.graph.model import Graph
from tenprim.graph.nodes import Node
from tenprim.traits.tensor import Tensor

__all__ = ["fuse"]

_Result = TypeVar("_Result")

class Fused(Generic[_Result]):
    def __call__(self, *arguments: Any, **keywords: Any) -> _Result: ...
    def graph(self, *arguments: Any, **keywords: Any) -> Graph: ...
    def explain(self, *arguments: Any, **keywords: Any) -> str: ...

def trace(
    fused: Fused[Any], arguments: tuple[Any, ...], keywords: dict[str, Any]
) -> tuple[Graph, dict[Node, Tensor], bool]: ...
@overload
def fuse(function: Callable[..., _Result], *, strict: bool = False) -> Fused[_Result]: ...
@overload
def fuse(
    function: None = None, *, strict: bool = False
) -> Callable[[Callable[..., _Result]], Fused[_Result]]: ...
