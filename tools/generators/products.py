"""Instantiate the contraction kernels, and the micro-kernel at every size of tile."""

from itertools import product

from _kernels.dtypes import FLOATS, item_size, real_part
from _kernels.products import SEMIRINGS

from .common import INLINING, exports, function, like, parts, returns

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
        # To save build time, rare kernels leave some heights to the tallest; more so without FMA.
        rare = algebra != "STANDARD" or (way == "windows" and dtype not in FLOATS)
        height = 6 if rare and height == 4 else height
        plain = 2 if height == 2 and not rare and dtype in FLOATS else 6
        name = f"{way}_{algebra}_{dtype}_{height}_by_{vectors}"
        if f"void {name}(" not in text:
            constants = (
                f"{algebra}, {like(dtype)}, {height}, {vectors}, {ragged}, {way == 'windows'}"
            )
            kind = returns("void", dtype, algebra == "STANDARD")
            text += function(
                f"{kind} {name}(const Product* product, const TileRun* run)",
                [f"multiply_tiles({constants}, product, run)"],
            )
        text += (
            f"{table}[{i}] = {name} if HAS_FMA else {way}_{algebra}_{dtype}_{plain}_by_{vectors}\n"
        )
    return text


def module() -> str:
    text, names = INLINING + HEADER, []
    for size, count in product(
        (4, 8), (1, 2)
    ):  # the loop over tiles needs only the element's layout
        text += function(
            f"void cover_{size}_{count}(const Product* product, const TileKernel* variants)",
            [f"multiply_block(product, variants, {size}, {count})"],
        )
    for algebra, dtypes, *_ in SEMIRINGS.values():
        tiled = ("tiles", "windows") if algebra == "STANDARD" else ("tiles",)
        for lane in dict.fromkeys(map(real_part, dtypes)):
            text += "".join(variants(algebra, lane, way) for way in tiled)
        for dtype in dtypes:
            lane = real_part(dtype)
            cover = f"cover_{item_size(lane)}_{parts(dtype)}"
            bodies = {way: [f"{cover}(product, variants_{way}_{algebra}_{lane})"] for way in tiled}
            if dtype == lane and algebra == "STANDARD":
                tiny = f"if not multiply_tiny({like(dtype)}, product):"
                bodies["tiles"] = [tiny, f"    {bodies['tiles'][0]}"]
            arguments = f"{algebra}, {like(dtype)}, {parts(dtype)}, product"
            bodies["dots"] = [f"multiply_dots({arguments})"]
            bodies["lanes"] = [f"multiply_lanewise({arguments})"]
            for way, body in bodies.items():
                names.append(f"{way}_{algebra}_{dtype}")
                kind = returns("void", dtype, algebra == "STANDARD" and way not in tiled)
                text += function(f"{kind} {names[-1]}(const Product* product)", body)
    return text + exports(names)
