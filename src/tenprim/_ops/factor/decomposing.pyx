"""Stages tiles of a batch for a decomposition: by the lane kernel, or by LAPACK."""

from cpython.pyport cimport PY_SSIZE_T_MAX
from cpython.ref cimport PyObject

from tenprim._kernels.abi.decompositions cimport (
    CHOLESKY, EIGH, SVD, DecompositionKernel, Decompositions, Matrix, lane_vectors,
)
from tenprim._ops.factor.batches cimport (
    NO_BLAS, SERIAL_BLAS, THREADED_BLAS, BatchWork, Blas, inexact, run_batch,
)
from tenprim._ops.staging cimport (
    Box, Conversion, Operand, box_address, bytes_of, conversion, empty_box, extend, operand_of, stage,
    unstage, vector_bytes,
)
from tenprim._ops.tiling cimport (
    MAX_OPERANDS, Space, Tile, add_axis, ceil_div, cut_in_order, distance, locate, merge_axes, round_up,
    tile_count, volume,
)
from tenprim._runtime.dtypes cimport (
    ITEM_SIZES, code_of, computed_in, has_single_parts, parts_of, storage_of,
)
from tenprim._runtime.team cimport Worker, claim, current_limit
from tenprim._runtime.tuning cimport LANE_SPACE, LANE_TILE, LONG_CALL, LONG_LAPACK, TALL_BLOCK, USUAL_CORES

from tenprim._kernels.dtypes import ALL
from tenprim._ops import kernels
from tenprim._runtime.loading import load
from tenprim._runtime.tuning import DECOMPOSITION_COSTS

cnp.import_array()

cdef DecompositionKernel[2] lane_kernels = [
    <DecompositionKernel><size_t>kernels.address("decompositions", "float64"),
    <DecompositionKernel><size_t>kernels.address("decompositions", "float32"),
]
cdef double[4][2][6] COSTS = DECOMPOSITION_COSTS

# The input, and then each result.
cdef struct Staged:
    Operand operand
    Space core
    Matrix matrix  # as a lone one lies in its buffer
    Py_ssize_t buffer  # from the start of the scratch space, or -1 if it is not wanted

cdef struct Plan:
    Decompositions job
    DecompositionKernel kernel
    Space batch
    Staged[MAX_OPERANDS] staged
    Py_ssize_t spare
    Py_ssize_t work


cdef inline Matrix* matrix_of(Decompositions* job, int operand) noexcept nogil:
    return &job.results[operand - 1] if operand else &job.a


cdef inline char* find(const Plan* plan, const Tile* batch, int operand, Box* box) noexcept nogil:
    cdef const Staged* staged = &plan.staged[operand]
    cdef Py_ssize_t step
    cdef Tile core
    locate(&staged.core, 0, &core)
    empty_box(box)
    extend(box, &plan.batch, batch, operand, &step)
    extend(box, &staged.core, &core, 0, &step)
    return box_address(bytes_of(&staged.operand), &staged.operand, box)


cdef Py_ssize_t work(const Plan* plan, Worker* worker) noexcept nogil:
    cdef Decompositions job = plan.job
    cdef char* spare = worker.scratch + plan.spare
    cdef Py_ssize_t index, odd, first_odd = PY_SSIZE_T_MAX
    cdef const Operand* operand
    cdef Matrix* matrix
    cdef Tile batch
    cdef Box box
    cdef int i
    job.work = worker.scratch + plan.work
    while claim(worker, &index):
        locate(&plan.batch, index, &batch)
        job.count = batch.size
        for i in range(MAX_OPERANDS):
            matrix = matrix_of(&job, i)
            matrix[0] = plan.staged[i].matrix
            matrix.data = worker.scratch + plan.staged[i].buffer if matrix.data else NULL
            matrix.row *= job.count
            matrix.column *= job.count
            operand = &plan.staged[i].operand
            job.ahead[i] = operand.start + operand.origin + batch.offset[i]
        job.ahead[0] += job.count * job.ahead_bytes[0]
        stage(&box, find(plan, &batch, 0, &box), &plan.staged[0].operand, job.a.data, spare)
        odd = plan.kernel(&job)
        if odd >= 0:
            first_odd = min(first_odd, batch.start + odd)
        for i in range(1, MAX_OPERANDS):
            matrix = matrix_of(&job, i)
            if matrix.data:
                unstage(&box, find(plan, &batch, i, &box), &plan.staged[i].operand, matrix.data, spare)
    return first_odd


