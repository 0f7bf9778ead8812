"""Call every function with seeded wrong arguments.

Half of the calls are wholly random. The others, which get past the first checks, are the rows'
samples with an argument or two swapped.
A call must return, or raise one of tenprim's errors. Memory must stay flat.
"""

import argparse
import collections
import random
import resource
import sys
from pathlib import Path

import numpy as np

import tenprim as tp
from tenprim._kernels.dtypes import ALL
from tenprim._ops.rows import Row, signature

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from support import samples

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
        self.named = [
            samples.arrays(8, dtype, layout) for dtype in ALL for layout in samples.LAYOUTS
        ]

    def value(self, is_option: bool) -> object:
        choose, draw = self.rng.choice, self.rng.random()
        if draw < (0.1 if is_option else 0.85):
            return choose(self.arrays)
        if self.rng.random() < 0.3:
            return [self.value(is_option) for _ in range(self.rng.randrange(4))]
        return choose(choose((INTEGERS, INTEGERS, INTEGERS, OTHERS, ALL)))

    def at_random(self, row: Row) -> tuple[list, dict]:
        positional, named = [], {}
        for parameter in signature(row.function).parameters.values():
            is_option = parameter.name not in {"out", *row.tensor_names}
            if parameter.kind is parameter.VAR_POSITIONAL:
                positional += [self.value(is_option) for _ in range(self.rng.randrange(3))]
            elif parameter.default is parameter.empty:
                positional.append(self.value(is_option))
            elif self.rng.random() < 0.2:
                named[parameter.name] = self.value(is_option)
        return positional, named

    def swapped(self, sample: samples.Sample) -> tuple[list, dict]:
        """A value may be added too. An array may give way to one of another dtype or shape."""
        given, named = sample.arguments(self.rng.choice(self.named))
        positional = list(given)
        parameters = list(signature(sample.row.function).parameters.values())
        by_name = [p.name for p in parameters[len(given) :] if p.default is not p.empty]
        for place in self.rng.choices([*range(len(given)), *by_name], k=self.rng.choice((1, 1, 2))):
            if isinstance(place, str):
                named[place] = self.value(place not in {"out", *sample.row.tensor_names})
            elif not isinstance(given[place], np.ndarray):
                positional[place] = self.value(is_option=True)
            elif self.rng.random() < 0.5:
                positional[place] = self.value(is_option=False)
            else:
                positional[place] = self.rng.choice([*self.rng.choice(self.named).values()])
        return positional, named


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
    # A method needs its instance.
    targets = [sample for sample in samples.SAMPLES if sample.row.name != "__call__"]
    sizes = []
    for call in range(options.calls):
        if call % max(options.calls // 4, 1) == 0:
            sizes.append(resident_bytes())
        sample = arguments.rng.choice(targets)
        name, function = sample.row.name, sample.row.function
        positional, named = (
            arguments.swapped(sample) if call % 2 else arguments.at_random(sample.row)
        )
        try:
            if arguments.rng.random() < 0.25:
                fused(function, *positional, **named)
            else:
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
