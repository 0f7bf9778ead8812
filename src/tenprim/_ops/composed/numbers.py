"""round, isclose and nan_to_num."""

from typing import Any

import numpy as np

from tenprim._ops.map import functions as each
from tenprim._ops.map.declaring import infer_elementwise
from tenprim._ops.map.dispatch import Elementwise, apply
from tenprim._ops.map.forms import astype, clip
from tenprim._ops.rows import Decorator, Fusion, row
from tenprim._runtime.arguments import flag, integer
from tenprim._runtime.arrays import as_array
from tenprim._runtime.recording import Recorded
from tenprim.errors import ArgumentTypeError, ValidationError
from tenprim.traits.tensor import ArrayLike, Tensor

__all__ = ["isclose", "nan_to_num", "round"]

TO_FRACTION, TO_MULTIPLE = (Elementwise(name, "round") for name in ("to_fraction", "to_multiple"))
COPY = Elementwise("positive")
LARGEST_POWER = 308  # of ten that a float64 holds


def _elementwise(
    family: str, tensors: str, stands_for: str, *samples: str, copying: tuple[str, ...] = ()
) -> Decorator:
    fields: dict[str, Any] = {"infer": infer_elementwise, "chunks": ("elementwise", *copying)}
    fields |= {"samples": samples, "stands_for": stands_for, "fusion": Fusion.COMPOSED}
    return row(family, tensors=tensors, **fields)


def _tensor(value: Any, operation: str, argument: str) -> Any:
    return value if isinstance(value, Recorded) else as_array(value, operation, argument)


def _operand(value: Any, operation: str, argument: str) -> Any:
    """A Python number stays one, and so takes on the precision of what it meets."""
    return value if type(value) in (int, float, complex) else _tensor(value, operation, argument)


def _copied(x: Any, out: Any) -> Any:
    return apply(COPY, x, None, None, out, None)


@_elementwise(
    "arithmetic", "a", "numpy.round numpy.around numpy.ndarray.round", "x", "x, 2", "signed, -1"
)
def round(a: ArrayLike, decimals: int = 0, out: Tensor | None = None) -> Tensor:
    """`a` rounded to some decimal places. A tie goes to the even digit.

    As in NumPy, the value is scaled, rounded and scaled back, so a tie is judged after the first
    product's rounding. One that is too large to scale has no such places, and stays as it is.

    Parameters
    ----------
    a : array_like
        The values. The parts of a complex one are rounded separately.
    decimals : int, default 0
        The places to keep. -1 rounds to tens, -2 to hundreds, and so on.
    out : ndarray, optional
        Where to write the result. `a` must broadcast to its shape.

    Returns
    -------
    ndarray
        In the dtype of `a`, but float16 for bools.

    Raises
    ------
    ArgumentTypeError
        If `decimals` is not an integer, or is not 0 for bools.
    ValidationError
        If `out` does not fit the result.
    """
    x, places = _tensor(a, "round", "a"), integer(decimals, "round", "decimals")
    kind, dtype = x.dtype.kind, x.dtype.newbyteorder("=")
    if kind in "iu" and places >= 0:
        return _copied(x, out)  # type: ignore[no-any-return]
    if places == 0:
        return each.rint(x, out)
    if kind == "b":
        raise ArgumentTypeError(f"round: a has dtype bool, and decimals is {places}; expected 0")
    power = 10.0 ** abs(places) if abs(places) <= LARGEST_POWER else np.inf
    scale = complex(power, power) if kind == "c" else power
    operation = TO_FRACTION if places > 0 else TO_MULTIPLE
    wider = np.float64 if kind in "iu" else np.float32 if dtype == np.float16 else None
    result: Tensor = apply(operation, x, scale, None, None if wider else out, wider)
    if kind in "iu" and dtype.itemsize < 8:
        result = astype(result, np.int64)  # from which it wraps
    result = astype(result, dtype) if wider else result
    return _copied(result, out) if wider and out is not None else result


