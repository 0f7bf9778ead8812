"""The size of each call's OpenMP team."""

from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec

cdef extern from "omp.h" nogil:
    enum:
        omp_pause_soft
    int omp_get_num_procs()
    int omp_pause_resource_all(int kind)

# In nanoseconds of one thread's work.
cdef enum:
    SHARE_WHEN_AWAKE = 2000  # what pays for a thread that is still spinning
    SHARE_WHEN_ASLEEP = 30000  # and for one that must be woken
    STILL_AWAKE = 20000

MOST_THREADS = MAX_THREADS
cdef int process_limit = 1
cdef long long last_finish = 0


cdef long long now() noexcept nogil:
    cdef timespec time
    clock_gettime(CLOCK_MONOTONIC, &time)
    return time.tv_sec * 1000000000LL + time.tv_nsec


cdef int team_size(double nanoseconds, int limit) noexcept nogil:
    """Threads for a job of this length. A `limit` of 0 stands for the process's.

    Waking a thread takes longer than a middling job, so those get a team only when they come close
    after one another.
    """
    limit = limit or process_limit
    if limit == 1 or nanoseconds < 2 * SHARE_WHEN_AWAKE:
        return 1
    if nanoseconds < 2 * SHARE_WHEN_ASLEEP and now() - last_finish > STILL_AWAKE:
        return 1
    return <int>min(nanoseconds / SHARE_WHEN_AWAKE, <double>limit)


cdef void note_finish(double nanoseconds) noexcept nogil:
    global last_finish
    if nanoseconds >= 2 * SHARE_WHEN_AWAKE:
        last_finish = now()


def get_limit():
    return process_limit


def set_limit(int threads):
    global process_limit
    process_limit = threads


def available_cpus():
    """The size of the process's CPU affinity."""
    return omp_get_num_procs()


def dismiss():
    """End the calling thread's team. The next parallel loop starts a new one."""
    omp_pause_resource_all(omp_pause_soft)
