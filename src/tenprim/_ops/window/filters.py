"""Weights, in the forms that the dense driver takes."""

import numpy as np

from tenprim._ops import kernels
from tenprim._ops.contract.matmul import matmul
from tenprim._ops.map.dispatch import copy_into
from tenprim._runtime.constants import constant_form
from tenprim._runtime.memory import empty
from tenprim.traits.tensor import DType, Tensor

# From the three taps of a filter to Winograd's four points.
TAPS_TO_POINTS = np.array([[1, 0, 0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0, 0, 1]], np.float32)
PLANE_TO_POINTS = np.kron(TAPS_TO_POINTS, TAPS_TO_POINTS)
ZERO = np.zeros((), bool)


def _in_panels(name: str, w: Tensor, dtype: DType) -> Tensor:
    """From (group, output channel, ...) to (group, panel, ..., output channel of the panel)."""
    groups, outputs, *rest = w.shape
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
    return result


def tap_panels(name: str, w: Tensor, groups: int, dtype: DType) -> Tensor:
    def make() -> Tensor:
        panels = _in_panels(name, w.reshape(groups, -1, *w.shape[1:]), dtype)
        return panels.reshape(*panels.shape[:2], 1, -1, panels.shape[-1])

    return constant_form(w, ("taps", groups, dtype), make)


def point_panels(name: str, w: Tensor, groups: int, dtype: DType) -> Tensor:
    """For Winograd's method, whose depth is the planes of a filter and then its channels."""

    def make() -> Tensor:
        tall = w.shape[2:][-2:] == (3, 3)
        by_tap = w.reshape(groups, len(w) // groups, w.shape[1], -1, 9 if tall else 3)
        taps = _in_panels(name, by_tap.swapaxes(2, 4), dtype)
        points = matmul(
            PLANE_TO_POINTS if tall else TAPS_TO_POINTS, taps.reshape(*taps.shape[:3], -1)
        )
        return np.reshape(points, (*points.shape[:3], -1, taps.shape[-1]))

    return constant_form(w, ("points", groups, dtype), make)
