"""BinMiniOp's operators, each a row of the elementwise table."""

import math
from functools import cache
from typing import Any, ClassVar

import numpy as np

from tenprim._kernels.dtypes import ALL
from tenprim._kernels.table import OPERATIONS
from tenprim._ops.map.dispatch import apply
from tenprim._ops.map.forms import astype
from tenprim._runtime.arrays import as_array, as_output, dtype_code
from tenprim.errors import ArgumentTypeError, ValidationError
from tenprim.graph.nodes import ModelPatch, Node
from tenprim.graph.pointwise import Cast, Map, operation
from tenprim.graph.rules import simplify
from tenprim.traits.operators import BinMiniOp, BinOp, Cost, Donation, Validation, broadcast_shape
from tenprim.traits.tensor import DType, DTypeLike, Tensor

__all__ = [
    "Add", "And", "BitAnd", "BitOr", "BitXor", "Div", "Equals", "Greater", "GreaterEqual", "Less",
    "LessEqual", "Max", "Min", "Mul", "NotEquals", "Or", "Pow", "Rem", "Scale", "ShiftLeft",
    "ShiftRight", "Sub", "Xor",
]  # fmt: skip

ABSORBED = {member.value: member for member in BinOp}

# A dtype's own `name` takes microseconds to work out.
NAMES = {dtype: name for name in ALL for dtype in (np.dtype(name), np.dtype(name).newbyteorder())}


