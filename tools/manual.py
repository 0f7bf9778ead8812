"""MkDocs hooks. The quick start is the README, and the reference comes from the docstrings."""

import enum
import inspect
import re
from collections.abc import Iterator
from pathlib import Path

from mkdocs.structure.files import File

import tenprim as tp

ROOT = Path(__file__).resolve().parents[1]
MODULES = {"tp": tp, "tp.linalg": tp.linalg, "tp.traits": tp.traits, "tp.graph": tp.graph}


def signature(function: object) -> str:
    """Names and defaults. The annotations would say little but that tensors are arrays."""
    full = inspect.signature(function)
    kept = [p.replace(annotation=p.empty) for name, p in full.parameters.items() if name != "self"]
    return str(full.replace(parameters=kept, return_annotation=full.empty))


def describe(name: str, value: object) -> Iterator[str]:
    if inspect.isroutine(value):
        yield f"**`{name}{signature(value)}`**"
        yield inspect.getdoc(value) or ""
    elif inspect.isclass(value):
        yield f"### {name}"
        yield inspect.cleandoc(vars(value).get("__doc__") or "")
        if issubclass(value, enum.Enum):
            yield " ".join(f"`{member}`" for member in value.__members__)
            return
        for method in (key for key in vars(value) if not key.startswith("_")):
            if inspect.isroutine(getattr(value, method)):
                yield from describe(f"{value.__name__}.{method}", getattr(value, method))


def reference() -> str:
    parts, seen = ["# API reference"], set()
    for prefix, module in MODULES.items():
        parts.append(f"## {prefix}")
        members = {name: getattr(module, name) for name in dir(module) if not name.startswith("_")}
        for name in sorted(members, key=lambda name: inspect.isclass(members[name])):
            if inspect.isroutine(members[name]) or id(members[name]) not in seen:
                seen.add(id(members[name]))
                parts += describe(f"{prefix}.{name}", members[name])
    return "\n\n".join(filter(None, parts))


def on_files(files, config):
    readme = (ROOT / "README.md").read_text().replace("](docs/", "](")
    files.append(File.generated(config, "index.md", content=readme))
    files.append(File.generated(config, "reference.md", content=reference()))
    for example in (ROOT / "examples").glob("*.py"):
        files.append(File.generated(config, f"examples/{example.name}", abs_src_path=str(example)))
    return files


def on_page_markdown(markdown, **_):
    return re.sub(r"\]\(\.\./examples/", "](examples/", markdown)
