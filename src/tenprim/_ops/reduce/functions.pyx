"""The reductions."""

from libc.math cimport INFINITY, NAN

from tenprim._ops.reduce.dispatch cimport Reduction, reduce, reduced_fact, reduction_named
from tenprim._runtime.arrays cimport dtype_code

import numbers

from tenprim._ops.reduce.rules import Rule
from tenprim._ops.rows import Fusion, row
from tenprim.errors import ArgumentTypeError, ValidationError
from tenprim.traits.tensor import ArrayLike, Axes, DTypeLike, Tensor

__all__ = [
    "all", "any", "argmax", "argmin", "logsumexp", "max", "mean", "min", "prod", "std",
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


def _stops_early(name, a, dtype=None):
    requested = -1 if dtype is None else dtype_code(dtype, name)
    return reduction_named(name).find_method(dtype_code(a.dtype, name), requested, -1).reducer.settles_at >= 0


def _reduction(stands_for, *chunks):
    return row(
        "reductions", tensors="a", infer=_infer, samples=("x", "x, 0", "x, 1", "x, -1, keepdims=True"),
        chunks=chunks, stands_for=stands_for, fusion=Fusion.REDUCTION, flops=lambda a: a.size,
        widened_by_out=True, stops_early=_stops_early,
    )


cdef Reduction SUM = Reduction("sum", Rule("sum", "total", 0, "sum"))


@_reduction("numpy.sum numpy.ndarray.sum", "total")
def sum(
    a: ArrayLike, axis: Axes = None, dtype: DTypeLike | None = None, out: Tensor | None = None,
    keepdims: bool = False,
) -> Tensor:
    """The sum over `axis`: one axis, a tuple of them, or None for all. It is pairwise along each."""
    return reduce(SUM, a, axis, dtype, out, keepdims, NAN)


cdef Reduction PROD = Reduction("prod", Rule("prod", "total", 1, "prod", cost=3))


@_reduction("numpy.prod numpy.ndarray.prod", "product")
def prod(
    a: ArrayLike, axis: Axes = None, dtype: DTypeLike | None = None, out: Tensor | None = None,
    keepdims: bool = False,
) -> Tensor:
    """The product over `axis`. A real one leaves its dtype's range only if the answer does."""
    return reduce(PROD, a, axis, dtype, out, keepdims, NAN)


cdef Reduction MEAN = Reduction("mean", Rule("sum", "average", NAN, "sum"))


@_reduction("numpy.mean numpy.ndarray.mean", "mean")
def mean(
    a: ArrayLike, axis: Axes = None, dtype: DTypeLike | None = None, out: Tensor | None = None,
    keepdims: bool = False,
) -> Tensor:
    """The arithmetic mean over `axis`. Integers give float64, and no values give NaN."""
    return reduce(MEAN, a, axis, dtype, out, keepdims, 0)


cdef Reduction VAR = Reduction("var", Rule("moments", "spread", NAN, "var", cost=2, shortest_row=4))


@_reduction("numpy.var numpy.ndarray.var", "variance")
def var(
    a: ArrayLike, axis: Axes = None, dtype: DTypeLike | None = None, out: Tensor | None = None,
    ddof: float = 0, keepdims: bool = False, *, correction: float | None = None,
) -> Tensor:
    """The sum of |a - mean|² over `axis`, divided by count - ddof. `correction` is ddof too."""
    return reduce(VAR, a, axis, dtype, out, keepdims, lost_degrees(ddof, correction, "var"))


cdef Reduction STD = Reduction("std", Rule("moments", "spread", NAN, "std", cost=2, shortest_row=4))


@_reduction("numpy.std numpy.ndarray.std", "deviation")
def std(
    a: ArrayLike, axis: Axes = None, dtype: DTypeLike | None = None, out: Tensor | None = None,
    ddof: float = 0, keepdims: bool = False, *, correction: float | None = None,
) -> Tensor:
    """The square root of `var`, which is right even where the variance is out of range."""
    return reduce(STD, a, axis, dtype, out, keepdims, lost_degrees(ddof, correction, "std"))


cdef Reduction LOGSUMEXP = Reduction("logsumexp", Rule(
    "exponentials", "floating", -INFINITY, "logsumexp", cost=6, shortest_row=4
))


@_reduction("", "exponentials")
def logsumexp(a: ArrayLike, axis: Axes = None, out: Tensor | None = None, keepdims: bool = False) -> Tensor:
    """log(sum(exp(a))) over `axis`, with no overflow. No values, or only -inf, give -inf."""
    return reduce(LOGSUMEXP, a, axis, None, out, keepdims, NAN)


cdef Reduction MAX = Reduction("max", Rule("max", "extreme", None))


@_reduction("numpy.max numpy.ndarray.max numpy.amax", "merged by", "max")
def max(a: ArrayLike, axis: Axes = None, out: Tensor | None = None, keepdims: bool = False) -> Tensor:
    """The largest value over `axis`, or NaN if any is."""
    return reduce(MAX, a, axis, None, out, keepdims, NAN)


cdef Reduction MIN = Reduction("min", Rule("min", "extreme", None))


@_reduction("numpy.min numpy.ndarray.min numpy.amin", "merged by", "min")
def min(a: ArrayLike, axis: Axes = None, out: Tensor | None = None, keepdims: bool = False) -> Tensor:
    """The smallest value over `axis`, or NaN if any is."""
    return reduce(MIN, a, axis, None, out, keepdims, NAN)


cdef Reduction ALL = Reduction("all", Rule("min", "truth", True))


@_reduction("numpy.all numpy.ndarray.all", "merged by", "all")
def all(a: ArrayLike, axis: Axes = None, out: Tensor | None = None, keepdims: bool = False) -> Tensor:
    """Whether every value over `axis` is nonzero."""
    return reduce(ALL, a, axis, None, out, keepdims, NAN)


cdef Reduction ANY = Reduction("any", Rule("max", "truth", False))


@_reduction("numpy.any numpy.ndarray.any", "merged by", "any")
def any(a: ArrayLike, axis: Axes = None, out: Tensor | None = None, keepdims: bool = False) -> Tensor:
    """Whether some value over `axis` is nonzero."""
    return reduce(ANY, a, axis, None, out, keepdims, NAN)


cdef Reduction ARGMAX = Reduction("argmax", Rule("argmax", "position", None, cost=2, shortest_row=4))


@_reduction("numpy.argmax numpy.ndarray.argmax", "position", "max")
def argmax(
    a: ArrayLike, axis: int | None = None, out: Tensor | None = None, *, keepdims: bool = False
) -> Tensor:
    """The index of the first NaN, else of the first largest value. With no axis, in C order."""
    return reduce(ARGMAX, a, axis, None, out, keepdims, NAN)


cdef Reduction ARGMIN = Reduction("argmin", Rule("argmin", "position", None, cost=2, shortest_row=4))


@_reduction("numpy.argmin numpy.ndarray.argmin", "position", "min")
def argmin(
    a: ArrayLike, axis: int | None = None, out: Tensor | None = None, *, keepdims: bool = False
) -> Tensor:
    """The index of the first NaN, else of the first smallest value. With no axis, in C order."""
    return reduce(ARGMIN, a, axis, None, out, keepdims, NAN)
