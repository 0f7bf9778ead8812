"""Instantiate the contraction kernels, and the micro-kernel at every size of tile."""

from _kernels.dtypes import FLOATS, item_size, real_part
from _kernels.products import SEMIRINGS

from .common import exports, function, like, parts

HEADER = """\
from tenprim._kernels.abi.products cimport *
from tenprim._kernels.products.dots cimport multiply_dots
from tenprim._kernels.products.lanewise cimport multiply_lanewise
from tenprim._kernels.products.tiles cimport *
from tenprim._kernels.products.tiny cimport multiply_tiny
from tenprim._kernels.simd cimport *

PANEL_BYTES = PANEL_VECTORS * VECTOR_BYTES
"""
WIDTHS = [*((vectors, True) for vectors in "1234"), ("PANEL_VECTORS", False)]


def variants(algebra: str, dtype: str, way: str) -> str:
    sizes = [(height, *width) for height in (2, 4, 6) for width in WIDTHS]
    table = f"variants_{way}_{algebra}_{dtype}"
    text = f"\ncdef TileKernel {table}[{len(sizes)}]\n"
    for i, (height, vectors, ragged) in enumerate(sizes):
        # Rare kernels share a variant between two heights, to save build time.
        rare = algebra != "STANDARD" or (way == "windows" and dtype not in FLOATS)
        height = 6 if rare and height == 4 else height
        name = f"{way}_{algebra}_{dtype}_{height}_by_{vectors}"
        if f"void {name}(" not in text:
            constants = (
                f"{algebra}, {like(dtype)}, {height}, {vectors}, {ragged}, {way == 'windows'}"
            )
            text += function(
                f"void {name}(const Product* product, const TileRun* run)",
                [f"multiply_tiles({constants}, product, run)"],
            )
        text += f"{table}[{i}] = {name}\n"
    return text


def module() -> str:
    text, names = HEADER, []
    for algebra, dtypes, *_ in SEMIRINGS.values():
        tiled = ("tiles", "windows") if algebra == "STANDARD" else ("tiles",)
        for lane in dict.fromkeys(map(real_part, dtypes)):
            text += "".join(variants(algebra, lane, way) for way in tiled)
        for dtype in dtypes:
            lane = real_part(dtype)
            layout = f"{algebra}_{lane}, {item_size(lane)}, {parts(dtype)}"
            bodies = {way: [f"multiply_block(product, variants_{way}_{layout})"] for way in tiled}
            if dtype == lane and algebra == "STANDARD":
                tiny = f"if not multiply_tiny({like(dtype)}, product):"
                bodies["tiles"] = [tiny, f"    {bodies['tiles'][0]}"]
            arguments = f"{algebra}, {like(dtype)}, {parts(dtype)}, product"
            bodies["dots"] = [f"multiply_dots({arguments})"]
            bodies["lanes"] = [f"multiply_lanewise({arguments})"]
            for way, body in bodies.items():
                names.append(f"{way}_{algebra}_{dtype}")
                text += function(f"void {names[-1]}(const Product* product)", body)
    return text + exports(names)
