"""The pass that lets a step write over an intermediate that nothing needs afterwards."""

import inspect

from tenprim._ops.rows import Fusion
from tenprim.graph.calls import has_part
from tenprim.graph.dataflow import Dataflow
from tenprim.graph.nodes import Facts, Node
from tenprim.graph.regions import Region
from tenprim.traits.operators import BinMiniOp


def _may_overwrite(node: Node) -> tuple[Node, ...]:
    if isinstance(node.op, Region):
        return () if node.op.reduces else node.inputs
    if isinstance(node.op, BinMiniOp):
        return node.inputs if "donate" in inspect.signature(node.op.eval).parameters else ()
    return node.inputs[:1] if has_part(node, Fusion.NORM) else ()


def reuse_dead_buffers(graph: Dataflow) -> None:
    """A view may outlive its base, so the plan also checks that it holds the only reference."""
    users, outputs = graph.users(), set(graph.outputs)
    for node in graph.nodes:
        first = node.fact.parts[0] if isinstance(node.fact, Facts) else node.fact
        for source in _may_overwrite(node):
            dead = users[source][-1] is node and source not in outputs
            if dead and source.inputs and source.fact == first and first.size > 1:
                node.donor = source
                break
