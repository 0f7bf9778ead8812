cimport numpy as cnp

from tenprim._runtime.dtypes cimport FLOAT64, is_inexact
from tenprim._runtime.team cimport Worker

cdef enum Blas:
    NO_BLAS
    SERIAL_BLAS  # in each of our threads
    THREADED_BLAS  # in the caller's alone

# Does tasks until there are no more. Returns the lowest number of an odd matrix among them, or
# PY_SSIZE_T_MAX.
ctypedef Py_ssize_t (*BatchWork)(void* plan, Worker* worker) noexcept nogil

cdef Py_ssize_t run_batch(
    BatchWork work, void* plan, Py_ssize_t tasks, double nanoseconds, Py_ssize_t worker_bytes, Blas blas
) except -2
cpdef cnp.ndarray matrices(object value, str operation, str argument=*)
cdef cnp.ndarray square_matrices(object value, str operation)
cdef bint gives_nan(object on_singular, tuple choices, str operation) except -1
cpdef refuse_matrix(cnp.ndarray a, Py_ssize_t number, object part, str fault, str operation)


cdef inline int inexact(int code) noexcept:
    return code if is_inexact(code) else <int>FLOAT64