@_elementwise("logic", "a b rtol atol", "numpy.isclose", "x, y", "x, y, 0.5, equal_nan=True")
def isclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-5,
    atol: ArrayLike = 1e-8,
    equal_nan: bool = False,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Whether `abs(a - b) <= atol + rtol * abs(b)`. An infinity is close only to itself.

    Parameters
    ----------
    a, b : array_like
        The values, which broadcast together. `b` is the reference.
    rtol, atol : array_like, default 1e-5 and 1e-8
        The relative and the absolute tolerance.
    equal_nan : bool, default False
        Whether NaN is close to NaN.
    out : ndarray, optional
        Where to write the result. The inputs must broadcast to its shape.

    Returns
    -------
    ndarray
        Bools.

    Raises
    ------
    ArgumentTypeError
        If a tolerance is complex.
    ValidationError
        If the shapes do not broadcast, or `out` does not fit.
    """
    x, y = _operand(a, "isclose", "a"), _operand(b, "isclose", "b")
    relative, absolute = _operand(rtol, "isclose", "rtol"), _operand(atol, "isclose", "atol")
    try:
        np.broadcast(*[np.empty(z.shape, []) for z in (x, y, relative, absolute) if np.ndim(z)])
    except ValueError:
        shapes = ", ".join(str(np.shape(z)) for z in (x, y, relative, absolute))
        raise ValidationError(f"isclose: the shapes {shapes} do not broadcast") from None
    if type(y) in (int, float, complex):
        y += 0.0
        size = abs(y)
    else:
        y = y if y.dtype.kind in "fc" else astype(y, np.float64)
        size = each.abs(y)
    if type(size) is float and {type(relative), type(absolute)} <= {int, float}:
        allowed = absolute + relative * size
    else:
        allowed = each.add(absolute, each.multiply(relative, size))
    near = each.less_equal(each.abs(each.subtract(x, y)), allowed)
    same = each.equal(x, y)
    if flag(equal_nan, "isclose", "equal_nan"):
        same = each.logical_or(same, each.logical_and(each.isnan(x), each.isnan(y)))
    return each.logical_or(each.logical_and(near, each.isfinite(y)), same, out)


def _replaced(x: Any, nan: Any, posinf: Any, neginf: Any, out: Any) -> Any:
    """Of real floats. As in NumPy, the replacements are cast to their dtype."""
    most = float(np.finfo(x.dtype).max)
    finite = clip(x, -most, most)
    for infinity, given in ((np.inf, posinf), (-np.inf, neginf)):
        if given is not None:
            finite = each.where(each.equal(x, infinity), given, finite, dtype=x.dtype)
    return each.where(each.isnan(x), nan, finite, out, dtype=x.dtype)


@_elementwise(
    "arithmetic",
    "x nan posinf neginf",
    "numpy.nan_to_num",
    "x",
    "x, nan=1.0, posinf=2.0",
    copying=("copy",),
)
def nan_to_num(
    x: ArrayLike,
    copy: bool = True,
    nan: ArrayLike = 0.0,
    posinf: ArrayLike | None = None,
    neginf: ArrayLike | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """`x` with numbers in place of NaN and the infinities.

    Parameters
    ----------
    x : array_like
        The values. The parts of a complex one are replaced separately.
    copy : bool, default True
        If False, an `x` that is an array or a buffer is changed in place.
    nan : array_like, default 0
        What to put for NaN.
    posinf, neginf : array_like, optional
        What to put for each infinity. By default, the dtype's highest and lowest finite values.
    out : ndarray, optional
        Where to write the result. `x` must broadcast to its shape.

    Returns
    -------
    ndarray
        In the dtype of `x`.

    Raises
    ------
    ArgumentTypeError
        If a replacement is complex.
    ValidationError
        If a replacement does not broadcast with `x`, or `out` does not fit.
    """
    values = _tensor(x, "nan_to_num", "x")
    result: Tensor
    is_array = isinstance(x, np.ndarray)
    if not flag(copy, "nan_to_num", "copy") and out is None and (is_array or values.ndim):
        result = x if isinstance(x, np.ndarray) else values
        if values.dtype.kind not in "fc":
            return result
        out = result
    if values.dtype.kind == "f":
        result = _replaced(values, nan, posinf, neginf, out)
    elif values.dtype.kind == "c":
        result = astype(values[..., None], values.dtype.newbyteorder("="))
        parts = result.view(result.real.dtype)
        given = [z if np.ndim(z) == 0 else np.expand_dims(z, -1) for z in (nan, posinf, neginf)]  # type: ignore[arg-type]
        _replaced(parts, given[0], given[1], given[2], parts)
        result = result[..., 0][()] if out is None else _copied(result[..., 0], out)
    else:
        result = _copied(values, out)
    return result
