"""matmul and linear."""

cimport numpy as cnp

from tenprim._kernels.abi.products cimport Matrices, Product
from tenprim._ops.contract.dispatch cimport (
    Semiring, add_free_axis, add_summed_axis, contract, semiring_of, start_job,
)
from tenprim._ops.contract.plan cimport ADDEND, A, B, C, ContractJob, panel_bytes
from tenprim._ops.fused.epilogue cimport Epilogue
from tenprim._ops.map.dispatch cimport Elementwise, apply
from tenprim._ops.results cimport delivered, fact, meets_any, writable
from tenprim._ops.shapes cimport Shape, as_tuple, broadcast_stride, broadcast_with, broadcasts_to
from tenprim._ops.tiling cimport MAX_OPERANDS
from tenprim._runtime.arrays cimport dtype_code, is_clean, take_array
from tenprim._runtime.dtypes cimport ITEM_SIZES, code_of
from tenprim._runtime.memory cimport new_array
from tenprim._runtime.tuning cimport UNPLANNED_B, UNPLANNED_MATRICES

import numpy as np

from tenprim._kernels.dtypes import ALL
from tenprim._ops.rows import row
from tenprim.errors import ArgumentTypeError, ValidationError
from tenprim.traits.algebra import Algebra
from tenprim.traits.tensor import ArrayLike, DTypeLike, Tensor

cnp.import_array()

__all__ = ["linear", "matmul"]

cdef Elementwise NUMBER_AS_BIAS = Elementwise("add", "linear", ("x @ w", "b"))
cdef tuple MATMUL = ("matmul", "x1", "x2"), LINEAR = ("linear", "x", "w")


cdef cnp.ndarray small_product(
    Semiring semiring, cnp.ndarray a, cnp.ndarray b, cnp.ndarray addend, str operation
):
    """The product of two small clean matrices, straight from the micro-kernel; else None."""
    cdef int code = code_of(a)
    cdef Py_ssize_t size = ITEM_SIZES[code]
    if not (
        cnp.PyArray_NDIM(a) == cnp.PyArray_NDIM(b) == 2
        and code == code_of(b) == semiring.computed[code]
        and is_clean(a) and is_clean(b)
    ):
        return None
    cdef Py_ssize_t[2] shape = [cnp.PyArray_DIM(a, 0), cnp.PyArray_DIM(b, 1)]
    cdef Py_ssize_t depth = cnp.PyArray_DIM(a, 1), row_bytes = shape[1] * size
    if depth != cnp.PyArray_DIM(b, 0) or depth > 256 or not 0 < depth * row_bytes <= UNPLANNED_B:
        return None
    if not 0 < <double>shape[0] * depth * max(row_bytes, 64) <= UNPLANNED_MATRICES:
        return None
    cdef Product product
    product.addend = product.mask = Matrices(NULL, 0, size, 0)
    if addend is not None:
        if not (
            cnp.PyArray_NDIM(addend) == 1 and cnp.PyArray_DIM(addend, 0) == shape[1]
            and code_of(addend) == code and is_clean(addend)
        ):
            return None
        product.addend.data = cnp.PyArray_BYTES(addend)
    cdef cnp.ndarray c = new_array(2, shape, NULL, code, operation)
    product.batch = 1
    product.rows = shape[0]
    product.columns = shape[1]
    product.depth = depth
    product.a = Matrices(cnp.PyArray_BYTES(a), depth * size, size, 0)
    product.b = Matrices(cnp.PyArray_BYTES(b), row_bytes, size, 0)
    product.c = Matrices(cnp.PyArray_BYTES(c), row_bytes, size, 0)
    product.b_panel = panel_bytes
    semiring.tiles[code](&product)
    return c


cdef int product_shape(tuple names, cnp.ndarray a, cnp.ndarray b, Shape* shape) except -1:
    cdef int a_ndim = cnp.PyArray_NDIM(a), b_ndim = cnp.PyArray_NDIM(b)
    shape.ndim = 0
    if a_ndim == 0 or b_ndim == 0:
        problem = "each needs at least one axis"
    elif cnp.PyArray_DIM(a, a_ndim - 1) != cnp.PyArray_DIM(b, max(b_ndim - 2, 0)):
        problem = (
            f"the summed axes have {cnp.PyArray_DIM(a, a_ndim - 1)} "
            f"and {cnp.PyArray_DIM(b, max(b_ndim - 2, 0))} elements"
        )
    elif not (broadcast_with(shape, a, a_ndim - 2) and broadcast_with(shape, b, b_ndim - 2)):
        problem = "their batch axes do not broadcast together"
    else:
        if a_ndim > 1:
            shape.extent[shape.ndim] = cnp.PyArray_DIM(a, a_ndim - 2)
            shape.ndim += 1
        if b_ndim > 1:
            shape.extent[shape.ndim] = cnp.PyArray_DIM(b, b_ndim - 1)
            shape.ndim += 1
        return 0
    raise ValidationError(
        f"{names[0]}: {names[1]} has shape {(<object>a).shape} and {names[2]} has shape "
        f"{(<object>b).shape}, but {problem}"
    )


