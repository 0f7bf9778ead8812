"""Inputs that the benchmarks share."""

from abc import ABC, abstractmethod

import numpy as np

SIZES = {"small": (10, 10), "large": (2000, 1000)}


def random(shape: tuple[int, ...], dtype: str) -> np.ndarray:
    """Values that no operation refuses: 1 to 9 for integers, and between 0 and 1 for floats."""
    rng = np.random.default_rng(0)
    kind = np.dtype(dtype).kind
    if kind in "biu":
        return rng.integers(0 if kind == "b" else 1, 2 if kind == "b" else 10, shape).astype(dtype)
    values = rng.uniform(0.01, 0.99, shape)
    return (values + 1j * rng.random(shape) if kind == "c" else values).astype(dtype)


class Call(ABC):
    """Measures `self.call`, which a subclass's setup makes."""

    @abstractmethod
    def setup(self, *params: object) -> None: ...

    def time_call(self, *params: object) -> None:
        self.call()

    def peakmem_call(self, *params: object) -> None:
        self.call()