cdef double lapack_numbers(Method method, double m, double n, bint vectors) noexcept nogil:
    """The work space, with room to go in blocks."""
    cdef double squares = (2 if method == EIGH else 4 if method == SVD else 0) * vectors
    return 0 if method == CHOLESKY else squares * n * n + 80 * (m + n) + 4200


cdef double nanoseconds_of(const Decompositions* job, bint by_lapack, int size) noexcept:
    """For one matrix by LAPACK, or one group of lanes."""
    cdef const double* costs = COSTS[<int>job.method][job.results[0].data != NULL] + 3 * by_lapack
    cdef double m = job.a.rows, n = job.a.columns
    cdef double entries = max(m * n, <double>job.results[0].rows * job.results[0].columns)
    cdef double time = costs[0] * min(m, n) + entries * (costs[1] + costs[2] * min(m, n) * job.parts)
    return time * (1.3 if job.parts == 2 else 1) * (0.8 if by_lapack and size == 4 else 1)


cdef int lay_out(Staged* staged, cnp.ndarray array, int core, int code, bint by_lapack) except -1:
    """LAPACK takes whole columns. For the lanes, entries keep the order that they have in memory."""
    cdef Py_ssize_t[MAX_OPERANDS] down = [0, 0, 0, 0], across = [0, 0, 0, 0]
    cdef Py_ssize_t size = ITEM_SIZES[code]
    cdef Matrix* matrix = &staged.matrix
    down[0] = cnp.PyArray_STRIDE(array, cnp.PyArray_NDIM(array) - core)
    across[0] = cnp.PyArray_STRIDE(array, cnp.PyArray_NDIM(array) - 1)
    staged.core.ndim = 0
    if by_lapack or distance(down[0]) <= distance(across[0]):
        add_axis(&staged.core, matrix.rows, down)
        add_axis(&staged.core, matrix.columns, across)
        matrix.row, matrix.column = size, size * matrix.rows
    else:
        add_axis(&staged.core, matrix.columns, across)
        add_axis(&staged.core, matrix.rows, down)
        matrix.row, matrix.column = size * matrix.columns, size
    return 0


