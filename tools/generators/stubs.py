"""Write the type stubs of the compiled modules, from their own signatures and docstrings.

A .pyx gets one unless it has a .pyi beside it. The stub has the names in `__all__`, every other
annotated `def`, and the imports, aliases and classes that those mention. Without an `__all__`, it
has whatever Python can call, typed by `signatures`.
`tenprim.dask` makes its functions as it loads, so it gets stubs too. So does a .py that uses
`of_rank`, which editors cannot follow to a docstring.
"""

import ast
import copy
import io
import re
import tokenize
from collections.abc import Iterator
from pathlib import Path

from . import functions, signatures

PACKAGE = Path(__file__).resolve().parents[2] / "src" / "tenprim"


def python_statements(source: str) -> Iterator[ast.stmt]:
    """The top-level statements that are plain Python, once each function has lost its code."""
    lines, starts, indent, fresh = source.splitlines(keepends=True), [], 0, True
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        if token.type in (tokenize.INDENT, tokenize.DEDENT):
            indent += 1 if token.type == tokenize.INDENT else -1
        elif token.type == tokenize.NEWLINE:
            fresh = True
        elif fresh and token.type not in (tokenize.NL, tokenize.COMMENT):
            starts.append((token, indent))
            fresh = False
    for i, (first, indent) in enumerate(starts[:-1]):
        if indent:
            continue
        end = next(token for token, indent in starts[i + 1 :] if not indent)
        filler = ""
        if first.string == "def" and starts[i + 1][1]:
            documented = starts[i + 1][0].type == tokenize.STRING
            end, filler = starts[i + 1 + documented][0], "" if documented else "    ..."
        try:
            [node] = ast.parse("".join(lines[first.start[0] - 1 : end.start[0] - 1]) + filler).body
        except SyntaxError:  # Cython's own syntax, or a decorator
            continue
        guarded = isinstance(node, ast.If) and "TYPE_CHECKING" in ast.unparse(node.test)
        yield from node.body if guarded else [node]


def declarations(source: str) -> Iterator[tuple[str, ast.stmt]]:
    """Each name that the module binds in Python, and what a stub would say of it."""
    for node in python_statements(source):
        match node:
            case ast.Import() | ast.ImportFrom():
                for alias in node.names:
                    single = type(node)(**vars(node) | {"names": [alias]})
                    yield alias.asname or alias.name.partition(".")[0], single
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                yield name, node
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                yield name, node
            case ast.Expr(value=ast.Constant(value=str())):
                yield "__doc__", node


def stub(source: str) -> str:
    declared = dict(declarations(source))
    wanted = ["__doc__", "__all__", *ast.literal_eval(declared["__all__"].value)]
    wanted += [name for name, node in declared.items() if getattr(node, "returns", None)]
    for name in wanted:  # which grows
        if name not in declared:
            continue
        node = declared[name]
        if isinstance(node, ast.FunctionDef):
            for defaults in (node.args.defaults, node.args.kw_defaults):
                defaults[:] = [default and visible(default, declared) for default in defaults]
        wanted += sorted(mentions(node) - set(wanted))
    body = [node for name, node in declared.items() if name in wanted]
    return ast.unparse(ast.Module(body, type_ignores=[])) + "\n"


def mentions(node: ast.AST) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}


def visible(default: ast.expr, declared: dict[str, ast.stmt]) -> ast.expr:
    """A default value, unless only C knows it."""
    return default if mentions(default) <= set(declared) else ast.Constant(...)


def exported(path: Path) -> list[str]:
    source = path.read_text(encoding="utf-8") if path.exists() else functions.module()
    return ast.literal_eval(dict(declarations(source))["__all__"].value)


def chunked_stub(original: str, names: list[str]) -> str:
    """An editor infers each function of `tenprim.dask` from the call that makes it."""
    module = original.replace("tenprim", "tenprim.dask")
    lines = [f"import {original} as _tp", "from tenprim.dask._ways import chunked as _chunked"]
    lines += [
        f"{name} = _chunked(_tp.{name}, {module!r})" if name.islower() else f"{name} = _tp.{name}"
        for name in names
    ]
    return "\n".join(lines) + "\n"


def chunked_stubs() -> dict[Path, str]:
    names = []
    top = (PACKAGE / "__init__.py").read_text(encoding="utf-8")
    for module in re.findall(r"from tenprim\.(_ops\S+) import \*", top):
        path = PACKAGE / f"{module.replace('.', '/')}.py"
        names += filter(str.islower, exported(path if path.exists() else path.with_suffix(".pyx")))
    return {
        Path("dask/_functions.py"): chunked_stub("tenprim", names),
        Path("dask/linalg.py"): chunked_stub("tenprim.linalg", exported(PACKAGE / "linalg.py")),
    }


def with_ranks_written_out(source: str) -> str:
    """The source, with a `def` for each function that it makes by `of_rank`."""
    body, result = ast.parse(source).body, []
    templates = {node.name: node for node in body if isinstance(node, ast.FunctionDef)}
    for node in body:
        calls = [x for x in ast.walk(node) if ast.unparse(getattr(x, "func", x)) == "of_rank"]
        if not (isinstance(node, ast.Assign) and calls):
            result.append(node)
            continue
        for name in node.targets[0].elts:
            function = copy.deepcopy(templates[calls[0].args[0].id])
            function.name, function.args.args = name.id, function.args.args[1:]
            result.append(function)
    return ast.unparse(ast.Module(result, type_ignores=[])) + "\n"


def write(folder: Path) -> None:
    """Fill a folder with the stubs, laid out as the package is."""
    sources = {Path("_ops/map/functions.pyx"): functions.module()}
    for path in PACKAGE.rglob("*.pyx"):
        source = path.read_text(encoding="utf-8")
        if path.with_suffix(".pyi").exists() or "_kernels" in path.relative_to(PACKAGE).parts:
            continue
        if "\n__all__ = " not in source:
            header = path.with_suffix(".pxd")
            declared = header.read_text(encoding="utf-8") if header.exists() else ""
            source = signatures.as_python(source, declared)
        if source:
            sources[path.relative_to(PACKAGE)] = source
    for path in PACKAGE.rglob("*.py"):
        source = path.read_text(encoding="utf-8")
        if "(of_rank(" in source:
            sources[path.relative_to(PACKAGE)] = with_ranks_written_out(source)
    for stale in list(folder.rglob("*.pyi")):
        stale.unlink()
    stubs = {path: stub(source) for path, source in sources.items()} | chunked_stubs()
    for path, text in stubs.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).with_suffix(".pyi").write_text(text, encoding="utf-8")
