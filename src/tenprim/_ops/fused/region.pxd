cimport numpy as cnp

from tenprim._kernels.abi.maps cimport MapKernel
from tenprim._kernels.chain_steps cimport ChainKernel, ChainStep
from tenprim._ops.staging cimport Box, Operand
from tenprim._ops.tiling cimport MAX_AXES

cdef enum:
    MOST_ARRAYS = 33  # the result, and the inputs that have more than one element
    LONG_ROW = 256  # bytes; a row this long is worth kernel calls of its own

# A register points at a block. They are numbered: the result, arrays, single values, temporaries.
cdef struct Instruction:
    MapKernel kernel
    int out
    int[3] inputs
    const ChainStep* chain  # if set, the kernel is a ChainKernel

cdef struct Code:
    Instruction* instructions
    int length
    bint prefetches
    int arrays
    int values
    int registers
    int widest  # of the elements in any register
    Py_ssize_t block  # elements

cdef struct Leaf:
    Operand operand
    Py_ssize_t[MAX_AXES] stride

# Code, bound to arrays. Engines see its result as an array with the `imagined` strides, which leave a
# gap after each axis. So no engine merges those, and a box's strides tell which axes it runs along.
cdef struct Region:
    const Code* code
    int ndim
    Py_ssize_t[MAX_AXES] extent
    Py_ssize_t[MAX_AXES] imagined
    Leaf[MOST_ARRAYS] leaves
    char* values  # a block of each
    double cost  # nanoseconds for an element
    bint streams  # the result goes past the caches
    int refused  # the instruction whose guard has fired, or -1
    char* scratch
    Py_ssize_t worker_bytes
    Py_ssize_t tile_bytes


cdef class Imagined:
    cdef Region* region
    cdef cnp.ndarray array


cdef int reserve(Region* region, int workers, Py_ssize_t tile) except -1
cdef void evaluate(Region* region, int worker, const Box* box, char* buffer) noexcept nogil


cdef inline bint execute(const Instruction* step, char** registers, Py_ssize_t n) noexcept nogil:
    """Returns whether it is a guard that has fired."""
    cdef char* inputs[3]
    if step.chain:
        (<ChainKernel>step.kernel)(n, step.chain, registers)
        return False
    inputs[0] = registers[step.inputs[0]]
    inputs[1] = registers[step.inputs[1]]
    inputs[2] = registers[step.inputs[2]]
    return step.kernel(n, registers[step.out], inputs)
