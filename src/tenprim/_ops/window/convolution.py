"""conv1d, conv2d and conv3d."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from tenprim._kernels.products import computed_in
from tenprim._ops.fused.epilogue import Epilogue
from tenprim._ops.map.dispatch import copy_into
from tenprim._ops.results import NAMES, checked_output, delivered, is_usable
from tenprim._ops.window import methods
from tenprim._ops.window.filters import ZERO
from tenprim._ops.window.geometry import sweeps
from tenprim._ops.window.images import channels_are_last, chunks, new_images
from tenprim._ops.window.sliding import runs_along_channels
from tenprim._runtime.arguments import integer
from tenprim._runtime.arrays import as_array, share_elements
from tenprim._runtime.constants import constant_buffer
from tenprim._runtime.recording import recordable
from tenprim.errors import ValidationError
from tenprim.traits.tensor import DType, Tensor

__all__ = ["conv1d", "conv2d", "conv3d"]

FEW_OUTPUTS = 3  # channels of a group; fewer would leave most of the micro-kernel's lanes idle
# Output positions that pay for Winograd's larger weights, and for making them anew.
WINOGRAD_KEPT, WINOGRAD_ANEW = 40, 600
COMPUTED_IN = {dtype: np.dtype(computed_in(name)) for dtype, name in NAMES.items()}
FEW_POSITIONS = 256  # too few to pay for packing the weights at all


@lru_cache(512)
def _method(
    images: int, shape: tuple[int, ...], axes: methods.Axes, groups: int, dtype: DType, kept: bool
) -> Callable[[methods.Filters], methods.Run]:
    """The way to convolve with weights of this shape."""
    outputs, inputs = shape[0] // groups, shape[1]
    positions = images * math.prod([a.outputs for a in axes])
    if dtype.kind != "c" and outputs <= FEW_OUTPUTS and inputs <= 8:
        return methods.by_sliding
    if outputs <= FEW_OUTPUTS or any(a.dilation > 1 for a in axes):
        return methods.by_contraction
    if (
        dtype.kind == "f"
        and min(outputs, inputs) >= 16
        and shape[2:][-2:] in ((3,), (1, 3), (3, 3))
        and all(a.stride == 1 for a in axes)
        and positions >= (WINOGRAD_KEPT if kept else WINOGRAD_ANEW)
    ):
        return methods.by_winograd
    return methods.by_windows if kept or positions > FEW_POSITIONS else methods.by_plain_weights


def _fill(out: Tensor, x: Tensor, axes: methods.Axes, filters: methods.Filters) -> None:
    kept = constant_buffer(filters.w) is not None
    method = _method(len(x), filters.w.shape, axes, filters.groups, out.dtype, kept)
    run, dtype = method(filters), filters.dtype
    copies = method is methods.by_contraction or not (is_usable(x, dtype) and is_usable(out, dtype))
    if method is methods.by_sliding:
        copies |= runs_along_channels(x, axes, dtype) or out.strides[-1] != out.itemsize
    for chunk in chunks(x, out, axes) if copies else [(x, out, axes)]:
        run(*chunk)


def _check_channels(
    name: str, rank: int, x: Tensor, w: Tensor, b: Tensor | None, groups: int
) -> None:
    if x.ndim - rank not in (1, 2) or w.ndim != rank + 2:
        raise ValidationError(
            f"{name}: x has shape {x.shape} and w has shape {w.shape}; "
            "expected ([images,] channels) "
            f"and (output channels, channels of a group), each with {rank} spatial axes after that"
        )
    channels = x.shape[-rank - 1]
    if groups < 1 or len(w) % groups:
        raise ValidationError(
            f"{name}: groups is {groups}, which does not divide w's {len(w)} outputs"
        )
    if channels != groups * w.shape[1]:
        raise ValidationError(
            f"{name}: x has {channels} channels; expected {groups * w.shape[1]}, "
            f"as w takes {w.shape[1]} in each of {groups} groups"
        )
    if b is not None and b.shape != w.shape[:1]:
        raise ValidationError(f"{name}: b has shape {b.shape}; expected {w.shape[:1]}")


def _of_rank(rank: int) -> Any:
    name = f"conv{rank}d"

    def convolve(
        x: Any,
        w: Any,
        b: Any = None,
        *,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        out: Any = None,
    ) -> Any:
        """Correlate x, ([images,] channels, *space), with w, (outputs, channels / groups, *taps).

        This is PyTorch's convolution. `padding` is an integer, "same", "valid", or an integer or a
        (before, after) pair for each axis. Channels-last input gives channels-last output.
        """
        x, w = as_array(x, name, "x"), as_array(w, name, "w")
        b = None if b is None else as_array(b, name, "b")
        groups = integer(groups, name, "groups")
        _check_channels(name, rank, x, w, b, groups)
        axes = sweeps(name, x.shape[-rank:], w.shape[2:], stride, padding, dilation)
        inputs = [x, w] if b is None else [x, w, b]
        dtype = np.result_type(*inputs)
        shape = (*x.shape[: -rank - 1], len(w), *[a.outputs for a in axes])
        channel = x.ndim - rank - 1
        epilogue, out = (out, None) if isinstance(out, Epilogue) else (None, out)
        result = None if out is None else checked_output(out, shape, dtype, name)
        if (
            result is None
            or result.dtype != dtype
            or any(share_elements(result, a) for a in inputs)
        ):
            result = new_images(shape, dtype, channels_are_last(x, channel), name, channel)

        images, results = (x, result) if channel else (x[None], result[None])
        if epilogue:
            epilogue.bind(result)
        filters = methods.Filters(name, w, b, groups, COMPUTED_IN[dtype], epilogue)
        if x.size == 0:
            copy_into(results, ZERO if b is None else b.reshape(-1, *[1] * rank))
            if epilogue:
                epilogue.finish(result)
        elif result.size:
            _fill(results, images, axes, filters)
        return delivered(result, out, name)

    convolve.__name__ = convolve.__qualname__ = name
    return recordable(convolve)


conv1d, conv2d, conv3d = map(_of_rank, (1, 2, 3))
