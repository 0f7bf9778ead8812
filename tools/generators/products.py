"""Instantiate the contraction kernels, and the micro-kernel at every size of tile."""

from _kernels.dtypes import item_size, real_part
from _kernels.products import DTYPES

from .common import exports, function, like, parts

HEADER = """\
from tenprim._kernels.abi cimport Product
from tenprim._kernels.products.dots cimport multiply_dots
from tenprim._kernels.products.tiles cimport *
from tenprim._kernels.products.tiny cimport multiply_tiny
from tenprim._kernels.simd cimport *

PANEL_BYTES = PANEL_VECTORS * VECTOR_BYTES
"""
WIDTHS = [*((vectors, True) for vectors in "1234"), ("PANEL_VECTORS", False)]


def variants(dtype: str) -> str:
    sizes = [(height, *width) for height in (2, 4, 6) for width in WIDTHS]
    text = f"\ncdef TileKernel variants_{dtype}[{len(sizes)}]\n"
    for i, (height, vectors, ragged) in enumerate(sizes):
        name = f"tile_{dtype}_{height}_by_{vectors}"
        text += function(
            f"void {name}(const Product* product, const TileRun* run)",
            [f"multiply_tiles({like(dtype)}, {height}, {vectors}, {ragged}, product, run)"],
        )
        text += f"variants_{dtype}[{i}] = {name}\n"
    return text


def module() -> str:
    text = HEADER + "".join(map(variants, dict.fromkeys(map(real_part, DTYPES))))
    for dtype in DTYPES:
        lane = real_part(dtype)
        body = [f"multiply_block(product, variants_{lane}, {item_size(lane)}, {parts(dtype)})"]
        if dtype == lane:
            body = [f"if not multiply_tiny({like(dtype)}, product):", f"    {body[0]}"]
        text += function(f"void tiles_{dtype}(const Product* product)", body)
        text += function(
            f"void dots_{dtype}(const Product* product)",
            [f"multiply_dots({like(dtype)}, {parts(dtype)}, product)"],
        )
    return text + exports(f"{way}_{dtype}" for dtype in DTYPES for way in ("tiles", "dots"))
