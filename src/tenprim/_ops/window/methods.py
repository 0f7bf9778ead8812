"""The three ways to convolve. Each takes weights, and returns what to do with a chunk of images."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tenprim._kernels.products import computed_in
from tenprim._ops import kernels
from tenprim._ops.contract.views import contract_views
from tenprim._ops.map.dispatch import copy_into
from tenprim._ops.map.forms import ascontiguousarray
from tenprim._ops.results import is_usable, usable
from tenprim._ops.window import winograd
from tenprim._ops.window.geometry import Sweep, windows_of
from tenprim._ops.window.images import ZERO, channels_are_last, new_images, padded, prepared
from tenprim._ops.window.sliding import runs_along_channels, slide
from tenprim._runtime.memory import empty
from tenprim.traits.tensor import Tensor

Axes = tuple[Sweep, ...]
Run = Callable[[Tensor, Tensor, Axes], None]
DType = np.dtype[Any]

# From the three taps of a filter to Winograd's four points.
TAPS_TO_POINTS = np.array([[1, 0, 0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0, 0, 1]])
PLANE_TO_POINTS = np.kron(TAPS_TO_POINTS, TAPS_TO_POINTS)


def _by_group(x: Tensor, groups: int, axis: int = 1) -> Tensor:
    return x.reshape(*x.shape[:axis], groups, x.shape[axis] // groups, *x.shape[axis + 1 :])


def by_contraction(name: str, w: Tensor, b: Tensor | None, groups: int, dtype: DType) -> Run:
    """The contract engine reads windows from a channels-last image, a run of taps at a time."""
    rank = w.ndim - 2
    space, taps = range(3, 3 + rank), range(3 + rank, 3 + 2 * rank)
    filters = _by_group(w, groups, 0).transpose(0, *space, 2, 1)
    if math.prod(w.shape[2:]) > 1:
        source = filters
        filters = prepared(w, ("filters", groups, dtype), lambda: ascontiguousarray(source, dtype))
    # Axes: image, *space, group, output channel; then *taps and input channel.
    filters = filters.transpose(0, rank + 2, *range(1, rank + 2))[(None,) * (rank + 1)]
    bias = None if b is None else _by_group(b, groups, 0)[(None,) * (rank + 1)]

    def run(x: Tensor, out: Tensor, axes: Axes) -> None:
        lengths = [a.needs(a.outputs) for a in axes]
        inside = all(not a.before and n <= a.length for a, n in zip(axes, lengths, strict=True))
        if not (inside and (all(a.window == 1 for a in axes) or channels_are_last(x))):
            x = padded(x, axes, lengths, dtype, name)
        windows = windows_of(_by_group(x, groups), axes).transpose(0, *space, 1, *taps, 2)
        windows = windows[(slice(None),) * (rank + 2) + (None,)]
        contract_views(
            _by_group(out, groups).transpose(0, *space, 1, 2), windows, filters, bias, dtype
        )

    return run


def _point_matrices(name: str, w: Tensor, dtype: str) -> Tensor:
    """w is (output channel, input channel, plane, row, column)."""
    width = kernels.module("products").PANEL_BYTES // np.dtype(dtype).itemsize
    outputs, inputs, planes, rows, _ = w.shape
    to_points = (PLANE_TO_POINTS if rows == 3 else TAPS_TO_POINTS).astype(dtype)
    panels, whole = -(-outputs // width), outputs // width
    # Axes: panel, tap, plane, input channel, output channel of the panel.
    taps = empty((panels, rows * 3, planes, inputs, width), dtype, name)
    by_tap = w.reshape(outputs, inputs, planes, rows * 3)
    full = by_tap[: whole * width].reshape(whole, width, *by_tap.shape[1:])
    copy_into(taps[:whole], full.transpose(0, 4, 3, 2, 1))
    if whole < panels:
        copy_into(taps[whole], ZERO)
        copy_into(taps[whole, ..., : outputs % width], by_tap[whole * width :].T)
    result = empty((panels, len(to_points), planes * inputs, width), dtype, name)
    flat = taps.reshape(panels, 1, rows * 3, -1).swapaxes(2, 3)
    contract_views(
        result.reshape(panels, len(to_points), -1), to_points[None, :, None], flat, None, dtype
    )
    return result


def by_winograd(name: str, w: Tensor, b: Tensor | None, groups: int, result_dtype: DType) -> Run:
    dtype, rank = computed_in(result_dtype.name), w.ndim - 2
    as_volume = (slice(None), slice(None)) + (None,) * (3 - rank)
    matrices = prepared(w, ("points", dtype), lambda: _point_matrices(name, w[as_volume], dtype))
    bias = np.zeros(len(w), dtype) if b is None else ascontiguousarray(usable(b, dtype, name))

    def run(x: Tensor, out: Tensor, axes: Axes) -> None:
        # Whole tiles, of two outputs along each axis that is transformed.
        lengths = [
            a.outputs + a.outputs % 2 * (i >= rank - 2 and a.window == 3)
            for i, a in enumerate(axes)
        ]
        source = padded(
            x, axes, [a.needs(n) for a, n in zip(axes, lengths, strict=True)], dtype, name
        )
        shape = (*out.shape[:2], *lengths)
        direct = out.shape == shape and is_usable(out, dtype) and out.strides[1] == out.itemsize
        target = out if direct else new_images(shape, dtype, True, name)
        last = (array[as_volume].transpose(0, 2, 3, 4, 1) for array in (target, source))
        winograd.convolve(next(last), next(last), matrices, bias)
        if not direct:
            copy_into(out, target[tuple(map(slice, out.shape))])

    return run


def by_sliding(name: str, w: Tensor, b: Tensor | None, groups: int, result_dtype: DType) -> Run:
    """The input channels of a group are one more axis that the stencil sweeps."""
    dtype, inputs = computed_in(result_dtype.name), w.shape[1]
    # Axes: output channel of a group, group, tap.
    weights = _by_group(w, groups, 0).swapaxes(0, 1).reshape(len(w) // groups, groups, -1)
    bias = np.zeros(weights.shape[:2], bool) if b is None else _by_group(b, groups, 0).T

    def run(x: Tensor, out: Tensor, axes: Axes) -> None:
        x, out = _by_group(usable(x, dtype, name), groups), _by_group(out, groups)
        along = runs_along_channels(x[:, :, 0], axes, dtype)
        for channel in range(len(weights)):
            target, own = out[:, :, channel : channel + 1], (Sweep(inputs, inputs), *axes)
            slide(name, "sum", target, x, own, dtype, along, weights[channel], bias[channel])

    return run
