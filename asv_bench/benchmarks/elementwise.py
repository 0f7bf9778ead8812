from functools import partial

import numpy as np

import tenprim as tp
from tenprim._kernels.table import OPERATIONS

from . import common


class Table(common.Call):
    """Every row of the table that has a function of its name."""

    param_names = ("name", "dtype", "size")
    params = (
        [name for name in OPERATIONS if hasattr(tp, name)],
        ["bool", "int32", "float32", "float64", "complex128"],
        list(common.SIZES),
    )

    def setup(self, name: str, dtype: str, size: str) -> None:
        row = OPERATIONS[name]
        if dtype not in row.dtypes:
            raise NotImplementedError
        inputs = [common.random(common.SIZES[size], own) for own in row.input_dtypes(dtype)]
        self.call = partial(getattr(tp, name), *inputs)


class Layouts(common.Call):
    param_names = ("second", "size")
    params = (["number", "row", "column", "transposed", "strided", "float64"], list(common.SIZES))

    def setup(self, second: str, size: str) -> None:
        x = common.random(common.SIZES[size], "float32")
        seconds = {
            "number": lambda: 2.5,
            "row": lambda: x[0],
            "column": lambda: x[:, :1],
            "transposed": lambda: x.copy("F"),
            "strided": lambda: np.repeat(x, 3, axis=1)[:, ::3],
            "float64": lambda: x.astype(np.float64),
        }
        self.call = partial(tp.add, x, seconds[second]())


class Copies(common.Call):
    param_names = ("dtype", "size")
    params = (["uint8", "float16", "float32", "complex128"], list(common.SIZES))

    def setup(self, dtype: str, size: str) -> None:
        self.x = common.random(common.SIZES[size], dtype)
        self.call = partial(tp.ascontiguousarray, self.x.T)

    def time_cast(self, *params: object) -> None:
        tp.astype(self.x, np.float64)
