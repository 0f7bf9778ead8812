"""Solutions, decompositions and norms, for single matrices and for large batches of them."""

from tenprim._ops.composed.norms import norm
from tenprim._ops.factor.decompositions import (
    EighResult,
    QRResult,
    SVDResult,
    cholesky,
    eigh,
    eigvalsh,
    qr,
    svd,
    svdvals,
)
from tenprim._ops.factor.functions import SlogdetResult, det, inv, slogdet, solve, solve_triangular
from tenprim._ops.factor.least_squares import LstsqResult, lstsq, pinv
from tenprim._ops.reduce.lengths import vector_norm
from tenprim.errors import LinAlgError

__all__ = [
    "EighResult",
    "LinAlgError",
    "LstsqResult",
    "QRResult",
    "SVDResult",
    "SlogdetResult",
    "cholesky",
    "det",
    "eigh",
    "eigvalsh",
    "inv",
    "lstsq",
    "norm",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "solve_triangular",
    "svd",
    "svdvals",
    "vector_norm",
]
