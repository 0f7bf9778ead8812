"""A contraction of views that a caller has already lined up."""

cimport numpy as cnp

from tenprim._ops.contract.dispatch cimport *
from tenprim._ops.contract.plan cimport A, ADDEND, B, C, ContractJob
from tenprim._ops.shapes cimport broadcast_stride
from tenprim._ops.tiling cimport MAX_OPERANDS
from tenprim._runtime.arrays cimport dtype_code

cnp.import_array()


def contract_views(cnp.ndarray c, cnp.ndarray a, cnp.ndarray b, cnp.ndarray addend, dtype, epilogue):
    """a and b broadcast to the axes of c and then have the summed ones. The addend has only those of c."""
    cdef Semiring semiring = semiring_of(None, "")
    cdef int code = dtype_code(dtype, ""), axis
    cdef Py_ssize_t[MAX_OPERANDS] strides
    cdef ContractJob job
    start_job(&job, semiring, code, a, b)
    for axis in range(cnp.PyArray_NDIM(a) - 1, -1, -1):
        strides[A] = broadcast_stride(a, axis)
        strides[B] = broadcast_stride(b, axis)
        if axis >= cnp.PyArray_NDIM(c):
            add_summed_axis(&job, cnp.PyArray_DIM(a, axis), strides[A], strides[B])
        else:
            strides[C] = cnp.PyArray_STRIDE(c, axis)
            strides[ADDEND] = 0 if addend is None else broadcast_stride(addend, axis)
            add_free_axis(&job, cnp.PyArray_DIM(c, axis), strides)
    contract(&job, semiring, code, c, a, b, addend, epilogue)
