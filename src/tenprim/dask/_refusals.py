"""Arguments that a chunked call cannot take."""

from collections.abc import Iterable
from typing import Any

from dask.array import Array

from tenprim.errors import UnsupportedError


def require_whole(x: Array, axes: Iterable[int], operation: str, argument: str, why: str) -> None:
    if split := {axis % x.ndim: -1 for axis in axes if x.numblocks[axis] > 1}:
        raise UnsupportedError(
            f"{operation}: {argument} is chunked along axes {tuple(split)}, but {why}; "
            f"call its .rechunk({split}) if such chunks fit in memory"
        )


def refuse_options(operation: str, **options: Any) -> None:
    for option, value in options.items():
        if value is not None:
            raise UnsupportedError(
                f"{operation}: {option} is given, which tenprim.dask does not take; expected None"
            )
