from tenprim._kernels.abi.maps cimport MapKernel
from tenprim._ops.staging cimport Conversion, Operand
from tenprim._ops.tiling cimport MAX_OPERANDS, Space
from tenprim._runtime.tuning cimport BEYOND_CACHE

# An epilogue: the output becomes alpha times the kernel's result, plus beta times what it held.
cdef struct Blend:
    MapKernel kernel
    double[4] factors  # alpha and beta, as complex numbers
    bint reads_output  # which is then the last operand too

# Operand 0 is the output.
cdef struct MapJob:
    Space space
    int count
    Operand[MAX_OPERANDS] operands
    MapKernel kernel  # NULL copies operand 1
    MapKernel guard  # tests the last operand before the kernel sees it
    bint guard_only  # write nothing
    const Blend* blend
    double cost
    Conversion loading  # room for a conversion that is the job's own

cdef bint crosses(const Space* space, int operand) noexcept nogil
cdef void cut_crossed(Space* space, int count, int widest) noexcept nogil
cdef bint run_map(MapJob* job) except -1
cdef double map_nanoseconds(Py_ssize_t size, Py_ssize_t element_bytes, double cost) noexcept nogil


cdef inline void start_job(MapJob* job, int count, MapKernel kernel) noexcept nogil:
    job.count = count
    job.kernel = kernel
    job.guard = NULL
    job.guard_only = False
    job.blend = NULL
    job.cost = 1
