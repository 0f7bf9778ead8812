"""Which method pools a call soonest.

A "stencil" reads every tap of every window, and so does a "reduction", which takes large windows as
axes to reduce. "runs" share the work of windows that overlap.
"""

import math
from typing import NamedTuple

import numpy as np

from tenprim._kernels.dtypes import computed_in
from tenprim._ops import kernels
from tenprim._ops.window import runs
from tenprim._ops.window.geometry import Axes, runs_along_channels
from tenprim._runtime.tuning import GATHERED_TAP, LARGE_WINDOW, PASS_START, RUN_TAP, STENCIL_TAP
from tenprim.traits.tensor import DType


class Method(NamedTuple):
    name: str
    kind: str  # "max" or "sum"
    dtype: DType  # that it computes in
    along_channels: bool = False  # for a stencil
    abreast: int = 1  # for runs, the positions of the last axis in one vector


def _overlap(axes: Axes) -> bool:
    return any(a.stride < a.reach for a in axes)


def trimmed(axes: Axes) -> Axes:
    """Windows that overlap, without the taps that meet only padding in all of them."""
    if not _overlap(axes):
        return axes
    result = []
    for a in axes:
        skipped = max(a.before - (a.outputs - 1) * a.stride, 0) // a.dilation
        window = min(a.window, (a.before + a.length - 1) // a.dilation + 1) - skipped
        result.append(a._replace(window=window, before=a.before - skipped * a.dilation))
    return tuple(result)


def _lanes(dtype: DType) -> int:
    return kernels.VECTOR_BYTES // dtype.itemsize


def _suits_a_reduction(axes: Axes) -> bool:
    return (
        axes[-1].stride > 2
        and math.prod([a.window for a in axes]) >= LARGE_WINDOW
        and all(a.before == 0 and a.needs(a.outputs) <= a.length for a in axes)
    )


def _reduction_time(dtype: DType, axes: Axes, planes: int, adjacent: int) -> float:
    outputs, taps = (
        planes * math.prod([a.outputs for a in axes]),
        math.prod([a.window for a in axes]),
    )
    if adjacent > 1:
        return outputs * (taps + 25) * 0.55 / min(_lanes(dtype), adjacent)
    row = 2.5 + 0.4 * axes[-1].window / (_lanes(dtype) if axes[-1].dilation == 1 else 1)
    return outputs * (6 + taps / axes[-1].window * row)


def _stencil_time(method: Method, axes: Axes, planes: int, last: bool) -> float:
    lanes, row, taps = _lanes(method.dtype), axes[-1], math.prod([a.window for a in axes])
    vectors = planes * math.prod([a.outputs for a in axes]) / lanes
    if not method.along_channels:
        vectors *= 1 + -row.outputs % lanes / row.outputs
    square = f"{method.kind}_{method.dtype.name}_{row.window}_{row.stride}"
    if (
        [(a.window, a.stride, a.dilation) for a in axes] == [(row.window, row.stride, 1)] * 2
        and method.along_channels == last
        and square in kernels.module("windows").ADDRESSES
    ):
        vector = 1.1 * row.window if method.kind == "max" else 0.29 * (taps + 6)
        return vectors * vector * (1.3 if last else row.stride)
    tap = STENCIL_TAP if method.along_channels or row.stride == 1 else GATHERED_TAP
    copied = planes * math.prod([a.needs(a.outputs) for a in axes]) / lanes
    return vectors * (taps + 6) * tap + copied * (0.4 if method.along_channels == last else 1.7)


def _runs_time(method: Method, axes: Axes, elements: int) -> float:
    steps = runs.steps(method.kind, axes, method.abreast)
    return runs.total_taps(steps, elements) * RUN_TAP / _lanes(method.dtype) + PASS_START * len(
        steps
    )


def choose(kind: str, shape: tuple[int, ...], axes: Axes, result: DType, last: bool) -> Method:
    """For an input whose channels lie `last` or first, and a result of this dtype."""
    lead, met = shape[: -len(axes)], trimmed(axes)
    channels, planes = lead[-1] if lead else 0, math.prod(lead)
    adjacent = channels if last else 1
    if result.kind in "fc":
        narrow = wide = np.dtype(computed_in(np.finfo(result).dtype.name))
    else:
        narrow = np.dtype(np.uint8) if result.kind == "b" else result
        wide = narrow if narrow.name == "uint64" else np.result_type(narrow, np.int32)
    if _suits_a_reduction(axes):
        direct, time = (
            Method("reduction", kind, result),
            _reduction_time(narrow, axes, planes, adjacent),
        )
    else:
        direct = Method("stencil", kind, wide, runs_along_channels(channels, last, met, wide))
        time = _stencil_time(direct, met, planes, last)
    shared = Method("runs", kind, narrow, abreast=-(-_lanes(narrow) // adjacent))
    return shared if _overlap(axes) and _runs_time(shared, met, math.prod(shape)) < time else direct
