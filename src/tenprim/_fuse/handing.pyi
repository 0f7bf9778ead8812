from collections.abc import Callable
from typing import Any

def run(
    function: Callable[..., Any],
    arguments: tuple[Any, ...],
    keywords: dict[str, Any],
    stop: str | None = None,
    written: Any = None,
    adopts: bool = True,
) -> Any: ...
