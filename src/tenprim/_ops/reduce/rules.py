"""What a reduction is made of, and the dtypes that it passes through."""

from typing import Literal, NamedTuple

import numpy as np

from tenprim._kernels.dtypes import (
    ALL,
    BOOL,
    COMPLEX,
    INTEGERS,
    UNSIGNED,
    computed_in,
    item_size,
    real_part,
    unsigned,
)
from tenprim._kernels.folds import FINISHES, FOLDS
from tenprim._ops import kernels
from tenprim.errors import ArgumentTypeError


class Rule(NamedTuple):
    fold: str
    # total: small integers widen. average: integers become float64. spread: and the result is real.
    # floating: as average, for real numbers only. count: of true values.
    kind: Literal["total", "average", "spread", "floating", "extreme", "truth", "position", "count"]
    empty: float | None  # the result of no values, if there is one
    finish: str = ""
    cost: float = 1.0
    # A row ends with work across its lanes. Rows of fewer vectors than this are quicker transposed.
    shortest_row: int = 1
    # For a normalisation, the kernels of its second pass.
    spread: str = ""
    per_channel: bool = False
    skips_nan: bool = False


# These folds stop at a value that settles the result.
BOOL_FOLDS = {
    "sum": "any",
    "max": "any",
    "prod": "all",
    "min": "all",
    "argmax": "first_true",
    "argmin": "first_false",
}


class Recipe(NamedTuple):
    """Kernel addresses and dtype codes. Values become `operating`, and are folded as `computed`.
    The kernels give `raw`, which becomes `result`.
    """

    fold: tuple[int, ...]  # along columns, then along rows
    spread: tuple[int, ...]
    whole: tuple[int, ...]
    absorb: int
    merge: int
    finish: int
    operating: int
    computed: int
    raw: int
    result: int
    settles_at: int


def operating_dtype(
    name: str, kind: str, source: str, requested: str | None, out: str | None
) -> str:
    whole = BOOL + INTEGERS
    if kind in ("truth", "count"):
        return "bool"
    if kind in ("extreme", "position"):
        if source in COMPLEX:
            raise ArgumentTypeError(
                f"{name}: cannot take {source}, as complex numbers have no order"
            )
        return source
    if kind == "floating" and (source in COMPLEX or requested in COMPLEX):
        raise ArgumentTypeError(f"{name}: cannot take complex numbers; expected real ones")
    if requested is None:
        wide = "float64" if kind != "total" else "uint64" if source in UNSIGNED else "int64"
        default = wide if source in whole else source
        if out and kind in ("total", "average") and (out not in whole or np.can_cast(default, out)):
            return np.result_type(default, out).name
        return default
    if kind != "total" and requested in whole:
        raise ArgumentTypeError(f"{name}: dtype is {requested}; expected a float or complex dtype")
    if source in COMPLEX and requested not in COMPLEX:
        if kind != "spread":
            raise ArgumentTypeError(f"{name}: dtype {requested} would drop the imaginary parts")
        return str(np.result_type(requested, 1j).name)
    return requested


def recipe(name: str, rule: Rule, source: int, requested: int, out: int) -> Recipe:
    """For a source, a `dtype` argument and an `out` with these codes; -1 where there is none."""
    given = (ALL[code] if code >= 0 else None for code in (requested, out))
    operating = operating_dtype(name, rule.kind, ALL[source], *given)
    fold, computed = rule.fold, computed_in(operating)
    settles = operating == "bool" and fold in BOOL_FOLDS
    if settles:
        fold = BOOL_FOLDS[fold]
    elif rule.kind == "total" and operating in INTEGERS and item_size(operating) < 8:
        computed = "uint64"
    lanes = "uint8" if operating == "bool" else computed
    prefix = f"{fold}_{unsigned(lanes) if FOLDS[fold].signless else lanes}"
    finishes = rule.finish and lanes in FINISHES[rule.finish].dtypes
    raw, result = lanes, operating
    if rule.kind in ("position", "count"):
        raw = result = "int64"
    elif rule.kind == "spread":
        raw = real_part(lanes)
        result = ALL[requested] if requested >= 0 else real_part(operating)

    def both_ways(pattern: str) -> tuple[int, ...]:
        addresses = kernels.module("folds").ADDRESSES
        return tuple(addresses.get(pattern.format(way), 0) for way in ("columns", "rows"))

    return Recipe(
        both_ways(f"{prefix}_{{}}"),
        both_ways(f"{rule.spread}_{{}}_{lanes}"),
        both_ways(f"whole_{name}_{{}}_{lanes}"),
        kernels.address("folds", f"absorb_{lanes}") if rule.per_channel else 0,
        kernels.address("folds", f"{prefix}_merge"),
        kernels.address("folds", f"{rule.finish}_{lanes}_finish") if finishes else 0,
        ALL.index(operating),
        ALL.index(computed),
        ALL.index(raw),
        ALL.index(result),
        int(fold in ("any", "first_true")) if settles else -1,
    )
