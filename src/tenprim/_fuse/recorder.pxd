cimport cython
from cpython.ref cimport PyObject

from tenprim._fuse.tape cimport Entry, Tape
from tenprim._runtime.recording cimport Recorded


@cython.final
cdef class Recorder(Recorded):
    cdef Tape tape
    cdef Entry entry
    cdef object memory  # a token that it shares with its views; None if it never had one
    cdef bint given  # it is an argument, or a view of one
    cdef bint locked  # it is an argument, whose array is read-only just while the function runs
    cdef bint scalar  # NumPy would have a scalar here, which nothing can overwrite

    cdef Recorder record(self, object key, object make, list inputs)
    cdef Entry entry_of(self, object value, str operation, str argument)


cdef Recorder new_recorder(Tape tape, Entry entry)
cdef PyObject* exchange_tape(PyObject* tape) noexcept
cdef bint is_recording() noexcept
cdef int require_recording(Recorder recorder) except -1
