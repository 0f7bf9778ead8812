"""Arrays of (image, channel, *space), whose channels may lie first or last in memory."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from tenprim._ops.map.dispatch import copy_into
from tenprim._ops.window.geometry import Sweep
from tenprim._runtime.constants import constant_buffer, freeze
from tenprim._runtime.memory import empty
from tenprim.traits.tensor import Tensor

CHUNK_BYTES = 4 << 20
ZERO = np.zeros((), bool)


def channels_are_last(x: Tensor, axis: int = 1) -> bool:
    """Whether the channels, which `axis` is, lie closer in memory than any later axis does."""
    later = [abs(x.strides[i]) for i in range(axis + 1, x.ndim) if x.shape[i] > 1]
    return x.shape[axis] > 1 and abs(x.strides[axis]) < min(later, default=0)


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


def padded(
    x: Tensor, axes: Sequence[Sweep], lengths: Sequence[int], dtype: Any, name: str
) -> Tensor:
    """A channels-last copy with these spatial lengths, and zeros wherever x does not reach."""
    inside = result = new_images((*x.shape[:2], *lengths), dtype, True, name)
    skip: tuple[slice, ...] = (slice(None), slice(None))
    for axis, length in zip(axes, lengths, strict=True):
        stop = axis.before + axis.length
        if axis.before:
            copy_into(inside[(*skip, slice(axis.before))], ZERO)
        if stop < length:
            copy_into(inside[(*skip, slice(stop, None))], ZERO)
        inside = inside[(*skip, slice(axis.before, stop))]
        skip += (slice(None),)
    copy_into(inside, x[tuple(map(slice, inside.shape))])
    return result


def prepared(w: Tensor, purpose: Hashable, make: Callable[[], Tensor]) -> Tensor:
    """A form of some weights, which is kept if they are a constant."""
    buffer = constant_buffer(w)
    if buffer is None:
        return make()
    key = (purpose, w.__array_interface__["data"][0], w.shape, w.strides, w.dtype)
    form = buffer.recall(key)
    if form is None:
        form = freeze(make())
        if buffer.has_room_for(form.nbytes):
            buffer.remember(key, form)
    return form
