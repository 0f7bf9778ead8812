"""Operators that call one of tenprim's functions, or take a view."""

import copy
import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from enum import Enum
from typing import Any

import numpy as np

from tenprim._ops.contract.matmul import linear, matmul
from tenprim._ops.einsum.function import einsum
from tenprim._ops.einsum.plans import EinsumPlan
from tenprim._ops.reduce import dispatch, norms
from tenprim._ops.reduce import functions as reductions
from tenprim._ops.window.convolution import conv1d, conv2d, conv3d
from tenprim._runtime.recording import INQUIRY, Answer
from tenprim.errors import UnsupportedError, ValidationError
from tenprim.graph.keys import frozen
from tenprim.graph.nodes import Node
from tenprim.traits.operators import Op, TypedFact
from tenprim.traits.tensor import Tensor

PRODUCTS, CONVOLUTIONS = (matmul, linear), (conv1d, conv2d, conv3d)
REDUCTIONS = (dispatch.reduce, *[getattr(reductions, name) for name in reductions.__all__])
NORMS = tuple(getattr(norms, name) for name in norms.__all__)
FALLIBLE = ("take", "take_along_axis", "scatter", "updated", "inv", "solve")


class Slot(Enum):
    """Marks where a node's next input goes among a function's arguments."""

    ARRAY = "an array"
    NUMBER = "a Python number"


INPUT = Slot.ARRAY


def _is_slots(template: Any) -> bool:
    return type(template) is list and bool(template) and template[0] is INPUT


def _filled(template: Any, inputs: Iterator[Any]) -> Any:
    if type(template) is Slot:
        return next(inputs) if template is INPUT else next(inputs).item()
    if _is_slots(template):
        return [next(inputs) for _ in template]
    return template


class Call(Op):
    """One of tenprim's functions that takes `out`, with its other arguments.

    INPUT marks where each input goes, and a list of them stands for a list of arrays. With no mark,
    the inputs are the first arguments.
    """

    def __init__(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> None:
        self.function = function
        # A caller may change a list or an array later.
        self.arguments = [_own(value) for value in arguments]
        self.keywords = {name: _own(value) for name, value in keywords.items()}
        values = [*self.arguments, *self.keywords.values()]
        self.slots = sum(len(v) if _is_slots(v) else type(v) is Slot for v in values)
        self._leading = sum(value is INPUT for value in self.arguments[: self.slots]) == self.slots
        self._key: Hashable = (type(self), function, frozen(values), tuple(keywords))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Call) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def name(self) -> str:
        return str(
            self.arguments[0].name if self.function is dispatch.reduce else self.function.__name__
        )

    def run(self, inputs: Sequence[Any], **extra: Any) -> Any:
        if self._leading:
            return self.function(*inputs, *self.arguments[self.slots :], **self.keywords, **extra)
        rest = iter(inputs)
        arguments = [_filled(value, rest) for value in self.arguments]
        for name, value in self.keywords.items():
            extra[name] = _filled(value, rest)
        return self.function(*arguments, **extra)

    def stand_ins(self, facts: Sequence[TypedFact]) -> list[Tensor]:
        if self.slots and len(facts) != self.slots:
            raise ValidationError(
                f"{self.name()}: there are {len(facts)} inputs; expected {self.slots}"
            )
        return [np.broadcast_to(np.zeros((), fact.dtype), fact.shape) for fact in facts]

    def output_fact(self, *inputs: TypedFact) -> TypedFact:
        try:
            self.run(self.stand_ins(inputs), out=INQUIRY)
        except Answer as answer:
            shape, dtype = answer.args
            return TypedFact(dtype, shape)
        raise UnsupportedError(f"Call: {self.name()} is not a function of tenprim's; subclass Op")

    def eval(self, *inputs: Any) -> Tensor:
        return np.asarray(self.run(inputs, out=None))

    def may_raise(self, node: Node) -> bool:
        picks_cells = self.keywords.get("subset") is not None
        return self.name() in FALLIBLE or picks_cells or self.keywords.get("algebra") is not None

    def flops(self, node: Node) -> float:
        shapes = [x.fact.shape for x in node.inputs]
        if self.function in PRODUCTS:
            return 2 * node.fact.size * shapes[0][-1]
        if self.function in CONVOLUTIONS and len(shapes) > 1:
            return 2 * node.fact.size * math.prod(shapes[1][1:])
        if self.function is einsum and self.arguments[1:] == [INPUT] * (len(self.arguments) - 1):
            return EinsumPlan(self.arguments[0], shapes[: len(self.arguments) - 1 or None]).flops
        return math.prod(shapes[0]) * (self.function in REDUCTIONS + NORMS)


class View(Call):
    """A function of one array, such as `np.transpose`, that only rearranges it."""

    def output_fact(self, *inputs: TypedFact) -> TypedFact:
        view = self.eval(*self.stand_ins(inputs))
        return TypedFact(view.dtype, view.shape)

    def eval(self, *inputs: Any) -> Tensor:
        return np.asarray(self.run(inputs))


def _own(value: Any) -> Any:
    return copy.deepcopy(value) if isinstance(value, list | tuple | np.ndarray) else value
