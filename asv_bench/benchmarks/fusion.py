from functools import partial

import numpy as np

import tenprim as tp

from . import common

FUNCTIONS = {
    "polynomial": lambda x, y: ((0.25 * x + 0.75) * x - 1.5) * y - 2,
    "choice": lambda x, y: np.where(x > y, x * x - y, np.tanh(y) + 1),
    "reduction": lambda x, y: np.sum(np.log(x) - (x / y) ** 2, axis=1),
    "pairs": lambda x, y: np.argmin(abs(x[:, :1] - y[:, 0]), axis=1),
    "moments": lambda x, y: [np.sum(np.exp(x - y) * z, axis=1) for z in (1, x, y)],
    "centres": lambda x, y: np.sum((x[:, None, :8] - y[:24, :8]) ** 2, axis=2),
    "rolled": lambda x, y: np.roll(x, 1, 0) + np.roll(x, -1, 1) - 2 * y,
    "epilogue": lambda x, y: tp.gelu(x @ y[:64].T + 1),
}


class Fused(common.Call):
    param_names = ("name", "size")
    params = (list(FUNCTIONS), list(common.SIZES))

    def setup(self, name: str, size: str) -> None:
        x = common.random(common.SIZES[size], "float32")
        self.call = partial(tp.fuse(FUNCTIONS[name]), x, x[::-1].copy())
        self.call()


def stencil(u: np.ndarray) -> None:
    u[1:-1, 1:-1] = 0.25 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2])


def masked(u: np.ndarray) -> None:
    high = u > 0.5
    u[high] = np.sqrt(u[high])


def rows(u: np.ndarray) -> None:
    for k in range(len(u) - 1):
        u[k, k:] = 0.5 * u[k, k:] + 0.5 * u[k + 1, k:]


class Programs(common.Call):
    param_names = ("name", "size")
    params = (["stencil", "masked", "rows"], list(common.SIZES))

    def setup(self, name: str, size: str) -> None:
        self.call = partial(tp.fuse(globals()[name]), common.random(common.SIZES[size], "float64"))
        self.call()


class Planning:
    def timeraw_first_call(self) -> tuple[str, str]:
        """Plans are shared, so only a fresh process has none."""
        setup = "import numpy as np, tenprim as tp; x = np.ones(20_000)"
        return "f(x)", f"{setup}; f = tp.fuse(lambda x: sum(np.sin(x + i) for i in range(7)))"


class BinaryOperators(common.Call):
    param_names = ("name", "size")
    params = (["Add", "Div", "Scale", "Less"], list(common.SIZES))

    def setup(self, name: str, size: str) -> None:
        x = common.random(common.SIZES[size], "float32")
        self.call = partial(getattr(tp.graph, name)().eval, x, x)
