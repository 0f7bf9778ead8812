cimport numpy as cnp

from tenprim._kernels.abi.maps cimport MapKernel
from tenprim._ops.staging cimport Box

cdef enum:
    MOST_STEPS = 4

# Element i of the result, in memory order, meets element i // repeat % count of the operand.
cdef struct Finish:
    MapKernel kernel
    int side  # the result's place among the kernel's inputs
    char* operand  # NULL if the kernel has one input
    Py_ssize_t repeat
    Py_ssize_t count

cdef struct Finishes:
    int count
    int size
    char* start  # of the result
    Finish[MOST_STEPS] steps


cdef class Epilogue:
    cdef Finishes finishes
    cdef list operands

    cpdef bind(self, cnp.ndarray result)
    cpdef finish(self, cnp.ndarray part)


cdef void finish_box(const Finishes* finishes, const Box* box, char* target) noexcept nogil


cdef inline const Finishes* finishes_of(Epilogue epilogue) noexcept:
    return NULL if epilogue is None else &epilogue.finishes
