"""einsum and the products that are cases of it."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from dask.array import Array, zeros_like

from tenprim._kernels.dtypes import computed_in
from tenprim._kernels.products import SEMIRINGS
from tenprim._ops.contract import matmul as in_memory
from tenprim._ops.einsum import plans
from tenprim._ops.einsum.expression import UNIT, from_interleaved, parse
from tenprim._ops.einsum.function import einsum as einsum_in_memory
from tenprim._ops.einsum.steps import Step, schedule
from tenprim._ops.map.functions import add
from tenprim._ops.reduce import functions as fold
from tenprim._runtime.arguments import distinct_axes, integer
from tenprim.dask._arrays import broadcast_shape, is_number, lazy, sample
from tenprim.dask._elementwise import astype, map_broadcast
from tenprim.dask._refusals import refuse_options
from tenprim.dask._summaries import repeated
from tenprim.dask._tasks import Axes, Operand, align, cast, map_chunks, merge_chunks, without_axes
from tenprim.errors import ValidationError
from tenprim.traits.tensor import DType, Tensor

__all__ = ["einsum", "linear", "matmul", "tensordot"]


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
    return without_axes(merge_chunks(name, repeated(function).merge, parts, axes), axes)


def _add_bias(dtype: DType, y: Tensor, b: Any) -> Any:
    return cast(add(y, b), dtype)


def finish_product(y: Array, b: Any, dtype: DType) -> Array:
    if b is not None:
        return map_broadcast("bias", partial(_add_bias, dtype), {"product": y, "b": b})
    return y if y.dtype == dtype else astype(y, dtype)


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
    spec: str,
    arrays: Sequence[Array],
    dtype: DType,
    algebra: Any,
    optimize: Any = True,
    mask: Array | None = None,
) -> Array:
    """The product in the working dtype, one pair at a time in the order that tenprim would take."""
    # An empty sum has no terms, so no other operand's infinity may reach it.
    tensors = list(map(zeros_like, arrays) if any(x.size == 0 for x in arrays) else arrays)
    steps = schedule(parse(spec, [x.shape for x in arrays], name), optimize).steps
    for step in steps:
        wanted = mask if step is steps[-1] else None
        tensors.append(_take_step(name, step, tensors, working_dtype(dtype), algebra, wanted))
    return tensors[-1]


def einsum(
    spec: Any,
    *operands: Any,
    optimize: Any = True,
    algebra: Any = None,
    mask: Any = None,
    subset: None = None,
    memory_limit: None = None,
    out: None = None,
    dtype: Any = None,
    order: str | None = "K",
    casting: str | None = None,
) -> Array:
    """Sum products over labelled axes, in any of NumPy's forms. Any axis may be chunked."""
    name = "einsum"
    refuse_options(name, subset=subset, memory_limit=memory_limit, out=out)
    refuse_options(name, order=None if order in ("K", "k") else order)
    if not isinstance(spec, str):
        spec, operands = from_interleaved((spec, *operands))
    arrays = [lazy(x, name, f"operand {place}") for place, x in enumerate(operands)]
    expression = parse(spec, [x.shape for x in arrays])
    if mask is not None:
        mask = lazy(mask, name, "mask")
        shape = tuple(expression.sizes[label] for label in expression.output)
        if mask.shape != shape:
            raise ValidationError(f"{name}: mask has shape {mask.shape}; expected {shape}")
    samples = [x if is_number(x) else sample(a) for x, a in zip(operands, arrays, strict=True)]
    options = {"optimize": optimize, "algebra": algebra, "dtype": dtype, "casting": casting}
    result = einsum_in_memory(spec, *samples, mask=sample(mask), **options).dtype.newbyteorder("=")
    arrays = [x if np.can_cast(x.dtype, result) else astype(x, result) for x in arrays]
    product = _contract(name, spec, arrays, result, algebra, plans._frozen(optimize), mask)
    return finish_product(product, None, result)


def _matmul_spec(name: str, a: Array, b: Array) -> str:
    if not (a.ndim and b.ndim and a.shape[-1] == b.shape[max(b.ndim - 2, 0)]):
        raise ValidationError(
            f"{name}: the operands have shapes {a.shape} and {b.shape}; "
            "expected (n,) or (..., m, n) with (n,) or (..., n, k)"
        )
    broadcast_shape(name, a.shape[:-2], b.shape[:-2])
    rows, columns = "i" * (a.ndim > 1), "k" * (b.ndim > 1)
    return f"...{rows}j,...j{columns}->...{rows}{columns}"


def matmul(
    x1: Any, x2: Any, /, out: None = None, *, dtype: Any = None, algebra: Any = None
) -> Array:
    """x1 @ x2, with NumPy's rules for vectors and for broadcasting batches."""
    name = "matmul"
    refuse_options(name, out=out)
    a, b = lazy(x1, name, "x1"), lazy(x2, name, "x2")
    spec = _matmul_spec(name, a, b)
    result = in_memory.matmul(sample(a), sample(b), dtype=dtype, algebra=algebra).dtype
    if dtype is not None:
        a, b = astype(a, result, copy=False), astype(b, result, copy=False)
    return finish_product(_contract(name, spec, (a, b), result, algebra), None, result)


def linear(x: Any, w: Any, b: Any = None, *, out: None = None) -> Array:
    """x @ w + b. w is [in, out], and b broadcasts to the product's shape."""
    name = "linear"
    refuse_options(name, out=out)
    x, w = lazy(x, name, "x"), lazy(w, name, "w")
    spec = _matmul_spec(name, x, w)
    bias = b = b if b is None or is_number(b) else lazy(b, name, "b")
    if isinstance(b, Array):
        bias = np.ones((), b.dtype)
    dtype = in_memory.linear(sample(x), sample(w), bias).dtype
    product = _contract(name, spec, (x, w), dtype, None)
    if isinstance(b, Array) and broadcast_shape(name, product.shape, b.shape) != product.shape:
        raise ValidationError(
            f"{name}: b has shape {b.shape}, "
            f"which does not broadcast to the product's, {product.shape}"
        )
    return finish_product(product, b, dtype)


def tensordot(a: Any, b: Any, axes: Any = 2, *, algebra: Any = None, out: None = None) -> Array:
    """Sum over the last `axes` axes of a and the first of b, or over a pair of lists of axes."""
    name = "tensordot"
    refuse_options(name, out=out)
    a, b = lazy(a, name, "a"), lazy(b, name, "b")
    dtype = plans.tensordot(sample(a), sample(b), axes, algebra=algebra).dtype
    if not isinstance(axes, Sequence) and not np.ndim(axes):
        count = integer(axes, name, "axes")
        axes = range(-count, 0), range(count)
    ours, theirs = (distinct_axes(axes[i], x.ndim, name, "axes") for i, x in enumerate((a, b)))
    if [a.shape[i] for i in ours] != [b.shape[i] for i in theirs]:
        raise ValidationError(
            f"{name}: axes {ours} of shape {a.shape} do not match axes {theirs} of {b.shape}"
        )
    # In this order of labels, the implicit output has a's free axes and then b's.
    first = [chr(0x100 + i) for i in range(a.ndim)]
    shared = {j: first[i] for i, j in zip(ours, theirs, strict=True)}
    second = [shared.get(j, chr(0x200 + j)) for j in range(b.ndim)]
    spec = f"{''.join(first)},{''.join(second)}"
    return finish_product(_contract(name, spec, (a, b), dtype, algebra), None, dtype)
