"""The algebras and dtypes that contraction kernels exist for."""

import math
from typing import NamedTuple

from ..dtypes import FLOATS, INEXACT, INTEGERS, DTypes, item_size


class Semiring(NamedTuple):
    constant: str  # in abi/products.pxd, which has them in this order
    dtypes: DTypes
    addition: str  # the reduction, and the elementwise operation, of the same meaning
    multiplication: str
    empty_sum: float


SEMIRINGS = {
    "Standard": Semiring("STANDARD", (*INEXACT, "uint32", "uint64"), "sum", "multiply", 0),
    "MaxPlus": Semiring("MAX_PLUS", FLOATS, "max", "add", -math.inf),
    "MinPlus": Semiring("MIN_PLUS", FLOATS, "min", "add", math.inf),
    "MaxMul": Semiring("MAX_MUL", FLOATS, "max", "multiply", 0),
}


def computed_in(dtype: str) -> str:
    """Integers wrap, so a wider type gives the same low bits. Bools count matches as floats."""
    if dtype in INTEGERS:
        return "uint64" if item_size(dtype) == 8 else "uint32"
    return dtype if dtype in INEXACT else "float32"
