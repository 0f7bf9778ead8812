"""Which way to convolve. Costs are per vector of results, in the time of one multiply-add."""

import math
from collections.abc import Callable

from tenprim._ops import kernels
from tenprim._ops.window import methods
from tenprim._ops.window.geometry import Axes
from tenprim._runtime import tuning
from tenprim.traits.tensor import DType


def _waste(count: int, dtype: DType) -> float:
    """For a run of elements in vectors. A lone vector also leaves the FMA units waiting."""
    lanes = max(kernels.VECTOR_BYTES // dtype.itemsize, 1)
    vectors = -(-count // lanes)
    return vectors * lanes / count * (1.35 if vectors == 1 else 1)


def _cost_by_rows(outputs: int, depth: int, axes: Axes, dtype: DType, last: bool) -> float:
    across, down = axes[-1], axes[-2:-1]
    if depth > tuning.DEEPEST_ROWS or any(a.dilation > 1 or a.stride > a.window > 1 for a in down):
        return math.inf
    pointwise = all(a.window == a.stride == 1 and a.outputs == a.length for a in axes)
    width = math.prod([a.outputs for a in axes[-2:]]) if pointwise else across.outputs
    lines = depth * math.prod([min(a.stride / a.window, 1) for a in down])
    copying = lines * (40 if across.stride > 2 else 12 if last else 5 * across.stride) / outputs
    return (depth * max(4 / outputs, 1) + copying) * _waste(
        width, dtype
    ) + 2 * tuning.TRANSPOSING * last


def _pads_cheaply(images: int, channels: int, axes: Axes) -> bool:
    """Whether a contraction's padded copy is little larger than x, and splits into thin bands."""
    first = axes[0]
    row = channels * math.prod([a.needs(a.outputs) for a in axes[1:]])
    size = images * channels * math.prod([a.length for a in axes])
    padded, gaps = images * first.needs(first.outputs) * row, (first.reach - first.window) * row
    return padded <= 4 * size + tuning.SMALL_COPY and gaps <= tuning.SMALL_COPY


def choose_method(
    images: int,
    shape: tuple[int, ...],
    axes: Axes,
    groups: int,
    dtype: DType,
    last: bool,
    kept: bool,
) -> Callable[[methods.Filters], methods.Run]:
    """For weights of this shape, which are `kept` if a constant, and channels `last` or first."""
    outputs, inputs, depth = shape[0] // groups, shape[1], math.prod(shape[1:])
    positions = images * math.prod([a.outputs for a in axes])
    if not outputs * inputs or (
        dtype.kind != "c" and outputs <= tuning.FEW_OUTPUTS and inputs == 1
    ):
        return methods.by_sliding
    may_contract = _pads_cheaply(images, groups * inputs, axes)
    cost = float(depth + tuning.TRANSPOSING * (not last))
    if dtype.kind != "c" and outputs <= tuning.FEW_OUTPUTS and inputs <= 8:
        method, cost = methods.by_sliding, 6 * depth
    elif outputs <= tuning.FEW_OUTPUTS and may_contract:
        method, cost = methods.by_contraction, 1.5 * cost * _waste(outputs, dtype)
    elif (
        dtype.kind == "f"
        and min(outputs, inputs) >= 16
        and shape[2:][-2:] in ((3,), (1, 3), (3, 3))
        and all(a.stride == a.dilation == 1 for a in axes)
        and positions >= (tuning.WINOGRAD_KEPT if kept else tuning.WINOGRAD_ANEW)
    ):
        saved = depth / 2 - 40 if shape[2:][-2:] == (3, 3) else depth / 3 - 20
        method, cost = methods.by_winograd, (cost - saved) * _waste(outputs, dtype)
    elif kept or positions > tuning.FEW_POSITIONS or not may_contract:
        method, cost = methods.by_windows, cost * _waste(outputs, dtype)
    else:
        return methods.by_plain_weights
    return methods.by_rows if _cost_by_rows(outputs, depth, axes, dtype, last) < cost else method
