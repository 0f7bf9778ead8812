"""The functions that a recipe may call, and the row of a function that is a recipe."""

from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from tenprim._ops.contract.matmul import matmul
from tenprim._ops.einsum.function import einsum
from tenprim._ops.einsum.plans import tensordot
from tenprim._ops.factor.decompositions import svdvals
from tenprim._ops.layout.joining import concatenate
from tenprim._ops.map import functions as each
from tenprim._ops.reduce import functions as reductions
from tenprim._ops.reduce.lengths import vector_norm
from tenprim._ops.rows import ROWS, Decorator, Function, Fusion, like, row

CALLED: list[Function] = [
    matmul,
    einsum,
    tensordot,
    concatenate,
    reductions.sum,
    svdvals,
    vector_norm,
]
CALLED += [each.conj, each.multiply, each.not_equal, each.subtract]


def steps_from(form_of: Callable[[Function], Function], **own: Function) -> Any:
    return SimpleNamespace(**{function.__name__: form_of(function) for function in CALLED} | own)


def _outline_of_result(function: Function, *arguments: Any, **keywords: Any) -> Any:
    declared = ROWS[function]
    fact = declared.ask(declared.infer, declared.bind(*arguments, **keywords))
    return np.broadcast_to(np.zeros((), fact.dtype), fact.shape)


IN_MEMORY = steps_from(lambda function: function)
INFERRING = steps_from(lambda function: partial(_outline_of_result, function))


def composed(
    recipe: Function, family: str, tensors: str, stands_for: str, *samples: str
) -> Decorator:
    """`recipe` takes the steps, and then the function's arguments in their order."""
    return row(
        family,
        tensors=tensors,
        infer=lambda arguments: like(recipe(INFERRING, *(arguments | {"out": None}).values())),
        samples=samples,
        chunks=("recipe", recipe),
        stands_for=stands_for,
        fusion=Fusion.COMPOSED,
    )
