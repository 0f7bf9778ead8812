"""The passes of `Graph.optimise`, in order."""

from collections.abc import Callable

from tenprim.graph import declutter
from tenprim.graph.buffers import reuse_dead_buffers
from tenprim.graph.dataflow import Dataflow
from tenprim.graph.epilogues import absorb_epilogues
from tenprim.graph.nodes import ModelPatch, Node
from tenprim.graph.pointwise import Map
from tenprim.graph.regions import fuse_regions
from tenprim.traits.operators import BinMiniOp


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


PASSES: tuple[tuple[str, Callable[[Dataflow], None]], ...] = (
    ("declutter: constants", declutter.fold_constants),
    ("declutter: operators' rules", declutter.apply_own_rules),
    ("declutter: constants that rules made", declutter.fold_constants),
    ("declutter: shared subexpressions", declutter.share_subexpressions),
    ("declutter: dead nodes", declutter.drop_dead_nodes),
    ("codegen: operators' forms", choose_forms),
    ("codegen: regions", fuse_regions),
    ("codegen: epilogues", absorb_epilogues),
    ("codegen: dead buffers", reuse_dead_buffers),
)
