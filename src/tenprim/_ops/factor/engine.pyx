"""The factor engine: stages tiles of a batch of systems for the lane kernel, or for LAPACK."""

from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.stdint cimport uint8_t
from libc.string cimport memset

from tenprim._kernels.abi.systems cimport (
    DETERMINANT, INVERSE, PIVOT_TOO_LARGE, REGULAR, SINGULAR, SOLUTION, Factors, SmallSystems, Verdict,
)
from tenprim._ops.factor.balance cimport Lines, are_all_nan, balance, rescale
from tenprim._ops.factor.batches cimport NO_BLAS, SERIAL_BLAS, THREADED_BLAS, BatchWork, Blas, run_batch
from tenprim._ops.factor.pivots cimport judge
from tenprim._ops.staging cimport Box, box_address, bytes_of, empty_box, extend, stage, unstage, vector_bytes
from tenprim._ops.tiling cimport (
    Tile, ceil_div, cut_in_order, locate, merge_axes, round_up, tile_count, volume,
)
from tenprim._runtime.dtypes cimport ITEM_SIZES, has_single_parts, parts_of
from tenprim._runtime.team cimport Worker, claim, current_limit
from tenprim._runtime.tuning cimport INVERSION_BLOCK, LANE_TILE, SIDE_SHARES, SIDES_AT_ONCE, THREADED_LAPACK

cdef struct Plan:
    const FactorJob* job
    double nanoseconds
    Py_ssize_t n
    Py_ssize_t size
    bint shares_sides  # a task is a tile of sides, and every worker factors the one matrix
    Py_ssize_t tiles
    Py_ssize_t a_bytes
    Py_ssize_t b_bytes
    Py_ssize_t spare_bytes
    Py_ssize_t work_bytes
    Py_ssize_t power_bytes

cdef struct Workspace:
    char* a
    char* b
    char* spare
    char* work
    int* powers  # of two, for each row of each matrix that is balanced
    Factors factors
    bint regular  # LAPACK's factors can be solved with
    bint balanced  # and are those of a balanced matrix
    Tile batch
    Tile rows
    Tile columns
    Tile sides


cdef inline void describe(const FactorJob* job, const Workspace* space, int operand, Box* box) noexcept nogil:
    """The batch runs fastest for the lane kernel, and the rows for LAPACK."""
    cdef Py_ssize_t step
    empty_box(box)
    extend(box, &job.batch, &space.batch, operand, &step)
    cdef bint has_rows = operand == A or job.wanted <= INVERSE
    if job.lapack and has_rows:
        extend(box, &job.rows, &space.rows, operand, &step)
    if operand == A:
        extend(box, &job.columns, &space.columns, operand, &step)
    else:
        extend(box, &job.sides, &space.sides, operand, &step)
    if not job.lapack and has_rows:
        extend(box, &job.rows, &space.rows, operand, &step)


cdef inline void fetch(
    const FactorJob* job, Workspace* space, int operand, const uint8_t[::1] view, char* buffer
) noexcept nogil:
    cdef Box box
    describe(job, space, operand, &box)
    stage(&box, box_address(view, &job.operands[operand], &box), &job.operands[operand], buffer, space.spare)


cdef inline void deliver(
    const FactorJob* job, Workspace* space, uint8_t[::1] out, char* buffer
) noexcept nogil:
    cdef Box box
    describe(job, space, OUT, &box)
    unstage(&box, box_address(out, &job.operands[OUT], &box), &job.operands[OUT], buffer, space.spare)


cdef Lines lines_of(
    const Plan* plan, const Workspace* space, char* data, Py_ssize_t matrix, bint columns
) noexcept nogil:
    """Of one of the matrices in the buffer of a, or of b."""
    cdef int parts = parts_of(plan.job.code)
    cdef Py_ssize_t width = plan.n if data == space.a else space.sides.size
    cdef Py_ssize_t column = parts * (plan.n if plan.job.lapack else space.batch.size)
    cdef Py_ssize_t row = parts if plan.job.lapack else column * width
    if columns:
        row, column = column, row
    return Lines(data + matrix * plan.size, space.factors.single, parts, plan.n, row, width, column)


cdef bint balance_lanes(const Plan* plan, Workspace* space) noexcept nogil:
    """Balance the matrices that were refused. Returns whether any has changed."""
    cdef bint changed = False
    cdef Py_ssize_t matrix
    cdef int* powers
    for matrix in range(space.batch.size):
        powers = space.powers + matrix * plan.n
        if are_all_nan(lines_of(plan, space, space.b, matrix, False)) and balance(
            lines_of(plan, space, space.a, matrix, False), powers
        ):
            changed = True
        else:
            memset(powers, 0, plan.n * sizeof(int))
    return changed


