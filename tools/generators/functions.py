"""Write the public elementwise functions, each a compiled entry point with its own signature."""

import textwrap

from _kernels.operation import Operation
from _kernels.table import EXAMPLES, OPERATIONS

HEADER = '''\
"""The elementwise functions that need nothing but their row of the table."""

from tenprim._ops.map.dispatch cimport Elementwise, apply

from tenprim._ops.map.declaring import elementwise
from tenprim.traits.tensor import ArrayLike, DTypeLike, Tensor
'''

TEMPLATE = '''

cdef Elementwise {name}_operation = Elementwise("{name}")


@elementwise("{name}")
def {name}(
    {inputs}, /, out: Tensor | None = None, *, dtype: DTypeLike | None = None
) -> Tensor:
    """{docstring}
    """
    return apply({name}_operation, {padded}, out, dtype)
'''

KINDS = {"bool": "bools", "int64": "integers", "float64": "floats", "complex128": "complex numbers"}
RESULTS = {
    "common": "In the inputs' promoted dtype.",
    "ratio": "In the inputs' promoted dtype, but float64 for bools and integers.",
    "choice": "In the promoted dtype of `x` and `y`.",
    "compare": "Bools. Integers of any two dtypes compare exactly.",
    "test": "Bools.",
    "truth": "Bools.",
}


def kinds_taken(operation: Operation) -> list[str]:
    """With "safe" promotion, a kind that has no formula becomes a wider one."""
    taken = [dtype in operation.dtypes or operation.promotion == "truth" for dtype in KINDS]
    widens = operation.promotion in ("safe", "ratio")
    return [k for i, k in enumerate(KINDS.values()) if taken[i] or (widens and any(taken[i:]))]


def result(operation: Operation) -> str:
    if operation.promotion == "safe" and "int64" not in operation.dtypes:
        kind = "float or complex" if "complex128" in operation.dtypes else "float"
        return f"In the smallest {kind} dtype that holds each input."
    text = RESULTS.get(operation.promotion, RESULTS["common"])
    if len(operation.inputs) == 1 and text == RESULTS["common"]:
        real = operation.result_dtype("complex128") == "float64"
        text = f"In the dtype of `x`{', or of its real part' * real}."
    widened = operation.promotion == "safe" and "bool" not in operation.dtypes
    return text + " Bools alone give int8." * widened


def section(title: str, entries: dict[str, str]) -> str:
    lines = [f"{head}\n    {text}" for head, text in entries.items()]
    return "\n".join([title, "-" * len(title), *lines])


def docstring(operation: Operation) -> str:
    *others, last = kinds_taken(operation)
    kinds, several = f"{', '.join(others)} or {last}".capitalize(), len(operation.inputs) > 1
    parameters = {
        f"{', '.join(operation.inputs)} : array_like": (
            f"{kinds}{', which broadcast together' * several}."
        ),
        "out : ndarray, optional": "Where to write the result. The inputs must broadcast to it.",
        "dtype : dtype, optional": "The dtype to compute in.",
    }
    errors = {
        "ArgumentTypeError": "If an input's dtype is refused, or does not suit `dtype` or `out`.",
        "ValidationError": f"If {'the shapes do not broadcast, or ' * several}`out` does not fit.",
    }
    for guard in filter(None, [formula.guard for formula in operation.formulas]):
        errors[guard.error] = f"On {guard.message}."
    parts = [
        operation.summary,
        section("Parameters", parameters),
        section("Returns", {"ndarray": result(operation)}),
        section("Raises", errors),
    ]
    if operation.name in EXAMPLES:
        arguments, values = EXAMPLES[operation.name]
        call = f">>> tp.{operation.name}({arguments}).round(4)"
        parts.append(f"Examples\n--------\n{call}\narray({values})")
    return "\n\n".join(parts)


def module() -> str:
    text, names = HEADER, []
    for operation in OPERATIONS.values():
        if operation.generated:
            text += TEMPLATE.format(
                name=operation.name,
                inputs=", ".join(f"{name}: ArrayLike" for name in operation.inputs),
                docstring=textwrap.indent(docstring(operation), "    ").lstrip(),
                padded=", ".join((*operation.inputs, "None", "None")[:3]),
            )
            text += "".join(f"\n\n{alias} = {operation.name}\n" for alias in operation.aliases)
            names += [operation.name, *operation.aliases]
    return f"{text}\n\n__all__ = {names!r}\n"
