"""The functions of `tenprim.dask` itself. The build writes their stub."""

from tenprim._ops.rows import ROWS
from tenprim.dask._ways import publish

_MADE, __all__ = publish("tenprim.dask", [row for row in ROWS.values() if row.family != "linalg"])
globals().update(_MADE)
