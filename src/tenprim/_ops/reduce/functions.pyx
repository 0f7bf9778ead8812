"""The reductions."""

from libc.math cimport INFINITY, NAN

from tenprim._ops.reduce.dispatch cimport Reduction, reduce, reduced_fact, reduction_named

import numbers

from tenprim._ops.reduce.rules import Rule
from tenprim._ops.rows import Fusion, row
from tenprim.errors import ArgumentTypeError, ValidationError
from tenprim.traits.tensor import ArrayLike, Axes, DTypeLike, Tensor

__all__ = [
    "all", "any", "argmax", "argmin", "count_nonzero", "logsumexp", "max", "mean", "min", "prod", "std",
    "sum", "var",
]


cdef double lost_degrees(object ddof, object correction, str operation) except? -1:
    if correction is not None:
        if not isinstance(ddof, numbers.Real) or ddof != 0:
            raise ValidationError(f"{operation}: ddof and correction are both given; expected one")
        ddof = correction
    if not (type(ddof) is int or isinstance(ddof, numbers.Real)) or ddof != ddof:
        raise ArgumentTypeError(f"{operation}: ddof is {ddof!r}; expected a real number")
    return ddof


def _infer(name, a, axis, keepdims, dtype=None, ddof=0, correction=None):
    lost_degrees(ddof, correction, name)
    return reduced_fact(reduction_named(name), a, axis, dtype, keepdims)


def _reduction(stands_for, *chunks):
    return row(
        "reductions", tensors="a", infer=_infer, samples=("x", "x, 0", "x, 1", "x, -1, keepdims=True"),
        chunks=chunks, stands_for=stands_for, fusion=Fusion.REDUCTION, flops=lambda a: a.size,
        widened_by_out=True,
    )


cdef Reduction SUM = Reduction("sum", Rule("sum", "total", 0, "sum"))


@_reduction("numpy.sum numpy.ndarray.sum", "total")
def sum(
    a: ArrayLike, axis: Axes = None, dtype: DTypeLike | None = None, out: Tensor | None = None,
    keepdims: bool = False,
) -> Tensor:
    """The sum over some axes, as accurate as pairwise summation along each.

    Parameters
    ----------
    a : array_like
        The values.
    axis : int or tuple of int, optional
        The axes to reduce; by default all.
    dtype : dtype, optional
        The dtype to compute in and return.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.
    keepdims : bool, default False
        Whether the reduced axes stay, with length 1.

    Returns
    -------
    ndarray
        The sums; 0 for no values. Bools and integers widen to 64 bits unless `dtype` is
        given, and wrap.

    Raises
    ------
    AxisError
        If an axis is out of range.
    ArgumentTypeError
        If `a` is complex and `dtype` is not.
    ValidationError
        If `out` does not fit the result.
    """
    return reduce(SUM, a, axis, dtype, out, keepdims, NAN)


cdef Reduction PROD = Reduction("prod", Rule("prod", "total", 1, "prod", cost=3))


@_reduction("numpy.prod numpy.ndarray.prod", "product")
def prod(
    a: ArrayLike, axis: Axes = None, dtype: DTypeLike | None = None, out: Tensor | None = None,
    keepdims: bool = False,
) -> Tensor:
    """The product over some axes. A real one leaves its dtype's range only if the answer does.

    Parameters
    ----------
    a : array_like
        The values.
    axis : int or tuple of int, optional
        The axes to reduce; by default all.
    dtype : dtype, optional
        The dtype to compute in and return.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.
    keepdims : bool, default False
        Whether the reduced axes stay, with length 1.

    Returns
    -------
    ndarray
        The products; 1 for no values. Bools and integers widen to 64 bits unless `dtype` is
        given, and wrap.

    Raises
    ------
    AxisError
        If an axis is out of range.
    ArgumentTypeError
        If `a` is complex and `dtype` is not.
    ValidationError
        If `out` does not fit the result.
    """
    return reduce(PROD, a, axis, dtype, out, keepdims, NAN)


cdef Reduction MEAN = Reduction("mean", Rule("sum", "average", NAN, "sum"))


@_reduction("numpy.mean numpy.ndarray.mean", "mean")
def mean(
    a: ArrayLike, axis: Axes = None, dtype: DTypeLike | None = None, out: Tensor | None = None,
    keepdims: bool = False,
) -> Tensor:
    """The arithmetic mean over some axes.

    Parameters
    ----------
    a : array_like
        The values.
    axis : int or tuple of int, optional
        The axes to reduce; by default all.
    dtype : dtype, optional
        The float or complex dtype to compute in and return.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.
    keepdims : bool, default False
        Whether the reduced axes stay, with length 1.

    Returns
    -------
    ndarray
        The means; NaN for no values. Bools and integers give float64.

    Raises
    ------
    AxisError
        If an axis is out of range.
    ArgumentTypeError
        If `dtype` is an integer, or is real while `a` is complex.
    ValidationError
        If `out` does not fit the result.
    """
    return reduce(MEAN, a, axis, dtype, out, keepdims, 0)


