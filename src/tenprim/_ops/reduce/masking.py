"""How a reduction leaves values out, and how it starts from an initial one."""

from typing import Any, NamedTuple

import numpy as np

from tenprim._kernels.dtypes import ALL, INEXACT, UNSIGNED, item_size, real_part
from tenprim._ops import kernels
from tenprim._ops.copies import copy_into
from tenprim._ops.map import functions as each
from tenprim._ops.map.forms import astype
from tenprim._ops.reduce.rules import Rule
from tenprim.errors import ValidationError
from tenprim.traits.tensor import DType, Tensor

# By a rule's kind, in the order of the Amendment enum.
AMENDED = ("", "average", "spread", "extreme", "position")
WIDEST_VECTOR = 64


class MaskingRecipe(NamedTuple):
    fold: int
    merge: int
    conclude: int
    amendment: int
    neutral: bytes


def neutral(fold: str, dtype: DType) -> Any:
    """The value that leaves a fold as it is."""
    if fold in ("sum", "prod", "count", "moments"):
        return fold == "prod"
    highest = fold in ("min", "argmin")
    if dtype.kind in "iu":
        return np.iinfo(dtype).max if highest else np.iinfo(dtype).min
    return highest if dtype.kind == "b" else np.inf if highest else -np.inf


def recipe(rule: Rule, computed: int) -> MaskingRecipe:
    """For values that are folded in the dtype with this code."""
    name, size = ALL[computed], item_size(ALL[computed])
    pattern = np.full(WIDEST_VECTOR // size, neutral(rule.fold, np.dtype(name)), name).tobytes()
    if name not in INEXACT:
        lanes = UNSIGNED[size.bit_length() - 1]
        return MaskingRecipe(kernels.address("masking", f"fold_{lanes}"), 0, 0, 0, pattern)
    amended = rule.kind in AMENDED and (rule.skips_nan or rule.kind != "extreme")
    return MaskingRecipe(
        kernels.address("masking", f"fold_{name}"),
        kernels.address("masking", f"merge_{real_part(name)}"),
        kernels.address("masking", f"conclude_{real_part(name)}"),
        AMENDED.index(rule.kind) if amended else 0,
        pattern,
    )


def initial_value(initial: Any, dtype: DType, name: str) -> Any:
    """As an operand that leaves a result in this dtype."""
    if type(initial) is float and dtype.kind == "f":
        return initial
    try:
        if type(initial) is int and (dtype.kind != "f" or abs(initial) < 1 << 15):  # no warning
            return np.asarray(initial, dtype)
        if np.ndim(initial) == 0 and (dtype.kind == "c" or not np.iscomplexobj(initial)):
            with np.errstate(all="ignore"):
                return np.asarray(initial, dtype)
    except TypeError, ValueError, OverflowError:
        pass
    raise ValidationError(f"{name}: initial is {initial!r}; expected a number that {dtype} holds")


def initial_array(initial: Any, dtype: DType, name: str) -> Tensor:
    return np.asarray(astype(initial_value(initial, dtype, name), dtype))


JOINS: dict[tuple[str, bool], Any] = {
    ("sum", False): each.add,
    ("sum", True): each.add,
    ("prod", False): each.multiply,
    ("max", False): each.maximum,
    ("max", True): each.fmax,
    ("min", False): each.minimum,
    ("min", True): each.fmin,
}


def join_initial(rule: Rule, result: Tensor, initial: Any, name: str) -> None:
    value = initial_value(initial, result.dtype, name)
    JOINS[rule.fold, rule.skips_nan](result, value, out=result)


def lines_out_of_range(fold: str, result: Tensor) -> Tensor | None:
    """Which totals left their dtype's range, where an initial value might have kept them in it."""
    if fold not in ("sum", "prod") or result.dtype.kind not in "fc":
        return None
    kept = each.isfinite(result)
    if fold == "prod":
        normal = each.greater_equal(each.abs(result), np.finfo(result.dtype).tiny)
        kept = each.logical_and(kept, normal)
    return None if kept.all() else np.asarray(each.logical_not(kept))


def terms_of(
    fold: str, source: Tensor, axes: list[int], where: Tensor | None, lines: Tensor, initial: Tensor
) -> Tensor:
    """A row for each chosen line of a reduction: the initial value, and then the line's values."""
    kept = [axis for axis in range(source.ndim) if axis not in axes]
    lines = lines.reshape([source.shape[axis] for axis in kept])

    def chosen(x: Tensor) -> Tensor:
        rows: Tensor = np.broadcast_to(x, source.shape).transpose(*kept, *axes)[lines]
        return rows.reshape(len(rows), -1)

    values = chosen(source)
    terms = np.full((len(values), 1 + values.shape[1]), initial)
    copy_into(terms[:, 1:], values)
    if where is not None:
        each.where(chosen(where), terms[:, 1:], neutral(fold, terms.dtype), terms[:, 1:])
    return terms
