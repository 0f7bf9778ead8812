"""Math functions and spreads, planned once and executed many times."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np

from tenprim.traits.algebra import Algebra
from tenprim.traits.tensor import DTypeLike, Tensor


class AnalyticUnaryOp(Enum):
    """Each member's value is the name of the function that it stands for."""

    SQRT = "sqrt"
    RSQRT = "rsqrt"
    EXP = "exp"
    EXPM1 = "expm1"
    LOG = "log"
    LOG1P = "log1p"
    SIN = "sin"
    COS = "cos"
    TAN = "tan"
    TANH = "tanh"
    ASIN = "asin"
    ACOS = "acos"
    ATAN = "atan"
    SINH = "sinh"
    COSH = "cosh"
    ASINH = "asinh"
    ACOSH = "acosh"
    ATANH = "atanh"
    CEIL = "ceil"


class AnalyticBinaryOp(Enum):
    POW = "pow"
    ATAN2 = "atan2"
    HYPOT = "hypot"
    XLOGY = "xlogy"


class AnalyticReductionOp(Enum):
    """Both divide by the count."""

    VAR = "var"
    STD = "std"


@dataclass(frozen=True)
class AnalyticPrimsDescriptor:
    """What to compute, apart from shapes and dtypes."""


@dataclass(frozen=True)
class PointwiseUnary(AnalyticPrimsDescriptor):
    op: AnalyticUnaryOp


@dataclass(frozen=True)
class PointwiseBinary(AnalyticPrimsDescriptor):
    op: AnalyticBinaryOp


@dataclass(frozen=True)
class Reduction(AnalyticPrimsDescriptor):
    """`modes_a` labels the input's axes and `modes_c` the output's. The rest are reduced."""

    modes_a: Sequence[Hashable]
    modes_c: Sequence[Hashable]
    op: AnalyticReductionOp

    def __post_init__(self) -> None:
        object.__setattr__(self, "modes_a", tuple(self.modes_a))
        object.__setattr__(self, "modes_c", tuple(self.modes_c))


class TensorAnalyticPrims[Alg: Algebra](ABC):
    """A backend names its own `Plan` and `Context` classes."""

    Plan: type
    Context: type

    @staticmethod
    @abstractmethod
    def plan(ctx: Any, desc: AnalyticPrimsDescriptor, shapes: Sequence[Sequence[int]]) -> Any:
        """Check an operation for the inputs' shapes and then the output's. Nothing broadcasts."""

    @staticmethod
    @abstractmethod
    def execute(
        ctx: Any, plan: Any, alpha: complex, inputs: Sequence[Tensor], beta: complex, output: Tensor
    ) -> None:
        """Set output to alpha * op(inputs) + beta * output. If beta is 0, it is never read."""

    @staticmethod
    @abstractmethod
    def has_analytic_support(desc: AnalyticPrimsDescriptor, dtype: DTypeLike = np.float64) -> bool:
        """Whether the operation can run in this dtype, given shapes that suit it."""
