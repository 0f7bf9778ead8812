"""From a contraction's axes and arrays to a run of the contract engine."""

cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from tenprim._kernels.abi.products cimport Matrices, Product
from tenprim._ops.contract.engine cimport pack_whole, packed_bytes, run_plan
from tenprim._ops.contract.plan cimport (
    ADDEND, BATCH, COLUMNS, DEPTH, GROUPS, ROWS, A, B, C, Plan, choose_buffers, choose_tiles, of_bools,
    panel_bytes,
)
from tenprim._ops.copies cimport copy_into
from tenprim._ops.fused.epilogue cimport finishes_of
from tenprim._ops.map.engine cimport MapJob, run_map, start_job as start_copy
from tenprim._ops.reduce.dispatch cimport Method, reduction_named
from tenprim._ops.reduce.engine cimport run_reduce
from tenprim._ops.reduce.plan cimport OUT, SOURCE, ReduceJob, start_job as start_reduction
from tenprim._ops.staging cimport Operand, conversion, is_plain, operand_of
from tenprim._ops.tiling cimport (
    MAX_OPERANDS, Axis, Space, add_axis, distance, starts_with_stride, tile_volume, volume,
)
from tenprim._runtime.constants cimport ConstantBuffer, constant_buffer
from tenprim._runtime.dtypes cimport BOOL, ITEM_SIZES, UINT8, parts_of, storage_of
from tenprim._runtime.memory cimport new_array
from tenprim._runtime.tuning cimport FEW_CELLS, FEW_WORDS, SCATTERED_FROM, SCATTERED_TO, UNPLANNED_BATCH

import numpy as np

from tenprim._kernels.dtypes import ALL, FLOATS, HALF
from tenprim._kernels.products import SEMIRINGS, computed_in
from tenprim._ops import kernels
from tenprim._ops.map import functions as elementwise
from tenprim._ops.reduce import functions as reductions
from tenprim.errors import ArgumentTypeError, ValidationError
from tenprim.traits import algebra as algebras

cnp.import_array()

ctypedef bint (*BoundedKernel)(const Product* product, int64_t budget) noexcept nogil
cdef BoundedKernel multiply_bools = <BoundedKernel><size_t>kernels.address("bools", "multiply_within")


@cython.final
cdef class Semiring:
    """An algebra's kernels, and the operations that add or multiply as it does."""

    def __init__(self, str name):
        row = SEMIRINGS[name]
        self.name = name
        self.addition = reduction_named(row.addition)
        self.multiplication = Elementwise(row.multiplication)
        self.empty_sum = np.asarray(row.empty_sum)
        for code, dtype in enumerate(ALL):
            computed = computed_in(dtype)
            self.computed[code] = ALL.index(computed)
            if name == "Standard" and code == BOOL:
                self.computed[code] = BOOL
                self.tiles[code] = <ProductKernel><size_t>kernels.address("bools", "multiply")
            elif name == "Standard" or dtype in HALF + FLOATS:
                kernel = f"{row.constant}_{computed}"
                self.tiles[code] = <ProductKernel><size_t>kernels.address("products", f"tiles_{kernel}")
                self.dots[code] = <ProductKernel><size_t>kernels.address("products", f"dots_{kernel}")
                self.lanes[code] = <ProductKernel><size_t>kernels.address("products", f"lanes_{kernel}")

    cdef int check(self, int code, object operands, str operation) except -1:
        """Refuse operands that the algebra cannot take. They promote to the dtype `code`."""
        if self is STANDARD:
            return 0
        if not self.tiles[code]:
            raise ArgumentTypeError(f"{operation}: {self.name} takes real floats, not {ALL[code]}")
        for place, x in enumerate(operands if self.name == "MaxMul" else ()):
            # A NaN hides the least value, so then each must be looked at.
            if x.size and not reductions.min(x) >= 0 and reductions.any(elementwise.less(x, 0)):
                raise ValidationError(
                    f"{operation}: operand {place} has a negative entry, which MaxMul cannot take"
                )
        return 0


