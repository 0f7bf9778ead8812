cimport numpy as cnp

from tenprim._ops.index.indices cimport Indexing

cdef enum Action:
    GATHER
    REPLACE
    ADD
    KEEP_LARGER
    KEEP_SMALLER
    ACTIONS

cdef bint move(
    Action action, const Indexing* indexing, cnp.ndarray dense, cnp.ndarray indexed, cnp.ndarray indices,
    cnp.ndarray copies, dict excess,
) except -1
