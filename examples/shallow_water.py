"""A wave in a basin, by the shallow-water equations. Only `tp.fuse` differs between the runs."""

import time

import numpy as np

import tenprim as tp

CELLS, STEPS = 400, 200
GRAVITY, WIDTH, STEP = 9.81, 1 / CELLS, 0.1 / CELLS


def advance(h, u, v, steps):
    """Plain NumPy, on a staggered grid: depths at the cells' centres, velocities on their faces."""
    rate = STEP / WIDTH
    flow_x, flow_y = np.zeros_like(u), np.zeros_like(v)  # the walls let nothing through
    for _ in range(steps):
        u[1:-1] -= GRAVITY * rate * (h[1:] - h[:-1])
        v[:, 1:-1] -= GRAVITY * rate * (h[:, 1:] - h[:, :-1])
        flow_x[1:-1] = u[1:-1] * np.where(u[1:-1] > 0, h[:-1], h[1:])
        flow_y[:, 1:-1] = v[:, 1:-1] * np.where(v[:, 1:-1] > 0, h[:, :-1], h[:, 1:])
        h -= rate * (np.diff(flow_x, axis=0) + np.diff(flow_y, axis=1))


def simulate(advance):
    x = (np.arange(CELLS) + 0.5) * WIDTH
    h = 1 + 0.05 * np.exp(-((x[:, None] - 0.4) ** 2 + (x - 0.5) ** 2) / 0.005)
    u, v = np.zeros((CELLS + 1, CELLS)), np.zeros((CELLS, CELLS + 1))
    water, start = h.sum(), time.perf_counter()
    advance(h, u, v, STEPS)
    return h, h.sum() / water - 1, time.perf_counter() - start


def main() -> None:
    plain, _, plain_seconds = simulate(advance)
    fused, lost, fused_seconds = simulate(tp.fuse(advance))
    print(f"the crest is {fused.max() - 1:.4f} high, and the volume has changed by {lost:.0e}")
    print(f"NumPy {plain_seconds * 1e3:.0f} ms, fused {fused_seconds * 1e3:.0f} ms")
    print("the depths are identical" if np.array_equal(plain, fused) else "the depths differ")


if __name__ == "__main__":
    main()
