"""The window engine: a stencil over planes, for pooling and for convolutions with few channels.

Vectors run along the last spatial axis, or along the channels if those are contiguous. Common square
windows read floats where they lie, and so do others away from the borders. Otherwise a task first copies
the input under its tile into a padded buffer.
"""

cimport cython
cimport numpy as cnp
from libc.stdint cimport uint8_t

from tenprim._kernels.abi.windows cimport SquareKernel, Stencil, StencilKernel, Sweep
from tenprim._ops.fused.epilogue cimport Epilogue, Finishes, finish_box, finishes_of
from tenprim._ops.layout.borders cimport Span, copy_padded
from tenprim._ops.map.dispatch cimport copy_into, is_readable, readable
from tenprim._ops.shapes cimport broadcast_stride
from tenprim._ops.staging cimport *
from tenprim._ops.tiling cimport *
from tenprim._ops.window.sweeps cimport *
from tenprim._runtime.arrays cimport dtype_code
from tenprim._runtime.memory cimport return_scratch, take_scratch
from tenprim._runtime.team cimport Work, Worker, claim, run_tasks, team_size

import numpy as np

from tenprim._kernels.dtypes import ALL
from tenprim._ops import kernels
from tenprim._ops.window.channels import new_images
from tenprim.errors import AllocationError

cnp.import_array()

cdef enum:
    OUT
    SOURCE
    WEIGHTS
    BIAS

cdef enum:
    RANK = 5  # channels, then up to four swept axes, fastest first; a missing one has length 1
    TILE_BYTES = 32768
    FAR_STRIDE = 512  # windows so far apart are copied one at a time
    SQUARE_BYTES = 16384  # of outputs

cdef struct Plan:
    StencilKernel kernel
    SquareKernel square  # if set, runs instead
    Stencil stencil  # all but where it starts
    int along  # the axis of the vectors; the next is that of the rows
    Space planes
    Space outputs  # has all RANK axes
    Sweep[RANK] sweeps
    Py_ssize_t[RANK] buffer_strides
    Py_ssize_t[RANK] source_strides
    const Py_ssize_t* source_offsets  # of the taps, if the kernel can read the source itself
    const Finishes* finishes
    Operand out
    Operand source
    const char* padding
    Py_ssize_t worker_bytes


cdef inline const char* unpadded(
    const Plan* plan, const Span* spans, Py_ssize_t at, const uint8_t[::1] source
) noexcept nogil:
    """Where the spans start, if the source has them and all that the kernel reads past them; else NULL."""
    cdef Reach reach = Reach(0, (plan.stencil.stride + 1) * vector_bytes)
    cdef int i
    for i in range(RANK):
        if spans[i].start < 0 or spans[i].start + spans[i].count > spans[i].length:
            return NULL
        at += spans[i].start * spans[i].source_stride
        reach.low += min(spans[i].source_stride, 0) * (spans[i].count - 1)
        reach.high += max(spans[i].source_stride, 0) * (spans[i].count - 1)
    return span(source, at, reach) if at + reach.high <= plan.source.length else NULL


cdef inline void slide_tile(
    const Plan* plan, const Tile* plane, Py_ssize_t index, uint8_t[::1] out, const uint8_t[::1] source,
    char* buffer,
) noexcept nogil:
    cdef Stencil stencil = plan.stencil
    cdef Sweep across = plan.sweeps[2 - plan.along], down = plan.sweeps[plan.along + 1]
    cdef Py_ssize_t[RANK] first, position
    cdef Py_ssize_t step
    cdef const Py_ssize_t* strides = &plan.buffer_strides[0]
    cdef Span[RANK] spans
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
        for i in range(RANK):
            spans[i] = span_under(&plan.sweeps[i], first[i], tile.extent[i], plan.buffer_strides[i])
        if plan.source_offsets:
            stencil.data = unpadded(plan, spans, plan.source.origin + plane.offset[SOURCE], source)
        if stencil.data:
            strides = &plan.source_strides[0]
            stencil.offsets = plan.source_offsets
        else:
            copy_padded(RANK, spans, buffer, source, &plan.source, plane.offset[SOURCE], plan.padding)
            stencil.data = buffer
        stencil.data_row = down.stride * strides[plan.along + 1]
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
        else:
            plan.kernel(&stencil)
        for i in range(plan.along + 2, RANK):
            step = 1 if position[i] + 1 < first[i] + tile.extent[i] else 1 - tile.extent[i]
            position[i] += step
            stencil.data += step * plan.sweeps[i].stride * strides[i]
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


