"""The one table of elementwise operations.

The build makes the kernels and the public functions from it, and the tests and benchmarks read it.
float16 runs wherever float32 does.
"""

from .dtypes import BOOL, COMPLEX, FLOATS, HALF, INTEGERS, REALS, SIGNED, UNSIGNED, DTypes
from .operation import Formula, Guard, Operation, Style

X = ("x",)
PAIR = ("x1", "x2")
SCIPY, BOTH = "scipy.special.{}", "numpy.{0} scipy.special.{0}"
ZERO_DIVISOR = Guard("logic.is_zero", "DivisionByZeroError", "integer division by zero")
NEGATIVE_POWER = Guard("logic.is_negative", "ValidationError", "an integer has a negative exponent")


def signless(function: str, dtypes: DTypes = REALS) -> Formula:
    return Formula(function, dtypes, shared="signless")


def vector(function: str, dtypes: DTypes = FLOATS) -> Formula:
    return Formula(function, dtypes, "vector")


def partwise(function: str) -> Formula:
    return Formula(function, COMPLEX, "partwise")


def unchanged(dtypes: DTypes) -> Formula:
    return Formula("arithmetic.same", dtypes, shared="bits")


def integer_division(signed: str, unsigned: str) -> tuple[Formula, ...]:
    return (
        Formula(f"division.{signed}", SIGNED[:3], guard=ZERO_DIVISOR),
        Formula(f"division.{unsigned}", UNSIGNED[:3], guard=ZERO_DIVISOR),
        Formula(f"division.long_{signed}", ("int64",), "vector", guard=ZERO_DIVISOR),
        Formula(f"division.long_{unsigned}", ("uint64",), "vector", guard=ZERO_DIVISOR),
    )


def rounding(name: str, summary: str) -> Operation:
    return Operation(
        name, X, summary, (unchanged(BOOL + INTEGERS), Formula(f"arithmetic.{name}", FLOATS))
    )


def whole_power(name: str, exponent: int, cost: float) -> Operation:
    formulas = (Formula(f"arithmetic.{name}", FLOATS),)
    summary = f"x ** {exponent}."
    return Operation(name, X, summary, formulas, cost=cost, generated=False, stands_for="")


def rescaled(name: str, summary: str) -> Operation:
    formulas = (Formula(f"arithmetic.{name}", FLOATS), partwise(f"arithmetic.{name}"))
    return Operation(name, PAIR, summary, formulas, cost=2, generated=False, stands_for="")


def ordering(name: str, symbol: str, for_bools: str) -> Operation:
    formulas = (Formula(f"logic.{for_bools}", BOOL), Formula(f"logic.{name}", REALS))
    return Operation(name, PAIR, f"`x1 {symbol} x2`.", formulas, "compare")


def logical(name: str, inputs: tuple[str, ...], summary: str, function: str) -> Operation:
    formulas = (signless(f"logic.{function}", BOOL + INTEGERS),)
    return Operation(name, inputs, summary, formulas, "truth")


def bitwise(name: str, symbol: str, for_bools: str) -> Operation:
    formulas = (Formula(f"logic.{for_bools}", BOOL), signless(f"logic.{name}", INTEGERS))
    return Operation(name, PAIR, f"`x1 {symbol} x2`.", formulas, "common")


def smooth(
    function: str,
    summary: str,
    cost: float,
    inputs: tuple[str, ...] = X,
    *,
    real_only: bool = False,
    stands_for: str = "numpy.{}",
) -> Operation:
    """A math function. Its complex form has the same name in complex_math.pxd."""
    name = function.split(".")[1]
    style: Style = "angular" if name in ("sin", "cos", "tan") else "interleaved"
    style = "vector" if name == "sqrt" else style
    formulas = (Formula(function, FLOATS, style), vector(f"complex_math.{name}", COMPLEX))
    aliases = (f"arc{name[1:]}",) if name.startswith(("asin", "acos", "atan")) else ()
    kept = formulas[:1] if real_only else formulas
    return Operation(name, inputs, summary, kept, "safe", aliases, cost, stands_for=stands_for)


def activation(
    name: str, summary: str, cost: float, *, generated: bool = True, stands_for: str = ""
) -> Operation:
    formulas = (Formula(f"activations.{name}", FLOATS, "interleaved"),)
    return Operation(
        name, X, summary, formulas, cost=cost, generated=generated, stands_for=stands_for
    )


