"""det, slogdet, inv, solve and solve_triangular."""

cimport numpy as cnp

from tenprim._kernels.abi.systems cimport (
    DETERMINANT, DETERMINANT_PARTS, INVERSE, PIVOT_TOO_LARGE, SOLUTION, SystemsKernel, Wanted,
)
from tenprim._ops.copies cimport copy_into, empty_like
from tenprim._ops.factor.batches cimport gives_nan, inexact, refuse_matrix, square_matrices
from tenprim._ops.factor.engine cimport OUT, A, B, FactorJob, Lapack, run_factor
from tenprim._ops.results cimport delivered, fact
from tenprim._ops.shapes cimport Shape, broadcast_stride, broadcast_with, shape_of
from tenprim._ops.staging cimport conversion, operand_of, vector_bytes
from tenprim._ops.tiling cimport MAX_OPERANDS, add_axis, volume
from tenprim._runtime.arrays cimport dtype_code, take_array
from tenprim._runtime.dtypes cimport (
    DTYPES, FLOAT16, ITEM_SIZES, code_of, computed_in, has_single_parts, parts_of, storage_of,
)
from tenprim._runtime.memory cimport new_array
from tenprim._runtime.tuning cimport FEW_SIDES, LANE_ENTRIES, LITTLE_WORK, THREADED_LAPACK, TRIANGLE_BLOCK

import math
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from tenprim._kernels.dtypes import ALL, INEXACT, real_part
from tenprim._ops import kernels
from tenprim._ops.factor import blocked, rescue
from tenprim._ops.map import forms, functions
from tenprim._ops.rows import row
from tenprim._runtime.arguments import flag
from tenprim._runtime.loading import load
from tenprim.errors import ValidationError
from tenprim.traits.operators import TypedFact
from tenprim.traits.tensor import ArrayLike, Tensor

cnp.import_array()

__all__ = ["SlogdetResult", "det", "inv", "slogdet", "solve", "solve_triangular"]

OnSingular = Literal["raise", "nan", "exact"]


class SlogdetResult(NamedTuple):
    sign: Tensor
    logabsdet: Tensor


SlogdetResult.__module__ = "tenprim.linalg"

cdef tuple POLICIES = ("raise", "nan", "exact")
cdef SystemsKernel[DTYPES] lane_kernels
for _dtype in INEXACT:
    lane_kernels[ALL.index(_dtype)] = <SystemsKernel><size_t>kernels.address("factor", f"solve_{_dtype}")


cdef bint suits_lanes(const FactorJob* job) noexcept:
    """Lanes pay once there are matrices enough to fill a fair part of a vector."""
    cdef Py_ssize_t n = volume(&job.rows), sides = volume(&job.sides)
    cdef Py_ssize_t parts = parts_of(job.code)
    if <double>n * (n + sides) * parts > LANE_ENTRIES:
        return False
    if n * n * (n + sides) * parts * parts <= LITTLE_WORK and sides <= FEW_SIDES:
        return True
    return 2 * volume(&job.batch) * ITEM_SIZES[job.code] >= vector_bytes * parts


cdef Py_ssize_t run(FactorJob* job) except -2:
    job.kernel = lane_kernels[job.code]
    job.lapack = NULL
    if not suits_lanes(job):
        job.lapack = <const Lapack*><size_t>load("tenprim._ops.factor.lapack").ADDRESSES[ALL[job.code]]
    return run_factor(job)


