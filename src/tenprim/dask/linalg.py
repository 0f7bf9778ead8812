"""Linear algebra on batches that are chunked between matrices, never through one."""

import tenprim.linalg as _in_memory
from tenprim._ops.rows import ROWS as _ROWS
from tenprim.dask._ways import publish as _publish

_MADE, _ = _publish(__name__, [row for row in _ROWS.values() if row.family == "linalg"])
__all__ = list(_in_memory.__all__)
globals().update({name: _MADE.get(name, getattr(_in_memory, name)) for name in __all__})
