"""softmax and the norms. Across chunks they summarise each slice, and then apply the summary."""

import math
from functools import partial
from typing import Any

import numpy as np
from dask.array import Array

from tenprim._ops.map import functions as each
from tenprim._runtime.arrays import axis_index
from tenprim.dask._arrays import is_split
from tenprim.dask._calls import Call
from tenprim.dask._reductions import named_axes
from tenprim.dask._summaries import EXPONENTIALS, MOMENTS, headroom, summarise
from tenprim.dask._tasks import Axes, Operand, align, cast, map_chunks
from tenprim.traits.tensor import DType, Tensor


def _apply_exponentials(logarithm: bool, dtype: DType, summary: Tensor, x: Tensor) -> Any:
    peak = each.where(each.isfinite(summary["peak"]), summary["peak"], math.nan)
    y = each.subtract(x, peak, dtype=np.float64)
    if logarithm:
        return cast(each.subtract(y, summary["excess"], y), dtype)
    return cast(each.divide(each.exp(y, y), each.exp(summary["excess"]), y), dtype)


def _apply_moments(
    centred: bool, eps: float, varying: Axes, dtype: DType, summary: Tensor, x: Tensor, *affine: Any
) -> Any:
    deviation = summary["deviation"]
    if not centred:
        size = each.hypot(each.add(summary["anchor"], summary["offset"]), deviation)
        y = each.divide(x, each.hypot(size, math.sqrt(eps)), dtype=np.float64)
    else:
        scale = headroom(deviation)
        y = each.multiply(x, scale, dtype=np.float64)
        for field in ("anchor", "offset"):
            each.subtract(y, each.multiply(summary[field], scale), y)
        each.divide(y, each.multiply(each.hypot(deviation, math.sqrt(eps)), scale), y)
    others = tuple(axis for axis in range(x.ndim) if axis not in varying)
    for combine, values in zip((each.multiply, each.add), affine, strict=False):
        if values is not None:
            values = np.broadcast_to(values, [x.shape[axis] for axis in varying])
            combine(y, np.expand_dims(values, others), y)
    return cast(y, dtype)


def _normalise(call: Call, kind: str) -> Array:
    """After x come a channel's mean and variance, if it takes those, then a weight and a bias."""
    dtype, x, axis = call.infer().dtype, call.array(0), call.arguments["axis"]
    _, *parameters = call.tensors.values()
    moments = 2 if kind == "channel moments" else 0
    if moments:
        varying: Axes = (axis_index(axis, x.ndim, call.name),)
        reduced = tuple(i for i in range(x.ndim) if i not in varying and parameters[0] is None)
    else:
        varying = reduced = named_axes(axis, x.ndim, call.name)
    given: list[Operand] = [
        (p, varying[len(varying) - getattr(p, "ndim", 0) :]) for p in parameters
    ]
    (whole, *given), chunks = align((x, range(x.ndim)), *given)
    if x.size == 0 or not is_split(whole[0], reduced):
        return map_chunks(call.name, call.task(), [whole, *given], chunks, dtype)
    if kind in LOGARITHM:
        summary, apply = EXPONENTIALS, partial(_apply_exponentials, LOGARITHM[kind], dtype)
    else:
        eps = float(call.arguments["eps"])
        summary, apply = MOMENTS, partial(_apply_moments, CENTRED[kind], eps, varying, dtype)
    merged = summarise(call.name, summary, whole[0], reduced), range(x.ndim)
    return map_chunks(call.name, apply, [merged, whole, *given[moments:]], chunks, dtype)


LOGARITHM = {"exponentials": False, "log exponentials": True}
CENTRED = {"moments": True, "channel moments": True, "mean square": False}
WAYS = {"norm": _normalise}
