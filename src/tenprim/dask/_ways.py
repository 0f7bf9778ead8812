"""The ways to split a call among chunks, and the public function that a row's way gives."""

import inspect
import re
import sys
from collections.abc import Callable, Iterable
from typing import Any

from dask.array import Array

from tenprim._ops.rows import ROWS, Function, Row, signature
from tenprim.dask import (
    _counts,
    _elementwise,
    _matrices,
    _missing,
    _norms,
    _order,
    _products,
    _recipes,
    _scans,
    _windows,
)
from tenprim.dask._arrays import refuse_options
from tenprim.dask._calls import Call
from tenprim.errors import UnsupportedError

# What differs in a docstring, by pattern.
DIFFERENCES = {
    r"^out : .*(\n    .*)*": "out : None\n    Must be left out, as the result is lazy.",
    r"^(\w+ : )?ndarray$": r"\1dask.array.Array",
    r"^Raises\n.*(\n.+)*": "Raises\n------\nTenprimError\n    Whatever it raises in memory.\n"
    "UnsupportedError\n    If an option or the chunks do not suit it. The message says what to do.",
    r"\n\nExamples\n(.|\n)*": "",
}


# Each takes the call, and then the rest of the row's `chunks`.
WAYS: dict[str, Function] = {}
for _family in (
    _counts,
    _elementwise,
    _matrices,
    _missing,
    _norms,
    _order,
    _products,
    _scans,
    _windows,
):
    WAYS |= _family.WAYS


def chunked[**Parameters](
    in_memory: Callable[Parameters, Any], module: str
) -> Callable[Parameters, Array | Any]:
    """The form of a public function for Dask arrays, which pickles as a name in `module`."""
    row = ROWS[in_memory]
    way, *details = row.chunks

    def function(*arguments: Any, **keywords: Any) -> Any:
        if way == "none":
            raise UnsupportedError(
                f"{row.name}: tenprim.dask has no chunked form of it; {details[0]}"
            )
        given = row.bind(*(row.respell(*arguments) if row.respell else arguments), **keywords)
        refuse_options(row.name, out=given.get("out"))
        return WAYS[way](Call(row, given), *details)

    text = inspect.getdoc(in_memory) or ""
    for pattern, lazy_form in DIFFERENCES.items():
        text = re.sub(pattern, lazy_form, text, flags=re.MULTILINE)
    function.__doc__ = text.replace("\n\n", "\n\nThis form takes Dask arrays too.\n\n", 1)
    function.__name__ = function.__qualname__ = row.name
    function.__module__ = module
    lazy_signature = signature(in_memory).replace(return_annotation=inspect.Signature.empty)
    vars(function)["__signature__"] = lazy_signature
    return function


WAYS |= _recipes.ways(lambda function: chunked(function, "tenprim.dask"))


def publish(module: str, rows: Iterable[Row]) -> tuple[dict[str, Function], list[str]]:
    """The rows' functions under all of their names, and the names of those that can be chunked."""
    made: dict[str, Function] = {}
    offered: list[str] = []
    for row in rows:
        home = vars(sys.modules[row.function.__module__])
        names = [name for name, value in home.items() if value is row.function]
        made |= dict.fromkeys(names, chunked(row.function, module))
        offered += names if row.chunks[0] != "none" else []
    return made, sorted(offered)
