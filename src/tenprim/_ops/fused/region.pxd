from tenprim._kernels.abi.chains cimport ChainStep
from tenprim._kernels.abi.maps cimport MapKernel
from tenprim._ops.staging cimport Box, Operand
from tenprim._ops.tiling cimport MAX_AXES

cdef enum:
    MOST_ARRAYS = 40  # the results, and the inputs that have more than one element
    MOST_VALUES = 224  # the other inputs
    WORKER_GAP = 4096  # bytes after a worker's scratch space, or prefetches would take the next one's lines

# A register points at a block. They are numbered: results, arrays, single values, temporaries.
cdef struct Instruction:
    MapKernel kernel  # NULL for a chain
    int out
    int[3] inputs
    const ChainStep* chain
    int size  # of a chain's elements

cdef struct Code:
    Instruction* instructions
    int length
    bint blockless  # it is one chain, so it needs no blocks
    int prefetcher  # the longest chain, which spreads that work among its steps
    int stored  # the results that go to arrays; the rest feed reductions
    int results
    int arrays  # with the results
    int values
    int registers
    int locals  # the last temporaries, which no value outlives its chain in
    int widest  # of the elements in any register
    Py_ssize_t block  # elements
    bint[MOST_ARRAYS + MOST_VALUES] called  # a kernel reads it, and needs a whole block of one value

cdef struct Leaf:
    Operand operand
    const Py_ssize_t* shifts  # by which its axes are rolled, from the last; or NULL
    Py_ssize_t[MAX_AXES] stride

# Code, bound to arrays. Engines see it as an array with the `imagined` strides, so a box's offset and
# strides tell where it lies and which axes it runs along. A gap after each axis stops them merging any.
cdef struct Region:
    const Code* code
    int ndim
    Py_ssize_t size
    Py_ssize_t[MAX_AXES] extent
    Py_ssize_t[MAX_AXES] imagined
    int[MAX_AXES] from_last  # an axis's place in a leaf's shifts
    Leaf[MOST_ARRAYS] leaves
    Operand[MOST_VALUES] values
    double cost  # nanoseconds for an element
    bint streams  # the result goes past the caches
    int refused  # the instruction whose guard has fired, or -1
    # What `reserve` sets.
    Py_ssize_t block  # elements
    Py_ssize_t block_bytes
    Py_ssize_t tile  # the most elements that are staged at once
    Py_ssize_t tile_bytes
    Py_ssize_t worker_bytes
    char* scratch  # a block of each single value, and then each worker's part


cdef int reserve(Region* region, int workers, Py_ssize_t tile) except -1
cdef void prepare(const Region* region, char* scratch) noexcept nogil
cdef void evaluate(Region* region, char* scratch, Box* box) noexcept nogil


cdef inline char* scratch_of(const Region* region, int worker) noexcept nogil:
    return region.scratch + region.code.values * region.block_bytes + worker * region.worker_bytes


cdef inline char* tile_of(const Region* region, char* scratch, int leaf) noexcept nogil:
    """Where a leaf is staged. A result that feeds a reduction is left there, in the box's order."""
    return scratch + region.worker_bytes - WORKER_GAP - (leaf + 1) * region.tile_bytes


cdef inline bint expands(const Region* region) noexcept nogil:
    """Whether broadcasting makes it far larger than each input, so that any order reads them cheaply."""
    cdef int i
    for i in range(region.code.results, region.code.arrays):
        if 4 * region.leaves[i].operand.length > region.size * region.leaves[i].operand.size:
            return False
    return True
