from functools import partial

import numpy as np

import tenprim as tp

from . import common

MOVES = {
    "take rows": lambda x, i, _: tp.take(x, i[:, 0], axis=0),
    "take columns": lambda x, i, _: tp.take(x, i[0], axis=1),
    "take_along_axis": lambda x, i, _: tp.take_along_axis(x, i, axis=1),
    "masked_select": lambda x, _, mask: tp.masked_select(x, mask),
    "scatter rows": lambda x, i, _: tp.scatter(x.shape, i[:, 0], x, mode="max"),
    "scatter elements": lambda x, i, _: tp.scatter(x.shape[1:], i, x, mode="add"),
    "put_along_axis": lambda x, i, _: tp.put_along_axis(x, i, 1.0, 1),
    "concatenate": lambda x, *_: tp.concatenate([x, x], axis=1),
    "stack": lambda x, *_: tp.stack([x, x, x], axis=-1),
    "tile": lambda x, *_: tp.tile(x, (2, 2)),
    "repeat": lambda x, *_: tp.repeat(x, 2, axis=1),
    "roll": lambda x, *_: tp.roll(x, 3, axis=1),
    "pad": lambda x, *_: tp.pad(x, 2, mode="reflect"),
}


class Moves(common.Call):
    param_names = ("name", "size")
    params = (list(MOVES), list(common.SIZES))

    def setup(self, name: str, size: str) -> None:
        x = common.random(common.SIZES[size], "float32")
        indices = np.random.default_rng(0).integers(0, min(x.shape), x.shape)
        self.call = partial(MOVES[name], x, indices, x > 0.5)


FEW = np.arange(32) * 31
FEW_MOVES = {
    "add rows": lambda x: tp.scatter_into(x, FEW, 1, mode="add"),
    "add to one row": lambda x: tp.scatter_into(x, FEW * 0, 1, mode="add"),
    "replace elements": lambda x: tp.put_along_axis(x, FEW[:, None], 1, 0),
    "flat max": lambda x: tp.put_along_axis(x.T, FEW, 1, None, mode="max"),
    "flat take": lambda x: tp.take(x.T, FEW),
    "masked columns": lambda x: tp.masked_select(x.T[:, :1000], np.arange(1000) == 7),
}


class FewMoves(common.Call):
    """The time must not grow with the rows, nor the memory beyond the array's own."""

    param_names = ("name", "dtype", "rows")
    params = (list(FEW_MOVES), ["float32", "float16", ">f4"], [1000, 200_000])

    def setup(self, name: str, dtype: str, rows: int) -> None:
        self.call = partial(FEW_MOVES[name], np.ones((rows, 64), dtype))


class UnevenRepeat(common.Call):
    param_names = ("shape", "axis", "order")
    params = ([(10, 10), (2000, 1000), (700_000, 3)], [0, 1, None], ["C", "F"])

    def setup(self, shape: tuple[int, int], axis: int | None, order: str) -> None:
        x = np.asarray(common.random(shape, "uint8"), order=order)
        counts = common.random((x.size if axis is None else shape[axis],), "int64")
        self.call = partial(tp.repeat, x, counts, axis)


class ShortJoins(common.Call):
    param_names = ("parts", "shape")
    params = ([2, 1000], [(16,), (4, 4)])

    def setup(self, parts: int, shape: tuple[int, ...]) -> None:
        self.call = partial(tp.concatenate, [np.ones(shape) for _ in range(parts)])
