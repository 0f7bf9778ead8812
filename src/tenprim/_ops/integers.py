"""Python integers as values for an array. NumPy would read them as int64, float64 or objects."""

from typing import Any

import numpy as np

from tenprim._runtime.arrays import as_array
from tenprim.errors import IntegerOverflowError
from tenprim.traits.tensor import Tensor

MOST_AXES = 64
# By a dtype's kind: the Python numbers that it holds, and the dtype to read them in, if not itself.
READINGS: dict[str, tuple[set[type], type | None]] = {
    "i": ({bool, int}, None),
    "u": ({bool, int}, None),
    "f": ({bool, int, float}, np.float64),
    "c": ({bool, int, float, complex}, np.complex128),
}


def _leaf_types(items: Any, depth: int = 0) -> set[type]:
    types = set(map(type, items))
    if types <= {list, tuple} and depth < MOST_AXES:
        return set().union(*(_leaf_types(item, depth + 1) for item in items))
    return types


def as_values(value: Any, dtype: np.dtype[Any], operation: str, argument: str) -> Tensor:
    """As `as_array`, but Python integers of any size, alone or in lists, are read for `dtype`."""
    if type(value) in (int, list, tuple) and dtype.kind in READINGS:
        held, wide = READINGS[dtype.kind]
        if {int} <= _leaf_types([value]) <= held:
            try:
                return np.array(value, wide or dtype)
            except OverflowError:
                raise IntegerOverflowError(
                    f"{operation}: {argument} has a Python integer that is out of range for {dtype}"
                ) from None
            except ValueError:
                pass  # ragged, as `as_array` will say
    return as_array(value, operation, argument)
