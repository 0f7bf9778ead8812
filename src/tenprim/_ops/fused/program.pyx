"""A fused region's code, and the driver that runs it over every element."""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.stdint cimport uint8_t

from tenprim._kernels.abi.maps cimport MapKernel
from tenprim._kernels.chain_steps cimport ADD, SUBTRACT, ChainStep
from tenprim._ops.fused.region cimport *
from tenprim._ops.map.engine cimport BEYOND_CACHE, crosses, cut_crossed
from tenprim._ops.shapes cimport broadcast_stride, memory_order
from tenprim._ops.staging cimport *
from tenprim._ops.tiling cimport *
from tenprim._runtime.arrays cimport is_clean
from tenprim._runtime.dtypes cimport *
from tenprim._runtime.memory cimport new_array, new_view, return_scratch, take_scratch
from tenprim._runtime.team cimport Work, Worker, claim, run_tasks, team_size

from tenprim._ops import kernels
from tenprim.errors import ValidationError

cnp.import_array()

cdef enum:
    L1_BYTES = 32768  # for the blocks of all registers
    BLOCK_BYTES = 2048
    DIRECT_TILE = 65536
    STAGED_TILE = 16384
    FEW_REGISTERS = 48
    MOST_INPUTS = 256

ARRAY_LIMIT, INPUT_LIMIT = MOST_ARRAYS - 1, MOST_INPUTS
cdef int[MOST_INPUTS] IN_ORDER = list(range(MOST_INPUTS))


cdef struct Plan:
    Region* region
    const Space* space


cdef void work(const Plan* plan, Worker* worker) noexcept nogil:
    cdef Region* region = plan.region
    cdef const Space* space = plan.space
    cdef uint8_t[::1] out = bytes_of(&region.leaves[0].operand)
    cdef Py_ssize_t task, step
    cdef Tile tile
    cdef Box box
    while claim(worker, &task):
        locate(space, task, &tile)
        span(out, tile.offset[0], Reach(0, region.leaves[0].operand.size))
        empty_box(&box)
        extend(&box, space, &tile, 2, &step)
        evaluate(region, worker.number, &box, NULL)


cdef int drive(Region* region) except -1:
    """A space's strides are the result's, those of an input that crosses it, and the imagined ones."""
    cdef const Code* code = region.code
    cdef Py_ssize_t[MAX_OPERANDS] strides = [0, 0, 0, 0]
    cdef Py_ssize_t size = region.leaves[0].operand.size, total = 0, most
    cdef bint crossed = False, direct = region.ndim < 2 or region.extent[0] * code.widest >= LONG_ROW
    cdef const Leaf* leaf
    cdef Space space
    cdef Plan plan = Plan(region, &space)
    cdef int i, axis
    space.ndim = 0
    for axis in range(region.ndim):
        strides[0], strides[2] = region.leaves[0].stride[axis], region.imagined[axis]
        add_axis(&space, region.extent[axis], strides)
    for i in range(code.arrays):
        leaf = &region.leaves[i]
        total += leaf.operand.length
        direct &= region.ndim == 0 or leaf.stride[0] == 0 or (
            leaf.stride[0] == leaf.operand.size and is_plain(&leaf.operand)
        )
        if i and leaf.operand.start == region.leaves[0].operand.start:
            total = -(1LL << 62)
        for axis in range(0 if crossed else region.ndim):
            space.axes[axis].stride[1] = leaf.stride[axis]
        crossed = crossed or region.ndim > 1 and crosses(&space, 1)

    cdef double nanoseconds = volume(&space) * region.cost
    cdef int threads = team_size(nanoseconds)
    if crossed:
        cut_crossed(&space, 2, code.widest)
    else:
        most = (DIRECT_TILE if direct else STAGED_TILE) // code.widest
        cut_in_order(&space, round_up(min(most, ceil_div(volume(&space), threads)), 64), 64)
    region.streams = direct and not crossed and (
        total >= BEYOND_CACHE and volume(&space) * size >= BEYOND_CACHE // 4
    )
    threads = min(threads, tile_count(&space))
    reserve(region, threads, tile_volume(&space))
    return run_tasks(<Work>work, &plan, tile_count(&space), threads, nanoseconds, 0)