cdef bint suits_squares(const Plan* plan) noexcept:
    cdef const Sweep* sweeps = &plan.sweeps[0]
    cdef int i
    for i in range(3, RANK):
        if sweeps[i].length != 1 or sweeps[i].window != 1 or sweeps[i].before:
            return False
        if plan.outputs.axes[i].extent != 1:
            return False
    return (
        sweeps[1].window == sweeps[2].window and sweeps[1].stride == sweeps[2].stride
        and sweeps[1].dilation * sweeps[2].dilation == 1 and sweeps[plan.along].step == plan.out.size
    )


cdef void sweep_planes_too(Plan* plan, int place) noexcept:
    """Give a spare place to the first axis of the planes, so that one tile can hold many small ones."""
    cdef Space* planes = &plan.planes
    cdef const Axis* first = &planes.axes[0]
    cdef int i
    if place == RANK or not planes.ndim or first.stride[WEIGHTS] or first.stride[BIAS]:
        return
    plan.sweeps[place] = Sweep(first.extent, 1, 1, 1, 0, first.stride[SOURCE])
    plan.outputs.axes[place] = first[0]
    planes.ndim -= 1
    for i in range(planes.ndim):
        planes.axes[i] = planes.axes[i + 1]


cdef void cut_squares(Plan* plan) noexcept:
    """A tile's inputs stay in L1 from one strip to the next, while the next tile's are prefetched."""
    cdef Axis* axes = &plan.outputs.axes[0]
    cdef Py_ssize_t room = SQUARE_BYTES // plan.out.size, rows
    cdef int along = plan.along, i
    for i in range(RANK):
        plan.buffer_strides[i] = 0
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


