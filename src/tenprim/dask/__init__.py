"""tenprim's functions on lazy Dask arrays, for data that outgrows one machine."""

try:
    import dask.array as _dask_array  # noqa: F401
except ImportError as error:
    raise ImportError("tenprim.dask needs Dask: pip install 'tenprim[dask]'") from error

from tenprim.dask import linalg as linalg
from tenprim.dask._elementwise import *
from tenprim.dask._elementwise import FROM_TABLE as _FROM_TABLE
from tenprim.dask._fusion import *
from tenprim.dask._norms import *
from tenprim.dask._products import *
from tenprim.dask._reductions import *
from tenprim.dask._refusals import refusal as _refusal
from tenprim.dask._windows import *

globals().update(_FROM_TABLE)
__getattr__ = _refusal
