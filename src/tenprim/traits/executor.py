"""The widest trait: everything that a tensor program needs."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

from tenprim.traits.tensor import Tensor


class ElemOp(Enum):
    """Each member's value is the name of its function. GELU is the tanh form."""

    NEG = "negative"
    ABS = "abs"
    EXP = "exp"
    LOG = "log"
    SIN = "sin"
    COS = "cos"
    SQRT = "sqrt"
    SQR = "square"
    RECIP = "reciprocal"
    TANH = "tanh"
    SIGMOID = "sigmoid"
    RELU = "relu"
    GELU = "gelu"
    ELU = "elu"
    SELU = "selu"
    SOFTPLUS = "softplus"
    SIGN = "sign"


class BinaryOp(Enum):
    """DIV is true division."""

    ADD = "add"
    SUB = "subtract"
    MUL = "multiply"
    DIV = "divide"
    POW = "pow"
    MAXIMUM = "maximum"
    MINIMUM = "minimum"


class ReduceOp(Enum):
    """ALL and ANY take any nonzero value as true."""

    SUM = "sum"
    MAX = "max"
    MIN = "min"
    MEAN = "mean"
    PROD = "prod"
    ALL = "all"
    ANY = "any"
    ARGMAX = "argmax"
    ARGMIN = "argmin"


class ScatterMode(Enum):
    """What becomes of the values that one index is given."""

    REPLACE = "replace"
    ADD = "add"
    MAX = "max"
    MIN = "min"


@dataclass(frozen=True, eq=False)
class ExecHints:
    """The options of `tp.einsum`, where `path` is its `optimize`."""

    mask: Tensor | None = None
    subset: Sequence[int] | Tensor | None = None
    path: Sequence[Sequence[int]] | None = None
    memory_limit: int | None = None


