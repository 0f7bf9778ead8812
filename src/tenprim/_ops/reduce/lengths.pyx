"""vector_norm."""

from libc.math cimport INFINITY, NAN, isinf

from tenprim._ops.reduce.dispatch cimport Method, Reduction, Request, reduce, reduced_fact
from tenprim._ops.results cimport checked_output
from tenprim._runtime.arrays cimport dtype_code
from tenprim._runtime.dtypes cimport is_complex

import numbers

from tenprim._kernels.dtypes import ALL
from tenprim._ops.map import forms
from tenprim._ops.map import functions as each
from tenprim._ops.reduce import functions as fold
from tenprim._ops.reduce.rules import Rule
from tenprim._ops.rows import Fusion, row
from tenprim._runtime.arrays import as_array
from tenprim._runtime.recording import Recorded
from tenprim.errors import ArgumentTypeError, ValidationError
from tenprim.traits.tensor import ArrayLike, Axes, Tensor

__all__ = ["vector_norm"]

cdef Reduction LENGTH = Reduction("vector_norm", Rule("squares", "spread", 0, "std"))


cdef double order_of(object order) except? 0:
    if not (type(order) in (int, float) or isinstance(order, numbers.Real)):
        raise ArgumentTypeError(f"vector_norm: ord is {order!r}; expected a real number")
    if order != order:
        raise ValidationError("vector_norm: ord is NaN; expected a number or an infinity")
    return order


def _infer(x, axis, keepdims, ord):
    order_of(ord)
    return reduced_fact(LENGTH, x, axis, None, keepdims, True, None)


def by_steps(x, /, *, axis=None, keepdims=False, ord=2, out=None):
    """For any order but 2, from functions that take a recorder too."""
    cdef double order = order_of(ord)
    if order == 2:
        return NotImplemented
    x = x if isinstance(x, Recorded) else as_array(x, "vector_norm", "x")
    cdef int code = dtype_code(x.dtype, "vector_norm")
    cdef Method method = LENGTH.find_method(code, -1, -1)
    dtype, wide = ALL[method.result], ALL[method.raw]
    if order != 0:
        sizes = each.abs(x) if is_complex(code) else each.abs(x, dtype=wide)
    extreme = fold.max if order > 0 else fold.min
    start = {} if x.size else {"initial": 0 if order > 0 else INFINITY}
    if order == 0:
        result = fold.sum(each.not_equal(x, 0), axis, wide, keepdims=keepdims)
    elif order == 1:
        result = fold.sum(sizes, axis, keepdims=keepdims)
    elif isinf(order):
        result = extreme(sizes, axis, keepdims=keepdims, **start)
    elif abs(order) < 1:
        result = forms.pow(fold.sum(forms.pow(sizes, order), axis, keepdims=keepdims), 1 / order)
    else:  # in units of the value that counts most, so that no power leaves the range
        unit = extreme(sizes, axis, keepdims=True, **start)
        unit = each.where(each.logical_and(each.isfinite(unit), unit), unit, 1)
        total = fold.sum(forms.pow(each.divide(sizes, unit), order), axis, keepdims=keepdims)
        result = each.multiply(forms.pow(total, 1 / order), unit.reshape(total.shape))
    if out is not None:
        checked_output(out, result.shape, method.result, "vector_norm")
    return result if out is None and wide == dtype else each.multiply(result, 1, out, dtype=dtype)


@row(
    "linalg", tensors="x", infer=_infer, chunks=("length",), stands_for="numpy.linalg.vector_norm",
    samples=("x", "x, axis=0", "x, axis=-1, keepdims=True", "x, axis=1, ord=1", "x, ord=3"),
    fusion=Fusion.REDUCTION, flops=lambda x: 2 * x.size, has_steps=True,
)
def vector_norm(
    x: ArrayLike, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2, out: Tensor | None = None
) -> Tensor:
    """The norm of the values along some axes. It overflows or underflows only if the answer does.

    Parameters
    ----------
    x : array_like
        Real or complex values. Bools and integers count as float64.
    axis : int or tuple of int, optional
        The axes to reduce; by default all.
    keepdims : bool, default False
        Whether the reduced axes stay, with length 1.
    ord : float, default 2
        The p of `sum(abs(x) ** p) ** (1 / p)`. inf and -inf give the largest and the least size, and
        0 counts the values that are not zero.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.

    Returns
    -------
    ndarray
        Real, in the precision of `x`. No values give 0, or inf for a negative order.

    Raises
    ------
    AxisError
        If an axis is out of range.
    ValidationError
        If `ord` is not a number, or `out` does not fit.

    Examples
    --------
    >>> tp.linalg.vector_norm([[3, 4], [5, 12]], axis=1).tolist()
    [5.0, 13.0]
    """
    if order_of(ord) == 2:
        return reduce(LENGTH, x, axis, None, out, keepdims, NAN)
    return None if type(x) is Request else by_steps(x, axis=axis, keepdims=keepdims, ord=ord, out=out)
