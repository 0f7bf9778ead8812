"""Linear algebra on batches that are chunked between matrices, never through one."""

import math
import re
from functools import partial
from typing import Any

import numpy as np
from dask.array import Array

from tenprim.dask._arrays import require_whole
from tenprim.dask._calls import Call
from tenprim.dask._tasks import (
    Function,
    Operand,
    align,
    chunk_starts,
    map_chunks,
)
from tenprim.errors import LinAlgError, UnsupportedError
from tenprim.traits.tensor import DType, Tensor

LARGEST_RECORD = 1 << 31  # bytes; NumPy counts them in a C int


def _labelled(x: Array, *core: str) -> Operand:
    return x, (*range(len(core) - x.ndim, 0), *core)


def _placing_errors(function: Function, rank: int, *arguments: Tensor) -> Any:
    """The first `rank` arguments are the chunk's place in the batch, which an error must add."""

    def in_whole(match: re.Match[str]) -> str:
        local = zip(re.findall(r"\d+", match[0]), arguments[:rank], strict=True)
        place = tuple(int(index) + int(start[0]) for index, start in local)
        return f"matrix {place if place[1:] else place[0]} of"

    try:
        return function(*arguments[rank:])
    except LinAlgError as error:
        raise LinAlgError(re.sub("matrix .* of", in_whole, str(error))) from None


def _packed(function: Function, dtype: DType, *chunks: Tensor) -> Tensor:
    """A record of each matrix's results, which Dask can measure and spill like any chunk."""
    results = function(*chunks)
    packed = np.empty(np.shape(results[0])[: np.ndim(results[0]) - dtype[0].ndim], dtype)
    for name, result in results._asdict().items():
        packed[name] = result
    return packed


def _unpacked(name: str, packed: Tensor) -> Any:
    return packed[..., 0, 0][name].copy()


def _factored(call: Call, facts: Any, *given: Operand, core: str = "") -> Any:
    """One task for each chunk of the batch finds all of its results.

    `core` labels the last axes of a lone result, if those are cut as the operands' are.
    """
    operands, chunks = align(*given)
    a, labels = operands[0]
    starts = [chunk_starts(a.chunks[axis], label) for axis, label in enumerate(labels[:-2])]
    batch = {label: chunks[label] for label in sorted(x for x in chunks if isinstance(x, int))}
    task = partial(_placing_errors, call.task(), len(starts))

    def chunks_of(fact: Any) -> dict[Any, tuple[int, ...]]:
        whole = zip("ij", fact.shape[len(batch) :], strict=False)
        return batch | ({label: chunks[label] for label in core} or {i: (n,) for i, n in whole})

    if not hasattr(facts, "_fields"):
        return map_chunks(call.name, task, [*starts, *operands], chunks_of(facts), facts.dtype)
    named = facts._asdict()
    if sum(math.prod(x.shape[len(batch) :]) * x.dtype.itemsize for x in facts) >= LARGEST_RECORD:
        raise UnsupportedError(
            f"{call.name}: one matrix's results take 2 GiB or more; use tenprim.linalg on it"
        )
    dtype = np.dtype([(name, x.dtype, x.shape[len(batch) :]) for name, x in named.items()])
    packed = map_chunks(
        call.name, partial(_packed, task, dtype), [*starts, *operands], batch, dtype
    )
    source = [_labelled(packed[..., None, None], "i", "j")]
    return facts._make(
        map_chunks(name, partial(_unpacked, name), source, chunks_of(fact), fact.dtype)
        for name, fact in named.items()
    )


def _whole_matrices(call: Call) -> Operand:
    a = call.array(0)
    require_whole(a, (-2, -1), call.name, "a", "a factorisation needs each matrix whole")
    for name, value in call.arguments.items():
        if name not in call.tensors and np.ndim(value):
            raise UnsupportedError(f"{call.name}: {name} is an array; expected one for all chunks")
    return _labelled(a, "i", "j")


def _matrices(call: Call) -> Any:
    return _factored(call, call.infer(), _whole_matrices(call))


def _systems(call: Call) -> Any:
    fact, a, b = call.infer(), _whole_matrices(call), call.array(1)
    core = "ik"[: b.ndim]
    require_whole(b, [-len(core)], call.name, "b", "a solution needs each column whole")
    return _factored(call, fact, a, _labelled(b, *core), core=core)


def _least_squares(call: Call, infer: Function) -> Any:
    """A lone system runs as a batch of one, whose results' shapes do not depend on its rank."""
    facts, a, b = call.ask(infer), _whole_matrices(call), call.array(1)
    if not facts.rank.shape:
        batch = _least_squares(Call(call.row, call.arguments | {"a": a[0][None]}), infer)
        return batch._make(part[0] for part in batch)
    core = "ik"[: b.ndim]
    require_whole(b, range(-len(core), 0), call.name, "b", "each system is fitted whole")
    return _factored(call, facts, a, _labelled(b, *core))


WAYS = {"matrices": _matrices, "systems": _systems, "least squares": _least_squares}