class TenrsoExecutor(ABC):
    """Indices are integers, or floats that hold whole numbers. A mask is true above 0."""

    @abstractmethod
    def einsum(self, spec: str, inputs: Sequence[Tensor], hints: ExecHints | None = None) -> Tensor:
        """Contract the inputs as `spec` says."""

    @abstractmethod
    def elem_op(self, op: ElemOp, x: Tensor) -> Tensor:
        """One function of each element."""

    @abstractmethod
    def binary_op(self, op: BinaryOp, x: Tensor, y: Tensor) -> Tensor:
        """x op y, broadcasting."""

    @abstractmethod
    def reduce(self, op: ReduceOp, x: Tensor, axes: Sequence[int]) -> Tensor:
        """Reduce over at least one axis; for ARGMAX and ARGMIN, exactly one."""

    @abstractmethod
    def clip(self, x: Tensor, min_val: float, max_val: float) -> Tensor:
        """x, limited to a range."""

    @abstractmethod
    def softmax(self, x: Tensor, axis: int) -> Tensor:
        """exp(x) / sum(exp(x)) along an axis."""

    @abstractmethod
    def log_softmax(self, x: Tensor, axis: int) -> Tensor:
        """The logarithm of `softmax`."""

    @abstractmethod
    def transpose(self, x: Tensor, axes: Sequence[int]) -> Tensor:
        """A view whose axis i is axis axes[i] of x."""

    @abstractmethod
    def reshape(self, x: Tensor, new_shape: Sequence[int]) -> Tensor:
        """The same elements, in C order, under another shape."""

    @abstractmethod
    def concatenate(self, tensors: Sequence[Tensor], axis: int) -> Tensor:
        """The tensors one after another along an axis that they have."""

    @abstractmethod
    def split(self, x: Tensor, num_splits: int, axis: int) -> list[Tensor]:
        """Views of so many equal parts."""

    @abstractmethod
    def layer_norm(self, x: Tensor, eps: float) -> Tensor:
        """Zero mean and unit variance over the last axis, with no scale or shift."""

    @abstractmethod
    def batch_norm(self, x: Tensor, eps: float) -> Tensor:
        """As `layer_norm`, but over the first axis alone."""

    @abstractmethod
    def where_op(self, condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
        """x where the condition is above 0, and y elsewhere. All three have one shape."""

    @abstractmethod
    def masked_select(self, x: Tensor, mask: Tensor) -> Tensor:
        """The elements, in C order, at which a mask of the same shape is above 0."""

    @abstractmethod
    def modulo(self, x: Tensor, divisor: float) -> Tensor:
        """x % divisor, with the sign of the divisor, which may not be zero."""

    @abstractmethod
    def remainder(self, x: Tensor, divisor: float) -> Tensor:
        """Another name for `modulo`."""

    @abstractmethod
    def max_pool_1d(self, x: Tensor, kernel_size: int, stride: int) -> Tensor:
        """The largest value in each window along the last axis."""

    @abstractmethod
    def avg_pool_1d(self, x: Tensor, kernel_size: int, stride: int) -> Tensor:
        """The mean of each window along the last axis."""

    @abstractmethod
    def max_pool_2d(
        self, x: Tensor, kernel_size: tuple[int, int], stride: tuple[int, int]
    ) -> Tensor:
        """The largest value in each window over the last two axes."""

    @abstractmethod
    def avg_pool_2d(
        self, x: Tensor, kernel_size: tuple[int, int], stride: tuple[int, int]
    ) -> Tensor:
        """The mean of each window over the last two axes."""

    @abstractmethod
    def conv1d(
        self,
        x: Tensor,
        kernel: Tensor,
        bias: Tensor | None = None,
        stride: int = 1,
        padding: Sequence[int] = (0, 0),
    ) -> Tensor:
        """Correlate (image, channel, length) with (output, channel, tap). Pads (before, after)."""

    @abstractmethod
    def conv2d(
        self,
        x: Tensor,
        kernel: Tensor,
        bias: Tensor | None = None,
        stride: Sequence[int] = (1, 1),
        padding: Sequence[int] = (0,) * 4,
    ) -> Tensor:
        """As `conv1d`, in two dimensions. `padding` has before and after for each in turn."""

    @abstractmethod
    def conv3d(
        self,
        x: Tensor,
        kernel: Tensor,
        bias: Tensor | None = None,
        stride: Sequence[int] = (1, 1, 1),
        padding: Sequence[int] = (0,) * 6,
    ) -> Tensor:
        """As `conv2d`, in three dimensions."""

    @abstractmethod
    def gather(self, x: Tensor, axis: int, indices: Tensor) -> Tensor:
        """The slices of x at these indices, none negative."""

    @abstractmethod
    def scatter(self, shape: Sequence[int], axis: int, indices: Tensor, values: Tensor) -> Tensor:
        """The inverse of `gather`, on zeros. The last of a repeated index wins."""

    @abstractmethod
    def determinant(self, x: Tensor) -> Tensor:
        """Of each matrix in the last two axes."""

    @abstractmethod
    def matrix_inverse(self, x: Tensor) -> Tensor:
        """Of each matrix in the last two axes."""

    @abstractmethod
    def solve(self, a: Tensor, b: Tensor) -> Tensor:
        """x such that a @ x = b. A b with one axis fewer than a is a stack of vectors."""

    @abstractmethod
    def advanced_gather(
        self, x: Tensor, axis: int, indices: Tensor, allow_negative: bool
    ) -> Tensor:
        """As `gather`, but negative indices may count from the end."""

    @abstractmethod
    def advanced_scatter(
        self, shape: Sequence[int], axis: int, indices: Tensor, values: Tensor, mode: ScatterMode
    ) -> Tensor:
        """As `scatter`, but `mode` says what becomes of a repeated index."""

    @abstractmethod
    def fancy_index_mask(self, x: Tensor, mask: Tensor) -> Tensor:
        """Another name for `masked_select`."""

    @abstractmethod
    def tile(self, x: Tensor, reps: Sequence[int]) -> Tensor:
        """The whole of x, repeated along each axis."""

    @abstractmethod
    def pad(self, x: Tensor, pad_width: Sequence[tuple[int, int]], constant_value: float) -> Tensor:
        """x with (before, after) copies of a constant on each axis."""

    @abstractmethod
    def flip(self, x: Tensor, axes: Sequence[int]) -> Tensor:
        """A view with these axes reversed."""

    @abstractmethod
    def squeeze(self, x: Tensor, axes: Sequence[int] | None = None) -> Tensor:
        """A view without these axes of length 1, or without any."""

    @abstractmethod
    def unsqueeze(self, x: Tensor, axis: int) -> Tensor:
        """A view with a new axis of length 1."""

    @abstractmethod
    def stack(self, tensors: Sequence[Tensor], axis: int) -> Tensor:
        """Tensors of one shape, side by side along a new axis."""

    @abstractmethod
    def repeat(self, x: Tensor, repeats: int, axis: int) -> Tensor:
        """Each slice along an axis, so many times over."""

    @abstractmethod
    def roll(self, x: Tensor, shift: int, axis: int) -> Tensor:
        """Elements moved along an axis, coming round at its end."""

    @abstractmethod
    def argmax(self, x: Tensor, axis: int) -> Tensor:
        """The int64 index of the first NaN, else of the first largest value."""

    @abstractmethod
    def argmin(self, x: Tensor, axis: int) -> Tensor:
        """The int64 index of the first NaN, else of the first smallest value."""
