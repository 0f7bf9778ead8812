"""conv1d, conv2d and conv3d."""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from tenprim._kernels.products import computed_in
from tenprim._ops.copies import copy_into, is_usable
from tenprim._ops.fused.epilogue import Epilogue
from tenprim._ops.results import delivered, direct_output
from tenprim._ops.rows import Decorator, of_rank, row, settled_by
from tenprim._ops.window import methods
from tenprim._ops.window.choice import choose_method
from tenprim._ops.window.engine import channels_are_last, new_images
from tenprim._ops.window.geometry import STEPS, Axes, sweeps
from tenprim._runtime.arguments import hashable, integer
from tenprim._runtime.arrays import as_array
from tenprim._runtime.constants import constant_buffer
from tenprim._runtime.tuning import IMAGE_CHUNK, SMALL_IMAGES
from tenprim.errors import ValidationError
from tenprim.traits.tensor import ArrayLike, DType, Tensor

__all__ = ["conv1d", "conv2d", "conv3d"]

Shape = tuple[int, ...]
NAMES = dict(enumerate(__all__, 1))  # by rank


class Setup(NamedTuple):
    """What the shapes, dtypes and options of a call settle."""

    axes: Axes
    shape: tuple[int, ...]
    dtype: DType
    computed: DType
    method: Callable[[methods.Filters], methods.Run]


@lru_cache(512)
def _setup(
    rank: int,
    x: Shape,
    w: Shape,
    b: Shape | None,
    dtypes: Any,
    options: Any,
    groups: int,
    last: bool,
    kept: bool,
) -> Setup:
    name = NAMES[rank]
    if len(x) - rank not in (1, 2) or len(w) != rank + 2:
        raise ValidationError(
            f"{name}: x has shape {x} and w has shape {w}; expected ([images,] channels) "
            f"and (output channels, channels of a group), each with {rank} spatial axes after that"
        )
    channels = x[-rank - 1]
    if groups < 1 or w[0] % groups:
        raise ValidationError(
            f"{name}: groups is {groups}, which does not divide w's {w[0]} outputs"
        )
    if channels != groups * w[1]:
        raise ValidationError(
            f"{name}: x has {channels} channels; expected {groups * w[1]}, "
            f"as w takes {w[1]} in each of {groups} groups"
        )
    if b is not None and b != w[:1]:
        raise ValidationError(f"{name}: b has shape {b}; expected {w[:1]}")
    axes = sweeps(name, x[-rank:], w[2:], *options)
    dtype, lead = np.result_type(*dtypes), x[: -rank - 1]
    computed = np.dtype(computed_in(dtype.name))
    method = choose_method(math.prod(lead), w, axes, groups, computed, last, kept)
    return Setup(axes, (*lead, w[0], *[a.outputs for a in axes]), dtype, computed, method)


