"""What a chunk contributes to a reduction, and how those contributions merge.

Each function takes an array and axes, and leaves those axes 1 long. Floats are kept in float64.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from dask.array import Array

from tenprim._kernels.dtypes import computed_in
from tenprim._ops.map import functions as each
from tenprim._ops.reduce import functions as fold
from tenprim._ops.reduce.norms import log_softmax
from tenprim.dask._arrays import sample
from tenprim.dask._tasks import Axes, Function, Operand, cast, map_chunks, merge_chunks, records
from tenprim.traits.tensor import Tensor

SHRINK = 2.0**-64  # no sum of finite values overflows at this scale
FACTORS_IN_RANGE = 512  # mantissas whose product cannot underflow
NEAR_OVERFLOW = 2.0**960

_sum = partial(fold.sum, keepdims=True)
_max = partial(fold.max, keepdims=True)


class Summary(NamedTuple):
    of_chunk: Function
    merge: Function


def summarise(name: str, summary: Summary, x: Array, axes: Axes, *extras: Operand) -> Array:
    """The summary of x over `axes`. The extras follow the chunk as arguments."""
    of_chunk = partial(summary.of_chunk, axes=axes)
    dtype = of_chunk(np.ones((1,) * x.ndim, x.dtype), *[sample(e) for e, _ in extras]).dtype
    chunks = {
        axis: (1,) * len(sizes) if axis in axes else sizes for axis, sizes in enumerate(x.chunks)
    }
    parts = map_chunks(name, of_chunk, [(x, range(x.ndim)), *extras], chunks, dtype)
    return merge_chunks(name, summary.merge, parts, axes)


def _finite_or(x: Tensor, other: Any) -> Any:
    return each.where(each.isfinite(x), x, other)


def _fold(function: Function, x: Tensor, axes: Axes) -> Any:
    return function(x, axis=axes, keepdims=True)


def merged_by(merge: Function, function: Function) -> Summary:
    """For a reduction whose results over chunks merge by another, or by itself."""
    return Summary(partial(_fold, function), partial(_fold, merge))


def _total(x: Tensor, axes: Axes) -> Tensor:
    total = cast(fold.sum(x, axes, computed_in(x.dtype.name), keepdims=True), np.float64)
    shrunk = each.multiply(total, SHRINK)
    if not fold.all(each.isfinite(total)):
        shrunk = _sum(each.multiply(x, SHRINK, dtype=np.float64), axes)
    return records(total=total, shrunk=shrunk)


def _merge_totals(parts: Tensor, axes: Axes) -> Tensor:
    return records(total=_sum(parts["total"], axes), shrunk=_sum(parts["shrunk"], axes))


def total_over(summary: Tensor, divisor: Any) -> Any:
    rescued = each.divide(summary["shrunk"], divisor * SHRINK)
    return _finite_or(each.divide(summary["total"], divisor), rescued)


def _long_product(factors: Tensor, axes: Axes) -> tuple[Tensor, Tensor]:
    """A mantissa and a power of two, whatever the product's size."""
    shape = [1 if axis in axes else n for axis, n in enumerate(factors.shape)]
    rows = np.moveaxis(factors, axes, range(-len(axes), 0)).reshape(math.prod(shape), -1)
    exponent = np.zeros(len(rows), np.int64)
    while True:
        with np.errstate(all="ignore"):
            rows, exponents = np.frexp(rows)
        exponent += fold.sum(exponents, 1)
        if rows.shape[1] == 1:
            return rows.reshape(shape), exponent.reshape(shape)
        groups = np.array_split(rows, -(-rows.shape[1] // FACTORS_IN_RANGE), axis=1)
        rows = np.stack([fold.prod(group, 1) for group in groups], axis=1)


def _product(x: Tensor, axes: Axes) -> Tensor:
    product = fold.prod(x, axes, np.float64, keepdims=True)
    size, limits = each.abs(product), np.finfo(np.float64)
    in_range = limits.tiny <= fold.min(size) and fold.max(size) <= limits.max
    mantissa, exponent = _long_product(product if in_range else cast(x, np.float64), axes)
    return records(mantissa=mantissa, exponent=exponent)


def _merge_products(parts: Tensor, axes: Axes) -> Tensor:
    mantissa, exponent = _long_product(parts["mantissa"], axes)
    return records(mantissa=mantissa, exponent=exponent + _sum(parts["exponent"], axes))


def product_of(summary: Tensor) -> Any:
    with np.errstate(all="ignore"):
        return np.ldexp(summary["mantissa"], summary["exponent"].clip(-4096, 4096).astype(np.intc))


def _moments(x: Tensor, present: Any = True, *, axes: Axes) -> Tensor:
    """The mean is `anchor + offset`: rounded to one float, a large one would spoil the variance."""
    options: dict[str, Any] = {"keepdims": True, "where": present}
    anchor = fold.mean(x, axes, np.float64, **options)
    offset = fold.mean(each.subtract(x, anchor, dtype=np.float64), axes, **options)
    count = math.prod(x.shape[axis] for axis in axes) if present is True else _sum(present, axes)
    return records(
        count=np.asarray(count, np.float64),
        anchor=anchor,
        offset=_finite_or(offset, 0),
        deviation=fold.std(x, axes, np.float64, **options),
    )


def headroom(size: Tensor) -> Any:
    """A factor that keeps the difference of two values in range, where they are this large."""
    return each.where(each.greater(size, NEAR_OVERFLOW), 0.25, 1.0)


def _merge_moments(parts: Tensor, axes: Axes) -> Tensor:
    count = _sum(parts["count"], axes)
    shares = each.divide(parts["count"], count)
    scale = headroom(_max(each.maximum(each.abs(parts["anchor"]), parts["deviation"]), axes))
    anchors, offsets, deviations = (
        each.multiply(parts[field], scale) for field in ("anchor", "offset", "deviation")
    )

    def means_from(origin: Tensor) -> tuple[Tensor, Tensor]:
        means = each.add(each.subtract(anchors, origin), offsets)
        return means, _sum(each.multiply(means, shares), axes)

    # Starting from one of the means leaves equal values a variance of exactly 0.
    start = _max(each.add(anchors, offsets), axes)
    anchor = each.add(start, means_from(start)[1])
    means, offset = means_from(anchor)
    distances = each.hypot(deviations, each.subtract(means, offset))
    unit = each.maximum(_max(distances, axes), np.finfo(np.float64).tiny)
    squares = each.multiply(each.square(each.divide(distances, unit)), shares)
    deviation = each.multiply(each.sqrt(_sum(squares, axes)), unit)
    return records(
        count=count,
        anchor=each.divide(anchor, scale),
        offset=each.divide(offset, scale),
        deviation=each.divide(deviation, scale),
    )


def _merge_masked_moments(parts: Tensor, axes: Axes) -> Tensor:
    """A part with no values takes another's anchor, so that it sets no scale."""
    count = parts["count"]
    other = fold.max(parts["anchor"], axes, None, True, -np.inf, each.greater(count, 0))
    stand_ins: dict[str, Any] = {"anchor": other, "offset": 0.0, "deviation": 0.0}
    fields = {name: each.where(count, parts[name], x) for name, x in stand_ins.items()}
    return _merge_moments(records(count=count, **fields), axes)


def _excess(x: Tensor, axes: Axes) -> Any:
    """logsumexp(x) - max(x), accurate however small. It is 0 where the maximum is not finite."""
    return _finite_or(each.negative(_max(log_softmax(x, axes), axes)), 0)


def _exponentials(x: Tensor, axes: Axes) -> Tensor:
    x = cast(x, np.float64)
    return records(peak=_max(x, axes), excess=_excess(x, axes))


def _merge_exponentials(parts: Tensor, axes: Axes) -> Tensor:
    peak = _max(parts["peak"], axes)
    logs = each.add(each.subtract(parts["peak"], peak), parts["excess"])
    excess = each.add(_max(logs, axes), _excess(logs, axes))
    return records(peak=peak, excess=_finite_or(excess, 0))


def _position(
    locate: Function, extreme: Function, shape: Axes, x: Tensor, *starts: Tensor, axes: Axes
) -> Tensor:
    """`shape` is the whole array's along `axes`, and `starts` is the chunk's place in it."""
    local = locate(x, axis=axes[0] if len(axes) == 1 else None, keepdims=True)
    index = np.zeros_like(local)
    places = np.unravel_index(local.ravel(), [x.shape[axis] for axis in axes])
    for place, start, length in zip(places, starts, shape, strict=True):
        index = index * length + place.reshape(local.shape) + start[0]
    return records(value=extreme(x, axes, keepdims=True), index=index)


def _merge_positions(extreme: Function, parts: Tensor, axes: Axes) -> Tensor:
    values = parts["value"]
    best = extreme(values, axes, keepdims=True)
    both_nan = each.logical_and(each.isnan(values), each.isnan(best))
    wins = each.logical_or(each.equal(values, best), both_nan)
    indices = each.where(wins, parts["index"], np.iinfo(np.int64).max)
    return records(value=best, index=fold.min(indices, axes, keepdims=True))


def positions(locate: Function, extreme: Function, shape: Axes) -> Summary:
    return Summary(partial(_position, locate, extreme, shape), partial(_merge_positions, extreme))


TOTAL = Summary(_total, _merge_totals)
PRODUCT = Summary(_product, _merge_products)
MOMENTS = Summary(_moments, _merge_moments)
MASKED_MOMENTS = Summary(_moments, _merge_masked_moments)
EXPONENTIALS = Summary(_exponentials, _merge_exponentials)