# fmt: off
ARITHMETIC = (
    Operation("add", PAIR, "`x1 + x2`.", (
        Formula("logic.either", BOOL), signless("arithmetic.add"), partwise("arithmetic.add")),
        samples=("x, y[0]", "x, y[:, :1]", "x, y, out=target")),
    Operation("subtract", PAIR, "`x1 - x2`.", (
        signless("arithmetic.subtract"), partwise("arithmetic.subtract")), "common"),
    Operation("multiply", PAIR, "`x1 * x2`.", (
        Formula("logic.both", BOOL), signless("arithmetic.multiply"),
        vector("complex_arithmetic.multiply", COMPLEX)), samples=("x, 3",)),
    Operation("divide", PAIR, "`x1 / x2`.", (
        Formula("arithmetic.divide", FLOATS), vector("complex_arithmetic.divide", COMPLEX)),
        "ratio", cost=2),
    Operation("floor_divide", PAIR, "`x1 // x2`.", (
        *integer_division("floor_quotient", "quotient"), vector("division.floor_divide")), cost=8),
    Operation("truncating_divide", PAIR, "x1 / x2 in the inputs' dtype; integers round to zero.", (
        *integer_division("quotient", "quotient"), Formula("arithmetic.divide", FLOATS),
        vector("complex_arithmetic.divide", COMPLEX)), "common", cost=4, generated=False,
        stands_for=""),
    Operation("remainder", PAIR, "`x1 % x2`, with the sign of x2.", (
        *integer_division("floor_remainder", "truncated_remainder"), vector("division.remainder")),
        cost=6),
    Operation("fmod", PAIR, "The remainder of x1 / x2, with the sign of x1.", (
        *integer_division("truncated_remainder", "truncated_remainder"), vector("division.fmod")),
        cost=6),
    Operation("maximum", PAIR, "The larger of x1 and x2, or NaN if either is.", (
        Formula("logic.either", BOOL), Formula("arithmetic.maximum", REALS))),
    Operation("minimum", PAIR, "The smaller of x1 and x2, or NaN if either is.", (
        Formula("logic.both", BOOL), Formula("arithmetic.minimum", REALS))),
    Operation("fmax", PAIR, "The larger of x1 and x2, or the other if one is NaN.", (
        Formula("logic.either", BOOL), Formula("arithmetic.maximum", INTEGERS),
        Formula("arithmetic.larger_number", FLOATS))),
    Operation("fmin", PAIR, "The smaller of x1 and x2, or the other if one is NaN.", (
        Formula("logic.both", BOOL), Formula("arithmetic.minimum", INTEGERS),
        Formula("arithmetic.smaller_number", FLOATS))),
    Operation("copysign", PAIR, "|x1| with the sign of x2.", (
        Formula("arithmetic.copysign", FLOATS),)),
    Operation("negative", X, "`-x`.", (
        Formula("arithmetic.half_negative", HALF, shared="bits"), signless("arithmetic.negative"),
        partwise("arithmetic.negative")), "common"),
    Operation("positive", X, "A copy of x.", (
        unchanged(BOOL + REALS), partwise("arithmetic.same")), generated=False),
    Operation("abs", X, "|x|, which is real for complex x.", (
        unchanged(BOOL + UNSIGNED), Formula("arithmetic.half_absolute", HALF, shared="bits"),
        Formula("arithmetic.absolute", SIGNED + FLOATS),
        Formula("complex_arithmetic.modulus", COMPLEX, "vector", real_result=True)),
        stands_for="numpy.absolute"),
    Operation("sign", X, "-1, 0 or 1; x / |x| for complex x.", (
        Formula("arithmetic.sign", REALS), vector("complex_arithmetic.sign", COMPLEX)), "common"),
    Operation("conj", X, "The complex conjugate.", (
        unchanged(REALS), vector("complex_arithmetic.conjugate", COMPLEX))),
    Operation("square", X, "`x * x`.", (
        signless("arithmetic.square"), vector("complex_arithmetic.square", COMPLEX))),
    Operation("reciprocal", X, "1 / x in the dtype of x.", (
        Formula("arithmetic.reciprocal", INTEGERS, guard=ZERO_DIVISOR),
        Formula("arithmetic.reciprocal", FLOATS), vector("complex_arithmetic.reciprocal", COMPLEX)),
        cost=2),
    whole_power("cube", 3, 1),
    whole_power("fourth_power", 4, 1),
    whole_power("inverse_square", -2, 2),
    whole_power("inverse_cube", -3, 4),
    rounding("ceil", "The least whole number that is not below x."),
    rounding("floor", "The greatest whole number that is not above x."),
    rounding("trunc", "x without its fraction."),
    Operation("rint", X, "The nearest whole number; a tie goes to the even one.", (
        Formula("arithmetic.rint", FLOATS), partwise("arithmetic.rint"))),
    rescaled("to_fraction", "x1 rounded to a multiple of 1 / x2."),
    rescaled("to_multiple", "x1 rounded to a multiple of x2."),
    Operation("clip", ("a", "min", "max"), "minimum(max, maximum(min, a)).", (
        Formula("logic.clip_truth", BOOL), Formula("arithmetic.clip", REALS)), generated=False,
        stands_for="numpy.clip numpy.ndarray.clip"),
    Operation("where", ("condition", "x", "y"), "x where condition is nonzero, and y elsewhere.", (
        Formula("logic.where", BOOL + REALS, shared="bits"),
        Formula("logic.complex_where", COMPLEX, "pick")), "choice"),
    Operation("scale", PAIR, "x1 * x2 in the dtype of x2. An integer is rounded, and saturates.", (
        Formula("scaling.scale", REALS), Formula("scaling.complex_scale", COMPLEX)),
        "scaling", cost=2, generated=False, stands_for=""),
    Operation("add_relu", PAIR, "`relu(x1 + x2)`, in one pass.", (
        Formula("logic.either", BOOL), Formula("arithmetic.add_relu", SIGNED + FLOATS),
        Formula("arithmetic.add", UNSIGNED)), stands_for=""),
)

