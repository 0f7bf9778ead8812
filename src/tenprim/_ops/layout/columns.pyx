"""Copying matrices side by side, a band of rows at a time, so the result is written only once."""

cimport numpy as cnp
from libc.stdint cimport uint8_t

from tenprim._kernels.abi.maps cimport Copy
from tenprim._ops.staging cimport copy_matrix
from tenprim._ops.tiling cimport Reach, borrow, ceil_div, span
from tenprim._runtime.memory cimport return_scratch, take_scratch
from tenprim._runtime.team cimport Work, Worker, claim, run_tasks, team_size

cnp.import_array()

cdef enum:
    BAND_BYTES = 16384

cdef struct Plan:
    char* out
    Copy* pieces  # each for the first band
    Py_ssize_t count
    Py_ssize_t rows
    Py_ssize_t row_bytes
    Py_ssize_t band
    int size
    bint weaves


cdef void weave(const Plan* plan, Py_ssize_t first, Py_ssize_t rows, char* target) noexcept nogil:
    """Single columns are lined up in a buffer, from which one transpose writes whole vectors."""
    cdef char[BAND_BYTES] buffer
    cdef Py_ssize_t i, pitch = rows * plan.size, step
    cdef Copy copy
    for i in range(plan.count):
        step = plan.pieces[i].source_row
        copy = Copy(&buffer[i * pitch], 0, plan.size, plan.pieces[i].source + first * step, 0, step, 1, rows)
        copy_matrix(&copy, plan.size)
    copy = Copy(target, plan.row_bytes, plan.size, &buffer[0], plan.size, pitch, rows, plan.count)
    copy_matrix(&copy, plan.size)


cdef void work(const Plan* plan, Worker* worker) noexcept nogil:
    cdef uint8_t[::1] out = borrow(plan.out, plan.rows * plan.row_bytes)
    cdef Py_ssize_t task, first, rows, i
    cdef char* target
    cdef Copy piece
    while claim(worker, &task):
        first = task * plan.band
        rows = min(plan.band, plan.rows - first)
        target = span(out, first * plan.row_bytes, Reach(0, rows * plan.row_bytes))
        if plan.weaves:
            weave(plan, first, rows, target)
            continue
        for i in range(plan.count):
            piece = plan.pieces[i]
            piece.target = target
            piece.source += first * piece.source_row
            piece.rows = rows
            target += piece.columns * plan.size
            if piece.columns == 1:
                piece = Copy(piece.target, 0, piece.target_row, piece.source, 0, piece.source_row, 1, rows)
            copy_matrix(&piece, plan.size)


cdef int join_columns(cnp.ndarray result, list arrays, Py_ssize_t rows) except -1:
    """All are dense and of one dtype, and their memory is taken as so many rows. The result is not empty."""
    cdef Plan plan
    cdef cnp.ndarray x
    cdef Py_ssize_t columns
    plan.count = 0
    plan.pieces = <Copy*>take_scratch(len(arrays) * sizeof(Copy))
    plan.size = cnp.PyArray_ITEMSIZE(result)
    plan.rows = rows
    plan.row_bytes = cnp.PyArray_NBYTES(result) // rows
    plan.band = max(BAND_BYTES // plan.row_bytes, 8)
    for x in arrays:
        columns = cnp.PyArray_SIZE(x) // rows
        plan.pieces[plan.count] = Copy(
            NULL, plan.row_bytes, plan.size, cnp.PyArray_BYTES(x), columns * plan.size, plan.size, 0, columns
        )
        plan.count += columns > 0
    plan.weaves = plan.count * plan.size == plan.row_bytes and plan.band * plan.row_bytes <= BAND_BYTES
    plan.out = cnp.PyArray_BYTES(result)
    cdef double nanoseconds = cnp.PyArray_NBYTES(result) / 50.0
    run_tasks(<Work>work, &plan, ceil_div(rows, plan.band), team_size(nanoseconds), nanoseconds, 0)
    return_scratch(<char*>plan.pieces)
    return 0
