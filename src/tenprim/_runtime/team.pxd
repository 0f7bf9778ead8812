cdef extern from * nogil:
    enum:
        __ATOMIC_RELAXED
    Py_ssize_t __atomic_fetch_add(Py_ssize_t*, Py_ssize_t, int)

cdef enum:
    MAX_THREADS = 512
    # Below this estimate, in nanoseconds, a call keeps the GIL.
    LONG_CALL = 20000

cdef struct Share:
    Py_ssize_t next
    Py_ssize_t stop
    char[112] padding  # keeps each share to its own pair of cache lines

# Each worker starts on its own run of tasks, so that data stays in the cache that it was in for
# the previous call. It then helps the others, so that a core that is late holds nobody up.
cdef struct Queue:
    int workers
    Share[MAX_THREADS] shares

cdef int team_size(double nanoseconds, int limit) noexcept nogil
cdef void note_finish(double nanoseconds) noexcept nogil


cdef inline void deal(Queue* queue, Py_ssize_t tasks, int workers) noexcept nogil:
    cdef int worker
    queue.workers = workers
    for worker in range(workers):
        queue.shares[worker].next = queue.shares[worker - 1].stop if worker else 0
        queue.shares[worker].stop = (tasks * (worker + 1) + workers - 1) // workers


cdef inline bint claim(Queue* queue, int worker, int* finished, Py_ssize_t* task) noexcept nogil:
    """Take a task, if any is left. `finished` counts the shares found empty, and starts at 0."""
    cdef Share* share = queue.shares
    if queue.workers == 1:
        task[0] = share.next
        share.next += 1
        return task[0] < share.stop
    while finished[0] < queue.workers:
        share = &queue.shares[(worker + finished[0]) % queue.workers]
        task[0] = __atomic_fetch_add(&share.next, 1, __ATOMIC_RELAXED)
        if task[0] < share.stop:
            return True
        finished[0] += 1
    return False
