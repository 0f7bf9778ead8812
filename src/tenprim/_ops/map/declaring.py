"""The rows of the elementwise functions, from their table."""

from typing import Any

import numpy as np

from tenprim._kernels.table import OPERATIONS
from tenprim._ops.map.promotion import FAMILY
from tenprim._ops.rows import Decorator, Fusion, Row, row
from tenprim._runtime.arrays import as_array
from tenprim.traits.operators import TypedFact, broadcast_shape

WHOLE_ARRAYS = ("x", "x, y", "x, y, z")


def infer_elementwise(row: Row, arguments: dict[str, Any]) -> TypedFact:
    """The call itself, on empty arrays, makes the checks and gives the dtype."""
    arrays = {
        name: as_array(value, row.name, name)
        for name, value in arguments.items()
        if name in row.tensor_names and type(value) not in (int, float, complex, type(None))
    }
    empties = {name: np.empty(0, x.dtype) for name, x in arrays.items()}
    trial = row.call(arguments | empties | {"out": None})
    shape = broadcast_shape(row.name, *[x.shape for x in arrays.values()] or [()])
    return TypedFact(trial.dtype, shape)


def elementwise(name: str, tensors: str = "") -> Decorator:
    """Declare the public function of an entry in the table."""
    operation, family = OPERATIONS[name], FAMILY[name]
    whole = "signed" if family == "activations" else WHOLE_ARRAYS[len(operation.inputs) - 1]
    return row(
        family,
        tensors=tensors or " ".join(operation.inputs),
        infer=infer_elementwise,
        samples=(whole, *operation.samples),
        chunks=("elementwise",),
        stands_for=operation.stands_for.format(name),
        fusion=Fusion.MAP,
        raises=any(formula.guard for formula in operation.formulas),
        flops=lambda result: result.size * operation.cost,
    )
