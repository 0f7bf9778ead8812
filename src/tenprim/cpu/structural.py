"""TensorStructural on the CPU."""

from collections.abc import Sequence

import numpy as np

from tenprim._ops.copies import copy_as, copy_into
from tenprim._ops.layout import triangles, views
from tenprim._ops.map.forms import astype
from tenprim._ops.strict import separate_output
from tenprim._runtime.arrays import as_array, dtype_code
from tenprim.errors import ArgumentTypeError
from tenprim.traits import Tensor, TensorStructural
from tenprim.traits.tensor import DTypeLike


class CpuStructural(TensorStructural):
    def transpose(self, x: Tensor, perm: Sequence[int]) -> Tensor:
        return views.transpose(x, perm)

    def reshape(self, x: Tensor, shape: Sequence[int]) -> Tensor:
        return views.reshape(x, shape)

    def broadcast_in_dim(self, x: Tensor, shape: Sequence[int], dims: Sequence[int]) -> Tensor:
        return views.broadcast_in_dim(x, shape, dims)

    def cast(self, x: Tensor, dtype: DTypeLike) -> Tensor:
        return np.asarray(astype(as_array(x, "cast", "x"), dtype))

    def convert(self, x: Tensor, dtype: DTypeLike) -> Tensor:
        x = as_array(x, "convert", "x")
        dtype_code(dtype, "convert")
        if not np.can_cast(x.dtype, dtype):
            raise ArgumentTypeError(
                f"convert: {x.dtype} to {np.dtype(dtype)} may lose values; use cast for that"
            )
        return self.cast(x, dtype)

    def extract_diagonal(self, x: Tensor, axis_a: int, axis_b: int) -> Tensor:
        return views.extract_diagonal(x, axis_a, axis_b)

    def embed_diagonal(self, x: Tensor, axis_a: int, axis_b: int) -> Tensor:
        return triangles.embed_diagonal(x, axis_a, axis_b)

    def tril(self, x: Tensor, k: int) -> Tensor:
        return triangles.tril(x, k)

    def triu(self, x: Tensor, k: int) -> Tensor:
        return triangles.triu(x, k)

    def to_contiguous_read(self, x: Tensor) -> Tensor:
        name = "to_contiguous_read"
        x = as_array(x, name, "x")
        return copy_as(x, dtype_code(x.dtype, name), False, name)

    def copy_read_into(self, x: Tensor, out: Tensor) -> None:
        x = as_array(x, "copy_read_into", "x")
        copy_into(separate_output("copy_read_into", out, x.shape, [x]), x)
