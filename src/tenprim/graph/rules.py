"""Rewrites of elementwise operations. None changes a bit of any result.

So these are left alone: float x * 0 (NaN, infinity, -0), x + 0.0 (-0), x / 3 (rounding), signed
division by a power of two (a shift rounds down), and complex x * 1 (infinity times the zero part).
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tenprim.graph.nodes import Given, ModelPatch, Node
from tenprim.traits.operators import Op

DIVISIONS = ("divide", "truncating_divide")
COMMUTING = ("add", "multiply", "bitwise_or", "bitwise_xor")


class Rule(NamedTuple):
    """x OP c, for one known number c of the same dtype, becomes x or another operation."""

    algebra: str
    rows: tuple[str, ...]
    kinds: str
    holds: Callable[[Any], bool]
    becomes: tuple[str, Callable[[Any], Any]] | None = None


def is_zero(sign: int) -> Callable[[Any], bool]:
    return lambda c: bool(c == 0 and math.copysign(1, c) == sign)


def is_power_of_two(c: Any) -> bool:
    if c.dtype.kind != "f":
        return bool(c > 0 and int(c).bit_count() == 1)
    fraction, exponent = math.frexp(c)
    return abs(fraction) == 0.5 and abs(exponent) < np.finfo(c.dtype).maxexp - 2


def exponent_of(c: Any) -> Any:
    return c.dtype.type(int(c).bit_length() - 1)


RULES = (
    Rule("x * 1 = x", ("multiply",), "iuf", lambda c: bool(c == 1)),
    Rule("x / 1 = x", DIVISIONS, "iuf", lambda c: bool(c == 1)),
    Rule("x + 0 = x", ("add",), "iu", is_zero(1)),
    Rule("x + -0.0 = x", ("add",), "f", is_zero(-1)),
    Rule("x - 0 = x", ("subtract",), "iuf", is_zero(1)),
    Rule("x | 0 = x ^ 0 = x", ("bitwise_or", "bitwise_xor"), "iu", is_zero(1)),
    Rule("x << 0 = x >> 0 = x", ("left_shift", "right_shift"), "iu", is_zero(1)),
    Rule("x * 2^k = x << k", ("multiply",), "iu", is_power_of_two, ("left_shift", exponent_of)),
    Rule("x / 2^k = x * 2^-k", DIVISIONS, "f", is_power_of_two, ("multiply", np.reciprocal)),
    Rule(
        "x // 2^k = x >> k",
        ("floor_divide", "truncating_divide"),
        "u",
        is_power_of_two,
        ("right_shift", exponent_of),
    ),
)


def simplify(row: str, node: Node, op_of: Callable[[str], Op]) -> ModelPatch | None:
    """A patch for a node that computes this row of the table, if a rule holds."""
    if len(node.inputs) != 2:
        return None
    for x, c in (node.inputs, node.inputs[::-1])[: 1 + (row in COMMUTING)]:
        if c.fact.size != 1 or x.fact != node.fact or c.fact.dtype != x.fact.dtype:
            continue
        if row in DIVISIONS and isinstance(c.op, Given) and c.op.power_of_two:
            patch = ModelPatch("x / 2^k = x * 2^-k")
            inverse = patch.add(op_of("reciprocal"), c)
            return patch.replace(node, patch.add(op_of("multiply"), x, inverse))
        if c.fact.value is None:
            continue
        number = c.fact.value.flat[0]
        for rule in RULES:
            if row in rule.rows and x.fact.dtype.kind in rule.kinds and rule.holds(number):
                patch = ModelPatch(rule.algebra)
                if rule.becomes:
                    x = patch.add(op_of(rule.becomes[0]), x, rule.becomes[1](number))
                return patch.replace(node, x)
    return None
