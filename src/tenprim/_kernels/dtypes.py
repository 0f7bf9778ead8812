"""The supported dtypes, by NumPy's names, in the groups that the tables use."""

DTypes = tuple[str, ...]

BOOL: DTypes = ("bool",)
SIGNED: DTypes = ("int8", "int16", "int32", "int64")
UNSIGNED: DTypes = ("uint8", "uint16", "uint32", "uint64")
INTEGERS = SIGNED + UNSIGNED
HALF: DTypes = ("float16",)
FLOATS: DTypes = ("float32", "float64")
COMPLEX: DTypes = ("complex64", "complex128")
REALS = INTEGERS + FLOATS
INEXACT = FLOATS + COMPLEX

# A dtype's place here is its code in compiled modules.
ALL = BOOL + INTEGERS + HALF + FLOATS + COMPLEX


def item_size(dtype: str) -> int:
    return 1 if dtype == "bool" else int("".join(filter(str.isdigit, dtype))) // 8


def real_part(dtype: str) -> str:
    return FLOATS[COMPLEX.index(dtype)] if dtype in COMPLEX else dtype


def unsigned(dtype: str) -> str:
    """The unsigned twin of a signed dtype. Any other dtype is its own."""
    return f"u{dtype}" if dtype in SIGNED else dtype


def computed_in(dtype: str) -> str:
    return "float32" if dtype in HALF else dtype