cpdef Py_ssize_t decompose(int method, cnp.ndarray a, first, second, third) except -2:
    """Fill in a Method's results, but for those that are None. Returns the first odd matrix, or -1.

    `a` is not empty, and the results are fresh arrays, or views of them, with its batch.
    """
    cdef PyObject* arrays[MAX_OPERANDS]
    cdef Py_ssize_t[MAX_OPERANDS] strides, sizes
    cdef Plan plan
    cdef Matrix* matrix
    cdef const Conversion* steps
    cdef cnp.ndarray array
    cdef int code = computed_in(inexact(code_of(a))), axes = cnp.PyArray_NDIM(a) - 2, own, axis, i
    cdef int parts = parts_of(code), size = ITEM_SIZES[code] // parts
    arrays[:] = [<PyObject*>a, <PyObject*>first, <PyObject*>second, <PyObject*>third]
    plan.job.method, plan.job.parts, plan.batch.ndim = <Method>method, parts, 0
    for i in range(MAX_OPERANDS):
        array, matrix = <cnp.ndarray>arrays[i], matrix_of(&plan.job, i)
        matrix[0] = Matrix(NULL, 0, 0, 0, 0)
        if array is not None:
            matrix.data, matrix.rows = cnp.PyArray_BYTES(array), cnp.PyArray_DIM(array, axes)
            matrix.columns = cnp.PyArray_DIM(array, axes + 1) if array.ndim > axes + 1 else 1
        plan.staged[i].matrix = matrix[0]
    for axis in range(axes - 1, -1, -1):
        for i in range(MAX_OPERANDS):
            array = <cnp.ndarray>arrays[i]
            strides[i] = 0 if array is None else cnp.PyArray_STRIDE(array, axis)
        add_axis(&plan.batch, cnp.PyArray_DIM(a, axis), strides)
    merge_axes(&plan.batch)

    cdef Py_ssize_t total = volume(&plan.batch), lanes = vector_bytes // size, count = 1
    cdef double group = nanoseconds_of(&plan.job, False, size), one = nanoseconds_of(&plan.job, True, size)
    plan.job.work_bytes = lane_vectors(&plan.job) * vector_bytes
    cdef Py_ssize_t groups = ceil_div(total, lanes), cores = USUAL_CORES if one > LONG_CALL else 1
    cdef bint by_lapack = group * ceil_div(groups, cores) > one * ceil_div(total, cores)
    by_lapack |= plan.job.work_bytes > LANE_SPACE or plan.job.a.rows > 3 * TALL_BLOCK
    cdef Py_ssize_t widest = 0, entries = 0, at = 0
    for i in range(MAX_OPERANDS):
        array, matrix, sizes[i] = <cnp.ndarray>arrays[i], matrix_of(&plan.job, i), 0
        plan.job.ahead_bytes[i] = 0
        if array is None:
            continue
        own = computed_in(code_of(array)) if i else code
        steps = conversion(own, code_of(array), code_of(array)) if i else conversion(storage_of(a), own, own)
        plan.staged[i].operand = operand_of(array, steps)
        lay_out(&plan.staged[i], array, array.ndim - axes, own, by_lapack)
        sizes[i] = matrix.rows * matrix.columns * steps.widest
        if plan.batch.ndim and 0 < lanes * plan.batch.axes[0].stride[i] <= LANE_TILE:
            plan.job.ahead_bytes[i] = plan.batch.axes[0].stride[i]
        if steps.steps:
            widest = max(widest, sizes[i])
    # The first result takes the input's place, unless LAPACK needs the two at once.
    cdef bint in_place = not by_lapack or method == CHOLESKY or method == EIGH
    if in_place:
        sizes[0], sizes[1] = max(sizes[0], sizes[1]), 0
    for i in range(MAX_OPERANDS):
        entries += sizes[i]
    count = 1 if by_lapack else max(LANE_TILE // entries // lanes, 1) * lanes
    count = cut_in_order(&plan.batch, count, lanes)
    for i in range(MAX_OPERANDS):
        plan.staged[i].buffer = 0 if i == 1 and in_place else at
        at += round_up(count * sizes[i], 64)
    plan.spare, plan.work = at, at + round_up(count * widest, 64)

    cdef Blas blas = NO_BLAS
    cdef double nanoseconds = one * total if by_lapack else group * groups
    plan.kernel = lane_kernels[has_single_parts(code)]
    if by_lapack:
        lapack = load("tenprim._ops.factor.lapack_decompositions")
        plan.kernel = <DecompositionKernel><size_t>lapack.ADDRESSES[ALL[code]]
        plan.job.work_bytes = lapack.work_bytes(<size_t>&plan.job, size)
        threads = current_limit()
        blas = THREADED_BLAS if total < threads and one * min(threads, 8) >= LONG_LAPACK else SERIAL_BLAS
    return run_batch(
        <BatchWork>work, &plan, tile_count(&plan.batch), nanoseconds,
        round_up(plan.work + plan.job.work_bytes, 128), blas,
    )
