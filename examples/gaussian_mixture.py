"""Fit Gaussians by expectation-maximisation. Only `tp.fuse` differs between the two runs."""

import time

import numpy as np

import tenprim as tp

SAMPLES, STEPS = 200_000, 20


def step(x, weights, means, deviations):
    """Plain NumPy. Rows are components, and columns are samples."""
    offsets = x - means[:, None]
    scores = np.log(weights / deviations)[:, None] - 0.5 * (offsets / deviations[:, None]) ** 2
    shares = np.exp(scores - scores.max(axis=0))
    shares /= shares.sum(axis=0)
    counts = shares.sum(axis=1)
    shifts = (shares * offsets).sum(axis=1) / counts
    variances = (shares * offsets**2).sum(axis=1) / counts - shifts**2
    return counts / len(x), means + shifts, np.sqrt(variances)


def fit(step, x):
    start = time.perf_counter()
    model = np.full(4, 0.25), np.array([-3.0, -1, 1, 3]), np.ones(4)
    for _ in range(STEPS):
        model = step(x, *model)
    return np.array(model), time.perf_counter() - start


def main() -> None:
    rng = np.random.default_rng(0)
    component = rng.choice(4, SAMPLES, p=[0.1, 0.2, 0.3, 0.4])
    x = rng.normal(np.take([-6, -2, 2, 5], component), np.take([1, 0.5, 0.8, 0.4], component))
    plain, plain_seconds = fit(step, x)
    fused, fused_seconds = fit(tp.fuse(step), x)
    for name, row in zip(("weights", "means", "deviations"), fused, strict=True):
        print(f"{name:11}", np.round(row, 2))
    print(f"NumPy {plain_seconds * 1e3:.0f} ms, fused {fused_seconds * 1e3:.0f} ms")
    print("the fits agree" if np.allclose(plain, fused, 1e-9, 0) else "the fits differ")


if __name__ == "__main__":
    main()
