"""Sorts or selects along every line of an array.

Short lines are staged side by side, and go through a sorting network with one in each lane. Long
ones go to `long_lines`: each to one worker, or if they are few, each to the whole team. A stable order
is unique, so no choice here can change a result.
"""

cimport numpy as cnp
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memset

from tenprim._kernels.abi.maps cimport Copy
from tenprim._kernels.abi.order cimport KeyKernels, Packing, bit_length, padded_rows
from tenprim._ops.copies cimport copy_as
from tenprim._ops.lines.long_lines cimport order_line, plan_scratch
from tenprim._ops.lines.ordering cimport (
    DATA, FIRST, PLACES, POSITIONS, RANKED, SORTED, VALUES, Job, Sort, break_ties, copy_line, fetch_values,
    forgotten, highest_key, key_at, restore, set_key, unpack,
)
from tenprim._ops.staging cimport bytes_of, copy_matrix, operand_of, vector_bytes
from tenprim._ops.tiling cimport (
    MAX_OPERANDS, Axis, Reach, Space, Tile, add_axis, cut_axis, first_extent, locate, merge_axes, round_up,
    sort_axes, span, tile_count, volume,
)
from tenprim._runtime.arrays cimport dtype_code, take_array
from tenprim._runtime.dtypes cimport code_of
from tenprim._runtime.team cimport Team, Worker, claim, run_rounds, run_tasks, team_size
from tenprim._runtime.tuning cimport L1, NETWORK_ROWS, NETWORK_SELECTS, NETWORK_SORTS, SHARED_LINE

import numpy as np

from tenprim._ops import kernels
from tenprim.errors import ArgumentTypeError, BackendError

cdef extern from *:
    """#define tp_numpy_sort(descr) ((void*)PyDataType_GetArrFuncs(descr)->sort[NPY_QUICKSORT])"""
    void* numpy_sort "tp_numpy_sort"(cnp.dtype descr)

cnp.import_array()

cdef volatile double subnormal = 5e-324

cdef cnp.dtype INT32 = np.dtype(np.int32), INT64 = np.dtype(np.int64)
cdef int INT32_CODE = dtype_code(INT32, ""), FLOAT32_CODE = dtype_code(np.float32, "")
cdef const KeyKernels* loaded[2]