cdef int result_code(str operation, cnp.ndarray a, cnp.ndarray b, cnp.ndarray addend, dtype) except -1:
    cdef int code = code_of(a)
    if dtype is None and code == code_of(b) and (addend is None or code == code_of(addend)):
        return code
    inputs = (a, b) if addend is None else (a, b, addend)
    if dtype is None:
        return dtype_code(np.result_type(*inputs), operation)
    code = dtype_code(dtype, operation)
    for array in inputs:
        if not np.can_cast(array.dtype, dtype, "same_kind"):
            raise ArgumentTypeError(f"{operation}: cannot give dtype {ALL[code]} from {array.dtype}")
    return code


cdef int fill(
    Semiring semiring, int code, cnp.ndarray c, cnp.ndarray a, cnp.ndarray b, cnp.ndarray addend,
    Epilogue epilogue,
) except -1:
    cdef ContractJob job
    cdef Py_ssize_t[MAX_OPERANDS] strides
    cdef int ndim = cnp.PyArray_NDIM(c), a_ndim = cnp.PyArray_NDIM(a), b_ndim = cnp.PyArray_NDIM(b)
    cdef int batch_ndim = ndim - (a_ndim > 1) - (b_ndim > 1), axis
    start_job(&job, semiring, code, a, b)
    for axis in range(ndim - 1, -1, -1):
        strides[C] = cnp.PyArray_STRIDE(c, axis)
        strides[A] = strides[B] = strides[ADDEND] = 0
        if axis < batch_ndim:
            strides[A] = broadcast_stride(a, axis - batch_ndim + a_ndim - 2)
            strides[B] = broadcast_stride(b, axis - batch_ndim + b_ndim - 2)
        elif axis == batch_ndim and a_ndim > 1:
            strides[A] = cnp.PyArray_STRIDE(a, a_ndim - 2)
        else:
            strides[B] = cnp.PyArray_STRIDE(b, b_ndim - 1)
        if addend is not None:
            strides[ADDEND] = broadcast_stride(addend, axis - ndim + cnp.PyArray_NDIM(addend))
        add_free_axis(&job, cnp.PyArray_DIM(c, axis), strides)
    add_summed_axis(
        &job, cnp.PyArray_DIM(a, a_ndim - 1),
        cnp.PyArray_STRIDE(a, a_ndim - 1), cnp.PyArray_STRIDE(b, max(b_ndim - 2, 0)),
    )
    return contract(&job, semiring, code, c, a, b, addend, epilogue)


cdef int check_product(
    tuple names, Semiring semiring, cnp.ndarray a, cnp.ndarray b, cnp.ndarray addend, dtype, Shape* shape
) except -1:
    """Finds the shape, and returns the dtype."""
    cdef str operation = <str>names[0]
    product_shape(names, a, b, shape)
    if addend is not None and not broadcasts_to(addend, shape):
        raise ValidationError(
            f"{operation}: b has shape {(<object>addend).shape}, "
            f"which does not broadcast to the product's, {as_tuple(shape)}"
        )
    cdef int code = result_code(operation, a, b, addend, dtype)
    semiring.check(code, (a, b), operation)
    return code


cdef cnp.ndarray as_addend(object bias, cnp.ndarray a, cnp.ndarray b):
    if type(bias) in (int, float, complex):  # a Python number promotes as it does in a sum
        bias = apply(NUMBER_AS_BIAS, np.zeros((), np.result_type(a, b)), bias, None, None, None)
    return None if bias is None else take_array(bias, "linear", "b")


cdef object infer(tuple names, x1, x2, bias, dtype, algebra):
    cdef Shape shape
    a, b = take_array(x1, names[0], names[1]), take_array(x2, names[0], names[2])
    code = check_product(names, semiring_of(algebra, names[0]), a, b, as_addend(bias, a, b), dtype, &shape)
    return fact(&shape, code)


