"""tile, repeat, roll and pad: results that are a few broadcast or shifted copies."""

import itertools
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from tenprim._ops import short
from tenprim._ops.index.gather import take
from tenprim._ops.layout.borders import pad_into
from tenprim._ops.layout.views import reshape
from tenprim._ops.map.dispatch import copy_into
from tenprim._ops.results import delivered, is_transposed, place_for
from tenprim._runtime.arguments import integers
from tenprim._runtime.arrays import as_array, axis_index
from tenprim._runtime.recording import recordable, with_shortcut
from tenprim.errors import ArgumentTypeError, ValidationError
from tenprim.traits.tensor import Tensor

__all__ = ["pad", "repeat", "roll", "tile"]

ALL = slice(None)


@recordable
def tile(A: Any, reps: int | Sequence[int], *, out: Tensor | None = None) -> Any:
    """The whole of A, repeated along each axis."""
    array, counts = as_array(A, "tile", "A"), integers(reps, "tile", "reps")
    if min(counts, default=0) < 0:
        raise ValidationError(f"tile: reps is {reps}; expected no negative count")
    pairs = list(itertools.zip_longest(counts[::-1], array.shape[::-1], fillvalue=1))[::-1]
    result = place_for(out, [count * n for count, n in pairs], array.dtype, [array], "tile")
    if result.size:
        # Leaving out axes of length 1 keeps within NumPy's limit on their number.
        axes = [(size, own) for count, n in pairs for size, own in ((count, 1), (n, n)) if size > 1]
        copy_into(
            result.reshape([size for size, _ in axes]), array.reshape([own for _, own in axes])
        )
    return delivered(result, out, "tile")


@with_shortcut(short.repeat)
def repeat(a: Any, repeats: Any, axis: int | None = None, *, out: Tensor | None = None) -> Any:
    """Each slice along `axis` repeated: all alike, or each by its own count."""
    array, counts = as_array(a, "repeat", "a"), as_array(repeats, "repeat", "repeats")
    if axis is None or array.ndim == 0:
        array, axis = reshape(array, (-1,)), 0 if axis is None else axis
    axis = axis_index(axis, array.ndim, "repeat")
    before, length, after = array.shape[:axis], array.shape[axis], array.shape[axis + 1 :]
    if counts.size and counts.dtype.kind not in "biu":
        raise ArgumentTypeError(f"repeat: repeats has dtype {counts.dtype}; expected integers")
    if counts.shape not in ((), (1,), (length,)) or (counts < 0).any():
        raise ValidationError(
            f"repeat: repeats is {counts}; expected 1 or {length} counts, none negative"
        )
    if counts.size != 1:
        if counts.sum(dtype=float) >= 2**60:
            raise ValidationError("repeat: the result is too large to address")
        return take(array, np.arange(length).repeat(counts.astype(np.intp)), axis, out)
    count = int(counts.item())
    result = place_for(out, (*before, length * count, *after), array.dtype, [array], "repeat")
    if result.size:
        outer, inner = ([n for n in part if n > 1] for part in ((*before, length), after))
        copy_into(result.reshape(*outer, count, *inner), array.reshape(*outer, 1, *inner))
    return delivered(result, out, "repeat")


@with_shortcut(short.roll)
def roll(a: Any, shift: Any, axis: Any = None, *, out: Tensor | None = None) -> Any:
    """Elements moved along each axis; those that fall off the end come round to the start."""
    array = as_array(a, "roll", "a")
    if out is None and axis is not None and is_transposed(array):
        result = place_for(None, array.shape[::-1], array.dtype, [], "roll").T
    else:
        result = place_for(out, array.shape, array.dtype, [array], "roll")
    source, target = (
        (reshape(array, (-1,)), result.reshape(-1)) if axis is None else (array, result)
    )
    shifts = integers(shift, "roll", "shift")
    axes = (0,) if axis is None else integers(axis, "roll", "axis")
    if len(shifts) != len(axes) and 1 not in (len(shifts), len(axes)):
        raise ValidationError(
            f"roll: shift is {shift} and axis is {axis}; expected as many of each"
        )
    totals = [0] * source.ndim
    for i in range(max(len(shifts), len(axes)) if shifts and axes else 0):
        totals[axis_index(axes[i % len(axes)], source.ndim, "roll")] += shifts[i % len(shifts)]
    halves = [
        [(slice(k, None), slice(-k)), (slice(k), slice(-k, None))]
        if n and (k := total % n)
        else [(ALL, ALL)]
        for total, n in zip(totals, source.shape, strict=True)
    ]
    for corner in itertools.product(*halves):
        to: Any = (*(pair[0] for pair in corner), ...)
        of: Any = (*(pair[1] for pair in corner), ...)
        copy_into(target[to], source[of])
    return delivered(result, out, "roll")


