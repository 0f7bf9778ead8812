"""einsum's entry point, which finds the program for a repeated call without building a key."""

from tenprim._ops.einsum.program cimport Program, take_operands
from tenprim._runtime.recording cimport find_recorder, hand_over, is_recorded

from tenprim._ops.einsum.expression import from_interleaved
from tenprim._ops.einsum.plans import PROGRAMS_KEPT, program_for

__all__ = ["einsum"]

cdef dict latest = {}  # by specification


def einsum(
    spec, *operands, optimize=True, algebra=None, mask=None, subset=None, memory_limit=None, out=None,
    dtype=None, order="K", casting=None,
):
    """Sum products over labelled axes, in any of NumPy's forms. Any letter of Unicode is a label.

    `optimize` is a bool, the name of one of opt_einsum's methods, or a path. `algebra` may be MaxPlus,
    MinPlus or MaxMul. `mask` (bools in the output's shape) or `subset` (flat offsets) picks the cells
    to compute, and the rest are 0. `memory_limit` bounds the intermediates, in bytes.

    `dtype`, `order` and `casting` are NumPy's. With no `casting`, operands must reach `dtype` by the
    rule "safe", and the result must reach `out` by "same_kind".
    """
    if not isinstance(spec, str):
        spec, operands = from_interleaved((spec, *operands))
    if find_recorder(operands, 1) is not None or is_recorded(mask) or is_recorded(subset):
        options = dict(optimize=optimize, algebra=algebra, memory_limit=memory_limit, out=out)
        options.update(dtype=dtype, order=order, casting=casting)
        return hand_over(einsum, (spec, *operands), dict(options, mask=mask, subset=subset))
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
