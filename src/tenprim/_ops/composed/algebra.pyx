"""dot, outer, vecdot, trace and diff."""

cimport numpy as cnp

from tenprim._runtime.arrays cimport axis_index, take_array
from tenprim._runtime.recording cimport is_recorded

from typing import Any

import numpy as np

from tenprim._ops.composed.steps import IN_MEMORY, composed
from tenprim._runtime.arguments import integer
from tenprim.errors import ValidationError
from tenprim.traits.tensor import ArrayLike, DTypeLike, Tensor

cnp.import_array()

__all__ = ["diff", "dot", "outer", "trace", "vecdot"]

cdef object EVERYTHING = slice(None), in_memory = IN_MEMORY


cdef inline object tensor(object steps, object value, str operation, str argument):
    """Other steps than those in memory are given their own kind of array."""
    if steps is in_memory and not is_recorded(value) or not hasattr(value, "ndim"):
        return take_array(value, operation, argument)
    return value


cdef inline int rank(object x) except -1:
    return cnp.PyArray_NDIM(x) if cnp.PyArray_CheckExact(x) else x.ndim


cdef inline Py_ssize_t length(object x, int axis) except -1:
    return cnp.PyArray_DIM(x, axis) if cnp.PyArray_CheckExact(x) else x.shape[axis]


cdef int check_lengths(str operation, str names, object a, int in_a, object b, int in_b) except -1:
    if length(a, in_a) != length(b, in_b):
        raise ValidationError(
            f"{operation}: {names} have shapes {a.shape} and {b.shape}; "
            f"expected axis {in_a} of the one to be as long as axis {in_b} of the other"
        )
    return 0


cpdef object _dot(object steps, object a, object b, object out):
    a, b = tensor(steps, a, "dot", "a"), tensor(steps, b, "dot", "b")
    cdef int a_axes = rank(a), b_axes = rank(b)
    if a_axes == 0 or b_axes == 0:
        return steps.multiply(a, b, out)
    check_lengths("dot", "a and b", a, a_axes - 1, b, max(b_axes - 2, 0))
    return steps.matmul(a, b, out) if b_axes <= 2 else steps.tensordot(a, b, ((-1,), (-2,)), out=out)


@composed(_dot, "products", "a b", "numpy.dot", "x, y", "x, y[0]", "x[0], y[0]")
def dot(a: ArrayLike, b: ArrayLike, out: Tensor | None = None) -> Tensor:
    """The sum of products over the last axis of `a` and the second to last, or only, axis of `b`.

    Parameters
    ----------
    a, b : array_like
        The factors. If either has no axes, it scales the other.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.

    Returns
    -------
    ndarray
        With the other axes of `a` and then those of `b`, in the promoted dtype.

    Raises
    ------
    ValidationError
        If the two axes differ in length, or `out` does not fit.
    """
    return _dot(in_memory, a, b, out)


cpdef object _outer(object steps, object a, object b, object out):
    a, b = tensor(steps, a, "outer", "a"), tensor(steps, b, "outer", "b")
    return steps.multiply(flat(a)[:, None], flat(b), out)


cdef inline object flat(object x):
    return x if x.ndim == 1 else x.reshape(-1) if x.size else np.empty(0, x.dtype)


@composed(_outer, "products", "a b", "numpy.outer", "x[0], y[:, 0]")
def outer(a: ArrayLike, b: ArrayLike, out: Tensor | None = None) -> Tensor:
    """Each value of `a` times each value of `b`.

    Parameters
    ----------
    a, b : array_like
        The factors, which are flattened in C order.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.

    Returns
    -------
    ndarray
        Of shape `(a.size, b.size)`, in the promoted dtype.

    Raises
    ------
    ValidationError
        If `out` does not fit the result.
    """
    return _outer(in_memory, a, b, out)


cpdef object _vecdot(object steps, object x1, object x2, object out, object axis, object dtype):
    a, b = tensor(steps, x1, "vecdot", "x1"), tensor(steps, x2, "vecdot", "x2")
    cdef int in_a = axis_index(axis, rank(a), "vecdot"), in_b = axis_index(axis, rank(b), "vecdot")
    check_lengths("vecdot", "x1 and x2", a, in_a, b, in_b)
    a, b = with_last(steps.conj(a) if a.dtype.kind == "c" else a, in_a), with_last(b, in_b)
    if dtype is None:
        return steps.einsum("...i,...i->...", a, b, out=out)
    return steps.einsum("...i,...i->...", a, b, out=out, dtype=dtype, casting="same_kind")


cdef inline object with_last(object x, int axis):
    cdef int ndim = rank(x), i
    return x if axis == ndim - 1 else x.transpose([i for i in range(ndim) if i != axis] + [axis])


