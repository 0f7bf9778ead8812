"""Return types for the common kernels, whose helpers are inlined even in the lean x86 baseline."""

cdef extern from *:
    ctypedef void common_void "TP_COMMON void"
    ctypedef bint common_bint "TP_COMMON int"
