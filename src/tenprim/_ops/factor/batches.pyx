"""What all factorisations of a batch share: its checks, its team, and the report of an odd matrix."""

from cpython.pyport cimport PY_SSIZE_T_MAX

from tenprim._ops.factor.blas cimport enter, leave, limit_here, restore_here
from tenprim._runtime.arrays cimport take_array
from tenprim._runtime.team cimport MAX_THREADS, Work, current_limit, run_tasks, team_size

import numpy as np

from tenprim.errors import LinAlgError, NotSquareError, ValidationError

cnp.import_array()

cdef enum:
    LARGEST = 46340  # the count of a matrix's entries must fit LAPACK's 32-bit integers

cdef struct Batch:
    BatchWork work
    void* plan
    int blas_threads
    Py_ssize_t[MAX_THREADS] first_odd  # as each worker saw it


cdef void take_share(Batch* batch, Worker* worker) noexcept nogil:
    cdef int blas_limit = limit_here(batch.blas_threads) if batch.blas_threads else -1
    batch.first_odd[worker.number] = batch.work(batch.plan, worker)
    restore_here(blas_limit)


cdef Py_ssize_t run_batch(
    BatchWork work, void* plan, Py_ssize_t tasks, double nanoseconds, Py_ssize_t worker_bytes, Blas blas
) except -2:
    """Returns the least of the workers' results, or -1 if they met nothing odd."""
    cdef Batch batch
    cdef int threads = 1 if blas == THREADED_BLAS else min(team_size(nanoseconds), tasks), worker
    batch.work, batch.plan = work, plan
    batch.blas_threads = current_limit() if blas == THREADED_BLAS else blas == SERIAL_BLAS
    if blas:
        threads = enter(threads, batch.blas_threads)
    try:
        run_tasks(<Work>take_share, &batch, tasks, threads, nanoseconds, worker_bytes)
    finally:
        if blas:
            leave(threads, batch.blas_threads)
    cdef Py_ssize_t first = PY_SSIZE_T_MAX
    for worker in range(threads):
        first = min(first, batch.first_odd[worker])
    return first if first < PY_SSIZE_T_MAX else -1


cpdef cnp.ndarray matrices(object value, str operation, str argument="a"):
    cdef cnp.ndarray a = take_array(value, operation, argument)
    if cnp.PyArray_NDIM(a) < 2:
        raise NotSquareError(f"{operation}: {argument} has shape {(<object>a).shape}; expected (..., m, n)")
    return a


cdef cnp.ndarray square_matrices(object value, str operation):
    cdef cnp.ndarray a = take_array(value, operation, "a")
    cdef int ndim = cnp.PyArray_NDIM(a)
    if ndim < 2 or cnp.PyArray_DIM(a, ndim - 1) != cnp.PyArray_DIM(a, ndim - 2):
        raise NotSquareError(f"{operation}: a has shape {(<object>a).shape}; expected (..., n, n)")
    if cnp.PyArray_DIM(a, ndim - 1) > LARGEST:
        raise ValidationError(
            f"{operation}: a has shape {(<object>a).shape}; LAPACK's 32-bit sizes allow {LARGEST} rows"
        )
    return a


cdef bint gives_nan(object on_singular, tuple choices, str operation) except -1:
    if type(on_singular) is not str or on_singular not in choices:
        raise ValidationError(f"{operation}: on_singular is {on_singular!r}; expected one of {choices}")
    return on_singular == "nan"


cpdef refuse_matrix(cnp.ndarray a, Py_ssize_t number, object part, str fault, str operation):  # -> NoReturn
    """`fault` is what is wrong with it, unless `part` of it, a function, gives a value that is not finite."""
    place = tuple([int(i) for i in np.unravel_index(number, (1, *(<object>a).shape[: a.ndim - 2]))])[1:]
    if part is not None and not np.isfinite(part(a[place])).all():
        fault = "is not finite"
    which = f"matrix {place if place[1:] else place[0]} of a" if place else "a"
    raise LinAlgError(f"{operation}: {which} {fault}")
