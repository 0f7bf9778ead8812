"""The passes of `Graph.optimise`, in order."""

from collections.abc import Callable

from tenprim.graph import declutter
from tenprim.graph.buffers import reuse_dead_buffers
from tenprim.graph.dataflow import Dataflow
from tenprim.graph.epilogues import absorb_epilogues
from tenprim.graph.regions import fuse_regions


def choose_forms(graph: Dataflow) -> None:
    graph.rewrite(lambda node: node.op.codegen(graph, node))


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