cdef Reduction VAR = Reduction("var", Rule("moments", "spread", NAN, "var", cost=2, shortest_row=4))


@_reduction("numpy.var numpy.ndarray.var", "variance")
def var(
    a: ArrayLike, axis: Axes = None, dtype: DTypeLike | None = None, out: Tensor | None = None,
    ddof: float = 0, keepdims: bool = False, *, correction: float | None = None,
) -> Tensor:
    """The variance over some axes: `sum(abs(a - mean)**2) / (count - ddof)`.

    Parameters
    ----------
    a : array_like
        The values.
    axis : int or tuple of int, optional
        The axes to reduce; by default all.
    dtype : dtype, optional
        The float or complex dtype to compute in and return.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.
    ddof : float, default 0
        What to take from the count before dividing by it.
    keepdims : bool, default False
        Whether the reduced axes stay, with length 1.
    correction : float, optional
        Another name for `ddof`.

    Returns
    -------
    ndarray
        The variances, real by default; NaN for no values. Bools and integers give float64.

    Raises
    ------
    AxisError
        If an axis is out of range.
    ArgumentTypeError
        If `dtype` is an integer, or `ddof` is not a real number.
    ValidationError
        If both `ddof` and `correction` are given, or `out` does not fit.
    """
    return reduce(VAR, a, axis, dtype, out, keepdims, lost_degrees(ddof, correction, "var"))


cdef Reduction STD = Reduction("std", Rule("moments", "spread", NAN, "std", cost=2, shortest_row=4))


@_reduction("numpy.std numpy.ndarray.std", "deviation")
def std(
    a: ArrayLike, axis: Axes = None, dtype: DTypeLike | None = None, out: Tensor | None = None,
    ddof: float = 0, keepdims: bool = False, *, correction: float | None = None,
) -> Tensor:
    """The square root of `var`, which is right even where the variance is out of range.

    Parameters
    ----------
    a : array_like
        The values.
    axis : int or tuple of int, optional
        The axes to reduce; by default all.
    dtype : dtype, optional
        The float or complex dtype to compute in and return.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.
    ddof : float, default 0
        What to take from the count before dividing by it.
    keepdims : bool, default False
        Whether the reduced axes stay, with length 1.
    correction : float, optional
        Another name for `ddof`.

    Returns
    -------
    ndarray
        The standard deviations, real by default; NaN for no values. Bools and integers give
        float64.

    Raises
    ------
    AxisError
        If an axis is out of range.
    ArgumentTypeError
        If `dtype` is an integer, or `ddof` is not a real number.
    ValidationError
        If both `ddof` and `correction` are given, or `out` does not fit.
    """
    return reduce(STD, a, axis, dtype, out, keepdims, lost_degrees(ddof, correction, "std"))


cdef Reduction LOGSUMEXP = Reduction("logsumexp", Rule(
    "exponentials", "floating", -INFINITY, "logsumexp", cost=6, shortest_row=4
))


@_reduction("", "exponentials")
def logsumexp(a: ArrayLike, axis: Axes = None, out: Tensor | None = None, keepdims: bool = False) -> Tensor:
    """`log(sum(exp(a)))` over some axes, with no overflow on the way.

    Parameters
    ----------
    a : array_like
        Real numbers.
    axis : int or tuple of int, optional
        The axes to reduce; by default all.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.
    keepdims : bool, default False
        Whether the reduced axes stay, with length 1.

    Returns
    -------
    ndarray
        -inf for no values, or only -inf. Bools and integers give float64.

    Raises
    ------
    AxisError
        If an axis is out of range.
    ArgumentTypeError
        If `a` is complex.
    ValidationError
        If `out` does not fit the result.

    Examples
    --------
    >>> tp.logsumexp([[0.0, 0.0], [1000.0, 1000.0]], axis=1).round(3).tolist()
    [0.693, 1000.693]
    """
    return reduce(LOGSUMEXP, a, axis, None, out, keepdims, NAN)


cdef Reduction MAX = Reduction("max", Rule("max", "extreme", None))


@_reduction("numpy.max numpy.ndarray.max numpy.amax", "merged by", "max")
def max(a: ArrayLike, axis: Axes = None, out: Tensor | None = None, keepdims: bool = False) -> Tensor:
    """The largest value over some axes, or NaN if any is.

    Parameters
    ----------
    a : array_like
        Real numbers.
    axis : int or tuple of int, optional
        The axes to reduce; by default all.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.
    keepdims : bool, default False
        Whether the reduced axes stay, with length 1.

    Returns
    -------
    ndarray
        In the dtype of `a`.

    Raises
    ------
    AxisError
        If an axis is out of range.
    ArgumentTypeError
        If `a` is complex.
    ValidationError
        If a reduced axis is empty, or `out` does not fit.
    """
    return reduce(MAX, a, axis, None, out, keepdims, NAN)


cdef Reduction MIN = Reduction("min", Rule("min", "extreme", None))


