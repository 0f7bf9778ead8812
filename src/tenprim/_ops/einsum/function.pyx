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
    """Sums of products over labelled axes, in any of NumPy's forms.

    Parameters
    ----------
    spec : str
        The labels, as in "ij,jk->ik". Any letter of Unicode is a label. In the interleaved
        form, each operand is followed by a list of integer labels, and this is the first
        operand.
    *operands : array_like
        One for each term of `spec`.
    optimize : bool or str or list, default True
        True lets opt_einsum choose the order of steps, and False goes left to right. It may
        also be the name of one of opt_einsum's methods, or a path.
    algebra : type, optional
        `MaxPlus`, `MinPlus` or `MaxMul` from `tp.traits`, in place of sums of products.
        They take real floats, and `MaxMul` no negative entry.
    mask : array_like, optional
        Bools in the result's shape: the cells to compute. The rest are 0.
    subset : array_like, optional
        The cells to compute, as flat offsets in C order.
    memory_limit : int, optional
        The most bytes that intermediates may hold at once.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.
    dtype : dtype, optional
        The dtype to compute in and return.
    order : {"K", "C", "F", "A"}, default "K"
        The result's layout. With "K", a large result has whichever is quickest.
    casting : str, optional
        One of NumPy's rules. By default, operands must reach `dtype` by "safe", and the
        result must reach `out` by "same_kind".

    Returns
    -------
    ndarray
        A view, if one operand is only rearranged, and otherwise a new array.

    Raises
    ------
    ValidationError
        If `spec` is malformed or does not match the shapes, both `mask` and `subset` are
        given, or no order that is tried keeps to `memory_limit`.
    ArgumentTypeError
        If the dtypes do not suit `dtype`, `algebra` or `out`.

    Examples
    --------
    >>> roads = np.array([[0, 1, 9], [1, 0, 2], [9, 2, 0.0]])
    >>> tp.einsum("ij,jk->ik", roads, roads, algebra=tp.traits.MinPlus)[0]
    array([0., 1., 3.])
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
