"""A fused region's code, and the drivers that run it into arrays and into reductions."""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.stdint cimport uint8_t

from tenprim._kernels.abi.chains cimport ChainStep
from tenprim._kernels.abi.maps cimport MapKernel
from tenprim._ops.fused.binding cimport arrange, bind_array, bind_inputs, order_results
from tenprim._ops.fused.region cimport MOST_VALUES, Instruction, Leaf, evaluate, reserve, scratch_of
from tenprim._ops.map.engine cimport crosses, cut_crossed
from tenprim._ops.reduce.dispatch cimport Request, aim
from tenprim._ops.reduce.engine cimport run_reduce
from tenprim._ops.reduce.plan cimport MOST_MEMBERS, OUT, SOURCE, ReduceJob, start_job
from tenprim._ops.shapes cimport Shape, memory_order
from tenprim._ops.staging cimport Box, Operand, bytes_of, conversion, empty_box, extend, is_plain
from tenprim._ops.tiling cimport (
    MAX_AXES, MAX_OPERANDS, Reach, Space, Tile, add_axis, ceil_div, cut_in_order, locate, round_up, span,
    tile_count, tile_volume,
)
from tenprim._runtime.dtypes cimport ITEM_SIZES
from tenprim._runtime.memory cimport new_array, return_scratch, take_scratch
from tenprim._runtime.team cimport Work, Worker, claim, run_tasks, team_size
from tenprim._runtime.tuning cimport BEYOND_CACHE, L1, MAP_STAGED_TILE, REGION_BLOCK, REGION_TILE, SHORT_CALL

cnp.import_array()

ARRAY_LIMIT, VALUE_LIMIT, REDUCTION_LIMIT = MOST_ARRAYS, MOST_VALUES, MOST_MEMBERS
cdef int[MOST_ARRAYS + MOST_VALUES] IN_ORDER = list(range(MOST_ARRAYS + MOST_VALUES))


cdef const int* in_order() noexcept:
    """The places of inputs that are listed by themselves."""
    return IN_ORDER


# A space's strides are the first result's, those of an array that crosses it, and the imagined ones.
cdef struct Plan:
    Region* region
    Space space


cdef void work(const Plan* plan, Worker* worker) noexcept nogil:
    cdef Region* region = plan.region
    cdef const Operand* result = &region.leaves[0].operand
    cdef uint8_t[::1] out = bytes_of(result)
    cdef Py_ssize_t task, step
    cdef Tile tile
    cdef Box box
    while claim(worker, &task):
        locate(&plan.space, task, &tile)
        span(out, result.origin + tile.offset[0], Reach(0, result.size))
        empty_box(&box)
        extend(&box, &plan.space, &tile, 2, &step)
        evaluate(region, scratch_of(region, worker.number), &box)


