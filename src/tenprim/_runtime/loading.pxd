cdef int defer_forks(bint lets_forks_go_first) except -1
cdef void allow_forks() noexcept
cdef int wait_a_moment() except -1
