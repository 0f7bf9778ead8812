"""einsum's entry point, which finds the program for a repeated call without building a key."""

from tenprim._ops.einsum.program cimport Program, take_operands

from typing import Any

from tenprim._ops.einsum.expression import from_interleaved
from tenprim._ops.einsum.plans import PROGRAMS_KEPT, contraction, program_for
from tenprim.traits.algebra import Algebra
from tenprim.traits.tensor import ArrayLike, DTypeLike, Tensor

__all__ = ["einsum"]

cdef dict latest = {}  # by specification


def _with_labels(*arguments):
    """The form that starts with a string."""
    if not arguments or isinstance(arguments[0], str):
        return arguments
    spec, operands = from_interleaved(arguments)
    return spec, *operands


def _prepare(spec, operands, optimize, memory_limit, dtype):
    given = _with_labels(spec, *operands)
    arrays = take_operands(given[1:], "einsum")
    return program_for(given[0], arrays, optimize, memory_limit, None, dtype), arrays


@contraction(
    _prepare, tensors="operands mask subset", samples=("'ij,ij->i', x, y", "'ij,ji', x, y"),
    chunks=("einsum",), stands_for="numpy.einsum", respell=_with_labels,
)
def einsum(
    spec: Any, *operands: Any, optimize: Any = True, algebra: type[Algebra] | None = None,
    mask: ArrayLike | None = None, subset: ArrayLike | None = None, memory_limit: int | None = None,
    out: Tensor | None = None, dtype: DTypeLike | None = None, order: str | None = "K",
    casting: str | None = None,
) -> Tensor:
    """Sum products over labelled axes, in any of NumPy's forms. Any letter of Unicode is a label.

    `optimize` is a bool, the name of one of opt_einsum's methods, or a path. `algebra` may be MaxPlus,
    MinPlus or MaxMul. `mask` (bools in the output's shape) or `subset` (flat offsets) picks the cells
    to compute, and the rest are 0. `memory_limit` bounds the intermediates, in bytes.

    `dtype`, `order` and `casting` are NumPy's. With no `casting`, operands must reach `dtype` by the
    rule "safe", and the result must reach `out` by "same_kind".
    """
    if not isinstance(spec, str):
        spec, operands = from_interleaved((spec, *operands))
    cdef list arrays = take_operands(operands, "einsum")
    cdef bint usual = optimize is True and memory_limit is None
    cdef Program program = latest.get(spec) if usual else None
    if program is None or not program.fits(arrays):
        program = program_for(spec, arrays, optimize, memory_limit, out, dtype)
        if usual:
            if len(latest) >= PROGRAMS_KEPT:
                latest.clear()
            latest[spec] = program
    return program.run(arrays, algebra, mask, subset, out, dtype, order, casting)
