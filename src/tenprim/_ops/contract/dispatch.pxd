cimport numpy as cnp

from tenprim._kernels.abi cimport ProductKernel
from tenprim._ops.contract.plan cimport ContractJob

cdef struct Arithmetic:
    ProductKernel tiles
    ProductKernel dots
    int computed

cdef const Arithmetic* arithmetic_for(int code) noexcept
cdef void clear_axes(ContractJob* job) noexcept nogil
cdef void add_free_axis(ContractJob* job, Py_ssize_t extent, const Py_ssize_t* strides) noexcept nogil
cdef void add_summed_axis(ContractJob* job, Py_ssize_t extent, Py_ssize_t a, Py_ssize_t b) noexcept nogil
cdef int contract(
    ContractJob* job, int code, cnp.ndarray c, cnp.ndarray a, cnp.ndarray b, cnp.ndarray addend
) except -1
