"""A graph as text."""

from collections import Counter

from tenprim.graph.calls import View
from tenprim.graph.dataflow import Dataflow
from tenprim.graph.nodes import Given, Pick

COPY = "copy of a captured array"


def describe(graph: Dataflow) -> str:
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
