"""norm, of vectors and of matrices."""

cimport numpy as cnp

from tenprim._runtime.arrays cimport take_array
from tenprim._runtime.recording cimport is_recorded

import math
from typing import Literal

from tenprim._ops.composed.steps import IN_MEMORY, composed
from tenprim._runtime.arguments import distinct_axes, flag
from tenprim.errors import ValidationError
from tenprim.traits.tensor import ArrayLike, Axes, Tensor

cnp.import_array()

__all__ = ["norm"]

cdef object in_memory = IN_MEMORY


cdef object of_matrices(object steps, object x, object order, tuple axes, bint keepdims, object out):
    """A norm of the sums of their columns or rows, or of their singular values."""
    extreme = 1 if order == "nuc" else math.copysign(math.inf, order)
    if order in (2, -2, "nuc"):
        last = x.transpose([i for i in range(x.ndim) if i not in axes] + list(axes))
        values = steps.svdvals(last, on_singular="nan")
        if not keepdims:
            return steps.vector_norm(values, axis=-1, ord=extreme, out=out)
        places = [None if i == axes[0] else slice(None) for i in range(x.ndim) if i != axes[1]]
        values = values[(*places, slice(None))]
        values = values.transpose([*range(axes[1]), x.ndim - 1, *range(axes[1], x.ndim - 1)])
        return steps.vector_norm(values, axis=axes[1], keepdims=True, ord=extreme, out=out)
    sums = steps.vector_norm(x, axis=axes[abs(order) != 1], keepdims=True, ord=1)
    return steps.vector_norm(sums, axis=axes, keepdims=keepdims, ord=extreme, out=out)


cpdef object _norm(object steps, object x, object order, object axis, object keepdims, object out):
    if steps is in_memory and not is_recorded(x) or not hasattr(x, "ndim"):
        x = take_array(x, "norm", "x")
    if order is None and (axis is None or type(axis) is int):
        return steps.vector_norm(x, axis=axis, keepdims=keepdims, out=out)
    cdef tuple axes = tuple(range(x.ndim) if axis is None else distinct_axes(axis, x.ndim, "norm", "axis"))
    if len(axes) not in (1, 2):
        raise ValidationError(f"norm: it is asked of {len(axes)} axes; expected one or two")
    if order is None or len(axes) == 2 and order in ("fro", "f"):
        return steps.vector_norm(x, axis=axes, keepdims=keepdims, out=out)
    if len(axes) == 1:
        return steps.vector_norm(x, axis=axes, keepdims=keepdims, ord=order, out=out)
    if order not in (1, -1, 2, -2, math.inf, -math.inf, "nuc"):
        raise ValidationError(f"norm: ord is {order!r}; expected 'fro', 'nuc', ±1, ±2 or ±inf for matrices")
    return of_matrices(steps, x, order, axes, flag(keepdims, "norm", "keepdims"), out)


@composed(_norm, "linalg", "x", "numpy.linalg.norm", "x", "x, axis=1", "x, 1", "x, 3, 0, True")
def norm(
    x: ArrayLike, ord: float | Literal["fro", "nuc"] | None = None, axis: Axes = None, keepdims: bool = False,
    *, out: Tensor | None = None,
) -> Tensor:
    """The norm of vectors or of matrices. It overflows or underflows only if the answer does.

    Parameters
    ----------
    x : array_like
        Real or complex values. Bools and integers count as float64.
    ord : float, "fro" or "nuc", optional
        By default, the root of the sum of squares. For vectors, as in `vector_norm`. For matrices, 1,
        inf and 2 give the largest column sum, row sum and singular value; their negatives give the
        least; and "nuc" gives the sum of the singular values.
    axis : int or pair of int, optional
        The axis of the vectors, or the rows and columns of the matrices. By default all, of which there
        may be more than two only if `ord` is None.
    keepdims : bool, default False
        Whether the reduced axes stay, with length 1.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.

    Returns
    -------
    ndarray
        Real, in the precision of `x`. A norm from singular values is NaN if the matrix is not finite.

    Raises
    ------
    AxisError
        If an axis is out of range.
    ValidationError
        If `ord` does not suit the count of axes, or `out` does not fit.
    """
    return _norm(in_memory, x, ord, axis, keepdims, out)
