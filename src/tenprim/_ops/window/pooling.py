"""Max and average pooling."""

import math
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from tenprim._ops.map import functions as elementwise
from tenprim._ops.reduce import functions as reductions
from tenprim._ops.results import delivered
from tenprim._ops.rows import Decorator, of_rank, row, settled_by
from tenprim._ops.window.engine import Slider, channels_are_last, new_images
from tenprim._ops.window.geometry import Axes, Sweep, per_axis, sweeps, windows_of
from tenprim._ops.window.pooling_choice import Method, choose, trimmed
from tenprim._ops.window.runs import Runs, shrinkage
from tenprim._runtime.arguments import flag, hashable
from tenprim._runtime.arrays import as_array
from tenprim.errors import ArgumentTypeError, ValidationError
from tenprim.traits.tensor import ArrayLike, DType, Tensor

__all__ = ["avg_pool1d", "avg_pool2d", "avg_pool3d", "max_pool1d", "max_pool2d", "max_pool3d"]

Fill = Callable[[Tensor, Tensor], Any]  # a result, from an input
OPTIONS = ("kernel_size", "stride", "padding", "dilation")
NAMES = {(kind, rank): f"{kind}_pool{rank}d" for kind in ("max", "avg") for rank in (1, 2, 3)}


class Setup(NamedTuple):
    """What the shape, layout, dtype and options of a call settle."""

    axes: Axes
    shape: tuple[int, ...]
    dtype: DType
    fill: Fill


def _reduce_windows(reduction: Callable[..., Any], axes: Axes, out: Tensor, x: Tensor) -> None:
    reduction(windows_of(x, axes), tuple(range(-len(axes), 0)), out=out)


def _slider(name: str, method: Method, axes: Axes, padding: Any = 0, divisor: float = 1) -> Fill:
    """Fills with each window's maximum, or its sum over the divisor."""
    kind, dtype = method.kind, method.dtype
    if method.name == "runs":
        return Runs(name, kind, axes, method.abreast, dtype, padding, divisor).fill
    weight = shrinkage(math.prod([a.window for a in axes])) if kind == "sum" else 1
    along, divisor = method.along_channels, divisor * weight
    return Slider(name, kind, axes, dtype, along, weight, padding=padding, divisor=divisor).fill


def _bounds(axis: Sweep, include_pad: bool) -> tuple[int, int]:
    """The positions that count towards a mean."""
    return (-axis.before, axis.length + axis.after) if include_pad else (0, axis.length)


def _is_whole(axis: Sweep, include_pad: bool) -> bool:
    low, high = _bounds(axis, include_pad)
    return low <= -axis.before and axis.needs(axis.outputs) - axis.before <= high


