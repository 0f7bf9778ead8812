"""TensorElementwise on the CPU."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tenprim._ops.map.dispatch import Elementwise, apply
from tenprim._runtime.arrays import as_array
from tenprim.cpu.contracts import common_shape, instance, require_one_dtype, separate_output
from tenprim.cpu.structural import CpuStructural
from tenprim.errors import ArgumentTypeError, ValidationError
from tenprim.traits import CompareDir, ElementwiseReadOp, Tensor, TensorElementwise

ONE = ("input",)
TWO = ("lhs", "rhs")


class Strict:
    """A row of the table that neither broadcasts nor promotes."""

    def __init__(self, method: str, row: str, arguments: tuple[str, ...]) -> None:
        self.method = method
        self.arguments = arguments
        self.operation = Elementwise(row, method, arguments)
        self.takes_bools = "bool" in self.operation.row.dtypes
        self.dtypes = frozenset(map(np.dtype, self.operation.row.dtypes))
        self.missing = (None,) * (3 - len(arguments))
        self.first_value = 1 if self.operation.row.promotion == "choice" else 0

    def __call__(self, *values: Any, into: Sequence[object] = ()) -> Tensor:
        last = values[-1]
        # The usual case, in which no check below could fail.
        usual = type(last) is np.ndarray and last.dtype in self.dtypes and not self.first_value
        for x in values[:-1]:
            usual = usual and type(x) is np.ndarray and x.dtype is last.dtype
            usual = usual and x.shape == last.shape
        inputs, shape = (values, last.shape) if usual else self._checked(values)
        out = separate_output(self.method, into[0], shape, inputs) if into else None
        a, b, c = inputs + self.missing
        return np.asarray(apply(self.operation, a, b, c, out, None))

    def _checked(self, values: tuple[Any, ...]) -> tuple[tuple[Any, ...], tuple[int, ...]]:
        method, names, first = self.method, self.arguments, self.first_value
        inputs = tuple(map(as_array, values, (method,) * 3, names))
        require_one_dtype(method, names[first:], inputs[first:])
        if first and inputs[0].dtype.kind != "b":
            raise ArgumentTypeError(
                f"{method}: {names[0]} has dtype {inputs[0].dtype}; expected bool"
            )
        if not self.takes_bools and inputs[0].dtype.kind == "b":
            raise ArgumentTypeError(f"{method}: {names[0]} has dtype bool; expected numbers")
        return inputs, common_shape(method, names, inputs)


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
        if not isinstance(inputs, list | tuple):
            raise ArgumentTypeError(f"{name}: inputs is a {type(inputs).__name__}; expected a list")
        if len(inputs) != len(writer.arguments):
            raise ValidationError(
                f"{name}: inputs has length {len(inputs)}; {op.name} takes {len(writer.arguments)}"
            )
        writer(*inputs, into=(out,))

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
