"""cumsum and cumprod.

A task takes a tile of lines from end to end, some steps at a time. Where lines are too few to fill the
lanes and the threads, a sum is cut into segments, which count as lines. One round finds their totals,
and a second scans each from the sum of those before it. A product is never cut, as a segment's own
could leave the dtype's range where no result does.
"""

cimport numpy as cnp
from libc.string cimport memcpy

from tenprim._kernels.abi.scans cimport LinkKernel, Scan, ScanKernel
from tenprim._ops.copies cimport apart_from, copy_as, empty_like
from tenprim._ops.results cimport check_cast, fact, writable
from tenprim._ops.shapes cimport Shape, shape_of
from tenprim._ops.staging cimport (
    Box, Operand, box_address, bytes_of, conversion, empty_box, extend, is_plain, operand_of, stage, unstage,
)
from tenprim._ops.tiling cimport (
    MAX_OPERANDS, Axis, Space, Tile, add_axis, cut_axis, cut_in_order, distance, first_extent,
    locate, merge_axes, round_up, sort_axes, tile_count, tile_volume, volume,
)
from tenprim._runtime.arrays cimport axis_index, dtype_code, given_output, take_array
from tenprim._runtime.dtypes cimport (
    DTYPES, INT64, ITEM_SIZES, UINT64, code_of, computed_in, is_inexact, parts_of, real_part, storage_of,
)
from tenprim._runtime.memory cimport return_scratch, take_scratch
from tenprim._runtime.team cimport Work, Worker, claim, run_tasks, team_size
from tenprim._runtime.tuning cimport (
    SCAN_BAND, SCAN_FEW_BYTES, SCAN_FEW_ROWS, SCAN_SEGMENT, SCAN_SEGMENTS, SCAN_STAGED_TILE, SCAN_STEPS,
    SMALL_TILE,
)

from tenprim._kernels.dtypes import ALL
from tenprim._ops import kernels
from tenprim._ops.reduce.rules import operating_dtype
from tenprim._ops.rows import row
from tenprim.traits.tensor import ArrayLike, DTypeLike, Tensor

cnp.import_array()

__all__ = ["cumprod", "cumsum"]

cdef enum:
    OUT = 0
    DATA = 1
    WIDEST_VECTOR = 64  # bytes
    MOST_LANES = 16
    SHORTEST_ROW = 4  # a shorter one has no whole quad for its kernel to transpose

cdef struct Plan:
    ScanKernel kernel
    int size  # of an element, as the kernel has it
    bint exact  # integers, whose rows are taken one at a time
    Operand[2] operands
    Space lines
    Axis along
    bint across  # see Scan
    bint[2] direct  # whether the kernel uses an operand where it lies
    Py_ssize_t state_bytes
    Py_ssize_t buffer_bytes
    char* carries  # the state that each line starts from, or NULL
    Py_ssize_t to_excess  # among those
    bint totals_only  # the state that each line ends with goes there instead, and no result is kept

cdef ScanKernel[2][DTYPES] known_kernels
cdef dict known_dtypes = {}


cdef void extend_along(
    Box* box, const Plan* plan, int operand, Py_ssize_t first, Py_ssize_t length
) noexcept nogil:
    cdef Py_ssize_t stride = plan.along.stride[operand]
    box.size *= length
    box.offset += first * stride
    if box.ndim and stride == box.stride[box.ndim - 1] * box.extent[box.ndim - 1]:
        box.extent[box.ndim - 1] *= length
    elif length > 1:
        box.extent[box.ndim], box.stride[box.ndim] = length, stride
        box.ndim += 1


cdef char* find_box(
    Box* box, const Plan* plan, int operand, const Tile* tile, Py_ssize_t first, Py_ssize_t length
) noexcept nogil:
    """Some steps of a tile's lines, in the kernel's order. Returns their address."""
    cdef Py_ssize_t step
    empty_box(box)
    if not plan.across:
        extend_along(box, plan, operand, first, length)
    extend(box, &plan.lines, tile, operand, &step)
    if plan.across:
        extend_along(box, plan, operand, first, length)
    return box_address(bytes_of(&plan.operands[operand]), &plan.operands[operand], box)


cdef Py_ssize_t pitch(const Plan* plan, int operand, const Scan* job) noexcept nogil:
    if not plan.direct[operand]:
        return plan.size * (job.lines if job.across else job.length)
    if job.across:
        return plan.along.stride[operand]
    return plan.lines.axes[0].stride[operand] if plan.lines.ndim else 0


