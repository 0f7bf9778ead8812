"""Runs of steps in a fused region, whose running value stays in vector registers.

All of a chain's values have elements of one size, so it counts in bytes. steps.py lists the actions.
"""

from chain_actions cimport STORE, act

from tenprim._kernels.abi.chains cimport GROUP, ChainStep, Register
from tenprim._kernels.simd cimport *

cdef enum:
    GROUP_BYTES = GROUP * VECTOR_BYTES


cdef inline vu8 load_part(const char* p, Py_ssize_t length) noexcept nogil:
    return load_first(U8, p, length) if length % 4 else reinterpret(U8, load_first(U32, p, length // 4))


cdef void run_part(const ChainStep* step, const Register* registers, Py_ssize_t length) noexcept nogil:
    """Less than one vector, through padded copies."""
    cdef vu8 x = U8, y, z
    cdef Register[2] copies = [Register(<char*>&y, 0), Register(<char*>&z, 0)]
    cdef ChainStep padded = ChainStep(0, 0, 1)
    cdef size_t at = 0
    while True:
        padded.action = step.action
        if step.action <= STORE:
            store_first(x, registers[step.operand].data, length)
        else:
            y = load_part(registers[step.operand].data, length)
            z = y if step.other == step.operand else load_part(registers[step.other].data, length)
        if not act(&padded, copies, 0, 1, &x, &at):
            return
        step += 1


cdef void run_chain(
    Py_ssize_t length, const ChainStep* steps, const Register* registers, int streams, char** places
) noexcept nogil:
    """No vector lies past the end, so those of a short group overlap. They agree at every step."""
    cdef Py_ssize_t start = 0, size, stop
    cdef const ChainStep* step
    cdef vu8[GROUP] x
    cdef size_t[GROUP] at
    cdef int stream, j
    if length < VECTOR_BYTES:
        run_part(steps, registers, length)
        return
    for j in range(GROUP):
        x[j] = U8
    while start < length:
        size = min(length - start, <Py_ssize_t>GROUP_BYTES)
        if 0 < length - start - size < VECTOR_BYTES:  # the last group needs a whole vector
            size -= VECTOR_BYTES
        stop = length - GROUP_BYTES - VECTOR_BYTES if length % GROUP_BYTES else length - GROUP_BYTES
        for j in range(GROUP):
            at[j] = min(j * VECTOR_BYTES, size - VECTOR_BYTES) if j else 0
        while True:
            for stream in range(streams):
                for j in range(GROUP_BYTES // 64):
                    prefetch(places[stream] + start + 64 * j)
            step = steps
            while act(step, registers, start, GROUP, x, at):
                step += 1
            start += size
            if start > stop:
                break


ADDRESSES = {"run_chain": <size_t>run_chain}
