"""cholesky, qr, eigh, eigvalsh, svd and svdvals."""

cimport numpy as cnp
from libc.limits cimport INT_MAX

from tenprim._kernels.abi.decompositions cimport CHOLESKY, EIGH, QR, SVD, Method
from tenprim._ops.copies cimport copy_into
from tenprim._ops.factor.batches cimport gives_nan, inexact, matrices, refuse_matrix, square_matrices
from tenprim._ops.factor.decomposing cimport decompose, lapack_numbers
from tenprim._ops.results cimport delivered, fact
from tenprim._ops.shapes cimport Shape, shape_of
from tenprim._ops.tiling cimport MAX_AXES
from tenprim._runtime.dtypes cimport DTYPES, code_of, computed_in, parts_of
from tenprim._runtime.memory cimport new_array
from tenprim._runtime.tuning cimport TALL_BLOCK, TALL_MATRIX, TALL_RATIO

from typing import Literal, NamedTuple

import numpy as np

from tenprim._kernels.dtypes import ALL, real_part
from tenprim._ops.factor import tall
from tenprim._ops.factor.functions import of_matrices
from tenprim._ops.index.gather import take_along_axis
from tenprim._ops.lines.sorting import argsort
from tenprim._ops.map import functions as each
from tenprim._runtime.arguments import flag
from tenprim.errors import UnsupportedError, ValidationError
from tenprim.traits.tensor import ArrayLike, Tensor

cnp.import_array()

__all__ = [
    "EighResult", "QRResult", "SVDResult", "cholesky", "eigh", "eigvalsh", "qr", "svd", "svdvals",
]

OnFailure = Literal["raise", "nan"]


class QRResult(NamedTuple):
    Q: Tensor
    R: Tensor


class EighResult(NamedTuple):
    eigenvalues: Tensor
    eigenvectors: Tensor


class SVDResult(NamedTuple):
    U: Tensor
    S: Tensor
    Vh: Tensor


QRResult.__module__ = EighResult.__module__ = SVDResult.__module__ = "tenprim.linalg"

cdef tuple POLICIES = ("raise", "nan")
cdef int[DTYPES] REAL = [ALL.index(real_part(name)) for name in ALL]
cdef object new_tuple = tuple.__new__

cdef enum:
    VALUES = -1  # in place of a count of columns, for one real vector


cdef class Request:
    """A checked call. Its results are made as arrays, or only as facts."""

    cdef cnp.ndarray a
    cdef str name
    cdef Py_ssize_t m, n, least
    cdef bint gives_nan, infers

    cdef object result(self, Py_ssize_t rows, Py_ssize_t columns):
        cdef Shape shape
        cdef int code = inexact(code_of(self.a))
        shape_of(self.a, &shape)
        shape.extent[shape.ndim - 2], shape.extent[shape.ndim - 1] = rows, columns
        if columns == VALUES:
            shape.ndim, code = shape.ndim - 1, REAL[code]
        if self.infers:
            return fact(&shape, code)
        return new_array(shape.ndim, shape.extent, NULL, code, self.name)

    cdef Py_ssize_t block_height(self, Method method, Py_ssize_t columns) except -1:
        """The rows of a block, if a tall matrix is to be cut into those, else 0. It also checks the size.

        `columns` are those of the first result.
        """
        cdef double m = self.m, n = self.n
        if method == SVD and m < n:
            m, n = n, m
        cdef Py_ssize_t height = <Py_ssize_t>max(<double>TALL_BLOCK, TALL_RATIO * n)
        if columns <= n and m >= 2 * height + n and m * n >= TALL_MATRIX and self.a.ndim < MAX_AXES:
            m = 2 * height + n
        else:
            height = 0
        cdef double reals = (max(5 * n, 2 * (m + n)) + 8) * n * (method == SVD and columns > 0)
        if max(m * max(n, <double>columns), reals, lapack_numbers(method, m, n, columns > 0)) > INT_MAX:
            raise ValidationError(
                f"{self.name}: a has shape {(<object>self.a).shape}, for which LAPACK would count more "
                "entries than its 32-bit integers hold"
            )
        return height

    cdef int run(self, Method method, bint transposed, Py_ssize_t height, first, second, third) except -1:
        """`transposed` has it decompose the transposes, into views that the caller has chosen."""
        cdef Py_ssize_t odd = -1
        if self.infers:
            return 0
        a = self.a.mT if transposed else self.a
        if cnp.PyArray_SIZE(self.a) == 0:
            for result in (first, second if method == QR else third):
                if result is not None and result.size:
                    copy_into(result, np.eye(*result.shape[result.ndim - 2 :], dtype=bool))
        elif height:
            dtype = ALL[computed_in(inexact(code_of(a)))]
            odd = tall.by_blocks(method, a, height, dtype, first, second, third)
        else:
            odd = decompose(method, a, first, second, third)
        if odd >= 0 and not self.gives_nan:
            fault = "is not positive definite" if method == CHOLESKY else "has no decomposition within range"
            refuse_matrix(a, odd, np.tril if method in (CHOLESKY, EIGH) else np.asarray, fault, self.name)
        return 0

    cdef object turned(self, object result, bint transposed):
        return result.mT if transposed and result is not None and not self.infers else result


