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
