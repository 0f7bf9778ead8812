"""Instantiate the kernels of the window engine."""

from itertools import product

from _kernels.dtypes import FLOATS

from .common import like, module_of

SQUARES = ((2, 2), (3, 1), (3, 2), (5, 1), (5, 2), (7, 1))  # windows and strides


def module() -> str:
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
    return module_of("windows", ["stencils"], kernels)