cdef dict semirings = {getattr(algebras, name): Semiring(name) for name in SEMIRINGS}
cdef Semiring STANDARD = semirings[algebras.Standard]


cdef Semiring semiring_of(object algebra, str operation):
    if algebra is None:
        return STANDARD
    semiring = semirings.get(algebra if isinstance(algebra, type) else type(algebra))
    if semiring is None:
        raise ArgumentTypeError(
            f"{operation}: algebra is {algebra!r}; expected one of tp.traits' {', '.join(SEMIRINGS)}"
        )
    return <Semiring>semiring


cdef void start_job(ContractJob* job, Semiring semiring, int code, cnp.ndarray a, cnp.ndarray b) except *:
    """Set up all but the axes, which follow, and c."""
    cdef int computed = semiring.computed[code], group
    for group in range(GROUPS):
        job.groups[group].ndim = 0
    job.operands[A] = operand_of(a, conversion(storage_of(a), code, computed))
    job.operands[B] = operand_of(b, conversion(storage_of(b), code, computed))
    job.constant[A] = constant_buffer(a) is not None
    job.constant[B] = constant_buffer(b) is not None
    job.masked = job.sparse = False
    job.tiles = semiring.tiles[code]
    job.dots = semiring.dots[code]
    job.lanes = semiring.lanes[code]
    job.size = ITEM_SIZES[computed]
    job.parts = parts_of(computed)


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


