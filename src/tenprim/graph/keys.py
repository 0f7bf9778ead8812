"""Arguments that are not tensors, as keys of a cache."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from tenprim.errors import UnsupportedError

AS_THEY_ARE = {int, str, type(None)}


def frozen(value: Any) -> Any:
    """Equal only for values that no function could tell apart: 1, 1.0 and True all differ."""
    kind = type(value)
    if kind in AS_THEY_ARE:
        return value
    if kind in (float, complex):
        return kind, repr(value)
    if issubclass(kind, list | tuple):
        return kind, *map(frozen, value)
    if kind is slice:
        return kind, *map(frozen, (value.start, value.stop, value.step))
    if issubclass(kind, np.ndarray | np.generic):
        return kind, value.dtype, value.shape, value.tobytes()
    if not issubclass(kind, Hashable):
        raise UnsupportedError(
            f"a {kind.__name__} cannot be an option or a count, on whose value a plan depends; "
            "pass a Python number or a tuple"
        )
    return kind, value
