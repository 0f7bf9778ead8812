"""From an elementwise call's arguments to a job for the map engine."""

cimport cython
cimport numpy as cnp
from cpython.ref cimport PyObject
from libc.math cimport INFINITY

from tenprim._ops.copies cimport apart_from, new_like, run_over
from tenprim._ops.map.engine cimport MapJob, map_nanoseconds, start_job
from tenprim._ops.map.numbers cimport holds, number_array, store_number
from tenprim._ops.results cimport writable
from tenprim._ops.shapes cimport Shape, broadcast_with
from tenprim._ops.staging cimport Conversion, conversion, operand_of, repeat, run_steps
from tenprim._ops.tiling cimport MAX_AXES, round_up
from tenprim._runtime.arrays cimport (
    dtype_code, given_output, is_clean, is_fortran, scalar_if_0d, share_elements, take_array,
)
from tenprim._runtime.dtypes cimport ITEM_SIZES, code_of, is_integer, storage_of
from tenprim._runtime.memory cimport new_array
from tenprim._runtime.recording cimport Recorded, is_recorded
from tenprim._runtime.tuning cimport MAP_BLOCK, SHORT_CALL

import numpy as np

from tenprim import errors
from tenprim._kernels.dtypes import ALL
from tenprim._kernels.table import OPERATIONS
from tenprim._ops.map import promotion

cnp.import_array()


@cython.final
cdef class Loop:
    """An operation, resolved for the dtypes of its inputs."""

    def __init__(self, resolution, list codes):
        cdef int i
        self.kernel = <MapKernel><size_t>resolution.kernel
        self.guard = <MapKernel><size_t>resolution.guard
        for i, (dtype, computed) in enumerate(zip(resolution.dtypes, resolution.computed)):
            self.dtypes[i] = dtype
            self.computed[i] = computed
        self.plain = resolution.dtypes == resolution.computed
        self.widest = max([ITEM_SIZES[code] for code in resolution.computed])
        self.element_bytes = ITEM_SIZES[self.computed[0]]
        for i, code in enumerate(codes):
            if code < DTYPES:
                self.plain &= code == self.dtypes[i + 1]
                chain = conversion(code, self.dtypes[i + 1], self.computed[i + 1])
                self.widest = max(self.widest, chain.widest)
                self.element_bytes += chain.widest


@cython.final
cdef class Elementwise:
    """A row of the table, with the loops that it has resolved so far."""

    def __init__(self, str row, str name=None, tuple arguments=None):
        """`name` and `arguments` are what errors say, where a function runs another's row."""
        self.row = OPERATIONS[row]
        self.name = name or row
        self.arguments = arguments or self.row.inputs
        self.arity = len(self.arguments)
        self.cost = self.row.cost
        self.loops = [None] * (<object>INPUT_KINDS) ** len(self.arguments)
        self.requested_loops = {}

    cdef Loop find_loop(self, const int* codes, object dtype):
        cdef int i, place = 0, requested = -1
        for i in range(self.arity):
            place = place * INPUT_KINDS + codes[i]
        if dtype is None:
            loop = self.loops[place]
        else:
            requested = dtype_code(dtype, self.name)
            loop = self.requested_loops.get((place, requested))
        if loop is None:
            listed = [codes[i] for i in range(self.arity)]
            loop = Loop(promotion.resolve(self.row, self.name, listed, requested), listed)
            if dtype is None:
                self.loops[place] = loop
            else:
                self.requested_loops[place, requested] = loop
        return <Loop>loop


cdef inline object take_input(Elementwise operation, int i, object value, int* codes):
    """An array, or a Python number as it is."""
    codes[i] = number_code(value)
    if codes[i] < 0:
        value = take_array(value, operation.name, <str>operation.arguments[i])
        codes[i] = code_of(<cnp.ndarray>value)
    return value


cdef inline bint is_single(PyObject* value, int code) noexcept:
    return code >= DTYPES or cnp.PyArray_NDIM(<cnp.ndarray>value) == 0


cdef inline int fill_block(
    Elementwise operation, Loop loop, int i, object value, int code, char* block, Py_ssize_t count
) except -1:
    """Repeat a number or a 0-d array, in the kernel's dtype."""
    cdef double[3][2] room
    cdef char* source = <char*>&room[0][0]
    cdef int dtype = loop.dtypes[i + 1], computed = loop.computed[i + 1]
    if code < DTYPES:
        source = cnp.PyArray_BYTES(<cnp.ndarray>value)
    else:
        store_number(operation.name, <str>operation.arguments[i], value, dtype, source)
        code = dtype
    if not code == dtype == computed:
        source = run_steps(conversion(code, dtype, computed), 1, source, <char*>room[1], <char*>room[2])
    repeat(block, source, ITEM_SIZES[computed], count)
    return 0


