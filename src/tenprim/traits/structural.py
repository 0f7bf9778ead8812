"""Operations that move or retype elements, and compute nothing."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from tenprim.traits.tensor import DTypeLike, Tensor


class TensorStructural(ABC):
    """Shapes, layouts and dtypes. A method returns a view wherever NumPy's would."""

    @abstractmethod
    def transpose(self, x: Tensor, perm: Sequence[int]) -> Tensor:
        """Axis i of the result is axis perm[i] of x."""

    @abstractmethod
    def reshape(self, x: Tensor, shape: Sequence[int]) -> Tensor:
        """The same elements, in C order, under another shape."""

    @abstractmethod
    def broadcast_in_dim(self, x: Tensor, shape: Sequence[int], dims: Sequence[int]) -> Tensor:
        """x repeated to `shape`, with its axis j as axis dims[j]."""

    @abstractmethod
    def cast(self, x: Tensor, dtype: DTypeLike) -> Tensor:
        """A copy in any dtype, even one that loses values."""

    @abstractmethod
    def convert(self, x: Tensor, dtype: DTypeLike) -> Tensor:
        """A copy in a dtype to which NumPy calls the cast safe."""

    @abstractmethod
    def extract_diagonal(self, x: Tensor, axis_a: int, axis_b: int) -> Tensor:
        """The elements whose indices along two axes agree. They become the last axis."""

    @abstractmethod
    def embed_diagonal(self, x: Tensor, axis_a: int, axis_b: int) -> Tensor:
        """Zeros, with the last axis of x along the diagonal of these two axes of the result."""

    @abstractmethod
    def tril(self, x: Tensor, k: int) -> Tensor:
        """x with zeros above the k-th diagonal of its last two axes."""

    @abstractmethod
    def triu(self, x: Tensor, k: int) -> Tensor:
        """x with zeros below the k-th diagonal of its last two axes."""

    @abstractmethod
    def to_contiguous_read(self, x: Tensor) -> Tensor:
        """A fresh copy in C order."""

    @abstractmethod
    def copy_read_into(self, x: Tensor, out: Tensor) -> None:
        """Overwrite `out`, which has the shape and dtype of x and shares no element with it."""
