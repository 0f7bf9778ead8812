"""The reductions."""

from libc.math cimport INFINITY, NAN

from tenprim._ops.reduce.dispatch cimport Reduction, reduce, reduced_fact, reduction_named

import numbers

from tenprim._ops.reduce.rules import Rule
from tenprim._ops.rows import Fusion, row
from tenprim.errors import ArgumentTypeError, ValidationError
from tenprim.traits.tensor import ArrayLike, Axes, DTypeLike, Tensor

__all__ = [
    "all", "any", "argmax", "argmin", "count_nonzero", "logsumexp", "max", "mean", "min", "nanargmax",
    "nanargmin", "nanmax", "nanmean", "nanmin", "nanstd", "nansum", "nanvar", "prod", "std", "sum", "var",
]


cdef double lost_degrees(object ddof, object correction, str operation) except? -1:
    if correction is not None:
        if not isinstance(ddof, numbers.Real) or ddof != 0:
            raise ValidationError(f"{operation}: ddof and correction are both given; expected one")
        ddof = correction
    if not (type(ddof) is int or isinstance(ddof, numbers.Real)) or ddof != ddof:
        raise ArgumentTypeError(f"{operation}: ddof is {ddof!r}; expected a real number")
    return ddof


def _infer(name, a, axis, keepdims, dtype=None, ddof=0, correction=None, where=True, initial=None):
    lost_degrees(ddof, correction, name)
    return reduced_fact(reduction_named(name), a, axis, dtype, keepdims, where, initial)


def _reduction(stands_for, *chunks, fusion=Fusion.REDUCTION, raises=False):
    samples, tensors = ("x", "x, 0", "x, 1", "x, -1, keepdims=True"), "a"
    if chunks[0] != "position":
        tensors += " where"
    if "mean" in chunks or "total" in chunks:
        samples += ("x, 0, where=mask",)
    return row(
        "reductions", tensors=tensors, infer=_infer, samples=samples, chunks=chunks, stands_for=stands_for,
        fusion=fusion, raises=raises, flops=lambda a: a.size, widened_by_out=True,
    )


def _skipping_nan(stands_for, *chunks):
    return _reduction(stands_for, *chunks, fusion=Fusion.CALL, raises=chunks[0] == "position")


cdef Reduction SUM = Reduction("sum", Rule("sum", "total", 0, "sum"))


