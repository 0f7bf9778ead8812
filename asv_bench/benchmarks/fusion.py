from functools import partial

import numpy as np

import tenprim as tp

from . import common

FUNCTIONS = {
    "polynomial": lambda x, y: ((0.25 * x + 0.75) * x - 1.5) * y - 2,
    "choice": lambda x, y: np.where(x > y, x * x - y, np.tanh(y) + 1),
    "reduction": lambda x, y: np.sum(np.log(x) - (x / y) ** 2, axis=1),
    "pairs": lambda x, y: np.argmin(abs(x[:, :1] - y[:, 0]), axis=1),
    "epilogue": lambda x, y: tp.gelu(x @ y[:64].T + 1),
}


class Fused(common.Call):
    param_names = ("name", "size")
    params = (list(FUNCTIONS), list(common.SIZES))

    def setup(self, name: str, size: str) -> None:
        x = common.random(common.SIZES[size], "float32")
        self.call = partial(tp.fuse(FUNCTIONS[name]), x, x[::-1].copy())
        self.call()


class Planning:
    param_names = ("operations",)
    params = ([20, 2000],)

    def time_first_call(self, operations: int) -> None:
        def chain(x: np.ndarray) -> np.ndarray:
            for i in range(operations // 2):
                x = np.sin(x) + i
            return x

        tp.fuse(chain)(np.ones(10))


class BinaryOperators(common.Call):
    param_names = ("name", "size")
    params = (["Add", "Div", "Scale", "Less"], list(common.SIZES))

    def setup(self, name: str, size: str) -> None:
        x = common.random(common.SIZES[size], "float32")
        self.call = partial(getattr(tp.graph, name)().eval, x, x)
