"""NumPy's everyday functions and methods, as small rewrites onto tenprim's.

A spelling has NumPy's signature, and gives its shape, dtype, memory order and sharing of memory.
What it does not cover, it declines before it changes anything. The TypeError for a keyword that it
lacks counts as declining.
"""

from tenprim._fuse.spellings import algebra, copies, sequences, views
from tenprim._fuse.spellings.registry import PROPERTIES, SPELLINGS, Declined
from tenprim._fuse.spellings.ufuncs import UFUNC_METHODS, masked_ufunc

__all__ = [
    "PROPERTIES",
    "SPELLINGS",
    "UFUNC_METHODS",
    "Declined",
    "algebra",
    "copies",
    "masked_ufunc",
    "sequences",
    "views",
]
