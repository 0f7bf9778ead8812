cimport cython
cimport numpy as cnp
from cpython.ref cimport PyObject
from libc.stdint cimport uint64_t

cdef enum Kind:
    KNOWN
    NUMBER  # `detail` is its class
    ROLLED  # `how` has a shift for each axis of its array
    # The rest are pending.
    MAP  # `how` is an Elementwise, or None for a cast; `detail` is the dtype that was asked for, or -1
    CALL  # `how` is a Call, and `detail` is which of its results, or -1
    VIEW  # `how` is a function and its options
    MASKED  # the elements of its first input where its second is true; its length is not known

# Who can write to an array's memory, besides recorders.
cdef enum Origin:
    PRIVATE  # nobody
    CONSTANT
    ARGUMENT  # the caller's other names for it, which a digest would show
    OUTSIDE  # anybody, unseen
    COPIED  # nobody; it is a copy of an outside array

# What became of a named value after a segment had passed it.
cdef enum Fate:
    FORGOTTEN
    READ
    STORED

cdef enum Mode:
    QUICK
    STRICT  # raises where fusion would stop
    EXPLAINING  # leaves small work pending too, and reports
    GRAPHING  # leaves all work pending
    CLOSED  # the call has returned

# The classes of Python numbers. Each before POWER_OF_TWO is one value.
cdef enum:
    PLUS_ZERO
    MINUS_ZERO
    ONE
    MINUS_ONE
    TWO
    HALF
    POWER_OF_TWO
    OTHER


cdef class Tape


@cython.final
cdef class Value:
    cdef Kind kind
    cdef cnp.ndarray array  # while it is pending, an outline: the shape and dtype, with no memory
    cdef tuple inputs
    cdef object how
    cdef int detail
    cdef Origin origin
    cdef Py_ssize_t size
    cdef Py_ssize_t widest  # the size of the largest array that it is computed from
    cdef int depth
    cdef bint in_c_order
    cdef int holders  # recorders that stand for it
    cdef int users  # pending values that take it
    cdef double viewed  # elements of it that views have asked for
    cdef double spent  # work on an element, in all the segments that did not store it
    cdef tuple sort  # its key in `fates`, once a segment has passed it
    # For an argument's memory.
    cdef uint64_t digest
    cdef object site  # where it was read, if the digest is of every element
    # What a walk notes.
    cdef size_t walk
    cdef int place
    cdef int users_inside
    cdef double work
    # Its neighbours among its tape's pending values.
    cdef Tape tape
    cdef PyObject* earlier
    cdef PyObject* later

    cdef int become_pending(self, Tape tape, Kind kind, tuple inputs, object how, int detail) except -1
    cdef int become_known(self, cnp.ndarray array, Origin origin) except -1
    cdef void leave_tape(self) noexcept
    cdef int note_fate(self, Tape tape, Fate fate) except -1
    cdef int verify(self, Tape tape) except -1


@cython.final
cdef class Tape:
    cdef Mode mode
    cdef Py_ssize_t small  # work on so few elements runs at once
    cdef int patience  # results after which `small` falls to its lasting value
    cdef PyObject* latest
    cdef Py_ssize_t pending
    cdef Py_ssize_t recorders
    cdef object lock
    cdef dict exposed  # real arrays that other code holds, over memory that recorders stand for
    cdef object expose_names  # adds to those; it is called before the first pending read of an argument
    cdef dict fates
    cdef set trusted_sites
    cdef object new_site  # of the operation that is being recorded, if it has only now joined those
    cdef object report

    cdef Value known(self, cnp.ndarray array, Origin origin)
    cdef Value sampled(self, cnp.ndarray array, Origin origin)
    cdef Value watched(self, cnp.ndarray array, Origin origin)
    cdef Value number(self, str operation, str argument, object number, int code)
    cdef Value derived(self, Kind kind, cnp.ndarray outline, tuple inputs, object how, int detail)
    cdef list pending_values(self)
    cdef bint exposes(self, cnp.ndarray array) except -1
    cdef int stop(self, str reason) except -1


cdef Tape new_tape(Mode mode, set trusted_sites)
cdef cnp.ndarray outline(int ndim, const Py_ssize_t* shape, int code)
cdef object users_frame()


cdef inline bint is_pending(Value value) noexcept:
    return value.kind >= MAP


cdef inline cnp.ndarray outline_like(cnp.ndarray model, int code):
    return outline(cnp.PyArray_NDIM(model), <Py_ssize_t*>cnp.PyArray_DIMS(model), code)


cdef inline Py_ssize_t count_of(cnp.ndarray array) noexcept:
    """As PyArray_SIZE, with no call."""
    cdef Py_ssize_t size = 1
    cdef int axis
    for axis in range(cnp.PyArray_NDIM(array)):
        size *= cnp.PyArray_DIM(array, axis)
    return size


cdef inline bint same_layout(cnp.ndarray a, cnp.ndarray b) noexcept:
    """Whether two arrays are the same elements of memory."""
    cdef int axis
    if cnp.PyArray_DATA(a) != cnp.PyArray_DATA(b) or cnp.PyArray_NDIM(a) != cnp.PyArray_NDIM(b):
        return False
    for axis in range(cnp.PyArray_NDIM(a)):
        if cnp.PyArray_DIM(a, axis) != cnp.PyArray_DIM(b, axis):
            return False
        if cnp.PyArray_STRIDE(a, axis) != cnp.PyArray_STRIDE(b, axis):
            return False
    return cnp.PyArray_EquivArrTypes(a, b)