cdef void scan_steps(
    const Plan* plan, const Tile* tile, Py_ssize_t first, Scan* job, char* buffer
) noexcept nogil:
    cdef char* spare = buffer + plan.buffer_bytes
    cdef char* target = NULL
    cdef Box box
    job.length = min(plan.along.tile, plan.along.extent - first)
    job.data, job.data_pitch = find_box(&box, plan, DATA, tile, first, job.length), pitch(plan, DATA, job)
    if not plan.direct[DATA]:
        stage(&box, job.data, &plan.operands[DATA], buffer, spare)
        job.data = buffer
    if plan.totals_only:
        job.out, job.out_pitch = spare, 0
    else:
        target = find_box(&box, plan, OUT, tile, first, job.length)
        job.out, job.out_pitch = target if plan.direct[OUT] else buffer, pitch(plan, OUT, job)
    plan.kernel(job)
    if target and not plan.direct[OUT]:
        unstage(&box, target, &plan.operands[OUT], buffer, spare)


cdef void work(const Plan* plan, Worker* worker) noexcept nogil:
    cdef Py_ssize_t task, part, filled
    cdef char* carries
    cdef Tile tile
    cdef Scan job
    job.across, job.totals, job.to_excess = plan.across, worker.scratch, plan.state_bytes
    while claim(worker, &task):
        locate(&plan.lines, task, &tile)
        job.lines, job.fresh = tile.size, plan.totals_only or not plan.carries
        carries = plan.carries + tile.start * plan.size if plan.carries else NULL
        filled = tile.size * plan.size
        for part in range(0 if job.fresh else 2):
            memcpy(job.totals + part * job.to_excess, carries + part * plan.to_excess, filled)
        for part in range(plan.along.tiles):
            scan_steps(plan, &tile, part * plan.along.tile, &job, worker.scratch + 2 * plan.state_bytes)
            job.fresh = False
        for part in range(2 if plan.totals_only else 0):
            memcpy(carries + part * plan.to_excess, job.totals + part * job.to_excess, filled)


cdef double duration(const Plan* plan) noexcept:
    """Nanoseconds on one thread."""
    return 0.06 * plan.size * volume(&plan.lines) * plan.along.extent


