"""The pass that moves bias, activation and residual into the product or convolution before them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tenprim._ops.fused.epilogue import STEP_LIMIT, Epilogue
from tenprim._ops.fused.listing import resolve
from tenprim._ops.rows import Fusion
from tenprim.graph.calls import Call
from tenprim.graph.dataflow import Dataflow
from tenprim.graph.nodes import Node, Planned
from tenprim.graph.pointwise import Map, code_of
from tenprim.traits.operators import BinMiniOp, TypedFact
from tenprim.traits.tensor import Tensor


class Step(NamedTuple):
    row: str
    side: int | None  # of the running result, if there is another operand


class Finished(Planned):
    """Its inputs are the call's, and then the steps' operands."""

    def __init__(self, call: Call, steps: Sequence[Step], fact: TypedFact, flops: float) -> None:
        super().__init__(
            f"{call.name()} with epilogue {', '.join(step.row for step in steps)}", flops
        )
        self.call, self.steps, self.function = call, steps, call.row.with_epilogue
        self.operands = sum(step.side is not None for step in steps)
        self.kernels = tuple(
            (resolve(row, (code_of(fact),) * (1 if side is None else 2), -1).kernel, side)
            for row, side in steps
        )

    def eval(self, *inputs: Any) -> Tensor:
        own = len(inputs) - self.operands
        epilogue = Epilogue(self.kernels, inputs[own:])
        return np.asarray(self.call.run(inputs[:own], self.function, epilogue=epilogue))


def _is_periodic(operand: tuple[int, ...], result: tuple[int, ...]) -> bool:
    """Whether the axes along which an operand varies are neighbours."""
    pairs = zip(operand[::-1], result[::-1], strict=False)
    return "-" not in "".join("+" if own > 1 else "-" for own, full in pairs if full > 1).strip("-")


def _as_step(node: Node, side: int) -> tuple[Step, tuple[Node, ...]] | None:
    op, fact = node.op, node.inputs[side].fact
    if node.fact != fact:
        return None
    if isinstance(op, Map) and len(node.inputs) == 1 and op.dtype is None:
        return Step(op.row, None), ()
    binop = op.as_linalg_binop() if isinstance(op, BinMiniOp) else None
    other = node.inputs[1 - side] if binop else node
    if binop and other.fact.dtype == fact.dtype and _is_periodic(other.fact.shape, fact.shape):
        return Step(binop.value, side), (other,)
    return None


def _chain(node: Node) -> tuple[Call, Sequence[Step]] | None:
    op = node.op
    if isinstance(op, Finished):
        return (op.call, op.steps) if len(op.steps) < STEP_LIMIT else None
    if isinstance(op, Call) and op.fusion is Fusion.CALL and op.row.with_epilogue:
        return (op, ()) if node.fact.dtype.char in "fd" and not op.may_raise(node) else None
    return None


def absorb_epilogues(graph: Dataflow) -> None:
    users, absorbed, outputs = graph.users(), set(), set(graph.outputs)
    for node in graph.nodes:
        for side, source in enumerate(node.inputs):
            chain = _chain(source) if len(users[source]) == 1 and source not in outputs else None
            found = _as_step(node, side) if chain else None
            if chain and found:
                (call, steps), (step, operands) = chain, found
                if step.row == "relu" and steps and steps[-1].row == "add":
                    steps, step = steps[:-1], Step("add_relu", steps[-1].side)
                graph.rewrites.append(f"{node.op.name()} moves into the epilogue of {call.name()}")
                flops = source.op.flops(source) + node.op.flops(node)
                node.op = Finished(call, (*steps, step), node.fact, flops)
                node.inputs = source.inputs + operands
                absorbed.add(source)
                break
    graph.nodes = [node for node in graph.nodes if node not in absorbed]
