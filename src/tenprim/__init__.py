"""Fast CPU tensor operations on NumPy arrays."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from tenprim import errors as errors
from tenprim import linalg as linalg
from tenprim import traits as traits
from tenprim._ops.composed.algebra import *
from tenprim._ops.composed.numbers import *
from tenprim._ops.contract.matmul import *
from tenprim._ops.einsum.function import *
from tenprim._ops.einsum.plans import *
from tenprim._ops.index.counting import *
from tenprim._ops.index.gather import *
from tenprim._ops.index.masks import *
from tenprim._ops.index.scatter import *
from tenprim._ops.index.searching import *
from tenprim._ops.layout.joining import *
from tenprim._ops.layout.padding import *
from tenprim._ops.layout.repeating import *
from tenprim._ops.layout.triangles import *
from tenprim._ops.layout.views import *
from tenprim._ops.lines.quantiles import *
from tenprim._ops.lines.scans import *
from tenprim._ops.lines.sorting import *
from tenprim._ops.map.forms import *
from tenprim._ops.map.functions import *
from tenprim._ops.reduce.functions import *
from tenprim._ops.reduce.norms import *
from tenprim._ops.window.convolution import *
from tenprim._ops.window.pooling import *
from tenprim._runtime import build as _build
from tenprim._runtime.config import show_config as show_config
from tenprim._runtime.loading import load as _load
from tenprim._runtime.memory import release_memory as release_memory
from tenprim._runtime.threads import get_num_threads as get_num_threads
from tenprim._runtime.threads import set_num_threads as set_num_threads
from tenprim.cpu import *
from tenprim.errors import *

__version__ = _build.VERSION

if _TYPE_CHECKING:
    from tenprim import graph as graph
    from tenprim._fuse.fusing import fuse as fuse
else:

    def __getattr__(name: str) -> object:
        """The graph loads on first use, which keeps the import short."""
        if name not in ("fuse", "graph"):
            raise AttributeError(f"module 'tenprim' has no attribute {name!r}")
        return globals().setdefault(name, _load("tenprim._fuse.fusing").fuse)

    def __dir__() -> list[str]:
        """With the names that are not loaded yet."""
        return sorted({*globals(), "fuse", "graph"})
