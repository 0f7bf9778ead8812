cimport cython
cimport numpy as cnp

from tenprim._ops.fused.region cimport MOST_ARRAYS, Code, Region
from tenprim._ops.shapes cimport Shape
from tenprim._ops.tiling cimport MAX_AXES

# A region's arrays, before their axes are sorted and merged.
cdef struct Layout:
    Shape shape
    Py_ssize_t[MOST_ARRAYS][MAX_AXES] strides
    int[MOST_ARRAYS][MAX_AXES] orders  # of each result's axes in memory, from the fastest


@cython.final
cdef class Rolled:
    cdef readonly cnp.ndarray array
    cdef Py_ssize_t[MAX_AXES] shifts  # from the last axis, each less than its length


cdef int bind_inputs(
    Region* region, const Code* code, Layout* layout, list arrays, const int* places
) except -1
cdef int order_results(const Code* code, Layout* layout, object listing) except -1
cdef int bind_array(Region* region, Layout* layout, int leaf, cnp.ndarray array) except -1
cdef int arrange(Region* region, const Layout* layout, const int* order, Py_ssize_t* imagined) except -1


cdef inline cnp.ndarray array_in(object source):
    return (<Rolled>source).array if type(source) is Rolled else <cnp.ndarray>source
