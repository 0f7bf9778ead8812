"""What one call of a fused function has yet to compute.

A Value never changes, and holds its inputs. So a pending one lives just as long as a recorder could still
ask for it, and the tape only lists those that do.
"""

cimport cython
from libc.math cimport fabs, frexp, signbit
from libc.stdlib cimport labs

from tenprim._fuse.digests cimport sample_digest, whole_digest
from tenprim._ops.map.numbers cimport number_array
from tenprim._ops.tiling cimport MAX_AXES
from tenprim._runtime.arrays cimport share_elements
from tenprim._runtime.dtypes cimport FLOAT16, FLOAT32, is_float
from tenprim._runtime.memory cimport new_view
from tenprim._runtime.tuning cimport EAGER_ELEMENTS

import sys
import threading

import numpy as np

from tenprim._kernels.dtypes import ALL
from tenprim.errors import UnsupportedError, ValidationError

cnp.import_array()

cdef extern from "Python.h":
    ctypedef struct PyFrameObject
    int PyFrame_GetLasti(PyFrameObject*)

cdef enum:
    MOST_SITES = 4096

cdef Py_ssize_t[MAX_AXES] NO_STRIDES  # zeros
cdef tuple ZEROS = tuple([np.zeros((), dtype) for dtype in ALL])
LIBRARIES = frozenset(["tenprim", "numpy", "scipy"])
cdef object current_frame = sys._getframe, RLock = threading.RLock


cdef cnp.ndarray outline(int ndim, const Py_ssize_t* shape, int code):
    return new_view(<cnp.ndarray>ZEROS[code], ndim, shape, NO_STRIDES)


cdef object users_frame():
    """The innermost one that is not a library's."""
    frame = current_frame()
    while (<str>(frame.f_globals.get("__package__") or "")).partition(".")[0] in LIBRARIES and frame.f_back:
        frame = frame.f_back
    return frame


cdef inline size_t code_address(object frame) except 0:
    code = frame.f_code
    return <size_t><PyObject*>code


cdef bint lies_in_c_order(cnp.ndarray array) noexcept:
    cdef Py_ssize_t last = 0, stride
    cdef int axis
    for axis in range(cnp.PyArray_NDIM(array) - 1, -1, -1):
        stride = labs(cnp.PyArray_STRIDE(array, axis))
        if stride and cnp.PyArray_DIM(array, axis) > 1:
            if stride < last:
                return False
            last = stride
    return True


cdef int class_of(object number, int code) except -1:
    if type(number) is complex or type(number) is int and not -(1 << 62) < number < 1 << 62:
        return OTHER
    cdef double value = number
    cdef int exponent
    if value == 0:
        return MINUS_ZERO if signbit(value) else PLUS_ZERO
    if fabs(value) == 1 or value == 2 or value == 0.5:
        return ONE if value == 1 else MINUS_ONE if value == -1 else TWO if value == 2 else HALF
    if is_float(code) and fabs(frexp(value, &exponent)) == 0.5:
        if abs(exponent) < (14 if code == FLOAT16 else 126 if code == FLOAT32 else 1022):
            return POWER_OF_TWO
    return OTHER


@cython.final
@cython.no_gc
@cython.freelist(32)
cdef class Value:
    def __dealloc__(self):
        self.leave_tape()

    cdef int become_pending(self, Tape tape, Kind kind, tuple inputs, object how, int detail) except -1:
        cdef Value source
        self.leave_tape()
        self.kind, self.inputs, self.how, self.detail, self.origin = kind, inputs, how, detail, PRIVATE
        self.in_c_order = kind == MAP
        self.widest = 0 if kind == MAP or kind == VIEW else self.size
        self.depth = 0
        for source in inputs:
            source.users += 1
            self.in_c_order &= source.in_c_order
            self.depth = max(self.depth, source.depth + 1)
            if kind == MAP or kind == VIEW:
                self.widest = max(self.widest, source.widest)
        self.in_c_order |= cnp.PyArray_NDIM(self.array) <= 1
        self.tape, self.earlier, self.later = tape, tape.latest, NULL
        if tape.latest:
            (<Value>tape.latest).later = <PyObject*>self
        tape.latest = <PyObject*>self
        tape.pending += 1
        return 0

    cdef int become_known(self, cnp.ndarray array, Origin origin) except -1:
        self.leave_tape()
        self.kind, self.array, self.inputs, self.how, self.origin = KNOWN, array, None, None, origin
        self.size = self.widest = count_of(array)
        self.depth = self.detail = 0
        self.in_c_order = lies_in_c_order(array)
        return 0

    cdef void leave_tape(self) noexcept:
        cdef Py_ssize_t i
        if self.tape is None:
            return
        for i in range(len(self.inputs)):
            (<Value>self.inputs[i]).users -= 1
        if self.earlier:
            (<Value>self.earlier).later = self.later
        if self.later:
            (<Value>self.later).earlier = self.earlier
        else:
            self.tape.latest = self.earlier
        self.tape.pending -= 1
        self.tape = None

    cdef int note_fate(self, Tape tape, Fate fate) except -1:
        if self.sort is not None:
            tape.fates[self.sort] = max(<int>fate, <int>tape.fates.get(self.sort, FORGOTTEN))
        return 0

    cdef int verify(self, Tape tape) except -1:
        """Raise if an argument's memory has changed since this read of it was recorded."""
        if self.origin != ARGUMENT:
            return 0
        if self.digest != (sample_digest(self.array) if self.site is None else whole_digest(self.array)):
            tape.trusted_sites.discard(self.site)
            raise ValidationError(
                "fuse: an argument was changed under another name while work that reads it was pending; "
                "write to it through the argument, or pass a copy"
            )
        if self.site is not None:
            self.site, self.digest = None, sample_digest(self.array)
        return 0


