"""fuse: a function is recorded once, on whole arrays' outlines, and its steps run on each chunk."""

from functools import partial, wraps
from typing import Any

from dask.array import Array

from tenprim._fuse import fusing
from tenprim._runtime.recording import find_recorder
from tenprim.dask._arrays import lazy, outline, refuse_options
from tenprim.dask._elementwise import map_broadcast
from tenprim.dask._tasks import Function
from tenprim.errors import UnsupportedError
from tenprim.graph import BinMiniOp, Graph, Node
from tenprim.graph.pointwise import Pointwise
from tenprim.traits.operators import Op
from tenprim.traits.tensor import Tensor

__all__ = ["fuse"]

# An operator with the places of its inputs among the steps, a single value, or None for a chunk.
Step = tuple[Op, tuple[int, ...]] | Tensor | None


def _replay(steps: tuple[Step, ...], *chunks: Tensor) -> Tensor:
    graph, waiting = Graph(), iter(chunks)
    for step in steps:
        if step is None:
            chunk = next(waiting)
            graph.source(chunk.dtype, chunk.shape)
        elif isinstance(step, tuple):
            graph.add(step[0], *[graph.nodes[place] for place in step[1]])
        else:
            graph.constant(step)
    graph.outputs = graph.nodes[-1:]
    return graph.optimise().run(*chunks)[0]


def _steps_of(graph: Graph, given: dict[Node, Any]) -> tuple[tuple[Step, ...], list[Any]]:
    """The steps that lead to the result, and the arrays whose chunks they take."""
    needed = set(graph.outputs)
    for node in reversed(graph.nodes):
        if node in needed:
            needed.update(node.inputs)
    places = {node: i for i, node in enumerate(filter(needed.__contains__, graph.nodes))}
    steps: list[Step] = []
    arrays = []
    for node in places:
        value: Any = given.get(node, node.fact.value)
        if isinstance(node.op, Pointwise | BinMiniOp):
            steps.append((node.op, tuple(places[x] for x in node.inputs)))
        elif node.inputs:
            raise UnsupportedError(
                f"fuse: {node.op.name()} is not elementwise, so it cannot run a chunk at a time; "
                "call tenprim.dask's own outside the fused function"
            )
        elif isinstance(value, Array) or value.ndim:
            steps.append(None)
            arrays.append(value)
        else:
            steps.append(value.copy())
    return tuple(steps), arrays


def fuse(function: Function) -> Function:
    """As `tp.fuse`, for an elementwise function that has one result."""
    fused = fusing.fuse(function)

    @wraps(function)
    def on_chunks(*arguments: Any, **keywords: Any) -> Any:
        if find_recorder([*arguments, *keywords.values()]) is not None:
            return fused(*arguments, **keywords)
        refuse_options("fuse", out=keywords.pop("out", None))
        chunked: dict[int, Array] = {}

        def outlined(name: object, value: Any) -> Any:
            if not isinstance(value, Array):
                return value
            x = lazy(value, "fuse", f"argument {name}")
            stand_in = outline(x)
            chunked[id(stand_in)] = x
            return stand_in

        arguments = tuple(outlined(*pair) for pair in enumerate(arguments))
        keywords = {name: outlined(name, value) for name, value in keywords.items()}
        graph, sources, single = fusing.trace(fused, arguments, keywords)
        if not single:
            raise UnsupportedError("fuse: expected one result, which is made from the arguments")
        given = {node: chunked.get(id(x), x) for node, x in sources.items()}
        steps, arrays = _steps_of(graph, given)
        named = {f"array {place}": x for place, x in enumerate(arrays)}
        return map_broadcast("fuse", partial(_replay, steps), named)

    return on_chunks
