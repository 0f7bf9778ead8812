"""References in higher precision, inputs that are dense near hard points, and errors in ULP."""

import mpmath
import numpy as np
from scipy import special

WIDER = {
    np.float16: np.float64,
    np.float32: np.float64,
    np.float64: np.longdouble,
    np.complex64: np.complex128,
    np.complex128: np.clongdouble,
}


def in_mpmath(function, in_float64):
    """SciPy has no long double special functions, so mpmath stands in there."""

    def value(x):
        with mpmath.workprec(90):
            # Far enough out, erf and the normal distribution have settled.
            return np.longdouble(str(function(mpmath.mpf(float(np.clip(x, -50, 50))))))

    return lambda x: in_float64(x) if x.dtype == np.float64 else np.vectorize(value)(x)


normal_mass = in_mpmath(mpmath.ncdf, special.ndtr)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def gate(x, share):
    return np.where(x == -np.inf, -0.0, x * share)


def gelu_tanh(x):
    real = x.dtype.type
    slope = np.sqrt(2 / np.arccos(real(-1)))
    return gate(x, sigmoid(2 * slope * (x + real("0.044715") * x * x * x)))


def selu(x):
    real = x.dtype.type
    below = real("1.6732632423543772848170429916717") * np.expm1(x)
    return real("1.0507009873554804934193349852946") * np.where(x > 0, x, below)


def log1p(x):
    if x.dtype.kind != "c":
        return np.log1p(x)
    # NumPy takes log |1 + z|, which loses the digits of a small z.
    result = np.log(1 + x)
    near = abs(x) < 0.5
    result.real[near] = np.log1p(2 * x.real + x.real**2 + x.imag**2)[near] / 2
    result.imag = np.arctan2(x.imag, 1 + x.real)
    return result


NUMPY_NAMES = (
    "sqrt exp exp2 expm1 log log2 log10 sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh"
)
ACTIVATIONS = {
    "sigmoid": sigmoid,
    "silu": lambda x: gate(x, sigmoid(x)),
    "softplus": lambda x: np.maximum(x, 0) + np.log1p(np.exp(-abs(x))),
    "elu": lambda x: np.where(x > 0, x, np.expm1(x)),
    "selu": selu,
    "gelu": lambda x: gate(x, normal_mass(x) * (x > -50)),
    "gelu_tanh": gelu_tanh,
}
POWERS = {"cube": 3, "fourth_power": 4, "inverse_square": -2, "inverse_cube": -3}
UNARY = {
    **{name: getattr(np, name) for name in NUMPY_NAMES.split()},
    "log1p": log1p,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    **{name: lambda x, y=exponent: np.power(x, y) for name, exponent in POWERS.items()},
    "erf": in_mpmath(mpmath.erf, special.erf),
    "erfc": in_mpmath(mpmath.erfc, special.erfc),
    "cbrt": np.cbrt,
    **ACTIVATIONS,
}
BINARY = {
    "pow": np.power,
    "atan2": np.arctan2,
    "hypot": np.hypot,
    "logaddexp": np.logaddexp,
    "xlogy": lambda x, y: np.where((x == 0) & ~np.isnan(y), 0, x * np.log(y)),
}
REFERENCES = UNARY | BINARY
SLOW_IN_FLOAT64 = ("erf", "erfc", "gelu")


