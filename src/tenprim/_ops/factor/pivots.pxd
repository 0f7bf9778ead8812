from tenprim._kernels.abi.systems cimport Factors, Verdict

cdef Verdict judge(const Factors* factors) noexcept nogil
