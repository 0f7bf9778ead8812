"""Passes that simplify a graph, whatever it will run on."""

from collections.abc import Hashable
from typing import Any

from tenprim.errors import TenprimError
from tenprim.graph.calls import View
from tenprim.graph.dataflow import Dataflow
from tenprim.graph.nodes import CONSTANT, Facts, ModelPatch, Node
from tenprim.traits.operators import Op, TypedFact, Validation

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
