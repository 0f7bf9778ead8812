cimport numpy as cnp

from tenprim._kernels.abi.moves cimport PLAIN_TERMS
from tenprim._ops.index.indices cimport Indexing
from tenprim._runtime.dtypes cimport is_inexact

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


cdef inline bint keeps_errors(Action action, const Indexing* indexing, int code) noexcept:
    """Whether a move compensates its sums, for which it takes as much memory as the target spans."""
    return action == ADD and is_inexact(code) and indexing.terms > PLAIN_TERMS
