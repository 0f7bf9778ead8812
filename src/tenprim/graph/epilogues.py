"""The pass that moves a region into the product or convolution before it."""

from typing import Any

import numpy as np

from tenprim._ops.fused.epilogue import REGISTER_LIMIT, Epilogue
from tenprim.graph.calls import Call
from tenprim.graph.dataflow import Dataflow
from tenprim.graph.nodes import Planned
from tenprim.graph.regions import Region, takes_epilogue
from tenprim.traits.tensor import Tensor


class Finished(Planned):
    """Its inputs are the call's, and then the region's, less the call's result."""

    def __init__(self, call: Call, own: int, region: Region, place: int, flops: float) -> None:
        super().__init__(f"{call.name()} with epilogue {region.steps}", flops)
        self.call, self.function, self.own = call, call.row.with_epilogue, own
        self.epilogue, self.place = region.program, own + place

    def eval(self, *inputs: Any) -> Tensor:
        operands = [*inputs[self.own : self.place], None, *inputs[self.place :]]
        epilogue = Epilogue(self.epilogue, operands)
        return np.asarray(self.call.run(inputs[: self.own], self.function, epilogue=epilogue))


def absorb_epilogues(graph: Dataflow) -> None:
    users, absorbed, outputs = graph.users(), set(), set(graph.outputs)
    for node in graph.nodes:
        region = node.op
        if not isinstance(region, Region) or region.reduces or region.may_raise(node):
            continue
        if region.program.listing.registers > REGISTER_LIMIT:
            continue
        for source in node.inputs:
            alone = users[source] == [node] and source not in outputs
            if alone and source.fact == node.fact and takes_epilogue(source):
                call, flops = source.op, source.op.flops(source) + region.flops(node)
                assert isinstance(call, Call)
                graph.rewrites.append(f"a region moves into the epilogue of {call.name()}")
                node.op = Finished(
                    call, len(source.inputs), region, node.inputs.index(source), flops
                )
                node.inputs = (*source.inputs, *[x for x in node.inputs if x is not source])
                absorbed.add(source)
                break
    graph.nodes = [node for node in graph.nodes if node not in absorbed]
