from functools import partial

import tenprim as tp

from . import common

CONVOLUTIONS = {
    "small": ((1, 2, 8, 8), (2, 2, 3, 3), {}),
    "3x3": ((1, 64, 56, 56), (64, 64, 3, 3), {"padding": 1}),
    "stem": ((1, 3, 224, 224), (64, 3, 7, 7), {"stride": 2, "padding": 3}),
    "depthwise": ((1, 96, 56, 56), (96, 1, 3, 3), {"padding": 1, "groups": 96}),
    "signal": ((1, 1, 200_000), (1, 1, 255), {}),
    "volume": ((1, 16, 24, 24, 24), (16, 16, 3, 3, 3), {"padding": 1}),
}


def image(shape: tuple[int, ...], channels: str) -> object:
    if channels == "first":
        return common.random(shape, "float32")
    x = common.random((shape[0], *shape[2:], shape[1]), "float32")
    return x.transpose(0, -1, *range(1, x.ndim - 1))


class Convolution(common.Call):
    param_names = ("case", "channels", "weights")
    params = (list(CONVOLUTIONS), ["first", "last"], ["plain", "constant"])

    def setup(self, case: str, channels: str, weights: str) -> None:
        shape, window, options = CONVOLUTIONS[case]
        w = common.random(window, "float32")
        w = tp.constant(w) if weights == "constant" else w
        convolve = getattr(tp, f"conv{len(shape) - 2}d")
        self.call = partial(convolve, image(shape, channels), w, **options)


class Pooling(common.Call):
    param_names = ("name", "side", "channels")
    params = (["max_pool2d", "avg_pool2d"], [4, 112], ["first", "last"])

    def setup(self, name: str, side: int, channels: str) -> None:
        self.call = partial(getattr(tp, name), image((2, 64, side, side), channels), 3, stride=2)
