from collections.abc import Callable
from typing import Any, overload

from tenprim.graph.model import Graph
from tenprim.graph.nodes import Node
from tenprim.traits.tensor import Tensor

__all__ = ["fuse"]

class Fused[Result]:
    def __call__(self, *arguments: Any, **keywords: Any) -> Result: ...
    def graph(self, *arguments: Any, **keywords: Any) -> Graph: ...
    def explain(self, *arguments: Any, **keywords: Any) -> str: ...

def trace(
    fused: Fused[Any], arguments: tuple[Any, ...], keywords: dict[str, Any]
) -> tuple[Graph, dict[Node, Tensor], bool]: ...
@overload
def fuse[Result](function: Callable[..., Result], *, strict: bool = False) -> Fused[Result]: ...
@overload
def fuse[Result](
    function: None = None, *, strict: bool = False
) -> Callable[[Callable[..., Result]], Fused[Result]]: ...