cdef cnp.ndarray redirect_to_splits(Plan* plan, ReduceJob* total, Semiring semiring, int code, cnp.ndarray c):
    """Give each split a dense c of its own, and set up the job that sums them into the real one."""
    cdef ContractJob* job = plan.job
    cdef int computed = semiring.computed[code], place, group, i
    cdef Py_ssize_t[2] shape = [plan.splits, plan.split_stride // job.size]
    cdef cnp.ndarray partials = new_array(2, shape, NULL, computed, "contraction")
    cdef Method method = semiring.addition.find_method(computed, computed, -1)
    cdef Py_ssize_t[MAX_OPERANDS] strides = [0, 0, 0, 0]
    cdef Axis* axis
    start_reduction(total, &method.reducer)
    strides[SOURCE] = plan.split_stride
    add_axis(&total.reduced, plan.splits, strides)
    strides[SOURCE] = job.size
    for place in range(DEPTH):
        group = place if plan.by_lanes else COLUMNS - place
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


cdef cnp.ndarray pack_scattered(ContractJob* job, int computed):
    """Pack a small b at once, if it is contiguous only along an axis that no tile runs along."""
    cdef const Operand* b = &job.operands[B]
    cdef Py_ssize_t size = (
        volume(&job.groups[BATCH]) * volume(&job.groups[COLUMNS]) * volume(&job.groups[DEPTH])
    )
    cdef int group, i
    if job.constant[B] or not is_plain(b) or not SCATTERED_FROM <= size * job.size <= SCATTERED_TO:
        return None
    for group in (COLUMNS, DEPTH):
        if job.groups[group].ndim and distance(job.groups[group].axes[0].stride[B]) < 64:
            return None
    cdef cnp.ndarray packed = new_array(1, &size, NULL, computed, "contraction")
    cdef Py_ssize_t[MAX_OPERANDS] strides = [job.size, 0, 0, 0]
    cdef MapJob copy
    cdef Axis* axis
    start_copy(&copy, 2, NULL)
    copy.space.ndim = 0
    for group in (COLUMNS, DEPTH, BATCH):
        for i in range(job.groups[group].ndim):
            axis = &job.groups[group].axes[i]
            strides[1] = axis.stride[B]
            axis.stride[B] = strides[0]
            add_axis(&copy.space, axis.extent, strides)
            strides[0] *= axis.extent
    copy.operands[1] = b[0]
    job.operands[B] = copy.operands[0] = operand_of(packed, conversion(computed, computed, computed))
    run_map(&copy)
    return packed


cdef inline Matrices matrices_of(const ContractJob* job, int operand, int down, int across) noexcept:
    cdef Py_ssize_t[GROUPS] strides
    cdef int group
    for group in range(GROUPS):
        strides[group] = job.groups[group].axes[0].stride[operand] if job.groups[group].ndim else 0
    cdef char* data = job.operands[operand].start + job.operands[operand].origin
    return Matrices(data, strides[down], strides[across], strides[BATCH])


cdef bint is_one_product(const ContractJob* job, Product* product) noexcept:
    """Whether a job has at most one axis in each group, and nothing added or masked."""
    cdef int group
    for group in range(GROUPS):
        if job.groups[group].ndim > 1:
            return False
    product.batch = volume(&job.groups[BATCH])
    product.rows = volume(&job.groups[ROWS])
    product.columns = volume(&job.groups[COLUMNS])
    product.depth = volume(&job.groups[DEPTH])
    product.a = matrices_of(job, A, ROWS, DEPTH)
    product.b = matrices_of(job, B, DEPTH, COLUMNS)
    product.c = matrices_of(job, C, ROWS, COLUMNS)
    product.addend = product.mask = Matrices(NULL, 0, 0, 0)
    product.b_panel = panel_bytes
    return not (job.has_addend or job.masked)


cdef bint run_if_small(ContractJob* job) noexcept:
    """Skip the planning for a short job that can be taken as it lies."""
    cdef Product product
    if not is_one_product(job, &product):
        return False
    if not (is_plain(&job.operands[A]) and is_plain(&job.operands[B]) and is_plain(&job.operands[C])):
        return False
    cdef Py_ssize_t cells = product.batch * product.rows * product.columns
    if of_bools(job):  # only the data can tell how short it is
        return cells <= FEW_CELLS // (4 if product.batch > 32 else 1) and multiply_bools(&product, FEW_WORDS)
    if product.depth > 32 or not (
        <double>product.batch * product.rows * product.depth * max(product.columns * job.size, 256)
        <= UNPLANNED_BATCH
        and starts_with_stride(&job.groups[COLUMNS], B, job.size)
        and starts_with_stride(&job.groups[COLUMNS], C, job.size)
    ):
        return False
    job.tiles(&product)
    return True


cdef inline int finish(Epilogue epilogue, cnp.ndarray c) except -1:
    if epilogue is not None:
        epilogue.finish(c)
    return 0


cdef int contract(
    ContractJob* job, Semiring semiring, int code,
    cnp.ndarray c, cnp.ndarray a, cnp.ndarray b, cnp.ndarray addend, Epilogue epilogue,
) except -1:
    """Fill c, which meets no input, with a product in the dtype `code`.

    If the job is `masked`, the addend is its mask, and cells that it leaves out may hold anything.
    """
    cdef int computed = semiring.computed[code]
    if cnp.PyArray_SIZE(c) == 0:
        return 0
    job.has_addend = addend is not None and not job.masked
    if volume(&job.groups[DEPTH]) == 0:
        copy_into(c, addend if job.has_addend else semiring.empty_sum, code)
        return finish(epilogue, c)
    job.operands[C] = operand_of(c, conversion(computed, code, storage_of(c)))
    if job.masked:
        job.operands[ADDEND] = operand_of(addend, conversion(BOOL, BOOL, BOOL))
    elif job.has_addend:
        job.operands[ADDEND] = operand_of(addend, conversion(storage_of(addend), code, computed))
    if run_if_small(job):
        return finish(epilogue, c)

    cdef Plan plan
    cdef ReduceJob total
    cdef cnp.ndarray partials = None, form
    choose_tiles(job, &plan)
    form = None if plan.by_dots or plan.by_lanes or of_bools(job) else pack_scattered(job, computed)
    if plan.splits > 1:
        partials = redirect_to_splits(&plan, &total, semiring, code, c)
    choose_buffers(&plan)
    if plan.in_panels and job.constant[B]:
        form = packed_form(&plan, a if plan.swapped else b, code)
        if form is not None:
            plan.prepacked = True
            job.operands[B] = operand_of(form, conversion(computed, computed, computed))
    job.finishes = finishes_of(epilogue) if partials is None else NULL
    run_plan(&plan)
    if partials is not None:
        run_reduce(&total)
        finish(epilogue, c)
    return 0
