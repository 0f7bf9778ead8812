"""The table of spellings, and what they share."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tenprim._fuse.handing import run
from tenprim._fuse.pending import is_graphed
from tenprim._fuse.recorder import Recorder
from tenprim._ops.rows import Decorator

Function = Callable[..., Any]
SPELLINGS: dict[str, Function] = {}
PROPERTIES: dict[str, Function] = {}


class Declined(Exception):
    """A spelling does not cover a call, and has changed nothing. NumPy then runs it."""


def spells(names: str) -> Decorator:
    """The names are within `numpy`. One that starts with a dot is a property of arrays."""

    def register[F: Function](spelling: F) -> F:
        for name in names.split():
            if name.startswith("."):
                PROPERTIES[name[1:]] = spelling
            else:
                SPELLINGS[f"numpy.{name}"] = spelling
        return spelling

    return register


def tensor(value: Any) -> Any:
    """A recorder or an array. As in NumPy's functions that are not ufuncs, a number is not weak."""
    return value if type(value) is Recorder else np.asarray(value)


def at_once(function: Function, *arguments: Any) -> Any:
    """Steps that do not fuse cost less on the real arrays. In a graph, each is recorded."""
    for x in arguments:
        if type(x) is Recorder and is_graphed(x):
            return function(*arguments)
    return run(function, arguments, {})
