"""The calling convention of chains.pyx."""

# What a step does to the running value, with the block that a register points at.
cdef enum Action:
    LOAD
    ADD
    MULTIPLY
    SUBTRACT
    SUBTRACT_FROM
    DIVIDE
    DIVIDE_INTO
    SQUARE
    NEGATE
    STORE
    FINISH  # stores, and ends the chain

cdef struct ChainStep:
    Action action
    int operand
    bint uniform  # it is added, multiplied or subtracted, and all its elements are equal
    # The step prefetches these pieces of a later group, counted through the registers from 1 on.
    unsigned int first_piece
    unsigned int stop_piece

ctypedef void (*ChainKernel)(Py_ssize_t n, const ChainStep* steps, char** registers) noexcept nogil
