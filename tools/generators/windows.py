"""Instantiate the kernels of the window engine."""

from itertools import product

from _kernels.dtypes import FLOATS

from .common import like, module_of, returns

SQUARES = ((2, 2), (3, 1), (3, 2), (5, 1), (5, 2), (7, 1))  # windows and strides
WEIGHINGS = {"": "SHARED", "_by_row": "BY_ROW", "_by_lane": "BY_LANE"}


def _at_either_height(tall: str, name: str, dtype: str, arguments: str) -> list[str]:
    square, flat = (f"return winograd.{name}({like(dtype)}, {n}, {arguments})" for n in (4, 1))
    return [f"if {tall}:", f"    {square}", flat]


def module() -> str:
    kernels = {}
    for name, dtypes in (("sum", ("uint32", "uint64")), ("max", ("int32", "int64", "uint64"))):
        for dtype in dtypes + FLOATS:
            for suffix, how in (WEIGHINGS if name == "sum" else {"": "UNWEIGHTED"}).items():
                call = f"stencils.slide(stencils.{how}, {like(dtype)}, job)"
                kernels[f"{name}_{dtype}{suffix}"] = (
                    returns("void", dtype) + " {}(const Stencil* job)",
                    [call],
                )
        for dtype, (window, stride) in product(FLOATS, SQUARES):
            constants = f"{name == 'sum'}, {like(dtype)}, {window}, {stride}"
            kernels[f"{name}_{dtype}_{window}_{stride}"] = (
                returns("void", dtype, window <= 3)
                + " {}(const Stencil* job, Sweep across, Sweep down)",
                [f"stencils.slide_square({constants}, job, across, down)"],
            )
    for dtype in FLOATS:
        for name in ("to_points", "from_points", "from_sums"):
            kernels[f"{name}_{dtype}"] = (
                "common_bint {}(const WinogradTile* tile)",
                _at_either_height("tile.tall", name, dtype, "tile[0]"),
            )
        kernels[f"from_taps_{dtype}"] = (
            "bint {}(bint tall, const char* taps, char* points, Py_ssize_t depth, Py_ssize_t row)",
            _at_either_height("tall", "from_taps", dtype, "taps, points, depth, row"),
        )
    return module_of("windows", ["stencils", "winograd"], kernels)
