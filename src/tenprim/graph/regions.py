"""Joining elementwise nodes, and a reduction after them, into regions that run in one pass."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tenprim._ops.fused.listing import Assembler
from tenprim._ops.fused.program import ARRAY_LIMIT, INPUT_LIMIT, Program
from tenprim._ops.rows import Fusion
from tenprim.graph.calls import Call, has_part
from tenprim.graph.dataflow import Dataflow
from tenprim.graph.nodes import Node, Planned
from tenprim.graph.pointwise import Pointwise, code_of
from tenprim.traits.tensor import Tensor

# A node that several regions use is computed in each, if all that leads to it is cheap. Far more is
# worth repeating where broadcasting has made the node large. Work is in additions per element.
CHEAP, WORTH_REPEATING, LARGE_BYTES, MOST_REPEATS = 3, 200, 8 << 20, 8
NAMES_SHOWN = 24


class Region(Planned):
    def __init__(self, name: str, flops: float, raises: bool, program: Program) -> None:
        super().__init__(name, flops, raises)
        self.program = program

    def eval(self, *inputs: Any) -> Tensor:
        return self.program(*inputs)


class ReducedRegion(Planned):
    def __init__(self, name: str, flops: float, raises: bool, program: Program, call: Call) -> None:
        super().__init__(name, flops, raises)
        self.source, self.call = program, call

    def eval(self, *inputs: Any) -> Tensor:
        return np.asarray(self.source.feed(self.call.eval, inputs))


class Draft:
    """A region that grows from its last node toward its inputs."""

    def __init__(self, root: Node) -> None:
        self.root = root
        self.members: list[Node] = []  # last first
        self.arrays: dict[Node, None] = {}
        self.values: dict[Node, None] = {}

    def has_room_for(self, node: Node) -> bool:
        arrays = len(self.arrays) + len(node.inputs) - 1
        last, facts = self.root.op, [x.fact for x in self.root.inputs]
        if isinstance(last, Call) and node.op.may_raise(node) and last.says("stops_early", facts):
            return False  # it could miss a zero divisor
        return arrays <= ARRAY_LIMIT and arrays + len(self.values) <= INPUT_LIMIT

    def take(self, node: Node) -> None:
        self.members.append(node)
        self.arrays.pop(node, None)
        self.values.pop(node, None)
        for source in node.inputs:
            (self.values if source.fact.size == 1 else self.arrays)[source] = None

    def build(self) -> tuple[Planned, tuple[Node, ...]]:
        inputs, members, root = (*self.arrays, *self.values), self.members[::-1], self.root
        assembler = Assembler(
            *[[code_of(x.fact) for x in part] for part in (self.arrays, self.values)]
        )
        values = dict(zip(inputs, assembler.inputs, strict=True))
        for node in members:
            assert isinstance(node.op, Pointwise)
            values[node] = node.op.assemble(assembler, [values[x] for x in node.inputs])
        last, flops = members[-1], sum(node.op.flops(node) for node in members)
        listing = assembler.finish(values[last])
        program = Program(listing, last.fact.shape, flops / max(last.fact.size, 1))
        name, raises = f"region [{_listed(members)}]", bool(listing.refusals)
        if isinstance(root.op, Call):
            name, flops = f"{root.op.name()} of {name}", flops + root.op.flops(root)
            return ReducedRegion(name, flops, raises, program, root.op), inputs
        return Region(name, flops, raises, program), inputs


def _listed(members: Sequence[Node]) -> str:
    names = [node.op.name() for node in members[:NAMES_SHOWN]]
    more = [f"and {len(members) - NAMES_SHOWN} more"] * (len(members) > NAMES_SHOWN)
    return ", ".join(names + more)


def _worth_repeating(nodes: Sequence[Node]) -> set[Node]:
    work: dict[Node, float] = {}
    widest: dict[Node, int] = {}  # of the arrays that a node is computed from
    for node in nodes:
        if isinstance(node.op, Pointwise):
            size = node.fact.size
            inner = {x for x in node.inputs if x in work and x.fact.size == size}
            work[node] = node.op.flops(node) / max(size, 1) + sum(work[x] for x in inner)
            widest[node] = max(widest[x] if x in inner else x.fact.size for x in node.inputs)
    return {
        node
        for node, own in work.items()
        if own <= CHEAP
        or (
            own <= WORTH_REPEATING
            and node.fact.nbytes >= LARGE_BYTES
            and 4 * widest[node] <= node.fact.size
        )
    }


def fuse_regions(graph: Dataflow) -> None:
    users, outputs, repeatable = graph.users(), set(graph.outputs), _worth_repeating(graph.nodes)
    drafts: dict[Node, Draft] = {}
    homes: dict[Node, list[Draft]] = {}  # the regions that compute a node
    for node in reversed(graph.nodes):
        if has_part(node, Fusion.REDUCTION) and len(node.inputs) == 1:
            drafts[node] = Draft(node)
            homes[node] = [drafts[node]]
        if not isinstance(node.op, Pointwise):
            continue
        inside = node not in outputs and all(
            user in homes and (isinstance(user.op, Call) or user.fact.size == node.fact.size)
            for user in users[node]
        )
        own = list(dict.fromkeys(d for user in users[node] for d in homes[user])) if inside else []
        most = MOST_REPEATS if node in repeatable else 1
        if not 0 < len(own) <= most or not all(draft.has_room_for(node) for draft in own):
            own = [drafts.setdefault(node, Draft(node))]
        homes[node] = own
        for draft in own:
            draft.take(node)

    built = {root: draft.build() for root, draft in drafts.items() if draft.members}
    for root, (op, inputs) in built.items():
        root.op, root.inputs = op, inputs
    graph.nodes = [node for node in graph.nodes if node in drafts or node not in homes]
