"""Turning whatever a caller passes into an ndarray, or refusing it by name."""

import sys
from collections import UserList, deque
from typing import Any

import numpy as np

from tenprim.errors import ArgumentTypeError, TenprimError, ValidationError

DLPACK_CPU = 1
PLAIN_ITEMS = {bool, int, float, complex, np.ndarray}


def _is_instance(value: object, module: str, *names: str) -> bool:
    """isinstance, without importing a module that the caller has not."""
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(value, tuple(getattr(loaded, n) for n in names))


def refusal(value: Any, depth: int = 0) -> str | None:
    """Why converting `value` would silently drop, densify, compute or move something."""
    if isinstance(value, list | tuple | deque | UserList):
        if depth > 64 or set(map(type, value)) <= PLAIN_ITEMS:
            return None
        return next(filter(None, (refusal(item, depth + 1) for item in value)), None)
    if isinstance(value, np.generic | int | float | complex):
        return None
    if _is_instance(value, "numpy.ma", "MaskedArray"):
        return "a masked array, whose mask would be lost; pass its .filled() or .compressed()"
    if hasattr(value, "todense") or "sparse" in str(getattr(value, "layout", "")):
        return "a sparse array; make it dense first"
    if hasattr(value, "__dask_graph__") and value.__dask_graph__() is not None:
        return "a Dask array; call its .compute() first, or use tenprim.dask"
    if hasattr(value, "__cuda_array_interface__") or (
        hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[0] != DLPACK_CPU
    ):
        return "a GPU array; move it to the CPU first"
    return None


def convert(value: Any, operation: str, argument: str) -> np.ndarray[Any, Any]:
    """View `value` as an ndarray, with no copy unless it is a number or a list."""
    try:
        reason = refusal(value)
        if reason is None:
            if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
                return np.from_dlpack(value)
            return np.asarray(value)
    except TenprimError:
        raise
    except (TypeError, ValueError, RuntimeError, BufferError) as error:
        kind = ValidationError if isinstance(error, ValueError) else ArgumentTypeError
        raise kind(f"{operation}: {argument} cannot be read as an array: {error}") from error
    raise ArgumentTypeError(f"{operation}: {argument} is {reason}")
