"""The ways to convolve. Each takes weights, and returns what to do with some images."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from tenprim._ops.fused.epilogue import Epilogue
from tenprim._ops.map.dispatch import copy_into, is_usable, usable
from tenprim._ops.map.forms import ascontiguousarray
from tenprim._ops.window import contraction, dense
from tenprim._ops.window.channels import channels_are_last, new_images
from tenprim._ops.window.engine import Slider
from tenprim._ops.window.filters import point_panels, tap_panels
from tenprim._ops.window.geometry import Sweep, runs_along_channels
from tenprim._runtime.constants import constant_form
from tenprim.traits.tensor import DType, Tensor

Axes = tuple[Sweep, ...]
Run = Callable[[Tensor, Tensor, Axes], None]  # fills results, from images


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


def _densely(filters: Filters, weights: Tensor) -> Run:
    name, dtype, bias = filters.name, filters.dtype, filters.bias()

    def run(out: Tensor, x: Tensor, axes: Axes) -> None:
        direct = is_usable(out, dtype)
        target = out if direct else new_images(out.shape, dtype, channels_are_last(out), name)
        source = usable(x, dtype, name)
        dense.convolve(target, source, axes, filters.groups, weights, bias, filters.epilogue)
        if not direct:
            copy_into(out, target)

    return run


def by_windows(filters: Filters) -> Run:
    return _densely(filters, tap_panels(filters.name, filters.w, filters.groups, filters.dtype))


def by_winograd(filters: Filters) -> Run:
    return _densely(filters, point_panels(filters.name, filters.w, filters.groups, filters.dtype))


def by_sliding(filters: Filters) -> Run:
    """The input channels of a group are one more axis that the stencil sweeps."""
    name, w, _, groups, dtype, epilogue = filters
    # Axes: group, output channel of the group, tap.
    weights = usable(w, dtype, name).reshape(groups, len(w) // groups, -1)
    bias = filters.bias().reshape(groups, -1)
    inputs = Sweep(w.shape[1], w.shape[1])

    def run(out: Tensor, x: Tensor, axes: Axes) -> None:
        x = usable(x, dtype, name).reshape(len(x), groups, w.shape[1], *x.shape[2:])
        out = out.reshape(len(out), groups, -1, *out.shape[2:])
        along = runs_along_channels(groups, channels_are_last(x[:, :, 0]), axes, dtype)
        for channel in range(bias.shape[1]):
            own = weights[:, channel], bias[:, channel]
            if along:
                own = ascontiguousarray(own[0].T).T, ascontiguousarray(own[1])
            slider = Slider(name, "sum", (inputs, *axes), dtype, along, *own)
            slider.fill(out[:, :, channel : channel + 1], x, epilogue)

    return run
