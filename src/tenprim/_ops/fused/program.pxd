cimport cython
cimport numpy as cnp

from tenprim._ops.fused.binding cimport Layout
from tenprim._ops.fused.region cimport MOST_ARRAYS, Code, Region


@cython.final
cdef class Program:
    cdef Code code
    cdef readonly object listing
    cdef tuple requests
    cdef int[MOST_ARRAYS] dtypes  # of the results
    cdef int[MOST_ARRAYS] feeds  # the result that each reduction takes
    cdef double cost
    cdef bint only_copies

    cdef int reduce(self, Region* region, Layout* layout, list results) except -1
    cdef object run(self, list arrays, const int* places, cnp.ndarray target)


cdef const int* in_order() noexcept
