"""TensorElementwise on the CPU."""

from collections.abc import Sequence

from tenprim._ops.strict import Strict
from tenprim._runtime.arguments import instance
from tenprim.cpu.structural import CpuStructural
from tenprim.errors import ArgumentTypeError, ValidationError
from tenprim.traits import CompareDir, ElementwiseReadOp, Tensor, TensorElementwise

ONE = ("input",)
TWO = ("lhs", "rhs")
ADD = Strict("add", "add", TWO)
SUB = Strict("sub", "subtract", TWO)
MUL = Strict("mul", "multiply", TWO)
DIV = Strict("div", "truncating_divide", TWO)
REM = Strict("rem", "fmod", TWO)
NEG = Strict("neg", "negative", ONE)
CONJ = Strict("conj", "conj", ONE)
ABS = Strict("abs", "abs", ONE)
SIGN = Strict("sign", "sign", ONE)
MAXIMUM = Strict("maximum", "maximum", TWO)
MINIMUM = Strict("minimum", "minimum", TWO)
SELECT = Strict("select", "where", ("pred", "on_true", "on_false"))
CLAMP = Strict("clamp", "clip", ("input", "lower", "upper"))
WRITERS = {
    ElementwiseReadOp.ADD: ADD,
    ElementwiseReadOp.SUBTRACT: SUB,
    ElementwiseReadOp.MULTIPLY: MUL,
    ElementwiseReadOp.DIVIDE: DIV,
    ElementwiseReadOp.NEGATE: NEG,
    ElementwiseReadOp.CONJ: CONJ,
}
COMPARISONS = {
    CompareDir.EQ: Strict("compare", "equal", TWO),
    CompareDir.NE: Strict("compare", "not_equal", TWO),
    CompareDir.LT: Strict("compare", "less", TWO),
    CompareDir.LE: Strict("compare", "less_equal", TWO),
    CompareDir.GT: Strict("compare", "greater", TWO),
    CompareDir.GE: Strict("compare", "greater_equal", TWO),
}


class CpuElementwise(CpuStructural, TensorElementwise):
    """Takes arrays and views of any layout without a copy, so `_read` forms are the plain ones."""

    def elementwise_read_into(
        self, op: ElementwiseReadOp, inputs: Sequence[Tensor], out: Tensor
    ) -> None:
        name = "elementwise_read_into"
        writer = WRITERS[instance(name, "op", op, ElementwiseReadOp)]
        if not isinstance(inputs, (list, tuple)):
            raise ArgumentTypeError(f"{name}: inputs is a {type(inputs).__name__}; expected a list")
        if len(inputs) != len(writer.arguments):
            raise ValidationError(
                f"{name}: inputs has length {len(inputs)}; {op.name} takes {len(writer.arguments)}"
            )
        writer.write(inputs, out)

    def add(self, lhs: Tensor, rhs: Tensor) -> Tensor:
        return ADD(lhs, rhs)

    def sub(self, lhs: Tensor, rhs: Tensor) -> Tensor:
        return SUB(lhs, rhs)

    def mul(self, lhs: Tensor, rhs: Tensor) -> Tensor:
        return MUL(lhs, rhs)

    def div(self, lhs: Tensor, rhs: Tensor) -> Tensor:
        return DIV(lhs, rhs)

    def rem(self, lhs: Tensor, rhs: Tensor) -> Tensor:
        return REM(lhs, rhs)

    def neg(self, input: Tensor) -> Tensor:
        return NEG(input)

    def conj(self, input: Tensor) -> Tensor:
        return CONJ(input)

    def abs(self, input: Tensor) -> Tensor:
        return ABS(input)

    def sign(self, input: Tensor) -> Tensor:
        return SIGN(input)

    def maximum(self, lhs: Tensor, rhs: Tensor) -> Tensor:
        return MAXIMUM(lhs, rhs)

    def minimum(self, lhs: Tensor, rhs: Tensor) -> Tensor:
        return MINIMUM(lhs, rhs)

    def compare(self, lhs: Tensor, rhs: Tensor, dir: CompareDir) -> Tensor:
        return COMPARISONS[instance("compare", "dir", dir, CompareDir)](lhs, rhs)

    def select(self, pred: Tensor, on_true: Tensor, on_false: Tensor) -> Tensor:
        return SELECT(pred, on_true, on_false)

    def clamp(self, input: Tensor, lower: Tensor, upper: Tensor) -> Tensor:
        return CLAMP(input, lower, upper)