LOGIC = (
    Operation("equal", PAIR, "`x1 == x2`.", (
        Formula("logic.agree", BOOL), signless("logic.equal"),
        Formula("logic.complex_equal", COMPLEX)), "compare", samples=("x, 1",)),
    Operation("not_equal", PAIR, "`x1 != x2`.", (
        Formula("logic.differ", BOOL), signless("logic.not_equal"),
        Formula("logic.complex_not_equal", COMPLEX)), "compare"),
    ordering("less", "<", "only_second"),
    ordering("less_equal", "<=", "implies"),
    ordering("greater", ">", "only_first"),
    ordering("greater_equal", ">=", "follows_from"),
    logical("logical_and", PAIR, "Whether both x1 and x2 are nonzero.", "both"),
    logical("logical_or", PAIR, "Whether x1 or x2 is nonzero.", "either"),
    logical("logical_xor", PAIR, "Whether just one of x1 and x2 is nonzero.", "differ"),
    logical("logical_not", X, "Whether x is zero.", "is_zero"),
    bitwise("bitwise_and", "&", "both"),
    bitwise("bitwise_or", "|", "either"),
    bitwise("bitwise_xor", "^", "differ"),
    Operation("invert", X, "`~x`.", (
        Formula("logic.is_zero", BOOL), signless("logic.invert", INTEGERS))),
    Operation("left_shift", PAIR, "`x1 << x2`. A count outside the width gives 0.", (
        signless("logic.left_shift", INTEGERS),)),
    Operation("right_shift", PAIR, "`x1 >> x2`. A count outside the width leaves only the sign.", (
        Formula("logic.right_shift", INTEGERS),)),
    Operation("isnan", X, "Whether x is NaN.", (
        signless("logic.is_nan", BOOL + REALS), Formula("logic.complex_is_nan", COMPLEX)), "test"),
    Operation("isfinite", X, "Whether x is neither infinite nor NaN.", (
        signless("logic.is_finite", BOOL + REALS), Formula("logic.complex_is_finite", COMPLEX)),
        "test"),
    Operation("isinf", X, "Whether x is infinite.", (
        signless("logic.is_nan", BOOL + INTEGERS), Formula("arithmetic.is_infinite", FLOATS),
        Formula("arithmetic.complex_is_infinite", COMPLEX)), "test"),
    Operation("signbit", X, "Whether the sign bit of x is set, as it is in -0.0.", (
        signless("logic.is_nan", BOOL + UNSIGNED), Formula("logic.is_negative", SIGNED),
        Formula("arithmetic.has_sign", FLOATS)), "test"),
)

