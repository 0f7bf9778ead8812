"""The dtypes that contraction kernels exist for."""

from ..dtypes import INEXACT, INTEGERS, item_size

DTYPES = (*INEXACT, "uint32", "uint64")


def computed_in(dtype: str) -> str:
    """Integers wrap, so a wider type gives the same low bits. Bools count matches as floats."""
    if dtype in INTEGERS:
        return "uint64" if item_size(dtype) == 8 else "uint32"
    return dtype if dtype in INEXACT else "float32"