cdef Request request(str name, cnp.ndarray a, object on_singular, bint infers):
    cdef Request call = Request.__new__(Request)
    call.name, call.a, call.infers, call.gives_nan = name, a, infers, gives_nan(on_singular, POLICIES, name)
    call.m, call.n = cnp.PyArray_DIM(a, a.ndim - 2), cnp.PyArray_DIM(a, a.ndim - 1)
    call.least = min(call.m, call.n)
    return call


cdef inline bint is_set(object value, str name, str argument) except -1:
    return value if type(value) is bool else flag(value, name, argument)


def _cholesky(a, upper, on_singular, bint infers=True):
    cdef Request call = request("cholesky", square_matrices(a, "cholesky"), on_singular, infers)
    cdef bint transposed = is_set(upper, "cholesky", "upper")
    factor = call.result(call.n, call.n)
    call.run(CHOLESKY, transposed, 0, call.turned(factor, transposed), None, None)
    return factor


@of_matrices("cholesky", _cholesky, "a", "gram", "gram, upper=True", raises=True)
def cholesky(
    a: ArrayLike, /, *, upper: bool = False, on_singular: OnFailure = "raise", out: Tensor | None = None
) -> Tensor:
    """The lower triangular `L`, with a positive diagonal, for which `L @ L.conj().mT` is `a`.

    Parameters
    ----------
    a : array_like
        Hermitian matrices, of shape (..., n, n), of which only one triangle is read. Bools and
        integers count as float64.
    upper : bool, default False
        Whether to read the upper triangle, and give `L.conj().mT`.
    on_singular : {"raise", "nan"}, default "raise"
        What to do about a matrix that is not positive definite or not finite. "nan" gives NaN for
        that matrix alone.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.

    Returns
    -------
    ndarray
        With the shape of `a`.

    Raises
    ------
    LinAlgError
        If a matrix is not positive definite or not finite. The message gives its place in the batch.
    NotSquareError
        If `a` is not a square matrix or a batch of them.
    ValidationError
        If `on_singular` is unknown, or `out` does not fit.

    Examples
    --------
    >>> tp.linalg.cholesky([[4, 2], [2, 10]]).tolist()
    [[2.0, 0.0], [1.0, 3.0]]
    """
    return delivered(_cholesky(a, upper, on_singular, False), out, "cholesky")


def triangulated(str name, a, mode, on_singular, bint infers=True):
    cdef Request call = request(name, matrices(a, name), on_singular, infers)
    if type(mode) is not str or mode not in ("reduced", "complete", "r"):
        raise (UnsupportedError if mode in ("raw", "economic") else ValidationError)(
            f"qr: mode is {mode!r}; expected 'reduced', 'complete' or 'r'"
        )
    cdef Py_ssize_t inner = call.m if mode == "complete" else call.least
    cdef Py_ssize_t height = call.block_height(QR, inner)
    q, r = None if mode == "r" else call.result(call.m, inner), call.result(inner, call.n)
    call.run(QR, False, height, q, r, None)
    return r if q is None else new_tuple(QRResult, (q, r))


