"""Living beside other thread pools, and starting up."""

import multiprocessing
import time

import numpy as np

import tenprim as tp

from . import common

ROUNDS = 200


def alternate(library: str) -> float:
    """Seconds for rounds of NumPy's threaded matmul, each followed by a large addition."""
    add = {"numpy": np.add, "tenprim": tp.add}[library]
    a, x = common.random((256, 256), "float64"), common.random((1_000_000,), "float32")
    start = time.perf_counter()
    for _ in range(ROUNDS):
        a @ a
        add(x, x)
    return time.perf_counter() - start


def repeat_add(size: int) -> float:
    x = common.random((size,), "float32")
    start = time.perf_counter()
    for _ in range(50 * ROUNDS):
        tp.add(x, x)
    return time.perf_counter() - start


class Spinning:
    unit = "ratio"

    def track_beside_numpys_blas(self) -> float:
        """Against the same loop in NumPy alone."""
        return min(map(alternate, ["tenprim"] * 5)) / min(map(alternate, ["numpy"] * 5))


class SharedCores:
    unit = "ratio"
    param_names = ("size",)
    params = ([100_000, 1_000_000],)

    def track_two_processes(self, size: int) -> float:
        """Against running one after the other."""
        with multiprocessing.get_context("spawn").Pool(2) as pool:
            together = max(pool.map(repeat_add, [size] * 2))
        return together / (2 * repeat_add(size))


def timeraw_import() -> tuple[str, str]:
    return "import tenprim", "import numpy"