def _pairs(value: Any, ndim: int, argument: str) -> Tensor:
    array = as_array(value, "pad", argument)
    if array.shape == (ndim, 2):
        return array
    if array.ndim == 0:  # as below, but quicker
        return np.ndarray((ndim, 2), array.dtype, array, 0, (0, 0))
    try:
        return np.broadcast_to(array, (ndim, 2))
    except ValueError:
        raise ValidationError(
            f"pad: {argument} has shape {array.shape}; expected one that broadcasts to ({ndim}, 2)"
        ) from None


def _check_constants(values: Tensor, dtype: np.dtype[Any]) -> None:
    for value in set(values.ravel().tolist()):
        fits = dtype.kind == "c" or value.imag == 0
        if dtype.kind in "iu":
            fits &= np.iinfo(dtype).min <= value.real <= np.iinfo(dtype).max
        if not fits:
            raise ValidationError(f"pad: constant_values holds {value}, which {dtype} cannot")


def _extend(line: Tensor, filled: int, mode: str) -> None:
    """Continue the first `filled` slices of a line to its end, in steps that double."""
    if mode == "edge" or filled == 1:
        copy_into(line[filled:], line[filled - 1 : filled])
        return
    period = filled
    if mode == "reflect":
        count = min(filled - 1, len(line) - filled)
        copy_into(line[filled : filled + count], line[filled - 2 :: -1][:count])
        filled, period = filled + count, 2 * (filled - 1)
    while filled < len(line):
        start = filled % period
        count = min(filled - start, len(line) - filled)
        copy_into(line[filled : filled + count], line[start : start + count])
        filled += count


@recordable
def pad(
    array: Any,
    pad_width: Any,
    mode: Literal["constant", "edge", "reflect", "wrap"] = "constant",
    *,
    constant_values: Any = None,
    out: Tensor | None = None,
) -> Any:
    """The array with (before, after) more elements on each axis. The constant is 0 unless given."""
    x = as_array(array, "pad", "array")
    if not isinstance(mode, str) or mode not in ("constant", "edge", "reflect", "wrap"):
        raise ValidationError(f"pad: mode is {mode!r}; expected constant, edge, reflect or wrap")
    if mode != "constant" and constant_values is not None:
        raise ValidationError(f"pad: constant_values is given, but mode is {mode!r}")
    widths = _pairs(pad_width if x.ndim else 0, x.ndim, "pad_width")
    if widths.dtype.kind not in "iu":
        raise ArgumentTypeError(f"pad: pad_width has dtype {widths.dtype}; expected integers")
    values = _pairs(0 if constant_values is None else constant_values, x.ndim, "constant_values")
    if constant_values is not None:
        _check_constants(values, x.dtype)
    spans = [
        (before, n, after) for (before, after), n in zip(widths.tolist(), x.shape, strict=True)
    ]
    for axis, (before, n, after) in enumerate(spans):
        if min(before, after) < 0:
            raise ValidationError(
                f"pad: the widths of axis {axis} are {before, after}; expected none negative"
            )
        if n == 0 and before + after and mode != "constant":
            raise ValidationError(f"pad: axis {axis} is empty, so mode {mode!r} cannot extend it")

    shape, flipped = [sum(span) for span in spans], out is None and is_transposed(x)
    result = place_for(out, shape[::-1] if flipped else shape, x.dtype, [x, values], "pad")
    result = result.T if flipped else result
    if (
        mode == "constant"
        and result.size
        and x.ndim
        and values.strides == (0, 0)
        and x.dtype.isnative
    ):
        filling = np.empty((), x.dtype)
        copy_into(filling, values[0, 0, ...])
        starts = [span[0] for span in spans]
        pad_into(*((result.T, x.T, starts[::-1]) if flipped else (result, x, starts)), filling)
        return delivered(result, out, "pad")

    inside: list[Any] = [slice(before, before + n) for before, n, _ in spans]
    copy_into(result[(*inside, ...)], x)
    for axis, (before, n, after) in enumerate(spans):
        if before or after:
            line = result[(*[ALL] * (axis + 1), *inside[axis + 1 :])].swapaxes(0, axis)
            for side, onward in enumerate((line[: before + n][::-1], line[before:])):
                if mode == "constant":
                    copy_into(onward[n:], values[axis, side, ...])
                else:
                    _extend(onward, n, mode)
    return delivered(result, out, "pad")
