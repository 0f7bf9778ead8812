"""pinv and lstsq."""

cimport numpy as cnp

from tenprim._ops.factor.batches cimport gives_nan, inexact, matrices, square_matrices
from tenprim._ops.results cimport delivered, fact
from tenprim._ops.shapes cimport Shape, as_tuple, broadcast_with, broadcasts_to, shape_of
from tenprim._runtime.arrays cimport dtype_code, take_array
from tenprim._runtime.dtypes cimport FLOAT16, code_of, computed_in, has_single_parts, is_complex

from typing import Literal, NamedTuple

import numpy as np

from tenprim._kernels.dtypes import ALL, real_part
from tenprim._ops.contract.matmul import matmul
from tenprim._ops.factor import rescue
from tenprim._ops.factor.decompositions import singular_parts, triangulated
from tenprim._ops.factor.functions import of_matrices, solve_triangular
from tenprim._ops.map import forms
from tenprim._ops.map import functions as each
from tenprim._ops.reduce import functions as fold
from tenprim._ops.reduce.lengths import vector_norm
from tenprim._ops.rows import row
from tenprim._runtime.arguments import flag
from tenprim.errors import ArgumentTypeError, NotSquareError, ValidationError
from tenprim.traits.operators import TypedFact
from tenprim.traits.tensor import ArrayLike, Tensor

cnp.import_array()

__all__ = ["LstsqResult", "lstsq", "pinv"]


class LstsqResult(NamedTuple):
    solution: Tensor
    residuals: Tensor
    rank: Tensor
    singular_values: Tensor


LstsqResult.__module__ = "tenprim.linalg"
cdef object INFINITY = float("inf")


cdef inline double epsilon(int code) noexcept:
    return 2.0 ** -23 if has_single_parts(computed_in(code)) else 2.0 ** -52


cdef inline Py_ssize_t longer_side(cnp.ndarray a) noexcept:
    return max(cnp.PyArray_DIM(a, a.ndim - 2), cnp.PyArray_DIM(a, a.ndim - 1))


cdef inline object cast(object x, int code):
    return x if code_of(x) == code else forms.astype(x, ALL[code])


cdef inline object adjoint(object x):
    return each.conj(x.mT) if is_complex(code_of(x)) else x.mT


cdef object cutoffs(object given, cnp.ndarray a, str name, str argument):
    """A number, or an array with one for each matrix, which has an axis for its singular values."""
    if type(given) is float:
        return given
    cdef cnp.ndarray shares = take_array(given, name, argument)
    cdef Shape batch
    shape_of(a, &batch)
    batch.ndim -= 2
    if is_complex(code_of(shares)):
        raise ArgumentTypeError(f"{name}: {argument} is complex; expected real numbers")
    if not broadcasts_to(shares, &batch):
        raise ValidationError(
            f"{name}: {argument} has shape {(<object>shares).shape}; "
            f"expected one that broadcasts to {as_tuple(&batch)}"
        )
    return shares[..., None] if shares.ndim else float(shares)


cdef object divisors(object values, object shares):
    """Singular values, with inf for each that counts as 0."""
    return each.where(each.less_equal(values, each.multiply(values[..., :1], shares)), INFINITY, values)


cdef object pinv_cutoffs(cnp.ndarray a, object rcond, object rtol):
    cdef int code = inexact(code_of(a))
    if rcond is not None and rtol is not None and rtol is not ...:
        raise ValidationError("pinv: rcond and rtol are both given; expected one")
    if rcond is not None:
        return cutoffs(rcond, a, "pinv", "rcond")
    if rtol is not None and rtol is not ...:
        return cutoffs(rtol, a, "pinv", "rtol")
    return 1e-15 if rtol is ... and epsilon(code) < 1e-15 else longer_side(a) * epsilon(code)


def _infer_pinv(a, rcond, hermitian, rtol, on_singular):
    cdef Shape shape
    a = square_matrices(a, "pinv") if flag(hermitian, "pinv", "hermitian") else matrices(a, "pinv")
    gives_nan(on_singular, ("raise", "nan"), "pinv")
    pinv_cutoffs(a, rcond, rtol)
    shape_of(a.mT, &shape)
    return fact(&shape, inexact(code_of(a)))