@cython.final
@cython.no_gc
@cython.freelist(8)
cdef class Tape:
    cdef Value known(self, cnp.ndarray array, Origin origin):
        cdef Value value = Value.__new__(Value)
        value.become_known(array, origin)
        return value

    cdef Value sampled(self, cnp.ndarray array, Origin origin):
        """As `known`, for pending work. A few of an argument's elements show whether it then changes."""
        cdef Value value = self.known(array, origin)
        if origin == ARGUMENT and value.size == 0:
            value.origin = PRIVATE
        elif origin == ARGUMENT:
            value.digest = sample_digest(array)
        return value

    cdef Value watched(self, cnp.ndarray array, Origin origin):
        """As `sampled`, but with every element for an operation that is new, or has failed the check."""
        cdef Value value = self.sampled(array, origin)
        if value.origin != ARGUMENT or self.mode == GRAPHING:
            return value
        frame = users_frame()
        site = code_address(frame) << 16 ^ <size_t>PyFrame_GetLasti(<PyFrameObject*>frame)
        if site not in self.trusted_sites or site == self.new_site:
            if len(self.trusted_sites) >= MOST_SITES:
                self.trusted_sites.clear()
            self.trusted_sites.add(site)
            value.digest, value.site, self.new_site = whole_digest(array), site, site
        return value

    cdef Value number(self, str operation, str argument, object number, int code):
        """A Python number, in the dtype that an operation takes it in."""
        cdef Value value = self.known(number_array(operation, argument, number, code), PRIVATE)
        value.kind, value.detail = NUMBER, class_of(number, code)
        return value

    cdef Value derived(self, Kind kind, cnp.ndarray outline, tuple inputs, object how, int detail):
        cdef Value value = Value.__new__(Value)
        if self.lock is None:
            self.lock = RLock()
        if self.patience:
            self.patience, self.small = 0, EAGER_ELEMENTS
        self.new_site = None
        value.array, value.size = outline, count_of(outline)
        value.become_pending(self, kind, inputs, how, detail)
        return value

    cdef list pending_values(self):
        """The earliest first."""
        cdef list values = []
        cdef PyObject* value = self.latest
        while value:
            values.append(<object>value)
            value = (<Value>value).earlier
        values.reverse()
        return values

    cdef bint exposes(self, cnp.ndarray array) except -1:
        if self.exposed:
            for other in list(self.exposed.values()):
                if share_elements(array, <cnp.ndarray>other):
                    return True
        return False

    cdef int stop(self, str reason) except -1:
        """Note that a value is needed early, or that NumPy must run something."""
        if self.mode == STRICT or self.mode == GRAPHING:
            frame = users_frame()
            raise UnsupportedError(f"fuse: at {frame.f_code.co_filename}:{frame.f_lineno}, {reason}")
        if self.mode == EXPLAINING:
            self.report.stopped(users_frame(), reason)
        return 0


cdef Tape new_tape(Mode mode, set trusted_sites):
    cdef Tape tape = Tape.__new__(Tape)
    tape.mode, tape.trusted_sites = mode, trusted_sites
    tape.small = EAGER_ELEMENTS if mode <= STRICT else 0 if mode == EXPLAINING else -1
    return tape
