"""Weights, in the forms that the drivers take."""

import math
from functools import partial

import numpy as np

from tenprim._ops import kernels
from tenprim._ops.copies import copy_into
from tenprim._ops.reduce import functions as reductions
from tenprim._ops.window.dense import transform_filters
from tenprim._runtime.constants import constant_form
from tenprim._runtime.memory import empty
from tenprim.traits.tensor import DType, Tensor

ZERO = np.zeros((), bool)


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
        transform_filters(points, taps)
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