@of_matrices("pinv", _infer_pinv, "a", "a", "gram[:3]", raises=True)
def pinv(
    a: ArrayLike, rcond: ArrayLike | None = None, hermitian: bool = False, *, rtol: ArrayLike | None = ...,
    on_singular: Literal["raise", "nan"] = "raise", out: Tensor | None = None,
) -> Tensor:
    """The pseudo-inverse of each matrix, from its SVD.

    Parameters
    ----------
    a : array_like
        Real or complex matrices, of shape (..., m, n). Bools and integers count as float64.
    rcond : array_like, optional
        A singular value counts as 0 if it is at most this share of the largest. It broadcasts to the
        batch. By default 1e-15, or in single precision max(m, n) times eps.
    hermitian : bool, default False
        Whether to read only the lower triangle, of a Hermitian matrix, which is quicker.
    rtol : array_like, optional
        Another name for `rcond`, for which None is max(m, n) times eps in any precision.
    on_singular : {"raise", "nan"}, default "raise"
        What to do about a matrix that is not finite. "nan" gives NaN for that matrix alone.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.

    Returns
    -------
    ndarray
        Of shape (..., n, m).

    Raises
    ------
    LinAlgError
        If `a` has fewer than two axes, or a matrix is not finite. The message gives its place.
    ValidationError
        If both cutoffs are given, an option is unknown, or a cutoff or `out` does not fit.
    """
    cdef cnp.ndarray given = matrices(a, "pinv")
    cdef int code = inexact(code_of(given))
    shares = pinv_cutoffs(given, rcond, rtol)
    wide = cast(given, computed_in(code)) if code == FLOAT16 else given
    u, values, vh = singular_parts("pinv", wide, on_singular, False, True, hermitian, False)
    each.divide(vh, divisors(values, shares)[..., None], vh)
    return delivered(cast(matmul(adjoint(vh), adjoint(u)), code), out, "pinv")


cdef int check_fit(cnp.ndarray a, cnp.ndarray b, Shape* batch) except -1:
    """Returns the solution's dtype."""
    cdef int core = min(b.ndim, 2), code = inexact(code_of(a)), other = inexact(code_of(b))
    batch.ndim = 0
    if not (
        core and cnp.PyArray_DIM(b, b.ndim - core) == cnp.PyArray_DIM(a, a.ndim - 2)
        and broadcast_with(batch, a, a.ndim - 2) and broadcast_with(batch, b, b.ndim - core)
    ):
        raise NotSquareError(
            f"lstsq: a has shape {(<object>a).shape} and b has shape {(<object>b).shape}; "
            "expected (..., m, n) with (m,) or (..., m, k), and batches that broadcast"
        )
    return code if other == code else dtype_code(np.result_type(ALL[code], ALL[other]), "lstsq")


cdef double lstsq_cutoff(cnp.ndarray a, int code, object rcond) except? -1:
    if rcond is None:
        return longer_side(a) * epsilon(code)
    share = cutoffs(rcond, a, "lstsq", "rcond")
    if type(share) is not float:
        raise ArgumentTypeError("lstsq: rcond is an array; expected one number")
    return share if 0 < share < 1 else epsilon(code) / 2  # as LAPACK does


cdef object by_svd(object u, object kept, object vh, object b):
    return matmul(adjoint(vh), each.divide(matmul(adjoint(u), b), kept[..., None]))


cdef tuple fitted(object a, object b, bint is_tall, double share, object on_singular):
    """The solution, rank and singular values. A tall matrix of full rank needs no singular vectors."""
    if is_tall:
        q, r = triangulated("lstsq", a, "reduced", on_singular, False)
        b, values = matmul(adjoint(q), b), singular_parts("lstsq", r, "nan", False, False, False, False)
    else:
        u, values, vh = singular_parts("lstsq", a, on_singular, False, True, False, False)
    kept = divisors(values, share)
    if is_tall and not fold.all(diagonal := r.diagonal(0, -2, -1)):  # whatever rounding has left of the least
        least = kept[..., r.shape[r.ndim - 1] - 1 :]
        each.where(fold.all(diagonal, -1, keepdims=True), least, INFINITY, least)
    rank = fold.sum(each.isfinite(kept), -1, np.int32)
    if not is_tall:
        return by_svd(u, kept, vh, b), rank, values
    x, deficient = solve_triangular(r, b, on_singular="nan"), each.less(rank, r.shape[r.ndim - 1])
    if fold.any(deficient):  # the whole batch, so that no result's method depends on the others' ranks
        u, own, vh = singular_parts("lstsq", r, "nan", False, True, False, False)
        shortest = by_svd(u, each.where(each.isinf(kept), kept, own), vh, b)
        each.where(deficient[..., None, None], shortest, x, x)
    return x, rank, values


