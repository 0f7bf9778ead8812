"""Where windows fall along each spatial axis."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from numpy.lib.stride_tricks import as_strided

from tenprim._ops import kernels
from tenprim._runtime.arguments import integers
from tenprim.errors import ValidationError
from tenprim.traits.tensor import DType, Tensor

LARGEST = 1 << 31  # keeps the engines' products of these in range
STEPS = ("stride", "padding", "dilation")


class Sweep(NamedTuple):
    """One axis."""

    length: int
    window: int
    stride: int = 1
    dilation: int = 1
    before: int = 0
    after: int = 0
    outputs: int = 1

    @property
    def reach(self) -> int:
        return (self.window - 1) * self.dilation + 1

    def needs(self, outputs: int) -> int:
        """The padded inputs under so many windows."""
        return (outputs - 1) * self.stride + self.reach


Axes = tuple[Sweep, ...]


def per_axis(value: Any, rank: int, argument: str, name: str) -> tuple[int, ...]:
    values = (value,) if type(value) is int else integers(value, name, argument)
    if len(values) not in (1, rank) or min(values) < 1 or max(values) >= LARGEST:
        raise ValidationError(
            f"{name}: {argument} is {value}; expected 1 or {rank} positive integers"
        )
    return values * (rank // len(values))


def _paddings(padding: Any, axes: Sequence[Sweep], name: str) -> list[tuple[int, ...]]:
    if isinstance(padding, str):
        if padding not in ("same", "valid"):
            raise ValidationError(f"{name}: padding is {padding!r}; expected 'same' or 'valid'")
        totals = [
            max(a.needs(-(-a.length // a.stride)) - a.length, 0) * (padding == "same") for a in axes
        ]
        return [(total // 2, total - total // 2) for total in totals]
    entries = (
        list(padding) if isinstance(padding, list | tuple) else integers(padding, name, "padding")
    )
    pairs = [integers(entry, name, "padding") for entry in entries]
    if len(pairs) not in (1, len(axes)) or not all(
        len(p) in (1, 2) and 0 <= min(p) <= max(p) < LARGEST for p in pairs
    ):
        raise ValidationError(
            f"{name}: padding is {padding}; expected an integer or a (before, after) pair, none "
            f"negative, for each of {len(axes)} axes"
        )
    return [(pair[0], pair[-1]) for pair in pairs * (len(axes) // len(pairs))]


@lru_cache(512)
def sweeps(
    name: str,
    lengths: Sequence[int],
    windows: Sequence[int],
    stride: Any,
    padding: Any,
    dilation: Any,
    ceil_mode: bool = False,
) -> Axes:
    """The options are as `hashable` gives them."""
    rank = len(lengths)
    steps = per_axis(stride, rank, "stride", name), per_axis(dilation, rank, "dilation", name)
    axes = list(map(Sweep, lengths, windows, *steps, strict=True))
    result = []
    for place, (axis, (before, after)) in enumerate(
        zip(axes, _paddings(padding, axes, name), strict=True)
    ):
        padded = before + axis.length + after
        outputs = (padded - axis.reach + (axis.stride - 1) * ceil_mode) // axis.stride + 1
        # As in PyTorch, rounding up adds no window that starts past the input.
        if ceil_mode and (outputs - 1) * axis.stride >= before + axis.length:
            outputs -= 1
        if outputs < 1 or axis.window < 1:
            raise ValidationError(
                f"{name}: the window spans {max(axis.reach, 0)} along spatial axis {place}; "
                f"expected 1 to {padded}, the length of the padded input"
            )
        result.append(axis._replace(before=before, after=after, outputs=outputs))
    return tuple(result)


def runs_along_channels(channels: int, last: bool, axes: Sequence[Sweep], dtype: DType) -> bool:
    """Whether a stencil's vectors had better run along the channels, which lie `last` or first."""
    lanes = kernels.VECTOR_BYTES // dtype.itemsize
    return 2 * channels >= lanes and (last or 4 * axes[-1].outputs <= lanes or axes[-1].stride > 2)


def windows_of(padded: Tensor, axes: Sequence[Sweep]) -> Tensor:
    """A view of an array that is already padded, whose spatial axes are outputs and then taps."""
    lead, steps = padded.ndim - len(axes), padded.strides[padded.ndim - len(axes) :]
    return as_strided(
        padded,
        (*padded.shape[:lead], *[a.outputs for a in axes], *[a.window for a in axes]),
        (
            *padded.strides[:lead],
            *[step * a.stride for step, a in zip(steps, axes, strict=True)],
            *[step * a.dilation for step, a in zip(steps, axes, strict=True)],
        ),
        writeable=False,
    )
