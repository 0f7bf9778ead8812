"""Instantiate the kernels of the index engine and of the window engine."""

from itertools import product

from _kernels.dtypes import FLOATS, REALS, UNSIGNED

from .common import exports, function, like

SQUARES = ((2, 2), (3, 1), (3, 2), (5, 1), (5, 2), (7, 1))  # windows and strides
HEADER = """\
from tenprim._kernels.abi cimport *
from tenprim._kernels.folds.simple cimport MAXIMUM, MINIMUM, SUM
from tenprim._kernels.simd cimport *
"""


def _module(files: list[str], kernels: dict[str, tuple[str, list[str]]]) -> str:
    """Each kernel has a signature with a place for its name, and a body."""
    functions = (function(form.format(name), body) for name, (form, body) in kernels.items())
    imports = "".join(f"cimport tenprim._kernels.{file} as {file}\n" for file in files)
    return imports + HEADER + "".join(functions) + exports(kernels)


def indexing_module() -> str:
    form = "bint {}(const Moves* job)"
    kernels = {
        "gather": (form, ["return moves.copy(job[0], True)"]),
        "replace": (form, ["return moves.copy(job[0], False)"]),
        "count_flags": (
            "Py_ssize_t {}(const char* flags, Py_ssize_t length)",
            ["return masks.count_flags(flags, length)"],
        ),
        "compress": (
            "void {}(char* out, Py_ssize_t count, const char* data, const char* flags, "
            "Py_ssize_t length, Py_ssize_t size)",
            ["masks.compress(out, count, data, flags, length, size, orders)"],
        ),
    }
    modes = (
        ("add", "SUM", UNSIGNED + FLOATS),
        ("max", "MAXIMUM", REALS),
        ("min", "MINIMUM", REALS),
    )
    for mode, how, dtypes in modes:
        for dtype in dtypes:
            call = f"return moves.accumulate({how}, {like(dtype)}, job[0])"
            kernels[f"{mode}_{dtype}"] = (form, [call])
    table = "cdef unsigned int[8 * 272] orders\nmasks.list_orders(orders)\n"
    return _module(["masks", "moves"], kernels) + table


def windows_module() -> str:
    kernels = {}
    for name, dtypes in (("sum", ("uint32", "uint64")), ("max", ("int32", "int64", "uint64"))):
        for dtype in dtypes + FLOATS:
            call = f"stencils.slide({name == 'sum'}, {like(dtype)}, job)"
            kernels[f"{name}_{dtype}"] = ("void {}(const Stencil* job)", [call])
        for dtype, (window, stride) in product(FLOATS, SQUARES):
            constants = f"{name == 'sum'}, {like(dtype)}, {window}, {stride}"
            kernels[f"{name}_{dtype}_{window}_{stride}"] = (
                "void {}(const Stencil* job, Sweep across, Sweep down)",
                [f"stencils.slide_square({constants}, job, across, down)"],
            )
    for name in ("to_points", "from_points"):
        for dtype in FLOATS:
            tall, flat = (f"    stencils.{name}({like(dtype)}, {n}, tile[0])" for n in (4, 1))
            body = ["if tile.tall:", tall, "else:", flat]
            kernels[f"{name}_{dtype}"] = ("void {}(const WinogradTile* tile)", body)
    return _module(["stencils"], kernels)
