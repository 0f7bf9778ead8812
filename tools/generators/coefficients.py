"""Turn coefficients.json into inline functions: a polynomial of x, or a constant like x."""

import json
from importlib.resources import files

from .common import function

PIECES = ("high", "low", "lowest")


def horner(terms: list[str], x: str) -> str:
    if len(terms) == 1:
        return f"splat({x}, {terms[0]})"
    return f"mul_add({x}, {horner(terms[1:], x)}, {terms[0]})"


def polynomial(terms: list[float]) -> str:
    """Long polynomials run as two chains, in x². The first term is added last, to round once."""
    texts = list(map(repr, terms))
    if len(terms) <= 6:
        return horner(texts, "x")
    rest = f"mul_add(x, {horner(texts[2::2], 'square')}, {horner(texts[1::2], 'square')})"
    return f"mul_add(x, {rest}, {texts[0]})"


def by_width(name: str, single: str, double: str) -> str:
    body = ["cdef vreal square = x * x"] if "square" in single + double else []
    body += ["if vreal is vf32:", f"    return {single}", "else:", f"    return {double}"]
    return function(f"inline vreal {name}(vreal x)", body)


def module() -> str:
    tables = json.loads((files("_kernels") / "coefficients.json").read_text())
    single, double = tables["float32"], tables["float64"]
    text = "from tenprim._kernels.simd cimport *\n"
    for name in single["polynomials"]:
        text += by_width(
            name, *(polynomial(t["polynomials"][name]["terms"]) for t in (single, double))
        )
    for name, values in single["constants"].items():
        for piece, *pair in zip(PIECES, values, double["constants"][name], strict=False):
            text += by_width(f"{name}_{piece}", *(f"splat(x, {value!r})" for value in pair))
    return text
