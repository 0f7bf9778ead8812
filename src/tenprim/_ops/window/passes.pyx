"""One pass of pooling by runs: the windows along one axis.

A task copies the input under its tile into a padded buffer, in memory order. Every level of the pass is
then one flat sweep of that buffer, whichever axis is pooled, and only the last level minds the stride.
"""

cimport cython
cimport numpy as cnp

from tenprim._kernels.abi.runs cimport Join, JoinKernel
from tenprim._kernels.abi.windows cimport Sweep
from tenprim._ops.layout.borders cimport Span, copy_padded
from tenprim._ops.staging cimport (
    Box, Operand, box_address, bytes_of, conversion, convert, copy_tile, empty_box, extend, is_plain,
    operand_of, unstage, vector_bytes,
)
from tenprim._ops.tiling cimport (
    MAX_AXES, MAX_OPERANDS, Space, Tile, add_axis, ceil_div, cut_in_order, distance, locate, merge_axes,
    round_up, sort_axes, tile_count, volume,
)
from tenprim._ops.window.sweeps cimport needs, span_under, sweep_of
from tenprim._runtime.arrays cimport dtype_code
from tenprim._runtime.dtypes cimport ITEM_SIZES, storage_of
from tenprim._runtime.team cimport Work, Worker, claim, run_tasks, team_size
from tenprim._runtime.tuning cimport PASS_FAR_TILE, PASS_HALOS, PASS_LIMIT, PASS_STRIP, PASS_TILE

import numpy as np

from tenprim._kernels.dtypes import ALL
from tenprim._ops import kernels

cnp.import_array()

cdef enum:
    OUT
    SOURCE

cdef enum:  # the axes that lie closer in the source than the pooled one, itself, and the rest
    INNER
    POOLED
    OUTER
    GROUPS

cdef enum:
    MOST_TAPS = 128

# Joins shorter runs, and single elements, into runs of `width` taps.
cdef struct Level:
    Py_ssize_t width
    Py_ssize_t taps
    Py_ssize_t singles  # the first taps, which read the input and not the level before
    const cnp.int64_t* starts
    const char* weights

cdef struct Plan:
    JoinKernel kernel
    Py_ssize_t size  # of an element, as the kernel sees it
    int count
    Level[32] levels  # each at least doubles the width
    Sweep sweep
    double divisor
    Space[GROUPS] groups
    Operand out
    Operand source
    const char* padding
    Py_ssize_t buffer_bytes


cdef Py_ssize_t fetch(const Plan* plan, const Tile* tiles, char* inputs, char* spare) noexcept nogil:
    """Copy and convert the padded input under a tile. Returns its count of elements."""
    cdef Span[MAX_AXES] spans
    cdef Py_ssize_t size = plan.source.size, count = 1, extent
    cdef int ndim = 0, group, i
    for group in range(GROUPS):
        for i in range(1 if group == POOLED else plan.groups[group].ndim):
            if group == POOLED:
                spans[ndim] = span_under(&plan.sweep, tiles[POOLED].start, tiles[POOLED].size, count * size)
            else:
                extent = tiles[group].extent[i]
                spans[ndim] = Span(0, extent, extent, plan.groups[group].axes[i].stride[SOURCE], count * size)
            count *= spans[ndim].count
            ndim += 1
    copy_padded(
        ndim, spans, spare if plan.source.conversion.steps % 2 else inputs, bytes_of(&plan.source),
        &plan.source, tiles[INNER].offset[SOURCE] + tiles[OUTER].offset[SOURCE], plan.padding,
    )
    convert(plan.source.conversion, count, inputs, spare)
    return count


cdef void keep_strided(const Plan* plan, const Tile* tiles, const Join* job, char* target) noexcept nogil:
    """Of the windows that start at every position, copy those that the stride picks."""
    cdef Py_ssize_t row = tiles[INNER].size * plan.size
    cdef Py_ssize_t[GROUPS][MAX_OPERANDS] strides = [
        [plan.size, plan.size, 0, 0], [row, row * plan.sweep.stride, 0, 0],
        [row * tiles[POOLED].size, job.out_plane, 0, 0],
    ]
    cdef Space space
    cdef Tile whole
    cdef int group
    space.ndim = 0
    for group in range(GROUPS):
        add_axis(&space, tiles[group].size, strides[group])
    locate(&space, 0, &whole)
    copy_tile(&space, &whole, OUT, target, SOURCE, job.out, plan.size)


