"""Large triangles, as small ones and the products between them, which use all cores."""

from collections.abc import Callable

import numpy as np

from tenprim._ops.contract.matmul import matmul
from tenprim._ops.map import functions as each
from tenprim._ops.reduce import functions as reductions
from tenprim.traits.tensor import Tensor


def substitute(
    a: Tensor, x: Tensor, lower: bool, block: int, solve: Callable[[Tensor, Tensor], None]
) -> None:
    """Overwrite the right-hand sides `x`, as `solve` does for a block on the diagonal."""
    n = a.shape[-1]
    if n <= block:
        solve(a, x)
        return
    half = -(-n // (2 * block)) * block
    early, late = (slice(half), slice(half, None))[:: 1 if lower else -1]
    known, rest = x[..., early, :], x[..., late, :]
    substitute(a[..., early, early], known, lower, block, solve)
    each.subtract(rest, matmul(a[..., late, early], known), rest)
    substitute(a[..., late, late], rest, lower, block, solve)


def first_odd(a: Tensor, x: Tensor, lower: bool) -> int:
    """Give NaN for each triangle that is singular or not finite. Returns the first, or -1."""
    if reductions.all(each.isfinite(x)):  # either fault would have shown
        return -1
    unread = np.tri(a.shape[-1], k=-1, dtype=bool)
    finite = each.logical_or(each.isfinite(a), unread.T if lower else unread)
    regular = reductions.all(np.diagonal(a, 0, -2, -1), -1)
    odd = ~np.asarray(reductions.all(finite, (-2, -1)) & regular)
    x[np.broadcast_to(odd, x.shape[:-2])] = np.nan
    return int(odd.argmax()) if odd.any() else -1
