from typing import Any

class Reduction:
    name: str
    def __init__(self, name: str) -> None: ...

def reduce(
    reduction: Reduction, a: Any, axis: Any, dtype: Any, out: Any, keepdims: bool, ddof: float
) -> Any: ...