cdef void pool_tile(const Plan* plan, const Tile* tiles, char* inputs, char* runs) noexcept nogil:
    cdef Py_ssize_t count = fetch(plan, tiles, inputs, runs), stride = plan.sweep.stride
    cdef Py_ssize_t inner = tiles[INNER].size, outputs = tiles[POOLED].size, row = inner * plan.size
    cdef Py_ssize_t[MAX_OPERANDS] steps
    cdef Py_ssize_t[MOST_TAPS] offsets
    cdef Join job = Join(1, 1, 0, inputs, 0, 0, runs, 0, 0, 0, &offsets[0], NULL, 1)
    cdef const Level* level
    cdef int i, tap
    for i in range(plan.count):
        if i:
            plan.kernel(&job)
        level = &plan.levels[i]
        job.taps, job.weights = level.taps, level.weights
        job.length = count - (level.width - 1) * plan.sweep.dilation * inner
        for tap in range(level.taps):
            offsets[tap] = level.starts[tap] * plan.sweep.dilation * row
            if i and tap >= level.singles:
                offsets[tap] += runs - inputs

    cdef Box box
    cdef bint direct = is_plain(&plan.out)
    empty_box(&box)
    for i in range(GROUPS):
        direct &= extend(&box, &plan.groups[i], &tiles[i], OUT, &steps[i])
    direct &= inner == 1 or steps[INNER] == plan.size
    cdef char* target = box_address(bytes_of(&plan.out), &plan.out, &box)
    job.divisor = plan.divisor
    job.planes = tiles[OUTER].size
    job.data_plane = needs(&plan.sweep, outputs) * row
    # A row for each output, unless so little of a vector would be used that skipping positions gains nothing.
    if (row >= vector_bytes or stride * row >= 4 * vector_bytes) and (stride > 1 or steps[POOLED] != row):
        job.rows, job.length, job.data_row, job.out_row = outputs, inner, stride * row, row
    else:
        job.length = ((outputs - 1) * stride + 1) * inner
        direct &= stride == 1 and steps[POOLED] == row
    job.out_plane = job.rows * job.length * plan.size
    if direct:
        job.out, job.out_row, job.out_plane = target, steps[POOLED], steps[OUTER]
    plan.kernel(&job)
    if job.rows * job.length > outputs * inner:
        keep_strided(plan, tiles, &job, inputs)
        inputs, runs = runs, inputs
    if not direct:
        unstage(&box, target, &plan.out, runs, inputs)


cdef void work(const Plan* plan, Worker* worker) noexcept nogil:
    cdef Tile[GROUPS] tiles
    cdef Py_ssize_t task
    cdef int group
    while claim(worker, &task):
        for group in range(GROUPS):
            locate(&plan.groups[group], task % tile_count(&plan.groups[group]), &tiles[group])
            task //= tile_count(&plan.groups[group])
        pool_tile(plan, tiles, worker.scratch, worker.scratch + plan.buffer_bytes)


