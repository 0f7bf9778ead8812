"""Which cells of an einsum's output to compute."""

import math

import numpy as np

from tenprim._ops.reduce import functions as reductions
from tenprim._runtime.arrays import as_array
from tenprim._runtime.tuning import SPARSE_MASK
from tenprim.errors import ArgumentTypeError, IndexRangeError, ValidationError
from tenprim.traits.tensor import Tensor


def chosen_cells(mask: object, subset: object, shape: tuple[int, ...]) -> Tensor:
    if mask is not None and subset is not None:
        raise ValidationError("einsum: mask and subset are both given; expected one")
    if mask is not None:
        chosen = as_array(mask, "einsum", "mask")
        if chosen.dtype != bool:
            raise ArgumentTypeError(f"einsum: mask has dtype {chosen.dtype}; expected bool")
        if chosen.shape != shape:
            raise ValidationError(f"einsum: mask has shape {chosen.shape}; expected {shape}")
        return chosen

    offsets, size = as_array(subset, "einsum", "subset"), math.prod(shape)
    chosen = np.zeros(size, bool)
    if offsets.size:
        if offsets.dtype.kind not in "iu":
            raise ArgumentTypeError(f"einsum: subset has dtype {offsets.dtype}; expected integers")
        for offset in (int(reductions.min(offsets)), int(reductions.max(offsets))):
            if not 0 <= offset < size:
                raise IndexRangeError(f"einsum: subset holds {offset}; the output has {size} cells")
        chosen[offsets] = True
    return chosen.reshape(shape)


def is_sparse(mask: Tensor) -> bool:
    return bool(np.count_nonzero(mask) <= SPARSE_MASK * mask.size)
