from collections.abc import Callable
from typing import Any

concatenate: Callable[..., Any]
stack: Callable[..., Any]
repeat: Callable[..., Any]
take: Callable[..., Any]
masked_select: Callable[..., Any]
roll: Callable[..., Any]
scatter: Callable[..., Any]
