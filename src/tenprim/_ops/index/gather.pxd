cimport numpy as cnp

from tenprim._ops.index.indices cimport Picking

cdef cnp.ndarray gathered(
    str name, Picking picking, cnp.ndarray x, cnp.ndarray indices, int axis, bint flat
)
