"""TensorAnalyticPrims on the CPU."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from tenprim._kernels.dtypes import HALF, INEXACT
from tenprim._kernels.table import OPERATIONS
from tenprim._ops.strict import BlendedCall
from tenprim._runtime.arguments import instance, integers
from tenprim._runtime.threads import thread_count
from tenprim.errors import ArgumentTypeError, ValidationError
from tenprim.traits import (
    AnalyticBinaryOp,
    AnalyticPrimsDescriptor,
    AnalyticReductionOp,
    AnalyticUnaryOp,
    PointwiseBinary,
    PointwiseUnary,
    Reduction,
    Standard,
    Tensor,
    TensorAnalyticPrims,
)
from tenprim.traits.tensor import DTypeLike

Shapes = tuple[tuple[int, ...], ...]
OPS: dict[type, Any] = {
    PointwiseUnary: AnalyticUnaryOp,
    PointwiseBinary: AnalyticBinaryOp,
    Reduction: AnalyticReductionOp,
}
PLANS_KEPT = 256


def _function(desc: Any) -> str:
    if type(desc) not in OPS:
        raise ArgumentTypeError(f"plan: desc is {desc!r}; expected an AnalyticPrimsDescriptor")
    return str(instance("plan", "desc.op", desc.op, OPS[type(desc)]).value)


def _dtypes(desc: AnalyticPrimsDescriptor) -> tuple[str, ...]:
    name = _function(desc)
    return tuple(
        d for d in HALF + INEXACT if name not in OPERATIONS or d in OPERATIONS[name].dtypes
    )


def _kept_axes(desc: Reduction) -> tuple[int, ...]:
    for modes in (desc.modes_a, desc.modes_c):
        if len(set(modes)) < len(modes):
            raise ValidationError(f"plan: the modes {modes} repeat a label")
    if missing := [label for label in desc.modes_c if label not in desc.modes_a]:
        raise ValidationError(f"plan: modes_c has the labels {missing}, which modes_a lacks")
    return tuple(map(desc.modes_a.index, desc.modes_c))


@dataclass(frozen=True)
class CpuPlan:
    """A descriptor and shapes that agree. It works for any dtype that the operation has."""

    desc: AnalyticPrimsDescriptor
    shapes: Shapes

    def __post_init__(self) -> None:
        name, shapes = _function(self.desc), self.shapes
        count = 3 if isinstance(self.desc, PointwiseBinary) else 2
        if len(shapes) != count or any(n < 0 for shape in shapes for n in shape):
            raise ValidationError(
                f"plan: shapes is {shapes}; {name} needs {count} shapes, the output's last"
            )
        expected = (shapes[0],) * count
        if isinstance(self.desc, Reduction):
            if len(shapes[0]) != len(self.desc.modes_a):
                raise ValidationError(
                    f"plan: the input's shape is {shapes[0]}; "
                    f"expected an axis for each of {self.desc.modes_a}"
                )
            expected = (shapes[0], tuple(shapes[0][axis] for axis in _kept_axes(self.desc)))
        if shapes != expected:
            raise ValidationError(f"plan: shapes is {shapes}; {name} expected {expected}")

    @cached_property
    def _call(self) -> BlendedCall:
        kept = _kept_axes(self.desc) if isinstance(self.desc, Reduction) else None
        return BlendedCall(_function(self.desc), self.shapes, _dtypes(self.desc), kept)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return CpuPlan, (self.desc, self.shapes)


@dataclass(frozen=True)
class CpuContext:
    """A thread count, and the plans that were last made with it."""

    num_threads: int
    _plan: Any = field(
        default_factory=lambda: lru_cache(PLANS_KEPT)(CpuPlan),
        init=False,
        repr=False,
        compare=False,
    )

    def __post_init__(self) -> None:
        object.__setattr__(self, "num_threads", thread_count(self.num_threads, "CpuContext"))

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return CpuContext, (self.num_threads,)


class CpuAnalytic(TensorAnalyticPrims[Standard]):
    """The inputs and the output of a call have one float or complex dtype.

    The one exception is that the variance of complex data may go into a real output.
    """

    Plan = CpuPlan
    Context = CpuContext

    @staticmethod
    def plan(
        ctx: CpuContext, desc: AnalyticPrimsDescriptor, shapes: Sequence[Sequence[int]]
    ) -> CpuPlan:
        instance("plan", "ctx", ctx, CpuContext)
        if not isinstance(shapes, list | tuple):
            raise ArgumentTypeError(f"plan: shapes is {shapes!r}; expected a list of shapes")
        _function(desc)
        plan: CpuPlan = ctx._plan(desc, tuple(integers(s, "plan", "a shape") for s in shapes))
        return plan

    @staticmethod
    def execute(
        ctx: CpuContext,
        plan: CpuPlan,
        alpha: complex,
        inputs: Sequence[Tensor],
        beta: complex,
        output: Tensor,
    ) -> None:
        instance("execute", "ctx", ctx, CpuContext)
        instance("execute", "plan", plan, CpuPlan)
        plan._call.run(ctx.num_threads, alpha, inputs, beta, output)

    @staticmethod
    def has_analytic_support(desc: AnalyticPrimsDescriptor, dtype: DTypeLike = np.float64) -> bool:
        try:
            if isinstance(desc, Reduction):
                _kept_axes(desc)
            return np.dtype(dtype).name in _dtypes(desc)
        except TypeError, ValueError:
            return False
