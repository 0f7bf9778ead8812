cimport numpy as cnp

from tenprim._kernels.abi.products cimport ProductKernel
from tenprim._ops.contract.plan cimport ContractJob
from tenprim._ops.fused.epilogue cimport Epilogue
from tenprim._ops.map.dispatch cimport Elementwise
from tenprim._ops.reduce.dispatch cimport Reduction
from tenprim._runtime.dtypes cimport DTYPES


cdef class Semiring:
    cdef str name
    cdef Reduction addition
    cdef Elementwise multiplication
    cdef cnp.ndarray empty_sum
    # By the dtype of a result. A kernel is NULL where the algebra lacks that dtype.
    cdef ProductKernel[DTYPES] tiles
    cdef ProductKernel[DTYPES] dots
    cdef ProductKernel[DTYPES] lanes
    cdef int[DTYPES] computed

    cdef int check(self, int code, object operands, str operation) except -1


cdef Semiring semiring_of(object algebra, str operation)
cdef void start_job(ContractJob* job, Semiring semiring, int code, cnp.ndarray a, cnp.ndarray b) except *
cdef void add_free_axis(ContractJob* job, Py_ssize_t extent, const Py_ssize_t* strides) noexcept nogil
cdef void add_summed_axis(ContractJob* job, Py_ssize_t extent, Py_ssize_t a, Py_ssize_t b) noexcept nogil
cdef int contract(
    ContractJob* job, Semiring semiring, int code,
    cnp.ndarray c, cnp.ndarray a, cnp.ndarray b, cnp.ndarray addend, Epilogue epilogue,
) except -1
