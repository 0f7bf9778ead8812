# The rows, or the columns, of a staged matrix. Steps are in real numbers, of which an entry has `parts`.
cdef struct Lines:
    char* data
    bint single  # precision
    int parts
    Py_ssize_t count
    Py_ssize_t line
    Py_ssize_t length
    Py_ssize_t step

cdef bint are_all_nan(Lines lines) noexcept nogil
cdef bint balance(Lines rows, int* powers) noexcept nogil
cdef void rescale(Lines lines, const int* powers) noexcept nogil