def _counts(axis: Sweep, include_pad: bool, dtype: DType) -> Tensor:
    """Only the windows at the two ends can be short."""
    low, high = _bounds(axis, include_pad)
    counts = np.full(axis.outputs, axis.window, dtype)
    ends = min(axis.window // axis.stride + 1, axis.outputs)
    for first in (0, axis.outputs - ends):
        starts = np.arange(first, first + ends) * axis.stride - axis.before
        stops = np.minimum(starts + axis.window, high)
        counts[first : first + ends] = stops - np.maximum(starts, low)
    return counts


def _average(name: str, method: Method, axes: Axes, include_pad: bool) -> Fill:
    summed, met = method.dtype, trimmed(axes)
    if all(_is_whole(axis, include_pad) for axis in axes):
        return _slider(name, method, met, divisor=math.prod([a.window for a in axes]))
    weight = shrinkage(math.prod([a.window for a in met]))
    add_up = _slider(name, method, met, divisor=1 / weight)

    def fill(out: Tensor, x: Tensor) -> None:
        sums = out if out.dtype == summed else np.empty_like(out, summed)
        add_up(sums, x)
        divisors = np.array(weight, summed)
        for axis in axes:
            even = _is_whole(axis, include_pad)
            counts = axis.window if even else _counts(axis, include_pad, summed)
            divisors = elementwise.multiply(divisors[..., None], counts, dtype=summed)
        elementwise.divide(sums, divisors, out=out)

    return fill


def _by_parts(fill: Fill, out: Tensor, x: Tensor) -> None:
    fill(out.real, x.real)
    fill(out.imag, x.imag)


@lru_cache(512)
def _setup(
    name: str,
    rank: int,
    shape: tuple[int, ...],
    dtype: DType,
    last: bool,
    options: tuple[Any, ...],
    ceil_mode: bool,
    include_pad: bool | None,
) -> Setup:
    """The OPTIONS are as `hashable` gives them. `include_pad` is None for a maximum."""
    size, stride, padding, dilation = options
    if not rank <= len(shape) <= 60 or 0 in shape[-rank:]:
        raise ValidationError(f"{name}: x has shape {shape}; expected {rank} last axes, none empty")
    windows = per_axis(size, rank, "kernel_size", name)
    axes = sweeps(name, shape[-rank:], windows, stride, padding, dilation, ceil_mode)
    if any(max(a.before, a.after) >= a.reach for a in axes):
        raise ValidationError(f"{name}: padding is {padding}; expected less than the window spans")
    dtype = dtype.newbyteorder("=")
    if include_pad is not None:
        dtype = dtype if dtype.kind in "fc" else np.dtype(np.float64)
    elif dtype.kind == "c":
        raise ArgumentTypeError(f"{name}: cannot take {dtype}, as complex numbers have no order")
    fill: Fill
    method = choose("max" if include_pad is None else "sum", shape, axes, dtype, last)
    if method.name == "reduction":
        reduction = reductions.max if include_pad is None else reductions.mean
        fill = partial(_reduce_windows, reduction, axes)
    elif include_pad is None:
        lowest = np.iinfo(dtype.name).min if dtype.kind in "iu" else -np.inf
        lowest = 0 if dtype.kind == "b" else lowest
        fill = _slider(name, method, trimmed(axes), padding=lowest)
    else:
        fill = _average(name, method, axes, include_pad)
        fill = partial(_by_parts, fill) if dtype.kind == "c" else fill
    return Setup(axes, (*shape[:-rank], *[a.outputs for a in axes]), dtype, fill)


def _checked(
    kind: str, rank: int, x: Any, kernel_size: Any, stride: Any, padding: Any, ceil_mode: Any,
    dilation: Any = 1, count_include_pad: Any = None,
) -> tuple[Setup, Tensor, bool]:  # fmt: skip
    """The setup, x, and whether its channels are last."""
    name = NAMES[kind, rank]
    x = as_array(x, name, "x")
    last = channels_are_last(x, x.ndim - rank - 1)
    steps = kernel_size, kernel_size if stride is None else stride, padding, dilation
    options, ceil_mode = hashable(steps, OPTIONS, name), flag(ceil_mode, name, "ceil_mode")
    include_pad = None if kind == "max" else flag(count_include_pad, name, "count_include_pad")
    return _setup(name, rank, x.shape, x.dtype, last, options, ceil_mode, include_pad), x, last


def _pool(name: str, rank: int, call: tuple[Setup, Tensor, bool], out: Any) -> Tensor:
    (_, shape, dtype, fill), x, last = call
    result = new_images(shape, dtype, last, name, x.ndim - rank - 1)
    fill(result, x)
    return result if out is None else delivered(result, out, name)


def _max_pool(
    rank: int,
    x: ArrayLike,
    kernel_size: Any,
    *,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """The largest value, or NaN, in each window over the last 1, 2 or 3 axes, as the name says.

    Parameters
    ----------
    x : array_like
        Real numbers, with any number of leading axes.
    kernel_size : int or sequence of int
        The window's taps: one count for all pooled axes, or one for each.
    stride : int or sequence of int, optional
        The distance between windows; by default `kernel_size`.
    padding : int or str or sequence, default 0
        A count of ignored elements on both sides of each spatial axis; or a count or a
        (before, after) pair for each; or "valid" for none; or "same" for `ceil(length /
        stride)` outputs.
    dilation : int or sequence of int, default 1
        The distance between a window's taps.
    ceil_mode : bool, default False
        Whether to keep a last window that runs past the padding, as PyTorch does.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.

    Returns
    -------
    ndarray
        One value for each window, in the dtype of `x`.

    Raises
    ------
    ArgumentTypeError
        If `x` is complex.
    ValidationError
        If a pooled axis is missing, empty or too short for a window, an option is out of
        range, the padding is as long as a window, or `out` does not fit.

    Examples
    --------
    >>> tp.max_pool1d([1, 3, 2, 6, 5], 2, ceil_mode=True)
    array([3, 6, 5])
    >>> tp.max_pool2d(np.ones((8, 3, 32, 32)), 3, stride=2, padding=1).shape
    (8, 3, 16, 16)
    >>> tp.max_pool3d(np.ones((4, 6, 8)), (1, 2, 4)).shape
    (4, 3, 2)
    """
    call = _checked("max", rank, x, kernel_size, stride, padding, ceil_mode, dilation)
    return _pool(NAMES["max", rank], rank, call, out)


def _avg_pool(
    rank: int,
    x: ArrayLike,
    kernel_size: Any,
    *,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    out: Tensor | None = None,
) -> Tensor:
    """The mean of each window over the last 1, 2 or 3 axes, as the name says.

    Parameters
    ----------
    x : array_like
        The values, with any number of leading axes.
    kernel_size : int or sequence of int
        The window's taps: one count for all pooled axes, or one for each.
    stride : int or sequence of int, optional
        The distance between windows; by default `kernel_size`.
    padding : int or str or sequence, default 0
        A count of zeros on both sides of each spatial axis; or a count or a (before, after)
        pair for each; or "valid" for none; or "same" for `ceil(length / stride)` outputs.
    ceil_mode : bool, default False
        Whether to keep a last window that runs past the padding, as PyTorch does.
    count_include_pad : bool, default True
        Whether the padding counts towards a mean's divisor.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.

    Returns
    -------
    ndarray
        One value for each window. Bools and integers give float64.

    Raises
    ------
    ValidationError
        If a pooled axis is missing, empty or too short for a window, an option is out of
        range, the padding is as long as a window, or `out` does not fit.

    Examples
    --------
    >>> tp.avg_pool1d([1, 3, 2, 6, 5], 2, ceil_mode=True)
    array([2., 4., 5.])
    >>> tp.avg_pool2d(np.ones((8, 3, 32, 32)), 3, stride=2, padding=1).shape
    (8, 3, 16, 16)
    >>> tp.avg_pool3d(np.ones((4, 6, 8)), (1, 2, 4)).shape
    (4, 3, 2)
    """
    call = _checked("avg", rank, x, kernel_size, stride, padding, ceil_mode, 1, count_include_pad)
    return _pool(NAMES["avg", rank], rank, call, out)


def _row(kind: str, rank: int) -> Decorator:
    checked, samples = partial(_checked, kind, rank), (f"x{rank}, 2",)
    infer, chunks = settled_by(checked), ("pool", checked)
    return row("windows", tensors="x", infer=infer, samples=samples, chunks=chunks)


max_pool1d, max_pool2d, max_pool3d = [
    _row("max", rank)(of_rank(_max_pool, rank, NAMES["max", rank])) for rank in (1, 2, 3)
]
avg_pool1d, avg_pool2d, avg_pool3d = [
    _row("avg", rank)(of_rank(_avg_pool, rank, NAMES["avg", rank])) for rank in (1, 2, 3)
]
