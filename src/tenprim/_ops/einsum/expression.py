"""Reading an einsum specification, and checking it against the operands' shapes."""

import string
from collections.abc import Sequence
from typing import Any, NamedTuple

from tenprim._runtime.loading import load
from tenprim.errors import ArgumentTypeError, ValidationError

Shape = tuple[int, ...]
# Stands for an axis of length 1, which broadcasts and so takes no part.
UNIT = " "
LETTERS = sorted(string.ascii_letters)
MORE_LETTERS = 0x4E00  # starts Unicode's longest run of letters


class Expression(NamedTuple):
    inputs: tuple[str, ...]  # a label for each axis
    output: str
    sizes: dict[str, int]


def _letter(rank: int) -> str:
    """In the order of code points, by which an implicit output is sorted."""
    return LETTERS[rank] if rank < len(LETTERS) else chr(MORE_LETTERS + rank)


def from_interleaved(arguments: Sequence[Any]) -> tuple[str, tuple[Any, ...]]:
    """The specification and operands of `operand, labels, ..., [output labels]`."""
    end = len(arguments) // 2 * 2
    try:
        inputs = [list(labels) for labels in arguments[1:end:2]]
        ranked = sorted({label for labels in inputs for label in labels} - {...})
        letters = {label: _letter(rank) for rank, label in enumerate(ranked)} | {...: "..."}
        terms = ["".join([letters[x] for x in labels]) for labels in (*inputs, *arguments[end:])]
    except KeyError as error:
        raise ValidationError(f"einsum: the output's label {error} is in no operand") from None
    except TypeError:
        raise ArgumentTypeError(
            "einsum: expected a string and then operands, or operands each followed by its labels"
        ) from None
    return "->".join([",".join(terms[: end // 2]), *terms[end // 2 :]]), tuple(arguments[:end:2])


def _split(spec: str, shapes: Sequence[Shape]) -> tuple[list[str], str]:
    terms = spec.split("->")[0].split(",")
    if len(terms) != len(shapes):
        raise ValidationError(f"it has {len(terms)} terms for {len(shapes)} operands")
    for place, (term, shape) in enumerate(zip(terms, shapes, strict=True)):
        named = len(term.replace(".", ""))
        if named > len(shape) or (named < len(shape) and "." not in term):
            raise ValidationError(f"operand {place} has shape {shape}, which {term!r} does not fit")
    if strange := [c for c in spec if c.isascii() and not (c.isalpha() or c in ",.->")]:
        raise ValidationError(f"{strange[0]!r} is not a letter")
    inputs, output, _ = load("opt_einsum").parser.parse_einsum_input((spec, *shapes), shapes=True)
    if "->" in spec and "..." not in spec.split("->")[1] and set(inputs) - set(spec):
        raise ValidationError("the output has no '...' for the axes that the inputs' stand for")
    if "," in output or "." in output:
        raise ValidationError("the output is not one term")
    return inputs.split(","), output


def parse(spec: str, shapes: Sequence[Shape], operation: str = "einsum") -> Expression:
    if not isinstance(spec, str):
        raise ArgumentTypeError(f"{operation}: spec is {spec!r}; expected a string")
    try:
        terms, output = _split("".join(spec.split()), shapes)
    except ValueError as error:
        raise ValidationError(f"{operation}: {spec!r} is malformed: {error}") from None

    sizes: dict[str, int] = {}
    for place, (term, shape) in enumerate(zip(terms, shapes, strict=True)):
        own: dict[str, int] = {}
        for label, size in zip(term, shape, strict=True):
            known = sizes.get(label, 1)
            if own.setdefault(label, size) != size or (1 not in (known, size) and known != size):
                name = repr(label) if label in spec else "'...'"
                other = own[label] if own[label] != size else known
                raise ValidationError(
                    f"{operation}: label {name} has size {size} in operand {place}, "
                    f"of shape {shape}, but size {other} before that"
                )
            sizes[label] = known if size == 1 else size
    inputs = tuple(
        "".join(UNIT if size == 1 else label for label, size in zip(term, shape, strict=True))
        for term, shape in zip(terms, shapes, strict=True)
    )
    return Expression(inputs, output, sizes)
