"""What a pass sees of a graph: its nodes, and a way to rewrite them."""

from collections.abc import Callable, Sequence

from tenprim._kernels.dtypes import ALL
from tenprim._runtime.arguments import as_shape
from tenprim._runtime.arrays import dtype_code
from tenprim.errors import BackendError, ValidationError
from tenprim.graph.nodes import Builder, Given, ModelPatch, Node
from tenprim.traits.operators import TypedFact
from tenprim.traits.tensor import DTypeLike

MOST_REWRITES = 1000  # of one node and all that replaces it


class Dataflow(Builder):
    """Nodes between inputs and outputs."""

    def __init__(self) -> None:
        super().__init__()
        self.inputs: list[Node] = []
        self.outputs: Sequence[Node] = []
        self.rewrites: list[str] = []

    def source(self, dtype: DTypeLike, shape: Sequence[int]) -> Node:
        """A node for the next argument of `run`."""
        lengths = as_shape(shape, "source", "shape")
        fact = TypedFact(ALL[dtype_code(dtype, "source")], lengths)  # type: ignore[arg-type]
        self.inputs.append(self.keep(Node(Given("argument"), (), fact)))
        return self.inputs[-1]

    def users(self) -> dict[Node, list[Node]]:
        """The nodes that take each node as an input, once for each time that they do."""
        users: dict[Node, list[Node]] = {}
        for node in self.nodes:
            for source in node.inputs:
                if source not in users:
                    raise ValidationError(
                        f"graph: {node} takes {source}, which is from another graph"
                    )
                users[source].append(node)
            users[node] = []
        for node in self.outputs:
            if not isinstance(node, Node) or node not in users:
                raise ValidationError(f"graph: the output {node!r} is not one of its nodes")
        return users

    def rewrite(self, rule: Callable[[Node], ModelPatch | None]) -> None:
        """Offer each node in turn to a rule, and then the nodes of any patch that it returns."""
        kept: dict[Node, None] = {}
        replaced: dict[Node, Node] = {}

        def current(node: Node) -> Node:
            while node in replaced:
                node = replaced[node]
            return node

        for first in self.nodes:
            waiting, patches = [first], 0
            while waiting:
                node = waiting.pop()
                node.inputs = tuple(map(current, node.inputs))
                patch = rule(node)
                if patch is None:
                    kept[node] = None
                    continue
                patches += 1
                new = _checked(patch, node, kept, patches)
                replaced[node] = new
                waiting += reversed(patch.nodes)
                if patch.reason:
                    self.rewrites.append(patch.reason)
        self.nodes, self.outputs = list(kept), list(map(current, self.outputs))


def _checked(patch: ModelPatch, node: Node, earlier: dict[Node, None], count: int) -> Node:
    if not isinstance(patch, ModelPatch) or patch.old is not node or patch.new is None:
        raise BackendError(
            f"{node}: a rule gave {patch!r}; expected a patch that replaces that node"
        )
    own = set(patch.nodes)
    for used in (patch.new, *[source for new in patch.nodes for source in new.inputs]):
        if used not in own and used not in earlier:
            raise BackendError(
                f"{node}: the patch {patch.reason!r} uses {used}, which is not before it"
            )
    if count > MOST_REWRITES:
        raise BackendError(f"{node}: rules such as {patch.reason!r} replace it without end")
    return patch.new
