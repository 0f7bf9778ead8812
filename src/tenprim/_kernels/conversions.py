"""Which kernels take one dtype to another. Routing through a few keeps their count down."""

from collections.abc import Iterator

from .dtypes import ALL, COMPLEX, FLOATS, INTEGERS, UNSIGNED, item_size, real_part, unsigned
from .operation import Kernel, Style

# Written by hand in movement.pyx, as they use an instruction where the target has it.
FROM_HALF = Kernel("half.widen", ("float16",), "float32")
TO_HALF = Kernel("half.narrow", ("float32",), "float16")


def cast(source: str, target: str) -> list[Kernel]:
    """The steps of a cast, in order. There are none if the bits stay as they are."""
    if unsigned(source) == unsigned(target):
        return []
    if source == "float16":
        return [FROM_HALF, *cast("float32", target)]
    if source in COMPLEX:
        if target in COMPLEX:
            return [Kernel("arithmetic.same", (source,), target, "partwise")]
        if target == "bool":
            return [Kernel("logic.complex_nonzero", (source,), target)]
        part = real_part(source)
        return [Kernel("casts.real_part", (source,), part), *cast(part, target)]
    if target in COMPLEX:
        part = real_part(target)
        return [*cast(source, part), Kernel("casts.as_complex", (part,), target)]
    if target == "float16":
        if source == "float64":
            return [Kernel("casts.narrow_to_odd", (source,), "float32"), TO_HALF]
        return [*cast(source, "float32"), TO_HALF]
    if "bool" in (source, target):
        return [Kernel("logic.nonzero", (unsigned(source),), unsigned(target))]
    if source in FLOATS and target in INTEGERS:
        return [Kernel("casts.saturate", (source,), target)]
    if target in INTEGERS and item_size(target) < item_size(source):
        source = unsigned(source)
    return [Kernel("arithmetic.same", (source,), unsigned(target))]


def byte_swap(dtype: str) -> Kernel:
    if dtype in COMPLEX:
        return Kernel("casts.swap_bytes", (dtype,), dtype, "partwise")
    word = UNSIGNED[item_size(dtype).bit_length() - 1]
    return Kernel("casts.swap_bytes", (word,), word)


def rescale(direction: str, dtype: str) -> Kernel:
    """Shrink or grow data whose reduction left the range of its dtype."""
    style: Style = "partwise" if dtype in COMPLEX else "scalar"
    return Kernel(f"casts.{direction}", (dtype,), dtype, style)


def kernels() -> Iterator[Kernel]:
    for source in ALL:
        for target in ALL:
            yield from (step for step in cast(source, target) if step not in (FROM_HALF, TO_HALF))
        if item_size(source) > 1:
            yield byte_swap(source)
    for dtype in FLOATS + COMPLEX:
        yield from (rescale(direction, dtype) for direction in ("shrink", "grow"))
