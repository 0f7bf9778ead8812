"""A tensor is an ndarray; there is no wrapper class."""

from collections.abc import Sequence
from typing import Any, SupportsIndex, TypeAlias

import numpy as np

Tensor: TypeAlias = np.ndarray[Any, np.dtype[Any]]
DType: TypeAlias = np.dtype[Any]
Axes = SupportsIndex | Sequence[SupportsIndex] | None
