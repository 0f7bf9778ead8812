"""TenrsoExecutor on the CPU."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy import asarray

from tenprim._ops.einsum.function import einsum
from tenprim._ops.factor import functions as linalg
from tenprim._ops.index import gather, masks, scatter
from tenprim._ops.layout import joining, repeating, views
from tenprim._ops.layout.padding import pad
from tenprim._ops.map import forms
from tenprim._ops.map import functions as elementwise
from tenprim._ops.reduce import functions as reductions
from tenprim._ops.reduce import norms
from tenprim._ops.window import convolution, pooling
from tenprim._runtime.arguments import distinct_axes, instance, integer, integers
from tenprim._runtime.arrays import as_array, axis_index
from tenprim.errors import ArgumentTypeError, DivisionByZeroError, IndexRangeError, ValidationError
from tenprim.traits import (
    BinaryOp,
    ElemOp,
    ExecHints,
    ReduceOp,
    ScatterMode,
    TenrsoExecutor,
    Tensor,
)

FUNCTIONS: dict[str, Any] = vars(elementwise) | {
    "pow": forms.pow,
    "gelu": partial(forms.gelu, approximate="tanh"),
}


def _positive(mask: Tensor) -> Any:
    is_bool = type(mask) is np.ndarray and mask.dtype.kind == "b"
    return mask if is_bool else elementwise.greater(mask, False)


def _require_one_shape(method: str, **arrays: Tensor) -> None:
    first = None
    for name, x in arrays.items():
        shape = as_array(x, method, name).shape
        if first not in (None, shape):
            shapes = {name: as_array(x, method, name).shape for name, x in arrays.items()}
            raise ValidationError(f"{method}: the shapes are {shapes}; expected one shape")
        first = shape


def _whole(method: str, value: Tensor, allow_negative: bool) -> Any:
    indices = as_array(value, method, "indices")
    if indices.dtype.kind == "f":
        if not reductions.all(elementwise.equal(elementwise.trunc(indices), indices)):
            raise ValidationError(
                f"{method}: indices holds a fraction or NaN; expected whole numbers"
            )
        indices = forms.astype(indices, np.int64)
    if not allow_negative and indices.size and (least := reductions.min(indices)) < 0:
        raise IndexRangeError(f"{method}: indices holds {least}; expected none negative")
    return indices


def _pairs(method: str, padding: Sequence[int], rank: int) -> int | list[tuple[int, ...]]:
    flat = integers(padding, method, "padding")
    if len(flat) != 2 * rank:
        raise ValidationError(f"{method}: padding is {padding}; expected {2 * rank} integers")
    return [flat[i : i + 2] for i in range(0, len(flat), 2)] if any(flat) else 0


class CpuExecutor(TenrsoExecutor):
    """Every method works at any rank and in any dtype that its function does."""

    def einsum(self, spec: str, inputs: Sequence[Tensor], hints: ExecHints | None = None) -> Tensor:
        if not isinstance(inputs, list | tuple):
            raise ArgumentTypeError(f"einsum: inputs is a {type(inputs).__name__}; expected a list")
        if hints is None:
            return asarray(einsum(spec, *inputs))
        instance("einsum", "hints", hints, ExecHints)
        mask = None if hints.mask is None else _positive(hints.mask)
        optimize = True if hints.path is None else hints.path
        return asarray(
            einsum(
                spec,
                *inputs,
                optimize=optimize,
                mask=mask,
                subset=hints.subset,
                memory_limit=hints.memory_limit,
            )
        )

    def elem_op(self, op: ElemOp, x: Tensor) -> Tensor:
        return asarray(FUNCTIONS[instance("elem_op", "op", op, ElemOp).value](x))

    def binary_op(self, op: BinaryOp, x: Tensor, y: Tensor) -> Tensor:
        return asarray(FUNCTIONS[instance("binary_op", "op", op, BinaryOp).value](x, y))

    def reduce(self, op: ReduceOp, x: Tensor, axes: Sequence[int]) -> Tensor:
        name = instance("reduce", "op", op, ReduceOp).value
        chosen = integers(axes, "reduce", "axes")
        single = op in (ReduceOp.ARGMAX, ReduceOp.ARGMIN)
        if not chosen or (single and len(chosen) > 1):
            expected = "one axis" if single else "at least one axis"
            raise ValidationError(f"reduce: axes is {axes}; {op.name} expects {expected}")
        return asarray(getattr(reductions, name)(x, chosen[0] if single else chosen))

    def clip(self, x: Tensor, min_val: float, max_val: float) -> Tensor:
        return asarray(forms.clip(x, min_val, max_val))

    def softmax(self, x: Tensor, axis: int) -> Tensor:
        return asarray(norms.softmax(x, axis))

    def log_softmax(self, x: Tensor, axis: int) -> Tensor:
        return asarray(norms.log_softmax(x, axis))

    def transpose(self, x: Tensor, axes: Sequence[int]) -> Tensor:
        return views.transpose(x, axes)

    def reshape(self, x: Tensor, new_shape: Sequence[int]) -> Tensor:
        return views.reshape(x, new_shape)

    def concatenate(self, tensors: Sequence[Tensor], axis: int) -> Tensor:
        return asarray(joining.concatenate(tensors, axis))

    def split(self, x: Tensor, num_splits: int, axis: int) -> list[Tensor]:
        return views.split(x, integer(num_splits, "split", "num_splits"), axis)

    def layer_norm(self, x: Tensor, eps: float) -> Tensor:
        return asarray(norms.layer_norm(x, eps=eps))

    def batch_norm(self, x: Tensor, eps: float) -> Tensor:
        return asarray(norms.layer_norm(x, axis=0, eps=eps))

    def where_op(self, condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
        _require_one_shape("where_op", condition=condition, x=x, y=y)
        return asarray(elementwise.where(_positive(condition), x, y))

    def masked_select(self, x: Tensor, mask: Tensor) -> Tensor:
        _require_one_shape("masked_select", x=x, mask=mask)
        return masks.masked_select(x, _positive(mask))

    def modulo(self, x: Tensor, divisor: float) -> Tensor:
        if not (divisor if type(divisor) is int else reductions.all(divisor)):
            raise DivisionByZeroError("modulo: divisor is zero")
        return asarray(elementwise.remainder(x, divisor))

    def remainder(self, x: Tensor, divisor: float) -> Tensor:
        return self.modulo(x, divisor)

    def max_pool_1d(self, x: Tensor, kernel_size: int, stride: int) -> Tensor:
        return asarray(pooling.max_pool1d(x, kernel_size, stride=stride))

    def avg_pool_1d(self, x: Tensor, kernel_size: int, stride: int) -> Tensor:
        return asarray(pooling.avg_pool1d(x, kernel_size, stride=stride))

    def max_pool_2d(
        self, x: Tensor, kernel_size: tuple[int, int], stride: tuple[int, int]
    ) -> Tensor:
        return asarray(pooling.max_pool2d(x, kernel_size, stride=stride))

    def avg_pool_2d(
        self, x: Tensor, kernel_size: tuple[int, int], stride: tuple[int, int]
    ) -> Tensor:
        return asarray(pooling.avg_pool2d(x, kernel_size, stride=stride))

    def conv1d(
        self,
        x: Tensor,
        kernel: Tensor,
        bias: Tensor | None = None,
        stride: int = 1,
        padding: Sequence[int] = (0, 0),
    ) -> Tensor:
        pairs = _pairs("conv1d", padding, 1)
        return asarray(convolution.conv1d(x, kernel, bias, stride=stride, padding=pairs))

    def conv2d(
        self,
        x: Tensor,
        kernel: Tensor,
        bias: Tensor | None = None,
        stride: Sequence[int] = (1, 1),
        padding: Sequence[int] = (0,) * 4,
    ) -> Tensor:
        pairs = _pairs("conv2d", padding, 2)
        return asarray(convolution.conv2d(x, kernel, bias, stride=stride, padding=pairs))

    def conv3d(
        self,
        x: Tensor,
        kernel: Tensor,
        bias: Tensor | None = None,
        stride: Sequence[int] = (1, 1, 1),
        padding: Sequence[int] = (0,) * 6,
    ) -> Tensor:
        pairs = _pairs("conv3d", padding, 3)
        return asarray(convolution.conv3d(x, kernel, bias, stride=stride, padding=pairs))

    def gather(self, x: Tensor, axis: int, indices: Tensor) -> Tensor:
        return self.advanced_gather(x, axis, indices, False)

    def scatter(self, shape: Sequence[int], axis: int, indices: Tensor, values: Tensor) -> Tensor:
        return scatter.scatter(shape, _whole("scatter", indices, False), values, axis=axis)

    def determinant(self, x: Tensor) -> Tensor:
        return asarray(linalg.det(x))

    def matrix_inverse(self, x: Tensor) -> Tensor:
        return linalg.inv(x)

    def solve(self, a: Tensor, b: Tensor) -> Tensor:
        a, b = as_array(a, "solve", "a"), as_array(b, "solve", "b")
        if b.ndim == a.ndim - 1:
            result = linalg.solve(a, b[..., None])[..., 0]
        else:
            result = linalg.solve(a, b)
        if result.shape != b.shape:
            raise ValidationError(
                f"solve: a has shape {a.shape}, whose batch b of shape {b.shape} lacks"
            )
        return result

    def advanced_gather(
        self, x: Tensor, axis: int, indices: Tensor, allow_negative: bool
    ) -> Tensor:
        return asarray(gather.take(x, _whole("gather", indices, allow_negative), axis))

    def advanced_scatter(
        self, shape: Sequence[int], axis: int, indices: Tensor, values: Tensor, mode: ScatterMode
    ) -> Tensor:
        how: Any = instance("scatter", "mode", mode, ScatterMode).value
        return scatter.scatter(
            shape, _whole("scatter", indices, False), values, axis=axis, mode=how
        )

    def fancy_index_mask(self, x: Tensor, mask: Tensor) -> Tensor:
        return self.masked_select(x, mask)

    def tile(self, x: Tensor, reps: Sequence[int]) -> Tensor:
        return asarray(repeating.tile(x, reps))

    def pad(self, x: Tensor, pad_width: Sequence[tuple[int, int]], constant_value: float) -> Tensor:
        return asarray(pad(x, pad_width, constant_values=constant_value))

    def flip(self, x: Tensor, axes: Sequence[int]) -> Tensor:
        return asarray(views.flip(x, axes))

    def squeeze(self, x: Tensor, axes: Sequence[int] | None = None) -> Tensor:
        x = as_array(x, "squeeze", "x")
        chosen = None if axes is None else distinct_axes(axes, x.ndim, "squeeze", "axes")
        if any(x.shape[axis] != 1 for axis in chosen or ()):
            raise ValidationError(f"squeeze: x has shape {x.shape}; expected 1 along axes {axes}")
        return x.squeeze(chosen)

    def unsqueeze(self, x: Tensor, axis: int) -> Tensor:
        x = as_array(x, "unsqueeze", "x")
        axis = axis_index(axis, x.ndim + 1, "unsqueeze")
        return views.reshape(x, (*x.shape[:axis], 1, *x.shape[axis:]))

    def stack(self, tensors: Sequence[Tensor], axis: int) -> Tensor:
        return asarray(joining.stack(tensors, axis))

    def repeat(self, x: Tensor, repeats: int, axis: int) -> Tensor:
        return asarray(repeating.repeat(x, repeats, axis))

    def roll(self, x: Tensor, shift: int, axis: int) -> Tensor:
        return asarray(repeating.roll(x, shift, axis))

    def argmax(self, x: Tensor, axis: int) -> Tensor:
        return asarray(reductions.argmax(x, axis))

    def argmin(self, x: Tensor, axis: int) -> Tensor:
        return asarray(reductions.argmin(x, axis))
