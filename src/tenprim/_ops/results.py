"""Arrays for functions planned in Python: clean inputs, and results with or without `out`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tenprim._kernels.dtypes import ALL
from tenprim._ops.map.dispatch import check_cast, copy_into, is_usable
from tenprim._runtime.arrays import as_output, dtype_code, refuse_output_shape, share_elements
from tenprim._runtime.memory import empty
from tenprim._runtime.recording import answer
from tenprim.traits.tensor import Tensor

# A dtype's own `name` takes microseconds to work out.
NAMES = {dtype: name for name in ALL for dtype in (np.dtype(name), np.dtype(name).newbyteorder())}


def checked_output(out: Any, shape: Sequence[int], dtype: Any, operation: str) -> Tensor:
    answer(out, tuple(shape), dtype)
    target = as_output(out, operation)
    if target.shape != tuple(shape):
        refuse_output_shape(target, tuple(shape), operation)
    check_cast(dtype_code(dtype, operation), target, operation)
    return target


def place_for(
    out: Any, shape: Sequence[int], dtype: Any, inputs: Sequence[Tensor], operation: str
) -> Tensor:
    """Where to compute a result: in `out` if that is plain and meets no input, else aside."""
    if out is not None:
        target = checked_output(out, shape, dtype, operation)
        plain = is_usable(target, dtype) and target.flags.c_contiguous
        if plain and not any(share_elements(target, x) for x in inputs):
            return target
    return empty(shape, dtype, operation)


def is_transposed(x: Tensor) -> bool:
    """NumPy keeps this order in a joined, rolled or padded result, which saves a transpose."""
    return x.flags.fnc


def delivered(result: Tensor, out: Any, operation: str) -> Any:
    """What a function returns, once a result that was computed aside has reached `out`."""
    if out is None:
        return result if result.ndim else result[()]
    target = checked_output(out, result.shape, result.dtype, operation)
    if not share_elements(target, result):
        copy_into(target, result)
    return out[0] if type(out) is tuple else out
