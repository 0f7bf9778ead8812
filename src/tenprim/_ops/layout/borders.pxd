from libc.stdint cimport uint8_t

from tenprim._ops.staging cimport Operand

# One axis of a box that may reach past the ends of its source.
cdef struct Span:
    Py_ssize_t start  # in the source
    Py_ssize_t count
    Py_ssize_t length  # of the source
    Py_ssize_t source_stride
    Py_ssize_t target_stride

cdef void copy_padded(
    int ndim, const Span* spans, char* target, const uint8_t[::1] view, const Operand* source,
    Py_ssize_t offset, const char* padding,
) noexcept nogil
