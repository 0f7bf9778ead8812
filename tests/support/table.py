"""The table of elementwise operations, as the tests and tools use it."""

from functools import partial

import tenprim as tp
from tenprim._kernels.table import OPERATIONS
from tenprim._ops.map.dispatch import Elementwise, apply


def function(name):
    """The public function of a row, or else the row itself."""
    if name == "gelu_tanh":
        return partial(tp.gelu, approximate="tanh")
    if hasattr(tp, name):
        return getattr(tp, name)
    operation = Elementwise(name)
    return lambda *inputs, out=None: apply(operation, *(*inputs, None, None)[:3], out, None)


def rows_and_dtypes(names, dtypes=None):
    return [
        (name, dtype)
        for name in names
        for dtype in OPERATIONS[name].dtypes
        if dtypes is None or dtype in dtypes
    ]
