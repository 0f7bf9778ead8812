"""The kinds of entry in the table of elementwise operations."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from .dtypes import (
    ALL,
    COMPLEX,
    INTEGERS,
    UNSIGNED,
    DTypes,
    computed_in,
    item_size,
    real_part,
    unsigned,
)

# How a kernel's loop calls its formula:
#   scalar       on one element at a time, and the compiler vectorises the loop
#   vector       on whole vectors
#   interleaved  on four vectors at once where there is FMA, for a long real formula with no branch
#   angular      as `interleaved`, through the formula's `_of_moderate` form, until an angle is huge
#   partwise     as `scalar`, on the real and imaginary parts as if they were separate elements
#   pick         on the first input alone, and it returns the place of the input to copy
#   guard        as `scalar`, and the kernel returns whether the formula was ever true
# Otherwise a complex input is passed as its two parts, and a complex result through two pointers.
Style = Literal["scalar", "vector", "interleaved", "angular", "partwise", "pick", "guard"]

Promotion = Literal["common", "safe", "ratio", "compare", "test", "truth", "choice", "scaling"]
FIRST_INPUTS = {"choice": "bool", "scaling": "float32"}  # where that takes no part in promotion
MIXED_SIGNS = (("int64", "uint64"), ("uint64", "int64"))


class Kernel(NamedTuple):
    """One compiled loop. Operations whose kernels compare equal share it."""

    formula: str
    inputs: DTypes
    output: str
    style: Style = "scalar"

    @property
    def name(self) -> str:
        return "_".join((self.formula.replace(".", "_"), *self.inputs, self.output))


class Guard(NamedTuple):
    """Values of the last input that make an operation fail."""

    formula: str
    error: str  # the name of a class in tenprim.errors
    message: str


class Formula(NamedTuple):
    """How an operation is computed for some dtypes."""

    function: str  # `file.function` in formulas/
    dtypes: DTypes
    style: Style = "scalar"
    # "signless": signed and unsigned integers give the same bits. "bits": so does any real dtype.
    shared: Literal["no", "signless", "bits"] = "no"
    guard: Guard | None = None
    real_result: bool = False


class Operation(NamedTuple):
    name: str
    inputs: tuple[str, ...]
    summary: str
    formulas: tuple[Formula, ...]
    # How inputs find a formula:
    #   common    the promoted dtype, which must have one
    #   safe      the first dtype with one that holds every input
    #   ratio     as `common`, but float64 for integers and bools
    #   compare   as `common`, with a bool result, and exact for any two integers
    #   test      as `common`, with a bool result
    #   truth     every input as a bool, or as it is if all have one integer dtype
    #   choice    the first input as a bool, and the rest as `common`
    #   scaling   the first input as a float32, and the second as it is
    promotion: Promotion = "safe"
    aliases: tuple[str, ...] = ()
    cost: float = 1.0  # time per element, in additions; decides when threads pay
    generated: bool = True  # whether the build writes the public function
    # What it stands for inside tp.fuse. `{}` is its own name.
    stands_for: str = "numpy.{}"
    samples: tuple[str, ...] = ()  # beyond the call on whole arrays

    @property
    def dtypes(self) -> DTypes:
        """The dtypes that the operation can run in."""
        return tuple(dtype for dtype in ALL if self.formula(dtype))

    def formula(self, dtype: str) -> Formula | None:
        wanted = {dtype, computed_in(dtype)}
        return next((f for f in self.formulas if wanted.intersection(f.dtypes)), None)

    def input_dtypes(self, dtype: str) -> DTypes:
        return (FIRST_INPUTS.get(self.promotion, dtype), *[dtype] * (len(self.inputs) - 1))

    def result_dtype(self, dtype: str) -> str:
        if self.promotion in ("compare", "test", "truth"):
            return "bool"
        formula = self.formula(dtype)
        return real_part(dtype) if formula and formula.real_result else dtype

    def kernel(self, inputs: DTypes) -> Kernel:
        """The loop for inputs of the given compute dtypes."""
        formula = self.formula(inputs[-1])
        assert formula is not None
        output = self.result_dtype(inputs[-1])

        def stored(dtype: str) -> str:
            if formula.shared == "bits" and dtype not in ("bool", *COMPLEX):
                return UNSIGNED[item_size(dtype).bit_length() - 1]
            return dtype if formula.shared == "no" or inputs in MIXED_SIGNS else unsigned(dtype)

        return Kernel(formula.function, tuple(map(stored, inputs)), stored(output), formula.style)

    def guard_kernel(self, dtype: str) -> Kernel | None:
        formula = self.formula(dtype)
        if formula is None or formula.guard is None:
            return None
        assert dtype in INTEGERS
        return Kernel(formula.guard.formula, (dtype,), "bool", "guard")

    def kernels(self) -> Iterator[Kernel]:
        for formula in self.formulas:
            for dtype in formula.dtypes:
                yield self.kernel(self.input_dtypes(dtype))
                if guard := self.guard_kernel(dtype):
                    yield guard
        if self.promotion == "compare":
            yield from map(self.kernel, MIXED_SIGNS)
