"""Arrays of (image, channel, *space), whose channels may lie first or last in memory."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tenprim._ops.layout.borders import pad_into
from tenprim._ops.window.geometry import Sweep
from tenprim._runtime.memory import empty
from tenprim.traits.tensor import Tensor

CHUNK_BYTES = 4 << 20


def channels_are_last(x: Tensor, axis: int = 1) -> bool:
    """Whether the channels, which `axis` is, lie closer in memory than any later axis does."""
    shape, strides = x.shape, x.strides
    later = [abs(strides[i]) for i in range(axis + 1, len(shape)) if shape[i] > 1]
    return shape[axis] > 1 and bool(later) and abs(strides[axis]) < min(later)


def new_images(shape: Sequence[int], dtype: Any, last: bool, name: str, axis: int = 1) -> Tensor:
    if not last:
        return empty(shape, dtype, name)
    ndim = len(shape)
    memory = empty((*shape[:axis], *shape[axis + 1 :], shape[axis]), dtype, name)
    return memory.transpose(*range(axis), ndim - 1, *range(axis, ndim - 1))


def chunks(
    x: Tensor, out: Tensor, axes: tuple[Sweep, ...]
) -> Iterator[tuple[Tensor, Tensor, tuple[Sweep, ...]]]:
    """A few images at a time, or bands of one, so that copies of them stay small."""
    image_bytes = max(x[:1].size, out[:1].size, 1) * max(out.itemsize, 4)
    count, first = max(CHUNK_BYTES // image_bytes, 1), axes[0]
    count = -(-len(x) // -(-len(x) // count))
    band = (
        max(first.outputs * CHUNK_BYTES // image_bytes, 8 * first.reach // first.stride, 2) // 2 * 2
    )
    for start in range(0, len(x), count):
        images, results = x[start : start + count], out[start : start + count]
        if band >= first.outputs:
            yield images, results, axes
            continue
        for row in range(0, first.outputs, band):
            outputs, low = min(band, first.outputs - row), row * first.stride - first.before
            inside = images[:, :, max(low, 0) : max(low + first.needs(outputs), 0)]
            own = first._replace(length=inside.shape[2], before=max(-low, 0), outputs=outputs)
            yield inside, results[:, :, row : row + outputs], (own, *axes[1:])


def padded(x: Tensor, axes: Sequence[Sweep], last: bool, name: str) -> Tensor:
    """A copy of all that lies under the windows, with its channels last or first."""
    result = new_images((*x.shape[:2], *[a.needs(a.outputs) for a in axes]), x.dtype, last, name)
    order = (0, *range(2, x.ndim), 1) if last else range(x.ndim)
    before = [axes[i - 2].before if i > 1 else 0 for i in order]
    pad_into(result.transpose(order), x.transpose(order), before, np.zeros((), x.dtype))
    return result