class TableOp(BinMiniOp):
    row: ClassVar[str]

    def __init_subclass__(cls, row: str = "") -> None:
        if TableOp not in cls.__bases__:  # passes would run the row in place of an override
            raise ArgumentTypeError(f"{cls.__name__} extends a built-in operator; extend BinMiniOp")
        cls.row = row

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{self.name()} is immutable")

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other)

    def __hash__(self) -> int:
        return hash(self.row)

    def __repr__(self) -> str:
        return f"{self.name()}()"

    def name(self) -> str:
        return type(self).__name__

    def operating_datum_type(self, a: DTypeLike, b: DTypeLike) -> DType:
        return np.result_type(*[ALL[dtype_code(dtype, self.name())] for dtype in (a, b)])

    def result_datum_type(self, a: DTypeLike, b: DTypeLike) -> DType:
        dtype, row = self.operating_datum_type(a, b), OPERATIONS[self.row]
        if row.promotion != "truth" and not row.formula(ALL[dtype_code(dtype, self.row)]):
            raise ArgumentTypeError(
                f"{self.name()}: cannot take {np.dtype(a)} and {np.dtype(b)}; "
                f"it runs in {', '.join(row.dtypes)}"
            )
        return np.dtype(bool) if row.promotion == "compare" else dtype

    def eval_unicast_in_place(self, a: Tensor, b: Tensor) -> None:
        a = as_array(a, self.name(), "a")
        if a.shape != as_output(b, self.name(), "b").shape:
            raise ValidationError(f"{self.name()}: a has shape {a.shape}; expected b's, {b.shape}")
        self._write(b, "b", a, b)

    def eval_uniform_in_place(self, a: Tensor, b: Tensor) -> None:
        a = as_array(a, self.name(), "a")
        if a.size != 1:
            raise ValidationError(f"{self.name()}: a has shape {a.shape}; expected one element")
        self._write(b, "b", a, b)

    def eval_in_a(self, a: Tensor, b: Tensor) -> None:
        self._write(a, "a", a, b)

    def eval_out_of_place(self, c: Tensor, a: Tensor, b: Tensor) -> None:
        self._write(c, "c", a, b)

    def generic_eval(self, a: Tensor, b: Tensor, donate: Donation = "") -> Tensor:
        if type(a) is type(b) is np.ndarray and type(donate) is str and not donate:
            return self._fresh(a, b, (), _result(type(self), a.dtype, b.dtype))
        return super().generic_eval(a, b, donate)

    def cost_per_element(self, dt: DTypeLike) -> tuple[tuple[Cost, int], ...]:
        kind = np.dtype(ALL[dtype_code(dt, self.name())]).kind
        count = math.ceil(OPERATIONS[self.row].cost) * (2 if kind == "c" else 1)
        if self.row in ("truncating_divide", "fmod"):
            return ((Cost.DIV, 1 if kind == "f" and self.row != "fmod" else count // 2),)
        return ((Cost.FMA, count),)

    def as_linalg_binop(self) -> BinOp | None:
        return ABSORBED.get(self.row)

    def may_raise(self, node: Node) -> bool:
        return Map(self.row).may_raise(node)

    def declutter(self, model: Any, node: Node) -> ModelPatch | None:
        return simplify(self.row, node, op_for)

    def codegen(self, model: Any, node: Node) -> ModelPatch | None:
        """The form that a fused region can take in."""
        patch = ModelPatch("")
        cost = self.flops(node) / max(node.fact.size, 1)
        new = patch.add(Map(self.row, cost=cost), *node.inputs)
        return patch.replace(
            node, new if new.fact == node.fact else patch.add(Cast(node.fact.dtype), new)
        )

    def _write(self, target: Tensor, argument: str, a: Any, b: Any) -> None:
        name = self.name()
        target = as_output(target, name, argument)
        if not type(a) is type(b) is np.ndarray:
            a, b = self._arrays(a, b)
        dtype = _result(type(self), a.dtype, b.dtype)
        shape = b.shape
        if a.shape != shape and (a.size != 1 or a.ndim > b.ndim):
            shape = broadcast_shape(name, a.shape, shape)
        if target.shape != shape or (
            target.dtype is not dtype and NAMES[target.dtype] != NAMES[dtype]
        ):
            raise ValidationError(
                f"{name}: {argument} is {target.dtype} of shape {target.shape}; "
                f"expected the result's {dtype} and {shape}"
            )
        apply(operation(self.row, name, ("a", "b")), a, b, None, target, None)

    def _arrays(self, a: Any, b: Any) -> tuple[Tensor, Tensor]:
        """A Python number takes on the precision of the array that it meets."""
        pair = [
            x if type(x) in (int, float, complex) else as_array(x, self.name(), n)
            for x, n in ((a, "a"), (b, "b"))
        ]
        for i, x in enumerate(pair):
            if type(x) in (int, float, complex):
                pair[i] = self._number(x, i, pair[1 - i])
        return pair[0], pair[1]

    def _number(self, value: Any, place: int, other: Any) -> Tensor:
        like = np.zeros((), getattr(other, "dtype", bool))
        return np.asarray(apply(operation("where", self.name()), True, value, like, None, None))

    def _cast(self, a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
        return a, b  # the engine casts a block at a time

    def _fresh(self, a: Tensor, b: Tensor, shape: tuple[int, ...], dtype: DType) -> Tensor:
        result = apply(operation(self.row, self.name(), ("a", "b")), a, b, None, None, None)
        return np.asarray(result if result.dtype == dtype else astype(result, dtype))


@cache
def _result(kind: type[TableOp], a: DType, b: DType) -> DType:
    return kind().result_datum_type(a, b)


class Add(TableOp, row="add"):
    """a + b."""


class Sub(TableOp, row="subtract"):
    """a - b."""


class Mul(TableOp, row="multiply"):
    """a * b."""


class Div(TableOp, row="truncating_divide"):
    """a / b. An integer quotient is rounded toward zero."""


class Rem(TableOp, row="fmod"):
    """The remainder of a / b, with the sign of a."""


class Pow(TableOp, row="pow"):
    """a ** b."""

    def validation(self) -> Validation:
        return Validation.ROUNDING


class Min(TableOp, row="minimum"):
    """The smaller, or NaN."""


class Max(TableOp, row="maximum"):
    """The larger, or NaN."""


class Scale(TableOp, row="scale"):
    """b times a float32 a, in the dtype of b. An integer is rounded half to even, and saturates."""

    def result_datum_type(self, a: DTypeLike, b: DTypeLike) -> DType:
        if ALL[dtype_code(a, "Scale")] != "float32" or ALL[dtype_code(b, "Scale")] == "bool":
            raise ArgumentTypeError(
                f"Scale: cannot take {np.dtype(a)} and {np.dtype(b)}; expected float32 and numbers"
            )
        return np.dtype(b).newbyteorder("=")

    def _number(self, value: Any, place: int, other: Any) -> Tensor:
        return super()._number(value, place, None if place else np.float32(0))


class And(TableOp, row="logical_and"):
    """1 where both are nonzero, and 0 elsewhere."""


class Or(TableOp, row="logical_or"):
    """1 where either is nonzero, and 0 elsewhere."""


class Xor(TableOp, row="logical_xor"):
    """1 where just one is nonzero, and 0 elsewhere."""


class BitAnd(TableOp, row="bitwise_and"):
    """a & b."""


class BitOr(TableOp, row="bitwise_or"):
    """a | b."""


class BitXor(TableOp, row="bitwise_xor"):
    """a ^ b."""


class ShiftLeft(TableOp, row="left_shift"):
    """a << b."""


class ShiftRight(TableOp, row="right_shift"):
    """a >> b."""


class Equals(TableOp, row="equal"):
    """a == b."""


class NotEquals(TableOp, row="not_equal"):
    """a != b."""


class Less(TableOp, row="less"):
    """a < b."""


class LessEqual(TableOp, row="less_equal"):
    """a <= b."""


class Greater(TableOp, row="greater"):
    """a > b."""


class GreaterEqual(TableOp, row="greater_equal"):
    """a >= b."""


# These take every dtype that their functions do, and give the same one.
LIKE_FUNCTIONS = {op.row: op for op in (Add(), Sub(), Mul(), Min(), Max())}


def op_for(row: str, dtype: Any = None) -> TableOp | Map:
    """The operator for a call of an elementwise function."""
    return LIKE_FUNCTIONS[row] if dtype is None and row in LIKE_FUNCTIONS else Map(row, dtype)
