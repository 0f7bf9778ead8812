"""The ways to convolve. Each takes weights, and returns what to do with some images."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tenprim._ops.contract.views import contract_views
from tenprim._ops.fused.epilogue import Epilogue
from tenprim._ops.map.dispatch import copy_into, is_usable, usable
from tenprim._ops.map.forms import ascontiguousarray
from tenprim._ops.window import dense
from tenprim._ops.window.channels import channels_are_last, new_images
from tenprim._ops.window.filters import point_panels, tap_panels
from tenprim._ops.window.geometry import Sweep, windows_of
from tenprim._ops.window.images import padded
from tenprim._ops.window.sliding import runs_along_channels, slide
from tenprim._runtime.constants import constant_form
from tenprim.traits.tensor import DType, Tensor

Axes = tuple[Sweep, ...]
Run = Callable[[Tensor, Tensor, Axes], None]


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


def _by_group(x: Tensor, groups: int, axis: int = 1) -> Tensor:
    return x.reshape(*x.shape[:axis], groups, x.shape[axis] // groups, *x.shape[axis + 1 :])


def by_contraction(filters: Filters, last: bool = True) -> Run:
    """The contract engine packs windows from a padded copy, channels `last` or first."""
    name, w, b, groups, dtype, epilogue = filters
    rank = w.ndim - 2
    space, taps = range(3, 3 + rank), range(3 + rank, 3 + 2 * rank)
    weights = _by_group(w, groups, 0).transpose(0, *space, 2, 1)
    if last and math.prod(w.shape[2:]) > 1:
        view = weights
        weights = constant_form(w, ("rows", groups, dtype), lambda: ascontiguousarray(view, dtype))
    # Axes: image, *space, group, output channel; then *taps and input channel.
    weights = weights.transpose(0, rank + 2, *range(1, rank + 2))[(None,) * (rank + 1)]
    bias = None if b is None else _by_group(b, groups, 0)[(None,) * (rank + 1)]

    def run(x: Tensor, out: Tensor, axes: Axes) -> None:
        inside = all(not a.before and a.needs(a.outputs) <= a.length for a in axes)
        if not (inside and (all(a.window == 1 for a in axes) or channels_are_last(x) == last)):
            x = padded(usable(x, dtype, name), axes, last, name)
        windows = windows_of(_by_group(x, groups), axes).transpose(0, *space, 1, *taps, 2)
        windows = windows[(slice(None),) * (rank + 2) + (None,)]
        results = _by_group(out, groups).transpose(0, *space, 1, 2)
        contract_views(results, windows, weights, bias, dtype, epilogue)

    return run


def by_plain_weights(filters: Filters) -> Run:
    """Weights are read where they lie, and vectors run along the outputs of a channel."""
    return by_contraction(filters, False)


def _densely(filters: Filters, weights: Tensor) -> Run:
    name, dtype, bias = filters.name, filters.dtype, filters.bias()

    def run(x: Tensor, out: Tensor, axes: Axes) -> None:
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

    def run(x: Tensor, out: Tensor, axes: Axes) -> None:
        x, out = _by_group(usable(x, dtype, name), groups), _by_group(out, groups)
        along = runs_along_channels(x[:, :, 0], axes, dtype)
        for channel in range(bias.shape[1]):
            own = weights[:, channel], bias[:, channel]
            if along:
                own = ascontiguousarray(own[0].T).T, ascontiguousarray(own[1])
            target = out[:, :, channel : channel + 1]
            slide(name, "sum", target, x, (inputs, *axes), dtype, along, *own, epilogue=epilogue)

    return run