cdef void rescale_all(const Plan* plan, Workspace* space, char* data, bint columns) noexcept nogil:
    """What the rows of a were scaled by goes into the rows of b, or the columns of an inverse."""
    cdef Py_ssize_t matrix
    for matrix in range(space.batch.size):
        rescale(lines_of(plan, space, data, matrix, columns), space.powers + matrix * plan.n)


cdef inline Py_ssize_t solve_in_lanes(
    const Plan* plan, Workspace* space, uint8_t[::1] out, const uint8_t[::1] b
) noexcept nogil:
    cdef const FactorJob* job = plan.job
    cdef SmallSystems systems = SmallSystems(
        job.wanted, space.batch.size, plan.n, space.sides.size if job.wanted <= INVERSE else 0,
        space.a, space.b, space.work, job.extreme, judge, space.factors, job.triangle,
    )
    if job.wanted == SOLUTION:
        fetch(job, space, B, b, space.b)
    cdef Py_ssize_t odd = job.kernel(&systems)
    if odd >= 0 and not job.exact and balance_lanes(plan, space):
        if job.wanted == SOLUTION:
            fetch(job, space, B, b, space.b)
            rescale_all(plan, space, space.b, False)
        odd = job.kernel(&systems)
        if job.wanted == INVERSE:
            rescale_all(plan, space, space.b, True)
    deliver(job, space, out, space.b)
    return odd


cdef inline void write_identity(const Plan* plan, const Tile* sides, char* columns) noexcept nogil:
    cdef Py_ssize_t j
    cdef char* entry
    memset(columns, 0, plan.n * sides.size * plan.size)
    for j in range(sides.size):
        entry = columns + (j * plan.n + sides.start + j) * plan.size
        if has_single_parts(plan.job.code):
            (<float*>entry)[0] = 1
        else:
            (<double*>entry)[0] = 1


cdef inline Py_ssize_t factor_by_lapack(const Plan* plan, Workspace* space) noexcept nogil:
    """Returns PIVOT_TOO_LARGE, 0 if the matrix is singular, or -1."""
    cdef const Lapack* lapack = plan.job.lapack
    if plan.job.triangle:
        space.regular = lapack.is_regular_triangle(plan.n, space.a, plan.job.triangle)
        return -1 if space.regular else 0
    lapack.factor(plan.n, space.a, <int*>space.work)
    cdef Verdict verdict = judge(&space.factors) if lapack.is_doubted(plan.n, space.a) else REGULAR
    space.regular = verdict == REGULAR
    if lapack.largest_pivot(plan.n, space.a) > plan.job.extreme:
        return PIVOT_TOO_LARGE
    return 0 if verdict == SINGULAR else -1


cdef inline void solve_sides(
    const Plan* plan, Workspace* space, Py_ssize_t index, uint8_t[::1] out, const uint8_t[::1] b
) noexcept nogil:
    cdef const FactorJob* job = plan.job
    cdef int* pivots = <int*>space.work
    cdef bint in_place = job.wanted == INVERSE and not plan.shares_sides
    cdef char* result = space.a if in_place else space.b
    locate(&job.sides, index, &space.sides)
    if not space.regular:
        memset(result, 0xFF, plan.n * space.sides.size * plan.size)  # NaN
    elif in_place:
        job.lapack.invert(plan.n, space.a, pivots, space.b, plan.n * INVERSION_BLOCK)
        if space.balanced:
            rescale_all(plan, space, result, True)
    else:
        if job.wanted == INVERSE:
            write_identity(plan, &space.sides, result)
        else:
            fetch(job, space, B, b, result)
        if space.balanced:
            rescale_all(plan, space, result, False)
        job.lapack.solve(plan.n, space.sides.size, space.a, pivots, result, job.triangle)
    deliver(job, space, out, result)


cdef inline Py_ssize_t solve_by_lapack(
    const Plan* plan, Workspace* space, uint8_t[::1] out, const uint8_t[::1] b
) noexcept nogil:
    """All of a matrix's work, but for the sides that are shared out."""
    cdef const FactorJob* job = plan.job
    cdef Py_ssize_t index, odd
    if job.wanted > INVERSE:
        odd = -job.lapack.determinant(
            plan.n, space.a, <int*>space.work, job.extreme, job.wanted == DETERMINANT, space.b
        )
        deliver(job, space, out, space.b)
        return odd
    odd = factor_by_lapack(plan, space)
    space.balanced = False
    if odd == 0 and not job.exact:
        fetch(job, space, A, bytes_of(&job.operands[A]), space.a)
        space.balanced = balance(lines_of(plan, space, space.a, 0, False), space.powers)
        if space.balanced:
            odd = factor_by_lapack(plan, space)
    for index in range(0 if plan.shares_sides or odd == PIVOT_TOO_LARGE else tile_count(&job.sides)):
        solve_sides(plan, space, index, out, b)
    return odd