cdef Py_ssize_t fill(
    Wanted wanted, cnp.ndarray result, cnp.ndarray a, cnp.ndarray b, int core, bint checks_range, bint exact,
    char triangle=0,
) except -2:
    """The result's last `core` axes are its own, and the rest the batch. b is a unless it is solved for."""
    cdef FactorJob job
    cdef Py_ssize_t[MAX_OPERANDS] strides = [0, 0, 0, 0]
    cdef int batch_ndim = cnp.PyArray_NDIM(result) - core, a_ndim = cnp.PyArray_NDIM(a), axis, own
    cdef int b_missing = cnp.PyArray_NDIM(result) - cnp.PyArray_NDIM(b)
    cdef Py_ssize_t n = cnp.PyArray_DIM(a, a_ndim - 1)
    job.batch.ndim = job.rows.ndim = job.columns.ndim = job.sides.ndim = 0
    strides[A] = cnp.PyArray_STRIDE(a, a_ndim - 1)
    add_axis(&job.columns, n, strides)
    if wanted > INVERSE:
        strides[A] = cnp.PyArray_STRIDE(a, a_ndim - 2)
        add_axis(&job.rows, n, strides)
    for axis in range(cnp.PyArray_NDIM(result) - 1, -1, -1):
        own = axis - batch_ndim + a_ndim - 2
        strides[OUT] = cnp.PyArray_STRIDE(result, axis)
        strides[A] = broadcast_stride(a, own) if axis <= batch_ndim else 0
        strides[B] = broadcast_stride(b, axis - b_missing) if wanted == SOLUTION else 0
        if axis == batch_ndim and wanted <= INVERSE:
            add_axis(&job.rows, n, strides)
        elif axis < batch_ndim and own >= 0 and cnp.PyArray_DIM(a, own) > 1:
            add_axis(&job.batch, cnp.PyArray_DIM(result, axis), strides)
        else:  # where a is repeated, one factorisation serves all
            add_axis(&job.sides, cnp.PyArray_DIM(result, axis), strides)

    cdef int code = code_of(result)
    job.wanted = wanted
    job.exact = exact
    job.triangle = triangle
    job.code = computed_in(code)
    job.extreme = 2.0 ** 40 if has_single_parts(job.code) else 2.0 ** 200
    if wanted <= INVERSE:  # dividing by a pivot that overflowed would give a wrong, finite answer
        job.extreme = 2.0 ** 126 if has_single_parts(job.code) else 2.0 ** 1022
    if not checks_range:
        job.extreme = math.inf
    job.operands[OUT] = operand_of(result, conversion(job.code, code, code))
    job.operands[A] = operand_of(a, conversion(storage_of(a), job.code, job.code))
    job.operands[B] = operand_of(b, conversion(storage_of(b), job.code, job.code))
    return run(&job)


cdef cnp.ndarray determinants(cnp.ndarray a, Wanted wanted, str operation, bint checks_range=True):
    """The last axis holds a determinant, or its two parts."""
    cdef Shape shape
    shape.ndim = 0
    broadcast_with(&shape, a, cnp.PyArray_NDIM(a) - 1)
    shape.extent[shape.ndim - 1] = 1 if wanted == DETERMINANT else 2
    cdef int code = computed_in(inexact(code_of(a)))
    cdef cnp.ndarray result = new_array(shape.ndim, shape.extent, NULL, code, operation)
    if cnp.PyArray_SIZE(a) == 0:
        copy_into(result, np.array([1, 0][: shape.extent[shape.ndim - 1]]))
    elif fill(wanted, result, a, a, 1, checks_range, True) >= 0:
        rescue.repair(a, result, wanted == DETERMINANT, unchecked_parts)
    return result


def unchecked_parts(a):
    return determinants(a, DETERMINANT_PARTS, "det", False)


def of_matrices(name, infer, tensors, *samples, raises=False, same_as_numpy=True, way="matrices"):
    """The row of a function of whole matrices."""
    return row(
        "linalg", tensors=tensors, infer=infer, samples=samples, chunks=(way,),
        stands_for=f"numpy.linalg.{name}" if same_as_numpy else "", raises=raises,
    )


def _infer_det(name, a):
    matrices = square_matrices(a, name)
    return TypedFact(ALL[inexact(code_of(matrices))], (<object>matrices).shape[: matrices.ndim - 2])


