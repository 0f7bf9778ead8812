from typing import Any

from tenprim.graph.dataflow import Dataflow
from tenprim.traits.tensor import Tensor

class Plan:
    def __init__(self, graph: Dataflow, any_size: bool = ...) -> None: ...
    def run(self, inputs: list[Any], out: Tensor | None = ...) -> list[Tensor]: ...
