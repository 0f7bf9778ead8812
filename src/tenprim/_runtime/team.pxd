cdef enum:
    MAX_THREADS = 512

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
    int core  # of the thread that dealt
    Py_ssize_t unhelped  # the last lots of a share, which are left to its owner
    Share[MAX_THREADS] shares

cdef struct Team:
    int size
    char* scratch  # each worker's in turn, and then what they share
    Py_ssize_t worker_bytes

cdef struct Worker:
    int number
    char* scratch  # its own
    Queue* queue
    int finished  # shares found empty
    Py_ssize_t next
    Py_ssize_t stop

# Does tasks until `claim` has no more.
ctypedef void (*Work)(void* plan, Worker* worker) noexcept nogil
# Runs on the calling thread, and calls `share` for each round of tasks.
ctypedef void (*Lead)(void* plan, const Team* team) noexcept nogil

# `nanoseconds` is always an estimate of the time on one thread.
cpdef int limit_this_thread(int threads) noexcept nogil
cpdef int current_limit() noexcept nogil
cdef int team_size(double nanoseconds) noexcept nogil
cdef int run_tasks(
    Work work, void* plan, Py_ssize_t tasks, int threads, double nanoseconds, Py_ssize_t worker_bytes
) except -1
cdef int run_rounds(
    Lead lead, void* plan, int threads, double nanoseconds, Py_ssize_t worker_bytes, Py_ssize_t shared_bytes
) except -1
cdef void share(const Team* team, Work work, void* plan, Py_ssize_t tasks, double nanoseconds) noexcept nogil
cdef bint renew(Worker* worker) noexcept nogil


cdef inline bint claim(Worker* worker, Py_ssize_t* task) noexcept nogil:
    """Take a task, if any is left."""
    if worker.next == worker.stop and not renew(worker):
        return False
    task[0] = worker.next
    worker.next += 1
    return True
