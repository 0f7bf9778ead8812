from functools import partial

import tenprim as tp

from . import common

SHAPES = common.SIZES | {"narrow": (500_000, 4)}


class Reductions(common.Call):
    param_names = ("name", "axis", "size")
    params = (
        "sum prod mean max min all any var std argmax argmin logsumexp".split(),  # noqa: SIM905
        [None, 0, 1],
        list(SHAPES),
    )

    def setup(self, name: str, axis: int | None, size: str) -> None:
        self.call = partial(getattr(tp, name), common.random(SHAPES[size], "float32"), axis=axis)


class SkippingNan(Reductions):
    params = (
        ["nansum", "nanmean", "nanvar", "nanstd", "nanmax", "nanmin", "nanargmax", "nanargmin"],
        [None, 0, 1],
        list(SHAPES),
    )

    def setup(self, name: str, axis: int | None, size: str) -> None:
        x = common.random(SHAPES[size], "float32").copy()
        x.flat[::7] = float("nan")
        self.call = partial(getattr(tp, name), x, axis=axis)


class Where(Reductions):
    params = (["sum", "mean", "var", "any"], [None, 0, 1], list(SHAPES))

    def setup(self, name: str, axis: int | None, size: str) -> None:
        x = common.random(SHAPES[size], "float32")
        self.call = partial(getattr(tp, name), x, axis=axis, where=x > x.mean())


class Norms(Reductions):
    params = (
        ["softmax", "log_softmax", "layer_norm", "rms_norm", "batch_norm"],
        [0, 1],
        list(SHAPES),
    )
