cimport numpy as cnp

from tenprim._ops.shapes cimport Shape
from tenprim._ops.tiling cimport MAX_AXES

cdef enum Picking:
    SLICES  # each index picks a whole slice, as in `take`
    ELEMENTS  # or one element of a line, as in `take_along_axis`

# How an indexed array and its indices lie along the axes of the dense side: a gather's result, or a
# scatter's values.
cdef struct Indexing:
    Shape shape
    Py_ssize_t[MAX_AXES] indexed_strides
    Py_ssize_t[MAX_AXES] index_strides
    Py_ssize_t extent  # of the indexed axis
    Py_ssize_t stride
    Py_ssize_t terms  # the most updates that one place of a target can get

cdef int check_range(cnp.ndarray indices, Py_ssize_t extent, str operation) except -1
cdef cnp.ndarray take_integers(object value, str operation, str argument)
cdef cnp.ndarray as_indices(object value, Py_ssize_t extent, str operation)
cdef int line_up(
    Indexing* indexing, Picking picking, cnp.ndarray indexed, cnp.ndarray indices, int axis, str operation
) except -1
cdef bint is_sparse(Py_ssize_t size, double moves, Py_ssize_t indices) noexcept
cdef bint repays_a_copy(cnp.ndarray array, const Indexing* indexing, bint only_copies) noexcept
cdef tuple as_one_axis(cnp.ndarray x, int first, int last, cnp.ndarray indices, str operation)
