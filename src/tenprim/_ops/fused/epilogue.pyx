"""A few elementwise steps that a product or a convolution applies to each tile while it is in cache.

A graph passes one to a row's `with_epilogue`, which binds it to a fresh result and hands it to its engine.
"""

cimport cython

from tenprim._ops.copies cimport copy_into, empty_like
from tenprim._ops.shapes cimport broadcast_stride
from tenprim._ops.staging cimport repeat
from tenprim._ops.tiling cimport *
from tenprim._runtime.dtypes cimport code_of

cnp.import_array()

cdef enum:
    BLOCK_BYTES = 4096

STEP_LIMIT = MOST_STEPS


cdef inline void take_step(
    const Finish* step, int size, Py_ssize_t index, char* p, Py_ssize_t n
) noexcept nogil:
    cdef char[BLOCK_BYTES + 16] room
    cdef char* repeated = <char*>round_up(<size_t>&room[0], 16)
    cdef char* inputs[2]
    cdef Py_ssize_t place, length
    while n:
        inputs[0] = inputs[1] = p
        length = n
        if step.operand and step.repeat == 1:
            place = index if index < step.count else index % step.count
            length = min(n, step.count - place)
            inputs[1 - step.side] = step.operand + place * size
        elif step.operand:
            length = min(n, step.repeat - index % step.repeat)
            place = index // step.repeat % step.count
            repeat(repeated, step.operand + place * size, size, length)
            inputs[1 - step.side] = repeated
        step.kernel(length, p, inputs)
        index += length
        p += length * size
        n -= length


cdef void finish_box(const Finishes* finishes, const Box* box, char* target) noexcept nogil:
    cdef Py_ssize_t[MAX_OPERANDS] strides = [0, 0, 0, 0]
    cdef Py_ssize_t[MAX_AXES] position
    cdef Py_ssize_t size = finishes.size, block = BLOCK_BYTES // size, run = 1, done, index, length
    cdef Space space
    cdef int i, first = 0
    space.ndim = 0
    for i in range(box.ndim):
        strides[0] = box.stride[i]
        add_axis(&space, box.extent[i], strides)
        position[i] = 0
    sort_axes(&space, 0)
    merge_axes(&space)
    if space.ndim and space.axes[0].stride[0] == size:
        run, first = space.axes[0].extent, 1
    while True:
        index = <size_t>(target - finishes.start) >> (2 if size == 4 else 3)
        done = 0
        while done < run:
            length = min(block, run - done)
            for i in range(finishes.count):
                take_step(&finishes.steps[i], size, index + done, target + done * size, length)
            done += block
        for i in range(first, space.ndim):
            position[i] += 1
            target += space.axes[i].stride[0]
            if position[i] < space.axes[i].extent:
                break
            position[i] = 0
            target -= space.axes[i].extent * space.axes[i].stride[0]
        else:
            return


cdef bint find_period(Finish* step, cnp.ndarray result, cnp.ndarray operand) noexcept:
    """Whether the operand is contiguous along neighbouring axes of the result, and repeats on the rest."""
    cdef Py_ssize_t[MAX_OPERANDS] strides = [0, 0, 0, 0]
    cdef int missing = cnp.PyArray_NDIM(result) - cnp.PyArray_NDIM(operand), i
    cdef Space space
    space.ndim = 0
    for i in range(cnp.PyArray_NDIM(result)):
        strides[0] = cnp.PyArray_STRIDE(result, i)
        strides[1] = broadcast_stride(operand, i - missing)
        add_axis(&space, cnp.PyArray_DIM(result, i), strides)
    sort_axes(&space, 0)
    merge_axes(&space)
    step.operand = cnp.PyArray_BYTES(operand)
    step.repeat = step.count = 1
    for i in range(space.ndim):
        if space.axes[i].stride[1] == 0:
            step.repeat *= space.axes[i].extent if i == 0 else 1
        elif step.count == 1 and space.axes[i].stride[1] == cnp.PyArray_ITEMSIZE(result):
            step.count = space.axes[i].extent
        else:
            return False
    return cnp.PyArray_ISALIGNED(operand) and cnp.PyArray_ISNOTSWAPPED(operand)


@cython.final
cdef class Epilogue:
    def __init__(self, tuple steps, operands):
        """A step is a kernel's address, and the result's side or None. Those with a side take an operand."""
        others = iter(operands)
        self.operands = []
        self.finishes.count = len(steps)
        for i, (kernel, side) in enumerate(steps):
            self.finishes.steps[i] = Finish(<MapKernel><size_t>kernel, side or 0, NULL, 1, 1)
            self.operands.append(None if side is None else next(others))

    cpdef bind(self, cnp.ndarray result):
        """The result is dense, with the operands' dtype, which is float32 or float64."""
        cdef cnp.ndarray operand, copy
        cdef int i
        self.finishes.start = cnp.PyArray_BYTES(result)
        self.finishes.size = cnp.PyArray_ITEMSIZE(result)
        for i in range(self.finishes.count):
            operand = self.operands[i]
            if operand is None or find_period(&self.finishes.steps[i], result, operand):
                continue
            self.operands[i] = copy = empty_like(operand, code_of(result), False, "fuse")
            if not find_period(&self.finishes.steps[i], result, copy):
                self.operands[i] = copy = empty_like(result, code_of(result), True, "fuse")
                find_period(&self.finishes.steps[i], result, copy)
            copy_into(copy, operand)

    cpdef finish(self, cnp.ndarray part):
        """Take the steps on a view of the result that no engine has."""
        cdef Box box
        cdef int i
        box.ndim = cnp.PyArray_NDIM(part)
        for i in range(box.ndim):
            box.extent[i] = cnp.PyArray_DIM(part, i)
            box.stride[i] = cnp.PyArray_STRIDE(part, i)
        if cnp.PyArray_SIZE(part):
            finish_box(&self.finishes, &box, cnp.PyArray_BYTES(part))
