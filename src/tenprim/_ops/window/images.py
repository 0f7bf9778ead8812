"""Parts and padded copies of arrays of (image, channel, *space)."""

from collections.abc import Iterator, Sequence

import numpy as np

from tenprim._ops.layout.borders import pad_into
from tenprim._ops.window.engine import new_images
from tenprim._ops.window.geometry import Sweep
from tenprim._runtime.tuning import IMAGE_CHUNK
from tenprim.traits.tensor import Tensor


def chunks(
    out: Tensor, x: Tensor, axes: tuple[Sweep, ...]
) -> Iterator[tuple[Tensor, Tensor, tuple[Sweep, ...]]]:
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
        for row in range(0, first.outputs, band):
            outputs, low = min(band, first.outputs - row), row * first.stride - first.before
            inside = images[:, :, max(low, 0) : max(low + first.needs(outputs), 0)]
            own = first._replace(length=inside.shape[2], before=max(-low, 0), outputs=outputs)
            yield results[:, :, row : row + outputs], inside, (own, *axes[1:])


def padded(x: Tensor, axes: Sequence[Sweep], last: bool, name: str) -> Tensor:
    """A copy of all that lies under the windows, with its channels last or first."""
    result = new_images((*x.shape[:2], *[a.needs(a.outputs) for a in axes]), x.dtype, last, name)
    order = (0, *range(2, x.ndim), 1) if last else range(x.ndim)
    before = [axes[i - 2].before if i > 1 else 0 for i in order]
    pad_into(result.transpose(order), x.transpose(order), before, np.zeros((), x.dtype))
    return result
