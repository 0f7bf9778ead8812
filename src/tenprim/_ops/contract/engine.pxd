cimport numpy as cnp

from tenprim._ops.contract.plan cimport Plan

cdef int run_plan(Plan* plan) except -1
cdef Py_ssize_t packed_bytes(const Plan* plan) noexcept nogil
cdef int pack_whole(Plan* plan, cnp.ndarray form) except -1
