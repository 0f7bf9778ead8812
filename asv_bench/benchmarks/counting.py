from functools import partial

import numpy as np

import tenprim as tp

from . import common


class Searches(common.Call):
    param_names = ("values", "keys", "dtype")
    params = ([10, 10_000, 5_000_000], [10, 500_000], ["int32", "float64"])

    def setup(self, values: int, keys: int, dtype: str) -> None:
        wanted = np.random.default_rng(0).integers(0, values, keys).astype(dtype)
        self.call = partial(tp.searchsorted, np.arange(values, dtype=dtype), wanted)


class Bins(common.Call):
    param_names = ("bins", "values", "weighted")
    params = ([4, 4096, 1_000_000], [100, 2_000_000], [False, True])

    def setup(self, bins: int, values: int, weighted: bool) -> None:
        x = np.random.default_rng(0).integers(0, bins, values)
        self.call = partial(tp.bincount, x, common.random(x.shape, "float64") if weighted else None)
