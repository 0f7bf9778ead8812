cimport numpy as cnp

from tenprim._kernels.abi.decompositions cimport Method

cpdef Py_ssize_t decompose(int method, cnp.ndarray a, first, second, third) except -2
cdef double lapack_numbers(Method method, double m, double n, bint vectors) noexcept nogil
