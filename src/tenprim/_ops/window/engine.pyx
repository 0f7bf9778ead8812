"""The window engine: a stencil over planes, for pooling and for convolutions with few channels.

Vectors run along the last spatial axis, or along the channels if those are contiguous. Common square
windows read floats where they lie, and so do others away from the borders. Otherwise a task first copies
the input under its tile into a padded buffer.
"""

cimport cython
cimport numpy as cnp
from libc.stdint cimport uint8_t
from libc.stdlib cimport labs

from tenprim._kernels.abi.windows cimport SquareKernel, Stencil, StencilKernel, Sweep
from tenprim._ops.copies cimport copy_into, is_readable, readable
from tenprim._ops.fused.epilogue cimport Epilogue, Finishes, finish_box, finishes_of
from tenprim._ops.layout.borders cimport Span
from tenprim._ops.shapes cimport broadcast_stride
from tenprim._ops.staging cimport (
    Box, Operand, box_address, bytes_of, empty_box, extend, operand_of, vector_bytes,
)
from tenprim._ops.tiling cimport (
    MAX_AXES, MAX_OPERANDS, Axis, Reach, Space, Tile, add_axis, ceil_div, cut_axis, cut_in_order, locate,
    merge_axes, round_up, span, tile_count, tile_position, tile_volume,
)
from tenprim._ops.window.sweeps cimport copy_under, in_buffer, needs, repeat_offsets, span_under, sweep_of
from tenprim._runtime.arrays cimport dtype_code
from tenprim._runtime.memory cimport new_array, return_scratch, take_scratch
from tenprim._runtime.team cimport Work, Worker, claim, run_tasks, team_size
from tenprim._runtime.tuning cimport (
    FAR_STRIDE, MANY_TAPS, SHORT_SIDE, STENCIL_BUFFER, STENCIL_NANOSECONDS, STENCIL_SQUARE, STENCIL_TILE,
)

import numpy as np

from tenprim._kernels.dtypes import ALL
from tenprim._ops import kernels
from tenprim.errors import AllocationError

cnp.import_array()

cdef enum:
    OUT
    SOURCE
    WEIGHTS
    BIAS

cdef enum:
    RANK = 5  # channels, then up to four swept axes, fastest first; a missing one has length 1

cdef struct Plan:
    StencilKernel kernel
    SquareKernel square  # if set, runs instead
    Stencil stencil  # all but where it starts
    int along  # the axis of the vectors; the next is that of the rows
    Space planes
    Space outputs  # has all RANK axes
    Sweep[RANK] sweeps
    Sweep[RANK] copies  # as the buffer has them
    int clipped  # unless it is 0, the slowest axis of the taps, along which those on padding are skipped
    const Py_ssize_t* source_offsets  # of the taps, if the kernel can read the source itself
    const Finishes* finishes
    Operand out
    Operand source
    const char* padding
    Py_ssize_t worker_bytes


def channels_are_last(cnp.ndarray x not None, int axis=1) -> bool:
    """Whether the channels, which `axis` is unless it is negative, lie closer than any later axis does."""
    cdef bint last = False
    cdef int later
    if axis < 0:
        return False
    for later in range(axis + 1, cnp.PyArray_NDIM(x)):
        if cnp.PyArray_DIM(x, later) > 1:
            if labs(cnp.PyArray_STRIDE(x, later)) <= labs(cnp.PyArray_STRIDE(x, axis)):
                return False
            last = True
    return last and cnp.PyArray_DIM(x, axis) > 1


def new_images(tuple shape, dtype, bint last, str name, int axis=1) -> Tensor:
    cdef Py_ssize_t[MAX_AXES] lengths
    cdef int[MAX_AXES] order
    cdef int ndim = len(shape), i
    for i in range(ndim):
        lengths[i] = shape[i]
        order[i] = ndim - i if last and i < ndim - axis else ndim - 1 - i
    if last:
        order[0] = axis
    return new_array(ndim, lengths, order, dtype_code(dtype, name), name)


cdef inline double cost(Py_ssize_t length, double taps) noexcept:
    """Nanoseconds for so many bytes of outputs."""
    return length * (taps + 8) / (4.0 * vector_bytes)


