"""Instantiate the contraction kernels, and the micro-kernel at every size of tile."""

from _kernels.dtypes import item_size, real_part
from _kernels.products import SEMIRINGS

from .common import exports, function, like, parts

HEADER = """\
from tenprim._kernels.abi cimport *
from tenprim._kernels.products.dots cimport multiply_dots
from tenprim._kernels.products.tiles cimport *
from tenprim._kernels.products.tiny cimport multiply_tiny
from tenprim._kernels.simd cimport *

PANEL_BYTES = PANEL_VECTORS * VECTOR_BYTES
"""
WIDTHS = [*((vectors, True) for vectors in "1234"), ("PANEL_VECTORS", False)]


def variants(algebra: str, dtype: str) -> str:
    sizes = [(height, *width) for height in (2, 4, 6) for width in WIDTHS]
    table = f"variants_{algebra}_{dtype}"
    text = f"\ncdef TileKernel {table}[{len(sizes)}]\n"
    for i, (height, vectors, ragged) in enumerate(sizes):
        # The other algebras share a variant between two heights, to save build time.
        height = 6 if algebra != "STANDARD" and height == 4 else height
        name = f"tile_{algebra}_{dtype}_{height}_by_{vectors}"
        if f"void {name}(" not in text:
            constants = f"{algebra}, {like(dtype)}, {height}, {vectors}, {ragged}"
            text += function(
                f"void {name}(const Product* product, const TileRun* run)",
                [f"multiply_tiles({constants}, product, run)"],
            )
        text += f"{table}[{i}] = {name}\n"
    return text


def module() -> str:
    text, names = HEADER, []
    for algebra, dtypes, *_ in SEMIRINGS.values():
        text += "".join(variants(algebra, lane) for lane in dict.fromkeys(map(real_part, dtypes)))
        for dtype in dtypes:
            lane = real_part(dtype)
            layout = f"variants_{algebra}_{lane}, {item_size(lane)}, {parts(dtype)}"
            tiles = [f"multiply_block(product, {layout})"]
            if dtype == lane and algebra == "STANDARD":
                tiles = [f"if not multiply_tiny({like(dtype)}, product):", f"    {tiles[0]}"]
            dots = [f"multiply_dots({algebra}, {like(dtype)}, {parts(dtype)}, product)"]
            for way, body in (("tiles", tiles), ("dots", dots)):
                names.append(f"{way}_{algebra}_{dtype}")
                text += function(f"void {names[-1]}(const Product* product)", body)
    return text + exports(names)
