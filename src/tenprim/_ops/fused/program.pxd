cimport cython
cimport numpy as cnp

from tenprim._ops.fused.region cimport Code, Region
from tenprim._ops.shapes cimport Shape


@cython.final
cdef class Program:
    cdef Code code
    cdef Shape shape
    cdef Py_ssize_t size
    cdef int result
    cdef double cost
    cdef dict refusals

    cdef cnp.ndarray run_directly(self, list arrays, const int* places)
    cdef int bind(
        self, Region* region, list arrays, const int* places, cnp.ndarray result, int* order
    ) except -1
    cdef int release(self, Region* region) except -1
    cdef cnp.ndarray run(self, list arrays, const int* places, cnp.ndarray target)
