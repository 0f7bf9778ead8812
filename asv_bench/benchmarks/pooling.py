from functools import partial

import tenprim as tp

from . import common
from .windows import image

# A shape, a window and a stride.
CASES = {
    "7x7": ((8, 64, 56, 56), 7, 1),
    "101x101": ((1, 3, 1000, 1000), 101, 1),
    "101x101 by 10": ((1, 3, 1000, 1000), 101, 10),
    "10,001": ((1, 2, 1_000_000), 10_001, 1),
    "31x31x31": ((1, 2, 100, 100, 100), 31, 1),
}


class OverlappingWindows(common.Call):
    param_names = ("kind", "case", "channels")
    params = (["max", "avg"], list(CASES), ["first", "last"])

    def setup(self, kind: str, case: str, channels: str) -> None:
        shape, window, stride = CASES[case]
        pool = getattr(tp, f"{kind}_pool{len(shape) - 2}d")
        self.call = partial(
            pool, image(shape, channels), window, stride=stride, padding=window // 2
        )