cdef inline const char* unpadded(
    const Plan* plan, const Py_ssize_t* first, const Tile* tile, Py_ssize_t at, const uint8_t[::1] source
) noexcept nogil:
    """Where a tile's input starts, if the source has it and all that the kernel reads past it; else NULL."""
    cdef Reach reach = Reach(0, (plan.stencil.stride + 1) * vector_bytes)
    cdef Span under
    cdef int i
    for i in range(RANK):
        under = span_under(&plan.sweeps[i], first[i], tile.extent[i], 0)
        if under.start < 0 or under.start + under.count > under.length:
            return NULL
        at += under.start * under.source_stride
        reach.low += min(under.source_stride, 0) * (under.count - 1)
        reach.high += max(under.source_stride, 0) * (under.count - 1)
    return span(source, at, reach) if at + reach.high <= plan.source.length else NULL


cdef inline void slide_inside(const Plan* plan, Stencil stencil, Py_ssize_t position) noexcept nogil:
    """Run the kernel on the taps that meet the input at this position along the clipped axis."""
    cdef const Sweep* sweep = &plan.sweeps[plan.clipped]
    cdef Py_ssize_t start = position * sweep.stride - sweep.before, run = stencil.taps // sweep.window
    cdef Py_ssize_t stop = min(ceil_div(max(sweep.length - start, 0), sweep.dilation), sweep.window)
    cdef Py_ssize_t skipped = min(ceil_div(max(-start, 0), sweep.dilation), stop)
    stencil.taps = (stop - skipped) * run
    stencil.offsets += skipped * run
    stencil.weights += skipped * run * stencil.weight_step
    plan.kernel(&stencil)


cdef inline void slide_tile(
    const Plan* plan, const Tile* plane, Py_ssize_t index, uint8_t[::1] out, const uint8_t[::1] source,
    char* buffer,
) noexcept nogil:
    cdef Stencil stencil = plan.stencil
    cdef Sweep across = plan.sweeps[2 - plan.along], down = plan.sweeps[plan.along + 1]
    cdef Py_ssize_t[RANK] first, position
    cdef Py_ssize_t step
    cdef const Sweep* layout = &plan.copies[0]
    cdef Tile tile
    cdef Box box
    cdef int i
    locate(&plan.outputs, index, &tile)
    for i in range(RANK):
        first[i] = position[i] = tile_position(&plan.outputs, index, i) if index else 0
    if plan.square:
        across.before -= first[2 - plan.along] * across.stride
        down.before -= first[plan.along + 1] * down.stride
        step = plan.source.origin + plane.offset[SOURCE] + tile.offset[SOURCE]
        stencil.data = span(source, step, Reach(0, plan.source.size))
    else:
        if plan.source_offsets:
            stencil.data = unpadded(plan, first, &tile, plan.source.origin + plane.offset[SOURCE], source)
        if stencil.data:
            layout = &plan.sweeps[0]
            stencil.offsets = plan.source_offsets
        else:
            copy_under(
                RANK, plan.sweeps, first, tile.extent, layout, buffer, source, &plan.source,
                plane.offset[SOURCE], plan.padding,
            )
            stencil.data = buffer
            stencil.stride = min(stencil.stride, layout[plan.along].stride)
        stencil.data_row = layout[plan.along + 1].stride * layout[plan.along + 1].step
    empty_box(&box)
    extend(&box, &plan.outputs, &tile, OUT, &step)
    box.offset += plane.offset[OUT]
    stencil.out = box_address(out, &plan.out, &box)
    stencil.weights += plane.offset[WEIGHTS] + tile.offset[WEIGHTS]
    stencil.bias += plane.offset[BIAS] + tile.offset[BIAS]
    stencil.length = tile.extent[plan.along]
    stencil.rows = tile.extent[plan.along + 1]
    while True:
        if plan.square:
            plan.square(&stencil, across, down)
            across.before -= across.stride
        elif plan.clipped:
            slide_inside(plan, stencil, position[plan.clipped])
        else:
            plan.kernel(&stencil)
        for i in range(plan.along + 2, RANK):
            step = 1 if position[i] + 1 < first[i] + tile.extent[i] else 1 - tile.extent[i]
            position[i] += step
            stencil.data += step * layout[i].stride * layout[i].step
            stencil.weights += step * plan.outputs.axes[i].stride[WEIGHTS]
            stencil.bias += step * plan.outputs.axes[i].stride[BIAS]
            stencil.out += step * plan.outputs.axes[i].stride[OUT]
            if step > 0:
                break
        else:
            break
    if plan.finishes:
        finish_box(plan.finishes, &box, stencil.out)


