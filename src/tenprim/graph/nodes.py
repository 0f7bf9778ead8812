"""Nodes, and the patches that replace them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tenprim._ops.map import forms, functions
from tenprim._runtime.arrays import dtype_code
from tenprim.errors import ArgumentTypeError, BackendError, ValidationError
from tenprim.traits.operators import Op, TypedFact
from tenprim.traits.tensor import Tensor

MOST_NODES = 100_000


@dataclass(eq=False, repr=False, slots=True)
class Node:
    op: Op
    inputs: tuple[Node, ...]
    fact: TypedFact
    donor: Node | None = None  # an input that the result may overwrite

    def __repr__(self) -> str:
        return f"<Node {self.op.name()}: {self.fact}>"


@dataclass(frozen=True, eq=False)
class Given(Op):
    """A value that is not computed: an input of the graph, or a constant."""

    origin: str
    power_of_two: bool = False  # one number, whose reciprocal is exact

    def name(self) -> str:
        return self.origin

    def output_fact(self, *inputs: TypedFact) -> TypedFact:
        raise BackendError("a given value has no inputs to take its fact from")

    def eval(self, *inputs: Any) -> Tensor:
        raise BackendError("a given value is not computed")


CONSTANT = Given("constant")


class Facts(TypedFact):
    """Of a node that has several results. Only a Pick takes such a node as an input."""

    def __init__(self, parts: tuple[TypedFact, ...]) -> None:
        super().__init__(np.dtype(object), (sum(part.size for part in parts),))
        self.parts = parts

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in self.parts)

    def __str__(self) -> str:
        return f"({', '.join(map(str, self.parts))})"

    def grouped(self, items: Iterable[Any]) -> Any:
        """One item for each part, in a named tuple if the parts came in one."""
        return getattr(self.parts, "_make", tuple)(items)


@dataclass(frozen=True)
class Pick(Op):
    """One of a node's several results."""

    place: int

    def name(self) -> str:
        return f"result {self.place}"

    def output_fact(self, *inputs: Any) -> Any:
        return inputs[0].parts[self.place]

    def eval(self, *inputs: Any) -> Any:
        return inputs[0][self.place]

    def declutter(self, model: Any, node: Node) -> ModelPatch | None:
        value, patch = self.output_fact(node.inputs[0].fact).value, ModelPatch("")
        return None if value is None else patch.replace(node, patch.constant(value))


def checked_fact(op: Op, fact: Any) -> TypedFact:
    """What `output_fact` gave, as a node keeps it."""
    if isinstance(fact, tuple) and all(isinstance(part, TypedFact) for part in fact):
        return Facts(Facts(fact).grouped([checked_fact(op, part) for part in fact]))
    if not isinstance(fact, TypedFact):
        raise ArgumentTypeError(f"{op.name()}: output_fact gave {fact!r}; expected a TypedFact")
    dtype_code(fact.dtype, op.name())
    return TypedFact(fact.dtype, fact.shape)


class Builder:
    """Holds nodes in an order in which they can be computed."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []

    def keep(self, node: Node) -> Node:
        if len(self.nodes) >= MOST_NODES:
            raise ValidationError(f"graph: there are over {MOST_NODES:,} nodes, which is the limit")
        self.nodes.append(node)
        return node

    def constant(self, value: Any) -> Node:
        """A node for the value that an array has now."""
        array = forms.constant(value)
        return self.keep(Node(CONSTANT, (), TypedFact(array.dtype, array.shape, array)))

    def add(self, op: Op, *inputs: Any) -> Any:
        """A node for an operator's result, or a tuple of them if it has several.

        An input that is not a node becomes a constant. A Python number takes on the precision of
        the nodes beside it, as in NumPy.
        """
        if not isinstance(op, Op):
            raise ArgumentTypeError(f"add: op is {op!r}; expected an instance of Op")
        nodes = tuple([x if isinstance(x, Node) else self._operand(x, inputs) for x in inputs])
        fact = checked_fact(op, op.output_fact(*[node.fact for node in nodes]))
        node = self.keep(Node(op, nodes, fact))
        if isinstance(fact, Facts):
            return fact.grouped([self.add(Pick(i), node) for i in range(len(fact.parts))])
        return node

    def _operand(self, value: Any, beside: tuple[Any, ...]) -> Node:
        if type(value) in (int, float, complex):
            dtypes = [x.fact.dtype for x in beside if isinstance(x, Node)]
            value = functions.where(True, value, np.zeros((), np.result_type(bool, *dtypes)))
        return self.constant(value)


class ModelPatch(Builder):
    """New nodes that stand in for the one that a rule was asked about. They may use its inputs."""

    def __init__(self, reason: str) -> None:
        super().__init__()
        self.reason = reason
        self.old: Node | None = None
        self.new: Node | None = None

    def replace(self, old: Node, new: Node) -> ModelPatch:
        if old.fact != new.fact:
            raise ValidationError(
                f"replace: the new node is {new.fact}; expected {old.fact}, as the old one is"
            )
        self.old, self.new = old, new
        return self


class Planned(Op):
    """An operator that a pass has made for one node, out of others."""

    def __init__(self, name: str, flops: float, raises: bool = False) -> None:
        self._name, self._flops, self._raises = name, flops, raises

    def name(self) -> str:
        return self._name

    def output_fact(self, *inputs: TypedFact) -> TypedFact:
        raise BackendError(f"{self._name} belongs to one node of an optimised graph")

    def flops(self, node: Node) -> float:
        return self._flops

    def may_raise(self, node: Node) -> bool:
        return self._raises
