cimport numpy as cnp

from tenprim._ops.fused.program cimport Program
from tenprim._ops.fused.region cimport Region
from tenprim._ops.staging cimport Box

ctypedef Region Finishes


cdef class Epilogue:
    cdef Region region
    cdef Program program
    cdef list inputs

    cpdef bind(self, cnp.ndarray result)
    cpdef finish(self, cnp.ndarray part)


cdef void finish_box(const Finishes* finishes, const Box* box, char* target) noexcept nogil


cdef inline const Finishes* finishes_of(Epilogue epilogue) noexcept:
    return NULL if epilogue is None else &epilogue.region
