"""Backend on the CPU."""

from numpy import asarray

from tenprim._ops.contract import matmul as products
from tenprim._ops.map import functions as elementwise
from tenprim._ops.reduce import functions as reductions
from tenprim.traits import Backend, Tensor


class CpuBackend(Backend):
    """The functions of the same meaning, except that a scalar result is a 0-d array."""

    @staticmethod
    def add(a: Tensor, b: Tensor) -> Tensor:
        return asarray(elementwise.add(a, b))

    @staticmethod
    def mul(a: Tensor, b: Tensor) -> Tensor:
        return asarray(elementwise.multiply(a, b))

    @staticmethod
    def matmul(a: Tensor, b: Tensor) -> Tensor:
        return asarray(products.matmul(a, b))

    @staticmethod
    def sum_all(a: Tensor) -> Tensor:
        return asarray(reductions.sum(a))

    @staticmethod
    def mean_all(a: Tensor) -> Tensor:
        return asarray(reductions.mean(a))

    @staticmethod
    def max_all(a: Tensor) -> Tensor:
        return asarray(reductions.max(a))

    @staticmethod
    def relu(a: Tensor) -> Tensor:
        return asarray(elementwise.relu(a))

    @staticmethod
    def sigmoid(a: Tensor) -> Tensor:
        return asarray(elementwise.sigmoid(a))

    @staticmethod
    def add_relu(a: Tensor, b: Tensor) -> Tensor:
        return asarray(elementwise.add_relu(a, b))

    @staticmethod
    def linear(x: Tensor, w: Tensor, b: Tensor) -> Tensor:
        return asarray(products.linear(x, w, b))