def _chunks(out: Tensor, x: Tensor, axes: Axes) -> Iterator[tuple[Tensor, Tensor, Axes]]:
    """A few images at a time, or bands of one, so that copies of them stay small."""
    image_bytes = max(x[:1].size, out[:1].size, 1) * max(out.itemsize, 4)
    count, first = max(IMAGE_CHUNK // image_bytes, 1), axes[0]
    count = -(-len(x) // -(-len(x) // count))
    halo = min(first.reach, first.length) // first.stride
    band = max(first.outputs * IMAGE_CHUNK // image_bytes, 8 * halo, 2) // 2 * 2
    for start in range(0, len(x), count):
        images, results = x[start : start + count], out[start : start + count]
        if band >= first.outputs:
            yield results, images, axes
            continue
        for top in range(0, first.outputs, band):
            outputs, low = min(band, first.outputs - top), top * first.stride - first.before
            inside = images[:, :, max(low, 0) : max(low + first.needs(outputs), 0)]
            own = first._replace(length=inside.shape[2], before=max(-low, 0), outputs=outputs)
            yield results[:, :, top : top + outputs], inside, (own, *axes[1:])


def _fill(out: Tensor, x: Tensor, setup: Setup, filters: methods.Filters) -> None:
    axes, _, _, dtype, method = setup
    run = method(filters)
    if x.size + out.size < SMALL_IMAGES:
        run(out, x, axes)
        return
    copies = method is methods.by_contraction or not (is_usable(x, dtype) and is_usable(out, dtype))
    if method in (methods.by_sliding, methods.by_rows):
        copies |= out.strides[-1] != out.itemsize
    if method is methods.by_sliding:
        copies |= methods.slides_along_channels(filters.groups, channels_are_last(x), axes, dtype)
    for chunk in _chunks(out, x, axes) if copies else [(out, x, axes)]:
        run(*chunk)


def _checked(
    rank: int, x: Any, w: Any, b: Any, stride: Any, padding: Any, dilation: Any, groups: Any
) -> tuple[Setup, Tensor, Tensor, Tensor | None, int, bool]:
    """The setup, x, w, b, the groups, and whether channels are last."""
    name = NAMES[rank]
    x, w = as_array(x, name, "x"), as_array(w, name, "w")
    b = None if b is None else as_array(b, name, "b")
    groups = groups if type(groups) is int else integer(groups, name, "groups")
    last = channels_are_last(x, x.ndim - rank - 1)
    setup = _setup(
        rank,
        x.shape,
        w.shape,
        None if b is None else b.shape,
        (x.dtype, w.dtype, w.dtype if b is None else b.dtype),
        hashable((stride, padding, dilation), STEPS, name),
        groups,
        last,
        constant_buffer(w) is not None,
    )
    return setup, x, w, b, groups, last


def _convolve(
    rank: int, x: Any, w: Any, b: Any = None, stride: Any = 1, padding: Any = 0, dilation: Any = 1,
    groups: int = 1, out: Any = None, epilogue: Epilogue | None = None,
) -> Tensor:  # fmt: skip
    setup, x, w, b, groups, last = _checked(rank, x, w, b, stride, padding, dilation, groups)
    name, channel = NAMES[rank], x.ndim - rank - 1
    result = None if out is None else direct_output(out, setup.shape, setup.dtype, (x, w, b), name)
    if result is None:
        result = new_images(setup.shape, setup.dtype, last, name, channel)
    if epilogue:
        epilogue.bind(result)

    images, results = (x, result) if channel else (x[None], result[None])
    if x.size == 0:
        copy_into(results, methods.ZERO if b is None else b.reshape(-1, *[1] * rank))
        if epilogue:
            epilogue.finish(result)
    elif result.size:
        _fill(results, images, setup, methods.Filters(name, w, b, groups, setup.computed, epilogue))
    return result if out is None else delivered(result, out, name)


def _conv(
    rank: int,
    x: ArrayLike,
    w: ArrayLike,
    b: ArrayLike | None = None,
    *,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
    out: Tensor | None = None,
) -> Tensor:
    """Cross-correlation over 1, 2 or 3 spatial axes, as the name says, in PyTorch's layouts.

    Parameters
    ----------
    x : array_like
        Of shape (images, channels, ...) or (channels, ...), with the spatial axes last.
    w : array_like
        Filters, of shape (outputs, channels / groups, ...), with the window's axes last. A
        `constant` is packed only once.
    b : array_like, optional
        A bias, of shape (outputs,).
    stride : int or sequence of int, default 1
        The distance between windows: one for all spatial axes, or one for each.
    padding : int or str or sequence, default 0
        A count of zeros on both sides of each spatial axis; or a count or a (before, after)
        pair for each; or "valid" for none; or "same" for `ceil(length / stride)` outputs.
    dilation : int or sequence of int, default 1
        The distance between a window's taps.
    groups : int, default 1
        Channels and outputs are cut into so many runs, and each run of outputs sees only
        its own run of channels.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.

    Returns
    -------
    ndarray
        As `x`, with outputs in place of channels, in the inputs' promoted dtype. Integer
        results are exact. Channels lie last in memory if those of `x` do.

    Raises
    ------
    ValidationError
        If the shapes and `groups` do not match, an option is out of range, the window is
        longer than the padded input, or `out` does not fit.

    Examples
    --------
    >>> tp.conv1d([[1, 2, 4, 8]], [[[-1, 1]]])
    array([[1, 2, 4]])
    >>> tp.conv2d(np.ones((8, 3, 32, 32)), np.ones((16, 3, 3, 3)), stride=2, padding=1).shape
    (8, 16, 16, 16)
    >>> tp.conv3d(np.ones((1, 4, 4, 4)), np.ones((2, 1, 3, 3, 3)), padding="same").shape
    (2, 4, 4, 4)
    """
    return _convolve(rank, x, w, b, stride, padding, dilation, groups, out)


def _row(rank: int) -> Decorator:
    checked = partial(_checked, rank)
    return row(
        "windows",
        tensors="x w b",
        infer=settled_by(checked),
        samples=(f"x{rank}, w{rank}",),
        chunks=("convolution", checked),
        flops=lambda w, result: 2 * result.size * math.prod(np.shape(w)[1:]),
        with_epilogue=partial(_convolve, rank),
    )


conv1d, conv2d, conv3d = [_row(rank)(of_rank(_conv, rank, name)) for rank, name in NAMES.items()]