@of_matrices("qr", triangulated, "a", "a", "a[:, :3], 'r'", "a[:, :5], 'complete'", raises=True)
def qr(
    a: ArrayLike, mode: Literal["reduced", "complete", "r"] = "reduced", *, on_singular: OnFailure = "raise"
) -> QRResult | Tensor:
    """Orthonormal columns `Q` and an upper triangular `R` whose product is `a`, with LAPACK's signs.

    Parameters
    ----------
    a : array_like
        Real or complex matrices, of shape (..., m, n). Bools and integers count as float64.
    mode : {"reduced", "complete", "r"}, default "reduced"
        With "complete", `Q` is square. With "r", the result is the reduced `R` alone.
    on_singular : {"raise", "nan"}, default "raise"
        What to do about a matrix that is not finite. "nan" gives NaN for that matrix alone.

    Returns
    -------
    Q : ndarray
        Of shape (..., m, k), where k is the lesser of m and n, or m if it is complete.
    R : ndarray
        Of shape (..., k, n). Its diagonal is real.

    Raises
    ------
    LinAlgError
        If `a` has fewer than two axes, or a matrix is not finite. The message gives its place.
    UnsupportedError
        For NumPy's mode "raw".
    ValidationError
        If an option is unknown, or a matrix is too large for LAPACK.
    """
    return triangulated("qr", a, mode, on_singular, False)


def _eigh(str name, a, UPLO, on_singular, bint infers=True, bint has_vectors=False):
    cdef Request call = request(name, square_matrices(a, name), on_singular, infers)
    if type(UPLO) is not str or UPLO not in ("L", "U", "l", "u"):
        raise ValidationError(f"{name}: UPLO is {UPLO!r}; expected 'L' or 'U'")
    cdef bint transposed = UPLO in ("U", "u")
    has_vectors |= name == "eigh"
    call.block_height(EIGH, call.n * has_vectors)
    values, vectors = call.result(call.n, VALUES), call.result(call.n, call.n) if has_vectors else None
    call.run(EIGH, transposed, 0, vectors, values, None)
    if has_vectors and transposed and not infers and parts_of(code_of(vectors)) == 2:
        each.conj(vectors, vectors)
    return new_tuple(EighResult, (values, vectors)) if has_vectors else values


@of_matrices("eigh", _eigh, "a", "gram", "a, 'U'", raises=True, same_as_numpy=False)
def eigh(a: ArrayLike, UPLO: Literal["L", "U"] = "L", *, on_singular: OnFailure = "raise") -> EighResult:
    """The eigenvalues and eigenvectors of symmetric or Hermitian matrices.

    Parameters
    ----------
    a : array_like
        Matrices of shape (..., n, n). Bools and integers count as float64.
    UPLO : {"L", "U"}, default "L"
        The triangle that is read. The diagonal's imaginary parts count as 0.
    on_singular : {"raise", "nan"}, default "raise"
        What to do about a matrix that is not finite. "nan" gives NaN for that matrix alone.

    Returns
    -------
    eigenvalues : ndarray
        Real and ascending, of shape (..., n).
    eigenvectors : ndarray
        As orthonormal columns, whose signs or phases may not be NumPy's.

    Raises
    ------
    LinAlgError
        If a matrix is not finite. The message gives its place in the batch.
    NotSquareError
        If `a` is not a square matrix or a batch of them.
    ValidationError
        If an option is unknown, or a matrix is too large for LAPACK.

    Examples
    --------
    >>> tp.linalg.eigh([[2, 1], [1, 2]]).eigenvalues.round(12).tolist()
    [1.0, 3.0]
    """
    return _eigh("eigh", a, UPLO, on_singular, False)


@of_matrices("eigvalsh", _eigh, "a", "gram", "a, 'U'", raises=True)
def eigvalsh(
    a: ArrayLike, UPLO: Literal["L", "U"] = "L", *, on_singular: OnFailure = "raise",
    out: Tensor | None = None,
) -> Tensor:
    """The eigenvalues of symmetric or Hermitian matrices.

    Parameters
    ----------
    a : array_like
        Matrices of shape (..., n, n). Bools and integers count as float64.
    UPLO : {"L", "U"}, default "L"
        The triangle that is read. The diagonal's imaginary parts count as 0.
    on_singular : {"raise", "nan"}, default "raise"
        What to do about a matrix that is not finite. "nan" gives NaN for that matrix alone.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.

    Returns
    -------
    ndarray
        Real and ascending, of shape (..., n).

    Raises
    ------
    LinAlgError
        If a matrix is not finite. The message gives its place in the batch.
    NotSquareError
        If `a` is not a square matrix or a batch of them.
    ValidationError
        If an option is unknown, or `out` does not fit.
    """
    return delivered(_eigh("eigvalsh", a, UPLO, on_singular, False), out, "eigvalsh")


