"""MkDocs hooks. The quick start is the README, and the reference has a page for each family.

mkdocstrings renders the reference. It reads classes from their source, and is shown the functions
as they are at run time, since many are compiled or made from a table.
"""

import inspect
import re
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

import griffe
from mkdocs.structure.files import File

import tenprim as tp
from tenprim._ops.rows import ROWS

ROOT = Path(__file__).resolve().parents[1]
MODULES_OF_FUNCTIONS = ("tenprim", "tenprim.linalg", "tenprim.dask", "tenprim.dask.linalg")
# A family that is not here comes last, under its own name.
TITLES = {
    "arithmetic": "Arithmetic",
    "logic": "Logic",
    "math": "Math",
    "activations": "Activations",
    "reductions": "Reductions",
    "scans": "Scans",
    "order": "Sorting and selection",
    "norms": "Softmax and norms",
    "products": "Products",
    "windows": "Convolution and pooling",
    "indexing": "Indexing",
    "layout": "Layout",
    "linalg": "Linear algebra",
    "fusion": "Fusion",
    "settings": "Settings",
    "errors": "Errors",
    "dask": "tenprim.dask",
    "traits": "Traits",
    "cpu": "CPU classes",
    "graph": "Graphs",
}
UNDECLARED = {"tenprim.fuse": "fusion", "tenprim.EinsumPlan": "products"}


def members(module_name: str) -> Iterator[tuple[str, object]]:
    """The public functions and classes."""
    module = import_module(module_name)
    for name in sorted(getattr(module, "__all__", dir(module))):
        value = getattr(module, name)
        ours = str(getattr(value, "__module__", "")).startswith("tenprim")
        if ours and name[0] != "_" and (inspect.isroutine(value) or inspect.isclass(value)):
            yield name, value


def family(path: str, value: object) -> str:
    package = path.split(".")[1]
    if package in ("dask", "linalg", "traits", "graph", "errors"):
        return package
    if value.__module__.startswith("tenprim.cpu"):
        return "cpu"
    return ROWS[value].family if value in ROWS else UNDECLARED.get(path, "settings")


def families() -> dict[str, dict[str, object]]:
    """Each family's members by path. A class is listed once, under the first module that has it."""
    found, classes = {name: {} for name in TITLES}, set()
    others = ("tenprim.errors", "tenprim.traits", "tenprim.graph")
    for module in (*others, *MODULES_OF_FUNCTIONS):
        for name, value in members(module):
            if value not in classes:
                path = f"{module}.{name}"
                found.setdefault(family(path, value), {})[path] = value
            if inspect.isclass(value):
                classes.add(value)
    return found


def described(name: str, function: object) -> griffe.Function:
    """Names and defaults. The docstring says more than the annotations would."""
    parameters = [
        griffe.Parameter(
            p.name,
            kind=griffe.ParameterKind(p.kind.description),
            default=None if p.default is p.empty else repr(p.default),
        )
        for p in inspect.signature(function).parameters.values()
    ]
    text = inspect.getdoc(function)
    if getattr(tp, function.__name__, None) is function and function.__name__ != name:
        text = f"Another name for [`{function.__name__}`][tenprim.{function.__name__}]."
    docstring = griffe.Docstring(text or "", parser="numpy")
    return griffe.Function(name, parameters=griffe.Parameters(*parameters), docstring=docstring)


class LiveFunctions(griffe.Extension):
    def on_package(self, *, pkg: griffe.Module, **_: object) -> None:
        for module in MODULES_OF_FUNCTIONS:
            owner = pkg.modules_collection[module]
            for name, value in members(module):
                if inspect.isroutine(value):
                    owner.members.pop(name, None)
                    owner.set_member(name, described(name, value))
        # A CPU class's methods inherit their trait's docstrings, as they do for help().
        for path, cls in families()["cpu"].items():
            for name, method in pkg.modules_collection[path].final_target.functions.items():
                if not method.docstring and name in vars(cls) and not name.startswith("_"):
                    method.docstring = griffe.Docstring(inspect.getdoc(getattr(cls, name)) or "")


def links(paths: dict[str, object]) -> str:
    short = {path: re.sub(r"^tenprim\.((?!linalg)\w+\.)?", "", path) for path in paths}
    return " · ".join(f"[`{name}`][{path}]" for path, name in short.items())


def title(name: str) -> str:
    return TITLES.get(name, name.capitalize())


def reference() -> Iterator[tuple[str, str]]:
    """Each page's path and text."""
    for name, paths in families().items():
        entries = [f"::: {path}" for path in paths]
        yield f"reference/{name}.md", "\n\n".join([f"# {title(name)}", links(paths), *entries])


def on_config(config):
    pages = [f"reference/{name}.md" for name in families()]
    config.nav.append({"Reference": [{"All names": "reference.md"}, *pages]})


def on_files(files, config):
    readme = (ROOT / "README.md").read_text().replace("](docs/", "](")
    for path, text in [("index.md", readme), *reference()]:
        files.append(File.generated(config, path, content=text))
    for example in (ROOT / "examples").glob("*.py"):
        files.append(File.generated(config, f"examples/{example.name}", abs_src_path=str(example)))
    return files


def on_page_markdown(markdown, page, **_):
    if page.file.src_uri == "reference.md":
        for name, paths in families().items():
            markdown += f"\n\n## [{title(name)}](reference/{name}.md)\n\n{links(paths)}"
    return re.sub(r"\]\(\.\./examples/", "](examples/", markdown)
