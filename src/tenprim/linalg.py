"""Determinants, inverses and solutions, for single matrices and for large batches of them."""

from tenprim._ops.factor.functions import SlogdetResult, det, inv, slogdet, solve
from tenprim.errors import LinAlgError

__all__ = ["LinAlgError", "SlogdetResult", "det", "inv", "slogdet", "solve"]
