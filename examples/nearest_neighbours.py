"""Each query's nearest neighbours among 100,000 embeddings, by cosine similarity.

Points are scored a block at a time, and only each block's best are kept, so memory does not grow
with queries times points.
"""

import sys
import time
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

import tenprim as tp

POINTS, QUERIES, FEATURES, NEIGHBOURS = 100_000, 256, 64, 10
BLOCK = 4000  # points, whose scores stay in cache

Floats = NDArray[np.float32]
Best = tuple[Floats, NDArray[np.int64]]


def numpy_top_k(scores: Floats, k: int) -> Best:
    chosen = np.argpartition(scores, -k)[:, -k:]
    order = np.argsort(-np.take_along_axis(scores, chosen, 1))
    indices = np.take_along_axis(chosen, order, 1)
    return np.take_along_axis(scores, indices, 1), indices


def search(
    queries: Floats,
    points: Floats,
    matmul: Callable[[Floats, Floats], Floats],
    top_k: Callable[[Floats, int], Best],
) -> Best:
    scores = np.empty((len(queries), 0), np.float32)
    indices = np.empty((len(queries), 0), np.int64)
    for start in range(0, len(points), BLOCK):
        best, places = top_k(matmul(queries, points[start : start + BLOCK].T), NEIGHBOURS)
        scores, kept = top_k(np.hstack([scores, best]), NEIGHBOURS)
        indices = np.take_along_axis(np.hstack([indices, places + start]), kept, 1)
    return scores, indices


def main() -> int:
    vectors = np.random.default_rng(0).standard_normal((QUERIES + POINTS, FEATURES), np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    queries, points = vectors[:QUERIES], vectors[QUERIES:]

    similarities = []
    # NumPy goes last, as its idle threads would spin against tenprim's.
    for name, matmul, top_k in (
        ("tenprim", tp.matmul, tp.top_k),
        ("NumPy", np.matmul, numpy_top_k),
    ):
        start = time.perf_counter()
        _, indices = search(queries, points, matmul, top_k)
        print(f"{name:8} {time.perf_counter() - start:.3f} s")
        similarities.append((points[indices] * queries[:, None]).sum(2))
    # Rounding may swap two points that are as near as each other.
    matches = int(np.sum(abs(similarities[0] - similarities[1]) < 1e-5))
    print(f"{matches} of {QUERIES * NEIGHBOURS} neighbours are as near as NumPy's")
    return 0 if matches == QUERIES * NEIGHBOURS else 1


if __name__ == "__main__":
    sys.exit(main())
