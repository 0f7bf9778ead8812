"""From a contraction's axes and arrays to a run of the contract engine."""

cimport numpy as cnp

from tenprim._ops.contract.engine cimport pack_whole, packed_bytes, run_plan
from tenprim._ops.contract.plan cimport *
from tenprim._ops.map.dispatch cimport copy_into
from tenprim._ops.reduce.dispatch cimport Method, Reduction
from tenprim._ops.reduce.engine cimport run_reduce
from tenprim._ops.reduce.plan cimport OUT, SOURCE, ReduceJob, start_job
from tenprim._ops.staging cimport conversion, operand_of
from tenprim._ops.tiling cimport *
from tenprim._runtime.constants cimport ConstantBuffer, constant_buffer
from tenprim._runtime.dtypes cimport *
from tenprim._runtime.memory cimport new_array

import numpy as np

from tenprim._kernels.dtypes import ALL
from tenprim._kernels.products import computed_in
from tenprim._ops import kernels

cnp.import_array()

cdef Reduction SUM = Reduction("sum")
cdef Arithmetic[DTYPES] arithmetics
for _code, _dtype in enumerate(map(computed_in, ALL)):
    arithmetics[_code] = Arithmetic(
        <ProductKernel><size_t>kernels.address("products", f"tiles_{_dtype}"),
        <ProductKernel><size_t>kernels.address("products", f"dots_{_dtype}"),
        ALL.index(_dtype),
    )


cdef const Arithmetic* arithmetic_for(int code) noexcept:
    return &arithmetics[code]


cdef void clear_axes(ContractJob* job) noexcept nogil:
    cdef int group
    for group in range(GROUPS):
        job.groups[group].ndim = 0


cdef void add_free_axis(ContractJob* job, Py_ssize_t extent, const Py_ssize_t* strides) noexcept nogil:
    """Add an axis of the result. One along which b repeats is a row, so b is packed only once."""
    cdef int group = ROWS if strides[B] == 0 else COLUMNS if strides[A] == 0 else BATCH
    add_axis(&job.groups[group], extent, strides)


cdef void add_summed_axis(ContractJob* job, Py_ssize_t extent, Py_ssize_t a, Py_ssize_t b) noexcept nogil:
    cdef Py_ssize_t[MAX_OPERANDS] strides = [0, a, b, 0]
    add_axis(&job.groups[DEPTH], extent, strides)


cdef cnp.ndarray new_bytes(Py_ssize_t size):
    return new_array(1, &size, NULL, UINT8, "contraction")


cdef cnp.ndarray packed_form(Plan* plan, cnp.ndarray b, int code):
    """The packed form of a constant b, made on first use; None if it would be too large."""
    cdef ConstantBuffer buffer = constant_buffer(b)
    cdef const Space* space
    cdef int group, i
    # Tiles of several axes need not start where panels do.
    if plan.job.groups[COLUMNS].ndim > 1 or not buffer.has_room_for(packed_bytes(plan)):
        return None
    if plan.tiles[COLUMNS] > 1 and tile_volume(&plan.job.groups[COLUMNS]) * plan.job.size % panel_bytes:
        return None
    layout = [<size_t>cnp.PyArray_DATA(b), storage_of(b), code]
    for group in range(GROUPS):
        space = &plan.job.groups[group]
        for i in range(space.ndim if group != ROWS else 0):
            layout += [group, space.axes[i].extent, space.axes[i].stride[B]]
    key = tuple(layout)
    cdef cnp.ndarray form = buffer.recall(key)
    if form is None:
        form = new_bytes(packed_bytes(plan))
        pack_whole(plan, form)
        buffer.remember(key, form)
    return form


cdef cnp.ndarray redirect_to_splits(Plan* plan, ReduceJob* total, int code, cnp.ndarray c):
    """Give each split a dense c of its own, and set up the job that sums them into the real one."""
    cdef ContractJob* job = plan.job
    cdef int computed = arithmetics[code].computed, group, i
    cdef Py_ssize_t[2] shape = [plan.splits, plan.split_stride // job.size]
    cdef cnp.ndarray partials = new_array(2, shape, NULL, computed, "contraction")
    cdef Method method = SUM.find_method(computed, computed, -1)
    cdef Py_ssize_t[MAX_OPERANDS] strides = [0, 0, 0, 0]
    cdef Axis* axis
    start_job(total, &method.reducer)
    strides[SOURCE] = plan.split_stride
    add_axis(&total.reduced, plan.splits, strides)
    strides[SOURCE] = job.size
    for group in range(COLUMNS, BATCH - 1, -1):
        for i in range(job.groups[group].ndim):
            axis = &job.groups[group].axes[i]
            strides[OUT] = axis.stride[C]
            axis.stride[C] = strides[SOURCE]
            add_axis(&total.kept, axis.extent, strides)
            strides[SOURCE] *= axis.extent
    total.source = operand_of(partials, method.loading)
    total.out = operand_of(c, conversion(method.raw, code, storage_of(c)))
    job.operands[C] = operand_of(partials, conversion(computed, computed, computed))
    return partials


cdef int contract(
    ContractJob* job, int code, cnp.ndarray c, cnp.ndarray a, cnp.ndarray b, cnp.ndarray addend
) except -1:
    """Fill c with a product in the dtype `code`, over the job's axes. c must meet no input."""
    cdef const Arithmetic* arithmetic = &arithmetics[code]
    cdef int computed = arithmetic.computed
    if cnp.PyArray_SIZE(c) == 0:
        return 0
    if volume(&job.groups[DEPTH]) == 0:
        copy_into(c, np.asarray(False) if addend is None else addend, code)
        return 0
    job.operands[C] = operand_of(c, conversion(computed, code, storage_of(c)))
    job.operands[A] = operand_of(a, conversion(storage_of(a), code, computed))
    job.operands[B] = operand_of(b, conversion(storage_of(b), code, computed))
    job.has_addend = addend is not None
    if job.has_addend:
        job.operands[ADDEND] = operand_of(addend, conversion(storage_of(addend), code, computed))
    job.constant[A] = constant_buffer(a) is not None
    job.constant[B] = constant_buffer(b) is not None
    job.tiles = arithmetic.tiles
    job.dots = arithmetic.dots
    job.size = ITEM_SIZES[computed]
    job.parts = 2 if computed >= COMPLEX64 else 1

    cdef Plan plan
    cdef ReduceJob total
    cdef cnp.ndarray partials = None, form
    choose_tiles(job, &plan)
    if plan.splits > 1:
        partials = redirect_to_splits(&plan, &total, code, c)
    choose_buffers(&plan)
    if plan.in_panels and job.constant[B]:
        form = packed_form(&plan, a if plan.swapped else b, code)
        if form is not None:
            plan.prepacked = True
            job.operands[B] = operand_of(form, conversion(computed, computed, computed))
    run_plan(&plan)
    if partials is not None:
        run_reduce(&total)
    return 0
