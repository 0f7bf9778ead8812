"""The operators that a fused region is made of: rows of the elementwise table, and casts."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from tenprim._kernels.dtypes import ALL
from tenprim._kernels.table import OPERATIONS
from tenprim._ops.fused.listing import Assembler, Value, resolve
from tenprim._ops.map.dispatch import Elementwise, apply
from tenprim._ops.map.forms import astype
from tenprim._ops.map.promotion import Resolution
from tenprim._runtime.arrays import dtype_code
from tenprim.errors import ValidationError
from tenprim.graph.nodes import ModelPatch, Node
from tenprim.graph.rules import simplify
from tenprim.traits.operators import Op, TypedFact, broadcast_shape, require_inputs
from tenprim.traits.tensor import Tensor

operation = cache(Elementwise)


def code_of(fact: TypedFact) -> int:
    return dtype_code(fact.dtype, "graph")


class Pointwise(Op):
    @abstractmethod
    def assemble(self, assembler: Assembler, inputs: Sequence[Value]) -> Value:
        """Add the operator's kernel calls to a region."""


@dataclass(frozen=True)
class Map(Pointwise):
    """An elementwise function, by name. `cost` is the work on an element, in additions."""

    row: str
    dtype: Any = None
    cost: float | None = None

    def __post_init__(self) -> None:
        if self.row not in OPERATIONS:
            raise ValidationError(f"Map: {self.row!r} is not the name of an elementwise function")
        if self.dtype is not None:
            object.__setattr__(self, "dtype", ALL[dtype_code(self.dtype, self.row)])

    def name(self) -> str:
        return self.row

    @property
    def _requested(self) -> int:
        return -1 if self.dtype is None else ALL.index(self.dtype)

    def loop(self, inputs: Sequence[TypedFact]) -> Resolution:
        return resolve(self.row, tuple(map(code_of, inputs)), self._requested)

    def output_fact(self, *inputs: TypedFact) -> TypedFact:
        require_inputs(self.row, inputs, len(OPERATIONS[self.row].inputs))
        shape = broadcast_shape(self.row, *[fact.shape for fact in inputs])
        return TypedFact(np.dtype(ALL[self.loop(inputs).dtypes[0]]), shape)

    def eval(self, *inputs: Any) -> Tensor:
        a, b, c, *_ = *inputs, None, None
        return np.asarray(apply(operation(self.row), a, b, c, None, self.dtype))

    def assemble(self, assembler: Assembler, inputs: Sequence[Value]) -> Value:
        return assembler.apply(self.row, inputs, self._requested)

    def flops(self, node: Node) -> float:
        return node.fact.size * (OPERATIONS[self.row].cost if self.cost is None else self.cost)

    def may_raise(self, node: Node) -> bool:
        return bool(self.loop([x.fact for x in node.inputs]).guard)

    def declutter(self, model: Any, node: Node) -> ModelPatch | None:
        return simplify(self.row, node, Map) if self.dtype is None else None


@dataclass(frozen=True)
class Cast(Pointwise):
    """As `astype`."""

    dtype: Any

    def __post_init__(self) -> None:
        object.__setattr__(self, "dtype", ALL[dtype_code(self.dtype, "astype")])

    def name(self) -> str:
        return f"astype({self.dtype})"

    def output_fact(self, *inputs: TypedFact) -> TypedFact:
        require_inputs("astype", inputs, 1)
        return TypedFact(self.dtype, inputs[0].shape)

    def eval(self, *inputs: Any) -> Tensor:
        return np.asarray(astype(inputs[0], self.dtype))

    def assemble(self, assembler: Assembler, inputs: Sequence[Value]) -> Value:
        return assembler.cast(inputs[0], ALL.index(self.dtype), ALL.index(self.dtype))

    def flops(self, node: Node) -> float:
        return node.fact.size

    def declutter(self, model: Any, node: Node) -> ModelPatch | None:
        if node.inputs[0].fact != node.fact:
            return None
        return ModelPatch("a cast to the same dtype").replace(node, node.inputs[0])
