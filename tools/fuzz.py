"""Call every function with seeded random arguments, most of them wrong.

A call must return, or raise one of tenprim's errors. Memory must stay flat.
"""

import argparse
import collections
import inspect
import random
import resource
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import tenprim as tp
from tenprim._kernels.dtypes import ALL
from tenprim._ops.rows import ROWS

SETTINGS = ("get_num_threads", "release_memory", "set_num_threads", "show_config", "fuse")
TENSORS = {"out"}.union(*[row.tensor_names for row in ROWS.values()])
MOST_GROWTH = 48 << 20  # bytes, after half of the calls have filled the caches
# A size this huge is refused at once, where a merely large one would really be allocated.
INTEGERS = (0, 0, 1, 1, 2, 2, 3, -1, -1, -2, 5, 70, -70, 2**62, -(2**63), 2**70)
OTHERS = (
    None,
    0.5,
    -0.0,
    np.nan,
    np.inf,
    2j,
    True,
    "same",
    "add",
    "ij,jk",
    "i...->",
    "edge",
    b"",
    ...,
    [],
    [[1], [2, 3]],
)


def random_arrays(rng: np.random.Generator) -> list[np.ndarray]:
    arrays = [np.array(["text"]), np.array([None]), np.ma.array([1.0]), np.zeros([1] * 64)]
    for _ in range(600):
        shape = rng.choice([0, 1, 2, 2, 3, 3, 3, 3, 17], rng.integers(5))
        dtype = np.dtype(rng.choice([*ALL, *["float32", "int64"] * 6]))
        x = np.asarray(rng.integers(-3, 4, shape)).astype(dtype)
        forms = (x, x, x.T, np.flip(x), x.astype(dtype.newbyteorder()), tp.constant(x))
        arrays.append(forms[rng.integers(len(forms))])
    return arrays


class Arguments:
    def __init__(self, seed: int) -> None:
        self.rng, self.arrays = random.Random(seed), random_arrays(np.random.default_rng(seed))

    def value(self, is_option: bool) -> object:
        choose, draw = self.rng.choice, self.rng.random()
        if draw < (0.1 if is_option else 0.85):
            return choose(self.arrays)
        if self.rng.random() < 0.3:
            return [self.value(is_option) for _ in range(self.rng.randrange(4))]
        return choose(choose((INTEGERS, INTEGERS, INTEGERS, OTHERS, ALL)))

    def for_parameters(self, parameters: list[inspect.Parameter]) -> tuple[list, dict]:
        positional, named = [], {}
        for parameter in parameters:
            is_option = parameter.name not in TENSORS
            if parameter.kind is parameter.VAR_POSITIONAL:
                positional += [self.value(is_option) for _ in range(self.rng.randrange(3))]
            elif parameter.default is parameter.empty:
                positional.append(self.value(is_option))
            elif self.rng.random() < 0.2:
                named[parameter.name] = self.value(is_option)
        return positional, named


def functions() -> list[Callable[..., object]]:
    found = [getattr(tp, name) for name in dir(tp) if name[0] != "_" and name not in SETTINGS]
    return [
        f
        for f in found + [getattr(tp.linalg, n) for n in tp.linalg.__all__]
        if inspect.isroutine(f)
    ]


def resident_bytes() -> int:
    tp.release_memory()
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


def main() -> int:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("--calls", type=int, default=1_000_000)
    cli.add_argument("--seed", type=int, default=0)
    options = cli.parse_args()
    arguments, outcomes, faults = Arguments(options.seed), collections.Counter(), {}
    fused = tp.fuse(lambda function, /, *positional, **named: function(*positional, **named))
    targets = [
        (f.__name__, form, list(inspect.signature(f).parameters.values()))
        for f in functions()
        for form in (f, f, f, partial(fused, f))
    ]
    sizes = []
    for call in range(options.calls):
        if call % max(options.calls // 4, 1) == 0:
            sizes.append(resident_bytes())
        name, function, parameters = arguments.rng.choice(targets)
        positional, named = arguments.for_parameters(parameters)
        try:
            function(*positional, **named)
            outcomes["returned"] += 1
        except tp.TenprimError:
            outcomes["refused"] += 1
        except Exception as error:
            outcomes["other errors"] += 1
            faults.setdefault(
                (name, type(error).__name__, str(error)[:30]), f"{positional} {named}"
            )
    growth = resident_bytes() - sizes[2]
    for fault, call in sorted(faults.items()):
        print(*fault, " ".join(call.split())[:100], sep=" | ")
    print(f"{dict(outcomes)}; memory grew by {growth / 2**20:.0f} MiB in the second half")
    return bool(faults) or growth > MOST_GROWTH


if __name__ == "__main__":
    sys.exit(main())