cdef tuple fitted_in_range(object a, object b, bint is_tall, double share, object on_singular):
    """A system that left the range on the way is fitted again, scaled to near 1."""
    x, rank, values = fitted(a, b, is_tall, share, on_singular)
    finite = each.isfinite(each.add(x, values[..., :1, None]) if values.size else x)
    if fold.all(finite):
        return x, rank, values
    (a, a_power), (b, b_power) = rescue.near_one(a, (-2, -1)), rescue.near_one(b, -2)
    scaled, own_rank, own_values = fitted(a, b, is_tall, share, "nan")
    scaled = rescue.times_power_of_two(scaled, b_power - a_power)
    x = each.where(fold.all(finite, -2, keepdims=True), x, scaled)
    sound = fold.all(each.isfinite(values), -1)
    own_values = rescue.times_power_of_two(own_values, a_power[..., 0])
    return x, each.where(sound, rank, own_rank), each.where(sound[..., None], values, own_values)


def _infer_batch(a, b, rcond, on_singular):
    """A lone matrix's rank decides the shape of its residuals, but that of a batch does not."""
    cdef Shape shape
    a, b = matrices(a, "lstsq"), take_array(b, "lstsq", "b")
    cdef int code = check_fit(a, b, &shape)
    gives_nan(on_singular, ("raise", "nan"), "lstsq")
    lstsq_cutoff(a, code, rcond)
    *_, m, n = a.shape
    sides = b.shape[max(b.ndim - 1, 1) :]
    batch, real = as_tuple(&shape), real_part(ALL[code])
    return LstsqResult(
        TypedFact(ALL[code], (*batch, n, *sides)),
        TypedFact(real, (*batch, *((sides or [1]) if m > n else [0]))),
        TypedFact("int32", batch), TypedFact(real, (*batch, min(m, n))),
    )


@row(
    "linalg", tensors="a b", infer=None, samples=("a[:, :5], y", "gram[:3], y[0, :3]"), raises=True,
    chunks=("least squares", _infer_batch), stands_for="numpy.linalg.lstsq",
)
def lstsq(
    a: ArrayLike, b: ArrayLike, rcond: float | None = None, *, on_singular: Literal["raise", "nan"] = "raise"
) -> LstsqResult:
    """The shortest `x` that brings `a @ x` nearest to `b`.

    Parameters
    ----------
    a : array_like
        Real or complex matrices, of shape (..., m, n). Bools and integers count as float64.
    b : array_like
        A vector of shape (m,), or matrices of shape (..., m, k) whose batch broadcasts with
        that of `a`.
    rcond : float, optional
        A singular value counts as 0 if it is at most this share of the largest. By default max(m, n)
        times eps. One that is not between 0 and 1 counts as eps / 2.
    on_singular : {"raise", "nan"}, default "raise"
        What to do about an `a` that is not finite. "nan" gives NaN for that matrix alone, and rank 0.

    Returns
    -------
    solution : ndarray
        Of shape (..., n) for a vector, and otherwise (..., n, k).
    residuals : ndarray
        The squared length of each column of `b - a @ x`, of shape (..., 1) or (..., k). As in NumPy,
        the last axis is empty if m <= n, or for one system with no batch if its rank is below n.
    rank : ndarray
        With the batch's shape, as int32.
    singular_values : ndarray
        Those of each system's matrix, descending.

    Raises
    ------
    LinAlgError
        If the shapes do not agree, or a matrix is not finite. The message gives its place.
    ValidationError
        If `rcond` is not a number, or `on_singular` is unknown.

    Examples
    --------
    >>> tp.linalg.lstsq([[1, 0], [1, 1], [1, 2]], [1, 3, 5]).solution.round(12).tolist()
    [1.0, 2.0]
    """
    cdef cnp.ndarray given = matrices(a, "lstsq"), sides = take_array(b, "lstsq", "b")
    cdef Shape batch
    cdef int code = check_fit(given, sides, &batch), wide = computed_in(code)
    cdef Py_ssize_t m = cnp.PyArray_DIM(given, given.ndim - 2), n = cnp.PyArray_DIM(given, given.ndim - 1)
    share = lstsq_cutoff(given, code, rcond)
    a, b = cast(given, wide), cast(sides if sides.ndim > 1 else sides[:, None], wide)
    x, rank, values = fitted_in_range(a, b, m >= n, share, on_singular)
    if m > n and (batch.ndim or rank == n):
        residuals = each.square(vector_norm(each.subtract(b, matmul(a, x)), axis=-2))
    else:
        residuals = np.empty((*as_tuple(&batch), 0), values.dtype)
    if batch.ndim and as_tuple(&batch) != rank.shape:
        rank = np.broadcast_to(rank, as_tuple(&batch)).copy()
        values = np.broadcast_to(values, (*rank.shape, min(m, n))).copy()
    if code == FLOAT16:
        x, residuals, values = [forms.astype(part, np.float16) for part in (x, residuals, values)]
    return LstsqResult(x if sides.ndim > 1 else x[..., 0], residuals, rank, values)