@of_matrices("det", _infer_det, "a", "a")
def det(a: ArrayLike, *, out: Tensor | None = None) -> Tensor:
    """The determinant of each matrix. It overflows or underflows only if the answer does.

    Parameters
    ----------
    a : array_like
        Real or complex matrices, of shape (..., n, n). Bools and integers count as float64.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.

    Returns
    -------
    ndarray
        With the batch's shape. A pivot of exactly 0 gives 0.

    Raises
    ------
    NotSquareError
        If `a` is not a square matrix or a batch of them.
    ValidationError
        If `out` does not fit the result.
    """
    cdef cnp.ndarray matrices = square_matrices(a, "det")
    cdef cnp.ndarray result = determinants(matrices, DETERMINANT, "det").squeeze(-1)
    if code_of(matrices) == FLOAT16:
        result = forms.astype(result, np.float16)
    return delivered(result, out, "det")


def _infer_slogdet(a):
    sign = _infer_det("slogdet", a)
    return SlogdetResult(sign, TypedFact(real_part(sign.dtype.name), sign.shape))


@of_matrices("slogdet", _infer_slogdet, "a", "a")
def slogdet(a: ArrayLike) -> SlogdetResult:
    """The sign of each determinant, and the logarithm of its size.

    Parameters
    ----------
    a : array_like
        Real or complex matrices, of shape (..., n, n). Bools and integers count as float64.

    Returns
    -------
    sign : ndarray
        1 or -1, or for complex `a` a number of modulus 1. A pivot of exactly 0 gives 0.
    logabsdet : ndarray
        The natural logarithm, which is -inf where `sign` is 0.

    Raises
    ------
    NotSquareError
        If `a` is not a square matrix or a batch of them.
    """
    a = square_matrices(a, "slogdet")
    parts = determinants(a, DETERMINANT_PARTS, "slogdet")
    doublings = functions.add(functions.log2(functions.abs(parts[..., 0])), parts[..., 1].real)
    results = functions.sign(parts[..., 0]), functions.multiply(doublings, math.log(2))
    if a.dtype.char == "e":
        results = [forms.astype(result, np.float16) for result in results]
    return SlogdetResult(*results)


cdef int check_solution(cnp.ndarray a, cnp.ndarray b, on_singular, Shape* shape, str operation) except -1:
    """Finds the shape, and returns the dtype. b is None for an inverse."""
    cdef int a_ndim = cnp.PyArray_NDIM(a), code = inexact(code_of(a))
    gives_nan(on_singular, POLICIES[:2] if operation == "solve_triangular" else POLICIES, operation)
    if b is None:
        shape_of(a, shape)
        return code
    cdef int b_ndim = cnp.PyArray_NDIM(b), core = min(b_ndim, 2), other = inexact(code_of(b)), axis
    shape.ndim = 0
    if not (
        core
        and cnp.PyArray_DIM(b, b_ndim - core) == cnp.PyArray_DIM(a, a_ndim - 1)
        and broadcast_with(shape, a, a_ndim - 2)
        and broadcast_with(shape, b, b_ndim - core)
    ):
        raise ValidationError(
            f"{operation}: a has shape {(<object>a).shape} and b has shape {(<object>b).shape}; "
            "expected (..., n, n) with (n,) or (..., n, k), and batches that broadcast"
        )
    for axis in range(b_ndim - core, b_ndim):
        shape.extent[shape.ndim] = cnp.PyArray_DIM(b, axis)
        shape.ndim += 1
    return code if other == code else dtype_code(np.result_type(ALL[code], ALL[other]), operation)


def _infer_solution(name, a, on_singular, b=None):
    cdef Shape shape
    a, b = square_matrices(a, name), None if name == "inv" else take_array(b, name, "b")
    cdef int code = check_solution(a, b, on_singular, &shape, name)
    return fact(&shape, code)


