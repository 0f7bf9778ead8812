"""Programs, kept by what they were made for, and the plans that users hold."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from tenprim._kernels.dtypes import ALL, item_size
from tenprim._ops.einsum.expression import Shape, parse
from tenprim._ops.einsum.program import Program, take_operands, working_code
from tenprim._ops.einsum.steps import schedule
from tenprim._ops.rows import Decorator, Fusion, Row, row
from tenprim._runtime.arguments import as_shape, distinct_axes, integer, integers
from tenprim._runtime.tuning import PROGRAMS_KEPT
from tenprim.errors import ArgumentTypeError, ValidationError
from tenprim.traits import Algebra, Tensor
from tenprim.traits.operators import TypedFact
from tenprim.traits.tensor import ArrayLike

__all__ = ["EinsumPlan", "einsum_plan", "tensordot"]


def _frozen(value: Any) -> Any:
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, list | tuple | range) or np.ndim(value):
        return tuple(map(_frozen, value))
    return integer(value, "einsum", "an entry of optimize")


@lru_cache(PROGRAMS_KEPT)
def _program(spec: str, shapes: tuple[Shape, ...], optimize: Any, *limit: int) -> Program:
    return Program(schedule(parse(spec, shapes), optimize, *limit), shapes, "einsum")


def program_for(
    spec: str, operands: list[Tensor], optimize: Any, memory_limit: Any, out: Any, dtype: Any
) -> Program:
    shapes = tuple([x.shape for x in operands])
    if not isinstance(optimize, bool | str | list | tuple | None):
        raise ArgumentTypeError(
            f"einsum: optimize is {optimize!r}; expected a bool, a name or a path"
        )
    if memory_limit is None:
        return _program(spec, shapes, _frozen(optimize))
    limit = integer(memory_limit, "einsum", "memory_limit")
    if limit < 0:
        raise ValidationError(f"einsum: memory_limit is {limit}; expected a count of bytes")
    size = item_size(ALL[working_code(operands, out, dtype, "einsum")]) if operands else 1
    return _program(spec, shapes, _frozen(optimize), limit, size)


def contraction(prepare: Callable[..., tuple[Program, list[Tensor]]], **fields: Any) -> Decorator:
    """Declare a function that runs a program. `prepare` gives that and its operands, for a call."""

    def infer(row: Row, arguments: dict[str, Any]) -> TypedFact:
        program, operands = row.ask(prepare, arguments)
        options = {name: x for name, x in arguments.items() if name not in ("self", "operands")}
        return program.infer(operands, **options)  # type: ignore[no-any-return]

    return row(
        "products",
        infer=infer,
        raises=lambda algebra, subset=None: algebra is not None or subset is not None,
        flops=lambda row, arguments: _flops(row.ask(prepare, arguments)[0]),
        widened_by_out=True,
        **fields,
    )


def _flops(program: Program) -> int:
    return int(sum(step.flops for step in program.schedule.steps))


class EinsumPlan:
    """An einsum for fixed shapes and any dtype. Call it with operands; print it for its costs."""

    def __init__(self, spec: str, shapes: Sequence[Any], optimize: Any = True) -> None:
        self.spec = spec
        self.shapes = tuple(
            as_shape(getattr(x, "shape", x), "einsum_plan", "a shape") for x in shapes
        )
        self.optimize = _frozen(optimize)
        parse(spec, self.shapes, "einsum_plan")
        self._program = _program(spec, self.shapes, self.optimize)

    @property
    def flops(self) -> int:
        """Multiplications and additions."""
        return _flops(self._program)

    @property
    def peak_elements(self) -> int:
        """The most that intermediates hold at once."""
        return int(self._program.schedule.peak)

    @contraction(
        lambda self, operands: (self._program, take_operands(operands, "einsum")),
        tensors="operands mask subset",
        samples=("tp.einsum_plan('ij,ij->i', x.shape, y.shape), x, y",),
        chunks=("none", "pass a path to einsum as optimize"),
    )
    def __call__(
        self,
        *operands: ArrayLike,
        algebra: type[Algebra] | None = None,
        mask: ArrayLike | None = None,
        subset: ArrayLike | None = None,
        out: Tensor | None = None,
    ) -> Tensor:
        return self._program.run(take_operands(operands, "einsum"), algebra, mask, subset, out)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return EinsumPlan, (self.spec, self.shapes, self.optimize)

    def __repr__(self) -> str:
        steps = self._program.schedule.steps
        width = max(len(str(step)) for step in steps)
        lines = [f"einsum plan for {self.spec} on {', '.join(map(str, self.shapes))}"]
        lines += [
            f"  step {i}: {step!s:{width}}  {step.flops:,} flops, {step.size:,} elements"
            for i, step in enumerate(steps, 1)
        ]
        peak = f"{self.peak_elements:,} elements ({8 * self.peak_elements:,} bytes in float64)"
        return "\n".join([*lines, f"  total: {self.flops:,} flops", f"  peak memory: {peak}"])


@row(
    "products",
    tensors="",
    infer=None,
    samples=("'ij,jk', x.shape, y.shape",),
    chunks=("none", "pass a path to einsum as optimize"),
    fusion=Fusion.NONE,
)
def einsum_plan(spec: str, *shapes: Any, optimize: Any = True) -> EinsumPlan:
    """Plan `einsum` ahead, for operands of these shapes and any dtype.

    Parameters
    ----------
    spec : str
        The labels, as for `einsum`.
    *shapes : tuple of int
        One for each operand.
    optimize : bool or str or list, default True
        True lets opt_einsum choose the order of steps, and False goes left to right. It may
        also be the name of one of opt_einsum's methods, or a path.

    Returns
    -------
    EinsumPlan
        Call it with the operands, or print it for its steps, flops and peak memory. It is
        picklable.

    Raises
    ------
    ValidationError
        If `spec` is malformed, or does not match the shapes.

    Examples
    --------
    >>> plan = tp.einsum_plan("ij,j->i", (2, 3), (3,))
    >>> plan(np.ones((2, 3)), [1, 2, 3])
    array([6., 6.])
    """
    return EinsumPlan(spec, shapes, optimize)


@lru_cache(PROGRAMS_KEPT)
def _tensordot_program(a: Shape, b: Shape, axes: Any) -> Program:
    name = "tensordot"
    if isinstance(axes, int):
        if not 0 <= axes <= min(len(a), len(b)):
            raise ValidationError(f"{name}: axes is {axes}, but the shapes are {a} and {b}")
        axes = range(-axes, 0), range(axes)
    ours, theirs = (
        distinct_axes(axes[0], len(a), name, "axes[0]"),
        distinct_axes(axes[1], len(b), name, "axes[1]"),
    )
    if [a[i] for i in ours] != [b[i] for i in theirs]:
        raise ValidationError(f"{name}: axes {ours} of shape {a} do not match axes {theirs} of {b}")
    first, second = (
        [chr(start + i) for i in range(len(s))] for start, s in ((0x100, a), (0x200, b))
    )
    for i, j in zip(ours, theirs, strict=True):
        second[j] = first[i]
    spec = f"{''.join(first)},{''.join(second)}"  # the implicit output has the free axes in order
    return Program(schedule(parse(spec, (a, b), name), False), (a, b), name)


def _prepare_tensordot(a: Any, b: Any, axes: Any) -> tuple[Program, list[Tensor]]:
    name = "tensordot"
    operands = take_operands((a, b), name)
    if isinstance(axes, np.ndarray):
        axes = axes.tolist()
    if isinstance(axes, Sequence) and len(axes) == 2:
        axes = integers(axes[0], name, "axes[0]"), integers(axes[1], name, "axes[1]")
    else:
        axes = integer(axes, name, "axes")
    return _tensordot_program(operands[0].shape, operands[1].shape, axes), operands


@contraction(
    _prepare_tensordot,
    tensors="a b",
    samples=("x, y, 1",),
    chunks=("paired axes", _prepare_tensordot),
    stands_for="numpy.tensordot",
)
def tensordot(
    a: ArrayLike,
    b: ArrayLike,
    axes: Any = 2,
    *,
    algebra: type[Algebra] | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Sums of products over pairs of axes, one of `a` and one of `b`.

    Parameters
    ----------
    a, b : array_like
        The operands.
    axes : int or pair of sequences of int, default 2
        A count, for the last axes of `a` and the first of `b`, or else a list of axes for
        each.
    algebra : type, optional
        `MaxPlus`, `MinPlus` or `MaxMul` from `tp.traits`, in place of sums of products.
        They take real floats, and `MaxMul` no negative entry.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.

    Returns
    -------
    ndarray
        With the other axes of `a`, and then those of `b`, in C order.

    Raises
    ------
    AxisError
        If an axis is out of range.
    ValidationError
        If the paired axes differ in length, or `out` does not fit.
    """
    program, operands = _prepare_tensordot(a, b, axes)
    return program.run(operands, algebra, None, None, out)