MATH = (
    Operation("pow", PAIR, "`x1 ** x2`.", (
        Formula("power.integer_pow", SIGNED, "vector", "signless", NEGATIVE_POWER),
        vector("power.integer_pow", UNSIGNED), vector("power.pow"),
        vector("complex_math.pow", COMPLEX)), cost=8, generated=False),
    smooth("power.sqrt", "The square root.", 2),
    smooth("power.rsqrt", "`1 / sqrt(x)`.", 3, stands_for=""),
    smooth("power.cbrt", "The cube root.", 4, real_only=True, stands_for=BOTH),
    smooth("exponential.exp", "`e ** x`.", 2),
    smooth("exponential.exp2", "`2 ** x`.", 2, stands_for=BOTH),
    smooth("exponential.expm1", "`exp(x) - 1`, accurate near 0.", 3, stands_for=BOTH),
    smooth("logarithm.log", "The natural logarithm.", 3),
    smooth("logarithm.log2", "The logarithm to base 2.", 3),
    smooth("logarithm.log10", "The logarithm to base 10.", 3),
    smooth("logarithm.log1p", "`log(1 + x)`, accurate near 0.", 4, stands_for=BOTH),
    smooth("logarithm.logaddexp", "`log(exp(x1) + exp(x2))`, with no overflow on the way.", 6, PAIR,
           real_only=True),
    smooth("trigonometry.sin", "The sine of x radians.", 4),
    smooth("trigonometry.cos", "The cosine of x radians.", 4),
    smooth("trigonometry.tan", "The tangent of x radians.", 5),
    smooth("exponential.sinh", "The hyperbolic sine.", 4),
    smooth("exponential.cosh", "The hyperbolic cosine.", 4),
    smooth("exponential.tanh", "The hyperbolic tangent.", 3),
    smooth("trigonometry.asin", "The inverse sine.", 4),
    smooth("trigonometry.acos", "The inverse cosine.", 4),
    smooth("trigonometry.atan", "The inverse tangent.", 5),
    smooth("logarithm.asinh", "The inverse hyperbolic sine.", 8),
    smooth("logarithm.acosh", "The inverse hyperbolic cosine.", 8),
    smooth("logarithm.atanh", "The inverse hyperbolic tangent.", 6),
    smooth("trigonometry.atan2", "The angle of the point (x2, x1).", 4, PAIR, real_only=True),
    Operation("hypot", PAIR, "`sqrt(x1² + x2²)`, with no overflow on the way.", (
        vector("complex_arithmetic.modulus"),), cost=2),
    smooth("logarithm.xlogy", "`x * log(y)`, or 0 where x is 0 and y is not NaN.", 3, ("x", "y"),
           stands_for=SCIPY),
    smooth("exponential.erf", "The error function.", 4, real_only=True, stands_for=SCIPY),
    smooth("exponential.erfc", "`1 - erf(x)`, accurate however small.", 6, real_only=True,
           stands_for=SCIPY),
)

ACTIVATIONS = (
    Operation("relu", X, "`maximum(x, 0)`.", (
        unchanged(BOOL + UNSIGNED), Formula("arithmetic.half_relu", HALF, shared="bits"),
        Formula("arithmetic.relu", SIGNED + FLOATS)), stands_for=""),
    Operation("leaky_relu", ("x", "negative_slope"), "x, times the slope unless it is positive.", (
        Formula("arithmetic.leaky_relu", FLOATS),), generated=False, stands_for=""),
    activation("sigmoid", "`1 / (1 + exp(-x))`.", 3, stands_for="scipy.special.expit"),
    activation("silu", "`x * sigmoid(x)`.", 3),
    activation("softplus", "`log(1 + exp(x))`.", 6),
    activation("elu", "x where it is positive, and exp(x) - 1 elsewhere.", 3),
    activation("selu", "`elu` with the scales that keep a unit normal's mean and variance.", 3),
    activation("gelu", "x times the normal distribution's mass below x.", 5, generated=False),
    activation("gelu_tanh", "gelu by its usual tanh approximation.", 5, generated=False),
)
# fmt: on

# For each public function that NumPy lacks: arguments, and the result to four decimal places.
EXAMPLES = {
    "add_relu": ("[1.0, -3.0], 2.0", "[3., 0.]"),
    "rsqrt": ("[4.0, 0.25]", "[0.5, 2. ]"),
    "xlogy": ("[0.0, 2.0], [0.0, np.e]", "[0., 2.]"),
    "erf": ("[0.0, 1.0]", "[0.    , 0.8427]"),
    "erfc": ("[0.0, 1.0]", "[1.    , 0.1573]"),
    "relu": ("[-1.0, 2.0]", "[0., 2.]"),
    "sigmoid": ("[0.0, 1.0]", "[0.5   , 0.7311]"),
    "silu": ("[-1.0, 1.0]", "[-0.2689,  0.7311]"),
    "softplus": ("[0.0, 50.0]", "[ 0.6931, 50.    ]"),
    "elu": ("[-1.0, 1.0]", "[-0.6321,  1.    ]"),
    "selu": ("[-1.0, 1.0]", "[-1.1113,  1.0507]"),
}

# Each family is one compiled module per instruction set.
FAMILIES = {"arithmetic": ARITHMETIC, "logic": LOGIC, "math": MATH, "activations": ACTIVATIONS}
OPERATIONS = {operation.name: operation for family in FAMILIES.values() for operation in family}
