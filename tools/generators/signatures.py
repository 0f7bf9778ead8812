"""What Python sees of a compiled module, as Python source: its signatures, without their code.

A C type becomes the Python type that converts to it, and what has no type is `Any`. A `def` may
have annotations. A `cpdef` cannot annotate its result, so it may end its line with `# -> Type`.
"""

import ast
import re

# The names that these annotations may use without importing them.
PRELUDE = """\
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NoReturn
from tenprim.traits.tensor import DType, DTypeLike, Tensor
"""
TYPES = {
    "void": "None",
    "bint": "bool",
    "int": "int",
    "size_t": "int",
    "Py_ssize_t": "int",
    "double": "float",
    "str": "str",
    "tuple": "tuple[Any, ...]",
    "list": "list[Any]",
    "dict": "dict[Any, Any]",
    "cnp.ndarray": "Tensor",
}
C_TYPE = r"(?:const |unsigned |long )*[\w.]+(?:\[[:1, ]+\])?"
FUNCTION = re.compile(
    rf"(?:def|cpdef) (?:(?P<result>{C_TYPE}) )?(?P<name>\w+)\((?P<parameters>.*?)\)"
    r"(?: -> (?P<annotated>[^\n]+?)|[\w ?-]*):(?:  # -> (?P<noted>[^\n]+)|  #[^\n]*)?\n"
    r'(?P<doc> +""".*?"""\n)?(?P<code>.*)',
    re.DOTALL,
)
TYPED_PARAMETER = re.compile(rf"(?:^|(?<=,))\s*({C_TYPE}) (\w+)( not None| or None)?(: [^,=]+)?")
SHOWN = re.compile(r"[a-zA-Z]\w*|__init__|__call__")


def python_type(c_type: str | None) -> str:
    """Extension types have capitals."""
    return (
        c_type if c_type and c_type.isalpha() and c_type[0].isupper() else TYPES.get(c_type, "Any")
    )


def function(block: str) -> str:
    found = FUNCTION.match(block)
    if not found or not SHOWN.fullmatch(found["name"]):
        return ""
    parameters = TYPED_PARAMETER.sub(
        lambda typed: typed[2] + (typed[4] or f": {python_type(typed[1])}"), found["parameters"]
    )
    gives = found["result"] or re.search(r"\b(return|yield) ", found["code"])
    result = (
        found["annotated"] or found["noted"] or python_type(found["result"] if gives else "void")
    )
    [node] = ast.parse(
        f"def {found['name']}({parameters}) -> {result}:\n{found['doc'] or ' ...'}"
    ).body
    for parameter in ast.walk(node.args):
        if isinstance(parameter, ast.arg) and parameter.arg != "self":
            parameter.annotation = parameter.annotation or ast.Name("Any")
    for defaults, named in (
        (node.args.defaults[::-1], node.args.args[::-1]),
        (node.args.kw_defaults, node.args.kwonlyargs),
    ):
        for default, parameter in zip(defaults, named, strict=False):
            if isinstance(default, ast.Constant) and default.value is None:
                parameter.annotation = ast.BinOp(parameter.annotation, ast.BitOr(), default)
    return ast.unparse(node) + "\n"


def blocks(source: str) -> list[str]:
    """Each statement at the margin, with its decorators."""
    return re.findall(r"(?m)^(?:@.*\n)*\w.*\n(?:(?:[ )].*)?\n)*", source)


def extension_type(block: str, declared: str) -> str:
    head, _, body = block.partition("\n")
    fields = "".join(other for other in blocks(declared) if f"{head}\n" in other) + body
    members = [
        f"{name}: {python_type(c_type)}\n"
        for c_type, names in re.findall(r"cdef (?:readonly|public) ([\w.]+) ([\w, ]+)", fields)
        for name in names.replace(",", " ").split()
    ]
    for member in blocks(re.sub(r"(?m)^    ", "", body)):
        decorator = "@property\n" * member.startswith("@property\n")
        if method := function(member.removeprefix(decorator)):
            members.append(decorator + method)
    lines = "".join(members).splitlines() or ["..."]
    return "\n    ".join([head.removeprefix("cdef "), *lines]) + "\n"


def as_python(source: str, declared: str) -> str:
    """`declared` is the module's .pxd. The result's `__all__` lists what the module defines."""
    imports, defined = [PRELUDE], []
    for block in blocks(source + "\n"):
        block = re.sub(r"\A(@.*\n)+", "", block)
        if block.startswith("cdef class "):
            defined.append(extension_type(block, declared))
        elif constant := re.match(r"([A-Z][A-Z_]+)(?:: (.+?))? = ", block):
            defined.append(f"{constant[1]}: {constant[2] or 'Any'}\n")
        else:
            defined.append(function(block))
    for block in blocks(f"{declared}\n{source}\n"):
        if re.match(r"from tenprim\S* c?import [^*]", block):
            imports.append(block.replace(" cimport ", " import "))
    names = [re.match(r"(?:def |class )?(\w+)", text)[1] for text in defined if text]
    return "".join([*imports, *defined, f"__all__ = {names}\n"]) if names else ""
