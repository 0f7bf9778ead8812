"""How a fused region calls chains.pyx."""

cdef enum:
    GROUP = 8  # vectors that take each step together; enough to hide an addition's latency

# An action of steps.py on the running value, and the registers that hold its other inputs.
cdef struct ChainStep:
    int action
    int operand
    int other

# If a register's elements are all equal, `moves` may be 0 and not -1. Then only a group's worth is there.
cdef struct Register:
    char* data
    Py_ssize_t moves

# Takes the steps on `length` bytes of each register, and prefetches as many from each of `streams` places.
ctypedef void (*ChainKernel)(
    Py_ssize_t length, const ChainStep* steps, const Register* registers, int streams, char** places
) noexcept nogil


cdef inline char* find(const Register* registers, int number, Py_ssize_t start) noexcept nogil:
    return registers[number].data + (start & registers[number].moves)
