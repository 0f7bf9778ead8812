"""einsum and the products that are cases of it."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from dask.array import Array, zeros_like

from tenprim._kernels.dtypes import computed_in
from tenprim._kernels.products import SEMIRINGS
from tenprim._ops.einsum import plans
from tenprim._ops.einsum.expression import UNIT, Expression, parse
from tenprim._ops.einsum.function import einsum as einsum_in_memory
from tenprim._ops.einsum.steps import Step, schedule
from tenprim._ops.map.functions import add
from tenprim._ops.reduce import functions as fold
from tenprim.dask._arrays import is_number, lazy, refuse_options, sample
from tenprim.dask._calls import Call
from tenprim.dask._elementwise import map_broadcast
from tenprim.dask._summaries import merged_by
from tenprim.dask._tasks import (
    Axes,
    Function,
    Operand,
    align,
    cast,
    converted,
    map_chunks,
    merge_chunks,
    without_axes,
)
from tenprim.errors import ValidationError
from tenprim.traits.tensor import DType, Tensor


def working_dtype(dtype: DType) -> DType:
    """The dtype of partial products, so that float16 is rounded only once."""
    return np.dtype(computed_in(dtype.name))


def add_up(name: str, parts: Array, axes: Axes, algebra: Any) -> Array:
    """Combine partial products, which lie along `axes`."""
    kind = algebra if isinstance(algebra, type) else type(algebra)
    addition = SEMIRINGS["Standard" if algebra is None else kind.__name__].addition
    function = (
        partial(fold.sum, dtype=parts.dtype) if addition == "sum" else getattr(fold, addition)
    )
    return without_axes(merge_chunks(name, merged_by(function, function).merge, parts, axes), axes)


def _add_bias(dtype: DType, y: Tensor, b: Any) -> Any:
    return cast(add(y, b), dtype)


def finish_product(y: Array, b: Any, dtype: DType) -> Array:
    if b is not None:
        return map_broadcast("bias", partial(_add_bias, dtype), {"product": y, "b": b})
    return converted(y, dtype)


def _multiply_chunks(
    spec: str, summed: int, dtype: DType, algebra: Any, mask: Tensor | None, *chunks: Tensor
) -> Any:
    product = einsum_in_memory(spec, *[cast(x, dtype) for x in chunks], algebra=algebra, mask=mask)
    return np.asarray(product)[(..., *[None] * summed)]


def _squeezed(x: Array, term: str) -> Operand:
    units = tuple(axis for axis, n in enumerate(x.shape) if n == 1)
    return without_axes(x, units), [label for axis, label in enumerate(term) if axis not in units]


def _take_step(
    name: str, step: Step, tensors: list[Array], dtype: DType, algebra: Any, mask: Array | None
) -> Array:
    terms = [term.replace(UNIT, "") for term in step.inputs]
    operands, chunks = align(
        (None, ()) if mask is None else _squeezed(mask, step.output),
        *[_squeezed(tensors[t], term) for t, term in zip(step.tensors, step.inputs, strict=True)],
    )
    kept = {label: chunks[label] for label in step.output if label in chunks}
    summed = {label: (1,) * len(sizes) for label, sizes in chunks.items() if label not in kept}
    spec = f"{','.join(terms)}->{''.join(kept)}"
    multiply = partial(_multiply_chunks, spec, len(summed), dtype, algebra)
    parts = map_chunks(name, multiply, operands, {**kept, **summed}, dtype)
    result = add_up(name, parts, tuple(range(len(kept), parts.ndim)), algebra)
    if len(kept) < len(step.output):
        result = result[tuple(slice(None) if label in kept else None for label in step.output)]
    return result


def _contract(
    name: str,
    expression: Expression,
    arrays: Sequence[Array],
    dtype: DType,
    algebra: Any,
    optimize: Any = True,
    mask: Array | None = None,
) -> Array:
    """The product in the working dtype, one pair at a time in the order that tenprim would take."""
    # An empty sum has no terms, so no other operand's infinity may reach it.
    tensors = list(map(zeros_like, arrays) if any(x.size == 0 for x in arrays) else arrays)
    steps = schedule(expression, optimize).steps
    for step in steps:
        wanted = mask if step is steps[-1] else None
        tensors.append(_take_step(name, step, tensors, working_dtype(dtype), algebra, wanted))
    return tensors[-1]


def _einsum(call: Call) -> Array:
    """It is checked on single elements, as inference would read the whole mask."""
    name, options = call.name, dict(call.arguments)
    spec, operands, mask = (options.pop(key) for key in ("spec", "operands", "mask"))
    refuse_options(name, subset=options["subset"], memory_limit=options["memory_limit"])
    refuse_options(name, order=None if options["order"] in ("K", "k") else options["order"])
    arrays = [lazy(x, name, f"operand {place}") for place, x in enumerate(operands)]
    expression = parse(spec, [x.shape for x in arrays])
    if mask is not None:
        mask = lazy(mask, name, "mask")
        shape = tuple(expression.sizes[label] for label in expression.output)
        if mask.shape != shape:
            raise ValidationError(f"{name}: mask has shape {mask.shape}; expected {shape}")
    samples = [x if is_number(x) else sample(a) for x, a in zip(operands, arrays, strict=True)]
    dtype = einsum_in_memory(spec, *samples, mask=sample(mask), **options).dtype.newbyteorder("=")
    arrays = [x if np.can_cast(x.dtype, dtype) else converted(x, dtype) for x in arrays]
    optimize = plans._frozen(options["optimize"])
    return converted(
        _contract(name, expression, arrays, dtype, options["algebra"], optimize, mask), dtype
    )


def _matrix_product(call: Call) -> Array:
    """A third tensor is a bias."""
    dtype, a, b = call.infer().dtype, call.array(0), call.array(1)
    if call.arguments.get("dtype") is not None:
        a, b = converted(a, dtype), converted(b, dtype)
    rows, columns = "i" * (a.ndim > 1), "k" * (b.ndim > 1)
    spec = f"...{rows}j,...j{columns}->...{rows}{columns}"
    expression = parse(spec, (a.shape, b.shape), call.name)
    product = _contract(call.name, expression, (a, b), dtype, call.arguments.get("algebra"))
    return finish_product(product, [*call.tensors.values(), None][2], dtype)


def _paired_axes(call: Call, prepare: Function) -> Array:
    dtype, arrays = call.infer().dtype, (call.array(0), call.array(1))
    expression = call.ask(prepare)[0].schedule.expression
    product = _contract(call.name, expression, arrays, dtype, call.arguments["algebra"])
    return converted(product, dtype)


WAYS = {"einsum": _einsum, "matrix product": _matrix_product, "paired axes": _paired_axes}
