"""The backend traits, as abstract classes with their enums. tenprim.cpu implements them."""

from tenprim.traits.algebra import Algebra, MaxMul, MaxPlus, MinPlus, Standard
from tenprim.traits.analytic import (
    AnalyticBinaryOp,
    AnalyticPrimsDescriptor,
    AnalyticReductionOp,
    AnalyticUnaryOp,
    PointwiseBinary,
    PointwiseUnary,
    Reduction,
    TensorAnalyticPrims,
)
from tenprim.traits.backend import Backend
from tenprim.traits.elementwise import CompareDir, ElementwiseReadOp, TensorElementwise
from tenprim.traits.executor import (
    BinaryOp,
    ElemOp,
    ExecHints,
    ReduceOp,
    ScatterMode,
    TenrsoExecutor,
)
from tenprim.traits.structural import TensorStructural
from tenprim.traits.tensor import Tensor

__all__ = [
    "Algebra",
    "AnalyticBinaryOp",
    "AnalyticPrimsDescriptor",
    "AnalyticReductionOp",
    "AnalyticUnaryOp",
    "BinaryOp",
    "ElemOp",
    "ExecHints",
    "ReduceOp",
    "ScatterMode",
    "TenrsoExecutor",
    "Backend",
    "CompareDir",
    "ElementwiseReadOp",
    "MaxMul",
    "MaxPlus",
    "MinPlus",
    "PointwiseBinary",
    "PointwiseUnary",
    "Reduction",
    "Standard",
    "Tensor",
    "TensorAnalyticPrims",
    "TensorElementwise",
    "TensorStructural",
]