cdef Py_ssize_t work(const Plan* plan, Worker* worker) noexcept nogil:
    cdef const FactorJob* job = plan.job
    cdef uint8_t[::1] out = bytes_of(&job.operands[OUT])
    cdef uint8_t[::1] a = bytes_of(&job.operands[A]), b = bytes_of(&job.operands[B])
    cdef Workspace space
    cdef bint started = False
    cdef Py_ssize_t index, odd, first_odd = PY_SSIZE_T_MAX
    space.a = worker.scratch
    space.b = space.a + plan.a_bytes
    space.spare = space.b + plan.b_bytes
    space.powers = <int*>(space.spare + plan.spare_bytes)
    space.work = <char*>space.powers + plan.power_bytes
    cdef Py_ssize_t part = plan.size // parts_of(job.code)
    cdef Py_ssize_t entry = plan.size if job.lapack else plan.size // part * vector_bytes
    space.factors = Factors(
        space.a, plan.n, entry, entry * plan.n if job.lapack else entry, entry // 2 * (part < plan.size),
        part == 4, False, job.exact, space.work + plan.work_bytes,
    )
    locate(&job.rows, 0, &space.rows)
    locate(&job.columns, 0, &space.columns)
    locate(&job.sides, 0, &space.sides)
    while claim(worker, &index):
        if not (plan.shares_sides and started):
            locate(&job.batch, 0 if plan.shares_sides else index, &space.batch)
            fetch(job, &space, A, a, space.a)
            if job.lapack:
                odd = solve_by_lapack(plan, &space, out, b)
            else:
                odd = solve_in_lanes(plan, &space, out, b)
            if odd == PIVOT_TOO_LARGE:
                first_odd = odd
            elif odd >= 0:
                first_odd = min(first_odd, space.batch.start + odd)
        if plan.shares_sides:
            solve_sides(plan, &space, index, out, b)
        started = True
    return first_odd


cdef void make_plan(FactorJob* job, Plan* plan) noexcept nogil:
    cdef Py_ssize_t n = volume(&job.rows), size = ITEM_SIZES[job.code], sides = volume(&job.sides)
    cdef Py_ssize_t parts = parts_of(job.code), lanes = vector_bytes * parts // size
    cdef Py_ssize_t count = 1, widest = size, work_bytes = round_up(n * sizeof(int), 64)
    cdef Py_ssize_t least_share = 32 + 4096 // n
    cdef bint converts = False
    cdef int operand
    merge_axes(&job.batch)
    merge_axes(&job.sides)
    for operand in range(3):
        widest = max(widest, job.operands[operand].conversion.widest)
        converts |= job.operands[operand].conversion.steps != 0
    plan.nanoseconds = volume(&job.batch) * parts * size * n * (n + sides) * (0.02 + n * parts / 2500.0)
    plan.shares_sides = False
    if job.lapack:
        plan.nanoseconds *= 4
        plan.shares_sides = volume(&job.batch) == 1 and n < THREADED_LAPACK and sides > least_share
    if plan.shares_sides:
        sides = min(max(round_up(ceil_div(sides, SIDE_SHARES), 4), least_share), SIDES_AT_ONCE // n)
        sides = cut_in_order(&job.sides, sides, 4)
    elif not job.lapack:
        count = max(LANE_TILE // (n * (n + sides) * size) // lanes, 1) * lanes
        work_bytes = n * (n + sides + 1) * parts * vector_bytes
    elif job.wanted == INVERSE:
        sides = INVERSION_BLOCK
    elif job.wanted == SOLUTION:
        sides = cut_in_order(&job.sides, max(SIDES_AT_ONCE // n, n), 16)
    count = cut_in_order(&job.batch, count, lanes)
    plan.job = job
    plan.n = n
    plan.size = size
    plan.tiles = tile_count(&job.sides if plan.shares_sides else &job.batch)
    plan.a_bytes = round_up(count * n * n * widest, 64)
    plan.b_bytes = round_up(count * n * sides * widest, 64)
    plan.spare_bytes = max(plan.a_bytes, plan.b_bytes) if converts else 0
    plan.work_bytes = round_up(work_bytes, 64)
    plan.power_bytes = round_up(count * n * sizeof(int), 64)


cdef Py_ssize_t run_factor(FactorJob* job) except -2:
    """Run a job that is not empty. Returns PIVOT_TOO_LARGE, the first singular or refused matrix, or -1."""
    cdef Plan plan
    make_plan(job, &plan)
    cdef Py_ssize_t worker_bytes = plan.a_bytes + plan.b_bytes + plan.spare_bytes + plan.work_bytes
    worker_bytes = round_up(worker_bytes + plan.power_bytes + 4 * plan.n * sizeof(double), 128)
    cdef bint threaded = plan.n >= THREADED_LAPACK and volume(&job.batch) < current_limit()
    cdef Blas blas = NO_BLAS if not job.lapack else THREADED_BLAS if threaded else SERIAL_BLAS
    return run_batch(<BatchWork>work, &plan, plan.tiles, plan.nanoseconds, worker_bytes, blas)