cdef const KeyKernels* kernels_for(int size) except NULL:
    if not loaded[size // 8]:
        loaded[size // 8] = <KeyKernels*><size_t>kernels.address("order", f"keys_{8 * size}")
    return loaded[size // 8]


cdef Sort sort_for(cnp.dtype dtype) except NULL:
    if not numpy_sort(dtype):
        raise BackendError(f"NumPy {np.__version__} offers no kernel that sorts {dtype}")
    return <Sort>numpy_sort(dtype)


cpdef cnp.ndarray orderable(object a, str operation):
    cdef cnp.ndarray x = take_array(a, operation, "a")
    if cnp.PyArray_ISCOMPLEX(x):
        raise ArgumentTypeError(
            f"{operation}: a has dtype {x.dtype}, which has no order; expected real numbers"
        )
    return x


cpdef cnp.ndarray keyed(cnp.ndarray x, str operation):
    """`x`, or a copy that the engine can read: aligned, native, and of 32 or 64 bits."""
    if cnp.PyArray_ITEMSIZE(x) < 4:
        return copy_as(x, FLOAT32_CODE if cnp.PyArray_ISFLOAT(x) else INT32_CODE, True, operation)
    return x if cnp.PyArray_ISBEHAVED_RO(x) else copy_as(x, code_of(x), True, operation)


cdef inline Py_ssize_t line_stride(const Job* job, int operand) noexcept nogil:
    return job.space.axes[0].stride[operand] if job.space.ndim else 0


cdef Py_ssize_t find_lines(const Job* job, Py_ssize_t index, char** operands) noexcept nogil:
    """Where the first of a tile's lines is in each operand. Returns their count."""
    cdef Tile tile
    cdef uint8_t[::1] view
    cdef Py_ssize_t along, across
    cdef int i
    locate(&job.space, index, &tile)
    for i in range(3):
        if job.operands[i].start:
            along = job.step[i] * ((job.length if i == DATA else job.wanted) - 1)
            across = line_stride(job, i) * (tile.size - 1)
            view = bytes_of(&job.operands[i])
            operands[i] = span(
                view, job.operands[i].origin + tile.offset[i],
                Reach(min(along, 0) + min(across, 0), max(along, 0) + max(across, 0) + job.operands[i].size),
            )
    return tile.size


cdef inline void write_lines(
    const Job* job, int operand, char* target, const char* block, Py_ssize_t lines, Py_ssize_t columns
) noexcept nogil:
    cdef int size = job.operands[operand].size
    cdef Py_ssize_t step = job.step[operand], across = line_stride(job, operand)
    cdef Copy copy = Copy(target, across, step, block, size, columns * size, lines, job.wanted)
    if across == size:
        copy = Copy(target, step, across, block, columns * size, size, job.wanted, lines)
    copy_matrix(&copy, size)


cdef void order_block(const Job* job, char** operands, Py_ssize_t lines, char* keys) noexcept nogil:
    cdef int size = job.size
    cdef Py_ssize_t n = job.length, columns = round_up(lines, lanes_of(job)), row = columns * size, i, j, rank
    cdef Py_ssize_t across = line_stride(job, DATA)
    cdef Copy copy = Copy(keys, row, size, operands[DATA], job.step[DATA], across, n, lines)
    cdef char* spare = keys + job.room
    cdef int64_t* packed = <int64_t*>(keys + 2 * job.room)
    cdef Packing packing
    if lines < columns:
        memset(keys, 0, n * row)
    copy_matrix(&copy, size)
    cdef int lost = forgotten(job, keys, n * columns) if job.goal == SORTED or job.ranks else 0
    job.kernels.encode(job.coding, keys, n * columns, keys)
    if job.goal in (POSITIONS, FIRST):
        packing = job.kernels.pack(keys, n, columns, packed)
        job.packed_kernels.network(packed, n, columns)
        for j in range(lines if packing.shift else 0):
            break_ties(job, packing, keys + j * size, packed + j, columns, n, <int64_t*>spare)
        unpack(packing, packed, job.wanted * columns)
        write_lines(job, PLACES, operands[PLACES], <char*>packed, lines, columns)
        for j in range(lines if job.goal == FIRST else 0):
            fetch_values(
                job, operands[DATA] + j * across, packed + j, columns,
                operands[VALUES] + j * line_stride(job, VALUES),
            )
        return
    job.kernels.network(keys, n, columns)
    if job.goal == SORTED:
        job.kernels.decode(job.coding, keys, n * columns, keys)
        write_lines(job, VALUES, operands[VALUES], keys, lines, columns)
        for j in range(lines if lost else 0):
            restore(
                job, lost, operands[DATA] + j * across, operands[VALUES] + j * line_stride(job, VALUES), spare
            )
        return
    if not job.ranks:
        for i in range(job.wanted):
            for j in range(lines):
                rank = key_at(operands[PLACES] + i * job.step[PLACES] + j * line_stride(job, PLACES), 0, 8)
                set_key(spare, j, size, key_at(keys + rank * row, j, size))
            job.kernels.decode(job.coding, spare, lines, spare)
            copy_line(
                operands[VALUES] + i * job.step[VALUES], line_stride(job, VALUES), spare, size, lines, size
            )
        return
    for i in range(job.wanted):
        job.kernels.decode(job.coding, keys + job.ranks[i] * row, columns, spare + i * row)
    for j in range(lines if lost else 0):
        if key_at(keys + (n - 1) * row, j, size) == highest_key(size):
            for i in range(job.wanted):
                set_key(spare + i * row, j, size, highest_key(size))
    write_lines(job, VALUES, operands[VALUES], spare, lines, columns)


cdef inline Py_ssize_t lanes_of(const Job* job) noexcept nogil:
    return vector_bytes // (job.size if job.goal in (SORTED, RANKED) else 8)


cdef void order_blocks(void* plan, Worker* worker) noexcept nogil:
    cdef char* operands[3]
    cdef Py_ssize_t task, lines
    while claim(worker, &task):
        lines = find_lines(<Job*>plan, task, operands)
        order_block(<Job*>plan, operands, lines, worker.scratch)


cdef void order_own_lines(void* plan, Worker* worker) noexcept nogil:
    cdef char* operands[3]
    cdef Py_ssize_t task
    while claim(worker, &task):
        find_lines(<Job*>plan, task, operands)
        order_line(<Job*>plan, NULL, operands, worker.scratch)


cdef void order_lines_together(void* plan, const Team* team) noexcept nogil:
    cdef char* operands[3]
    cdef Py_ssize_t line
    for line in range(volume(&(<Job*>plan).space)):
        find_lines(<Job*>plan, line, operands)
        order_line(<Job*>plan, team, operands, team.scratch)


cdef void arrange_lines(Space* space, Py_ssize_t lanes) noexcept:
    """Make each line a tile. The first axis is the nearest in memory, if that can fill the lanes."""
    cdef Axis first
    cdef int i
    sort_axes(space, DATA)
    merge_axes(space)
    for i in range(1, space.ndim):
        if space.axes[0].extent < min(lanes, space.axes[i].extent):
            first = space.axes[0]
            space.axes[0] = space.axes[i]
            space.axes[i] = first
    for i in range(space.ndim):
        cut_axis(&space.axes[i], 1, 1)


cdef bint suits_network(const Job* job) noexcept:
    """Whether lines are short enough, given the share of the lanes that they fill."""
    cdef Py_ssize_t lanes = lanes_of(job), filled = min(first_extent(&job.space), lanes)
    cdef bint selects = job.goal == RANKED or job.goal == FIRST and 4 * job.wanted < job.length
    cdef Py_ssize_t longest = (NETWORK_SELECTS if selects else NETWORK_SORTS) * lanes // vector_bytes
    if job.goal == FIRST and selects:
        longest //= 4
    elif not selects and vector_bytes == 64 and abs(job.step[DATA]) <= job.size:
        longest = NETWORK_ROWS // (2 if lanes == 16 else 1)
    return job.length <= longest >> (8 * (lanes - filled) // lanes)


cdef int run_order(
    Goal goal, cnp.ndarray x, int axis, cnp.ndarray values, cnp.ndarray places, bint descending,
    const Py_ssize_t* ranks,
) except -1:
    """`x` is `keyed`. The results are aligned, have its other axes, and are None if not wanted."""
    cdef Job job
    cdef Py_ssize_t[MAX_OPERANDS] strides
    cdef cnp.ndarray array, result = places if values is None else values
    cdef tuple arrays = (x, values, places)
    cdef int i, dim, size = cnp.PyArray_ITEMSIZE(x)
    if cnp.PyArray_SIZE(result) == 0:
        return 0
    job.goal, job.size, job.ranks = goal, size, ranks
    job.length, job.wanted = cnp.PyArray_DIM(x, axis), cnp.PyArray_DIM(result, axis)
    job.coding.infinity = 0 if not cnp.PyArray_ISFLOAT(x) else 0xFFLL << 23 if size == 4 else 0x7FFLL << 52
    job.coding.flip = (~highest_key(size) if cnp.PyArray_ISUNSIGNED(x) else 0) ^ -<int64_t>descending
    job.kernels, job.packed_kernels = kernels_for(size), kernels_for(8)
    job.sort_values, job.sort_packed = sort_for(x.descr) if subnormal else NULL, sort_for(INT64)
    job.sort_keys = sort_for(INT32 if size == 4 else INT64)
    job.space.ndim = 0
    for i in range(3):
        array = <cnp.ndarray>arrays[i]
        job.operands[i].start = NULL
        if array is not None:
            job.operands[i], job.step[i] = operand_of(array, NULL), cnp.PyArray_STRIDE(array, axis)
    memset(strides, 0, sizeof(strides))
    for dim in range(cnp.PyArray_NDIM(x) - 1, -1, -1):
        for i in range(3):
            if job.operands[i].start:
                strides[i] = cnp.PyArray_STRIDE(<cnp.ndarray>arrays[i], dim)
        if dim != axis:
            add_axis(&job.space, cnp.PyArray_DIM(x, dim), strides)

    cdef Py_ssize_t lanes = lanes_of(&job), lines = volume(&job.space)
    cdef Py_ssize_t rows = padded_rows(job.length), columns
    arrange_lines(&job.space, lanes)
    cdef bint networked = suits_network(&job), sorts = networked or goal in (SORTED, POSITIONS)
    cdef double nanoseconds = <double>lines * job.length * (bit_length(job.length) if sorts else 2) / lanes
    cdef int threads = team_size(nanoseconds)
    if networked:
        columns = lanes * max(L1 // 2 // (rows * vector_bytes), 1)
        if job.space.ndim:
            cut_axis(&job.space.axes[0], columns, lanes)
        job.room = rows * (min(columns, round_up(lines, lanes)) // lanes) * vector_bytes
        return run_tasks(order_blocks, &job, tile_count(&job.space), threads, nanoseconds, 3 * job.room)
    cdef Py_ssize_t scratch = plan_scratch(&job)
    if 2 * lines <= threads and job.length >= SHARED_LINE:
        return run_rounds(order_lines_together, &job, threads, nanoseconds, 0, scratch)
    return run_tasks(order_own_lines, &job, lines, threads, nanoseconds, scratch)


def select_ranks(cnp.ndarray x not None, cnp.ndarray ranks not None, cnp.ndarray values not None):
    """Along the first axis. `ranks` is dense intp, with one for each place along that axis of `values`.

    It ascends, and then a line with a NaN gives NaN. Or it has the shape of `values`, and two axes or
    more, and each line has its own.
    """
    if cnp.PyArray_NDIM(ranks) > 1:
        run_order(RANKED, x, 0, values, ranks, False, NULL)
    else:
        run_order(RANKED, x, 0, values, None, False, <Py_ssize_t*>cnp.PyArray_DATA(ranks))


def interpolate(cnp.ndarray low not None, cnp.ndarray high not None, shares, cnp.ndarray out not None):
    """All three are clean, with one size and one float dtype. `shares` is a float, or as many float64."""
    cdef bint one_share = type(shares) is float
    cdef double share = shares if one_share else 0
    if cnp.PyArray_SIZE(out):
        kernels_for(cnp.PyArray_ITEMSIZE(out)).interpolate(
            cnp.PyArray_DATA(low), cnp.PyArray_DATA(high), cnp.PyArray_SIZE(out),
            &share if one_share else <double*>cnp.PyArray_DATA(shares), one_share, cnp.PyArray_DATA(out),
        )
