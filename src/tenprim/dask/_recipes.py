"""Functions that are recipes over others, which then run on the chunked forms of those."""

from collections.abc import Callable
from typing import Any

from dask.array import Array, concatenate

from tenprim._ops.composed.steps import steps_from
from tenprim.dask._arrays import lazy
from tenprim.dask._calls import Call
from tenprim.dask._tasks import Function


def ways(chunked: Callable[[Function], Function]) -> dict[str, Function]:
    steps = steps_from(chunked, concatenate=concatenate)

    def follow(call: Call, recipe: Function) -> Any:
        call.infer()
        tensors: dict[str, Array] = {
            name: lazy(x, call.name, name) for name, x in call.tensors.items() if x is not None
        }
        return recipe(steps, *(call.arguments | tensors).values())

    return {"recipe": follow}