cdef object solution(cnp.ndarray a, cnp.ndarray b, object on_singular, object out, str operation):
    cdef Shape shape
    cdef int code = check_solution(a, b, on_singular, &shape, operation)
    cdef Wanted wanted = INVERSE if b is None else SOLUTION
    b = a if b is None else b
    cdef int core = min(cnp.PyArray_NDIM(b), 2)
    cdef bint exact = on_singular == "exact"
    cdef cnp.ndarray result = new_array(shape.ndim, shape.extent, NULL, code, operation)
    cdef Py_ssize_t singular = -1
    if cnp.PyArray_SIZE(result):
        singular = fill(wanted, result, a, b, core, True, exact)
    elif cnp.PyArray_SIZE(a) and all((<object>result).shape[: shape.ndim - 1]):
        # With no right-hand sides, a singular matrix is still an error.
        solve(a, np.zeros(cnp.PyArray_DIM(a, a.ndim - 1), ALL[code]), on_singular=on_singular)
    if singular == PIVOT_TOO_LARGE:
        scales = rescue.row_scales(a, ALL[computed_in(code)])
        a = functions.multiply(a, scales)
        if wanted == SOLUTION:
            b = functions.multiply(b if core == 2 else b[:, None], scales)
            singular = fill(wanted, result if core == 2 else result[..., None], a, b, 2, False, exact)
        else:
            singular = fill(wanted, result, a, a, 2, False, exact)
            functions.multiply(result, scales.mT, out=result)
    if singular >= 0 and on_singular != "nan":
        refuse_matrix(a, singular, None, "is singular", operation)
    return delivered(result, out, operation)


@of_matrices("inv", _infer_solution, "a", "a", raises=True)
def inv(a: ArrayLike, *, on_singular: OnSingular = "raise", out: Tensor | None = None) -> Tensor:
    """The inverse of each matrix, by LU with partial pivoting in the precision of `a`.

    Parameters
    ----------
    a : array_like
        Real or complex matrices, of shape (..., n, n). Bools and integers count as float64.
    on_singular : {"raise", "nan", "exact"}, default "raise"
        A matrix is singular if a pivot is no larger than the rounding error of the terms
        that cancelled to make it. "nan" gives NaN for that matrix alone. "exact" raises
        only at a pivot of exactly 0, as NumPy does.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.

    Returns
    -------
    ndarray
        With the shape of `a`.

    Raises
    ------
    LinAlgError
        If a matrix is singular. The message gives its place in the batch.
    NotSquareError
        If `a` is not a square matrix or a batch of them.
    ValidationError
        If `on_singular` is unknown, or `out` does not fit.
    """
    return solution(square_matrices(a, "inv"), None, on_singular, out, "inv")


@of_matrices("solve", _infer_solution, "a b", "a, y", raises=True, way="systems")
def solve(
    a: ArrayLike, b: ArrayLike, *, on_singular: OnSingular = "raise", out: Tensor | None = None,
) -> Tensor:
    """The `x` for which `a @ x` is `b`, by LU with partial pivoting in the inputs' precision.

    Parameters
    ----------
    a : array_like
        Real or complex matrices, of shape (..., n, n). Bools and integers count as float64.
    b : array_like
        A vector of shape (n,), or matrices of shape (..., n, k) whose batch broadcasts with
        that of `a`.
    on_singular : {"raise", "nan", "exact"}, default "raise"
        A matrix is singular if a pivot is no larger than the rounding error of the terms
        that cancelled to make it. "nan" gives NaN for that matrix alone. "exact" raises
        only at a pivot of exactly 0, as NumPy does.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.

    Returns
    -------
    ndarray
        Of shape (..., n) for a vector, and otherwise (..., n, k).

    Raises
    ------
    LinAlgError
        If a matrix is singular. The message gives its place in the batch.
    NotSquareError
        If `a` is not a square matrix or a batch of them.
    ValidationError
        If `b` or `out` does not fit, or `on_singular` is unknown.
    """
    return solution(square_matrices(a, "solve"), take_array(b, "solve", "b"), on_singular, out, "solve")


