"""Turning whatever a caller passes into an ndarray, or refusing it by name."""

import sys
from collections import UserList, deque
from typing import Any

import numpy as np

from tenprim.errors import ArgumentTypeError, TenprimError, ValidationError

HOST_MEMORY = (1, 3, 11)  # DLPack's codes for the CPU's, and for that when CUDA or ROCm pins it
PLAIN_ITEMS = {bool, int, float, complex, np.ndarray}
MOST_AXES = 64
MASKED = "a masked array, whose mask would be lost; pass its .filled() or .compressed()"


def _is_masked_array(value: object) -> bool:
    """Without importing numpy.ma, if the caller has not."""
    return isinstance(value, getattr(sys.modules.get("numpy.ma"), "MaskedArray", ()))


def _is_on_device(value: Any) -> bool:
    return hasattr(value, "__cuda_array_interface__") or (
        hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[0] not in HOST_MEMORY
    )


def _refusal(value: Any) -> str | None:
    """Why converting `value` would silently drop, densify, compute or move something."""
    if _is_masked_array(value):
        return MASKED
    if hasattr(value, "todense") or "sparse" in str(getattr(value, "layout", "")):
        return "a sparse array; make it dense first"
    if hasattr(value, "__dask_graph__") and value.__dask_graph__() is not None:
        return "a Dask array; call its .compute() first, or use tenprim.dask"
    # A JAX array on several devices can name none, so each of its shards is asked.
    shards = [shard.data for shard in getattr(value, "addressable_shards", ())]
    if any(map(_is_on_device, shards or [value])):
        return "a GPU array; move it to the CPU first"
    return None


def _read(value: Any, subject: str, depth: int) -> Any:
    """Numbers and arrays, in lists as `value` has them. Each foreign array is read once."""
    if isinstance(value, list | tuple | deque | UserList):
        if set(map(type, value)) <= PLAIN_ITEMS:
            return value
        if depth > MOST_AXES:
            raise ValueError(f"it is nested over {MOST_AXES} deep")
        return [_read(item, subject, depth + 1) for item in value]
    if isinstance(value, np.generic | int | float | complex):
        return value
    if reason := _refusal(value):
        raise ArgumentTypeError(f"{subject} is {reason}")
    if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
        return np.from_dlpack(value)
    array = np.asanyarray(value)
    if _is_masked_array(array) and np.ma.is_masked(array):
        raise ArgumentTypeError(f"{subject} is a {type(value).__name__} that reads as {MASKED}")
    return array


def convert(value: Any, operation: str, argument: str) -> np.ndarray[Any, Any]:
    """View `value` as an ndarray, with no copy unless it is a number or a list."""
    try:
        return np.asarray(_read(value, f"{operation}: {argument}", 0))
    except TenprimError:
        raise
    except (TypeError, ValueError, RuntimeError, BufferError) as error:
        kind = ValidationError if isinstance(error, ValueError) else ArgumentTypeError
        raise kind(f"{operation}: {argument} cannot be read as an array: {error}") from error