cdef object svd_from_eigh(str name, object a, bint has_vectors, object on_singular):
    found = _eigh(name, a, "L", on_singular, False, has_vectors)
    values = found[0] if has_vectors else found
    order = argsort(each.abs(values))[..., ::-1]
    values = take_along_axis(values, order, -1)
    if not has_vectors:
        return each.abs(values)
    u = take_along_axis(found[1], order[..., None, :], -1)
    vh = each.multiply(each.conj(u.mT), each.copysign(1, values)[..., None])
    return SVDResult(u, each.abs(values), vh)


def singular_parts(
    str name, a, on_singular, full_matrices=False, compute_uv=False, hermitian=False, bint infers=True
):
    """With their vectors, if `compute_uv`."""
    cdef bint full = is_set(full_matrices, name, "full_matrices")
    cdef bint has_vectors = is_set(compute_uv, name, "compute_uv")
    if is_set(hermitian, name, "hermitian"):
        a = square_matrices(a, name)
        if not infers:
            return svd_from_eigh(name, a, has_vectors, on_singular)
    cdef Request call = request(name, matrices(a, name), on_singular, infers)
    cdef bint wide = call.m < call.n
    cdef Py_ssize_t vectors = max(call.m, call.n) if full else call.least
    cdef Py_ssize_t height = call.block_height(SVD, has_vectors * vectors)
    u = vh = None
    values = call.result(call.least, VALUES)
    if has_vectors:
        u = call.result(call.m, call.m if full else call.least)
        vh = call.result(call.n if full else call.least, call.n)
    first, third = call.turned(vh if wide else u, wide), call.turned(u if wide else vh, wide)
    call.run(SVD, wide, height, first, values, third)
    return new_tuple(SVDResult, (u, values, vh)) if has_vectors else values


@of_matrices(
    "svd", singular_parts, "a", "a", "x[:, :3], False", "x[:3]", "gram, hermitian=True", raises=True,
    same_as_numpy=False,
)
def svd(
    a: ArrayLike, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False, *,
    on_singular: OnFailure = "raise",
) -> SVDResult | Tensor:
    """The singular value decomposition: `a` is `(U * S[..., None, :]) @ Vh`, over the first k vectors.

    Parameters
    ----------
    a : array_like
        Real or complex matrices, of shape (..., m, n). Bools and integers count as float64.
    full_matrices : bool, default True
        Whether `U` and `Vh` are square. Otherwise each has k vectors, the lesser of m and n.
    compute_uv : bool, default True
        If False, the result is `S` alone.
    hermitian : bool, default False
        Whether to read only the lower triangle, of a Hermitian matrix, which is quicker.
    on_singular : {"raise", "nan"}, default "raise"
        What to do about a matrix that is not finite. "nan" gives NaN for that matrix alone.

    Returns
    -------
    U : ndarray
        Orthonormal columns, whatever the rank. Their signs or phases may not be NumPy's.
    S : ndarray
        The k singular values, descending.
    Vh : ndarray
        Orthonormal rows.

    Raises
    ------
    LinAlgError
        If `a` has fewer than two axes, or a matrix is not finite. The message gives its place.
    ValidationError
        If `on_singular` is unknown, or a matrix is too large for LAPACK.
    """
    return singular_parts("svd", a, on_singular, full_matrices, compute_uv, hermitian, False)


def _infer_svdvals(x, on_singular):
    return singular_parts("svdvals", x, on_singular)


@of_matrices("svdvals", _infer_svdvals, "x", "a", "x[:3]", raises=True)
def svdvals(x: ArrayLike, /, *, on_singular: OnFailure = "raise", out: Tensor | None = None) -> Tensor:
    """The singular values of each matrix.

    Parameters
    ----------
    x : array_like
        Real or complex matrices, of shape (..., m, n). Bools and integers count as float64.
    on_singular : {"raise", "nan"}, default "raise"
        What to do about a matrix that is not finite. "nan" gives NaN for that matrix alone.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.

    Returns
    -------
    ndarray
        Descending, with the lesser of m and n along the last axis.

    Raises
    ------
    LinAlgError
        If `x` has fewer than two axes, or a matrix is not finite. The message gives its place.
    ValidationError
        If `on_singular` is unknown, or `out` does not fit.
    """
    return delivered(singular_parts("svdvals", x, on_singular, False, False, False, False), out, "svdvals")
