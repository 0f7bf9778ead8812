"""Time every math function and activation beside NumPy and PyTorch, slowest ratio first.

Needs the `benchmark` extra. Each library is timed in a process of its own.
"""

import multiprocessing
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

SIZE = 500_000
DTYPES = ("float32", "float64", "complex128")
# The range of the arguments, and the functions of one and of two arguments that get it.
DOMAINS = [
    ((-5, 5), "exp exp2 expm1 sin cos tan sinh cosh tanh atan asinh erf", "atan2 hypot"),
    ((-5, 5), "relu sigmoid silu softplus elu selu gelu gelu_tanh", ""),
    ((0.01, 10), "sqrt rsqrt log log2 log10 log1p", "pow xlogy"),
    ((-0.99, 0.99), "asin acos atanh", ""),
    ((1, 10), "acosh", ""),
]


def find(library: str, name: str) -> Callable[..., Any] | None:
    if name == "gelu_tanh":
        gelu = find(library, "gelu")
        return gelu and partial(gelu, approximate="tanh")
    module = __import__(library)
    return getattr(module, name, None) or getattr(
        module.nn.functional if library == "torch" else None, name, None
    )


def measure(library: str) -> dict[tuple[str, str], float]:
    rng, seconds = np.random.default_rng(0), {}
    convert = __import__("torch").from_numpy if library == "torch" else np.asarray
    for span, *groups in DOMAINS:
        real, imaginary = rng.uniform(*span, (2, 2, SIZE))
        for dtype in DTYPES:
            values = (real + 1j * imaginary if "complex" in dtype else real).astype(dtype)
            for count, names in enumerate(groups, 1):
                for name in names.split():
                    try:
                        call = partial(find(library, name), *map(convert, values[:count]))
                        repeat = 3 if timeit.timeit(call, number=1) > 0.01 else 30
                    except TypeError, RuntimeError:  # the library lacks it, or lacks the dtype
                        continue
                    seconds[name, dtype] = min(timeit.repeat(call, number=1, repeat=repeat))
    return seconds


def main() -> None:
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        ours, *peers = (pool.apply(measure, (name,)) for name in ("tenprim", "numpy", "torch"))
    ratios = {
        case: min(times) / time
        for case, time in ours.items()
        if (times := [peer[case] for peer in peers if case in peer])
    }
    for case in sorted(ratios, key=ratios.__getitem__):
        print(f"{case[0]:10} {case[1]:10} {ours[case] * 1e6:7.0f} µs {ratios[case]:6.2f}x")


if __name__ == "__main__":
    main()
