cimport cython
cimport numpy as cnp

from tenprim._fuse.tape cimport Origin, Tape, Value
from tenprim._runtime.recording cimport Recorded


@cython.final
cdef class Recorder(Recorded):
    cdef Tape tape
    cdef cnp.ndarray array  # real memory, unless it has a value or a base; then an outline
    cdef Origin origin
    cdef Value value
    cdef Recorder base  # a recorder of a pending value, of which this is a view
    cdef tuple viewing  # the function that takes that view, and its options
    cdef bint has_views
    cdef bint scalar  # NumPy would have a scalar here, which nothing can overwrite
    cdef bint may_be_shuffled
    cdef cnp.ndarray viewed  # its array as it was, before a change of shape or dtype
    cdef object __weakref__

    cdef bint is_real(self) except -1
    cdef cnp.ndarray real_array(self)
    cdef cnp.ndarray as_viewed(self)
    cdef cnp.ndarray seen(self)
    cdef void hold(self, Value value) noexcept


cdef Recorder for_array(Tape tape, cnp.ndarray array, Origin origin)
cdef int compute_together(list recorders) except -1
cdef object for_result(Tape tape, object result, Origin origin)
cdef cnp.ndarray view_based_on(cnp.ndarray layout, object base)
cdef object lent(Recorder recorder)
cdef cnp.ndarray given_back(cnp.ndarray array)
cpdef bint is_ordinary(object operand) noexcept
cpdef object outline_of(object x)
cpdef object plain(object value)