cdef inline PyObject* common_layout(int arity, PyObject** inputs, const int* codes, bint* c_order) noexcept:
    """An input whose shape and order all others have, but for single values; else NULL."""
    cdef PyObject* model = NULL
    cdef bint f_order = True
    cdef int i
    c_order[0] = True
    for i in range(arity):
        if codes[i] >= DTYPES:
            continue
        c_order[0] &= is_clean(<cnp.ndarray>inputs[i])
        f_order &= is_fortran(<cnp.ndarray>inputs[i])
        if not model or cnp.PyArray_NDIM(<cnp.ndarray>model) == 0:
            model = inputs[i]
        elif not is_single(inputs[i], codes[i]):
            if not cnp.PyArray_SAMESHAPE(<cnp.ndarray>model, <cnp.ndarray>inputs[i]):
                return NULL
    return model if c_order[0] or f_order else NULL


cdef inline bint suits_a_direct_call(
    object out, Loop loop, int arity, PyObject** inputs, const int* codes, cnp.ndarray model, bint c_order
) except -1:
    """Whether `out` is like a fresh result, and no guard could leave it half written."""
    cdef int i
    if loop.guard or not (cnp.PyArray_CheckExact(out) and cnp.PyArray_ISWRITEABLE(<cnp.ndarray>out)):
        return False
    for i in range(arity):
        if codes[i] < DTYPES and inputs[i] != <PyObject*>out and share_elements(out, <cnp.ndarray>inputs[i]):
            return False
    return code_of(out) == loop.dtypes[0] and cnp.PyArray_SAMESHAPE(out, model) and (
        is_clean(out) if c_order else is_fortran(out)
    )


