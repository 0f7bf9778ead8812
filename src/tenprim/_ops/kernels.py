"""The door to the compiled kernels of the active instruction set. Modules load on first use."""

from typing import Any

from tenprim._kernels import conversions
from tenprim._kernels.dtypes import ALL, item_size
from tenprim._kernels.operation import Kernel
from tenprim._runtime import isa
from tenprim._runtime.loading import load

VECTOR_BYTES = isa.VECTOR_BYTES[isa.ACTIVE]


def module(family: str) -> Any:
    return load(f"tenprim._kernels.{family}_{isa.ACTIVE}")


def address(family: str, name: str) -> int:
    return int(module(family).ADDRESSES[name])


def conversion_steps(source: int, via: int, target: int, rescale: str) -> list[tuple[int, int]]:
    """The address and output size of each kernel that takes one storage code to another."""
    first, middle, last = (ALL[code % len(ALL)] for code in (source, via, target))
    steps: list[Kernel] = []
    if source >= len(ALL):
        steps.append(conversions.byte_swap(first))
    steps += conversions.cast(first, middle) + conversions.cast(middle, last)
    if target >= len(ALL):
        steps.append(conversions.byte_swap(last))
    if rescale:
        steps.append(conversions.rescale(rescale, last))
    return [
        (
            address("movement" if step.formula.startswith("half.") else "casts", step.name),
            item_size(step.output),
        )
        for step in steps
    ]
