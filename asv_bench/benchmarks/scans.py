from functools import partial

import tenprim as tp

from . import common

SHAPES = common.SIZES | {"narrow": (500_000, 4)}


class Scans(common.Call):
    param_names = ("name", "axis", "size", "dtype")
    params = (["cumsum", "cumprod"], [None, 0, 1], list(SHAPES), ["int32", "float32", "float64"])

    def setup(self, name: str, axis: int | None, size: str, dtype: str) -> None:
        x = common.random(SHAPES[size], dtype)
        x[...] = 1  # so that products do not become subnormal
        self.call = partial(getattr(tp, name), x, axis)
