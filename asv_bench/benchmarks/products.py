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


class Bools(common.Call):
    param_names = ("shapes", "share")
    params = (list(SHAPES), [0.99, 0.3, 0.015])

    def setup(self, shapes: str, share: float) -> None:
        a, b = (common.random(shape, "float32") < share for shape in SHAPES[shapes])
        self.call = partial(tp.matmul, a, b)


class Algebras(common.Call):
    param_names = ("algebra", "shapes")
    params = (["MaxPlus", "MinPlus", "MaxMul"], ["small", "large"])

    def setup(self, algebra: str, shapes: str) -> None:
        a, b = (common.random(shape, "float32") for shape in SHAPES[shapes])
        self.call = partial(tp.matmul, a, b, algebra=getattr(tp.traits, algebra))


class Einsum(common.Call):
    param_names = ("spec", "side")
    params = (["ij,jk,kl->il", "abc,dca->bd", "bqhd,bkhd->bhqk", "ij,ij->j", "iij->j"], [3, 48])

    def setup(self, spec: str, side: int) -> None:
        terms = spec.split("->")[0].split(",")
        operands = [common.random((side,) * len(term), "float64") for term in terms]
        self.call = partial(tp.einsum, spec, *operands)


class Masked(common.Call):
    param_names = ("share",)
    params = ([0.01, 0.5],)

    def setup(self, share: float) -> None:
        a = common.random((512, 512), "float32")
        self.call = partial(tp.einsum, "ij,jk", a, a, mask=a < 0.01 + share)


class Tensordot(common.Call):
    param_names = ("side",)
    params = ([3, 32],)

    def setup(self, side: int) -> None:
        a = common.random((side,) * 4, "float64")
        self.call = partial(tp.tensordot, a, a, ([0, 2], [3, 1]))


class Linear(common.Call):
    param_names = ("rows", "constant")
    params = ([1, 128], [False, True])

    def setup(self, rows: int, constant: bool) -> None:
        x, w = common.random((rows, 384), "float32"), common.random((1536, 384), "float32").T
        self.call = partial(tp.linear, x, tp.constant(w) if constant else w, w[0].copy())
