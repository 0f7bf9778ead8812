"""Check that imports and cimports point only downward: between layers, and inside `_ops`."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1] / "src" / "tenprim"
MAY_IMPORT = {
    "errors": set(),
    "traits": {"errors"},
    "_kernels": set(),
    "_runtime": {"errors"},
    "_ops": {"_kernels", "_runtime", "errors", "traits"},
    "linalg": {"_ops", "errors"},
    "graph": {"_ops", "_kernels", "_runtime", "errors", "traits"},
    "cpu": {"_ops", "_kernels", "_runtime", "errors", "traits"},
    "_fuse": {"_ops", "_kernels", "_runtime", "cpu", "errors", "graph", "linalg", "traits"},
    "dask": {"_fuse", "_ops", "_kernels", "_runtime", "cpu", "errors", "graph", "linalg", "traits"},
}
# Each part of _ops may import only those before it. Two modules come ahead of their families: the
# map engine, which makes everyone's copies, and fused regions, which reductions read.
OPS_ORDER = (
    "kernels", "integers", "rows", "tiling", "shapes", "staging", "map.engine", "copies", "results",
    "map", "fused.region", "reduce", "strict", "index", "layout", "fused", "contract", "einsum",
    "window", "lines", "factor", "composed",
)  # fmt: skip
IMPORT = re.compile(
    r"^\s*(?:from tenprim\b([\w.]*) c?import (\([^)]*\)|.*)|c?import tenprim\b([\w.]*))", re.M
)


def imported(text: str) -> Iterator[str]:
    """The dotted name of all that a source takes from tenprim."""
    for module, names, whole in IMPORT.findall(re.sub("#.*", "", text)):
        for name in re.findall(r"(\w+|\*)(?: as \w+)?", names):
            yield f"{module}.{name}"[1:]
        if not names:
            yield whole[1:]


def place_in_ops(name: str) -> int | None:
    places = (i for i, part in enumerate(OPS_ORDER) if f"{name}.".startswith(f"_ops.{part}."))
    return next(places, None)


def faults_of(module: str, text: str) -> Iterator[str]:
    layer, place = module.split(".")[0], place_in_ops(module)
    if layer == "_ops" and place is None and module != "_ops.__init__":
        yield "has no place in OPS_ORDER"
    if re.search(r"^from \S+ cimport \*", text, re.M) and layer != "_kernels":
        yield "must name what it cimports"
    for name in imported(text):
        target = name.split(".")[0]
        if target != layer and target not in MAY_IMPORT[layer]:
            yield f"{layer} may not import {target or 'the whole package'}"
        elif place is not None and (place_in_ops(name) or 0) > place:
            yield f"{OPS_ORDER[place]} may not import {name}, which comes later in OPS_ORDER"


def faults() -> Iterator[str]:
    for path in sorted(PACKAGE.rglob("*")):
        module = ".".join(path.relative_to(PACKAGE).with_suffix("").parts)
        if path.suffix in (".py", ".pyi", ".pyx", ".pxd") and module != "__init__":
            for fault in faults_of(module, path.read_text(encoding="utf-8")):
                yield f"{path}: {fault}"


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
