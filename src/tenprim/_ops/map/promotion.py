"""Which dtype an elementwise operation runs in, by NumPy 2's rules."""

from typing import NamedTuple

import numpy as np

from tenprim._kernels.dtypes import ALL, BOOL, INTEGERS, SIGNED, DTypes, computed_in
from tenprim._kernels.operation import FIRST_INPUTS, MIXED_SIGNS, Operation
from tenprim._kernels.table import FAMILIES
from tenprim._ops import kernels
from tenprim.errors import ArgumentTypeError

# An input is a dtype's name, or a Python number, which takes on the precision of what it meets.
Input = str | int | float | complex
INPUTS: tuple[Input, ...] = (*ALL, 0, 0.0, 0j)
# The order in which NumPy tries a function's loops.
BY_WIDTH = sorted(
    ALL, key=lambda d: (d not in BOOL + INTEGERS, d in INTEGERS and np.dtype(d).itemsize)
)
FAMILY = {operation.name: name for name, family in FAMILIES.items() for operation in family}


class Resolution(NamedTuple):
    """Dtypes are given as codes. An operand is rounded to its dtype, then computed in another."""

    kernel: int
    guard: int
    dtypes: list[int]  # the result's, then each input's
    computed: list[int]


def _label(value: Input) -> str:
    return value if isinstance(value, str) else f"Python {type(value).__name__}"


def _fits(value: Input, dtype: str, casting: str) -> bool:
    if isinstance(value, str):
        return bool(np.can_cast(value, dtype, casting))  # type: ignore[arg-type]
    return bool(np.result_type(value, dtype) == dtype)


def _default_dtype(operation: Operation, inputs: list[Input]) -> str | None:
    if operation.promotion == "truth":
        return next((dtype for dtype in INTEGERS if set(inputs) == {dtype}), "bool")
    common = np.result_type(*inputs).name
    if operation.formula(common):
        return common
    if operation.promotion == "ratio" and common in BOOL + INTEGERS:
        return "float64"
    if operation.promotion != "safe":
        return None
    # A number that decided the promotion counts as the dtype that it led to.
    held = [value if isinstance(value, str) else common for value in inputs]
    fitting = (d for d in BY_WIDTH if all(_fits(value, d, "safe") for value in held))
    return next(filter(operation.formula, fitting), None)


def _dtype(operation: Operation, inputs: list[Input], requested: str | None) -> str:
    default = _default_dtype(operation, inputs)
    if default and requested in (None, operation.result_dtype(default)):
        return default
    labels = " and ".join(map(_label, inputs))
    if requested is None:
        raise ArgumentTypeError(
            f"{operation.name}: cannot take {labels}; it runs in {', '.join(operation.dtypes)}"
        )
    for dtype in operation.dtypes:
        if operation.result_dtype(dtype) == requested and all(
            _fits(value, dtype, "same_kind") for value in inputs
        ):
            return dtype
    raise ArgumentTypeError(f"{operation.name}: cannot give dtype {requested} from {labels}")


def input_dtypes(operation: Operation, inputs: list[Input], requested: str | None) -> DTypes:
    """The dtype that each input is cast to."""
    promoted = inputs[1:] if operation.promotion in FIRST_INPUTS else inputs
    dtype = _dtype(operation, promoted, requested)
    if operation.promotion == "compare" and dtype == "float64" and set(inputs) <= set(INTEGERS):
        return MIXED_SIGNS[0 if inputs[0] in SIGNED else 1]
    return operation.input_dtypes(dtype)


def resolve(operation: Operation, name: str, codes: list[int], requested: int) -> Resolution:
    """Find the loop for inputs with these places in INPUTS. `requested` is -1 for no `dtype`."""
    dtype = ALL[requested] if requested >= 0 else None
    inputs = input_dtypes(operation._replace(name=name), [INPUTS[code] for code in codes], dtype)
    family = FAMILY[operation.name]
    dtypes = (operation.result_dtype(inputs[-1]), *inputs)
    # Moving float16 values about needs no arithmetic.
    formula = operation.formula(inputs[-1])
    computed = dtypes if formula and formula.shared == "bits" else tuple(map(computed_in, dtypes))
    guard = operation.guard_kernel(inputs[-1])
    return Resolution(
        kernels.address(family, operation.kernel(computed[1:]).name),
        kernels.address(family, guard.name) if guard else 0,
        [ALL.index(dtype) for dtype in dtypes],
        [ALL.index(dtype) for dtype in computed],
    )
