"""The passes of `Graph.optimise`. The first ones simplify a graph, whatever it will run on."""

import inspect
from collections.abc import Callable, Hashable
from typing import Any

from tenprim._ops.rows import Fusion
from tenprim.errors import TenprimError
from tenprim.graph.calls import View, has_part
from tenprim.graph.dataflow import Dataflow
from tenprim.graph.epilogues import absorb_epilogues
from tenprim.graph.nodes import CONSTANT, Facts, ModelPatch, Node
from tenprim.graph.pointwise import Map
from tenprim.graph.regions import Region, fuse_regions
from tenprim.traits.operators import BinMiniOp, Op, TypedFact, Validation

SMALL = 4096  # elements; a larger result is folded only if it is not much larger than its inputs


def fold_constants(graph: Dataflow) -> None:
    def rule(node: Node) -> ModelPatch | None:
        values = [x.fact.value for x in node.inputs if x.fact.value is not None]
        if (
            not values
            or len(values) < len(node.inputs)
            or node.op.validation() is Validation.RANDOM
        ):
            return None
        if node.fact.size > max(SMALL, 4 * sum(value.size for value in values)):
            return None
        try:
            value: Any = node.op.eval(*values)
        except TenprimError:
            return None  # it will raise when it runs
        if isinstance(node.fact, Facts):  # each Pick then becomes a constant
            node.fact = Facts(tuple(TypedFact(x.dtype, x.shape, x) for x in value))
            return None
        if isinstance(node.op, View):  # is free, and a plan that held it would keep its base alive
            node.fact = TypedFact(node.fact.dtype, node.fact.shape, value)
            return None
        patch = ModelPatch(f"{node.op.name()} of constants is folded")
        return patch.replace(node, patch.constant(value))

    graph.rewrite(rule)


def apply_own_rules(graph: Dataflow) -> None:
    graph.rewrite(lambda node: node.op.declutter(graph, node))


def _identity(op: Op) -> Hashable:
    try:
        hash(op)
    except TypeError:
        return id(op)
    return op


def share_subexpressions(graph: Dataflow) -> None:
    seen: dict[Hashable, Node] = {}

    def rule(node: Node) -> ModelPatch | None:
        op, value = node.op, node.fact.value
        key: Hashable = (_identity(op), node.inputs)
        if op is CONSTANT and value is not None and value.size == 1:
            key = node.fact, value.tobytes()
        elif not node.inputs or op.validation() is Validation.RANDOM:
            return None
        first = seen.setdefault(key, node)
        if first is node:
            return None
        return ModelPatch(f"a repeated {op.name()} is shared" if node.inputs else "").replace(
            node, first
        )

    graph.rewrite(rule)


def drop_dead_nodes(graph: Dataflow) -> None:
    needed = {*graph.inputs, *graph.outputs}
    for node in reversed(graph.nodes):
        if node in needed or node.op.may_raise(node):
            needed.update(node.inputs, [node])
        elif node.inputs:
            graph.rewrites.append(f"an unused {node.op.name()} is dropped")
    graph.nodes = [node for node in graph.nodes if node in needed]


def _as_row(node: Node) -> ModelPatch | None:
    """An operator that names a BinOp joins regions and epilogues as that one."""
    binop = node.op.as_linalg_binop() if isinstance(node.op, BinMiniOp) else None
    if binop is None or any(x.fact.dtype != node.fact.dtype for x in node.inputs):
        return None
    patch = ModelPatch("")
    row = patch.add(Map(binop.value), *node.inputs) if node.fact.dtype.char in "fd" else None
    return patch.replace(node, row) if row and row.fact == node.fact else None


def choose_forms(graph: Dataflow) -> None:
    graph.rewrite(lambda node: node.op.codegen(graph, node) or _as_row(node))


def _may_overwrite(node: Node) -> tuple[Node, ...]:
    if isinstance(node.op, Region):
        return () if node.op.reduces else node.inputs
    if isinstance(node.op, BinMiniOp):
        return node.inputs if "donate" in inspect.signature(node.op.eval).parameters else ()
    return node.inputs[:1] if has_part(node, Fusion.NORM) else ()


def reuse_dead_buffers(graph: Dataflow) -> None:
    """Let a step write over an intermediate that nothing needs afterwards.

    A view may outlive its base, so the plan also checks that it holds the only reference.
    """
    users, outputs = graph.users(), set(graph.outputs)
    for node in graph.nodes:
        first = node.fact.parts[0] if isinstance(node.fact, Facts) else node.fact
        for source in _may_overwrite(node):
            dead = users[source][-1] is node and source not in outputs
            if dead and source.inputs and source.fact == first and first.size > 1:
                node.donor = source
                break


PASSES: tuple[tuple[str, Callable[[Dataflow], None]], ...] = (
    ("declutter: constants", fold_constants),
    ("declutter: operators' rules", apply_own_rules),
    ("declutter: constants that rules made", fold_constants),
    ("declutter: shared subexpressions", share_subexpressions),
    ("declutter: dead nodes", drop_dead_nodes),
    ("codegen: operators' forms", choose_forms),
    ("codegen: regions", fuse_regions),
    ("codegen: epilogues", absorb_epilogues),
    ("codegen: dead buffers", reuse_dead_buffers),
)
