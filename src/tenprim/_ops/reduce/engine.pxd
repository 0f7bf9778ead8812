from tenprim._kernels.abi cimport FinishKernel, FoldKernel, MergeKernel
from tenprim._ops.staging cimport Conversion, Operand
from tenprim._ops.tiling cimport Space

cdef enum:
    OUT
    SOURCE

cdef struct Reducer:
    FoldKernel rows
    FoldKernel columns
    MergeKernel merge
    FinishKernel finish  # NULL if the state's first plane is the result
    const Conversion* rescaled[3]  # stands in for the source's conversion, by Range
    bint ordered  # the result is a position, so values must be met in C order
    int settles_at  # a truth value that nothing can change, else -1
    double cost

cdef struct ReduceJob:
    Space kept
    Space reduced
    Operand out
    Operand source
    const Reducer* reducer
    double divisor
    int thread_limit

cdef int run_reduce(ReduceJob* job) except -1
