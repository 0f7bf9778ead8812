"""The elementwise functions."""

from collections.abc import Mapping
from functools import partial
from inspect import signature
from typing import Any

import numpy as np
from dask.array import Array

from tenprim._kernels.operation import Operation
from tenprim._kernels.table import OPERATIONS
from tenprim._ops.map import forms, functions
from tenprim.dask._arrays import broadcast_shape, is_number, lazy, sample
from tenprim.dask._refusals import refuse_options
from tenprim.dask._tasks import Function, align, map_chunks
from tenprim.errors import ValidationError

__all__ = ["astype", "clip", "gelu", "pow", "power"]


def _taken(name: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    taken = {
        argument: x if x is None or is_number(x) else lazy(x, name, argument)
        for argument, x in arguments.items()
    }
    broadcast_shape(name, *[x.shape for x in taken.values() if isinstance(x, Array)])
    return taken


def map_broadcast(name: str, function: Function, arguments: Mapping[str, Any]) -> Array:
    """Map an elementwise `function` with one result over the chunks of its broadcast arguments.

    They are passed by position, and their names are for errors. Python numbers and None are passed
    as they are. The function is first called on empty arrays, for its errors and its dtype.
    """
    values = _taken(name, arguments).values()
    trial = function(*[np.empty(0, x.dtype) if isinstance(x, Array) else x for x in values])
    if not any(isinstance(x, Array) for x in values):
        return lazy(trial, name, "the result")
    operands, chunks = align(*[(x, range(-getattr(x, "ndim", 0), 0)) for x in values])
    result = {axis: chunks[axis] for axis in range(-len(chunks), 0)}
    return map_chunks(name, function, operands, result, trial.dtype)


def _apply(name: str, function: Function, arguments: Mapping[str, Any], out: None) -> Array:
    refuse_options(name, out=out)
    taken = _taken(name, arguments)
    function(*map(sample, taken.values()))  # empty arrays would let a divisor of 0 pass
    return map_broadcast(name, function, taken)


def _from_row(row: Operation) -> Function:
    in_memory = getattr(functions, row.name)
    parameters = signature(in_memory)

    def function(*arguments: Any, **options: Any) -> Array:
        given = parameters.bind(*arguments, **options).arguments
        kernel = partial(in_memory, dtype=given.get("dtype"))
        return _apply(
            row.name, kernel, {name: given[name] for name in row.inputs}, given.get("out")
        )

    function.__name__ = function.__qualname__ = row.name
    function.__module__ = "tenprim.dask"
    function.__doc__ = row.summary
    vars(function)["__signature__"] = parameters
    return function


FROM_TABLE = {row.name: _from_row(row) for row in OPERATIONS.values() if row.generated}
FROM_TABLE |= {alias: FROM_TABLE[row.name] for row in OPERATIONS.values() for alias in row.aliases}


def pow(x1: Any, x2: Any, /, out: None = None, *, dtype: Any = None) -> Array:
    """x1 ** x2."""
    return _apply("pow", partial(forms.pow, dtype=dtype), {"x1": x1, "x2": x2}, out)


power = pow


def gelu(x: Any, approximate: Any = "none", *, out: None = None, dtype: Any = None) -> Array:
    """x times the normal distribution's mass below x, or with "tanh", the usual approximation."""
    return _apply("gelu", partial(forms.gelu, approximate=approximate, dtype=dtype), {"x": x}, out)


def clip(
    a: Any,
    a_min: Any = None,
    a_max: Any = None,
    out: None = None,
    *,
    min: Any = None,
    max: Any = None,
) -> Array:
    """minimum(max, maximum(min, a)). Either bound may be None."""
    if (min is not None and a_min is not None) or (max is not None and a_max is not None):
        raise ValidationError("clip: a bound is given under both of its names")
    bounds = {"min": a_min if min is None else min, "max": a_max if max is None else max}
    return _apply("clip", forms.clip, {"a": a, **bounds}, out)


def _cast(x: Any, dtype: Any, copy: bool) -> Any:
    return forms.astype(x, dtype, copy=copy)


def astype(x: Any, dtype: Any, /, *, copy: bool = True, out: None = None) -> Array:
    """x cast to `dtype`. A float becomes an integer by truncating and saturating."""
    return _apply("astype", partial(_cast, dtype=dtype, copy=copy), {"x": x}, out)
