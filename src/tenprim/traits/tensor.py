"""A tensor is an ndarray; there is no wrapper class."""

from typing import Any, TypeAlias

import numpy as np

Tensor: TypeAlias = np.ndarray[Any, np.dtype[Any]]
DType: TypeAlias = np.dtype[Any]
