"""The table's formulas that a chain can apply to a value in vector registers.

Each gives the bits of its kernel. Any other formula is called as a kernel, on a block in L1.

A truth value in a chain is as wide as the numbers around it: every byte of it is 1, or every byte
is 0. So the forms for bools serve any width.
"""

from functools import cache
from typing import NamedTuple

from .dtypes import FLOATS, UNSIGNED, DTypes, real_part
from .operation import Kernel

FINISH, STORE, LOAD = range(3)  # the first stores too; the forms' actions follow
BYTES: DTypes = ("uint8",)
SIGNLESS = FLOATS + UNSIGNED


class Form(NamedTuple):
    source: str  # in simd.pxd's primitives, with a numbered place for each input
    dtypes: DTypes = ()  # none if it works on the bytes of any dtype
    commutes: bool = False
    share: float = (
        0.1  # roughly, the percentage of all steps; a common one is found in fewer branches
    )


class Action(NamedTuple):
    """A form in which `x` is the running value, and `y` and `z` are the other inputs."""

    source: str
    lanes: str
    operands: int
    share: float


def _truth(mask: str) -> str:
    return f"bit_and(reinterpret(U8, {mask}), 1)"


def _extreme(test: str, a: str, b: str) -> str:
    return f"select(bit_or({test}({a}, {b}), is_nan({a})), {a}, {b})"


FORMS = {
    "arithmetic.same": Form("{0}"),
    "arithmetic.add": Form("{0} + {1}", SIGNLESS, commutes=True, share=10),
    "arithmetic.subtract": Form("{0} - {1}", SIGNLESS, share=2),
    "arithmetic.multiply": Form("{0} * {1}", (*FLOATS, "uint16", "uint32"), True, share=8),
    "arithmetic.divide": Form("{0} / {1}", FLOATS),
    "arithmetic.negative": Form("-{0}", FLOATS),
    "arithmetic.square": Form("{0} * {0}", FLOATS, share=2),
    "arithmetic.reciprocal": Form("splat({0}, 1) / {0}", FLOATS),
    "arithmetic.absolute": Form("bit_clear({0}, -0.0)", FLOATS),
    "arithmetic.maximum": Form(_extreme("greater", "{0}", "{1}"), FLOATS),
    "arithmetic.minimum": Form(_extreme("less", "{0}", "{1}"), FLOATS),
    "arithmetic.relu": Form("bit_clear({0}, less_equal({0}, 0))", FLOATS),
    "arithmetic.leaky_relu": Form("select(greater({0}, 0), {0}, {0} * {1})", FLOATS),
    "arithmetic.cube": Form("{0} * {0} * {0}", FLOATS),
    "power.sqrt": Form("square_root({0})", FLOATS),
    "logic.equal": Form(_truth("equal({0}, {1})"), FLOATS + BYTES, commutes=True),
    "logic.not_equal": Form(_truth("not_equal({0}, {1})"), FLOATS + BYTES, commutes=True),
    "logic.less": Form(_truth("less({0}, {1})"), FLOATS + BYTES),
    "logic.less_equal": Form(_truth("less_equal({0}, {1})"), FLOATS + BYTES),
    "logic.greater": Form(_truth("less({1}, {0})"), FLOATS + BYTES),
    "logic.greater_equal": Form(_truth("less_equal({1}, {0})"), FLOATS + BYTES),
    "logic.is_nan": Form(_truth("is_nan({0})"), FLOATS),
    "logic.both": Form(
        "bit_clear(splat(U8, 1), bit_or(equal({0}, 0), equal({1}, 0)))", BYTES, True
    ),
    "logic.either": Form(_truth("not_equal(bit_or({0}, {1}), 0)"), BYTES, commutes=True),
    "logic.nonzero": Form("bit_and(not_equal({0}, 0), 1)", (*FLOATS, "uint8", "uint32", "uint64")),
    "logic.is_zero": Form(_truth("equal({0}, 0)"), BYTES),
    "logic.where": Form("select(equal({0}, 0), {2}, {1})"),
    "logic.bitwise_and": Form("bit_and({0}, {1})", commutes=True),
    "logic.bitwise_or": Form("bit_or({0}, {1})", commutes=True),
    "logic.bitwise_xor": Form("bit_xor({0}, {1})", commutes=True),
}


def _sides(form: Form, lanes: str) -> list[Action]:
    """The action for each input that the running value may be."""
    others = [name for place, name in enumerate("yz", 1) if f"{{{place}}}" in form.source]
    places = [0, 0] if form.commutes else range(len(others) + 1)
    sources = [form.source.format(*others[:place], "x", *others[place:]) for place in places]
    share = form.share / (1 if lanes in FLOATS else 4 if lanes in BYTES else 20)
    return [Action(source, lanes, len(others), share) for source in sources]


@cache
def actions() -> dict[Action, int]:
    every = [a for f in FORMS.values() for lanes in f.dtypes or BYTES for a in _sides(f, lanes)]
    every = sorted(dict.fromkeys(every), key=lambda action: -action.share)
    return {action: number for number, action in enumerate(every, LOAD + 1)}


def actions_of(kernel: Kernel) -> tuple[int, ...]:
    """By the running value's place among the inputs; none if no chain can do the kernel's work."""
    form, dtype = FORMS.get(kernel.formula), kernel.inputs[-1]
    lanes = (
        "uint8" if dtype == "bool" else real_part(dtype) if kernel.style == "partwise" else dtype
    )
    if form is None or (form.dtypes and lanes not in form.dtypes):
        return ()
    return tuple(actions()[action] for action in _sides(form, lanes if form.dtypes else "uint8"))
