"""Fit the math kernels' polynomials, split their constants, and write coefficients.json.

    python tools/fit_coefficients.py

A fit is weighted least squares on Chebyshev nodes, which comes close to minimax. Coefficients are
rounded to the dtype one at a time, lowest first, and the rest are fitted again to make up for it.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import mpmath as mp

OUTPUT = Path(__file__).resolve().parents[1] / "src/tenprim/_kernels/coefficients.json"
DIGITS = {"float32": 24, "float64": 53}
NODES = 160
mp.mp.prec = 400

Function = Callable[[mp.mpf], mp.mpf]


class Fit(NamedTuple):
    """P(x) ≈ function(x). `weight` turns an error in P into a relative error of the result."""

    function: Function
    weight: Function
    low: float
    high: float
    degree: int


def in_square(function: Function) -> Function:
    return lambda z: function(mp.sqrt(z))


def odd_tail(function: Function, high: float, degree: int) -> Fit:
    """function(x) = x + x³ P(x²)."""
    tail = in_square(lambda x: (function(x) - x) / x**3)
    return Fit(tail, in_square(lambda x: x**3 / function(x)), 0, high**2, degree)


def fits(single: bool) -> dict[str, Fit]:
    def by_width(for_single: float, for_double: float) -> float:
        return for_single if single else for_double

    half_ln2, eighth_turn, most_s = 0.3467, by_width(0.795, 0.7854), 0.1716
    centre, gaussian_end = by_width(3, 5), by_width(14.6, 38.8)

    def from_unit(u: mp.mpf) -> mp.mpf:
        return centre * (0.5 + u) / (0.5 - u)

    def scaled_tail(u: mp.mpf) -> mp.mpf:
        a = from_unit(u)
        return mp.ncdf(-a) * mp.exp(a * a / 2) * (a + centre)

    erfc_centre, erfc_end = by_width(2, 4), by_width(10.1, 27.3)

    def erfc_factor(u: mp.mpf) -> mp.mpf:
        x = erfc_centre * (0.5 + u) / (0.5 - u)
        return mp.erfc(x) * mp.exp(x * x) * (1 + 2 * x)

    return {
        # exp(r) = 1 + r + r² P(r)
        "exp_tail": Fit(
            lambda r: (mp.expm1(r) - r) / r**2,
            lambda r: r**2 / mp.exp(r),
            -half_ln2, half_ln2, by_width(4, 9),
        ),
        "expm1_tail": Fit(
            lambda r: (mp.expm1(r) - r) / r**2,
            lambda r: r**2 / mp.expm1(r),
            -half_ln2, half_ln2, by_width(5, 10),
        ),
        "sinh_tail": odd_tail(mp.sinh, half_ln2, by_width(2, 4)),
        # cosh(r) = 1 + r² P(r²)
        "cosh_tail": Fit(
            in_square(lambda r: (mp.cosh(r) - 1) / r**2),
            lambda z: z,
            0, half_ln2**2, by_width(2, 5),
        ),
        # 2 atanh(s) = 2s + s³ P(s²)
        "log_tail": Fit(
            in_square(lambda s: 2 * (mp.atanh(s) - s) / s**3),
            lambda z: z / 2,
            0, most_s**2, by_width(2, 6),
        ),
        # 2 atanh(s) = 2s + 2s³/3 + s⁵ P(s²)
        "long_log_tail": Fit(
            in_square(lambda s: 2 * (mp.atanh(s) - s - s**3 / 3) / s**5),
            lambda z: z * z / 2,
            0, most_s**2, by_width(2, 6),
        ),
        "sin_tail": odd_tail(mp.sin, eighth_turn, by_width(2, 5)),
        # cos(r) = 1 - r²/2 + r⁴ P(r²)
        "cos_tail": Fit(
            in_square(lambda r: (mp.cos(r) - 1 + r**2 / 2) / r**4),
            in_square(lambda r: r**4 / mp.cos(r)),
            0, eighth_turn**2, by_width(2, 5),
        ),
        "asin_tail": odd_tail(mp.asin, 0.5, by_width(4, 12)),
        "atan_tail": odd_tail(mp.atan, 0.5, by_width(4, 12)),
        # erf(x) = -expm1(-(x + x P(x)))
        "erf_exponent": Fit(
            lambda x: -mp.log(mp.erfc(x)) / x - 1,
            lambda x: x * mp.erfc(x) / mp.erf(x),
            0, by_width(4, 6), by_width(8, 23),
        ),
        # erfc(x) = exp(-x²) (1 + s P(s - ½)) / (1 + 2x), s = x / (x + c)
        "erfc_tail": Fit(
            lambda u: (erfc_factor(u) - 1) / (u + 0.5),
            lambda u: (u + 0.5) / erfc_factor(u),
            -0.5, erfc_end / (erfc_end + erfc_centre) - 0.5, by_width(9, 21),
        ),
        # A first guess, good to three digits or more
        "inverse_cbrt": Fit(lambda m: 1 / mp.cbrt(m), mp.cbrt, 1, 8, by_width(4, 7)),
        # exp(-r/2) = P(r)
        "gaussian": Fit(
            lambda r: mp.exp(-r / 2),
            lambda r: mp.exp(r / 2),
            -2 * half_ln2, 2 * half_ln2, by_width(5, 11),
        ),
        # The normal distribution's mass past a is exp(-a²/2) P(u) / (a + c), u = a / (a + c) - ½.
        "gaussian_tail": Fit(
            scaled_tail,
            lambda u: 1 / scaled_tail(u),
            -0.5, gaussian_end / (gaussian_end + centre) - 0.5, by_width(8, 20),
        ),
    }  # fmt: skip


def rounded(value: mp.mpf, digits: int, rounding: str = "n") -> mp.mpf:
    return mp.fadd(value, 0, prec=digits, rounding=rounding)


def solve(fit: Fit, digits: int) -> dict[str, object]:
    middle, radius = mp.mpf(fit.high + fit.low) / 2, mp.mpf(fit.high - fit.low) / 2
    nodes = [middle + radius * mp.cospi(mp.mpf(2 * i + 1) / (2 * NODES)) for i in range(NODES)]
    weights = [fit.weight(x) for x in nodes]
    columns = [
        [w * x**k for x, w in zip(nodes, weights, strict=True)] for k in range(fit.degree + 1)
    ]
    gram = mp.matrix([[mp.fdot(a, b) for b in columns] for a in columns])
    errors = [w * fit.function(x) for x, w in zip(nodes, weights, strict=True)]
    coefficients = []
    for k, column in enumerate(columns):
        best = mp.lu_solve(gram[k:, k:], [mp.fdot(other, errors) for other in columns[k:]])
        coefficients.append(rounded(best[0], digits))
        errors = [e - coefficients[-1] * value for e, value in zip(errors, column, strict=True)]
    worst = max(map(abs, errors)) * 2 ** (digits - 1)
    return {"error_in_epsilons": round(float(worst), 4), "terms": [float(c) for c in coefficients]}


def split(value: mp.mpf, digits: int, pieces: int, spare: int = 0) -> list[float]:
    """Numbers that sum to `value`. `spare` zero bits make small multiples of the first exact."""
    parts = [rounded(value, digits - spare, "d" if spare else "n")]
    while len(parts) < pieces:
        parts.append(rounded(value - sum(parts), digits))
    return [float(part) for part in parts]


def constants(digits: int) -> dict[str, list[float]]:
    exponent_bits = 10 if digits == 24 else 12
    gelu_slope = 2 * mp.sqrt(2 / mp.pi)
    return {
        "ln2_short": split(mp.ln2, digits, 2, exponent_bits),
        "log10_2_short": split(mp.log10(2), digits, 2, exponent_bits),
        "quarter_pi_short": split(mp.pi / 4, digits, 2, 3),
        "ln2": split(mp.ln2, digits, 2),
        "log2_e": split(1 / mp.ln2, digits, 2),
        "log10_e": split(1 / mp.ln10, digits, 2),
        "half_pi": split(mp.pi / 2, digits, 3),
        "two_thirds": split(mp.mpf(2) / 3, digits, 2),
        "gelu_linear": split(gelu_slope, digits, 2),
        "gelu_cubic": split(gelu_slope * mp.mpf("0.044715"), digits, 2),
    }


def tables() -> dict[str, dict[str, object]]:
    return {
        dtype: {
            "polynomials": {name: solve(fit, digits) for name, fit in fits(digits == 24).items()},
            "constants": constants(digits),
        }
        for dtype, digits in DIGITS.items()
    }


if __name__ == "__main__":
    OUTPUT.write_text(json.dumps(tables(), indent=1) + "\n")
