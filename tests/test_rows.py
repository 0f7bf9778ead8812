"""Every public function is declared in a row."""

import inspect
from pkgutil import resolve_name

import pytest

import tenprim as tp
from tenprim._ops.rows import ROWS

# These take no arrays.
EXEMPT = {"fuse", "get_num_threads", "release_memory", "set_num_threads", "show_config"}


def test_the_rows_are_those_of_the_public_functions():
    public = [
        getattr(module, name)
        for module in (tp, tp.linalg)
        for name in dir(module)
        if not name.startswith("_") and name not in EXEMPT
    ]
    functions = {x for x in public if callable(x) and not inspect.isclass(x)}
    assert functions | {tp.EinsumPlan.__call__} == set(ROWS)


@pytest.mark.parametrize("row", ROWS.values(), ids=lambda row: row.name)
def test_a_row_names_only_what_exists(row):
    assert row.tensor_names <= set(inspect.signature(row.function).parameters)
    assert all(callable(resolve_name(name)) for name in row.stands_for.split())
    assert row.samples