def _substitute_block(bint lower, cnp.ndarray a, cnp.ndarray x):
    cdef char triangle = b"L" if lower else b"U"
    fill(SOLUTION, x, a, x, 2, False, True, triangle)


cdef Py_ssize_t substitute(cnp.ndarray result, cnp.ndarray a, cnp.ndarray b, bint lower) except -2:
    """Returns the first triangle that is singular or not finite, or -1."""
    cdef char triangle = b"L" if lower else b"U"
    cdef int core = min(cnp.PyArray_NDIM(b), 2), code = code_of(result)
    cdef Py_ssize_t sides = cnp.PyArray_DIM(b, b.ndim - 1) if core == 2 else 1
    cdef Py_ssize_t block = TRIANGLE_BLOCK * (2 if sides > FEW_SIDES else 1)
    if cnp.PyArray_DIM(a, a.ndim - 1) < min(5 * block // 2, <Py_ssize_t>THREADED_LAPACK):
        return fill(SOLUTION, result, a, b, core, False, True, triangle)
    cdef int wide = computed_in(code)
    x = result if wide == code else empty_like(result, wide, False, "solve_triangular")
    copy_into(x, b)
    columns = x if core == 2 else x[..., None]
    blocked.substitute(a, columns, lower, block, partial(_substitute_block, lower))
    cdef Py_ssize_t odd = blocked.first_odd(a, columns, lower)
    if x is not result:
        copy_into(result, x)
    return odd


def _infer_substitution(name, a, b, lower, on_singular):
    flag(lower, name, "lower")
    return _infer_solution(name, a, on_singular, b)


@of_matrices(
    "solve_triangular", _infer_substitution, "a b", "a, y", "a, y[0], lower=True", raises=True,
    same_as_numpy=False, way="systems",
)
def solve_triangular(
    a: ArrayLike, b: ArrayLike, *, lower: bool = False, on_singular: Literal["raise", "nan"] = "raise",
    out: Tensor | None = None,
) -> Tensor:
    """The `x` for which one triangle of `a`, times `x`, is `b`.

    Parameters
    ----------
    a : array_like
        Real or complex matrices, of shape (..., n, n). Bools and integers count as float64.
    b : array_like
        A vector of shape (n,), or matrices of shape (..., n, k) whose batch broadcasts with
        that of `a`.
    lower : bool, default False
        Which triangle is read. To solve with a transpose, pass `a.mT` and the other triangle.
    on_singular : {"raise", "nan"}, default "raise"
        What to do about a triangle that is not finite, or has a 0 on its diagonal. "nan" gives NaN
        for that matrix alone.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.

    Returns
    -------
    ndarray
        Of shape (..., n) for a vector, and otherwise (..., n, k).

    Raises
    ------
    LinAlgError
        If a triangle is singular or not finite. The message gives its place in the batch.
    NotSquareError
        If `a` is not a square matrix or a batch of them.
    ValidationError
        If `b` or `out` does not fit, or `on_singular` is unknown.

    Examples
    --------
    >>> tp.linalg.solve_triangular([[2, 0], [1, 4]], [2, 9], lower=True).tolist()
    [1.0, 2.0]
    """
    cdef str name = "solve_triangular"
    cdef cnp.ndarray triangles = square_matrices(a, name), sides = take_array(b, name, "b")
    cdef Shape shape
    cdef int code = check_solution(triangles, sides, on_singular, &shape, name)
    cdef cnp.ndarray result = new_array(shape.ndim, shape.extent, NULL, code, name)
    lower = lower if type(lower) is bool else flag(lower, name, "lower")
    cdef Py_ssize_t odd = substitute(result, triangles, sides, lower) if cnp.PyArray_SIZE(result) else -1
    if odd >= 0 and on_singular != "nan":
        refuse_matrix(triangles, odd, np.tril if lower else np.triu, "is singular", name)
    return delivered(result, out, name)
