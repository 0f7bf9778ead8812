cimport numpy as cnp

from tenprim._fuse.tape cimport Origin, Tape, Value

cdef bint is_inflated(Value value) noexcept
cdef object graph_of(list values, list outputs, dict sources)
cdef int compute(Tape tape, list values) except -1
cdef int compute_held(Tape tape, bint but_inflated=*) except -1
cdef int compute_readers(Tape tape, cnp.ndarray memory, Value spared) except -1
cdef int write(Tape tape, cnp.ndarray target, Origin origin, Value source) except -1
cdef int keep_bounded(Tape tape, Value latest) except -1
