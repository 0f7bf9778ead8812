"""Max and average pooling."""

import functools
import math
from typing import Any

import numpy as np

from tenprim._kernels.dtypes import computed_in
from tenprim._ops.map import functions as elementwise
from tenprim._ops.reduce import functions as reductions
from tenprim._ops.results import NAMES, delivered
from tenprim._ops.window.channels import channels_are_last, new_images
from tenprim._ops.window.geometry import Sweep, hashable_options, per_axis, sweeps, windows_of
from tenprim._ops.window.sliding import runs_along_channels, slide
from tenprim._runtime.arguments import flag
from tenprim._runtime.arrays import as_array
from tenprim._runtime.recording import answer, recordable
from tenprim.errors import ArgumentTypeError, ValidationError
from tenprim.traits.tensor import DType, Tensor

__all__ = ["avg_pool1d", "avg_pool2d", "avg_pool3d", "max_pool1d", "max_pool2d", "max_pool3d"]

LARGE_WINDOW = 48  # taps; with no padding, the reduce engine takes these


def _prepare(
    name: str,
    rank: int,
    x: Any,
    size: Any,
    stride: Any,
    padding: Any,
    dilation: Any,
    ceil_mode: bool,
) -> tuple[Tensor, tuple[Sweep, ...]]:
    array = as_array(x, name, "x")
    if not rank <= array.ndim <= 60 or 0 in array.shape[-rank:]:
        raise ValidationError(
            f"{name}: x has shape {array.shape}; expected {rank} last axes, none empty"
        )
    windows = per_axis(size, rank, "kernel_size", name)
    stride = windows if stride is None else stride
    axes = sweeps(
        name,
        array.shape[-rank:],
        windows,
        *hashable_options(name, stride, padding, dilation),
        flag(ceil_mode, name, "ceil_mode"),
    )
    if any(max(a.before, a.after) >= a.reach for a in axes):
        raise ValidationError(f"{name}: padding is {padding}; expected less than the window spans")
    return array, axes


def _new_result(name: str, x: Tensor, axes: tuple[Sweep, ...], dtype: Any, out: Any) -> Tensor:
    axis = x.ndim - len(axes) - 1
    shape = (*x.shape[: axis + 1], *[a.outputs for a in axes])
    answer(out, shape, dtype)
    return new_images(shape, dtype, axis >= 0 and channels_are_last(x, axis), name, axis)


def _suits_a_reduction(axes: tuple[Sweep, ...]) -> bool:
    return (
        axes[-1].stride > 2
        and math.prod([a.window for a in axes]) >= LARGE_WINDOW
        and all(a.before == 0 and a.needs(a.outputs) <= a.length for a in axes)
    )


@functools.cache
def _compared_as(dtype: DType) -> tuple[DType, float]:
    """The dtype of the kernel that finds the largest, and a value that loses to all."""
    if dtype.kind == "f":
        return np.dtype(computed_in(dtype.name)), -np.inf
    wide = np.dtype(np.uint64) if dtype.name == "uint64" else np.result_type(dtype, np.int32)
    return wide, 0 if dtype.kind == "b" else np.iinfo(dtype).min


def _max_pool(name: str, x: Tensor, axes: tuple[Sweep, ...], out: Any) -> Any:
    kind = x.dtype.kind
    if kind == "c":
        raise ArgumentTypeError(f"{name}: cannot take {x.dtype}, as complex numbers have no order")
    result = _new_result(name, x, axes, x.dtype, out)
    if _suits_a_reduction(axes):
        reductions.max(windows_of(x, axes), tuple(range(-len(axes), 0)), out=result)
    elif result.size:
        dtype, lowest = _compared_as(x.dtype)
        along = runs_along_channels(x, axes, dtype)
        slide(name, "max", result, x, axes, dtype, along, padding=lowest)
    return delivered(result, out, name)


def _counts(axis: Sweep, include_pad: bool) -> Tensor | None:
    """How many elements each window of an axis averages, or None if all are whole."""
    low, high = (-axis.before, axis.length + axis.after) if include_pad else (0, axis.length)
    if low <= -axis.before and axis.needs(axis.outputs) - axis.before <= high:
        return None
    starts = np.arange(axis.outputs) * axis.stride - axis.before
    counts: Tensor = np.minimum(starts + axis.window, high) - np.maximum(starts, low)
    return counts


def _avg_pool(name: str, x: Tensor, axes: tuple[Sweep, ...], include_pad: bool, out: Any) -> Any:
    result = _new_result(name, x, axes, x.dtype if x.dtype.kind in "fc" else np.float64, out)
    if _suits_a_reduction(axes):
        reductions.mean(windows_of(x, axes), tuple(range(-len(axes), 0)), out=result)
    elif result.size and x.dtype.kind == "c":
        _average(name, result.real, x.real, axes, include_pad)
        _average(name, result.imag, x.imag, axes, include_pad)
    elif result.size:
        _average(name, result, x, axes, include_pad)
    return delivered(result, out, name)


def _average(name: str, out: Tensor, x: Tensor, axes: tuple[Sweep, ...], include_pad: bool) -> None:
    counts = [_counts(axis, include_pad) for axis in axes]
    taps = math.prod([a.window for a in axes])
    dtype = np.dtype(computed_in(NAMES[out.dtype]))
    along = runs_along_channels(x, axes, dtype)
    # A power of two keeps the sums in range, and changes no digit of a normal number.
    weight = 0.5 ** (taps - 1).bit_length()
    if all(own is None for own in counts):
        slide(name, "sum", out, x, axes, dtype, along, weight, divisor=taps * weight)
        return
    sums = out if out.dtype == dtype else _new_result(name, x, axes, dtype, None)
    slide(name, "sum", sums, x, axes, dtype, along, weight)
    divisors = np.array(weight, dtype)
    for own, axis in zip(counts, axes, strict=True):
        divisors = elementwise.multiply(
            divisors[..., None], axis.window if own is None else own, dtype=dtype
        )
    elementwise.divide(sums, divisors, out=out)


def _max_pool_of_rank(rank: int) -> Any:
    name = f"max_pool{rank}d"

    def pool(
        x: Any,
        kernel_size: Any,
        *,
        stride: Any = None,
        padding: Any = 0,
        dilation: Any = 1,
        ceil_mode: bool = False,
        out: Tensor | None = None,
    ) -> Any:
        """The largest value, or NaN, in each window over the last axes of x, as in PyTorch."""
        return _max_pool(
            name, *_prepare(name, rank, x, kernel_size, stride, padding, dilation, ceil_mode), out
        )

    pool.__name__ = pool.__qualname__ = name
    return recordable(pool)


def _avg_pool_of_rank(rank: int) -> Any:
    name = f"avg_pool{rank}d"

    def pool(
        x: Any,
        kernel_size: Any,
        *,
        stride: Any = None,
        padding: Any = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        out: Tensor | None = None,
    ) -> Any:
        """The mean of each window over the last axes of x, as in PyTorch. Integers give float64."""
        array, axes = _prepare(name, rank, x, kernel_size, stride, padding, 1, ceil_mode)
        return _avg_pool(name, array, axes, flag(count_include_pad, name, "count_include_pad"), out)

    pool.__name__ = pool.__qualname__ = name
    return recordable(pool)


max_pool1d, max_pool2d, max_pool3d = map(_max_pool_of_rank, (1, 2, 3))
avg_pool1d, avg_pool2d, avg_pool3d = map(_avg_pool_of_rank, (1, 2, 3))