cdef int lay_out_buffer(Plan* plan) except -1:
    """Grow the tile axis by axis while its input fits, but always well past the window's own reach."""
    cdef Py_ssize_t size = plan.out.size, room = TILE_BYTES // size, taken = 1, most
    cdef Sweep* sweep
    cdef int i
    for i in range(RANK):
        if <double>taken * needs(&plan.sweeps[i], 1) > 1e12:
            raise AllocationError("the padded input under one window is too large for memory")
        taken *= needs(&plan.sweeps[i], 1)
    for i in range(RANK):
        sweep = &plan.sweeps[i]
        taken //= needs(sweep, 1)
        most = (room // taken - needs(sweep, 1)) // sweep.stride + 1
        if i < 2:
            most = min(most, 4096 // size if i else 256 // size)
        most = max(most, 3 * (needs(sweep, 1) - 1) // sweep.stride if i < 3 else 1, 16 if i < 2 else 1)
        cut_axis(&plan.outputs.axes[i], most if sweep.stride < FAR_STRIDE else 1, 16 if i < 2 else 1)
        taken *= needs(sweep, plan.outputs.axes[i].tile)
    for i in range(RANK):
        plan.buffer_strides[i] = size
        plan.source_strides[i] = plan.sweeps[i].step
        size *= needs(&plan.sweeps[i], plan.outputs.axes[i].tile)
    if plan.outputs.axes[plan.along].tile == 1:
        plan.stencil.stride = 1
    plan.worker_bytes = round_up(size + (plan.stencil.stride + 1) * vector_bytes, 128)
    return 0


cdef void list_taps(const Plan* plan, const Py_ssize_t* strides, Py_ssize_t* offsets) noexcept:
    cdef Py_ssize_t count = 1, step
    cdef int i
    offsets[0] = 0
    for i in range(1, RANK):
        step = plan.sweeps[i].dilation * strides[i]
        count = repeat_offsets(offsets, count, plan.sweeps[i].window, step)


cdef int run(Plan* plan, Py_ssize_t outputs, double taps) except -1:
    plan.stencil.taps = 0 if plan.square else <Py_ssize_t>taps
    cdef double nanoseconds = outputs * plan.out.size * (taps + 8) / 250.0
    cdef Py_ssize_t tasks = tile_count(&plan.planes) * tile_count(&plan.outputs)
    cdef Py_ssize_t* offsets = <Py_ssize_t*>take_scratch(2 * plan.stencil.taps * sizeof(Py_ssize_t))
    plan.source_offsets = NULL
    if not plan.square:
        plan.stencil.offsets = offsets
        list_taps(plan, plan.buffer_strides, offsets)
        if plan.sweeps[plan.along].step == plan.out.size:
            plan.source_offsets = offsets + plan.stencil.taps
            list_taps(plan, plan.source_strides, offsets + plan.stencil.taps)
    try:
        return run_tasks(<Work>work, plan, tasks, team_size(nanoseconds), nanoseconds, plan.worker_bytes)
    finally:
        return_scratch(<char*>offsets)


@cython.final
cdef class Slider:
    """A weighted "sum" or a "max" over windows, in one dtype.

    Arrays have some leading axes, then an axis for each sweep. `bias` broadcasts to those leading axes,
    and `weights` to them and then the taps in C order. If `along_channels`, the last leading axis is
    contiguous in both weights and bias, or in neither.
    """

    cdef str name
    cdef tuple sweeps
    cdef int code
    cdef bint along_channels
    cdef cnp.ndarray weights, bias, padding
    cdef double divisor
    cdef StencilKernel kernel
    cdef SquareKernel square  # for the last sweep's window and stride, if there is one

    def __init__(
        self, str name, str kind, tuple sweeps, dtype, bint along_channels, weights=1, bias=0, padding=0,
        double divisor=1,
    ):
        self.name, self.sweeps, self.along_channels, self.divisor = name, sweeps, along_channels, divisor
        self.code = dtype_code(dtype, name)
        self.weights, self.bias, self.padding = [np.asarray(x, dtype) for x in (weights, bias, padding)]
        addresses, kernel = kernels.module("windows").ADDRESSES, f"{kind}_{ALL[self.code]}"
        last = sweeps[len(sweeps) - 1]
        self.kernel = <StencilKernel><size_t>addresses[kernel]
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
        cdef double taps = self.list_axes(&plan, out, source)
        plan.along = 0 if self.along_channels else 1
        plan.finishes = finishes_of(epilogue)
        plan.out = operand_of(out, NULL)
        plan.source = operand_of(source, NULL)
        plan.padding = cnp.PyArray_BYTES(self.padding)
        plan.kernel = self.kernel
        plan.square = self.square if suits_squares(&plan) else NULL
        if not plan.square:
            sweep_planes_too(&plan, len(self.sweeps) + 1)
        cut_in_order(&plan.planes, 1, 1)
        plan.stencil = Stencil(
            0, 0, plan.sweeps[plan.along].stride, NULL, 0, NULL,
            plan.outputs.axes[plan.along + 1].stride[OUT], 0, NULL, cnp.PyArray_BYTES(self.weights),
            broadcast_stride(self.weights, cnp.PyArray_NDIM(self.weights) - 1), cnp.PyArray_BYTES(self.bias),
            plan.outputs.axes[0].stride[WEIGHTS] != 0, self.divisor != 1, self.divisor, self.along_channels,
            0, 0,
        )
        if plan.square:
            cut_squares(&plan)
        else:
            lay_out_buffer(&plan)
        return run(&plan, cnp.PyArray_SIZE(out), taps)
