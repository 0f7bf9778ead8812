"""10,000 Kalman filters that track objects in space, as one step of plain NumPy and again fused.

A state is a position and a velocity. Each filter sees only the position, through its own noise.
"""

import sys
import time
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

import tenprim as tp

type Array = NDArray[np.float64]
FILTERS, STEPS, INTERVAL, JOLT = 10_000, 40, 0.1, 0.05
MOTION = np.eye(6) + INTERVAL * np.eye(6, k=3)
DRIFT = np.diag([0, 0, 0, 1, 1, 1]) * JOLT**2


def step(mean: Array, covariance: Array, seen: Array, noise: Array) -> tuple[Array, Array, Array]:
    """Predict and correct. The last result is the log-likelihoods, but for a constant."""
    mean = mean @ MOTION.T
    covariance = MOTION @ covariance @ MOTION.T + DRIFT
    root = np.linalg.cholesky(covariance[:, :3, :3] + noise)
    whiten = np.linalg.inv(root)
    surprise = whiten @ (seen - mean[:, :3])[..., None]
    gain = whiten @ covariance[:, :3]
    spread = np.log(np.diagonal(root, axis1=1, axis2=2)).sum(axis=1)
    likelihood = -0.5 * (surprise**2).sum(axis=(1, 2)) - spread
    return mean + (gain.mT @ surprise)[..., 0], covariance - gain.mT @ gain, likelihood


def simulate() -> tuple[Array, Array, Array]:
    """The last true states, each step's measurements, and their covariances."""
    rng = np.random.default_rng(0)
    state = rng.standard_normal((FILTERS, 6))
    sensors = 0.3 * np.eye(3) + 0.05 * rng.standard_normal((FILTERS, 3, 3))
    measurements = np.empty((STEPS, FILTERS, 3))
    for seen in measurements:
        state = state @ MOTION.T + rng.standard_normal(state.shape) @ np.sqrt(DRIFT)
        seen[...] = state[:, :3] + np.matvec(sensors, rng.standard_normal(seen.shape))
    return state, measurements, sensors @ sensors.mT


def track(
    advance: Callable[..., tuple[Array, ...]], measurements: Array, noise: Array
) -> tuple[Array, ...]:
    mean, covariance, total = (
        np.zeros((FILTERS, 6)),
        np.tile(np.eye(6), (FILTERS, 1, 1)),
        np.zeros(FILTERS),
    )
    for seen in measurements:
        mean, covariance, likelihood = advance(mean, covariance, seen, noise)
        total += likelihood
    return mean, covariance, total


def main() -> int:
    truth, measurements, noise = simulate()
    results = []
    for name, advance in (("NumPy", step), ("tenprim", tp.fuse(step, strict=True))):
        track(advance, measurements[:2], noise)
        time.sleep(0.2)  # for BLAS's threads to stop spinning
        start = time.perf_counter()
        results.append(track(advance, measurements, noise))
        print(f"{name:8} {(time.perf_counter() - start) / STEPS * 1e3:.2f} ms a step")
    mean, covariance, _ = results[1]
    # A filter that knows its own errors has a mean squared whitened error of 1.
    whitened = tp.linalg.solve_triangular(
        tp.linalg.cholesky(covariance), (mean - truth)[..., None], lower=True
    )
    calibration = float(np.mean(whitened**2))
    print(f"mean squared whitened error {calibration:.3f}")
    agrees = all(map(np.allclose, *results, strict=True)) and abs(calibration - 1) < 0.05
    print("tenprim agrees with NumPy" if agrees else "tenprim differs from NumPy")
    return 0 if agrees else 1


if __name__ == "__main__":
    sys.exit(main())
