"""The ways to convolve. Each puts weights in its own form, and returns what to do with images."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from tenprim._ops import kernels
from tenprim._ops.copies import copy_as, copy_into, is_usable, usable
from tenprim._ops.fused.epilogue import Epilogue
from tenprim._ops.map.forms import ascontiguousarray
from tenprim._ops.reduce import functions as reductions
from tenprim._ops.window import contraction, dense, planar
from tenprim._ops.window.engine import Slider, channels_are_last, new_images
from tenprim._ops.window.geometry import Axes, Sweep, runs_along_channels
from tenprim._runtime.arrays import dtype_code
from tenprim._runtime.constants import constant_form
from tenprim._runtime.memory import empty
from tenprim._runtime.tuning import LARGE_FILTER, WIDE_PADDING
from tenprim.traits.tensor import DType, Tensor

Run = Callable[[Tensor, Tensor, Axes], None]  # fills results, from images
ZERO = np.zeros((), bool)


class Filters(NamedTuple):
    name: str
    w: Tensor
    b: Tensor | None
    groups: int
    dtype: DType  # that the kernels run in
    epilogue: Epilogue | None  # only with a fresh result of that dtype

    def bias(self) -> Tensor:
        if self.b is None:
            return np.zeros(len(self.w), self.dtype)
        return ascontiguousarray(usable(self.b, self.dtype, self.name))


def _in_panels(name: str, w: Tensor, groups: int, dtype: DType) -> Tensor:
    """As (group, panel, 1, term, output channel of the panel)."""
    outputs, rest = len(w) // groups, w.shape[1:]
    w = w.reshape(groups, outputs, *rest)
    lanes = kernels.VECTOR_BYTES // dtype.itemsize
    widest = kernels.module("products").PANEL_BYTES // dtype.itemsize
    width = min(widest, -(-outputs // lanes) * lanes)
    whole, left = divmod(outputs, width)
    result = empty((groups, whole + (left > 0), *rest, width), dtype, name)
    by_channel = result.transpose(0, 1, -1, *range(2, w.ndim))
    copy_into(by_channel[:, :whole], w[:, : whole * width].reshape(groups, whole, width, *rest))
    if left:
        copy_into(result[:, whole], ZERO)
        copy_into(by_channel[:, whole, :left], w[:, whole * width :])
    return result.reshape(*result.shape[:2], 1, -1, width)


def tap_panels(name: str, w: Tensor, groups: int, dtype: DType) -> Tensor:
    return constant_form(w, ("taps", groups, dtype), partial(_in_panels, name, w, groups, dtype))


def point_panels(name: str, w: Tensor, groups: int, dtype: DType) -> Tensor:
    """For Winograd's method, whose depth is the channels of a filter and their planes."""

    def make() -> Tensor:
        taps = _in_panels(name, w, groups, dtype)
        _, panels, _, terms, width = taps.shape
        count, depth = (16, terms // 9) if w.shape[2:][-2:] == (3, 3) else (4, terms // 3)
        points = empty((groups, panels, count, depth, width), dtype, name)
        dense.transform_filters(points, taps)
        return points

    return constant_form(w, ("points", groups, dtype), make)


def side_by_side(name: str, w: Tensor, groups: int, dtype: DType) -> Tensor:
    """As (group, output channel of the group, term), with the groups contiguous."""

    def make() -> Tensor:
        # A gap keeps the terms off each other's cache sets.
        pitch = groups + (groups * dtype.itemsize % 512 == 0) * 64 // dtype.itemsize
        result = empty((len(w) // groups, math.prod(w.shape[1:]), pitch), dtype, name)
        copy_into(result[..., :groups].transpose(2, 0, 1), w.reshape(groups, *result.shape[:2]))
        return result

    return constant_form(w, ("groups", groups, dtype), make)[..., :groups].transpose(2, 0, 1)


def are_finite(w: Tensor) -> bool:
    """Huge weights may count as not finite."""
    total = constant_form(w, "sum", partial(reductions.sum, w, keepdims=True))
    return math.isfinite(total.item())


def by_contraction(filters: Filters, last: bool = True) -> Run:
    """The contract engine packs windows from a padded copy, channels `last` or first."""
    name, w, b, groups, dtype, epilogue = filters
    weights = w.reshape(groups, -1, *w.shape[1:])
    if last and math.prod(w.shape[2:]) > 1:
        view = weights.transpose(0, *range(3, weights.ndim), 2, 1)
        rows = constant_form(w, ("rows", groups, dtype), lambda: ascontiguousarray(view, dtype))
        weights = rows.transpose(0, -1, -2, *range(1, w.ndim - 1))
    return partial(contraction.convolve, weights, b, dtype, last, epilogue, name)


def by_plain_weights(filters: Filters) -> Run:
    """Weights are read where they lie, and vectors run along the outputs of a channel."""
    return by_contraction(filters, False)


def _driven(
    filters: Filters, drive: Callable[..., None], weights: Tensor, bias: Tensor | None
) -> Run:
    name, _, _, groups, dtype, epilogue = filters

    def run(out: Tensor, x: Tensor, axes: Axes) -> None:
        along_rows = drive is planar.convolve
        direct = is_usable(out, dtype) and (out.strides[-1] == out.itemsize or not along_rows)
        last = not along_rows and channels_are_last(out)
        target = out if direct else new_images(out.shape, dtype, last, name)
        source = usable(x, dtype, name)
        drive(target, source, axes, groups, weights, bias, epilogue if direct else None)
        if not direct:
            copy_into(out, target)
            if epilogue:
                epilogue.finish(out)

    return run


def by_windows(filters: Filters) -> Run:
    panels = tap_panels(filters.name, filters.w, filters.groups, filters.dtype)
    return _driven(filters, dense.convolve, panels, filters.bias())


def by_winograd(filters: Filters) -> Run:
    weights = filters.name, filters.w, filters.groups, filters.dtype
    drive = partial(dense.convolve, pack_taps=partial(tap_panels, *weights))
    return _driven(filters, drive, point_panels(*weights), filters.bias())


def by_rows(filters: Filters) -> Run:
    name, w, b, _, dtype, _ = filters
    weights = w if w.ndim == 3 else w.transpose(0, -2, *range(1, w.ndim - 2), -1)
    if not (weights.flags.c_contiguous and is_usable(weights, dtype)):
        make = partial(copy_as, weights, dtype_code(dtype, name), False, name)
        weights = constant_form(w, ("lines", dtype), make)
    return _driven(filters, planar.convolve, weights, None if b is None else filters.bias())


def _has_wide_padding(axes: Axes) -> bool:
    """Whether vectors along the channels can skip many taps."""
    return len(axes) > 1 and axes[0].needs(axes[0].outputs) - axes[0].length >= WIDE_PADDING


def slides_along_channels(groups: int, last: bool, axes: Axes, dtype: DType) -> bool:
    """Skipping taps of a large window pays for transposing whole vectors of channels."""
    large = math.prod([a.window for a in axes]) >= LARGE_FILTER and _has_wide_padding(axes)
    whole = groups * dtype.itemsize >= 2 * kernels.VECTOR_BYTES
    return runs_along_channels(groups, last or (large and whole), axes, dtype)


def by_sliding(filters: Filters) -> Run:
    """The input channels of a group are one more axis that the stencil sweeps."""
    name, w, _, groups, dtype, epilogue = filters
    bias = filters.bias().reshape(groups, -1)
    inputs = Sweep(w.shape[1], w.shape[1])

    def run(out: Tensor, x: Tensor, axes: Axes) -> None:
        x = usable(x, dtype, name).reshape(len(x), groups, w.shape[1], *x.shape[2:])
        out = out.reshape(len(out), groups, -1, *out.shape[2:])
        along = slides_along_channels(groups, channels_are_last(x[:, :, 0]), axes, dtype)
        # Axes: group, output channel of the group, tap.
        if along:
            weights = side_by_side(name, w, groups, dtype)
        else:
            weights = usable(w, dtype, name).reshape(*bias.shape, -1)
        # Zero times a weight that is not finite is NaN, so only other products can be left out.
        skips = along and _has_wide_padding(axes) and are_finite(w)
        for channel in range(bias.shape[1]):
            own = weights[:, channel], ascontiguousarray(bias[:, channel])
            slider = Slider(name, "sum", (inputs, *axes), dtype, along, *own, skips_padding=skips)
            slider.fill(out[:, :, channel : channel + 1], x, epilogue)

    return run
