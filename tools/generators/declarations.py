"""Shows two Python tables to Cython: the dtypes, and the tuning constants."""

import runpy
from pathlib import Path

from _kernels import dtypes as table

TUNING = Path(table.__file__).parents[1] / "_runtime" / "tuning.py"
GROUPS = {
    "is_integer": table.INTEGERS,
    "is_unsigned": table.UNSIGNED,
    "is_float": table.HALF + table.FLOATS,
    "is_complex": table.COMPLEX,
    "is_inexact": table.HALF + table.INEXACT,
    "has_single_parts": tuple(d for d in table.ALL if table.real_part(d) == "float32"),
}
MAPPINGS = (table.computed_in, table.real_part)

DTYPES = '''"""A small integer code for each dtype. Only these facts may depend on their order."""

cimport numpy as cnp

cdef enum:
    UNSUPPORTED = -1
    {members}
    DTYPES

cdef extern from *:
    """
    static const int tp_type_numbers[] = {{{numbers}}};
    static const int tp_item_sizes[] = {{{sizes}}};
    static const signed char tp_codes[NPY_NTYPES_LEGACY] = {{
        [0 ... NPY_NTYPES_LEGACY - 1] = -1, {codes}}};
    """
    const int* TYPE_NUMBERS "tp_type_numbers"
    const int* ITEM_SIZES "tp_item_sizes"
    const signed char* CODES "tp_codes"  # by NumPy's type number
    const int TYPE_COUNT "NPY_NTYPES_LEGACY"

cdef inline int code_of_type(int type_number) noexcept nogil:
    return CODES[type_number] if 0 <= type_number < TYPE_COUNT else <int>UNSUPPORTED

cdef inline int code_of(cnp.ndarray array) noexcept:
    return code_of_type(cnp.PyArray_TYPE(array))

cdef inline int storage_of(cnp.ndarray array) noexcept:
    """The dtype's code, plus DTYPES if its bytes are swapped."""
    return code_of(array) + (0 if cnp.PyArray_ISNOTSWAPPED(array) else DTYPES)

cdef inline int parts_of(int code) noexcept nogil:
    return 2 if is_complex(code) else 1
'''


def _fact(kind: str, name: str, value: str) -> str:
    return f"\ncdef inline {kind} {name}(int code) noexcept nogil:\n    return {value}\n"


def dtypes() -> str:
    names = [dtype.upper() for dtype in table.ALL]
    codes = [f"[NPY_{name}] = {code}" for code, name in enumerate(names)]
    # C has more integer types than sizes, and NumPy numbers each of them.
    for sign in ("", "U"):
        narrow, wide = names.index(f"{sign}INT32"), names.index(f"{sign}INT64")
        codes += [
            f"[NPY_{sign}INT] = {narrow}",
            f"[NPY_{sign}LONG] = sizeof(long) == 8 ? {wide} : {narrow}",
            f"[NPY_{sign}LONGLONG] = {wide}",
        ]
    text = DTYPES.format(
        members="\n    ".join(names),
        numbers=", ".join(f"NPY_{name}" for name in names),
        sizes=", ".join(str(table.item_size(dtype)) for dtype in table.ALL),
        codes=", ".join(codes),
    )
    for name, group in GROUPS.items():
        text += _fact("bint", name, f"code in ({', '.join(group).upper()},)")
    for to in MAPPINGS:
        cases = [f"<int>{to(d).upper()} if code == {d.upper()}" for d in table.ALL if to(d) != d]
        text += _fact("int", to.__name__, " else ".join([*cases, "code"]))
    return text


def tuning() -> str:
    """Each stands for its digits in the C, so a change recompiles only the modules that use it."""
    constants = runpy.run_path(str(TUNING)).items()
    lines = [f'        {name} "{value}"\n' for name, value in constants if type(value) is int]
    return "cdef extern from *:\n    enum:\n" + "".join(lines)
