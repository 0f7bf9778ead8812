import timeit
from functools import partial

import tenprim as tp

from . import common


class Linalg(common.Call):
    param_names = ("name", "count and size", "dtype")
    params = (
        ["det", "slogdet", "inv", "solve"],
        [(1, 3), (100_000, 3), (4000, 16), (200, 64), (20, 160), (1, 600)],
        ["float32", "float64", "complex128"],
    )

    def setup(self, name: str, batch: tuple[int, int], dtype: str) -> None:
        count, n = batch
        a = common.random((count, n, n), dtype)
        a[:, range(n), range(n)] += n
        self.call = partial(getattr(tp.linalg, name), *([a, a[0, 0]] if name == "solve" else [a]))


class Decompositions(common.Call):
    param_names = ("name", "shape", "dtype")
    params = (
        [
            "cholesky",
            "qr",
            "eigh",
            "eigvalsh",
            "svd",
            "svdvals",
            "pinv",
            "lstsq",
            "solve_triangular",
        ],
        [(1, 3), (100_000, 3), (2000, 16), (60, 64), (1, 400)],
        ["float32", "complex128"],
    )

    def setup(self, name: str, batch: tuple[int, int], dtype: str) -> None:
        count, n = batch
        a = common.random((count, n, n), dtype)
        a[:, range(n), range(n)] += 4 * n
        operands = [a, a[0, 0]] if name in ("lstsq", "solve_triangular") else [a]
        self.call = partial(getattr(tp.linalg, name), *operands)


class Tall(common.Call):
    param_names = ("name", "shape")
    params = (["qr", "svdvals", "norm"], [(1_000_000, 3), (50_000, 32)])

    def setup(self, name: str, shape: tuple[int, int]) -> None:
        self.call = partial(getattr(tp.linalg, name), common.random(shape, "float64"))


class Alternation:
    """A loop of an SVD and a product, over the sum of the two alone. Spinning threads raise it."""

    unit = "ratio"

    def track_svd_and_einsum(self) -> float:
        a = common.random((384, 384), "float64")
        svd, product = partial(tp.linalg.svd, a), partial(tp.einsum, "ij,jk,kl,lm", a, a, a, a)
        calls = product, svd, lambda: (svd(), product())
        alone, other, both = (min(timeit.repeat(call, number=5, repeat=3)) for call in calls)
        return both / (alone + other)
