from collections.abc import Callable
from typing import Any, TypeVar

from numpy.typing import DTypeLike

_Function = TypeVar("_Function", bound=Callable[..., Any])
INQUIRY: Any

class Answer(Exception): ...

class Recorded:
    def call(
        self, function: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> Any: ...

def find_recorder(values: Any, depth: int = ...) -> Recorded | None: ...
def answer(out: object, shape: tuple[int, ...], dtype: DTypeLike) -> None: ...
def recordable(function: _Function) -> _Function: ...
