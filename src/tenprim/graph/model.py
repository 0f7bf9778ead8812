"""The graph, and its plan as text."""

from collections import Counter
from typing import Any

from tenprim._runtime.arrays import as_array
from tenprim.errors import ValidationError
from tenprim.graph.calls import View
from tenprim.graph.dataflow import Dataflow
from tenprim.graph.execution import Plan
from tenprim.graph.nodes import Given, Node, Pick
from tenprim.graph.passes import PASSES
from tenprim.traits.tensor import Tensor

COPY = "copy of a captured array"


class Graph(Dataflow):
    """Add sources and operators, set `outputs`, and then `optimise` or `run`."""

    _planned: tuple[tuple[Node, ...], Plan] | None = None

    def optimise(self) -> Graph:
        """A new graph with the same results, once every pass of PASSES has run."""
        self.users()
        graph, copies = Graph(), dict[Node, Node]()
        for node in self.nodes:
            copies[node] = graph.keep(
                Node(node.op, tuple([copies[x] for x in node.inputs]), node.fact)
            )
        graph.inputs = [copies[node] for node in self.inputs]
        graph.outputs = [copies[node] for node in self.outputs]
        graph.rewrites = list(self.rewrites)
        for _, run in PASSES:
            run(graph)
        return graph

    def run(self, *arrays: Any) -> list[Tensor]:
        """A fresh array for each output, given an array for each source."""
        if len(arrays) != len(self.inputs):
            raise ValidationError(
                f"run: there are {len(arrays)} arrays; expected {len(self.inputs)}"
            )
        ends, planned = (*self.nodes[-1:], *self.outputs), self._planned
        if planned is None or planned[0] != ends:
            planned = self._planned = ends, Plan(self)
        return planned[1].run([as_array(x, "run", "an array") for x in arrays])

    def explain(self) -> str:
        """The steps with their flops and bytes, and the rewrites that led to them."""
        self.users()
        return _describe(self)


def _describe(graph: Dataflow) -> str:
    names = {node: f"%{place}" for place, node in enumerate(graph.nodes)}
    lines, flops, moved, copied = [], 0.0, 0, 0
    for node in graph.nodes:
        line = f"  {names[node]}: {node.fact} = {node.op.name()}"
        if isinstance(node.op, Given):
            value = node.fact.value
            copied += node.fact.nbytes * (node.op.origin == COPY)
            lines.append(
                line + (f" {value.item()}" if value is not None and value.size == 1 else "")
            )
            continue
        own_flops = node.op.flops(node)
        own_bytes = sum(x.fact.nbytes for x in (node, *node.inputs)) * (
            not isinstance(node.op, View | Pick)
        )
        flops, moved = flops + own_flops, moved + own_bytes
        reuse = f", over {names[node.donor]}" if node.donor else ""
        inputs = ", ".join(names[x] for x in node.inputs)
        lines.append(f"{line} ({inputs}){reuse}; {own_flops:,.0f} flops, {own_bytes:,} bytes")
    rewrites = [
        f"  {reason}" + f" ({n} times)" * (n > 1) for reason, n in Counter(graph.rewrites).items()
    ]
    return "\n".join(
        [
            "steps:",
            *lines,
            f"results: {', '.join(names[node] for node in graph.outputs)}",
            "rewrites:" if rewrites else "rewrites: none",
            *rewrites,
            f"total: {flops:,.0f} flops, {moved:,} bytes read and written, {copied:,} bytes copied",
        ]
    )
