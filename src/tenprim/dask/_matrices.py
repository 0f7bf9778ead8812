"""Linear algebra on batches that are chunked between matrices, never through one."""

import re
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np
from dask.array import Array

from tenprim.dask._arrays import require_whole, sample
from tenprim.dask._calls import Call
from tenprim.dask._tasks import (
    Function,
    Operand,
    align,
    chunk_starts,
    map_alike,
    map_chunks,
    records,
)
from tenprim.errors import LinAlgError
from tenprim.traits.tensor import Tensor


def _labelled(x: Array, *core: str) -> Operand:
    return x, (*range(len(core) - x.ndim, 0), *core)


def _as_records(function: Function, a: Tensor) -> Tensor:
    return records(**{name: np.asarray(x) for name, x in function(a)._asdict().items()})


def _numbers(call: Call, facts: Any, a: Operand) -> Any:
    """One number for each matrix, or a named tuple of such results, which one task finds."""
    batch = dict(zip(a[1][:-2], a[0].chunks, strict=False))
    if not hasattr(facts, "_fields"):
        return map_chunks(call.name, call.task(), [a], batch, facts.dtype)
    task = partial(_as_records, call.task())
    both = map_chunks(call.name, task, [a], batch, task(sample(a[0])).dtype)
    return facts._make(map_alike(f, itemgetter(f), both.dtype[f], both) for f in facts._fields)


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


def _solved(call: Call, fact: Any, *given: Operand, core: str = "ij") -> Array:
    operands, chunks = align(*given)
    a, labels = operands[0]
    starts = [chunk_starts(a.chunks[axis], label) for axis, label in enumerate(labels[:-2])]
    batch = sorted(label for label in chunks if isinstance(label, int))
    result = {label: chunks[label] for label in (*batch, *core)}
    task = partial(_placing_errors, call.name, call.task(), len(starts))
    return map_chunks(call.name, task, [*starts, *operands], result, fact.dtype)


def _solution(call: Call, fact: Any, a: Operand) -> Array:
    b = call.array(1)
    core = "ik"[: b.ndim]
    require_whole(b, [-len(core)], call.name, "b", "a solution needs each column whole")
    return _solved(call, fact, a, _labelled(b, *core), core=core)


def _matrices(call: Call, result: str) -> Any:
    facts, a = call.infer(), call.array(0)
    require_whole(a, (-2, -1), call.name, "a", "a factorisation needs each matrix whole")
    return RESULTS[result](call, facts, _labelled(a, "i", "j"))


RESULTS: dict[str, Function] = {"numbers": _numbers, "inverse": _solved, "solution": _solution}
WAYS = {"matrices": _matrices}
