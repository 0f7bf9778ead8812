"""The backend traits, as abstract classes with their enums. tenprim.cpu implements them."""

from tenprim.traits.backend import Backend
from tenprim.traits.elementwise import CompareDir, ElementwiseReadOp, TensorElementwise
from tenprim.traits.structural import TensorStructural
from tenprim.traits.tensor import Tensor

__all__ = [
    "Backend",
    "CompareDir",
    "ElementwiseReadOp",
    "Tensor",
    "TensorElementwise",
    "TensorStructural",
]
