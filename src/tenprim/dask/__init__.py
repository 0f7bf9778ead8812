"""tenprim's functions on lazy Dask arrays, for data that outgrows one machine.

Each function is made from the row that declares it (`_functions`). A call binds its arguments
(`_calls`), and goes to the way of splitting that the row names (`_ways`). The way has the row check
the call on arrays that take no memory, and then adds layers of tasks to Dask's graph (`_tasks`).
"""

try:
    import dask.array as _dask_array  # noqa: F401
except ImportError as error:
    raise ImportError("tenprim.dask needs Dask: pip install 'tenprim[dask]'") from error

from tenprim.dask import _functions
from tenprim.dask import linalg as linalg
from tenprim.dask._functions import *
from tenprim.dask._fusion import *


def __getattr__(name: str) -> object:
    """A function with no chunked form is not listed, but says what to do when it is called."""
    if name not in _functions._MADE:
        raise AttributeError(f"module 'tenprim.dask' has no attribute {name!r}")
    return _functions._MADE[name]
