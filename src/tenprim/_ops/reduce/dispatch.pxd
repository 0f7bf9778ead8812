cimport numpy as cnp

from tenprim._kernels.abi.masking cimport Masking
from tenprim._ops.reduce.plan cimport ReduceJob, Reducer
from tenprim._ops.staging cimport Conversion


cdef class Method:
    cdef Reducer reducer
    cdef const Conversion* loading
    cdef int raw
    cdef int result
    cdef int computed
    cdef bint skips_nan
    cdef Masking masking  # is set on first use


cdef class Reduction:
    cdef readonly str name
    cdef readonly object rule
    cdef bint by_position
    cdef bint picks  # its result is one of the values, so repeating them changes nothing
    cdef list methods
    cdef dict special_methods

    cdef Method find_method(self, int storage, int requested, int out)


cpdef Reduction reduction_named(str name)
cdef class Request:
    cdef cnp.ndarray source
    cdef Method method
    cdef unsigned long long mask
    cdef bint keepdims
    cdef double ddof


cdef int aim(ReduceJob* job, Method method, cnp.ndarray result, Py_ssize_t count, double ddof) except -1
cdef unsigned long long axis_mask(object axis, int ndim, str operation) except? 0
cpdef object reduce(
    Reduction reduction, object a, object axis, object dtype, object out, object keepdims, double ddof,
    object where=*, object initial=*,
)
cdef object reduced_fact(
    Reduction reduction, object a, object axis, object dtype, object keepdims, object where, object initial
)
