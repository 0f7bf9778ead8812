cimport numpy as cnp

cdef cnp.ndarray new_array(
    int ndim, const Py_ssize_t* shape, const int* order, int code, str operation
)
cdef cnp.ndarray new_view(cnp.ndarray base, int ndim, const Py_ssize_t* shape, const Py_ssize_t* strides)
cdef char* take_scratch(size_t size) except NULL
cdef void return_scratch(char* scratch) noexcept
