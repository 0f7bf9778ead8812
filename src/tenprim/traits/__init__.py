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
from tenprim.traits.operators import BinMiniOp, BinOp, Cost, Op, TypedFact, Validation
from tenprim.traits.structural import TensorStructural
from tenprim.traits.tensor import Tensor

__all__ = [
    "Algebra",
    "AnalyticBinaryOp",
    "AnalyticPrimsDescriptor",
    "AnalyticReductionOp",
    "AnalyticUnaryOp",
    "Backend",
    "BinMiniOp",
    "BinOp",
    "BinaryOp",
    "CompareDir",
    "Cost",
    "ElemOp",
    "ElementwiseReadOp",
    "ExecHints",
    "MaxMul",
    "MaxPlus",
    "MinPlus",
    "Op",
    "PointwiseBinary",
    "PointwiseUnary",
    "ReduceOp",
    "Reduction",
    "ScatterMode",
    "Standard",
    "TenrsoExecutor",
    "Tensor",
    "TensorAnalyticPrims",
    "TensorElementwise",
    "TensorStructural",
    "TypedFact",
    "Validation",
]
