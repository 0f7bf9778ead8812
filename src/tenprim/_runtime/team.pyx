"""The size of each call's OpenMP team, and how its members share the work."""

from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec

cdef extern from "omp.h" nogil:
    enum:
        omp_pause_soft
    int omp_get_num_procs()
    int omp_pause_resource_all(int kind)

cdef extern from * nogil:
    """static _Thread_local int tp_thread_limit;"""
    int thread_limit "tp_thread_limit"
    enum:
        __ATOMIC_RELAXED
    Py_ssize_t __atomic_fetch_add(Py_ssize_t*, Py_ssize_t, int)

# In nanoseconds of one thread's work.
cdef enum:
    SHARE_WHEN_AWAKE = 3000  # what pays for a thread that is still spinning
    SHARE_WHEN_ASLEEP = 30000  # and for one that must be woken
    STILL_AWAKE = 20000
    LOT = 4000  # what a worker takes from the queue at once
    LATE = 50000  # a member that starts after this probably had to wait for a core

cdef enum:
    LONGEST_PAUSE = 64

MOST_THREADS = MAX_THREADS
cdef int process_limit = 1
# Only hints, so callers on other threads may race on them.
cdef long long last_finish = 0
cdef long long last_deal = 0
cdef long long[2] delays = [0, 0]  # of the last two teams' latest members, if they were late
cdef int pause = 1  # delays to wait before the next team; doubles while teams stay late
cdef bint backward = False


cdef long long now() noexcept nogil:
    cdef timespec time
    clock_gettime(CLOCK_MONOTONIC, &time)
    return time.tv_sec * 1000000000LL + time.tv_nsec


cpdef int limit_this_thread(int threads) noexcept nogil:
    """Override the process's limit for calls on this thread; 0 lifts that. Returns the old value."""
    global thread_limit
    threads, thread_limit = thread_limit, threads
    return threads


cdef long long expected_delay() noexcept nogil:
    """One late team may only have been asleep. Two in a row mean that the cores are taken."""
    global pause
    cdef long long delay = min(delays[0], delays[1])
    if delay and now() - last_deal > pause * delay:
        delays[0] = delay = 0
        pause = min(2 * pause, <int>LONGEST_PAUSE)
    return delay


cdef int team_size(double nanoseconds) noexcept nogil:
    """Threads for a job of this length.

    Waking a thread takes longer than a middling job, so those get a team only when they come close
    after one another. A job that would be over before its team arrived gets none.
    """
    if nanoseconds < 2 * SHARE_WHEN_AWAKE or nanoseconds < expected_delay():
        return 1
    cdef int limit = thread_limit or process_limit
    if limit == 1 or nanoseconds < 2 * SHARE_WHEN_ASLEEP and now() - last_finish > STILL_AWAKE:
        return 1
    return <int>min(nanoseconds / SHARE_WHEN_AWAKE, <double>limit)


cdef void note_finish(double nanoseconds) noexcept nogil:
    global last_finish
    if nanoseconds >= 2 * SHARE_WHEN_AWAKE:
        last_finish = now()


cdef void deal(Queue* queue, Py_ssize_t tasks, int workers, double nanoseconds) noexcept nogil:
    global backward, last_deal, pause
    cdef Py_ssize_t lots = max(<Py_ssize_t>(nanoseconds / (LOT * workers)), 1) * workers
    cdef Share* share
    cdef int worker
    queue.workers = workers
    if workers > 1:
        queue.dealt = last_deal = now()
        if not (delays[0] or delays[1]):
            pause = 1
        delays[1] = delays[0]
        delays[0] = 0
    queue.tasks = tasks
    queue.grain = 1 if tasks <= lots else (tasks + lots - 1) // lots
    if queue.grain > 1:
        tasks = (tasks + queue.grain - 1) // queue.grain
    if tasks > workers:
        backward = not backward
    queue.backward = backward
    for worker in range(workers):
        share = &queue.shares[worker]
        share.taken = 0
        share.start = queue.shares[worker - 1].stop if worker else 0
        share.stop = (tasks * (worker + 1) + workers - 1) // workers if workers > 1 else tasks


cdef bint renew(Queue* queue, Ticket* ticket) noexcept nogil:
    cdef Share* share = queue.shares
    cdef Py_ssize_t lot
    cdef long long delay = now() - queue.dealt if ticket.stop == 0 and queue.workers > 1 else 0
    if delay > LATE:
        delays[0] = delay
    # With one lot each, looking for more would only pull cache lines between cores.
    cdef int shares = queue.workers if queue.tasks > queue.grain * queue.workers else 1
    while ticket.finished < shares:
        share = &queue.shares[(ticket.worker + ticket.finished) % queue.workers]
        if shares == 1:
            lot = share.taken
            share.taken += 1
        else:
            lot = __atomic_fetch_add(&share.taken, 1, __ATOMIC_RELAXED)
        if lot < share.stop - share.start:
            lot = share.stop - 1 - lot if queue.backward else share.start + lot
            ticket.next = lot * queue.grain
            ticket.stop = min(ticket.next + queue.grain, queue.tasks)
            return True
        ticket.finished += 1
    return False


def get_limit():
    return process_limit


def set_limit(int threads):
    global process_limit
    process_limit = threads
    delays[0] = 0


def available_cpus():
    """The size of the process's CPU affinity."""
    return omp_get_num_procs()


def dismiss():
    """End the calling thread's team. The next parallel loop starts a new one."""
    omp_pause_resource_all(omp_pause_soft)