cdef cnp.ndarray call_directly(
    Elementwise operation, Loop loop, PyObject** inputs, const int* codes, object out
):
    """The result of a short call on single values, and arrays of one shape and order; else None."""
    cdef char[(MAX_OPERANDS + 1) * MAP_BLOCK + 64] memory
    cdef char* buffers = <char*>round_up(<size_t>&memory[0], 64)  # the result's, the inputs' and a spare
    cdef char* spare = buffers + MAX_OPERANDS * MAP_BLOCK
    cdef char* blocks[MAX_OPERANDS - 1]
    cdef char* target
    cdef int[MAX_AXES] order
    cdef bint c_order
    cdef PyObject* model = common_layout(operation.arity, inputs, codes, &c_order)
    cdef Py_ssize_t size = 1, done = 0, count
    cdef int i
    if not model:
        return None
    for i in range(cnp.PyArray_NDIM(<cnp.ndarray>model)):
        size *= cnp.PyArray_DIM(<cnp.ndarray>model, i)
        order[i] = i
    if map_nanoseconds(size, loop.element_bytes, operation.cost) >= SHORT_CALL:
        return None
    if out is not None and not suits_a_direct_call(
        out, loop, operation.arity, inputs, codes, <cnp.ndarray>model, c_order
    ):
        return None
    cdef Py_ssize_t block = size if loop.plain else min(size, MAP_BLOCK // loop.widest)
    for i in range(operation.arity):
        blocks[i] = buffers + (i + 1) * MAP_BLOCK
        if inputs[i] != model and is_single(inputs[i], codes[i]):
            block = min(block, MAP_BLOCK // loop.widest)
            fill_block(operation, loop, i, <object>inputs[i], codes[i], blocks[i], block)
    cdef cnp.ndarray result = <cnp.ndarray>out if out is not None else new_array(
        cnp.PyArray_NDIM(<cnp.ndarray>model), <Py_ssize_t*>cnp.PyArray_DIMS(<cnp.ndarray>model),
        NULL if c_order else &order[0], loop.dtypes[0], operation.name,
    )
    while done < size:
        count = min(block, size - done)
        for i in range(operation.arity):
            if inputs[i] != model and is_single(inputs[i], codes[i]):
                continue
            blocks[i] = cnp.PyArray_BYTES(<cnp.ndarray>inputs[i]) + done * ITEM_SIZES[codes[i]]
            if not loop.plain:
                chain = conversion(codes[i], loop.dtypes[i + 1], loop.computed[i + 1])
                blocks[i] = run_steps(chain, count, blocks[i], buffers + (i + 1) * MAP_BLOCK, spare)
        if loop.guard and loop.guard(count, NULL, blocks + operation.arity - 1):
            return None
        target = cnp.PyArray_BYTES(result) + done * ITEM_SIZES[loop.dtypes[0]]
        if loop.computed[0] == loop.dtypes[0]:
            loop.kernel(count, target, blocks)
        else:
            loop.kernel(count, buffers, blocks)
            chain = conversion(loop.computed[0], loop.dtypes[0], loop.dtypes[0])
            run_steps(chain, count, buffers, target, spare)
        done += count
    return result


cdef bint passes_guard(Loop loop, cnp.ndarray array, const Conversion* chain) except -1:
    cdef MapJob job
    cdef PyObject* arrays[2]
    arrays[0] = arrays[1] = <PyObject*>array
    start_job(&job, 2, NULL)
    job.operands[0] = job.operands[1] = operand_of(array, chain)
    job.guard = loop.guard
    job.guard_only = True
    return run_over(&job, array, arrays)


cdef cnp.ndarray run_loop(Elementwise operation, Loop loop, list inputs, object out, const Blend* blend):
    cdef MapJob job
    cdef Shape shape
    cdef PyObject* arrays[MAX_OPERANDS]
    cdef cnp.ndarray array, result
    cdef int i
    shape.ndim = 0
    for i in range(operation.arity):
        array = <cnp.ndarray>inputs[i]
        arrays[i + 1] = <PyObject*>array
        if not broadcast_with(&shape, array, cnp.PyArray_NDIM(array)):
            shapes = [f"{name} {x.shape}" for name, x in zip(operation.arguments, inputs)]
            raise errors.ValidationError(
                f"{operation.name}: the shapes of {' and '.join(shapes)} do not broadcast together"
            )

    if out is None:
        result = new_like(&shape, arrays + 1, operation.arity, loop.dtypes[0], operation.name)
    else:
        result = writable(out, &shape, loop.dtypes[0], operation.name, True)
        for i in range(operation.arity):
            inputs[i] = array = apart_from(result, <cnp.ndarray>inputs[i], operation.name)
            arrays[i + 1] = <PyObject*>array

    arrays[0] = <PyObject*>result
    start_job(&job, operation.arity + 1, loop.kernel)
    job.operands[0] = operand_of(result, conversion(loop.computed[0], loop.dtypes[0], storage_of(result)))
    for i in range(1, job.count):
        array = <cnp.ndarray>arrays[i]
        job.operands[i] = operand_of(array, conversion(storage_of(array), loop.dtypes[i], loop.computed[i]))
    if blend and blend.reads_output:
        arrays[job.count] = arrays[0]
        i = loop.computed[0]
        job.operands[job.count] = operand_of(result, conversion(storage_of(result), i, i))
        job.count += 1
    job.blend = blend
    job.guard = loop.guard
    job.cost = operation.cost

    # The caller's array must not be half written, and a small guarded input is quicker tested once.
    cdef bint passed = True
    if loop.guard and cnp.PyArray_SIZE(result):
        if out is not None or cnp.PyArray_SIZE(array) < cnp.PyArray_SIZE(result):
            passed = passes_guard(loop, array, job.operands[operation.arity].conversion)
            job.guard = NULL
    if not (passed and run_over(&job, result, arrays)):
        guard = operation.row.formula(ALL[loop.dtypes[operation.arity]]).guard
        raise getattr(errors, guard.error)(
            f"{operation.name}: {guard.message} in {operation.arguments[operation.arity - 1]}"
        )
    return result


cpdef object apply(Elementwise operation, object a, object b, object c, object out, object dtype):
    """Run an operation as its public function does. Inputs past its arity are None."""
    cdef int[MAX_OPERANDS - 1] codes
    cdef PyObject* values[MAX_OPERANDS - 1]
    cdef cnp.ndarray result
    cdef int i
    if is_recorded(a) or is_recorded(b) or is_recorded(c) or is_recorded(out):
        recorder = a if is_recorded(a) else b if is_recorded(b) else c if is_recorded(c) else out
        return (<Recorded>recorder).elementwise(operation, a, b, c, out, dtype)
    a = take_input(operation, 0, a, codes)
    if operation.arity > 1:
        b = take_input(operation, 1, b, codes)
    if operation.arity > 2:
        c = take_input(operation, 2, c, codes)
    values[0] = <PyObject*>a
    values[1] = <PyObject*>b
    values[2] = <PyObject*>c
    cdef Loop loop = operation.find_loop(codes, dtype)
    for i in range(operation.arity):
        if codes[i] == PYTHON_INT and is_integer(loop.dtypes[i + 1]):
            if not holds(loop.dtypes[i + 1], <object>values[i]) and operation.row.promotion == "compare":
                return compare_beyond_range(operation, a, b, i, out)
    result = call_directly(operation, loop, values, codes, out)
    if result is not None:
        return scalar_if_0d(result) if out is None else out

    cdef list inputs = [a, b, c]
    for i in range(operation.arity):
        if codes[i] >= DTYPES:
            inputs[i] = number_array(operation.name, operation.arguments[i], inputs[i], loop.dtypes[i + 1])
    result = run_loop(operation, loop, inputs, out, NULL)
    return scalar_if_0d(result) if out is None else given_output(out)


cdef object compare_beyond_range(Elementwise operation, object a, object b, int beyond, object out):
    """An integer that the other input's dtype cannot hold compares as an infinity would."""
    if type(a) is int and type(b) is int:
        return apply(operation, (a > b) - (a < b), 0, None, out, None)
    inputs = [a, b]
    inputs[beyond] = np.float32(INFINITY if inputs[beyond] > 0 else -INFINITY)
    return apply(operation, inputs[0], inputs[1], None, out, None)
