"""Arguments that are not tensors, as keys of a cache."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from tenprim._runtime.recording import Recorded
from tenprim.errors import UnsupportedError

AS_THEY_ARE = {int, str, type(None)}


def frozen(value: Any) -> Any:
    """Equal only for values that no function could tell apart: 1, 1.0 and True all differ."""
    kind = type(value)
    if kind in AS_THEY_ARE:
        return value
    if isinstance(value, Recorded):
        raise UnsupportedError(
            "fuse: a recorder is given for an option or a count, on whose value the plan would "
            "depend; pass a Python number"
        )
    if kind in (float, complex):
        return kind, repr(value)
    if isinstance(value, list | tuple):
        return kind, *map(frozen, value)
    if kind is slice:
        return kind, *map(frozen, (value.start, value.stop, value.step))
    if isinstance(value, np.ndarray | np.generic):
        return kind, value.dtype, value.shape, value.tobytes()
    if not isinstance(value, Hashable):
        raise UnsupportedError(
            f"fuse: a {kind.__name__} cannot be an option; pass a tuple or a number"
        )
    return kind, value
