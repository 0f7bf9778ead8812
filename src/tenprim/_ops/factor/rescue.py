"""Matrices whose entries are so large or small that elimination could leave the range.

Such matrices are rare, and only their exponents are handled here; the engine still factors them.
"""

from collections.abc import Callable

import numpy as np

from tenprim.traits.tensor import Tensor

ABSENT = -(1 << 20)  # the exponent of a zero


def times_power_of_two(x: Tensor, exponents: Tensor) -> Tensor:
    result = np.empty_like(x)
    with np.errstate(over="ignore", under="ignore"):
        for part in (np.real, np.imag)[: 1 + (x.dtype.kind == "c")]:
            np.ldexp(part(x), exponents, out=part(result))
    return result


def near_one(x: Tensor, axes: int | tuple[int, ...]) -> tuple[Tensor, Tensor]:
    """x over the power of two of its largest part along some axes, and those exponents."""
    largest = np.maximum(abs(x.real), abs(x.imag)).max(axes, keepdims=True, initial=0)
    exponents = np.frexp(largest)[1]
    return times_power_of_two(x, -exponents), exponents


def repair(a: Tensor, result: Tensor, whole: bool, parts_of: Callable[[Tensor], Tensor]) -> None:
    """Fill in the determinants that were refused, from matrices scaled by rows and by columns.

    `result` has a last axis of the determinant, if `whole`, or else of its two parts.
    """
    refused = np.isnan(result[..., 0])
    matrices = a[refused].astype(result.dtype)
    sizes = np.maximum(abs(matrices.real), abs(matrices.imag))
    exponents = np.where(sizes == 0, ABSENT, np.frexp(sizes)[1]).astype(np.int64)
    rows = exponents.max(-1, keepdims=True)
    columns = (exponents - rows).max(-2, keepdims=True)
    parts = parts_of(times_power_of_two(matrices, -rows - columns))
    powers = parts[:, 1].real.astype(np.int64) + (rows.sum(-2) + columns.sum(-1))[:, 0]
    if whole:
        result[refused, 0] = times_power_of_two(parts[:, 0], powers)
    else:
        result[refused] = np.stack([parts[:, 0], powers], -1)


def row_scales(a: Tensor, dtype: str) -> Tensor:
    """A column of powers of two that leave the largest rows room to grow, and the rest alone."""
    info = np.finfo(dtype)
    room = info.maxexp // 4
    sizes = np.maximum(abs(a.real), abs(a.imag)).max(-1, keepdims=True)
    scales: Tensor = np.where(np.frexp(sizes)[1] > info.maxexp - room, 2.0**-room, 1)
    return scales.astype(info.dtype)
