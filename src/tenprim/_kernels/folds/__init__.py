"""The table of reductions: which fold each one runs, in which dtypes, and how it finishes."""

from typing import NamedTuple

from ..dtypes import COMPLEX, FLOATS, INEXACT, REALS, DTypes

WIDE_INTEGERS: DTypes = ("int64", "uint64")
BYTES: DTypes = ("uint8",)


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
    "any": Fold("simple", "SOME_TRUE", BYTES),
    "all": Fold("simple", "SOME_FALSE", BYTES),
    "first_true": Fold("positions", "SOME_TRUE", BYTES),
    "first_false": Fold("positions", "SOME_FALSE", BYTES),
    "count": Fold("counts", "SUM", BYTES),
    "moments": Fold("moments", "SUM", FLOATS + COMPLEX),
    "squares": Fold("moments", "SQUARES", FLOATS + COMPLEX),
    "exponentials": Fold("exponentials", "SUM", FLOATS),
}

# Without one of these, the first plane of the state is the result.
FINISHES = {
    "sum": Finish("simple.finish_sum", INEXACT),
    "prod": Finish("simple.finish_product", FLOATS),
    "var": Finish("moments.finish_variance", INEXACT),
    "std": Finish("moments.finish_deviation", INEXACT),
    "logsumexp": Finish("exponentials.finish_logsumexp", FLOATS),
    "standard": Finish("normalise.standard_terms", FLOATS),
    "rms": Finish("normalise.rms_terms", FLOATS),
    "softmax": Finish("normalise.softmax_terms", FLOATS),
    "log_softmax": Finish("normalise.log_softmax_terms", FLOATS),
}

# Kernels that write a tile as large as the one they read, each up to its last two arguments.
SPREADS = {
    "affine_rows": "normalise.spread_rows(False, ",
    "affine_columns": "normalise.spread_columns(False, ",
    "exponential_rows": "normalise.spread_rows(True, ",
    "exponential_columns": "normalise.spread_columns(True, ",
    "whole_softmax_rows": "softmax.softmax_rows(",
    "whole_softmax_columns": "softmax.softmax_columns(False, ",
    "whole_log_softmax_columns": "softmax.softmax_columns(True, ",
    "absorb": "normalise.absorb(",
}
