"""What a graph asks of an operator."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, Literal

import numpy as np

from tenprim.errors import ValidationError
from tenprim.traits.tensor import DType, DTypeLike, Tensor

Donation = Literal["", "a", "b", "ab"]


class Validation(Enum):
    """How closely two runs of an operator must agree. A RANDOM one is never folded or shared."""

    ACCURATE = "accurate"
    ROUNDING = "rounding"
    RANDOM = "random"


class Cost(Enum):
    FMA = "fma"
    DIV = "div"
    BUFFER = "buffer"
    PARAMS = "params"


class BinOp(Enum):
    """What a product's epilogue can absorb. Each value is the name of the function."""

    ADD = "add"
    SUB = "subtract"
    MUL = "multiply"
    MIN = "minimum"
    MAX = "maximum"


@dataclass(frozen=True)
class TypedFact:
    """What is known of an array before a graph runs. Facts compare by dtype and shape."""

    dtype: DType
    shape: tuple[int, ...]
    value: Tensor | None = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "dtype", np.dtype(self.dtype).newbyteorder("="))
        object.__setattr__(self, "shape", tuple(self.shape))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def __str__(self) -> str:
        return f"{self.dtype}[{', '.join(map(str, self.shape))}]"


def broadcast_shape(operation: str, *shapes: tuple[int, ...]) -> tuple[int, ...]:
    result = [1] * max(map(len, shapes))
    for shape in shapes:
        for axis, length in enumerate(shape, len(result) - len(shape)):
            if length != 1 and result[axis] not in (1, length):
                listed = " and ".join(map(str, shapes))
                raise ValidationError(f"{operation}: the shapes {listed} do not broadcast together")
            result[axis] *= length if result[axis] == 1 else 1
    return tuple(result)


def require_inputs(name: str, inputs: Sequence[TypedFact], count: int) -> None:
    if len(inputs) != count:
        raise ValidationError(f"{name}: there are {len(inputs)} inputs; expected {count}")


class Op(ABC):
    """An operator. Equal operators on the same inputs are computed once."""

    @abstractmethod
    def name(self) -> str:
        """What plans and errors call it."""

    @abstractmethod
    def output_fact(self, *inputs: TypedFact) -> TypedFact | tuple[TypedFact, ...]:
        """The dtype and shape of the result, or of each. Raises for inputs that it cannot take."""

    @abstractmethod
    def eval(self, *inputs: Any) -> Tensor | tuple[Tensor, ...]:
        """The result, or a tuple of them. The inputs must be left as they are."""

    def validation(self) -> Validation:
        return Validation.ACCURATE

    def flops(self, node: Any) -> float:
        """The arithmetic of a node that has this operator."""
        return 0

    def may_raise(self, node: Any) -> bool:
        """Whether some data makes `eval` fail. Such a node runs even if nothing uses it."""
        return False

    def declutter(self, model: Any, node: Any) -> Any:
        """A ModelPatch that simplifies a node of the graph `model`, or None."""
        return None

    def codegen(self, model: Any, node: Any) -> Any:
        """A ModelPatch that puts a node in the form that runs best, or None."""
        return None


class BinMiniOp(Op):
    """An elementwise `a OP b`. A target must already have the result's dtype and shape."""

    @abstractmethod
    def result_datum_type(self, a: DTypeLike, b: DTypeLike) -> DType:
        """The dtype of the result."""

    @abstractmethod
    def eval_unicast_in_place(self, a: Tensor, b: Tensor) -> None:
        """Overwrite b, which has the shape of a."""

    @abstractmethod
    def eval_uniform_in_place(self, a: Tensor, b: Tensor) -> None:
        """Overwrite b, where a has one element."""

    @abstractmethod
    def eval_in_a(self, a: Tensor, b: Tensor) -> None:
        """Overwrite a, to which b broadcasts."""

    @abstractmethod
    def eval_out_of_place(self, c: Tensor, a: Tensor, b: Tensor) -> None:
        """Overwrite c, to which both broadcast."""

    def operating_datum_type(self, a: DTypeLike, b: DTypeLike) -> DType:
        """The dtype that both inputs are cast to."""
        return np.result_type(a, b)

    def generic_eval(self, a: Tensor, b: Tensor, donate: Donation = "") -> Tensor:
        """Broadcast, and take the first of the four forms that fits what may be overwritten."""
        if not isinstance(donate, str) or donate not in ("", "a", "b", "ab"):
            raise ValidationError(f"{self.name()}: donate is {donate!r}; expected 'a', 'b' or 'ab'")
        a, b = self._arrays(a, b)
        dtype = self.result_datum_type(a.dtype, b.dtype)
        shape = broadcast_shape(self.name(), a.shape, b.shape)
        a, b = self._cast(a, b)
        if donate and np.may_share_memory(a, b):
            donate = ""

        def fits(name: str, x: Tensor) -> bool:
            return name in donate and x.shape == shape and x.dtype == dtype and x.flags.writeable

        if fits("b", b) and a.size == 1:
            self.eval_uniform_in_place(a, b)
            return b
        if fits("b", b) and a.shape == b.shape:
            self.eval_unicast_in_place(a, b)
            return b
        if fits("a", a):
            self.eval_in_a(a, b)
            return a
        return self._fresh(a, b, shape, dtype)

    def eval(self, a: Any, b: Any, donate: Donation = "") -> Tensor:
        """The result. An input is overwritten only if `donate` names it."""
        return self.generic_eval(a, b, donate)

    def cost_per_element(self, dt: DTypeLike) -> tuple[tuple[Cost, int], ...]:
        return ()

    def as_linalg_binop(self) -> BinOp | None:
        """Set only if the operator gives the same bits as that function."""
        return None

    def output_fact(self, *inputs: TypedFact) -> TypedFact:
        require_inputs(self.name(), inputs, 2)
        a, b = inputs
        shape = broadcast_shape(self.name(), a.shape, b.shape)
        return TypedFact(self.result_datum_type(a.dtype, b.dtype), shape)

    def flops(self, node: Any) -> float:
        weights = {Cost.FMA: 1, Cost.DIV: 2}
        costs = self.cost_per_element(
            self.operating_datum_type(*[x.fact.dtype for x in node.inputs])
        )
        return float(node.fact.size * sum(weights.get(kind, 0) * count for kind, count in costs))

    def _arrays(self, a: Any, b: Any) -> tuple[Tensor, Tensor]:
        return np.asanyarray(a), np.asanyarray(b)

    def _cast(self, a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
        dtype = self.operating_datum_type(a.dtype, b.dtype)
        return a.astype(dtype, copy=False), b.astype(dtype, copy=False)

    def _fresh(self, a: Tensor, b: Tensor, shape: tuple[int, ...], dtype: DType) -> Tensor:
        c = np.empty(shape, dtype)
        self.eval_out_of_place(c, a, b)
        return c
