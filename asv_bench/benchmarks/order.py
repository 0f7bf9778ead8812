from functools import partial

import numpy as np

import tenprim as tp

from . import common

CALLS = {
    "sort": tp.sort,
    "argsort": tp.argsort,
    "top_k": lambda x, axis: tp.top_k(x, 5, axis=axis),
    "median": tp.median,
    "quantile": partial(tp.quantile, q=[0.05, 0.5, 0.95]),
}
# A shape, and the axis of its lines.
LINES = {
    "small": ((10, 10), 1),
    "short rows": ((100_000, 9), 1),
    "rows": ((1000, 1000), 1),
    "columns": ((31, 50_000), 0),
    "long rows": ((64, 20_000), 1),
    "one line": ((1_000_000,), 0),
}
PATTERNS = {
    "sorted": np.sort,
    "reversed": lambda x: -np.sort(-x),
    "constant": np.ones_like,
    "few values": lambda x: np.round(4 * x),
}


class Order(common.Call):
    param_names = ("name", "lines", "dtype")
    params = (list(CALLS), list(LINES), ["float32", "float64"])

    def setup(self, name: str, lines: str, dtype: str) -> None:
        shape, axis = LINES[lines]
        self.call = partial(CALLS[name], common.random(shape, dtype), axis=axis)


class Patterns(common.Call):
    param_names = ("name", "pattern", "length")
    params = (list(CALLS), list(PATTERNS), [100_000, 1_000_000])

    def setup(self, name: str, pattern: str, length: int) -> None:
        x = PATTERNS[pattern](common.random((length,), "float64"))
        self.call = partial(CALLS[name], x, axis=0)
