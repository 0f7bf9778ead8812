"""The strict elementwise trait, for compilers that want no surprises."""

from abc import abstractmethod
from collections.abc import Sequence
from enum import Enum, auto

from tenprim.errors import UnsupportedError
from tenprim.traits.structural import TensorStructural
from tenprim.traits.tensor import Tensor


class ElementwiseReadOp(Enum):
    """The operations that can write into a caller's array."""

    ADD = auto()
    SUBTRACT = auto()
    MULTIPLY = auto()
    DIVIDE = auto()
    NEGATE = auto()
    CONJ = auto()


class CompareDir(Enum):
    EQ = auto()
    NE = auto()
    LT = auto()
    LE = auto()
    GT = auto()
    GE = auto()


class TensorElementwise(TensorStructural):
    """Nothing broadcasts and nothing is promoted.

    The operands of a call have one dtype and one shape, except that any of them may be 0-d.
    Each operation has a `_read` form, for backends that tell views from arrays. Those with an
    ElementwiseReadOp also have `_into` forms, which overwrite `out` and return None.
    """

    @abstractmethod
    def elementwise_read_into(
        self, op: ElementwiseReadOp, inputs: Sequence[Tensor], out: Tensor
    ) -> None:
        """Overwrite `out` with op(inputs).

        `out` must be writeable, have the result's shape and dtype, and share no element with an
        input or with itself.
        """

    @abstractmethod
    def add(self, lhs: Tensor, rhs: Tensor) -> Tensor:
        """lhs + rhs."""

    @abstractmethod
    def sub(self, lhs: Tensor, rhs: Tensor) -> Tensor:
        """lhs - rhs."""

    @abstractmethod
    def mul(self, lhs: Tensor, rhs: Tensor) -> Tensor:
        """lhs * rhs."""

    @abstractmethod
    def neg(self, input: Tensor) -> Tensor:
        """-input."""

    @abstractmethod
    def conj(self, input: Tensor) -> Tensor:
        """The complex conjugate."""

    @abstractmethod
    def div(self, lhs: Tensor, rhs: Tensor) -> Tensor:
        """lhs / rhs. Integers round toward zero."""

    @abstractmethod
    def abs(self, input: Tensor) -> Tensor:
        """|input|, which is real for complex input."""

    @abstractmethod
    def sign(self, input: Tensor) -> Tensor:
        """-1, 0 or 1; input / |input| for complex input."""

    @abstractmethod
    def maximum(self, lhs: Tensor, rhs: Tensor) -> Tensor:
        """The larger of the two, or NaN if either is."""

    @abstractmethod
    def minimum(self, lhs: Tensor, rhs: Tensor) -> Tensor:
        """The smaller of the two, or NaN if either is."""

    @abstractmethod
    def compare(self, lhs: Tensor, rhs: Tensor, dir: CompareDir) -> Tensor:
        """An array of bools. Complex values compare only by EQ and NE."""

    @abstractmethod
    def select(self, pred: Tensor, on_true: Tensor, on_false: Tensor) -> Tensor:
        """on_true where the bool array pred is true, and on_false elsewhere."""

    @abstractmethod
    def clamp(self, input: Tensor, lower: Tensor, upper: Tensor) -> Tensor:
        """minimum(upper, maximum(lower, input))."""

    def rem(self, lhs: Tensor, rhs: Tensor) -> Tensor:
        """The remainder of `div`, with the sign of lhs. A backend need not offer it."""
        raise UnsupportedError(f"rem: {type(self).__name__} does not implement it")

    def add_read(self, lhs: Tensor, rhs: Tensor) -> Tensor:
        return self.add(lhs, rhs)

    def add_into(self, lhs: Tensor, rhs: Tensor, out: Tensor) -> None:
        self.add_read_into(lhs, rhs, out)

    def add_read_into(self, lhs: Tensor, rhs: Tensor, out: Tensor) -> None:
        self.elementwise_read_into(ElementwiseReadOp.ADD, [lhs, rhs], out)

    def sub_read(self, lhs: Tensor, rhs: Tensor) -> Tensor:
        return self.sub(lhs, rhs)

    def sub_into(self, lhs: Tensor, rhs: Tensor, out: Tensor) -> None:
        self.sub_read_into(lhs, rhs, out)

    def sub_read_into(self, lhs: Tensor, rhs: Tensor, out: Tensor) -> None:
        self.elementwise_read_into(ElementwiseReadOp.SUBTRACT, [lhs, rhs], out)

    def mul_read(self, lhs: Tensor, rhs: Tensor) -> Tensor:
        return self.mul(lhs, rhs)

    def mul_into(self, lhs: Tensor, rhs: Tensor, out: Tensor) -> None:
        self.mul_read_into(lhs, rhs, out)

    def mul_read_into(self, lhs: Tensor, rhs: Tensor, out: Tensor) -> None:
        self.elementwise_read_into(ElementwiseReadOp.MULTIPLY, [lhs, rhs], out)

    def neg_read(self, input: Tensor) -> Tensor:
        return self.neg(input)

    def neg_into(self, input: Tensor, out: Tensor) -> None:
        self.neg_read_into(input, out)

    def neg_read_into(self, input: Tensor, out: Tensor) -> None:
        self.elementwise_read_into(ElementwiseReadOp.NEGATE, [input], out)

    def conj_read(self, input: Tensor) -> Tensor:
        return self.conj(input)

    def conj_into(self, input: Tensor, out: Tensor) -> None:
        self.conj_read_into(input, out)

    def conj_read_into(self, input: Tensor, out: Tensor) -> None:
        self.elementwise_read_into(ElementwiseReadOp.CONJ, [input], out)

    def div_read(self, lhs: Tensor, rhs: Tensor) -> Tensor:
        return self.div(lhs, rhs)

    def div_into(self, lhs: Tensor, rhs: Tensor, out: Tensor) -> None:
        self.div_read_into(lhs, rhs, out)

    def div_read_into(self, lhs: Tensor, rhs: Tensor, out: Tensor) -> None:
        self.elementwise_read_into(ElementwiseReadOp.DIVIDE, [lhs, rhs], out)

    def rem_read(self, lhs: Tensor, rhs: Tensor) -> Tensor:
        return self.rem(lhs, rhs)

    def abs_read(self, input: Tensor) -> Tensor:
        return self.abs(input)

    def sign_read(self, input: Tensor) -> Tensor:
        return self.sign(input)

    def maximum_read(self, lhs: Tensor, rhs: Tensor) -> Tensor:
        return self.maximum(lhs, rhs)

    def minimum_read(self, lhs: Tensor, rhs: Tensor) -> Tensor:
        return self.minimum(lhs, rhs)

    def compare_read(self, lhs: Tensor, rhs: Tensor, dir: CompareDir) -> Tensor:
        return self.compare(lhs, rhs, dir)

    def select_read(self, pred: Tensor, on_true: Tensor, on_false: Tensor) -> Tensor:
        return self.select(pred, on_true, on_false)

    def clamp_read(self, input: Tensor, lower: Tensor, upper: Tensor) -> Tensor:
        return self.clamp(input, lower, upper)
