"""The reductions."""

from libc.math cimport NAN

from tenprim._ops.reduce.dispatch cimport Reduction, reduce

import numbers

from tenprim.errors import ArgumentTypeError, ValidationError

__all__ = [
    "all", "any", "argmax", "argmin", "logsumexp", "max", "mean", "min", "prod", "std", "sum", "var",
]

cdef Reduction SUM = Reduction("sum"), PROD = Reduction("prod"), MEAN = Reduction("mean")
cdef Reduction LOGSUMEXP = Reduction("logsumexp")
cdef Reduction VAR = Reduction("var"), STD = Reduction("std")
cdef Reduction MAX = Reduction("max"), MIN = Reduction("min")
cdef Reduction ALL = Reduction("all"), ANY = Reduction("any")
cdef Reduction ARGMAX = Reduction("argmax"), ARGMIN = Reduction("argmin")


def sum(a, axis=None, dtype=None, out=None, keepdims=False):
    """The sum over `axis`: one axis, a tuple of them, or None for all. It is pairwise along each."""
    return reduce(SUM, a, axis, dtype, out, keepdims, NAN)


def prod(a, axis=None, dtype=None, out=None, keepdims=False):
    """The product over `axis`. A real one leaves its dtype's range only if the answer does."""
    return reduce(PROD, a, axis, dtype, out, keepdims, NAN)


def mean(a, axis=None, dtype=None, out=None, keepdims=False):
    """The arithmetic mean over `axis`. Integers give float64, and no values give NaN."""
    return reduce(MEAN, a, axis, dtype, out, keepdims, 0)


cdef double lost_degrees(object ddof, object correction, str operation) except? -1:
    if correction is not None:
        if not isinstance(ddof, numbers.Real) or ddof != 0:
            raise ValidationError(f"{operation}: ddof and correction are both given; expected one")
        ddof = correction
    if not (type(ddof) is int or isinstance(ddof, numbers.Real)) or ddof != ddof:
        raise ArgumentTypeError(f"{operation}: ddof is {ddof!r}; expected a real number")
    return ddof


def var(a, axis=None, dtype=None, out=None, ddof=0, keepdims=False, *, correction=None):
    """The sum of |a - mean|² over `axis`, divided by count - ddof. `correction` is ddof too."""
    return reduce(VAR, a, axis, dtype, out, keepdims, lost_degrees(ddof, correction, "var"))


def std(a, axis=None, dtype=None, out=None, ddof=0, keepdims=False, *, correction=None):
    """The square root of `var`, which is right even where the variance is out of range."""
    return reduce(STD, a, axis, dtype, out, keepdims, lost_degrees(ddof, correction, "std"))


def logsumexp(a, axis=None, out=None, keepdims=False):
    """log(sum(exp(a))) over `axis`, with no overflow. No values, or only -inf, give -inf."""
    return reduce(LOGSUMEXP, a, axis, None, out, keepdims, NAN)


def max(a, axis=None, out=None, keepdims=False):
    """The largest value over `axis`, or NaN if any is."""
    return reduce(MAX, a, axis, None, out, keepdims, NAN)


def min(a, axis=None, out=None, keepdims=False):
    """The smallest value over `axis`, or NaN if any is."""
    return reduce(MIN, a, axis, None, out, keepdims, NAN)


def all(a, axis=None, out=None, keepdims=False):
    """Whether every value over `axis` is nonzero."""
    return reduce(ALL, a, axis, None, out, keepdims, NAN)


def any(a, axis=None, out=None, keepdims=False):
    """Whether some value over `axis` is nonzero."""
    return reduce(ANY, a, axis, None, out, keepdims, NAN)


def argmax(a, axis=None, out=None, *, keepdims=False):
    """The index of the first NaN, else of the first largest value. With no axis, in C order."""
    return reduce(ARGMAX, a, axis, None, out, keepdims, NAN)


def argmin(a, axis=None, out=None, *, keepdims=False):
    """The index of the first NaN, else of the first smallest value. With no axis, in C order."""
    return reduce(ARGMIN, a, axis, None, out, keepdims, NAN)
