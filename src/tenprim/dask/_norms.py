"""softmax and the norms. Across chunks they summarise each slice, and then apply the summary."""

import math
from functools import partial
from typing import Any

import numpy as np
from dask.array import Array

from tenprim._ops.map import functions as each
from tenprim._ops.reduce import norms
from tenprim._runtime.arrays import axis_index
from tenprim.dask._arrays import is_number, is_split, lazy, sample
from tenprim.dask._reductions import named_axes
from tenprim.dask._refusals import refuse_options
from tenprim.dask._summaries import EXPONENTIALS, MOMENTS, headroom, summarise
from tenprim.dask._tasks import Axes, Operand, align, cast, map_chunks
from tenprim.errors import ValidationError
from tenprim.traits.tensor import DType, Tensor

__all__ = ["batch_norm", "layer_norm", "log_softmax", "rms_norm", "softmax"]


def _apply_exponentials(name: str, dtype: DType, summary: Tensor, x: Tensor) -> Any:
    peak = each.where(each.isfinite(summary["peak"]), summary["peak"], math.nan)
    y = each.subtract(x, peak, dtype=np.float64)
    if name == "log_softmax":
        return cast(each.subtract(y, summary["excess"], y), dtype)
    return cast(each.divide(each.exp(y, y), each.exp(summary["excess"]), y), dtype)


def _apply_moments(
    name: str, dtype: DType, eps: float, varying: Axes, summary: Tensor, x: Tensor, *affine: Any
) -> Any:
    deviation = summary["deviation"]
    if name == "rms_norm":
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


def _parameter(name: str, argument: str, value: Any, x: Array, axes: Axes) -> Operand:
    if value is None or is_number(value):
        return value, ()
    array = lazy(value, name, argument)
    expected = tuple(x.shape[axis] for axis in axes)
    pairs = zip(array.shape[::-1], expected[::-1], strict=False)
    if array.ndim > len(axes) or any(n not in (1, length) for n, length in pairs):
        raise ValidationError(f"{name}: {argument} has shape {array.shape}; expected {expected}")
    return array, axes[len(axes) - array.ndim :]


def _normalise(
    name: str, data: Any, out: None, parameters: dict[str, Any], **options: Any
) -> Array:
    refuse_options(name, out=out)
    x = lazy(data, name, "x")
    in_memory = partial(getattr(norms, name), **options)
    in_memory(sample(x))
    if name == "batch_norm":
        varying: Axes = (axis_index(options["axis"], x.ndim, name),)
        has_moments = parameters["mean"] is not None
        reduced = tuple(axis for axis in range(x.ndim) if axis not in varying and not has_moments)
    else:
        varying = reduced = named_axes(options["axis"], x.ndim, name)
    given = [
        _parameter(name, argument, value, x, varying) for argument, value in parameters.items()
    ]
    dtype = in_memory(sample(x), *[sample(value) for value, _ in given]).dtype

    operands, chunks = align((x, range(x.ndim)), *given)
    x = operands[0][0]
    if x.size == 0 or not is_split(x, reduced):
        return map_chunks(name, in_memory, operands, chunks, dtype)
    if "eps" in options:
        summary = MOMENTS
        apply = partial(_apply_moments, name, dtype, float(options["eps"]), varying)
    else:
        summary, apply = EXPONENTIALS, partial(_apply_exponentials, name, dtype)
    if name == "batch_norm":
        del operands[1:3]  # the mean and variance, which were not given
    merged = summarise(name, summary, x, reduced), range(x.ndim)
    return map_chunks(name, apply, [merged, *operands], chunks, dtype)


def softmax(x: Any, axis: Any = -1, *, out: None = None) -> Array:
    """exp(x) / sum(exp(x)) over `axis`. Where the largest value is not finite, all are NaN."""
    return _normalise("softmax", x, out, {}, axis=axis)


def log_softmax(x: Any, axis: Any = -1, *, out: None = None) -> Array:
    """x - logsumexp(x) over `axis`, accurate however near 0 a result is."""
    return _normalise("log_softmax", x, out, {}, axis=axis)


def layer_norm(
    x: Any,
    weight: Any = None,
    bias: Any = None,
    *,
    axis: Any = -1,
    eps: float = 1e-5,
    out: None = None,
) -> Array:
    """(x - mean) / sqrt(var + eps) * weight + bias, over one axis or a tuple of them."""
    return _normalise("layer_norm", x, out, {"weight": weight, "bias": bias}, axis=axis, eps=eps)


def rms_norm(
    x: Any, weight: Any = None, *, axis: Any = -1, eps: float = 1e-5, out: None = None
) -> Array:
    """x / sqrt(mean(x²) + eps) * weight, over one axis or a tuple of them."""
    return _normalise("rms_norm", x, out, {"weight": weight}, axis=axis, eps=eps)


def batch_norm(
    x: Any,
    mean: Any = None,
    var: Any = None,
    weight: Any = None,
    bias: Any = None,
    *,
    axis: int = 1,
    eps: float = 1e-5,
    out: None = None,
) -> Array:
    """(x - mean) / sqrt(var + eps) * weight + bias per channel; by default, x's own moments."""
    parameters = {"mean": mean, "var": var, "weight": weight, "bias": bias}
    return _normalise("batch_norm", x, out, parameters, axis=axis, eps=eps)
