"""The elementwise functions."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from dask.array import Array

from tenprim.dask._arrays import is_number, lazy, sample
from tenprim.dask._calls import Call
from tenprim.dask._tasks import Function, align, map_chunks
from tenprim.errors import UnsupportedError
from tenprim.traits.operators import broadcast_shape


def map_broadcast(name: str, function: Function, arguments: Mapping[str, Any]) -> Array:
    """Map an elementwise `function` with one result over the chunks of its broadcast arguments.

    They are passed by position, and their names are for errors. Python numbers and None are passed
    as they are. The function is first called on empty arrays, for its errors and its dtype.
    """
    values = [
        x if x is None or is_number(x) else lazy(x, name, argument)
        for argument, x in arguments.items()
    ]
    broadcast_shape(name, *[x.shape for x in values if isinstance(x, Array)] or [()])
    trial = function(*[np.empty(0, x.dtype) if isinstance(x, Array) else x for x in values])
    if not any(isinstance(x, Array) for x in values):
        return lazy(trial, name, "the result")
    operands, chunks = align(*[(x, range(-getattr(x, "ndim", 0), 0)) for x in values])
    result = {axis: chunks[axis] for axis in range(-len(chunks), 0)}
    return map_chunks(name, function, operands, result, trial.dtype)


def _elementwise(call: Call, *copying: str) -> Array:
    """`copying` names the flags that keep a call from writing to its input."""
    for option in copying:
        if not call.arguments[option]:
            raise UnsupportedError(
                f"{call.name}: {option} is False, but a chunk may not change; expected True"
            )
    task = call.task()
    task(*map(sample, call.tensors.values()))  # empty arrays would let a divisor of 0 pass
    return map_broadcast(call.name, task, call.tensors)


WAYS = {"elementwise": _elementwise}
