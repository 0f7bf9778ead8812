"""Running the window engine on arrays of any dtype and layout."""

import math
from typing import Any

import numpy as np

from tenprim._ops import kernels
from tenprim._ops.map.dispatch import copy_into
from tenprim._ops.results import is_usable, usable
from tenprim._ops.window import engine
from tenprim._ops.window.geometry import Sweep
from tenprim._ops.window.images import channels_are_last, new_images
from tenprim.traits.tensor import Tensor


def runs_along_channels(x: Tensor, axes: tuple[Sweep, ...], dtype: Any) -> bool:
    """Whether vectors had better run along the axis before the swept ones."""
    axis = x.ndim - len(axes) - 1
    lanes = kernels.VECTOR_BYTES // np.dtype(dtype).itemsize
    if axis < 0 or 2 * x.shape[axis] < lanes:
        return False
    return channels_are_last(x, axis) or 2 * axes[-1].outputs < lanes or axes[-1].stride > 2


def slide(
    name: str,
    kind: str,
    out: Tensor,
    x: Tensor,
    axes: tuple[Sweep, ...],
    dtype: str,
    along: bool,
    weights: Any = 1,
    bias: Any = 0,
    padding: Any = 0,
    divisor: float = 1,
) -> None:
    """Fill `out` with a "sum" or a "max" in `dtype`. Weights and bias broadcast over planes."""
    axis = out.ndim - len(axes) - 1
    lead, taps = out.shape[: axis + 1], math.prod([a.window for a in axes])
    weights, bias = np.asarray(weights), np.asarray(bias)
    if along:
        # Weights and bias go in one table of rows, with a vector to spare.
        rows = weights.shape[-1] if weights.ndim else 1
        table = np.zeros((rows + 1, lead[-1] + kernels.VECTOR_BYTES), dtype)[:, : lead[-1]]
        copy_into(table[:rows].T, weights)
        copy_into(table[rows], bias)
        weights, bias = table[:rows].T, table[rows]
    vector_axis = axis if along else -1
    direct = is_usable(out, dtype) and (
        out.strides[vector_axis] == out.itemsize or out.shape[vector_axis] == 1
    )
    target = out if direct else new_images(out.shape, dtype, along, name, axis)
    engine.slide(
        f"{kind}_{dtype}",
        target,
        usable(x, dtype, name),
        axes,
        along,
        np.broadcast_to(usable(weights, dtype, name), (*lead, taps)),
        np.broadcast_to(usable(bias, dtype, name), lead),
        np.array(padding, dtype),
        divisor,
    )
    if not direct:
        copy_into(out, target)
