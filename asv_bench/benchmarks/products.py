from functools import partial

import tenprim as tp

from . import common

SHAPES = {
    "small": ((4, 4), (4, 4)),
    "large": ((768, 768), (768, 768)),
    "matrix by vector": ((2000, 2000), (2000,)),
    "vector by matrix": ((2000,), (2000, 2000)),
    "thin": ((200_000, 8), (8, 8)),
    "tiny batch": ((100_000, 3, 3), (100_000, 3, 3)),
}


class Matmul(common.Call):
    param_names = ("shapes", "dtype")
    params = (list(SHAPES), ["int32", "float32", "float64", "complex128"])

    def setup(self, shapes: str, dtype: str) -> None:
        self.call = partial(tp.matmul, *(common.random(shape, dtype) for shape in SHAPES[shapes]))


class Linear(common.Call):
    param_names = ("rows", "constant")
    params = ([1, 128], [False, True])

    def setup(self, rows: int, constant: bool) -> None:
        x, w = common.random((rows, 384), "float32"), common.random((1536, 384), "float32").T
        self.call = partial(tp.linear, x, tp.constant(w) if constant else w, w[0].copy())
