from typing import Any

class Reduction:
    name: str
    rule: Any
    def __init__(self, name: str) -> None: ...

class Request:
    def __init__(self, source: Any) -> None: ...
    @property
    def stops_early(self) -> bool: ...
    def runs_with(self, other: Request) -> bool: ...

def reduction_named(name: str) -> Reduction: ...
def reduce(
    reduction: Reduction,
    a: Any,
    axis: Any,
    dtype: Any,
    out: Any,
    keepdims: bool,
    ddof: float,
    where: Any = True,
    initial: Any = None,
) -> Any: ...
