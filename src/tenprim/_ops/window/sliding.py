"""Running the window engine on arrays of any dtype and layout."""

from typing import Any

import numpy as np

from tenprim._ops import kernels
from tenprim._ops.fused.epilogue import Epilogue
from tenprim._ops.map.dispatch import copy_into, is_usable, usable
from tenprim._ops.results import NAMES
from tenprim._ops.window import engine
from tenprim._ops.window.channels import channels_are_last, new_images
from tenprim._ops.window.geometry import Sweep
from tenprim.traits.tensor import DType, Tensor


def runs_along_channels(x: Tensor, axes: tuple[Sweep, ...], dtype: DType) -> bool:
    """Whether vectors had better run along the axis before the swept ones."""
    axis = x.ndim - len(axes) - 1
    lanes = kernels.VECTOR_BYTES // dtype.itemsize
    if axis < 0 or 2 * x.shape[axis] < lanes:
        return False
    return channels_are_last(x, axis) or 4 * axes[-1].outputs <= lanes or axes[-1].stride > 2


def slide(
    name: str,
    kind: str,
    out: Tensor,
    x: Tensor,
    axes: tuple[Sweep, ...],
    dtype: DType,
    along: bool,
    weights: Any = 1,
    bias: Any = 0,
    padding: Any = 0,
    divisor: float = 1,
    epilogue: Epilogue | None = None,
) -> None:
    """Fill `out` with a "sum" or a "max" in `dtype`. Weights and bias broadcast over planes."""
    axis = out.ndim - len(axes) - 1
    vector_axis = axis if along else -1
    direct = is_usable(out, dtype) and (
        out.strides[vector_axis] == out.itemsize or out.shape[vector_axis] == 1
    )
    target = out if direct else new_images(out.shape, dtype, along, name, axis)
    terms = np.asarray(weights, dtype), np.asarray(bias, dtype), np.asarray(padding, dtype)
    source, kernel = usable(x, dtype, name), f"{kind}_{NAMES[dtype]}"
    engine.slide(kernel, target, source, axes, along, *terms, divisor, epilogue if direct else None)
    if not direct:
        copy_into(out, target)
        if epilogue:
            epilogue.finish(out)