@_reduction("numpy.sum numpy.ndarray.sum", "total")
def sum(
    a: ArrayLike, axis: Axes = None, dtype: DTypeLike | None = None, out: Tensor | None = None,
    keepdims: bool = False, initial: complex | None = None, where: ArrayLike = True,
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
    initial : scalar, optional
        One more value for each result.
    where : array_like of bool, default True
        Which values count. It broadcasts to the shape of `a`.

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
        If `a` is complex and `dtype` is not. Or if `where` is not bools.
    ValidationError
        If `out`, `where` or `initial` does not fit.
    """
    return reduce(SUM, a, axis, dtype, out, keepdims, NAN, where, initial)


cdef Reduction PROD = Reduction("prod", Rule("prod", "total", 1, "prod", cost=3))


@_reduction("numpy.prod numpy.ndarray.prod", "product")
def prod(
    a: ArrayLike, axis: Axes = None, dtype: DTypeLike | None = None, out: Tensor | None = None,
    keepdims: bool = False, initial: complex | None = None, where: ArrayLike = True,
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
    initial : scalar, optional
        One more value for each result.
    where : array_like of bool, default True
        Which values count. It broadcasts to the shape of `a`.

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
        If `a` is complex and `dtype` is not. Or if `where` is not bools.
    ValidationError
        If `out`, `where` or `initial` does not fit.
    """
    return reduce(PROD, a, axis, dtype, out, keepdims, NAN, where, initial)


cdef Reduction MEAN = Reduction("mean", Rule("sum", "average", NAN, "sum"))


@_reduction("numpy.mean numpy.ndarray.mean", "mean")
def mean(
    a: ArrayLike, axis: Axes = None, dtype: DTypeLike | None = None, out: Tensor | None = None,
    keepdims: bool = False, *, where: ArrayLike = True,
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
    where : array_like of bool, default True
        Which values count. It broadcasts to the shape of `a`.

    Returns
    -------
    ndarray
        The means; NaN for no values. Bools and integers give float64.

    Raises
    ------
    AxisError
        If an axis is out of range.
    ArgumentTypeError
        If `dtype` is an integer, or is real while `a` is complex. Or if `where` is not bools.
    ValidationError
        If `out` or `where` does not fit.
    """
    return reduce(MEAN, a, axis, dtype, out, keepdims, 0, where)


cdef Reduction VAR = Reduction("var", Rule("moments", "spread", NAN, "var", cost=2, shortest_row=4))


@_reduction("numpy.var numpy.ndarray.var", "variance")
def var(
    a: ArrayLike, axis: Axes = None, dtype: DTypeLike | None = None, out: Tensor | None = None,
    ddof: float = 0, keepdims: bool = False, *, where: ArrayLike = True, correction: float | None = None,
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
    where : array_like of bool, default True
        Which values count. It broadcasts to the shape of `a`.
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
        If `dtype` is an integer, or `ddof` is not a real number. Or if `where` is not bools.
    ValidationError
        If both `ddof` and `correction` are given, or `out` or `where` does not fit.
    """
    return reduce(VAR, a, axis, dtype, out, keepdims, lost_degrees(ddof, correction, "var"), where)


cdef Reduction STD = Reduction("std", Rule("moments", "spread", NAN, "std", cost=2, shortest_row=4))


@_reduction("numpy.std numpy.ndarray.std", "deviation")
def std(
    a: ArrayLike, axis: Axes = None, dtype: DTypeLike | None = None, out: Tensor | None = None,
    ddof: float = 0, keepdims: bool = False, *, where: ArrayLike = True, correction: float | None = None,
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
    where : array_like of bool, default True
        Which values count. It broadcasts to the shape of `a`.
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
        If `dtype` is an integer, or `ddof` is not a real number. Or if `where` is not bools.
    ValidationError
        If both `ddof` and `correction` are given, or `out` or `where` does not fit.
    """
    return reduce(STD, a, axis, dtype, out, keepdims, lost_degrees(ddof, correction, "std"), where)


cdef Reduction LOGSUMEXP = Reduction("logsumexp", Rule(
    "exponentials", "floating", -INFINITY, "logsumexp", cost=6, shortest_row=4
))


@_reduction("", "exponentials")
def logsumexp(
    a: ArrayLike, axis: Axes = None, out: Tensor | None = None, keepdims: bool = False, *,
    where: ArrayLike = True,
) -> Tensor:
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
    where : array_like of bool, default True
        Which values count. It broadcasts to the shape of `a`.

    Returns
    -------
    ndarray
        -inf for no values, or only -inf. Bools and integers give float64.

    Raises
    ------
    AxisError
        If an axis is out of range.
    ArgumentTypeError
        If `a` is complex. Or if `where` is not bools.
    ValidationError
        If `out` or `where` does not fit.

    Examples
    --------
    >>> tp.logsumexp([[0.0, 0.0], [1000.0, 1000.0]], axis=1).round(3).tolist()
    [0.693, 1000.693]
    """
    return reduce(LOGSUMEXP, a, axis, None, out, keepdims, NAN, where)


cdef Reduction MAX = Reduction("max", Rule("max", "extreme", None))


@_reduction("numpy.max numpy.ndarray.max numpy.amax", "merged by", "max")
def max(
    a: ArrayLike, axis: Axes = None, out: Tensor | None = None, keepdims: bool = False,
    initial: float | None = None, where: ArrayLike = True,
) -> Tensor:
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
    initial : scalar, optional
        One more value for each result. `where` needs it.
    where : array_like of bool, default True
        Which values count. It broadcasts to the shape of `a`.

    Returns
    -------
    ndarray
        In the dtype of `a`.

    Raises
    ------
    AxisError
        If an axis is out of range.
    ArgumentTypeError
        If `a` is complex. Or if `where` is not bools.
    ValidationError
        If a reduced axis is empty or `where` is given, and there is no `initial`; or if `out`,
        `where` or `initial` does not fit.
    """
    return reduce(MAX, a, axis, None, out, keepdims, NAN, where, initial)


cdef Reduction MIN = Reduction("min", Rule("min", "extreme", None))


@_reduction("numpy.min numpy.ndarray.min numpy.amin", "merged by", "min")
def min(
    a: ArrayLike, axis: Axes = None, out: Tensor | None = None, keepdims: bool = False,
    initial: float | None = None, where: ArrayLike = True,
) -> Tensor:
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
    initial : scalar, optional
        One more value for each result. `where` needs it.
    where : array_like of bool, default True
        Which values count. It broadcasts to the shape of `a`.

    Returns
    -------
    ndarray
        In the dtype of `a`.

    Raises
    ------
    AxisError
        If an axis is out of range.
    ArgumentTypeError
        If `a` is complex. Or if `where` is not bools.
    ValidationError
        If a reduced axis is empty or `where` is given, and there is no `initial`; or if `out`,
        `where` or `initial` does not fit.
    """
    return reduce(MIN, a, axis, None, out, keepdims, NAN, where, initial)


cdef Reduction ALL = Reduction("all", Rule("min", "truth", True))


@_reduction("numpy.all numpy.ndarray.all", "merged by", "all")
def all(
    a: ArrayLike, axis: Axes = None, out: Tensor | None = None, keepdims: bool = False, *,
    where: ArrayLike = True,
) -> Tensor:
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
    where : array_like of bool, default True
        Which values count. It broadcasts to the shape of `a`.

    Returns
    -------
    ndarray
        Bools; True for no values.

    Raises
    ------
    AxisError
        If an axis is out of range.
    ArgumentTypeError
        If `where` is not bools.
    ValidationError
        If `out` or `where` does not fit.
    """
    return reduce(ALL, a, axis, None, out, keepdims, NAN, where)


cdef Reduction ANY = Reduction("any", Rule("max", "truth", False))


@_reduction("numpy.any numpy.ndarray.any", "merged by", "any")
def any(
    a: ArrayLike, axis: Axes = None, out: Tensor | None = None, keepdims: bool = False, *,
    where: ArrayLike = True,
) -> Tensor:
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
    where : array_like of bool, default True
        Which values count. It broadcasts to the shape of `a`.

    Returns
    -------
    ndarray
        Bools; False for no values.

    Raises
    ------
    AxisError
        If an axis is out of range.
    ArgumentTypeError
        If `where` is not bools.
    ValidationError
        If `out` or `where` does not fit.
    """
    return reduce(ANY, a, axis, None, out, keepdims, NAN, where)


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
    a: ArrayLike, axis: Axes = None, *, keepdims: bool = False, out: Tensor | None = None,
    where: ArrayLike = True,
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
    where : array_like of bool, default True
        Which values count. It broadcasts to the shape of `a`.

    Returns
    -------
    ndarray
        The counts, as int64.

    Raises
    ------
    AxisError
        If an axis is out of range.
    ArgumentTypeError
        If `where` is not bools.
    ValidationError
        If `out` or `where` does not fit.
    """
    return reduce(COUNT_NONZERO, a, axis, None, out, keepdims, NAN, where)


cdef Reduction NANSUM = Reduction("nansum", Rule("sum", "total", 0, "sum", cost=2, skips_nan=True))


@_skipping_nan("numpy.nansum", "total")
def nansum(
    a: ArrayLike, axis: Axes = None, dtype: DTypeLike | None = None, out: Tensor | None = None,
    keepdims: bool = False, initial: complex | None = None, where: ArrayLike = True,
) -> Tensor:
    """The sum over some axes, with NaN left out.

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
    initial : scalar, optional
        One more value for each result.
    where : array_like of bool, default True
        Which values count. It broadcasts to the shape of `a`.

    Returns
    -------
    ndarray
        The sums; 0 for only NaN. Bools and integers widen to 64 bits unless `dtype` is
        given, and wrap.

    Raises
    ------
    AxisError
        If an axis is out of range.
    ArgumentTypeError
        If `a` is complex and `dtype` is not. Or if `where` is not bools.
    ValidationError
        If `out`, `where` or `initial` does not fit.
    """
    return reduce(NANSUM, a, axis, dtype, out, keepdims, NAN, where, initial)


cdef Reduction NANMEAN = Reduction("nanmean", Rule("sum", "average", NAN, "sum", cost=2, skips_nan=True))


@_skipping_nan("numpy.nanmean", "mean")
def nanmean(
    a: ArrayLike, axis: Axes = None, dtype: DTypeLike | None = None, out: Tensor | None = None,
    keepdims: bool = False, *, where: ArrayLike = True,
) -> Tensor:
    """The arithmetic mean over some axes, with NaN left out.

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
    where : array_like of bool, default True
        Which values count. It broadcasts to the shape of `a`.

    Returns
    -------
    ndarray
        The means; NaN for only NaN. Bools and integers give float64.

    Raises
    ------
    AxisError
        If an axis is out of range.
    ArgumentTypeError
        If `dtype` is an integer, or is real while `a` is complex. Or if `where` is not bools.
    ValidationError
        If `out` or `where` does not fit.
    """
    return reduce(NANMEAN, a, axis, dtype, out, keepdims, 0, where)


cdef Reduction NANVAR = Reduction("nanvar", Rule(
    "moments", "spread", NAN, "var", cost=5, shortest_row=4, skips_nan=True
))


@_skipping_nan("numpy.nanvar", "variance")
def nanvar(
    a: ArrayLike, axis: Axes = None, dtype: DTypeLike | None = None, out: Tensor | None = None,
    ddof: float = 0, keepdims: bool = False, *, where: ArrayLike = True, correction: float | None = None,
) -> Tensor:
    """The variance over some axes, with NaN left out of both the sum and the count.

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
    where : array_like of bool, default True
        Which values count. It broadcasts to the shape of `a`.
    correction : float, optional
        Another name for `ddof`.

    Returns
    -------
    ndarray
        The variances, real by default; NaN for `ddof` numbers or fewer. Bools and integers give
        float64.

    Raises
    ------
    AxisError
        If an axis is out of range.
    ArgumentTypeError
        If `dtype` is an integer, or `ddof` is not a real number. Or if `where` is not bools.
    ValidationError
        If both `ddof` and `correction` are given, or `out` or `where` does not fit.
    """
    return reduce(NANVAR, a, axis, dtype, out, keepdims, lost_degrees(ddof, correction, "nanvar"), where)


cdef Reduction NANSTD = Reduction("nanstd", Rule(
    "moments", "spread", NAN, "std", cost=5, shortest_row=4, skips_nan=True
))


@_skipping_nan("numpy.nanstd", "deviation")
def nanstd(
    a: ArrayLike, axis: Axes = None, dtype: DTypeLike | None = None, out: Tensor | None = None,
    ddof: float = 0, keepdims: bool = False, *, where: ArrayLike = True, correction: float | None = None,
) -> Tensor:
    """The square root of `nanvar`, which is right even where the variance is out of range.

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
    where : array_like of bool, default True
        Which values count. It broadcasts to the shape of `a`.
    correction : float, optional
        Another name for `ddof`.

    Returns
    -------
    ndarray
        The standard deviations, real by default; NaN for `ddof` numbers or fewer. Bools and
        integers give float64.

    Raises
    ------
    AxisError
        If an axis is out of range.
    ArgumentTypeError
        If `dtype` is an integer, or `ddof` is not a real number. Or if `where` is not bools.
    ValidationError
        If both `ddof` and `correction` are given, or `out` or `where` does not fit.
    """
    return reduce(NANSTD, a, axis, dtype, out, keepdims, lost_degrees(ddof, correction, "nanstd"), where)


cdef Reduction NANMAX = Reduction("nanmax", Rule("max", "extreme", None, cost=2, skips_nan=True))


@_skipping_nan("numpy.nanmax", "merged by", "nanmax")
def nanmax(
    a: ArrayLike, axis: Axes = None, out: Tensor | None = None, keepdims: bool = False,
    initial: float | None = None, where: ArrayLike = True,
) -> Tensor:
    """The largest value over some axes, with NaN left out.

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
    initial : scalar, optional
        One more value for each result. `where` needs it.
    where : array_like of bool, default True
        Which values count. It broadcasts to the shape of `a`.

    Returns
    -------
    ndarray
        In the dtype of `a`; NaN for only NaN.

    Raises
    ------
    AxisError
        If an axis is out of range.
    ArgumentTypeError
        If `a` is complex. Or if `where` is not bools.
    ValidationError
        If a reduced axis is empty or `where` is given, and there is no `initial`; or if `out`,
        `where` or `initial` does not fit.
    """
    return reduce(NANMAX, a, axis, None, out, keepdims, NAN, where, initial)


cdef Reduction NANMIN = Reduction("nanmin", Rule("min", "extreme", None, cost=2, skips_nan=True))


@_skipping_nan("numpy.nanmin", "merged by", "nanmin")
def nanmin(
    a: ArrayLike, axis: Axes = None, out: Tensor | None = None, keepdims: bool = False,
    initial: float | None = None, where: ArrayLike = True,
) -> Tensor:
    """The smallest value over some axes, with NaN left out.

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
    initial : scalar, optional
        One more value for each result. `where` needs it.
    where : array_like of bool, default True
        Which values count. It broadcasts to the shape of `a`.

    Returns
    -------
    ndarray
        In the dtype of `a`; NaN for only NaN.

    Raises
    ------
    AxisError
        If an axis is out of range.
    ArgumentTypeError
        If `a` is complex. Or if `where` is not bools.
    ValidationError
        If a reduced axis is empty or `where` is given, and there is no `initial`; or if `out`,
        `where` or `initial` does not fit.
    """
    return reduce(NANMIN, a, axis, None, out, keepdims, NAN, where, initial)


cdef Reduction NANARGMAX = Reduction("nanargmax", Rule(
    "argmax", "position", None, cost=3, shortest_row=4, skips_nan=True
))


@_skipping_nan("numpy.nanargmax", "position", "nanmax")
def nanargmax(
    a: ArrayLike, axis: int | None = None, out: Tensor | None = None, *, keepdims: bool = False,
) -> Tensor:
    """The index of the first largest value, with NaN left out.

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
        If a reduced axis is empty, a slice is all NaN, or `out` does not fit.
    """
    return reduce(NANARGMAX, a, axis, None, out, keepdims, NAN)


cdef Reduction NANARGMIN = Reduction("nanargmin", Rule(
    "argmin", "position", None, cost=3, shortest_row=4, skips_nan=True
))


@_skipping_nan("numpy.nanargmin", "position", "nanmin")
def nanargmin(
    a: ArrayLike, axis: int | None = None, out: Tensor | None = None, *, keepdims: bool = False,
) -> Tensor:
    """The index of the first smallest value, with NaN left out.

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
        If a reduced axis is empty, a slice is all NaN, or `out` does not fit.
    """
    return reduce(NANARGMIN, a, axis, None, out, keepdims, NAN)
