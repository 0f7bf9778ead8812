"""Check that imports and cimports between tenprim's layers point only downward."""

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
IMPORT = re.compile(
    r"^\s*(?:from tenprim c?import ([\w, ]+)|(?:from|c?import) tenprim\b\.?(\w*))", re.M
)


def faults() -> Iterator[str]:
    for path in sorted(PACKAGE.rglob("*")):
        layer = Path(path.relative_to(PACKAGE).parts[0]).stem
        if path.suffix not in (".py", ".pyi", ".pyx", ".pxd") or layer == "__init__":
            continue
        for names, module in IMPORT.findall(path.read_text(encoding="utf-8")):
            for target in names.replace(",", " ").split() or [module]:
                if target != layer and target not in MAY_IMPORT[layer]:
                    yield f"{path}: {layer} may not import {target or 'the whole package'}"


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
