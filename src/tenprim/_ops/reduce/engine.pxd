from tenprim._ops.reduce.plan cimport ReduceJob

cdef int run_reduce(ReduceJob* job) except -1
