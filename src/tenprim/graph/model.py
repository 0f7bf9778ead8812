"""The graph."""

from typing import Any

from tenprim._runtime.arrays import as_array
from tenprim.errors import ValidationError
from tenprim.graph.dataflow import Dataflow
from tenprim.graph.execution import Plan
from tenprim.graph.explain import describe
from tenprim.graph.nodes import Node
from tenprim.graph.pipeline import PASSES
from tenprim.traits.tensor import Tensor


class Graph(Dataflow):
    """Add sources and operators, set `outputs`, and then `optimise` or `run`."""

    _planned: tuple[tuple[Node, ...], Plan] | None = None

    def optimise(self) -> "Graph":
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
        return describe(self)
