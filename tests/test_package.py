"""The stubs, the docs and the examples agree with the code."""

import ast
import inspect
import re
import runpy
import subprocess
import sys
import tomllib
from importlib import import_module, metadata, resources
from pathlib import Path

import pytest

import tenprim as tp

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
GRAPH = [name for name, x in vars(tp.graph).items() if not inspect.ismodule(x)]


def installed_stubs(folder, package):
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if entry.is_dir():
            yield from installed_stubs(entry, f"{package}.{entry.name}")
        elif entry.name.endswith(".pyi"):
            yield f"{package}.{entry.name.removesuffix('.pyi')}", entry.read_text(encoding="utf-8")


STUBS = dict(installed_stubs(resources.files(tp), "tenprim"))


@pytest.mark.parametrize("name", STUBS)
def test_a_stub_matches_its_module(name):
    module = import_module(name)
    declared = set()
    for node in ast.parse(STUBS[name]).body:
        if isinstance(node, ast.FunctionDef):
            arguments = node.args.posonlyargs + node.args.args + node.args.kwonlyargs
            parameters = inspect.signature(getattr(module, node.name)).parameters.values()
            fixed = [p.name for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
            assert [argument.arg for argument in arguments] == fixed
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            declared.add(node.name)
        elif isinstance(node, ast.AnnAssign | ast.Assign):
            declared.add((node.target if isinstance(node, ast.AnnAssign) else node.targets[0]).id)
    public = {name for name in declared if not name.startswith("_")}
    assert set(getattr(module, "__all__", public)) <= public <= set(dir(module))


@pytest.mark.parametrize("function", [tp.add, tp.exp], ids=lambda f: f.__name__)
def test_a_generated_stub_has_the_docstring_and_an_array_result(function):
    body = ast.parse(STUBS[function.__module__]).body
    [node] = [node for node in body if getattr(node, "name", "") == function.__name__]
    assert ast.get_docstring(node) == inspect.getdoc(function)
    assert ast.unparse(node.returns) != "Any"


def test_every_public_name_is_in_the_docs():
    words = set(re.findall(r"\w+", "".join(page.read_text() for page in PAGES)))
    names = {name for name in dir(tp) + tp.traits.__all__ + GRAPH if not name.startswith("_")}
    assert names - words == set()


@pytest.mark.parametrize(
    "page", [p for p in PAGES if "```python" in p.read_text()], ids=lambda p: p.name
)
def test_the_examples_in_a_page_run(page):
    exec("\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)), {})


@pytest.mark.parametrize(
    ("name", "verdict"),
    [
        ("digits", "1797 of 1797 predictions match"),
        ("ising_chain 16", "tenprim agrees"),
        ("kalman", "tenprim agrees"),
        ("gaussian_mixture", "the fits agree"),
        ("nearest_neighbours", "2560 of 2560 neighbours"),
        ("shallow_water", "the depths are identical"),
        ("shortest_paths", "640000 of 640000 distances match"),
    ],
)
def test_examples(name, verdict):
    script, *arguments = name.split()
    command = [sys.executable, ROOT / "examples" / f"{script}.py", *arguments]
    assert verdict in subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_random_bad_calls_raise_only_our_errors():
    command = [sys.executable, ROOT / "tools" / "fuzz.py", "--calls", "6000"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_version_is_the_distributions():
    assert tp.__version__ == metadata.version("tenprim")


def test_the_oldest_tested_versions_are_the_declared_ones():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared = project["dependencies"] + project["optional-dependencies"]["dask"]
    floors = {re.sub(r"(\[\w+\])?>=", "==", requirement) + ".0" for requirement in declared}
    assert floors == set(
        re.findall(r"\S+==\S+", (ROOT / "tools/oldest-constraints.txt").read_text())
    )


def test_each_tuning_constant_is_set_once_and_used():
    package = ROOT / "src" / "tenprim"
    table = package / "_runtime" / "tuning.py"
    nodes = ast.walk(ast.parse(table.read_text(encoding="utf-8")))
    names = [node for node in nodes if isinstance(node, ast.Name)]
    defined = [name.id for name in names if isinstance(name.ctx, ast.Store)]
    used = {name.id for name in names if isinstance(name.ctx, ast.Load)}
    for path in package.rglob("*.p[yx]*"):
        if path.suffix != ".pyc" and path != table:
            used.update(re.findall(r"\w+", path.read_text(encoding="utf-8")))
    assert len(defined) == len(set(defined))
    assert set(defined) <= used


@pytest.mark.parametrize(
    ("module", "text", "refused"),
    [
        ("_ops.layout.joining", "from tenprim._ops.index.indices cimport line_up", False),
        ("_ops.index.gather", "from tenprim._ops.layout.views import flip", True),
        ("_ops.index.gather", "from tenprim._ops import (\n    kernels,\n    layout,\n)", True),
        ("_ops.copies", "from tenprim._ops.map.engine cimport run_map", False),
        ("_ops.copies", "from tenprim._ops.map.dispatch cimport apply", True),
        ("_ops.copies", "from tenprim._ops.tiling cimport *", True),
        ("_ops.copies", "import tenprim", True),
        ("_ops.unlisted.engine", "", True),
        ("_runtime.team", "from tenprim import _ops", True),
    ],
)
def test_the_import_check(module, text, refused):
    faults_of = runpy.run_path(str(ROOT / "tools" / "check_imports.py"))["faults_of"]
    assert any(faults_of(module, text)) == refused
