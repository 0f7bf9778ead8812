"""Operators that call one of tenprim's functions, or take a view."""

import copy
from collections.abc import Callable, Hashable, Iterator, Sequence
from enum import Enum
from typing import Any

import numpy as np

from tenprim._ops.map.forms import astype
from tenprim._ops.rows import ROWS, Fusion, Row
from tenprim.errors import UnsupportedError
from tenprim.graph.keys import frozen
from tenprim.graph.nodes import Node
from tenprim.traits.operators import Op, TypedFact, require_inputs
from tenprim.traits.tensor import Tensor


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
    """One of tenprim's functions, with its other arguments. Its row says all the rest.

    INPUT marks where each input goes, and a list of them stands for a list of arrays. With no mark,
    the inputs are the first arguments. A function that updates its target gives an updated copy.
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
        self._said: dict[Hashable, Any] = {}
        self.fusion = ROWS[function].fusion if function in ROWS else Fusion.NONE

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Call) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    @property
    def row(self) -> Row:
        if self.function not in ROWS:
            raise UnsupportedError(
                f"Call: {self.name()} is not a function of tenprim's; subclass Op"
            )
        return ROWS[self.function]

    def name(self) -> str:
        return str(getattr(self.function, "__name__", self.function))

    def run(self, inputs: Sequence[Any], function: Any = None, /, **extra: Any) -> Any:
        """Call the function, or another that takes the same arguments."""
        function = function or self.function
        if self._leading:
            return function(*inputs, *self.arguments[self.slots :], **self.keywords, **extra)
        rest = iter(inputs)
        arguments = [_filled(value, rest) for value in self.arguments]
        for name, value in self.keywords.items():
            extra[name] = _filled(value, rest)
        return function(*arguments, **extra)

    def stand_ins(self, facts: Sequence[TypedFact]) -> list[Tensor]:
        if self.slots:
            require_inputs(self.name(), facts, self.slots)
        return [np.broadcast_to(np.zeros((), fact.dtype), fact.shape) for fact in facts]

    def says(self, field: str, facts: Sequence[TypedFact]) -> Any:
        """What a field of the row says of this call, on inputs with these facts."""
        answer = getattr(self.row, field)
        if not callable(answer):
            return answer
        key = field, *[(fact.dtype, fact.shape) for fact in facts]
        if key not in self._said:
            more = {"result": self.says("infer", facts)} if field == "flops" else {}
            arguments = self.run(self.stand_ins(facts), self.row.bind)
            self._said[key] = self.row.ask(answer, arguments, **more)
        return self._said[key]

    def output_fact(self, *inputs: TypedFact) -> Any:
        if self.row.infer is None:
            raise UnsupportedError(
                f"Call: the shape of what {self.name()} gives is not known ahead"
            )
        return self.says("infer", inputs)

    def eval(self, *inputs: Any) -> Any:
        if self.fusion is not Fusion.UPDATE:
            result = self.run(inputs)
            return result if isinstance(result, tuple | list) else np.asarray(result)
        arguments = self.run(inputs, self.row.bind)
        name, target = next(iter(arguments.items()))
        result = astype(target, target.dtype)
        self.row.call(arguments | {name: result})
        return result

    def may_raise(self, node: Node) -> bool:
        return bool(self.says("raises", [x.fact for x in node.inputs]))

    def flops(self, node: Node) -> float:
        return self.says("flops", [x.fact for x in node.inputs]) or 0


class View(Call):
    """A function of one array, such as `np.transpose`, that only rearranges it."""

    def says(self, field: str, facts: Sequence[TypedFact]) -> None:
        """Its function needs no row: it costs nothing, and no data makes it raise."""

    def output_fact(self, *inputs: TypedFact) -> TypedFact:
        view = self.eval(*self.stand_ins(inputs))
        return TypedFact(view.dtype, view.shape)


def has_part(node: Node, fusion: Fusion) -> bool:
    return isinstance(node.op, Call) and node.op.fusion is fusion


def _own(value: Any) -> Any:
    return copy.deepcopy(value) if isinstance(value, list | tuple | np.ndarray) else value
