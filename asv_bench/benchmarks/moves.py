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
