"""A fused region that a product or a convolution runs over each tile while it is in cache.

A graph passes one to a row's `with_epilogue`, which binds it to a fresh result and hands it to its engine.
"""

cimport cython

from tenprim._ops.fused.binding cimport Layout, arrange, bind_array, bind_inputs
from tenprim._ops.fused.program cimport in_order
from tenprim._ops.fused.region cimport evaluate, prepare, reserve
from tenprim._ops.shapes cimport memory_order
from tenprim._ops.tiling cimport MAX_OPERANDS, Space, add_axis, merge_axes, round_up, sort_axes
from tenprim._runtime.memory cimport return_scratch

cnp.import_array()

# Scratch space is on the stack. It holds a block for each of so many registers, and the staged tiles.
cdef enum:
    MOST_REGISTERS = 24
    STAGED_BYTES = 16384
    SCRATCH_BYTES = 65536

REGISTER_LIMIT = MOST_REGISTERS


cdef void finish_box(const Finishes* finishes, const Box* box, char* target) noexcept nogil:
    cdef char[SCRATCH_BYTES + 64] room
    cdef char* scratch = <char*>round_up(<size_t>&room[0], 64)
    cdef Py_ssize_t[MAX_OPERANDS] strides = [0, 0, 0, 0]
    cdef Space space
    cdef Box ordered
    cdef int i
    space.ndim = 0
    for i in range(box.ndim):
        strides[0] = box.stride[i]
        add_axis(&space, box.extent[i], strides)
    sort_axes(&space, 0)
    merge_axes(&space)
    ordered.ndim, ordered.offset = space.ndim, target - finishes.leaves[0].operand.start
    for i in range(space.ndim):
        ordered.extent[i], ordered.stride[i] = space.axes[i].extent, space.axes[i].stride[0]
    prepare(finishes, scratch)
    evaluate(<Region*>finishes, scratch, &ordered)


@cython.final
cdef class Epilogue:
    def __init__(self, Program program not None, list inputs not None):
        """The program has one result and no guard. None marks the input that the product is."""
        self.program, self.inputs = program, inputs

    def __dealloc__(self):
        return_scratch(self.region.scratch)

    cpdef bind(self, cnp.ndarray result):
        """The result is dense."""
        cdef Layout layout
        cdef Region* region = &self.region
        self.inputs = [result if source is None else source for source in self.inputs]
        bind_inputs(region, &self.program.code, &layout, self.inputs, in_order())
        bind_array(region, &layout, 0, result)
        memory_order(layout.shape.ndim, 1, layout.strides[0], layout.orders[0])
        arrange(region, &layout, layout.orders[0], NULL)
        reserve(region, 0, STAGED_BYTES // (region.code.arrays + 1) // region.code.widest)
        assert region.worker_bytes <= SCRATCH_BYTES

    cpdef finish(self, cnp.ndarray part):
        """Take the steps on a view of the result that no engine has."""
        cdef Box box
        cdef int i
        box.ndim = cnp.PyArray_NDIM(part)
        for i in range(box.ndim):
            box.extent[i] = cnp.PyArray_DIM(part, i)
            box.stride[i] = cnp.PyArray_STRIDE(part, i)
        if cnp.PyArray_SIZE(part):
            finish_box(&self.region, &box, cnp.PyArray_BYTES(part))
