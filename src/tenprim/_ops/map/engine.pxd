from tenprim._kernels.abi cimport MapKernel
from tenprim._ops.staging cimport Operand
from tenprim._ops.tiling cimport MAX_OPERANDS, Space

# Operand 0 is the output.
cdef struct MapJob:
    Space space
    int count
    Operand[MAX_OPERANDS] operands
    MapKernel kernel  # NULL copies operand 1
    MapKernel guard  # tests the last operand before the kernel sees it
    bint guard_only  # write nothing
    double cost
    int thread_limit

cdef bint run_map(MapJob* job) except -1
cdef double map_nanoseconds(Py_ssize_t size, Py_ssize_t element_bytes, double cost) noexcept nogil
