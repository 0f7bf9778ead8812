"""Kernels that move elements without arithmetic: strided copies, transposes and float16 casts."""

from libc.stdint cimport uint16_t
from libc.string cimport memcpy

from tenprim._kernels.abi.maps cimport ROWS_AHEAD, Copy
from tenprim._kernels.blocks cimport copy_run, read, write
from tenprim._kernels.formulas.casts cimport from_half, to_half
from tenprim._kernels.simd cimport *


cdef inline bint copy_short_rows(Copy job, Py_ssize_t size, Py_ssize_t piece) noexcept nogil:
    """Copy rows of under twice `piece` bytes, as two moves that may overlap. False if they are longer."""
    cdef Py_ssize_t length = job.columns * size
    if not size <= piece < VECTOR_BYTES or length >= 2 * piece:
        return False
    for _ in range(job.rows):
        memcpy(job.target, job.source, piece)
        if length > piece:
            memcpy(job.target + length - piece, job.source + length - piece, piece)
        job.target += job.target_row
        job.source += job.source_row
    return True


cdef inline void store_bytes(vu8 v, char* p, Py_ssize_t count, Py_ssize_t size) noexcept nogil:
    if size >= 4:
        store_first(reinterpret(U32, v), p, count >> 2)
    else:
        store_first(v, p, count)


