"""A tensor is an ndarray; there is no wrapper class."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import ArrayLike as ArrayLike
    from numpy.typing import DTypeLike as DTypeLike
else:  # NumPy's are slow to import, and would fill `help()` with their unions
    ArrayLike = DTypeLike = Any

type Tensor = np.ndarray[Any, np.dtype[Any]]
type DType = np.dtype[Any]
type Axes = SupportsIndex | Sequence[SupportsIndex] | None
