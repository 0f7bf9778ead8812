"""How a fused region calls chains.pyx."""

cdef enum:
    WIDEST_GROUP = 16  # the most vectors that take each step together
    AHEAD = 3072  # bytes that a prefetch looks

# An action of steps.py on the running value, and the registers that hold its other inputs.
cdef struct ChainStep:
    int action
    int operand
    int other

# A register with only a group's worth of elements stays where it is.
cdef enum:
    UNIFORM = 0  # and they are all equal
    STAYS = 1
    MOVES = -1

cdef struct Register:
    char* data
    Py_ssize_t moves
    Py_ssize_t down  # to its next row

# The steps take `length` bytes of each register, in each of some rows. The first `arrays` registers
# move down after each row.
cdef struct Chain:
    const ChainStep* steps
    Register* registers
    Py_ssize_t length
    Py_ssize_t size  # of an element
    Py_ssize_t rows
    int arrays
    int streams
    const int* far  # the registers to prefetch

ctypedef void (*ChainKernel)(const Chain* chain) noexcept nogil


cdef inline char* find(const Register* registers, int number, Py_ssize_t start) noexcept nogil:
    return registers[number].data + (start & registers[number].moves)
