"""pad."""

from typing import Any, Literal

import numpy as np

from tenprim._ops.copies import copy_into
from tenprim._ops.integers import as_values
from tenprim._ops.layout.borders import pad_into
from tenprim._ops.results import delivered, place_for
from tenprim._ops.rows import moving
from tenprim._runtime.arrays import as_array
from tenprim.errors import ArgumentTypeError, ValidationError
from tenprim.traits.operators import TypedFact
from tenprim.traits.tensor import ArrayLike, Tensor

__all__ = ["pad"]

ALL = slice(None)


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


def _constants(given: Any, dtype: np.dtype[Any], depth: int = 2) -> Any:
    """Each is cast by itself, as no other dtype might hold both of a pair."""
    if isinstance(given, list | tuple) and depth:
        return [_constants(item, dtype, depth - 1) for item in given]
    values = as_values(
        given, np.dtype(float) if dtype.kind == "b" else dtype, "pad", "constant_values"
    )
    for value in set(values.ravel().tolist()) if values.dtype != dtype else ():
        fits = dtype.kind == "c" or value.imag == 0
        if dtype.kind in "iu":
            fits &= np.iinfo(dtype).min <= value.real <= np.iinfo(dtype).max
        if not fits:
            raise ValidationError(f"pad: constant_values holds {value}, which {dtype} cannot")
    constants = np.empty(values.shape, dtype)
    copy_into(constants, values)
    return constants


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


def _checked(
    array: Any, pad_width: Any, mode: Any, constant_values: Any
) -> tuple[Tensor, list[tuple[int, int, int]], Tensor]:
    """The array, each axis's (before, length, after), and its pair of constants."""
    x = as_array(array, "pad", "array")
    if not isinstance(mode, str) or mode not in ("constant", "edge", "reflect", "wrap"):
        raise ValidationError(f"pad: mode is {mode!r}; expected constant, edge, reflect or wrap")
    if mode != "constant" and constant_values is not None:
        raise ValidationError(f"pad: constant_values is given, but mode is {mode!r}")
    widths = _pairs(pad_width if x.ndim else 0, x.ndim, "pad_width")
    if widths.dtype.kind not in "iu":
        raise ArgumentTypeError(f"pad: pad_width has dtype {widths.dtype}; expected integers")
    constants = 0 if constant_values is None else _constants(constant_values, x.dtype)
    values = _pairs(constants, x.ndim, "constant_values")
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
    return x, spans, values


def _infer(array: Any, pad_width: Any, mode: Any, constant_values: Any) -> TypedFact:
    x, spans, _ = _checked(array, pad_width, mode, constant_values)
    return TypedFact(x.dtype, tuple(map(sum, spans)))


@moving("layout", "array", _infer, "numpy.pad", "x, 2", "x, 2, 'reflect'")
def pad(
    array: ArrayLike,
    pad_width: ArrayLike,
    mode: Literal["constant", "edge", "reflect", "wrap"] = "constant",
    *,
    constant_values: ArrayLike | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The array with more elements before and after it along each axis.

    Parameters
    ----------
    array : array_like
        The values.
    pad_width : int or array_like
        One count, one (before, after) pair, or a pair for each axis.
    mode : {"constant", "edge", "reflect", "wrap"}, default "constant"
        The new elements are a constant, the nearest element, a mirror image that does not
        repeat the edge, or the elements of the other end.
    constant_values : array_like, optional
        In any of the forms of `pad_width`; 0 by default.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.

    Returns
    -------
    ndarray
        A new array, in the dtype of `array`.

    Raises
    ------
    ArgumentTypeError
        If the widths are not integers.
    ValidationError
        If a width is negative, `mode` is unknown, the dtype cannot hold a constant, or
        another mode meets `constant_values` or an empty axis.
    """
    x, spans, values = _checked(array, pad_width, mode, constant_values)
    result = place_for(out, [sum(span) for span in spans], x, [x], "pad")
    if (
        mode == "constant"
        and result.size
        and x.ndim
        and values.strides == (0, 0)
        and x.dtype.isnative
    ):
        filling = np.empty((), x.dtype)
        copy_into(filling, values[0, 0, ...])
        starts, flipped = [span[0] for span in spans], not result.flags.c_contiguous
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
