"""All-pairs shortest paths, by squaring a matrix of distances in the (min, +) algebra."""

import sys
import time

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import shortest_path

import tenprim as tp
from tenprim.traits import MinPlus

TOWNS, ROAD_SHARE = 800, 0.1


def all_distances(roads: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each squaring doubles the number of roads that a route may take."""
    distances = roads
    while True:
        shorter = tp.matmul(distances, distances, algebra=MinPlus)
        if tp.all(tp.equal(shorter, distances)):
            return distances
        distances = shorter


def main() -> int:
    rng = np.random.default_rng(0)
    lengths = rng.integers(1, 100, (TOWNS, TOWNS)).astype(float)
    roads = np.where(rng.random(lengths.shape) < ROAD_SHARE, lengths, np.inf)
    np.fill_diagonal(roads, 0)

    results = []
    for name, solve in (("SciPy", shortest_path), ("tenprim", all_distances)):
        start = time.perf_counter()
        results.append(solve(roads))
        print(f"{name:8} {time.perf_counter() - start:.3f} s")
    matches = int(np.sum(results[0] == results[1]))
    print(f"{matches} of {roads.size} distances match SciPy's")
    return 0 if matches == roads.size else 1


if __name__ == "__main__":
    sys.exit(main())