cdef Py_ssize_t cut(Plan* plan, int threads) noexcept:
    """Returns the count of tasks. No result depends on where the cuts fall."""
    cdef const Sweep* sweep = &plan.sweep
    cdef Space* groups = plan.groups
    cdef Py_ssize_t size = max(plan.source.conversion.widest, plan.out.conversion.widest)
    cdef Py_ssize_t reach = needs(sweep, 1), halo = (reach - 1) // sweep.stride, room = PASS_TILE // size
    cdef Py_ssize_t line = needs(sweep, min(PASS_HALOS * halo + 1, volume(&groups[POOLED]))) * size
    cdef Py_ssize_t strip = min(max(PASS_FAR_TILE // line, 64 // size), PASS_STRIP // size)
    cdef Py_ssize_t inner = cut_in_order(&groups[INNER], max(PASS_TILE // line, strip), 128 // size)
    cdef Py_ssize_t outputs = min(PASS_HALOS * halo, max(PASS_LIMIT // (inner * size * sweep.stride), halo))
    cdef Py_ssize_t shares = ceil_div(threads, tile_count(&groups[INNER]) * volume(&groups[OUTER]))
    outputs = min(outputs, max(ceil_div(volume(&groups[POOLED]), shares), halo // 2))
    outputs = cut_in_order(&groups[POOLED], max(outputs, (room // inner - reach) // sweep.stride, 0) + 1, 1)
    cdef Py_ssize_t count = inner * needs(sweep, outputs)
    count *= cut_in_order(&groups[OUTER], max(room // count, 1), 1)
    plan.buffer_bytes = round_up(count * size + 4 * vector_bytes, 128)
    return tile_count(&groups[INNER]) * tile_count(&groups[POOLED]) * tile_count(&groups[OUTER])


@cython.final
cdef class Pass:
    """A weighted "sum" or a "max" over the windows along one axis, by the `levels` of runs.py."""

    cdef JoinKernel kernel
    cdef int code
    cdef int axis
    cdef object sweep
    cdef list levels
    cdef double divisor

    def __init__(self, str kind, dtype, int axis, sweep, levels, double divisor):
        self.code = dtype_code(dtype, kind)
        self.kernel = <JoinKernel><size_t>kernels.address("runs", f"{kind}_{ALL[self.code]}")
        self.axis, self.sweep, self.divisor = axis, sweep, divisor
        self.levels = [
            (level.width, level.singles, np.array(level.starts, np.int64), np.array(level.weights, dtype))
            for level in levels
        ]

    def fill(self, cnp.ndarray out not None, cnp.ndarray x not None, padding, Py_ssize_t first):
        """With the windows from the `first` on. The arrays have any dtype and layout, and are not empty."""
        cdef Plan plan
        cdef cnp.ndarray starts, weights, filler = np.asarray(padding, x.dtype)
        cdef Py_ssize_t[MAX_OPERANDS] strides = [0, 0, 0, 0]
        cdef int pooled = cnp.PyArray_NDIM(x) + self.axis, axis, group
        cdef Py_ssize_t taps = 0
        plan.kernel, plan.divisor, plan.size = self.kernel, self.divisor, ITEM_SIZES[self.code]
        plan.padding = cnp.PyArray_BYTES(filler)
        plan.count = 0
        for width, singles, starts, weights in self.levels:
            plan.levels[plan.count] = Level(
                width, len(starts), singles, <cnp.int64_t*>cnp.PyArray_DATA(starts),
                cnp.PyArray_BYTES(weights),
            )
            plan.count += 1
            taps += len(starts)
        plan.sweep = sweep_of(x, pooled, self.sweep)
        plan.sweep.before -= first * plan.sweep.stride
        plan.source = operand_of(x, conversion(storage_of(x), self.code, self.code))
        plan.out = operand_of(out, conversion(self.code, self.code, storage_of(out)))
        for group in range(GROUPS):
            plan.groups[group].ndim = 0
        for axis in range(cnp.PyArray_NDIM(x) - 1, -1, -1):
            strides[OUT] = cnp.PyArray_STRIDE(out, axis)
            strides[SOURCE] = cnp.PyArray_STRIDE(x, axis)
            group = INNER if distance(strides[SOURCE]) < distance(plan.sweep.step) else OUTER
            add_axis(&plan.groups[POOLED if axis == pooled else group], cnp.PyArray_DIM(out, axis), strides)
        for group in (INNER, OUTER):
            sort_axes(&plan.groups[group], SOURCE)
            merge_axes(&plan.groups[group])
        cdef double lines = <double>volume(&plan.groups[INNER]) * volume(&plan.groups[OUTER])
        cdef double nanoseconds = lines * needs(&plan.sweep, volume(&plan.groups[POOLED])) * plan.size
        nanoseconds *= (taps + 8) / 120.0
        cdef int threads = team_size(nanoseconds)
        cdef Py_ssize_t tasks = cut(&plan, threads)
        run_tasks(<Work>work, &plan, tasks, threads, nanoseconds, 2 * plan.buffer_bytes)
