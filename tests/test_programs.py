"""Seeded random programs leave the same results and the same memory, fused and plain."""

import os
import re

import numpy as np
import pytest

import tenprim as tp
from support.arrays import assert_identical, laid_out

PROGRAMS = 3 * int(os.environ.get("TENPRIM_TEST_EXAMPLES", "100"))
# Small whole numbers keep every operation exact, so that NumPy is a reference bit for bit.
# `x`, `y` and `z` stand for variables, `i` for an index, `n` for a number and `k` for an axis.
EXPRESSIONS = (
    *["x + y", "x - y", "x + y - z", "x * n + y", "n - x", "-x", "abs(x) - y"] * 2,
    "np.maximum(x, y)",
    "np.where(x > y, z, n)",
    "np.clip(x * y, -9, 9)",
    "(x * y) % 7",
    "x.astype(np.int32) // (y.astype(np.int32) % 3 + 1)",
    "x.astype(np.float32)",
    "x * 1",
    "x.copy()",
    "np.zeros_like(x)",
    "x > n",
    "x - x.max(k, keepdims=True)",
    "(x - y).min(k, keepdims=True) + z",
    "x + (y - z).max()",
    "x + x[i]",
    "np.roll(x, n, k) + y",
    "x[:, :1] + y[:1]",
    "np.clip(x, -2, 2) @ np.sign(y.T) % 5",
    "x + outside",
    "np.sort(x, k)",
    "np.cumsum(np.sign(x), k) % 4",
    "unknown(x - y)",
    "x if (x - y).max() > n else y",
    "np.concatenate([x, y], k)[: len(x), : x.shape[1]]",
    "x[x > n] + 1",
    "x[order]",
)
VIEWS = (
    *["x[i]"] * 3,
    "x",
    "x.T",
    "x[::-1, ::-1]",
    "(x + y)[i]",
    "(x - y).T",
    "x.reshape(x.shape[::-1])",
    "x.ravel()",
    "np.flip(x, k)",
    "np.rot90(x)",
    "np.asarray(x)",
    "np.broadcast_to(x[:1], x.shape)",
)
WRITES = (
    *["x[i] = y[j]", "x[i] = y[j] + z[i]", "x += y", "x[i] -= y[j]", "x[...] = y - z"] * 2,
    "x[1:] = x[:-1] * 1",
    "x[:, :-1] += x[:, 1:]",
    "x[:] = x.T - y",
    "x[:] = y",
    "x -= x[0]",
    "x[i] = n",
    "x[3, 2] = y[2, 3] + 1",
    "x %= 9",
    "x[y > n] = n",
    "x[x > n] -= 2",
    "m = y > z; x[m] = y[m] - z[m]",
    "m = x > n; t = x[m] + 1; x[m] = t; kept.append(t)",
    "x[order] = y",
    "np.add(y, z, out=x)",
    "np.subtract(x, 1, out=x, where=y > n)",
    "np.add.at(x, order % 5, 1)",
    "np.fill_diagonal(x, n)",
    "x.sort(k)",
    "x.fill(n)",
    "outside += x - y",
    "outside[i] = x[j] + 1",
    "outside[0] += 1",
    "kept.append(x - y)",
    "given['last'] = x + 1",
)
SLICES = ("1:-1", "2:", ":-2", "-2:0:-1")


def write_program(rng, length):
    lines = []
    for _ in range(length):
        draw = rng.random()
        kind = EXPRESSIONS if draw < 0.45 else VIEWS if draw < 0.62 else WRITES
        text = f"{'w = ' * (kind is not WRITES)}{rng.choice(kind)}"
        rows, columns = rng.random(2) < 0.7

        def index(rows=rows, columns=columns):
            return ", ".join(rng.choice(SLICES) if cut else ":" for cut in (rows, columns))

        names = dict(zip("wxyz", rng.choice(list("abcdef"), 4), strict=True))
        names |= {"i": index(), "j": index(), "n": rng.integers(-2, 4), "k": rng.integers(2)}
        text = re.sub(r"\b[wxyzijnk]\b", lambda m, to=names: str(to[m[0]]), text)
        lines.append(
            f"try: {text}\n    except (ValueError, TypeError, IndexError): log.append({len(lines)})"
        )
    ending = (
        "raise KeyError"
        if rng.random() < 0.1
        else f"return {', '.join('abcdef'[: rng.integers(7)])}"
    )
    body = "\n    ".join([*lines, ending])
    return f"def program(a, b, c, given):\n    d, e, f = given['d'], a + 1, b - c\n    {body}\n"


def outcome(source, seed, decorate):
    """All the arrays that the program can have left behind, and which of its statements raised."""
    rng = np.random.default_rng(seed)
    side = rng.choice([6, 96, 96, 190])

    def array():
        values = rng.integers(-3, 4, (side, side)).astype(rng.choice(["f8", "f8", "f4", "i8"]))
        return laid_out(values, rng.choice(["c", "c", "c", "fortran", "sliced", "reversed"]), rng)

    a, b, c, d, outside = (array() for _ in range(5))
    b = [b, b, b, a, a.T, a[::-1]][rng.integers(6)]
    a = outside if rng.random() < 0.1 else a
    kept, log, given = [], [], {"d": d}
    scope = {"np": np, "unknown": np.vectorize(abs, "d"), "outside": outside, "kept": kept}
    scope |= {"log": log, "order": rng.permutation(side)}
    exec(source.replace("outside +=", "outside[...] +="), scope)
    try:
        results = decorate(scope["program"])(a, b, c, given)
    except KeyError:
        results = ()
    results = () if results is None else results if type(results) is tuple else (results,)
    assert all(
        np.ndarray is type(x) or np.generic in type(x).mro() for x in (*results, *given.values())
    )
    return [a, b, c, outside, *given.values(), *results, *map(np.asarray, kept)], log


@pytest.mark.parametrize("part", range(6))
def test_random_programs(part, monkeypatch):
    if part % 2:
        monkeypatch.undo()  # so that the first few operations run at once, as they do for users
    for seed in range(part, PROGRAMS, 6):
        rng = np.random.default_rng(seed)
        source = write_program(rng, rng.integers(1, 25))
        expected, failures = outcome(source, seed, lambda function: function)
        actual, log = outcome(source, seed, tp.fuse)
        try:
            assert log == failures
            for ours, theirs in zip(actual, expected, strict=True):
                assert_identical(ours, theirs, signed_zeros=False)
            for i, j in zip(*np.triu_indices(len(actual), 1), strict=True):
                assert (actual[i] is actual[j]) == (expected[i] is expected[j])
                shared = [np.shares_memory(arrays[i], arrays[j]) for arrays in (actual, expected)]
                assert shared[0] == shared[1], (i, j)
        except AssertionError as error:
            error.add_note(f"seed {seed}:\n{source}")
            raise