cdef int run_at_once(Region* region) except -1:
    cdef Box box
    cdef int axis
    box.ndim, box.offset = region.ndim, 0
    for axis in range(region.ndim):
        box.extent[axis], box.stride[axis] = region.extent[axis], region.imagined[axis]
    reserve(region, 1, MAP_STAGED_TILE // region.code.widest)
    evaluate(region, scratch_of(region, 0), &box)
    return 0


cdef bint should_stream(const Region* region) noexcept:
    cdef const Operand* result = &region.leaves[0].operand
    cdef Py_ssize_t total = result.length
    cdef int i
    for i in range(1, region.code.arrays):
        total += region.leaves[i].operand.length
        if region.leaves[i].operand.start == result.start:
            return False
    return (
        total >= BEYOND_CACHE and result.length == region.size * result.size >= BEYOND_CACHE // 4
        and region.code.results == 1 and is_plain(result) and result.origin == 0
    )


cdef int drive(Region* region) except -1:
    cdef const Code* code = region.code
    cdef double nanoseconds = region.size * region.cost
    if nanoseconds < SHORT_CALL:
        return run_at_once(region)
    cdef Py_ssize_t[MAX_OPERANDS] strides = [0, 0, 0, 0]
    cdef Py_ssize_t staged = MAP_STAGED_TILE // code.widest, most = REGION_TILE // code.widest
    cdef int threads = team_size(nanoseconds), i, axis
    cdef bint crossed = False
    cdef Plan plan
    cdef Space* space = &plan.space
    plan.region, space.ndim = region, 0
    for axis in range(region.ndim):
        strides[0], strides[2] = region.leaves[0].stride[axis], region.imagined[axis]
        add_axis(space, region.extent[axis], strides)
    for i in range(1, code.arrays if region.ndim > 1 else 0):
        for axis in range(region.ndim):
            space.axes[axis].stride[1] = region.leaves[i].stride[axis]
        crossed = crosses(space, 1)
        if crossed:
            break
    if crossed:
        cut_crossed(space, 2, code.widest)
        staged = tile_volume(space)
    else:  # a whole number of tiles for each thread
        most = ceil_div(region.size, round_up(ceil_div(region.size, most), threads))
        cut_in_order(space, round_up(most, 64), 64)
        region.streams = should_stream(region)
    threads = min(threads, tile_count(space))
    reserve(region, threads, staged)
    return run_tasks(<Work>work, &plan, tile_count(space), threads, nanoseconds, 0)


cdef cnp.ndarray new_reduced(const Layout* layout, Request request, Py_ssize_t* strides):
    """Its axes lie as the first result's do. `strides` gets one for each of the region's that is kept."""
    cdef Shape shape
    cdef int[MAX_AXES] places, order
    cdef int axis, count = 0
    shape.ndim = 0
    for axis in range(layout.shape.ndim):
        places[axis] = -1
        if request.keepdims or not request.mask >> axis & 1:
            shape.extent[shape.ndim] = 1 if request.mask >> axis & 1 else layout.shape.extent[axis]
            places[axis] = shape.ndim
            shape.ndim += 1
    for axis in range(layout.shape.ndim):
        order[count] = places[layout.orders[0][axis]]
        count += order[count] >= 0
    cdef cnp.ndarray result = new_array(shape.ndim, shape.extent, order, request.method.result, "fuse")
    for axis in range(layout.shape.ndim):
        strides[axis] = 0 if request.mask >> axis & 1 else cnp.PyArray_STRIDE(result, places[axis])
    return result


@cython.final
cdef class Program:
    """Its inputs are arrays that broadcast together, and then single values.

    Its results are the listing's that no reduction takes, which come first there, and then the
    reductions'. They come in a list if there are several.
    """

    def __init__(self, listing, double cost, reductions=()):
        """`cost` counts the work on an element, in additions. A reduction names the result that it takes."""
        cdef Code* code = &self.code
        cdef Py_ssize_t steps = sum([len(x.chain) for x in listing.instructions])
        code.length = len(listing.instructions)
        code.instructions = <Instruction*>PyMem_Malloc(
            code.length * sizeof(Instruction) + steps * sizeof(ChainStep)
        )
        if not code.instructions:
            raise MemoryError
        code.results = len(listing.results)
        code.stored = min([feed for _, feed in reductions], default=code.results)
        code.arrays = code.results + listing.arrays
        code.values, code.registers, code.widest = listing.values, listing.registers, listing.widest
        code.locals = listing.locals
        code.block = max(min(L1 // code.registers, <int>REGION_BLOCK) // code.widest // 64, 1) * 64
        cdef Instruction* instruction = code.instructions
        cdef ChainStep* step = <ChainStep*>(instruction + code.length)
        for kernel, out, inputs, chain, size in listing.instructions:
            instruction.kernel, instruction.out, instruction.size = <MapKernel><size_t>kernel, out, size
            instruction.inputs = (*inputs, 0, 0, 0)[:3]
            instruction.chain = step if chain else NULL
            instruction += 1
            for register in inputs:
                if register < code.arrays + code.values:
                    code.called[register] = True
            for action, operand, other in chain:
                step[0] = ChainStep(action, operand, other)
                step += 1
        code.prefetcher = max([(len(x.chain), i) for i, x in enumerate(listing.instructions)])[1]
        code.blockless = code.length == 1 and steps > 0
        for i, result in enumerate(listing.results):
            self.dtypes[i] = result.code
        for i, (_, feed) in enumerate(reductions):
            self.feeds[i] = feed
        self.requests = tuple([request for request, _ in reductions])
        self.listing = listing
        self.only_copies = listing.arrays == 1 and [x.number for x in listing.results] == [0]
        self.cost = (cost / 2 + code.arrays) * code.widest / 120

    def __dealloc__(self):
        PyMem_Free(self.code.instructions)

    cdef int reduce(self, Region* region, Layout* layout, list results) except -1:
        cdef Py_ssize_t[MAX_AXES] imagined, kept
        cdef Py_ssize_t[MAX_OPERANDS] strides = [0, 0, 0, 0]
        cdef Py_ssize_t count = 1
        cdef Request request = <Request>self.requests[0]
        cdef int i, axis, dtype
        for i in range(self.code.stored, self.code.results):
            dtype = self.dtypes[i]
            region.leaves[i].shifts = NULL
            region.leaves[i].operand = Operand(
                NULL, 0, 0, ITEM_SIZES[dtype], True, conversion(dtype, dtype, dtype)
            )
            for axis in range(layout.shape.ndim):
                layout.strides[i][axis] = 0
        arrange(region, layout, layout.orders[0], imagined)
        # Reductions of an input itself need no region, if they can read it forward where it lies.
        cdef const Leaf* only = &region.leaves[self.code.results]
        cdef bint bare = self.only_copies and not (only.shifts or only.operand.origin)
        bare = bare and is_plain(&only.operand)
        for axis in range(layout.shape.ndim):
            count *= layout.shape.extent[axis] if request.mask >> axis & 1 else 1
        cdef ReduceJob* jobs = <ReduceJob*>take_scratch(len(self.requests) * sizeof(ReduceJob))
        try:
            for i in range(len(self.requests) - 1, -1, -1):
                request = <Request>self.requests[i]
                results[self.code.stored + i] = result = new_reduced(layout, request, kept)
                start_job(&jobs[i], &request.method.reducer)
                aim(&jobs[i], request.method, <cnp.ndarray>result, count, request.ddof)
                jobs[i].source = only.operand if bare else region.leaves[self.feeds[i]].operand
                jobs[i].source.conversion = request.method.loading
                jobs[i].region, jobs[i].feed = NULL if bare else region, self.feeds[i]
                jobs[i].next = &jobs[i + 1] if i + 1 < len(self.requests) else NULL
            for axis in range(layout.shape.ndim - 1, -1, -1):
                strides[OUT] = kept[axis]
                strides[SOURCE] = layout.strides[self.code.results][axis] if bare else imagined[axis]
                add_axis(
                    &jobs.reduced if request.mask >> axis & 1 else &jobs.kept,
                    layout.shape.extent[axis], strides,
                )
            run_reduce(jobs)
        finally:
            return_scratch(<char*>jobs)
        return 0

    cdef object run(self, list arrays, const int* places, cnp.ndarray target):
        """A target takes the first result. It may meet an input element for element, if no reduction runs."""
        cdef const Code* code = &self.code
        cdef Py_ssize_t count = code.stored + len(self.requests)
        cdef list results = [None] * count if count > 1 or self.requests else None
        cdef Py_ssize_t[MAX_AXES] imagined
        cdef cnp.ndarray result = None
        cdef Region region
        cdef Layout layout
        cdef int i
        bind_inputs(&region, code, &layout, arrays, places)
        region.cost = self.cost
        if target is None or results is not None:
            order_results(code, &layout, self.listing)
        for i in range(code.stored):
            result = target
            if i or target is None:
                result = new_array(
                    layout.shape.ndim, layout.shape.extent, layout.orders[i], self.dtypes[i], "fuse"
                )
            bind_array(&region, &layout, i, result)
            if results is not None:
                results[i] = result
        try:
            if self.requests:
                self.reduce(&region, &layout, results)
            elif region.size:
                if target is not None:
                    memory_order(layout.shape.ndim, 1, layout.strides[0], layout.orders[0])
                arrange(&region, &layout, layout.orders[0], imagined)
                drive(&region)
        finally:
            return_scratch(region.scratch)
        if region.refused >= 0:
            raise self.listing.refusals[region.refused]()
        return result if results is None else results if count > 1 else results[0]

    def __call__(self, *arrays):
        return self.run(list(arrays), IN_ORDER, None)
