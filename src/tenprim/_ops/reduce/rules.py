"""What each reduction is made of, and the dtypes that it passes through."""

import math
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
    # floating: as average, for real numbers only.
    kind: Literal["total", "average", "spread", "floating", "extreme", "truth", "position"]
    empty: float | None  # the result of no values, if there is one
    finish: str = ""
    cost: float = 1.0
    # For a normalisation, the kernels of its second pass.
    spread: str = ""
    per_channel: bool = False


RULES = {
    "sum": Rule("sum", "total", 0, "sum"),
    "prod": Rule("prod", "total", 1, "prod", cost=3),
    "mean": Rule("sum", "average", math.nan, "sum"),
    "var": Rule("moments", "spread", math.nan, "var", cost=2),
    "std": Rule("moments", "spread", math.nan, "std", cost=2),
    "max": Rule("max", "extreme", None),
    "min": Rule("min", "extreme", None),
    "any": Rule("max", "truth", False),
    "all": Rule("min", "truth", True),
    "argmax": Rule("argmax", "position", None, cost=2),
    "argmin": Rule("argmin", "position", None, cost=2),
    "logsumexp": Rule("exponentials", "floating", -math.inf, "logsumexp", 6),
    "softmax": Rule("exponentials", "floating", None, "softmax", 6, "exponential"),
    "log_softmax": Rule("exponentials", "floating", None, "log_softmax", 7, "affine"),
    "layer_norm": Rule("moments", "floating", None, "standard", 3, "affine"),
    "rms_norm": Rule("moments", "floating", None, "rms", 3, "affine"),
    "batch_norm": Rule("moments", "floating", None, "standard", 3, "affine", per_channel=True),
}

# A row ends with work across its lanes. With fewer vectors than this, and by default with less than
# one, rows are quicker transposed, one to a lane.
SHORTEST_ROWS = {
    **dict.fromkeys(("softmax", "layer_norm", "rms_norm"), 2),
    **dict.fromkeys(("var", "std", "argmax", "argmin", "logsumexp", "log_softmax"), 4),
}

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
    shortest_row: int


def _operating_dtype(name: str, source: str, requested: str | None, out: str | None) -> str:
    kind = RULES[name].kind
    whole = BOOL + INTEGERS
    if kind == "truth":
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


def recipe(name: str, source: int, requested: int, out: int) -> Recipe:
    """For a source, a `dtype` argument and an `out` with these codes; -1 where there is none."""
    rule = RULES[name]
    given = (ALL[code] if code >= 0 else None for code in (requested, out))
    operating = _operating_dtype(name, ALL[source], *given)
    fold, computed = rule.fold, computed_in(operating)
    if operating == "bool":
        fold = BOOL_FOLDS[fold]
    elif rule.kind == "total" and operating in INTEGERS and item_size(operating) < 8:
        computed = "uint64"
    lanes = "uint8" if operating == "bool" else computed
    prefix = f"{fold}_{unsigned(lanes) if FOLDS[fold].signless else lanes}"
    finishes = rule.finish and lanes in FINISHES[rule.finish].dtypes
    raw, result = lanes, operating
    if rule.kind == "position":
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
        int(fold in ("any", "first_true")) if operating == "bool" else -1,
        SHORTEST_ROWS.get(name, 1),
    )
