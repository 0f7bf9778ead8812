"""How engines call elementwise kernels and copies."""

# Maps n elements of each input to n elements of `out`, all contiguous and aligned to their type.
# `out` may be one of the inputs. As a kernel keeps no state and a result depends only on its own
# inputs, any engine may chain kernels over blocks: as casts, prologues, epilogues or fused regions.
# A guard ignores `out`, and returns nonzero if it meets a forbidden value; the rest return 0.
ctypedef int (*MapKernel)(Py_ssize_t n, char* out, char** inputs) noexcept nogil


cdef enum:
    ROWS_AHEAD = 4  # that staging prefetches, as the hardware cannot follow a tile from row to row

# A matrix to copy between any strides, at any alignment.
cdef struct Copy:
    char* target
    Py_ssize_t target_row
    Py_ssize_t target_column
    const char* source
    Py_ssize_t source_row
    Py_ssize_t source_column
    Py_ssize_t rows
    Py_ssize_t columns

ctypedef void (*CopyKernel)(const Copy* job) noexcept nogil
# Copies bytes to memory that will not be read again soon.
ctypedef void (*StreamKernel)(char* target, const char* source, Py_ssize_t length) noexcept nogil