def real_sample(dtype, count, rng):
    """Any bit pattern, everyday sizes, and the neighbourhoods where methods change or cancel."""
    info, part = np.finfo(dtype), count // 6
    ends = np.log([info.max, info.smallest_normal, info.smallest_subnormal], dtype=np.float64)
    landmarks = [0.25, 0.5, 1, 2, 2**0.5, 0.5**0.5, 2**0.5 - 1, 1 - 0.5**0.5, 1 / 3, *ends]
    landmarks += [*ends / np.log(2), *np.sqrt(-2 * ends[1:]), *np.arange(1, 8) * np.log(2) / 4]
    nudge = 1 + rng.choice([-1, 1], part) * 2.0 ** rng.uniform(-info.nmant, -2, part)
    with np.errstate(all="ignore"):
        pieces = [
            rng.integers(0, 256, part * info.bits // 8, np.uint8).view(dtype),
            rng.uniform(-1, 1, part),
            2.0 ** rng.uniform(-info.nmant - 4, 1, part),
            2.0 ** rng.uniform(-1, 10.2, part),
            rng.choice(landmarks, part) * nudge,
            np.rint(2.0 ** rng.uniform(0, 34, part)) * np.pi / 2,
        ]
        values = np.concatenate([piece.astype(dtype) for piece in pieces])
    values[np.isnan(values)] = 0
    return rng.permutation(np.copysign(values, rng.choice([-1, 1], len(values)).astype(dtype)))


def sample(name, dtype, count, seed):
    """The arguments of one call."""
    rng = np.random.default_rng(seed)
    real = np.finfo(dtype).dtype.type

    def draw():
        values = real_sample(real, count, rng)
        if np.dtype(dtype).kind != "c":
            return values
        z = np.stack([values, real_sample(real, count, rng)], -1).view(dtype)[:, 0]
        z[::8] = np.exp(1j * rng.uniform(-4, 4, len(z[::8])))
        z.imag[1::16] = np.copysign(0, z.imag[1::16])
        z.real[2::16] = np.copysign(0, z.real[2::16])
        if name == "exp2":  # past this, the reference itself loses the angle
            z.imag[abs(z.imag) > 1000] = 1
        return z

    arguments = [draw() for _ in range(2 if name in BINARY else 1)]
    if name == "pow":
        # Exponents that put the result anywhere in range, and whole ones.
        x, y = arguments
        with np.errstate(all="ignore"):
            reach = np.log(np.finfo(dtype).max) * rng.uniform(-1.1, 1, len(x))
            x[::2] = abs(x[::2])
            y[::2] = np.nan_to_num((reach / np.log(abs(x))).astype(real))[::2]
            y[1::4] = rng.integers(-5, 6, len(y[1::4]))
    return arguments


def ulp_errors(result, exact):
    """The error in units of the last place of the exact value, or of its modulus.

    Where the exact value rounds to an infinity or is NaN, anything else is infinitely wrong.
    """
    info = np.finfo(result.dtype)
    with np.errstate(all="ignore"):
        size = abs(exact)
        unit = np.ldexp(size.dtype.type(1), np.frexp(size)[1] - info.nmant - 1)
        errors = abs(result - exact) / np.maximum(unit * (size > 0), info.smallest_subnormal)
        odd = np.flatnonzero(~np.isfinite(errors))
        rounded = exact[odd].astype(result.dtype)
        if result.dtype.kind == "c":
            alike = ~np.isfinite(rounded) | (size[odd] > info.max)
        else:
            alike = (result[odd] == rounded) | (np.isnan(result[odd]) & np.isnan(rounded))
        errors[odd] = np.where(alike, 0, np.inf)
    return errors


def errors_of(function, name, arguments):
    with np.errstate(all="ignore"):
        wide = [x.astype(WIDER[x.dtype.type]) for x in arguments]
        errors = ulp_errors(function(*arguments), REFERENCES[name](*wide))
        if name == "logaddexp":  # the larger input may cancel what the smaller adds to it
            exact = np.logaddexp(*wide)
            errors = errors / np.fmax(1, -np.maximum(*wide) / abs(exact)).clip(max=1e30)
        if name == "pow" and wide[0].dtype.kind == "c":
            # Rounding y log x moves the result by this much, and past 1 / eps it means nothing.
            spread = 1 + abs(wide[1] * np.log(wide[0]))
            errors = np.where(spread < 0.01 / np.finfo(arguments[0].dtype).eps, errors / spread, 0)
    return errors