cdef void work(const Plan* plan, Worker* worker) noexcept nogil:
    cdef uint8_t[::1] out = bytes_of(&plan.out), source = bytes_of(&plan.source)
    cdef Py_ssize_t tiles = tile_count(&plan.outputs), task
    cdef Tile plane
    while claim(worker, &task):
        locate(&plan.planes, task // tiles, &plane)
        slide_tile(plan, &plane, task % tiles, out, source, worker.scratch)


cdef int spare_axis(const Plan* plan) noexcept:
    """The first of the slowest axes that have one input for one output, and none faster than the rows."""
    cdef int axis = RANK
    while axis > 2 and plan.outputs.axes[axis - 1].extent == 1 and plan.sweeps[axis - 1].before == 0:
        if plan.sweeps[axis - 1].length != 1 or plan.sweeps[axis - 1].window != 1:
            break
        axis -= 1
    return axis


cdef bint suits_squares(const Plan* plan) noexcept:
    cdef const Sweep* sweeps = &plan.sweeps[0]
    cdef bint lanewise = plan.outputs.axes[0].stride[WEIGHTS] != 0
    # A strip loads all its weights, which pays only if it is long and they stay in registers.
    if lanewise and sweeps[0].length * plan.out.size > 4 * vector_bytes:
        if sweeps[1].window > 3 or plan.outputs.axes[1].extent <= 16:
            return False
    return (
        sweeps[1].window == sweeps[2].window and sweeps[1].stride == sweeps[2].stride
        and sweeps[1].dilation * sweeps[2].dilation == 1 and sweeps[plan.along].step == plan.out.size
        and spare_axis(plan) <= 3
    )


cdef void sweep_planes_too(Plan* plan) noexcept:
    """Give a spare axis to the first one of the planes, so that one tile can hold many small ones."""
    cdef Space* planes = &plan.planes
    cdef int place = spare_axis(plan), i
    if place == RANK or not planes.ndim:
        return
    plan.sweeps[place] = Sweep(planes.axes[0].extent, 1, 1, 1, 0, planes.axes[0].stride[SOURCE])
    plan.outputs.axes[place] = planes.axes[0]
    planes.ndim -= 1
    for i in range(planes.ndim):
        planes.axes[i] = planes.axes[i + 1]


cdef void cut_squares(Plan* plan) noexcept:
    """A tile's inputs stay in L1 from one strip to the next, while the next tile's are prefetched."""
    cdef Axis* axes = &plan.outputs.axes[0]
    cdef Py_ssize_t room = STENCIL_SQUARE // plan.out.size, rows
    cdef int along = plan.along, i
    for i in range(RANK):
        plan.copies[i] = Sweep(1, 1, 1, 1, 0, 0)
        axes[i].stride[SOURCE] *= i == 0
        cut_axis(&axes[i], 1, 1)
    cut_axis(&axes[along], room // 16, 16)
    cut_axis(&axes[along + 1], max(room // axes[along].tile, 0 if along else 128), 1)
    if along == 0:
        cut_axis(&axes[2], max(room // (axes[0].tile * axes[1].tile), 1), 1)
    rows = axes[2].tile if along else 1
    plan.stencil.ahead = rows * plan.sweeps[2].stride * plan.sweeps[2].step
    plan.stencil.out_ahead = rows * axes[2].stride[OUT]
    if along and axes[1].tiles > 1:
        plan.stencil.out_ahead = axes[1].tile * plan.out.size
        plan.stencil.ahead = plan.stencil.out_ahead * plan.sweeps[1].stride
    plan.worker_bytes = 128


cdef void grow_tile(Plan* plan, double taps) noexcept:
    """Grow it axis by axis while its input fits, but always well past the window's own reach."""
    cdef Py_ssize_t size = plan.out.size, room = STENCIL_TILE // size, taken = 1, most
    cdef Sweep* sweep
    cdef int i
    for i in range(RANK):
        taken *= in_buffer(&plan.sweeps[i], 1, 0).length
    for i in range(RANK):
        sweep = &plan.sweeps[i]
        taken //= in_buffer(sweep, 1, 0).length
        most = (room // taken - needs(sweep, 1)) // sweep.stride + 1
        if i < 2:
            most = min(most, (4096 if i else 64 if taps >= MANY_TAPS else 256) // size)
        most = max(most, 3 * (needs(sweep, 1) - 1) // sweep.stride if i < 3 else 1, 16 if i < 2 else 1)
        cut_axis(&plan.outputs.axes[i], most if sweep.stride < FAR_STRIDE else 1, 16 if i < 2 else 1)
        taken *= in_buffer(sweep, plan.outputs.axes[i].tile, 0).length


cdef int lay_out_buffer(Plan* plan, double taps) except -1:
    """Halve the longest side of a tile that takes too much memory or time."""
    cdef Axis* axes = &plan.outputs.axes[0]
    cdef Py_ssize_t size
    cdef bint fits, brief
    cdef int longest, i
    if taps > 1e12:
        raise AllocationError("the padded input under one window is too large for memory")
    grow_tile(plan, taps)
    while True:
        size, longest = plan.out.size, 1
        for i in range(RANK):
            plan.copies[i] = in_buffer(&plan.sweeps[i], axes[i].tile, size)
            size *= plan.copies[i].length
            longest = i if i and axes[i].tile > axes[longest].tile else longest
        fits = size <= max(<double>STENCIL_BUFFER, 16 * taps * plan.copies[1].step)
        brief = cost(tile_volume(&plan.outputs) * plan.out.size, taps) <= STENCIL_NANOSECONDS
        if axes[longest].tile == 1 or (fits and (brief or axes[longest].tile <= SHORT_SIDE)):
            break
        cut_axis(&axes[longest], (axes[longest].tile + 1) // 2, 16 if longest == 1 else 1)
    if axes[plan.along].tile == 1:
        plan.stencil.stride = 1
    plan.worker_bytes = round_up(size + (plan.stencil.stride + 1) * vector_bytes, 128)
    return 0


cdef void list_taps(const Sweep* layout, Py_ssize_t* offsets) noexcept:
    cdef Py_ssize_t count = 1
    cdef int i
    offsets[0] = 0
    for i in range(1, RANK):
        count = repeat_offsets(offsets, count, layout[i].window, layout[i].dilation * layout[i].step)


cdef int run(Plan* plan, Py_ssize_t outputs, double taps) except -1:
    plan.stencil.taps = 0 if plan.square else <Py_ssize_t>taps
    cdef Py_ssize_t tasks = tile_count(&plan.planes) * tile_count(&plan.outputs)
    cdef double nanoseconds = cost(outputs * plan.out.size, taps) + 80.0 * tasks  # to find and copy each
    cdef Py_ssize_t* offsets = <Py_ssize_t*>take_scratch(2 * plan.stencil.taps * sizeof(Py_ssize_t))
    plan.source_offsets = NULL
    if not plan.square:
        plan.stencil.offsets = offsets
        list_taps(plan.copies, offsets)
        if plan.sweeps[plan.along].step == plan.out.size and (plan.along or taps < MANY_TAPS):
            plan.source_offsets = offsets + plan.stencil.taps
            list_taps(plan.sweeps, offsets + plan.stencil.taps)
    try:
        return run_tasks(<Work>work, plan, tasks, team_size(nanoseconds), nanoseconds, plan.worker_bytes)
    finally:
        return_scratch(<char*>offsets)


@cython.final
cdef class Slider:
    """A weighted "sum" or a "max" over windows, in one dtype.

    Arrays have some leading axes, then an axis for each sweep. `bias` broadcasts to those leading axes,
    and `weights` to them and then the taps in C order. If `along_channels`, the last leading axis is
    contiguous in both weights and bias, or in neither. With `skips_padding`, a sum may leave out the taps
    that meet only padding.
    """

    cdef str name
    cdef tuple sweeps
    cdef int code
    cdef bint along_channels, skips_padding
    cdef cnp.ndarray weights, bias, padding
    cdef double divisor
    cdef StencilKernel kernel, by_row, by_lane  # the last two for outputs with weights of their own
    cdef SquareKernel square  # for the last sweep's window and stride, if there is one

    def __init__(
        self, str name, str kind, tuple sweeps, dtype, bint along_channels, weights=1, bias=0, padding=0,
        double divisor=1, bint skips_padding=False,
    ):
        self.name, self.sweeps, self.along_channels, self.divisor = name, sweeps, along_channels, divisor
        self.code, self.skips_padding = dtype_code(dtype, name), skips_padding
        self.weights, self.bias, self.padding = [np.asarray(x, dtype) for x in (weights, bias, padding)]
        addresses, kernel = kernels.module("windows").ADDRESSES, f"{kind}_{ALL[self.code]}"
        last = sweeps[len(sweeps) - 1]
        self.kernel = <StencilKernel><size_t>addresses[kernel]
        self.by_row = <StencilKernel><size_t>addresses.get(kernel + "_by_row", addresses[kernel])
        self.by_lane = <StencilKernel><size_t>addresses.get(kernel + "_by_lane", addresses[kernel])
        stride = last.stride if last.outputs > 1 else 1  # as `sweep_of` has it
        self.square = <SquareKernel><size_t>addresses.get(f"{kernel}_{last.window}_{stride}", 0)

    def fill(self, cnp.ndarray out not None, cnp.ndarray x not None, Epilogue epilogue=None):
        """Both arrays may have any dtype and layout."""
        cdef int channel = cnp.PyArray_NDIM(out) - len(self.sweeps) - 1
        cdef int axis = channel if self.along_channels else cnp.PyArray_NDIM(out) - 1
        if cnp.PyArray_SIZE(out) == 0:
            return
        x = readable(x, self.code, self.name)
        if is_readable(out, self.code) and broadcast_stride(out, axis) in (0, cnp.PyArray_ITEMSIZE(out)):
            self.slide(out, x, epilogue)
            return
        aside = new_images((<object>out).shape, x.dtype, self.along_channels, self.name, channel)
        self.slide(aside, x, None)
        copy_into(out, aside)
        if epilogue is not None:
            epilogue.finish(out)

    cdef double list_axes(self, Plan* plan, cnp.ndarray out, cnp.ndarray source) except -1:
        """Returns the count of taps."""
        cdef Py_ssize_t[MAX_OPERANDS] strides
        cdef int lead = cnp.PyArray_NDIM(out) - len(self.sweeps), axis, i
        cdef int weight_axes = cnp.PyArray_NDIM(self.weights) - 1, bias_axes = cnp.PyArray_NDIM(self.bias)
        cdef double taps = 1
        plan.planes.ndim = 0
        plan.outputs.ndim = RANK
        for i in range(RANK):
            plan.sweeps[i] = Sweep(1, 1, 1, 1, 0, 0)
            plan.outputs.axes[i].extent = 1
            plan.outputs.axes[i].stride[:] = [0, 0, 0, 0]
        for axis in range(cnp.PyArray_NDIM(out) - 1, -1, -1):
            strides[OUT] = cnp.PyArray_STRIDE(out, axis)
            strides[SOURCE] = cnp.PyArray_STRIDE(source, axis)
            strides[WEIGHTS] = broadcast_stride(self.weights, axis - lead + weight_axes) if axis < lead else 0
            strides[BIAS] = broadcast_stride(self.bias, axis - lead + bias_axes) if axis < lead else 0
            if axis < lead - self.along_channels:
                add_axis(&plan.planes, cnp.PyArray_DIM(out, axis), strides)
                continue
            i = cnp.PyArray_NDIM(out) - axis if axis >= lead else 0
            plan.sweeps[i] = sweep_of(source, axis, self.sweeps[axis - lead] if i else None)
            plan.outputs.axes[i].extent = cnp.PyArray_DIM(out, axis)
            plan.outputs.axes[i].stride[:] = strides
            taps *= plan.sweeps[i].window
        merge_axes(&plan.planes)
        return taps

    cdef int slide(self, cnp.ndarray out, cnp.ndarray source, Epilogue epilogue) except -1:
        cdef Plan plan
        cdef int i
        cdef double taps = self.list_axes(&plan, out, source)
        plan.along = 0 if self.along_channels else 1
        plan.finishes = finishes_of(epilogue)
        plan.out = operand_of(out, NULL)
        plan.source = operand_of(source, NULL)
        plan.padding = cnp.PyArray_BYTES(self.padding)
        plan.square = self.square if suits_squares(&plan) else NULL
        if not plan.square:
            sweep_planes_too(&plan)
        plan.clipped = 0
        for i in range(plan.along + 2, RANK if self.skips_padding else 0):
            plan.clipped = i if plan.sweeps[i].window > 1 else plan.clipped
        cdef Py_ssize_t weight_step = broadcast_stride(self.weights, cnp.PyArray_NDIM(self.weights) - 1)
        cdef const Axis* rows = &plan.outputs.axes[plan.along + 1]
        cut_in_order(&plan.planes, 1, 1)
        plan.stencil = Stencil(
            0, 0, plan.sweeps[plan.along].stride, NULL, 0, NULL, rows.stride[OUT], 0, NULL,
            cnp.PyArray_BYTES(self.weights), weight_step, cnp.PyArray_BYTES(self.bias),
            rows.stride[WEIGHTS], rows.stride[BIAS],
            plan.outputs.axes[0].stride[WEIGHTS] != 0, self.divisor != 1, self.divisor, self.along_channels,
            0, 0,
        )
        plan.kernel = self.by_row if rows.stride[WEIGHTS] or rows.stride[BIAS] else self.kernel
        if plan.stencil.lanewise:
            plan.kernel = self.by_lane
        if plan.square:
            cut_squares(&plan)
        else:
            lay_out_buffer(&plan, taps)
        return run(&plan, cnp.PyArray_SIZE(out), taps)
