"""Indexing a recorder with masks and arrays of indices."""

from typing import Any

import numpy as np

from tenprim._fuse.handing import run
from tenprim._fuse.pending import assign_selected, is_graphed, is_large, selected
from tenprim._fuse.spellings.places import gather, scatter
from tenprim._ops.index.gather import take
from tenprim._ops.index.masks import masked_select


def _is_mask(x: Any, index: Any) -> bool:
    return isinstance(index, np.ndarray) and index.dtype == bool and index.shape == x.shape != ()


def subscript(x: Any, index: Any) -> Any:
    if is_graphed(x) and isinstance(index, np.ndarray | list):
        return masked_select(x, index) if _is_mask(x, index) else take(x, index, 0)
    if is_large(x) and _is_mask(x, index):
        return selected(x, index)
    return run(gather, (x, index), {})


def assign_at(x: Any, index: Any, source: Any) -> None:
    if not (is_large(x) and _is_mask(x, index) and assign_selected(x, index, source)):
        run(scatter, (x, index, source), {}, written=x)
