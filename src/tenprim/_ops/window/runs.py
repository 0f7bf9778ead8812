"""Pooling by runs, for large windows that overlap.

The axes are pooled one after another. Along each, a level joins a few runs of one width, at every
position, into a run several times as wide, so a window of 10,001 costs about 30 taps. Nothing is
ever subtracted: a NaN, an infinity or a huge value reaches only the windows that hold it, and every
sum is the same balanced tree wherever it lies.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from tenprim._ops.window.engine import channels_are_last, new_images
from tenprim._ops.window.geometry import Sweep
from tenprim._ops.window.passes import Pass
from tenprim._runtime import tuning
from tenprim.traits.tensor import DType, Tensor


class Level(NamedTuple):
    width: int
    singles: int  # the first taps, which read elements; the rest read the level before
    starts: list[int]
    weights: list[float]


def shrinkage(terms: int) -> float:
    """A power of two that keeps a sum in range. It changes no digit of a normal number."""
    return 0.5 ** (terms - 1).bit_length()


def _split(kind: str, width: int, shorter: int) -> tuple[int, int]:
    """The shorter runs and single elements in a run. Those of a maximum may overlap."""
    return divmod(width, shorter) if kind == "sum" else (-(-width // shorter), 0)


def _level(kind: str, shorter: int, width: int) -> Level:
    runs, singles = _split(kind, width, shorter)
    starts = [min(run * shorter, width - shorter) for run in range(runs)]
    weights = [shrinkage(width)] * singles + [shrinkage(width) / shrinkage(shorter)] * runs
    return Level(width, singles, [*range(width - singles, width), *starts], weights)


@lru_cache(4096)
def _widths(kind: str, window: int, stride: int = 1) -> tuple[float, tuple[int, ...]]:
    """The cheapest levels that lead from 1 to a window, and their cost in taps per position."""
    options = []
    for runs in range(
        2, min(window, tuning.MOST_RUNS if stride == 1 else tuning.MOST_STRIDED_RUNS) + 1
    ):
        shorter = window // runs if kind == "sum" else -(-window // runs)
        cost, widths = _widths(kind, shorter) if shorter > 1 else (0, (1,))
        cost += (sum(_split(kind, window, shorter)) + tuning.LEVEL_TAPS) / stride
        options.append((cost, (*widths, window)))
    return min(options, default=(tuning.LEVEL_TAPS, (1, 1)))


class Step(NamedTuple):
    """A plan for one pass."""

    place: int  # of its axis, from the end
    axis: Sweep
    widths: tuple[int, ...]
    taps: float  # per position


def steps(kind: str, axes: Sequence[Sweep], abreast: int) -> list[Step]:
    """A vector holds `abreast` positions of the last axis. Long strides go first, to leave less."""
    result: list[Step] = []
    for place, axis in enumerate(axes, -len(axes)):
        if (axis.window, axis.stride, axis.before, axis.outputs) == (1, 1, 0, axis.length) and (
            result or place < -1
        ):
            continue
        skips = place < -1 or abreast == 1 or axis.stride == 1
        stride = axis.stride if skips else max(axis.stride // (4 * abreast), 1)
        taps, widths = _widths(kind, axis.window, stride)
        taps += tuning.PASS_TAPS + (0 if skips else tuning.PICK_TAPS * abreast / axis.stride)
        result.append(Step(place, axis, widths, taps))
    return sorted(result, key=lambda step: -step.axis.stride)


def total_taps(plan: Sequence[Step], elements: int) -> float:
    total = 0.0
    for _, axis, _, taps in plan:
        lines = elements // axis.length
        total += lines * axis.needs(axis.outputs) * taps
        elements = lines * axis.outputs
    return total


class Runs:
    """The "max" of each window, or its "sum" over a divisor, computed in one dtype."""

    def __init__(
        self,
        name: str,
        kind: str,
        axes: Sequence[Sweep],
        abreast: int,
        dtype: DType,
        padding: Any = 0,
        divisor: float = 1,
    ) -> None:
        self.name, self.rank, self.dtype, self.padding = name, len(axes), dtype, padding
        self.steps, self.passes = steps(kind, axes, abreast), []
        for place, axis, widths, _ in self.steps:
            levels = [_level(kind, *pair) for pair in pairwise(widths)]
            divisor *= shrinkage(axis.window)
            divides = place == self.steps[-1].place
            self.passes.append(Pass(kind, dtype, place, axis, levels, divisor if divides else 1))

    def fill(self, out: Tensor, x: Tensor, first: int = 0) -> None:
        """`out` starts at the `first` window of the first pass."""
        channel = x.ndim - self.rank - 1
        last = channels_are_last(out, channel)
        if out.size == 0 or self._fill_halves(out, x, first, channel - last):
            return
        for (place, *_), each in zip(self.steps, self.passes, strict=True):
            shape, result = list(x.shape), out
            shape[place] = out.shape[place]
            if each is not self.passes[-1]:
                result = new_images(tuple(shape), self.dtype, last, self.name, channel)
            each.fill(result, x, self.padding, first)
            x, first = result, 0

    def _fill_halves(self, out: Tensor, x: Tensor, first: int, last_outer: int) -> bool:
        """Unless little is held between passes, or the halves would share most of their input."""
        place, axis, *_ = self.steps[0]
        between = max(x.size // axis.length * out.shape[place], out.size) * self.dtype.itemsize
        if len(self.passes) == 1 or between <= tuning.PASS_SLAB:
            return False
        outer = next((i for i in range(last_outer + 1) if x.shape[i] > 1), None)
        if outer is None and (out.shape[place] - 1) * axis.stride < 2 * axis.reach:
            return False
        cut = x.ndim + place if outer is None else outer
        half = out.shape[cut] // 2
        for part in (slice(0, half), slice(half, None)):
            index = (*[slice(None)] * cut, part)
            if outer is None:
                self.fill(out[index], x, first + part.start)
            else:
                self.fill(out[index], x[index], first)
        return True
