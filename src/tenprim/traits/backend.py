"""The smallest trait: enough to run a dense network."""

from abc import ABC, abstractmethod

from tenprim.traits.tensor import Tensor


class Backend(ABC):
    """Ten static operations that broadcast and promote as NumPy does, and return fresh arrays."""

    @staticmethod
    @abstractmethod
    def add(a: Tensor, b: Tensor) -> Tensor:
        """a + b."""

    @staticmethod
    @abstractmethod
    def mul(a: Tensor, b: Tensor) -> Tensor:
        """a * b."""

    @staticmethod
    @abstractmethod
    def matmul(a: Tensor, b: Tensor) -> Tensor:
        """a @ b."""

    @staticmethod
    @abstractmethod
    def sum_all(a: Tensor) -> Tensor:
        """The sum of every element, as a 0-d array."""

    @staticmethod
    @abstractmethod
    def mean_all(a: Tensor) -> Tensor:
        """The mean of every element, as a 0-d array."""

    @staticmethod
    @abstractmethod
    def max_all(a: Tensor) -> Tensor:
        """The largest element, or NaN if there is one, as a 0-d array."""

    @staticmethod
    @abstractmethod
    def relu(a: Tensor) -> Tensor:
        """maximum(a, 0)."""

    @staticmethod
    @abstractmethod
    def sigmoid(a: Tensor) -> Tensor:
        """1 / (1 + exp(-a))."""

    @staticmethod
    @abstractmethod
    def add_relu(a: Tensor, b: Tensor) -> Tensor:
        """relu(a + b), with no temporary."""

    @staticmethod
    @abstractmethod
    def linear(x: Tensor, w: Tensor, b: Tensor) -> Tensor:
        """x @ w + b, with no temporary."""