cdef inline void copy_rows(Copy job, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t row
    if (
        copy_short_rows(job, size, 1) or copy_short_rows(job, size, 2) or copy_short_rows(job, size, 4)
        or copy_short_rows(job, size, 8) or copy_short_rows(job, size, 16) or copy_short_rows(job, size, 32)
    ):
        return
    for row in range(job.rows):
        copy_run(job.target + row * job.target_row, job.source + row * job.source_row, job.columns * size)


cdef inline vu8 repeated(const char* element, Py_ssize_t size) noexcept nogil:
    if size == 1:
        return broadcast(U8, element)
    if size == 2:
        return reinterpret(U8, broadcast(U16, element))
    if size == 4:
        return reinterpret(U8, broadcast(U32, element))
    if size == 8:
        return reinterpret(U8, broadcast(U64, element))
    return load_quads(element, 0)


cdef inline void fill_rows(Copy job, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t length = job.columns * size, row, at
    cdef char* target
    cdef vu8 value
    for row in range(job.rows):
        target = job.target + row * job.target_row
        value = repeated(job.source + row * job.source_row, size)
        if length < VECTOR_BYTES:
            store_bytes(value, target, length, size)
        else:
            at = 0
            while at < length - VECTOR_BYTES:
                store(value, target + at)
                at += VECTOR_BYTES
            store(value, target + length - VECTOR_BYTES)


cdef inline void gather_rows(Copy job, Py_ssize_t size, Py_ssize_t step) noexcept nogil:
    """With a constant step the compiler turns this into loads and shuffles."""
    cdef Py_ssize_t row, column, line, length = job.columns * step
    cdef char* target
    cdef const char* source
    for row in range(job.rows):
        target = job.target + row * job.target_row
        source = job.source + row * job.source_row
        for line in range(length >> 6 if job.source_row >= 2 * length else 0):
            prefetch(source + ROWS_AHEAD * job.source_row + 64 * line)
        for column in range(job.columns):
            memcpy(target + column * size, source + column * step, size)


cdef inline void split_channels(Copy job, Py_ssize_t size, Py_ssize_t rows) noexcept nogil:
    cdef Py_ssize_t row, column
    for column in range(job.columns):
        for row in range(rows):
            memcpy(
                job.target + row * job.target_row + column * size,
                job.source + (column * rows + row) * size,
                size,
            )


cdef inline void join_channels(Copy job, Py_ssize_t size, Py_ssize_t columns) noexcept nogil:
    cdef Py_ssize_t row, column
    for row in range(job.rows):
        for column in range(columns):
            memcpy(
                job.target + (row * columns + column) * size,
                job.source + column * job.source_column + row * size,
                size,
            )


cdef inline void transpose_block(
    Copy* job, Py_ssize_t row, Py_ssize_t column, Py_ssize_t size, bint wide
) noexcept nogil:
    """Transpose a vector's worth of squares of 16 bytes a side, in a row of them or a column."""
    cdef Py_ssize_t side = 16 // size, i, stage
    cdef const char* source = job.source + row * size + column * job.source_column
    cdef char* target = job.target + row * job.target_row + column * size
    cdef vu8[16] block, zipped
    for i in range(side):
        if wide:
            block[i] = load_quads(source + i * job.source_column, side * job.source_column)
        else:
            block[i] = load(U8, source + i * job.source_column)
    for stage in range(4):
        if 1 << stage < side:
            for i in range(side // 2):
                zipped[2 * i] = zip_low(block[i], block[i + side // 2], size)
                zipped[2 * i + 1] = zip_high(block[i], block[i + side // 2], size)
            for i in range(side):
                block[i] = zipped[i]
    for i in range(side):
        if wide:
            store(block[i], target + i * job.target_row)
        else:
            store_quads(block[i], target + i * job.target_row, side * job.target_row)


cdef inline void transpose(Copy job, Py_ssize_t size, bint wide) noexcept nogil:
    """The last block of a row or column overlaps the one before it."""
    cdef Py_ssize_t down = (16 if wide else VECTOR_BYTES) // size, row = 0, column, part
    cdef Py_ssize_t across = (VECTOR_BYTES if wide else 16) // size
    # A whole cache line of each source row is used at once, in case the rows share a cache set.
    while wide and row + 4 * down <= job.rows:
        column = 0
        while column < job.columns:
            for part in range(across):
                prefetch(job.source + row * size + (column + part) * job.source_column + 64)
            for part in range(4):
                transpose_block(&job, row + part * down, min(column, job.columns - across), size, wide)
            column += across
        row += 4 * down
    while row < job.rows:
        row = min(row, job.rows - down)
        column = 0
        while column < job.columns:
            transpose_block(&job, row, min(column, job.columns - across), size, wide)
            column += across
        row += down


cdef inline void copy_elements(Copy job, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t row, column
    cdef char* target
    cdef const char* source
    if job.columns < 8 and job.rows > job.columns:
        job = Copy(
            job.target, job.target_column, job.target_row,
            job.source, job.source_column, job.source_row, job.columns, job.rows,
        )
    for row in range(job.rows):
        target = job.target + row * job.target_row
        source = job.source + row * job.source_row
        for _ in range(job.columns // 4):
            memcpy(target, source, size)
            memcpy(target + job.target_column, source + job.source_column, size)
            memcpy(target + 2 * job.target_column, source + 2 * job.source_column, size)
            memcpy(target + 3 * job.target_column, source + 3 * job.source_column, size)
            target += 4 * job.target_column
            source += 4 * job.source_column
        for column in range(job.columns % 4):
            memcpy(target + column * job.target_column, source + column * job.source_column, size)


cdef inline void copy_matrix(Copy job, Py_ssize_t size) noexcept nogil:
    cdef bint crosswise = job.source_row == size and size < 16
    cdef bint joins = crosswise and job.target_row == job.columns * size and job.rows >= 16
    cdef bint splits = crosswise and job.source_column == job.rows * size and job.columns >= 16
    if job.target_column != size:
        copy_elements(job, size)
    elif job.source_column == size:
        copy_rows(job, size)
    elif joins and job.columns == 2:
        join_channels(job, size, 2)
    elif joins and job.columns == 3:
        join_channels(job, size, 3)
    elif joins and job.columns == 4:
        join_channels(job, size, 4)
    elif job.source_column == 0:
        fill_rows(job, size)
    elif splits and job.rows == 2:
        split_channels(job, size, 2)
    elif splits and job.rows == 3:
        split_channels(job, size, 3)
    elif splits and job.rows == 4 and size < 4:
        split_channels(job, size, 4)
    elif crosswise and job.rows * size >= 16 and job.columns * size >= VECTOR_BYTES:
        transpose(job, size, True)
    elif crosswise and job.rows * size >= VECTOR_BYTES and job.columns * size >= 16:
        transpose(job, size, False)
    elif job.source_column == -size and job.columns >= 16:
        gather_rows(job, size, -size)
    elif job.source_column == 2 * size and job.columns >= 16:
        gather_rows(job, size, 2 * size)
    else:
        copy_elements(job, size)


cdef void copy_1(const Copy* job) noexcept nogil:
    copy_matrix(job[0], 1)


cdef void copy_2(const Copy* job) noexcept nogil:
    copy_matrix(job[0], 2)


cdef void copy_4(const Copy* job) noexcept nogil:
    copy_matrix(job[0], 4)


cdef void copy_8(const Copy* job) noexcept nogil:
    copy_matrix(job[0], 8)


cdef void copy_16(const Copy* job) noexcept nogil:
    copy_matrix(job[0], 16)


cdef void stream_bytes(char* target, const char* source, Py_ssize_t length) noexcept nogil:
    """Copy without first reading the target's lines, which saves a pass over memory."""
    cdef Py_ssize_t at = min(<Py_ssize_t>(-<size_t>target % 64), length)
    memcpy(target, source, at)
    while at + 64 <= length:
        for _ in range(64 // VECTOR_BYTES):
            stream(load(U8, source + at), target + at)
            at += VECTOR_BYTES
    memcpy(target + at, source + at, length - at)


cdef int widen_halves(Py_ssize_t n, char* out, char** inputs) noexcept nogil:
    cdef const uint16_t* halves = <const uint16_t*>inputs[0]
    cdef Py_ssize_t i = 0
    cdef vu16 block = U16
    if not HAS_HALF_OPS:
        for i in range(n):
            (<float*>out)[i] = from_half(halves[i])
        return 0
    while i < n:
        if n - i >= lanes(F32):
            memcpy(&block, halves + i, VECTOR_BYTES // 2)
        else:
            block = load_first(U16, halves + i, n - i)
        write(native_from_half(block), out + 4 * i, n - i)
        i += lanes(F32)
    return 0


cdef int narrow_halves(Py_ssize_t n, char* out, char** inputs) noexcept nogil:
    cdef const char* singles = inputs[0]
    cdef Py_ssize_t i = 0
    cdef vu16 block
    if not HAS_HALF_OPS:
        for i in range(n):
            (<uint16_t*>out)[i] = to_half((<const float*>singles)[i])
        return 0
    while i < n:
        block = native_to_half(read(F32, singles + 4 * i, n - i))
        if n - i >= lanes(F32):
            memcpy(out + 2 * i, &block, VECTOR_BYTES // 2)
        else:
            store_first(block, out + 2 * i, n - i)
        i += lanes(F32)
    return 0


ADDRESSES = {
    "copy_1": <size_t>copy_1,
    "copy_2": <size_t>copy_2,
    "copy_4": <size_t>copy_4,
    "copy_8": <size_t>copy_8,
    "copy_16": <size_t>copy_16,
    "stream_bytes": <size_t>stream_bytes,
    "half_widen_float16_float32": <size_t>widen_halves,
    "half_narrow_float32_float16": <size_t>narrow_halves,
}
