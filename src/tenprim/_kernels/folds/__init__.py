"""The table of reductions: which fold each one runs, in which dtypes, and how it finishes."""

from typing import NamedTuple

from ..dtypes import COMPLEX, FLOATS, INEXACT, REALS, DTypes

WIDE_INTEGERS: DTypes = ("int64", "uint64")


class Fold(NamedTuple):
    """A family of kernels: along rows, along columns, and a merge."""

    file: str  # in folds/
    combiner: str  # its constant in folds/simple.pxd
    dtypes: DTypes
    signless: bool = False


class Finish(NamedTuple):
    function: str  # `file.function` in folds/
    dtypes: DTypes


FOLDS = {
    "sum": Fold("simple", "SUM", WIDE_INTEGERS + INEXACT, signless=True),
    "prod": Fold("simple", "PRODUCT", WIDE_INTEGERS + INEXACT, signless=True),
    "max": Fold("simple", "MAXIMUM", REALS),
    "min": Fold("simple", "MINIMUM", REALS),
    "argmax": Fold("positions", "MAXIMUM", REALS),
    "argmin": Fold("positions", "MINIMUM", REALS),
    "moments": Fold("moments", "SUM", FLOATS + COMPLEX),
}

# Without one of these, the first plane of the state is the result.
FINISHES = {
    "sum": Finish("simple.finish_sum", INEXACT),
    "prod": Finish("simple.finish_product", FLOATS),
    "var": Finish("moments.finish_variance", INEXACT),
    "std": Finish("moments.finish_deviation", INEXACT),
}
