cdef int find_controls(str extension) except -1
cdef int enter(int callers, int threads) except -1
cdef int leave(int callers, int threads) except -1
cdef int limit_here(int threads) noexcept nogil
cdef void restore_here(int before) noexcept nogil
