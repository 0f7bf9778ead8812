cdef enum:
    MAX_THREADS = 512
    # Below this estimate, in nanoseconds, a call keeps the GIL.
    LONG_CALL = 20000

cdef struct Share:
    Py_ssize_t taken
    Py_ssize_t start
    Py_ssize_t stop
    char[104] padding  # keeps each share to its own pair of cache lines

# Each worker starts on its own run of tasks, so that data stays in the cache that it was in for
# the previous call. It then helps the others, so that a core that is late holds nobody up.
# Successive calls sweep in opposite directions, so each begins on what the last one left in cache.
cdef struct Queue:
    int workers
    bint backward
    long long dealt  # when, by the monotonic clock
    Py_ssize_t tasks
    Py_ssize_t grain  # tasks taken at once, as taking waits for all earlier stores
    Share[MAX_THREADS] shares

# What one worker holds.
cdef struct Ticket:
    int worker
    int finished  # shares found empty
    Py_ssize_t next
    Py_ssize_t stop

cpdef int limit_this_thread(int threads) noexcept nogil
cdef int team_size(double nanoseconds) noexcept nogil
cdef void note_finish(double nanoseconds) noexcept nogil
cdef void deal(Queue* queue, Py_ssize_t tasks, int workers, double nanoseconds) noexcept nogil
cdef bint renew(Queue* queue, Ticket* ticket) noexcept nogil


cdef inline Ticket ticket_for(int worker) noexcept nogil:
    return Ticket(worker, 0, 0, 0)


cdef inline bint claim(Queue* queue, Ticket* ticket, Py_ssize_t* task) noexcept nogil:
    """Take a task, if any is left."""
    if ticket.next == ticket.stop and not renew(queue, ticket):
        return False
    task[0] = ticket.next
    ticket.next += 1
    return True