cdef int run(Plan* plan) except -1:
    """Cut a plan into tiles, and run it. Only their width may depend on the count of threads."""
    cdef Space* lines = &plan.lines
    cdef int threads = team_size(duration(plan)), widest = plan.size, i
    cdef bint on_one_axis = lines.ndim <= 1 or first_extent(lines) * plan.along.extent >= SMALL_TILE
    cdef const Axis* inner = &lines.axes[0] if plan.across else &plan.along
    cdef Py_ssize_t room, width, steps = min(plan.along.extent, <Py_ssize_t>SCAN_STEPS)
    for i in range(2):
        plan.direct[i] = on_one_axis and is_plain(&plan.operands[i]) and inner.stride[i] == plan.size
        widest = max(widest, plan.operands[i].conversion.widest)
    cdef bint staged = not (plan.direct[OUT] and plan.direct[DATA])
    room = SCAN_STAGED_TILE // widest
    if not plan.across:
        width = max(room // steps, 1 if plan.exact else <Py_ssize_t>MOST_LANES)
    elif staged:
        width = room // min(steps, <Py_ssize_t>MOST_LANES)
    else:
        width = max(volume(lines) * plan.size // threads, <Py_ssize_t>SCAN_FEW_BYTES // 2)
        width = round_up(min(width, <Py_ssize_t>SCAN_BAND) // plan.size, MOST_LANES)
    cut_in_order(lines, min(width, first_extent(lines)) if on_one_axis else width, MOST_LANES)
    width = tile_volume(lines)
    cut_axis(&plan.along, min(steps, max(room // width, 1)) if staged else steps, MOST_LANES)
    plan.state_bytes = round_up(width * plan.size, WIDEST_VECTOR)
    room = width * plan.along.tile if staged else width if plan.across else plan.along.tile
    plan.buffer_bytes = round_up(room * widest, WIDEST_VECTOR)
    room = 2 * (plan.state_bytes + plan.buffer_bytes)
    return run_tasks(<Work>work, plan, tile_count(lines), threads, duration(plan), room)


cdef void cut_segments(Plan* plan, Py_ssize_t count) noexcept:
    """Make lines of the first segments of each line. Those of a row come first, to fill the lanes."""
    cdef Py_ssize_t[MAX_OPERANDS] strides
    cdef Space* lines = &plan.lines
    cdef int i
    for i in range(MAX_OPERANDS):
        strides[i] = plan.along.stride[i] * SCAN_SEGMENT
    add_axis(lines, count, strides)
    for i in range(0 if plan.across else lines.ndim - 1, 0, -1):
        lines.axes[i], lines.axes[i - 1] = lines.axes[i - 1], lines.axes[i]
    plan.along.extent = SCAN_SEGMENT


cdef bint run_in_segments(const Plan* whole, int computed) except -1:
    """Returns False, with nothing written, if a total is not finite, as that may be one segment's alone."""
    cdef LinkKernel link = <LinkKernel><size_t>kernels.address("scans", f"link_{ALL[real_part(computed)]}")
    cdef Py_ssize_t count = whole.along.extent // SCAN_SEGMENT, lines = volume(&whole.lines), line
    cdef Py_ssize_t size = whole.size, to_excess = (count + 1) * lines * size
    cdef char* carries = take_scratch(2 * to_excess)
    cdef char* ends = carries + count * lines * size
    cdef Plan plan = whole[0]
    cdef int parts = parts_of(computed), i
    try:
        cut_segments(&plan, count)
        plan.carries, plan.to_excess, plan.totals_only = carries, to_excess, True
        run(&plan)
        for line in range(lines):
            for i in range(parts):
                if not link(
                    carries + line * size * (1 if plan.across else count) + i * size // parts, count,
                    size * (lines if plan.across else 1), ends + line * size + i * size // parts, to_excess,
                ):
                    return False
        plan.totals_only = False
        run(&plan)
        plan.lines, plan.carries, plan.along.extent = whole.lines, ends, whole.along.extent % SCAN_SEGMENT
        if plan.along.extent:
            for i in range(2):
                plan.operands[i].origin += count * SCAN_SEGMENT * plan.along.stride[i]
            run(&plan)
        return True
    finally:
        return_scratch(carries)


cdef bint needs_segments(const Plan* plan) noexcept:
    cdef Py_ssize_t lines = volume(&plan.lines)
    if plan.along.extent < SCAN_SEGMENTS * SCAN_SEGMENT:
        return False
    if plan.exact and team_size(duration(plan)) <= 2:  # two rounds would take as long as one thread does
        return False
    return lines * plan.size < SCAN_FEW_BYTES if plan.across else lines < SCAN_FEW_ROWS


cdef int scan_into(cnp.ndarray target, cnp.ndarray x, int axis, int operating, bint adds) except -1:
    cdef Py_ssize_t[MAX_OPERANDS] strides = [0, 0, 0, 0]
    cdef int computed = computed_in(operating) if is_inexact(operating) else <int>INT64, i
    cdef int held = <int>UINT64 if operating == UINT64 else computed  # the same bits, with no cast
    cdef Plan plan
    if not known_kernels[adds][computed]:
        address = kernels.address("scans", f"{'sum' if adds else 'prod'}_{ALL[computed]}")
        known_kernels[adds][computed] = <ScanKernel><size_t>address
    plan.kernel = known_kernels[adds][computed]
    plan.size, plan.exact = ITEM_SIZES[computed], computed == INT64
    plan.operands[OUT] = operand_of(target, conversion(held, operating, storage_of(target)))
    plan.operands[DATA] = operand_of(x, conversion(storage_of(x), operating, held))
    plan.lines.ndim, plan.carries, plan.totals_only = 0, NULL, False
    for i in range(cnp.PyArray_NDIM(x) - 1, -1, -1):
        strides[OUT], strides[DATA] = cnp.PyArray_STRIDE(target, i), cnp.PyArray_STRIDE(x, i)
        if i == axis:
            plan.along.extent, plan.along.stride = cnp.PyArray_DIM(x, i), strides
        else:
            add_axis(&plan.lines, cnp.PyArray_DIM(x, i), strides)
    sort_axes(&plan.lines, OUT)
    merge_axes(&plan.lines)
    plan.across = plan.lines.ndim and (
        plan.along.extent < SHORTEST_ROW
        or distance(plan.lines.axes[0].stride[OUT]) < distance(plan.along.stride[OUT])
    )
    if not (adds and needs_segments(&plan) and run_in_segments(&plan, computed)):
        run(&plan)
    return 0


cdef int line_axis(cnp.ndarray x, object axis, Shape* shape, str name) except -1:
    """Sets the result's shape too. With no axis, or none to choose, all of x is one line."""
    if axis is None or cnp.PyArray_NDIM(x) == 0:
        shape.ndim, shape.extent[0] = 1, cnp.PyArray_SIZE(x)
    else:
        shape_of(x, shape)
    return 0 if axis is None else axis_index(axis, shape.ndim, name)


cdef int operating_code(cnp.ndarray x, object dtype, cnp.ndarray out, str name) except -1:
    """That of `sum`."""
    key = code_of(x), -1 if dtype is None else dtype_code(dtype, name), -1 if out is None else code_of(out)
    if key not in known_dtypes:
        names = [ALL[code] if code >= 0 else None for code in key]
        known_dtypes[key] = ALL.index(operating_dtype(name, "total", *names))
    return known_dtypes[key]


cdef object scan(str name, bint adds, object a, object axis, object dtype, object out):
    cdef cnp.ndarray x = take_array(a, name, "a"), target = None
    cdef Shape shape
    cdef int along = line_axis(x, axis, &shape, name)
    if out is not None:
        target = writable(out, &shape, -1, name)
    cdef int operating = operating_code(x, dtype, target, name)
    if out is not None:
        check_cast(operating, target, name)
    if cnp.PyArray_NDIM(x) != shape.ndim:
        x = (x if cnp.PyArray_IS_C_CONTIGUOUS(x) else copy_as(x, code_of(x), False, name)).ravel()
    if out is None:
        target = empty_like(x, operating, True, name)
    else:
        x = apart_from(target, x, name)
    if cnp.PyArray_SIZE(x):
        scan_into(target, x, along, operating, adds)
    return target if out is None else given_output(out)


def _infer(name, a, axis, dtype):
    cdef cnp.ndarray x = take_array(a, name, "a")
    cdef Shape shape
    line_axis(x, axis, &shape, name)
    return fact(&shape, operating_code(x, dtype, None, name))


def _scan(name, total):
    return row(
        "scans", tensors="a", infer=_infer, samples=("x, 0", "x, 1", "x[:2]"), chunks=("scan", total),
        stands_for=f"numpy.{name} numpy.ndarray.{name}", flops=lambda a: a.size, widened_by_out=True,
    )


@_scan("cumsum", "sum")
def cumsum(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None, out: Tensor | None = None
) -> Tensor:
    """The running sum along an axis. Each result is as accurate as `sum` of its values.

    Parameters
    ----------
    a : array_like
        The values.
    axis : int, optional
        The axis to run along. By default `a` is flattened, in C order.
    dtype : dtype, optional
        The dtype to compute in and return.
    out : ndarray, optional
        Where to write the result. It must have the result's shape, and may be `a`.

    Returns
    -------
    ndarray
        The sums, in the shape of `a`, or with one axis if `axis` is None. Bools and
        integers widen to 64 bits unless `dtype` is given, and wrap.

    Raises
    ------
    AxisError
        If `axis` is out of range.
    ArgumentTypeError
        If `a` is complex and `dtype` is not.
    ValidationError
        If `out` does not fit the result.

    Examples
    --------
    >>> tp.cumsum([[1, 2, 3], [4, 5, 6]], axis=0)
    array([[1, 2, 3],
           [5, 7, 9]])
    """
    return scan("cumsum", True, a, axis, dtype, out)


@_scan("cumprod", "prod")
def cumprod(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None, out: Tensor | None = None
) -> Tensor:
    """The running product along an axis, multiplied in order.

    Parameters
    ----------
    a : array_like
        The values.
    axis : int, optional
        The axis to run along. By default `a` is flattened, in C order.
    dtype : dtype, optional
        The dtype to compute in and return.
    out : ndarray, optional
        Where to write the result. It must have the result's shape, and may be `a`.

    Returns
    -------
    ndarray
        The products, in the shape of `a`, or with one axis if `axis` is None. Bools and
        integers widen to 64 bits unless `dtype` is given, and wrap.

    Raises
    ------
    AxisError
        If `axis` is out of range.
    ArgumentTypeError
        If `a` is complex and `dtype` is not.
    ValidationError
        If `out` does not fit the result.

    Examples
    --------
    >>> tp.cumprod([[1, 2, 3], [4, 5, 6]], axis=0)
    array([[ 1,  2,  3],
           [ 4, 10, 18]])
    """
    return scan("cumprod", False, a, axis, dtype, out)
