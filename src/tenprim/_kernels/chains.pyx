"""Runs of plain arithmetic in a fused region, whose running value stays in vector registers.

Each step is one IEEE operation, so the bits are those of the table's kernels.
"""

from tenprim._kernels.chain_steps cimport *
from tenprim._kernels.blocks cimport read, write
from tenprim._kernels.simd cimport *

cdef enum:
    GROUP = REGISTERS // 2  # vectors that take each step together
    PIECE = 256  # bytes
    PIECES = 1 + 3 * (VECTOR_BYTES == 64)  # that cover a group
    AHEAD = 3072


cdef inline void apply_uniform(vreal* x, int vectors, Action action, vreal y) noexcept nogil:
    cdef int j
    if action == MULTIPLY:
        for j in range(vectors):
            x[j] = x[j] * y
    elif action == ADD:
        for j in range(vectors):
            x[j] = x[j] + y
    else:
        for j in range(vectors):
            x[j] = x[j] - y


cdef inline void run_group(
    vreal like, int vectors, const ChainStep* step, char** registers, Py_ssize_t at, Py_ssize_t left
) noexcept nogil:
    cdef vreal[GROUP] x
    cdef char* p
    cdef unsigned int piece
    cdef int j
    for j in range(vectors):
        x[j] = like
    while True:
        p = registers[step.operand] + at
        for piece in range(step.first_piece, step.stop_piece if vectors == GROUP else 0):
            for j in range(PIECE // 64):
                prefetch(registers[1 + piece // PIECES] + at + AHEAD + piece % PIECES * PIECE + 64 * j)
        if step.uniform:
            apply_uniform(x, vectors, step.action, broadcast(like, p - at))
        elif step.action == LOAD:
            for j in range(vectors):
                x[j] = read(like, p + j * VECTOR_BYTES, left)
        elif step.action == ADD:
            for j in range(vectors):
                x[j] = x[j] + read(like, p + j * VECTOR_BYTES, left)
        elif step.action == MULTIPLY:
            for j in range(vectors):
                x[j] = x[j] * read(like, p + j * VECTOR_BYTES, left)
        elif step.action == SUBTRACT:
            for j in range(vectors):
                x[j] = x[j] - read(like, p + j * VECTOR_BYTES, left)
        elif step.action == SUBTRACT_FROM:
            for j in range(vectors):
                x[j] = read(like, p + j * VECTOR_BYTES, left) - x[j]
        elif step.action == DIVIDE:
            for j in range(vectors):
                x[j] = x[j] / read(like, p + j * VECTOR_BYTES, left)
        elif step.action == DIVIDE_INTO:
            for j in range(vectors):
                x[j] = read(like, p + j * VECTOR_BYTES, left) / x[j]
        elif step.action == SQUARE:
            for j in range(vectors):
                x[j] = x[j] * x[j]
        elif step.action == NEGATE:
            for j in range(vectors):
                x[j] = -x[j]
        else:
            for j in range(vectors):
                write(x[j], p + j * VECTOR_BYTES, left)
            if step.action == FINISH:
                return
        step += 1


cdef inline void run(vreal like, Py_ssize_t n, const ChainStep* steps, char** registers) noexcept nogil:
    cdef Py_ssize_t at = 0, size = lane_bytes(like), length = n * size
    while at + GROUP * VECTOR_BYTES <= length:
        run_group(like, GROUP, steps, registers, at, lanes(like))
        at += GROUP * VECTOR_BYTES
    if GROUP > 8 and at + 8 * VECTOR_BYTES <= length:
        run_group(like, 8, steps, registers, at, lanes(like))
        at += 8 * VECTOR_BYTES
    while at + 4 * VECTOR_BYTES <= length:
        run_group(like, 4, steps, registers, at, lanes(like))
        at += 4 * VECTOR_BYTES
    while at < length:
        run_group(like, 1, steps, registers, at, (length - at) // size)
        at += VECTOR_BYTES


cdef void chain_float32(Py_ssize_t n, const ChainStep* steps, char** registers) noexcept nogil:
    run(F32, n, steps, registers)


cdef void chain_float64(Py_ssize_t n, const ChainStep* steps, char** registers) noexcept nogil:
    run(F64, n, steps, registers)


ADDRESSES = {"float32": <size_t>chain_float32, "float64": <size_t>chain_float64}
# The actions of a row of the table, with the running value as its first input and then as its second.
ACTIONS = {
    "add": (ADD, ADD),
    "multiply": (MULTIPLY, MULTIPLY),
    "subtract": (SUBTRACT, SUBTRACT_FROM),
    "divide": (DIVIDE, DIVIDE_INTO),
    "truncating_divide": (DIVIDE, DIVIDE_INTO),
    "square": (SQUARE,),
    "negative": (NEGATE,),
}
MOVES = LOAD, STORE, FINISH
PIECES_OF_A_GROUP = PIECES
