"""QR and SVD of tall matrices, as a tree of QRs of blocks of their rows.

The top rows join the tree as they are. Only the rows below them are mixed, so R has the signs that
reflecting the whole matrix gives.
"""

from tenprim._ops.contract.matmul import matmul
from tenprim._ops.copies import copy_into
from tenprim._ops.factor.decomposing import decompose
from tenprim._runtime.memory import empty
from tenprim.traits.tensor import DType, Tensor

QR = 1  # its Method


def by_blocks(
    method: int, a: Tensor, height: int, dtype: DType, first: Tensor | None, *rest: Tensor | None
) -> int:
    """As `decompose`, where the first result has the shape of `a`. The steps are in `dtype`."""
    *batch, m, n = a.shape
    if m < 2 * height + n:
        return decompose(method, a, first, *rest)
    blocks = -((n - m) // height)
    top = n + (m - n) % blocks

    def in_blocks(x: Tensor) -> Tensor:
        return x[..., top:, :].reshape(*batch, blocks, -1, n)

    stack = empty((*batch, top + blocks * n, n), dtype, "qr")
    copy_into(stack[..., :top, :], a[..., :top, :])
    bases = None if first is None else empty(in_blocks(a).shape, dtype, "qr")
    decompose(QR, in_blocks(a), bases, in_blocks(stack), None)
    weights = None if first is None else empty(stack.shape, dtype, "qr")
    odd = by_blocks(method, stack, height, dtype, weights, *rest)
    if first is not None and bases is not None and weights is not None:
        copy_into(first[..., :top, :], weights[..., :top, :])
        matmul(bases, in_blocks(weights), in_blocks(first))
    return odd
