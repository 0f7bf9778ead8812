from collections.abc import Callable
from typing import Any, TypeVar

_Function = TypeVar("_Function", bound=Callable[..., Any])

class Recorded:
    def call(
        self, function: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> Any: ...

def find_recorder(values: Any, depth: int = ...) -> Recorded | None: ...
def recordable(function: _Function, takes_sequences: bool = False) -> _Function: ...
