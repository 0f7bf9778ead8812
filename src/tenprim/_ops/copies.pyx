"""Copies and casts of whole arrays, on the map engine."""

cimport numpy as cnp
from libc.string cimport memcpy

from tenprim._kernels.abi.maps cimport Copy
from tenprim._ops.map.engine cimport run_map, start_job
from tenprim._ops.shapes cimport broadcast_stride, memory_order, shape_of
from tenprim._ops.staging cimport Conversion, conversion, copy_matrix, operand_of
from tenprim._ops.tiling cimport MAX_AXES
from tenprim._runtime.arrays cimport coincide, dtype_code, is_clean, is_fortran, share_elements
from tenprim._runtime.dtypes cimport code_of
from tenprim._runtime.memory cimport new_array
from tenprim._runtime.tuning cimport SHORT_BYTES, SMALL_MATRIX

cnp.import_array()


cdef cnp.ndarray apart_from(cnp.ndarray out, cnp.ndarray source, str operation):
    """`source`, or a copy of it if it overlaps `out` other than element for element."""
    if coincide(out, source) or not share_elements(out, source):
        return source
    return copy_as(source, code_of(source), True, operation)


cdef void set_space(MapJob* job, const Shape* shape, PyObject** arrays) noexcept:
    cdef Py_ssize_t[MAX_OPERANDS] strides
    cdef int axis, i, missing
    for i in range(MAX_OPERANDS):
        strides[i] = 0
    job.space.ndim = 0
    for axis in range(shape.ndim - 1, -1, -1):
        for i in range(job.count):
            missing = shape.ndim - cnp.PyArray_NDIM(<cnp.ndarray>arrays[i])
            strides[i] = broadcast_stride(<cnp.ndarray>arrays[i], axis - missing)
        add_axis(&job.space, shape.extent[axis], strides)


cdef cnp.ndarray new_like(const Shape* shape, PyObject** inputs, int count, int code, str operation):
    """An array whose axes lie in memory as those of the inputs do."""
    cdef Py_ssize_t[MAX_OPERANDS][MAX_AXES] strides
    cdef int[MAX_AXES] order
    cdef int i, axis, missing
    for i in range(count):
        missing = shape.ndim - cnp.PyArray_NDIM(<cnp.ndarray>inputs[i])
        for axis in range(shape.ndim):
            strides[i][axis] = broadcast_stride(<cnp.ndarray>inputs[i], axis - missing)
    memory_order(shape.ndim, count, &strides[0][0], order)
    return new_array(shape.ndim, shape.extent, order, code, operation)


cdef bint run_over(MapJob* job, cnp.ndarray model, PyObject** arrays) except -1:
    """Run a job over the shape of `model`. Returns False if its guard refused a value."""
    cdef Shape shape
    if cnp.PyArray_SIZE(model) == 0:
        return True
    shape_of(model, &shape)
    set_space(job, &shape, arrays)
    return run_map(job)


cdef int start_copy(MapJob* job, cnp.ndarray target, cnp.ndarray source, int via) except -1:
    """A job with no axes yet, which casts through `via` unless that is -1. The arrays must not meet."""
    cdef int stored = storage_of(target), code = code_of(target)
    start_job(job, 2, NULL)
    job.space.ndim = 0
    job.operands[0] = operand_of(target, conversion(code, code, code))
    job.operands[1] = operand_of(source, job.operands[0].conversion)
    if storage_of(source) != stored or via >= 0:
        job.loading = conversion(storage_of(source), code if via < 0 else via, stored)[0]
        job.operands[1].conversion = &job.loading
        if job.loading.steps:  # the last one writes straight to the target
            job.loading.steps -= 1
            job.kernel = job.loading.kernel[job.loading.steps]
    return 0


cpdef copy_into(cnp.ndarray target, cnp.ndarray source, int via=-1):
    """Cast `source`, through `via` if given, and broadcast it into a target that it does not meet."""
    cdef MapJob job
    cdef PyObject* arrays[2]
    arrays[0] = <PyObject*>target
    arrays[1] = <PyObject*>source
    start_copy(&job, target, source, via)
    run_over(&job, target, arrays)


cdef cnp.ndarray empty_like(cnp.ndarray model, int code, bint keep_order, str operation):
    """A dense array of the model's shape, in C order or in the model's own."""
    cdef Shape shape
    cdef PyObject* models = <PyObject*>model
    shape_of(model, &shape)
    if not keep_order:
        return new_array(shape.ndim, shape.extent, NULL, code, operation)
    return new_like(&shape, &models, 1, code, operation)


def is_usable(cnp.ndarray x not None, dtype) -> bool:
    return is_readable(x, dtype_code(dtype, ""))


def usable(cnp.ndarray x not None, dtype, str operation) -> Tensor:
    return readable(x, dtype_code(dtype, operation), operation)


cdef inline void copy_small_matrix(cnp.ndarray target, cnp.ndarray source) noexcept:
    """Into C order, with no cast."""
    cdef int last = cnp.PyArray_NDIM(source) - 1, size = cnp.PyArray_ITEMSIZE(source)
    cdef Py_ssize_t columns = cnp.PyArray_DIM(source, last)
    cdef Copy job = Copy(
        cnp.PyArray_BYTES(target), columns * size, size, cnp.PyArray_BYTES(source),
        cnp.PyArray_STRIDE(source, 0), cnp.PyArray_STRIDE(source, last),
        cnp.PyArray_DIM(source, 0) if last else 1, columns,
    )
    copy_matrix(&job, size)


cpdef cnp.ndarray copy_as(cnp.ndarray source, int code, bint keep_order, str operation):
    """Short copies go straight to a kernel, as setting up a job takes longer than the shortest do."""
    cdef cnp.ndarray result = empty_like(source, code, keep_order, operation)
    cdef const Conversion* chain = conversion(code_of(source), code, code)
    cdef char* data = cnp.PyArray_BYTES(source)
    cdef Py_ssize_t moved = cnp.PyArray_NBYTES(source) + cnp.PyArray_NBYTES(result)
    cdef bint alike = is_clean(source) and is_clean(result) or is_fortran(source) and is_fortran(result)
    if not alike and storage_of(source) == code and is_clean(result) and (
        0 < cnp.PyArray_NDIM(source) <= 2 and 0 < cnp.PyArray_SIZE(source) <= SMALL_MATRIX
    ):
        copy_small_matrix(result, source)
    elif not alike or chain.steps > 1 or moved >= SHORT_BYTES:
        copy_into(result, source)
    elif chain.steps:
        chain.kernel[0](cnp.PyArray_SIZE(source), cnp.PyArray_BYTES(result), &data)
    else:
        memcpy(cnp.PyArray_BYTES(result), data, cnp.PyArray_NBYTES(source))
    return result
