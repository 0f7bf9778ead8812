from typing import Any, Protocol

from numpy.typing import ArrayLike, DTypeLike, NDArray

class _Unary(Protocol):
    def __call__(
        self, x: ArrayLike, /, out: NDArray[Any] | None = None, *, dtype: DTypeLike | None = None
    ) -> Any: ...

class _Binary(Protocol):
    def __call__(
        self,
        x1: ArrayLike,
        x2: ArrayLike,
        /,
        out: NDArray[Any] | None = None,
        *,
        dtype: DTypeLike | None = None,
    ) -> Any: ...

class _Ternary(Protocol):
    def __call__(
        self,
        x1: ArrayLike,
        x2: ArrayLike,
        x3: ArrayLike,
        /,
        out: NDArray[Any] | None = None,
        *,
        dtype: DTypeLike | None = None,
    ) -> Any: ...

add: _Binary
subtract: _Binary
multiply: _Binary
divide: _Binary
floor_divide: _Binary
remainder: _Binary
fmod: _Binary
maximum: _Binary
minimum: _Binary
negative: _Unary
abs: _Unary
sign: _Unary
conj: _Unary
square: _Unary
reciprocal: _Unary
ceil: _Unary
floor: _Unary
trunc: _Unary
rint: _Unary
where: _Ternary
add_relu: _Binary
equal: _Binary
not_equal: _Binary
less: _Binary
less_equal: _Binary
greater: _Binary
greater_equal: _Binary
logical_and: _Binary
logical_or: _Binary
logical_xor: _Binary
logical_not: _Unary
bitwise_and: _Binary
bitwise_or: _Binary
bitwise_xor: _Binary
invert: _Unary
left_shift: _Binary
right_shift: _Binary
isnan: _Unary
isfinite: _Unary
sqrt: _Unary
rsqrt: _Unary
exp: _Unary
exp2: _Unary
expm1: _Unary
log: _Unary
log2: _Unary
log10: _Unary
log1p: _Unary
sin: _Unary
cos: _Unary
tan: _Unary
sinh: _Unary
cosh: _Unary
tanh: _Unary
asin: _Unary
arcsin: _Unary
acos: _Unary
arccos: _Unary
atan: _Unary
arctan: _Unary
asinh: _Unary
arcsinh: _Unary
acosh: _Unary
arccosh: _Unary
atanh: _Unary
arctanh: _Unary
atan2: _Binary
arctan2: _Binary
hypot: _Binary
xlogy: _Binary
erf: _Unary
relu: _Unary
sigmoid: _Unary
silu: _Unary
softplus: _Unary
elu: _Unary
selu: _Unary
