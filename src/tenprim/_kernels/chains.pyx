"""Runs of steps in a fused region, whose running value stays in vector registers.

All of a chain's values have elements of one size, so it counts in bytes. steps.py lists the actions.
"""

from chain_actions cimport STORE, act

from tenprim._kernels.abi.chains cimport AHEAD, MOVES, STAYS, WIDEST_GROUP, Chain, ChainStep, Register, find
from tenprim._kernels.simd cimport *

cdef enum:
    GROUP = 8  # enough vectors to hide an addition's latency
    GROUP_BYTES = GROUP * VECTOR_BYTES
    WIDE = 12 + REGISTERS // 32 * (WIDEST_GROUP - 12)  # as many as fit, to share the cost of choosing a step
    WIDE_BYTES = WIDE * VECTOR_BYTES
    ALIGNED_ROW = 12 * GROUP_BYTES  # is worth a short first group, after which the result is aligned


cdef inline vu8 load_part(const char* p, Py_ssize_t length) noexcept nogil:
    return load_first(U8, p, length) if length % 4 else reinterpret(U8, load_first(U32, p, length // 4))


cdef void run_part(const ChainStep* step, const Register* registers, Py_ssize_t length) noexcept nogil:
    """Less than one vector, through padded copies."""
    cdef vu8 x = U8, y, z
    cdef Register[2] copies = [Register(<char*>&y, MOVES, 0), Register(<char*>&z, MOVES, 0)]
    cdef ChainStep padded = ChainStep(0, 0, 1)
    cdef size_t at = 0
    while True:
        padded.action = step.action
        if step.action <= STORE:
            store_first(x, registers[step.operand].data, length)
        else:
            y = load_part(registers[step.operand].data, length)
            z = y if step.other == step.operand else load_part(registers[step.other].data, length)
        if not act(&padded, copies, 0, 1, &x, &at, &at):
            return
        step += 1


cdef inline void run_group(
    int vectors, const Chain* chain, Py_ssize_t start, const size_t* at, const size_t* apart
) noexcept nogil:
    """Its vectors lie `at` these offsets, or in a register that stays, at those `apart`."""
    cdef const ChainStep* step = chain.steps
    cdef const Register* registers = chain.registers
    cdef vu8[WIDEST_GROUP] x
    cdef int stream = 0, j
    cdef const size_t* first = apart if registers[step.operand].moves == STAYS else at
    for j in range(vectors):  # every chain starts with a load
        x[j] = load(U8, find(registers, step.operand, start) + first[j])
    while True:
        if stream < chain.streams:  # one to a step, so that memory is kept evenly busy
            for j in range(vectors * VECTOR_BYTES // 64):
                prefetch(registers[chain.far[stream]].data + start + AHEAD + 64 * j)
            stream += 1
        step += 1
        if not act(step, registers, start, vectors, x, at, apart):
            return


cdef void run_short_group(const Chain* chain, Py_ssize_t start, Py_ssize_t size) noexcept nogil:
    """No vector lies past `size` bytes, so the last ones overlap. They agree at every step.

    They do not overlap in a chain's own temporaries, as a load would then wait for two stores.
    """
    cdef size_t[GROUP] at, apart
    cdef int j
    for j in range(GROUP):
        apart[j] = j * VECTOR_BYTES
        at[j] = min(j * VECTOR_BYTES, size - VECTOR_BYTES)
    run_group(GROUP, chain, start, at, apart)


cdef void run_chain(const Chain* chain) noexcept nogil:
    cdef Py_ssize_t length = chain.length, rest, start, row
    cdef size_t[WIDEST_GROUP] at
    cdef int i
    for i in range(WIDE):
        at[i] = i * VECTOR_BYTES
    for row in range(chain.rows):
        for i in range(chain.arrays if row else 0):
            chain.registers[i].data += chain.registers[i].down
        start = -<size_t>chain.registers.data % VECTOR_BYTES
        if start and length >= ALIGNED_ROW and not start & (chain.size - 1):
            start += GROUP_BYTES - VECTOR_BYTES
            run_short_group(chain, 0, start)
        else:
            start = 0
        while length - start >= WIDE_BYTES + VECTOR_BYTES or length - start == WIDE_BYTES:
            run_group(WIDE, chain, start, at, at)
            start += WIDE_BYTES
        rest = <size_t>(length - start) % GROUP_BYTES
        if 0 < rest < VECTOR_BYTES < length:  # the last group needs a whole vector
            rest += GROUP_BYTES
        while start < length - rest:
            run_group(GROUP, chain, start, at, at)
            start += GROUP_BYTES
        if rest > GROUP_BYTES:
            run_short_group(chain, start, GROUP_BYTES - VECTOR_BYTES)
            start += GROUP_BYTES - VECTOR_BYTES
        if length < VECTOR_BYTES:
            run_part(chain.steps, chain.registers, length)
        elif rest:
            run_short_group(chain, start, length - start)


ADDRESSES = {"run_chain": <size_t>run_chain}