@cython.final
cdef class Program:
    """Its inputs are arrays that broadcast to its shape, and then single values."""

    def __init__(self, listing, tuple shape, double cost):
        """`cost` counts the work on an element, in additions."""
        cdef Py_ssize_t count = len(listing.instructions)
        cdef Py_ssize_t steps = sum([len(x.chain) for x in listing.instructions])
        self.code.length = count
        cdef size_t length = count * sizeof(Instruction) + steps * sizeof(ChainStep)
        self.code.instructions = <Instruction*>PyMem_Malloc(length)
        if not self.code.instructions:
            raise MemoryError
        # A chain that is all of the code spreads its prefetches more evenly than the driver could.
        self.code.prefetches = count == 1 and steps > 0
        pieces = self.code.prefetches and listing.arrays * kernels.module("chains").PIECES_OF_A_GROUP
        cdef Instruction* instruction = self.code.instructions
        cdef ChainStep* step = <ChainStep*>(instruction + count)
        for kernel, out, inputs, chain in listing.instructions:
            instruction.kernel = <MapKernel><size_t>kernel
            instruction.out = out
            instruction.inputs = (*inputs, 0, 0, 0)[:3]
            instruction.chain = step if chain else NULL
            instruction += 1
            for i, (action, operand) in enumerate(chain):
                uniform = 0 < operand - listing.arrays <= listing.values
                step[0] = ChainStep(action, operand, uniform, pieces * i // steps, pieces * (i + 1) // steps)
                step.uniform &= ADD <= step.action <= SUBTRACT
                step += 1
        self.code.arrays = listing.arrays + 1
        self.code.values = listing.values
        self.code.registers = listing.registers
        self.code.widest = listing.widest
        self.result = listing.result
        self.refusals = listing.refusals
        self.cost = (cost / 2 + self.code.arrays) * listing.widest / 120
        self.shape.ndim = len(shape)
        size = reach = 1
        for i, extent in enumerate(shape):
            self.shape.extent[i] = extent
            size *= extent
            reach *= extent + 1 if extent > 1 else 1
        if reach >= 1 << 58:
            raise ValidationError(f"fuse: an expression of shape {shape} is too large to address")
        self.size = size
        block = max(min(L1_BYTES // listing.registers, <int>BLOCK_BYTES) // listing.widest // 64, 1) * 64
        self.code.block = max(min(block, size), 1)

    def __dealloc__(self):
        PyMem_Free(self.code.instructions)

    cdef cnp.ndarray run_directly(self, list arrays, const int* places):
        """The result of one block of clean inputs of one shape; else None."""
        cdef const Code* code = &self.code
        cdef char[L1_BYTES + 64] memory
        cdef char* registers[FEW_REGISTERS]
        cdef char* block = <char*>round_up(<size_t>&memory[0], 64)
        cdef Py_ssize_t block_bytes = round_up(self.size * code.widest, 64)
        cdef cnp.ndarray array
        cdef int i
        if self.size != code.block or code.registers > FEW_REGISTERS:
            return None
        if code.registers * block_bytes > L1_BYTES:
            return None
        for i in range(1, code.registers):
            registers[i] = block
            if i >= code.arrays:
                block += block_bytes
            if i >= code.arrays + code.values:
                continue
            array = <cnp.ndarray>arrays[places[i - 1]]
            if not is_clean(array):
                return None
            if i >= code.arrays:
                repeat(registers[i], cnp.PyArray_BYTES(array), cnp.PyArray_ITEMSIZE(array), self.size)
            elif cnp.PyArray_SIZE(array) == self.size:
                registers[i] = cnp.PyArray_BYTES(array)
            else:
                return None
        array = new_array(self.shape.ndim, self.shape.extent, NULL, self.result, "fuse")
        registers[0] = cnp.PyArray_BYTES(array)
        for i in range(code.length):
            if execute(&code.instructions[i], registers, self.size):
                raise self.refusals[i]()
        return array

    cdef int bind(
        self, Region* region, list arrays, const int* places, cnp.ndarray result, int* order
    ) except -1:
        """Put the axes in the memory order of the result, or if there is none yet, of the inputs."""
        cdef const Code* code = &self.code
        cdef Py_ssize_t[MOST_ARRAYS][MAX_AXES] strides
        cdef Py_ssize_t size = ITEM_SIZES[self.result], block_bytes = round_up(code.block * code.widest, 64)
        cdef cnp.ndarray array
        cdef int ndim = self.shape.ndim, i, axis, leaf, last
        cdef bint even
        for leaf in range(result is None, code.arrays):
            array = <cnp.ndarray>arrays[places[leaf - 1]] if leaf else result
            i = code_of(array)
            region.leaves[leaf].operand = operand_of(array, conversion(storage_of(array), i, i))
            for axis in range(ndim):
                strides[leaf][axis] = broadcast_stride(array, axis - ndim + cnp.PyArray_NDIM(array))
        if result is None:
            memory_order(ndim, code.arrays - 1, &strides[1][0], order)
            i = self.result
            region.leaves[0].operand = Operand(NULL, 0, 0, size, True, conversion(i, i, i))
        else:
            memory_order(ndim, 1, &strides[0][0], order)
        region.ndim = 0
        for i in range(ndim):
            axis, last = order[i], region.ndim - 1
            if self.shape.extent[axis] == 1:
                continue
            strides[0][axis] = size
            size *= self.shape.extent[axis]
            even = last >= 0
            for leaf in range(code.arrays):
                even = even and strides[leaf][axis] == region.leaves[leaf].stride[last] * region.extent[last]
                region.leaves[leaf].stride[last + 1] = strides[leaf][axis]
            if even:
                region.extent[last] *= self.shape.extent[axis]
                continue
            region.extent[last + 1] = self.shape.extent[axis]
            region.imagined[last + 1] = (
                region.imagined[last] * (region.extent[last] + 1) if last >= 0 else ITEM_SIZES[self.result]
            )
            region.ndim += 1

        region.code = code
        region.cost = self.cost
        region.streams = False
        region.refused = -1
        region.scratch = NULL
        cdef Operand[MOST_INPUTS] values
        for i in range(code.values):
            array = <cnp.ndarray>arrays[places[code.arrays - 1 + i]]
            values[i] = operand_of(array, conversion(storage_of(array), code_of(array), code_of(array)))
        region.values = take_scratch((code.values + 1) * block_bytes)
        cdef Box repeats
        repeats.ndim = 1
        repeats.size = repeats.extent[0] = code.block
        repeats.stride[0] = 0
        for i in range(code.values):
            stage(
                &repeats, values[i].start, &values[i], region.values + i * block_bytes,
                region.values + code.values * block_bytes,
            )
        return 0

    cdef int release(self, Region* region) except -1:
        return_scratch(region.values)
        return_scratch(region.scratch)
        if region.refused >= 0:
            raise self.refusals[region.refused]()
        return 0

    cdef cnp.ndarray run(self, list arrays, const int* places, cnp.ndarray target):
        """A target is dense and plain, and meets an input only element for element."""
        cdef cnp.ndarray result = self.run_directly(arrays, places) if target is None else target
        if result is not target:
            return result
        if self.size == 0:
            return new_array(self.shape.ndim, self.shape.extent, NULL, self.result, "fuse")
        cdef Region region
        cdef int[MAX_AXES] order
        self.bind(&region, arrays, places, target, order)
        try:
            if target is None:
                result = new_array(self.shape.ndim, self.shape.extent, order, self.result, "fuse")
                region.leaves[0].operand = operand_of(result, region.leaves[0].operand.conversion)
            drive(&region)
        finally:
            self.release(&region)
        return result

    def __call__(self, *arrays):
        return self.run(list(arrays), IN_ORDER, None)

    def feed(self, reduction, arrays):
        """Call `reduction` on the result, which it computes a tile at a time."""
        if self.size <= self.code.block:
            return reduction(self(*arrays))
        cdef Region region
        cdef int[MAX_AXES] order
        cdef Py_ssize_t[MAX_AXES] strides
        cdef Py_ssize_t passed = 1
        cdef Imagined source = Imagined()
        cdef int i, axis = 0
        self.bind(&region, list(arrays), IN_ORDER, None, order)
        try:
            for i in range(self.shape.ndim):
                if passed == region.extent[axis] and axis + 1 < region.ndim:
                    axis, passed = axis + 1, 1
                strides[order[i]] = region.imagined[axis] * passed
                passed *= self.shape.extent[order[i]]
            source.region = &region
            source.array = new_view(
                new_array(0, NULL, NULL, self.result, "fuse"), self.shape.ndim, self.shape.extent, strides
            )
            return reduction(source)
        finally:
            source.array = None
            self.release(&region)
