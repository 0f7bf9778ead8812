from tenprim._ops.lines.ordering cimport Job
from tenprim._runtime.team cimport Team

cdef Py_ssize_t plan_scratch(Job* job) noexcept
cdef void order_line(const Job* job, const Team* team, char** operands, char* scratch) noexcept nogil
