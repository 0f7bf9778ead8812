cimport numpy as cnp

from tenprim._ops.index.indices cimport Indexing

cdef bint may_be_crowded(const Indexing* indexing, cnp.ndarray indices, str operation) except -1
cdef cnp.ndarray room_for_touched(const Indexing* indexing, int code, str operation)
cdef cnp.ndarray redirect(Indexing* indexing, cnp.ndarray indices, cnp.ndarray touched, str operation)