@composed(_vecdot, "products", "x1 x2", "numpy.vecdot numpy.linalg.vecdot", "x, y", "x, y[0], axis=0")
def vecdot(
    x1: ArrayLike, x2: ArrayLike, /, out: Tensor | None = None, *, axis: int = -1,
    dtype: DTypeLike | None = None,
) -> Tensor:
    """The sum of `conj(x1) * x2` along an axis.

    Parameters
    ----------
    x1, x2 : array_like
        The vectors. Their other axes broadcast together.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.
    axis : int, default -1
        The axis that the vectors lie along, counted in each input by itself.
    dtype : dtype, optional
        The dtype to compute in and return.

    Returns
    -------
    ndarray
        In the promoted dtype.

    Raises
    ------
    AxisError
        If `axis` is out of range.
    ValidationError
        If the vectors differ in length, the other axes do not broadcast, or `out` does not fit.
    """
    return _vecdot(in_memory, x1, x2, out, axis, dtype)


cpdef object _trace(
    object steps, object a, object offset, object axis1, object axis2, object dtype, object out
):
    a = tensor(steps, a, "trace", "a")
    if rank(a) < 2:
        raise ValidationError(f"trace: a has shape {a.shape}; expected at least two axes")
    cdef int rows = axis_index(axis1, a.ndim, "trace"), columns = axis_index(axis2, a.ndim, "trace")
    if rows == columns:
        raise ValidationError(f"trace: axis1 and axis2 are both axis {rows}; expected two axes")
    shape = <tuple>a.shape
    offset = max(-shape[rows], min(integer(offset, "trace", "offset"), shape[columns]))
    if cnp.PyArray_Check(a):
        return steps.sum(cnp.PyArray_Diagonal(a, offset, rows, columns), -1, dtype, out)
    return steps.sum(np.diagonal(a, offset, rows, columns), -1, dtype, out)


@composed(_trace, "reductions", "a", "numpy.trace numpy.ndarray.trace", "x", "x1, 1, 1, 2")
def trace(
    a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: DTypeLike | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The sum along a diagonal.

    Parameters
    ----------
    a : array_like
        With two axes or more.
    offset : int, default 0
        How far the diagonal lies above the main one, or below it if negative.
    axis1, axis2 : int, default 0 and 1
        The axes of the matrices' rows and columns.
    dtype : dtype, optional
        The dtype to compute in and return.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.

    Returns
    -------
    ndarray
        With the other axes of `a`, in the dtype that `sum` gives.

    Raises
    ------
    AxisError
        If an axis is out of range.
    ValidationError
        If the two axes are the same, or `out` does not fit.
    """
    return _trace(in_memory, a, offset, axis1, axis2, dtype, out)


cdef object as_end(object steps, object value, str argument, tuple shape, int axis):
    end = tensor(steps, value, "diff", argument)
    if end.ndim == 0:
        return np.broadcast_to(end, (*shape[:axis], 1, *shape[axis + 1:]))
    if end.ndim != len(shape) or (end.shape[:axis], end.shape[axis + 1:]) != (shape[:axis], shape[axis + 1:]):
        raise ValidationError(
            f"diff: {argument} has shape {end.shape}; expected {shape} but for axis {axis}, or no axes"
        )
    return end


def differences(steps: Any, a: Any, n: int, axis: int, prepend: Any, append: Any, out: Any) -> Any:
    a, n = tensor(steps, a, "diff", "a"), integer(n, "diff", "n")
    if n < 0:
        raise ValidationError(f"diff: n is {n}; expected 0 or more")
    if n == 0:
        return a if out is None else steps.concatenate([a], 0, out)
    cdef int along = axis_index(axis, a.ndim, "diff")
    if prepend is not None or append is not None:
        first = [] if prepend is None else [as_end(steps, prepend, "prepend", a.shape, along)]
        last = [] if append is None else [as_end(steps, append, "append", a.shape, along)]
        a = steps.concatenate([*first, a, *last], along)
    differ = steps.not_equal if a.dtype.kind == "b" else steps.subtract
    later, earlier = (EVERYTHING,) * along + (slice(1, None),), (EVERYTHING,) * along + (slice(-1),)
    for _ in range(min(n - 1, a.shape[along])):
        a = differ(a[later], a[earlier])
    return differ(a[later], a[earlier], out)


@composed(differences, "scans", "a prepend append", "numpy.diff", "x", "x, 2, 0", "x, prepend=y[:, :1]")
def diff(
    a: ArrayLike, n: int = 1, axis: int = -1, prepend: ArrayLike | None = None,
    append: ArrayLike | None = None, *, out: Tensor | None = None,
) -> Tensor:
    """Each value less the one before it along an axis. For bools, whether the two differ.

    Parameters
    ----------
    a : array_like
        The values.
    n : int, default 1
        How many times to take differences. With 0, the result is `a` itself.
    axis : int, default -1
        The axis to take them along.
    prepend, append : array_like, optional
        Values to join to either end first: one number, or the shape of `a` but for `axis`.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.

    Returns
    -------
    ndarray
        Shorter by `n` along `axis`, or empty. Integers wrap.

    Raises
    ------
    AxisError
        If `axis` is out of range.
    ValidationError
        If `n` is negative, or `prepend`, `append` or `out` does not fit.
    """
    return differences(in_memory, a, n, axis, prepend, append, out)