@_reduction("numpy.min numpy.ndarray.min numpy.amin", "merged by", "min")
def min(a: ArrayLike, axis: Axes = None, out: Tensor | None = None, keepdims: bool = False) -> Tensor:
    """The smallest value over some axes, or NaN if any is.

    Parameters
    ----------
    a : array_like
        Real numbers.
    axis : int or tuple of int, optional
        The axes to reduce; by default all.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.
    keepdims : bool, default False
        Whether the reduced axes stay, with length 1.

    Returns
    -------
    ndarray
        In the dtype of `a`.

    Raises
    ------
    AxisError
        If an axis is out of range.
    ArgumentTypeError
        If `a` is complex.
    ValidationError
        If a reduced axis is empty, or `out` does not fit.
    """
    return reduce(MIN, a, axis, None, out, keepdims, NAN)


cdef Reduction ALL = Reduction("all", Rule("min", "truth", True))


@_reduction("numpy.all numpy.ndarray.all", "merged by", "all")
def all(a: ArrayLike, axis: Axes = None, out: Tensor | None = None, keepdims: bool = False) -> Tensor:
    """Whether every value over some axes is nonzero. NaN is nonzero.

    Parameters
    ----------
    a : array_like
        The values.
    axis : int or tuple of int, optional
        The axes to reduce; by default all.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.
    keepdims : bool, default False
        Whether the reduced axes stay, with length 1.

    Returns
    -------
    ndarray
        Bools; True for no values.

    Raises
    ------
    AxisError
        If an axis is out of range.
    ValidationError
        If `out` does not fit the result.
    """
    return reduce(ALL, a, axis, None, out, keepdims, NAN)


cdef Reduction ANY = Reduction("any", Rule("max", "truth", False))


@_reduction("numpy.any numpy.ndarray.any", "merged by", "any")
def any(a: ArrayLike, axis: Axes = None, out: Tensor | None = None, keepdims: bool = False) -> Tensor:
    """Whether some value over some axes is nonzero. NaN is nonzero.

    Parameters
    ----------
    a : array_like
        The values.
    axis : int or tuple of int, optional
        The axes to reduce; by default all.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.
    keepdims : bool, default False
        Whether the reduced axes stay, with length 1.

    Returns
    -------
    ndarray
        Bools; False for no values.

    Raises
    ------
    AxisError
        If an axis is out of range.
    ValidationError
        If `out` does not fit the result.
    """
    return reduce(ANY, a, axis, None, out, keepdims, NAN)


cdef Reduction ARGMAX = Reduction("argmax", Rule("argmax", "position", None, cost=2, shortest_row=4))


@_reduction("numpy.argmax numpy.ndarray.argmax", "position", "max")
def argmax(
    a: ArrayLike, axis: int | None = None, out: Tensor | None = None, *, keepdims: bool = False
) -> Tensor:
    """The index of the first NaN, or else of the first largest value.

    Parameters
    ----------
    a : array_like
        Real numbers.
    axis : int, optional
        The axis to search. By default the index counts through all of `a` in C order.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.
    keepdims : bool, default False
        Whether the reduced axes stay, with length 1.

    Returns
    -------
    ndarray
        The indices, as int64.

    Raises
    ------
    AxisError
        If an axis is out of range.
    ArgumentTypeError
        If `a` is complex.
    ValidationError
        If a reduced axis is empty, or `out` does not fit.
    """
    return reduce(ARGMAX, a, axis, None, out, keepdims, NAN)


cdef Reduction ARGMIN = Reduction("argmin", Rule("argmin", "position", None, cost=2, shortest_row=4))


@_reduction("numpy.argmin numpy.ndarray.argmin", "position", "min")
def argmin(
    a: ArrayLike, axis: int | None = None, out: Tensor | None = None, *, keepdims: bool = False
) -> Tensor:
    """The index of the first NaN, or else of the first smallest value.

    Parameters
    ----------
    a : array_like
        Real numbers.
    axis : int, optional
        The axis to search. By default the index counts through all of `a` in C order.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.
    keepdims : bool, default False
        Whether the reduced axes stay, with length 1.

    Returns
    -------
    ndarray
        The indices, as int64.

    Raises
    ------
    AxisError
        If an axis is out of range.
    ArgumentTypeError
        If `a` is complex.
    ValidationError
        If a reduced axis is empty, or `out` does not fit.
    """
    return reduce(ARGMIN, a, axis, None, out, keepdims, NAN)


cdef Reduction COUNT_NONZERO = Reduction("count_nonzero", Rule("count", "count", 0))


@_reduction("numpy.count_nonzero", "merged by", "sum")
def count_nonzero(
    a: ArrayLike, axis: Axes = None, *, keepdims: bool = False, out: Tensor | None = None
) -> Tensor:
    """How many values over some axes are not zero. NaN counts.

    Parameters
    ----------
    a : array_like
        The values.
    axis : int or tuple of int, optional
        The axes to reduce; by default all.
    keepdims : bool, default False
        Whether the reduced axes stay, with length 1.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.

    Returns
    -------
    ndarray
        The counts, as int64.

    Raises
    ------
    AxisError
        If an axis is out of range.
    ValidationError
        If `out` does not fit the result.
    """
    return reduce(COUNT_NONZERO, a, axis, None, out, keepdims, NAN)
