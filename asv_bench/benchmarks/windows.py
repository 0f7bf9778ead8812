from functools import partial

import numpy as np

import tenprim as tp

from . import common

CONVOLUTIONS = {
    "small": ((1, 2, 8, 8), (2, 2, 3, 3), {}),
    "3x3": ((1, 64, 56, 56), (64, 64, 3, 3), {"padding": 1}),
    "stem": ((1, 3, 224, 224), (64, 3, 7, 7), {"stride": 2, "padding": 3}),
    "depthwise": ((1, 96, 56, 56), (96, 1, 3, 3), {"padding": 1, "groups": 96}),
    "short rows": ((1, 1536, 16), (1536, 1, 4), {"padding": 3, "groups": 1536}),
    "31x31": ((1, 64, 56, 56), (64, 1, 31, 31), {"padding": 15, "groups": 64}),
    "31x31 small": ((1, 256, 14, 14), (256, 1, 31, 31), {"padding": 15, "groups": 256}),
    "dilated": ((1, 64, 56, 56), (64, 64, 3, 3), {"padding": 4, "dilation": 4}),
    "far taps": ((1, 16, 8, 8), (16, 16, 3, 3), {"padding": 2000, "dilation": 2000}),
    "far depthwise": (
        (1, 16, 8, 8),
        (16, 1, 3, 3),
        {"padding": 2000, "dilation": 2000, "groups": 16},
    ),
    "far windows": ((1, 16, 8, 8), (16, 16, 3, 3), {"padding": 2000, "stride": 2000}),
    "signal": ((1, 1, 200_000), (1, 1, 255), {}),
    "volume": ((1, 16, 24, 24, 24), (16, 16, 3, 3, 3), {"padding": 1}),
}


def image(shape: tuple[int, ...], channels: str) -> object:
    if channels == "first":
        return common.random(shape, "float32")
    x = common.random((shape[0], *shape[2:], shape[1]), "float32")
    return x.transpose(0, -1, *range(1, x.ndim - 1))


def trained(shape: tuple[int, ...]) -> np.ndarray:
    """Weights of mixed sign, with no zero."""
    return np.random.default_rng(0).normal(0, 0.02, shape).astype(np.float32)


class Convolution(common.Call):
    param_names = ("case", "channels", "weights")
    params = (list(CONVOLUTIONS), ["first", "last"], ["plain", "constant"])

    def setup(self, case: str, channels: str, weights: str) -> None:
        shape, window, options = CONVOLUTIONS[case]
        w = trained(window)
        w = tp.constant(w) if weights == "constant" else w
        convolve = getattr(tp, f"conv{len(shape) - 2}d")
        self.call = partial(convolve, image(shape, channels), w, **options)


class DirectSums(common.Call):
    """What Winograd's method leaves to them."""

    param_names = ("cause",)
    params = (["none", "one zero weight", "positive weights", "one NaN", "all NaN"],)

    def setup(self, cause: str) -> None:
        x, w = common.random((1, 256, 28, 28), "float32"), trained((256, 256, 3, 3))
        x.flat[: {"one NaN": 1, "all NaN": x.size}.get(cause, 0)] = np.nan
        w.flat[: int(cause == "one zero weight")] = 0
        w = tp.constant(abs(w) if cause == "positive weights" else w)
        self.call = partial(tp.conv2d, x, w, padding=1)


class Pooling(common.Call):
    param_names = ("name", "side", "channels")
    params = (["max_pool2d", "avg_pool2d"], [4, 112], ["first", "last"])

    def setup(self, name: str, side: int, channels: str) -> None:
        self.call = partial(getattr(tp, name), image((2, 64, side, side), channels), 3, stride=2)
