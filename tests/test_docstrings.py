"""`help()` is enough to use a public function."""

import doctest
import inspect
import re

import numpy as np
import pytest

import tenprim as tp
from tenprim._kernels.table import OPERATIONS

PUBLIC = [
    pytest.param(function, hasattr(peer, name), id=name)
    for module, peer in ((tp, np), (tp.linalg, np.linalg))
    for name in dir(module)
    if not name.startswith("_")
    if inspect.isroutine(function := getattr(module, name)) and function.__name__ == name
]
KINDS = {"bools": "?", "integers": "q", "floats": "d", "complex": "D"}


def sections(function):
    _, *parts = re.split(r"^(\w+)\n-{3,}\n", inspect.getdoc(function), flags=re.M)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def heads(section):
    return [line.partition(" : ")[0] for line in re.findall(r"^\S.*", section, re.M)]


@pytest.mark.parametrize(("function", "in_numpy"), PUBLIC)
def test_docstring_is_complete(function, in_numpy):
    found, signature = sections(function), inspect.signature(function)
    named = re.findall(r"\w+", " ".join(heads(found.get("Parameters", ""))))
    assert named == list(signature.parameters)
    assert "Returns" in found or signature.return_annotation in (None, "None", signature.empty)
    assert "Raises" in found or not named
    assert set(heads(found.get("Raises", ""))) <= set(tp.errors.__all__)
    assert in_numpy or f"{function.__name__}(" in found.get("Examples", "")


@pytest.mark.parametrize(("function", "in_numpy"), PUBLIC)
def test_examples_run(function, in_numpy):
    names = {"np": np, "tp": tp}
    test = doctest.DocTestParser().get_doctest(function.__doc__, names, function.__name__, None, 0)
    report = []
    assert not doctest.DocTestRunner(verbose=False).run(test, out=report.append).failed, report


@pytest.mark.parametrize("name", [name for name, entry in OPERATIONS.items() if entry.generated])
@pytest.mark.parametrize("kind", KINDS)
def test_generated_docstring_names_the_kinds_taken(name, kind):
    function, inputs = getattr(tp, name), [np.ones(1, KINDS[kind])] * len(OPERATIONS[name].inputs)
    if kind in sections(function)["Parameters"].lower():
        function(*inputs)
    else:
        with pytest.raises(tp.ArgumentTypeError):
            function(*inputs)
