import sys
from functools import partial
from pathlib import Path

import tenprim as tp

from . import common

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests"))
from support import samples

SAMPLES = {str(sample): sample for sample in samples.SAMPLES}
SIDES = {"small": 8, "large": 1000}


class Samples(common.Call):
    """Every row's sample calls, so that a new function is tracked from the start."""

    param_names = ("call", "size")
    params = (list(SAMPLES), list(SIDES))

    def setup(self, call: str, size: str) -> None:
        sample = SAMPLES[call]
        given, named = sample.arguments(samples.arrays(SIDES[size], "float32"))
        self.call = partial(sample.row.function, *given, **named)
        try:
            self.call()
        except tp.ArgumentTypeError:  # it takes no floats
            given, named = sample.arguments(samples.arrays(SIDES[size], "int32"))
            self.call = partial(sample.row.function, *given, **named)
