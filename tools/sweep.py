"""Time every row's samples, at three sizes and in every kind of dtype and layout, beside a peer.

The peer is NumPy, PyTorch for what NumPy lacks, or SciPy for LAPACK. Needs the `benchmark` extra.
"""

import argparse
import itertools
import json
import statistics
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sweep_cases import TRAIT_ALLOWANCE, Case, Inputs, cases, samples

import tenprim as tp

SIDES = {"small": 8, "medium": 200, "large": 1000}
DTYPES = ("bool", "int32", "float16", "float32", "float64", "complex128")
FLOOR = 0.9
ROUNDS = 4
SPIN_SECONDS = 0.15  # for which OpenBLAS's idle threads keep the cores busy after a call


class Cell(NamedTuple):
    family: str
    name: str
    size: str
    dtype: str
    layout: str
    ours: float  # seconds
    theirs: float

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours


def seconds(call: Callable[[], object]) -> float:
    """The best of a few batches, each of a third of a millisecond or more."""
    count, times = 1, []
    while len(times) < 4 and sum(times) * count < 0.01:
        start = time.perf_counter()
        for _ in range(count):
            call()
        spent = time.perf_counter() - start
        if spent < 3e-4 and not times:
            count *= 4
        else:
            times.append(spent / count)
    return min(times)


def runnable(case: Case, inputs: Inputs) -> tuple[Callable[[], object], ...] | None:
    """None if either side refuses the dtype."""
    try:
        calls = case.prepare(inputs)
        for call in calls:
            call()
    except TypeError, ValueError, RuntimeError, ZeroDivisionError:
        return None
    return calls


def race(
    calls: dict[Case, tuple[Callable[[], object], ...]], threaded: bool
) -> dict[Case, list[float]]:
    """Losses are timed again, on both sides, as they may be noise.

    With threads, each side runs all its cases in turn, so that no pool spins against another.
    """
    best, waiting = {case: [np.inf, np.inf] for case in calls}, list(calls)
    for _ in range(ROUNDS):
        time.sleep(SPIN_SECONDS * bool(waiting))
        turns = [(side, case) for case in waiting for side in range(2)]
        for side, case in sorted(turns, key=lambda turn: turn[0] * threaded):
            allowance = TRAIT_ALLOWANCE * side * (case.family == "traits")
            best[case][side] = min(best[case][side], seconds(calls[case][side]) + allowance)
        waiting = [case for case in waiting if best[case][0] > best[case][1]]
    return best


def measure(only: list[str]) -> Iterator[Cell]:
    chosen = [c for c in cases() if not only or {c.name.split("(")[0], c.family} & set(only)]
    chosen.sort(key=lambda case: case.family == "linalg")  # it wakes SciPy's BLAS
    for (size, side), dtype, layout in itertools.product(SIDES.items(), DTYPES, samples.LAYOUTS):
        inputs = Inputs(side, dtype, layout)
        calls = {case: runnable(case, inputs) for case in chosen if case.suits(size, dtype)}
        calls = {case: pair for case, pair in calls.items() if pair}
        for case, times in race(calls, size != "small").items():
            yield Cell(case.family, case.name, size, dtype, layout, *times)


def draw(cells: list[Cell], path: Path) -> None:
    from matplotlib.figure import Figure

    families = sorted({cell.family for cell in cells}, reverse=True)
    figure = Figure((8, 0.42 * len(families) + 1), layout="constrained")
    axes, rng = figure.subplots(), np.random.default_rng(0)
    for row, family in enumerate(families):
        ratios = np.array([cell.ratio for cell in cells if cell.family == family])
        colours = np.where(ratios < FLOOR, "#c0392b", "#2c7fb8")
        heights = row + rng.uniform(-0.3, 0.3, len(ratios))
        axes.scatter(ratios, heights, 5, colours, alpha=0.5, linewidths=0)
        axes.scatter(statistics.geometric_mean(ratios), row, 260, "black", marker="|")
    axes.axvline(1, color="grey", linewidth=1)
    axes.set(xscale="log", yticks=range(len(families)), yticklabels=families)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_xlabel(
        f"the peer's time over tenprim's; red is below {FLOOR}, and a bar is the geometric mean"
    )
    figure.savefig(path, dpi=100)


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("only", nargs="*", help="functions or families; by default all")
    cli.add_argument("--chart", type=Path, help="where to draw the ratios")
    cli.add_argument("--json", type=Path, help="where to write every cell")
    cli.add_argument("--worst", type=int, default=10)
    options = cli.parse_args()
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        cells = sorted(measure(options.only), key=lambda cell: cell.ratio)
    for cell in cells[: options.worst]:
        print(
            f"{cell.ratio:5.2f}",
            *cell[1:5],
            f"{cell.ours * 1e6:.2f} µs against {cell.theirs * 1e6:.2f}",
        )
    mean = statistics.geometric_mean(cell.ratio for cell in cells)
    low = sum(cell.ratio < FLOOR for cell in cells)
    isa = tp.show_config("dicts")["instruction_set"]
    print(f"{len(cells)} cells on {isa}: geometric mean {mean:.2f}, {low} below {FLOOR}")
    if options.json:
        options.json.write_text(json.dumps([cell._asdict() for cell in cells]))
    if options.chart:
        draw(cells, options.chart)


if __name__ == "__main__":
    main()
