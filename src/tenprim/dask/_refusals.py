"""What has no chunked form, refused by name."""

from collections.abc import Callable
from typing import Any, NoReturn

from tenprim._ops.index import gather, masks, scatter
from tenprim._ops.layout import joining, padding, repeating, triangles, views
from tenprim.errors import UnsupportedError

MOVES = (gather, masks, scatter, joining, padding, repeating, triangles, views)
INSTEAD = {
    **{name: "use dask.array to move data" for module in MOVES for name in module.__all__},
    "ascontiguousarray": "a Dask array has no one layout",
    "constant": "use .persist() to keep weights on the workers",
    "einsum_plan": "pass a path to einsum as optimize",
}


def refusal(name: str) -> Callable[..., Any]:
    """The package's `__getattr__`: a function that raises, for a name that only tenprim has."""
    if name not in INSTEAD:
        raise AttributeError(f"module 'tenprim.dask' has no attribute {name!r}")

    def refuse(*arguments: Any, **options: Any) -> NoReturn:
        raise UnsupportedError(f"{name}: tenprim.dask has no chunked form of it; {INSTEAD[name]}")

    return refuse


def refuse_options(operation: str, **options: Any) -> None:
    for option, value in options.items():
        if value is not None:
            raise UnsupportedError(
                f"{operation}: {option} is given, which tenprim.dask does not take; expected None"
            )