cdef object multiply(tuple names, x1, x2, bias, out, dtype, algebra, Epilogue epilogue):
    cdef str operation = <str>names[0]
    cdef cnp.ndarray a = take_array(x1, operation, <str>names[1])
    cdef cnp.ndarray b = take_array(x2, operation, <str>names[2])
    cdef cnp.ndarray addend = None if bias is None else as_addend(bias, a, b), result
    cdef Semiring semiring = semiring_of(algebra, operation)
    if out is None and dtype is None and algebra is None and epilogue is None:
        result = small_product(semiring, a, b, addend, operation)
        if result is not None:
            return result
    cdef Shape shape
    cdef int code = check_product(names, semiring, a, b, addend, dtype, &shape)
    result = None if out is None else writable(out, &shape, code, operation)
    if result is None or meets_any(result, (a, b, addend)):
        result = new_array(shape.ndim, shape.extent, NULL, code, operation)
    if epilogue is not None:
        epilogue.bind(result)
    fill(semiring, code, result, a, b, addend, epilogue)
    return delivered(result, out, operation)


def _flops(x, result):
    return 2 * result.size * np.shape(x)[np.ndim(x) - 1]


def _finished_matmul(x1, x2, out=None, *, dtype=None, algebra=None, epilogue):
    return multiply(MATMUL, x1, x2, None, None, dtype, algebra, epilogue)


def _finished_linear(x, w, b=None, *, out=None, epilogue):
    return multiply(LINEAR, x, w, b, None, None, None, epilogue)


@row(
    "products", tensors="x1 x2", samples=("x, y", "x, y[0]", "x[0], y"), chunks=("matrix product",),
    infer=lambda x1, x2, dtype, algebra: infer(MATMUL, x1, x2, None, dtype, algebra),
    stands_for="numpy.matmul", raises=lambda algebra: algebra is not None,
    flops=lambda x1, result: _flops(x1, result), with_epilogue=_finished_matmul,
)
def matmul(
    x1: ArrayLike, x2: ArrayLike, /, out: Tensor | None = None, *, dtype: DTypeLike | None = None,
    algebra: type[Algebra] | None = None,
) -> Tensor:
    """`x1 @ x2`. Integer results are exact, and wrap.

    Parameters
    ----------
    x1, x2 : array_like
        Matrices of shapes (..., m, k) and (..., k, n), whose batch axes broadcast. A 1-D
        `x1` is a row and a 1-D `x2` a column, and the result lacks that axis.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.
    dtype : dtype, optional
        The dtype to compute in and return.
    algebra : type, optional
        `MaxPlus`, `MinPlus` or `MaxMul` from `tp.traits`, in place of sums of products.
        They take real floats, and `MaxMul` no negative entry.

    Returns
    -------
    ndarray
        Of shape (..., m, n), in the inputs' promoted dtype.

    Raises
    ------
    ValidationError
        If an input is 0-d, the shapes do not match, or `MaxMul` meets a negative entry.
    ArgumentTypeError
        If the dtypes do not suit `dtype`, `algebra` or `out`.
    """
    return multiply(MATMUL, x1, x2, None, out, dtype, algebra, None)


@row(
    "products", tensors="x w b", samples=("x, y, z[0]",), chunks=("matrix product",),
    infer=lambda x, w, b: infer(LINEAR, x, w, b, None, None),
    flops=_flops, with_epilogue=_finished_linear,
)
def linear(x: ArrayLike, w: ArrayLike, b: ArrayLike | None = None, *, out: Tensor | None = None) -> Tensor:
    """`x @ w + b`, in one pass.

    Parameters
    ----------
    x : array_like
        Inputs, of shape (..., in).
    w : array_like
        Weights, of shape (in, out); batches and vectors are as in `matmul`. A transposed
        view needs no copy, and a `constant` is packed only once.
    b : array_like, optional
        A bias, which broadcasts to the product's shape.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.

    Returns
    -------
    ndarray
        Of shape (..., out), in the inputs' promoted dtype.

    Raises
    ------
    ValidationError
        If the shapes do not match, or `out` does not fit.

    Examples
    --------
    >>> tp.linear([[1, 2]], [[1, 0, 1], [0, 1, 1]], [10, 20, 30])
    array([[11, 22, 33]])
    """
    return multiply(LINEAR, x, w, b, out, None, None, None)
