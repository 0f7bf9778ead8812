"""Linear algebra on batches that are chunked between matrices, never through one."""

import re
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np
from dask.array import Array

from tenprim import linalg
from tenprim.dask._arrays import broadcast_shape, lazy, require_whole, sample
from tenprim.dask._refusals import refuse_options
from tenprim.dask._tasks import Function, Operand, align, chunk_starts, map_chunks, records
from tenprim.errors import LinAlgError, NotSquareError, ValidationError
from tenprim.linalg import SlogdetResult
from tenprim.traits.tensor import Tensor

__all__ = ["LinAlgError", "SlogdetResult", "det", "inv", "slogdet", "solve"]

WHOLE_MATRICES = "a factorisation needs each matrix whole"


def _matrices(name: str, value: Any) -> Array:
    a = lazy(value, name, "a")
    if a.ndim < 2 or a.shape[-1] != a.shape[-2]:
        raise NotSquareError(f"{name}: a has shape {a.shape}; expected (..., n, n)")
    require_whole(a, (-2, -1), name, "a", WHOLE_MATRICES)
    return a


def _labelled(x: Array, *core: str) -> Operand:
    return x, (*range(len(core) - x.ndim, 0), *core)


def _one_per_matrix(name: str, function: Function, value: Any) -> Array:
    a = _matrices(name, value)
    batch = {i: a.chunks[i - 2] for i in range(2 - a.ndim, 0)}
    return map_chunks(name, function, [_labelled(a, "i", "j")], batch, function(sample(a)).dtype)


def _placing_errors(name: str, function: Function, rank: int, *arguments: Tensor) -> Any:
    """The first `rank` arguments are the chunk's place in the batch, which an error must add."""
    try:
        return function(*arguments[rank:])
    except LinAlgError as error:
        if not rank:
            raise
        local = zip(re.findall(r"\d+", str(error)), arguments[:rank], strict=True)
        place = tuple(int(index) + int(start[0]) for index, start in local)
        raise LinAlgError(
            f"{name}: matrix {place if place[1:] else place[0]} of a is singular"
        ) from None


def _solution(name: str, on_singular: str, core: str, *given: Operand) -> Array:
    function = partial(getattr(linalg, name), on_singular=on_singular)
    dtype = function(*[sample(x) for x, _ in given]).dtype
    operands, chunks = align(*given)
    a, labels = operands[0]
    starts = [chunk_starts(a.chunks[axis], label) for axis, label in enumerate(labels[:-2])]
    batch = sorted(label for label in chunks if isinstance(label, int))
    result = {label: chunks[label] for label in (*batch, *core)}
    task = partial(_placing_errors, name, function, len(starts))
    return map_chunks(name, task, [*starts, *operands], result, dtype)


def det(a: Any, *, out: None = None) -> Array:
    """The determinant of each matrix."""
    refuse_options("det", out=out)
    return _one_per_matrix("det", linalg.det, a)


def _sign_and_logarithm(a: Tensor) -> Tensor:
    sign, logabsdet = linalg.slogdet(a)
    return records(sign=np.asarray(sign), logabsdet=np.asarray(logabsdet))


def _field(x: Array, name: str) -> Any:
    chunks = dict(enumerate(x.chunks))
    return map_chunks(name, itemgetter(name), [(x, range(x.ndim))], chunks, x.dtype[name])


def slogdet(a: Any) -> SlogdetResult:
    """The sign of each determinant and the logarithm of its size, as two lazy arrays."""
    both = _one_per_matrix("slogdet", _sign_and_logarithm, a)
    return SlogdetResult(*[_field(both, name) for name in SlogdetResult._fields])


def inv(a: Any, *, on_singular: str = "raise", out: None = None) -> Array:
    """The inverse of each matrix. With `on_singular="nan"`, a singular one gives NaN."""
    refuse_options("inv", out=out)
    return _solution("inv", on_singular, "ij", _labelled(_matrices("inv", a), "i", "j"))


def solve(a: Any, b: Any, *, on_singular: str = "raise", out: None = None) -> Array:
    """x such that a @ x = b. b is a vector only if it is 1-D, and its columns may be chunked."""
    refuse_options("solve", out=out)
    a, b = _matrices("solve", a), lazy(b, "solve", "b")
    core = "ik"[: b.ndim]
    if not core or b.shape[-len(core)] != a.shape[-1]:
        raise ValidationError(
            f"solve: a has shape {a.shape} and b has shape {b.shape}; "
            "expected (..., n, n) with (n,) or (..., n, k)"
        )
    broadcast_shape("solve", a.shape[:-2], b.shape[:-2])
    require_whole(b, [-len(core)], "solve", "b", "a solution needs each column whole")
    return _solution("solve", on_singular, core, _labelled(a, "i", "j"), _labelled(b, *core))
