"""Print each math function's worst error in ULP, as the table in docs/accuracy.md.

    python tools/measure_accuracy.py [FUNCTION ...] [--sweep] [--count N]

TENPRIM_ISA chooses the instruction set.
"""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

import tenprim as tp
from tenprim._kernels.table import OPERATIONS

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))

from support import accuracy
from support.table import function

DTYPES = ("float16", "float32", "float64", "complex64", "complex128")
BLOCK = 1 << 14


def every_value(dtype: str):
    bits = np.finfo(dtype).bits
    block = np.arange(BLOCK, dtype=f"u{bits // 8}")
    for start in range(0, 1 << bits, BLOCK):
        yield [(block + start).view(dtype)]


def samples(name: str, dtype: str, count: int):
    if name in accuracy.SLOW_IN_FLOAT64 and dtype == "float64":
        count //= 20
    for seed in range(-(-count // BLOCK)):
        yield accuracy.sample(name, dtype, BLOCK, seed)


def row(name: str, sweep: bool, count: int, where: bool) -> str:
    tp.set_num_threads(1)
    cells = []
    for dtype in DTYPES:
        if dtype not in OPERATIONS[name].dtypes:
            cells.append("")
            continue
        whole = name in accuracy.UNARY and (dtype == "float16" or (dtype == "float32" and sweep))
        worst, place = 0.0, []
        for arguments in every_value(dtype) if whole else samples(name, dtype, count):
            errors = accuracy.errors_of(function(name), name, arguments)
            if errors.max() > worst:
                worst, place = errors.max(), [x[errors.argmax()].item() for x in arguments]
        cells.append(f"{worst:.2f}" + (f" at {place}" if where else ""))
    return f"| `{name}` | {' | '.join(cells)} |"


def main() -> None:
    cli = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    cli.add_argument("functions", nargs="*", default=list(accuracy.REFERENCES))
    cli.add_argument("--sweep", action="store_true", help="try all 2^32 float32 inputs")
    cli.add_argument("--count", type=int, default=2_000_000, help="inputs in a sample")
    cli.add_argument("--where", action="store_true", help="show the worst input too")
    options = cli.parse_args()
    print(f"| function | {' | '.join(DTYPES)} |\n|---|{'---|' * len(DTYPES)}")
    measure = partial(row, sweep=options.sweep, count=options.count, where=options.where)
    with ProcessPoolExecutor(tp.get_num_threads()) as pool:
        for line in pool.map(measure, options.functions):
            print(line, flush=True)


if __name__ == "__main__":
    main()
