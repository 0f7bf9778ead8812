"""What the processor offers, and the parallel driver: each call's team, and how it shares the work."""

from cython.parallel cimport prange
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec

from tenprim._runtime.memory cimport return_scratch, take_scratch
from tenprim._runtime.tuning cimport (
    ASK_AGAIN, LATE, LONG_CALL, LONGEST_PAUSE, LOT, MEMBERS_TO_A_SHARE, SHARE_WHEN_ASLEEP, SHARE_WHEN_AWAKE,
    SHORT_CALL, STILL_AWAKE, UNHELPED,
)

cdef extern from "omp.h" nogil:
    enum:
        omp_pause_soft
    int omp_get_num_procs()
    int omp_get_thread_num()
    int omp_pause_resource_all(int kind)

cdef extern from "<fenv.h>" nogil:
    ctypedef struct fenv_t:
        pass
    int fegetenv(fenv_t*)
    int fesetenv(const fenv_t*)

cdef extern from "<pthread.h>" nogil:
    ctypedef struct pthread_t:
        pass
    ctypedef struct pthread_attr_t:
        pass
    ctypedef struct pthread_mutex_t:
        pass
    int pthread_attr_init(pthread_attr_t*)
    int pthread_attr_setstacksize(pthread_attr_t*, size_t)
    int pthread_create(pthread_t*, const pthread_attr_t*, void* (*)(void*) noexcept nogil, void*)
    int pthread_join(pthread_t, void**)
    int pthread_mutex_init(pthread_mutex_t*, const void*)
    int pthread_mutex_lock(pthread_mutex_t*)
    int pthread_mutex_unlock(pthread_mutex_t*)

cdef extern from * nogil:
    """
    static _Thread_local int tp_thread_limit, tp_started;
    static _Thread_local long long tp_refused_at;
    extern void kmp_set_blocktime(int) __attribute__((weak));
    """
    int thread_limit "tp_thread_limit"
    int started "tp_started"  # threads that OpenMP keeps for this one
    long long refused_at "tp_refused_at"  # when the system last had no room for more
    void (*kmp_set_blocktime)(int milliseconds) noexcept  # NULL unless the runtime is LLVM's or Intel's
    enum:
        __ATOMIC_RELAXED
    Py_ssize_t __atomic_load_n(Py_ssize_t*, int)
    Py_ssize_t __atomic_fetch_add(Py_ssize_t*, Py_ssize_t, int)

cdef extern from * nogil:
    """
    #ifdef __linux__
    #include <sched.h>
    #else
    typedef int cpu_set_t;
    #define sched_getcpu() -1
    #define sched_getaffinity(...) -1
    #define sched_setaffinity(...) -1
    #define CPU_COUNT(cores) 0
    #define CPU_CLR(core, cores)
    #endif
    """
    ctypedef struct cpu_set_t:
        pass
    int sched_getcpu()
    int sched_getaffinity(int thread, size_t size, cpu_set_t* cores)
    int sched_setaffinity(int thread, size_t size, const cpu_set_t* cores)
    int CPU_COUNT(const cpu_set_t* cores)
    void CPU_CLR(int core, cpu_set_t* cores)

MOST_THREADS = MAX_THREADS
cdef int process_limit = 1
cdef bint shortens_spinning = False
cdef pthread_attr_t as_openmp_starts_threads
pthread_attr_init(&as_openmp_starts_threads)
# Only hints, so callers on other threads may race on them.
cdef long long last_finish = 0
cdef long long last_deal = 0
cdef long long[2] delays = [0, 0]  # of the last two teams' latest members, if they were late
cdef int pause = 1  # delays to wait before the next team; doubles while teams stay late
cdef bint backward = False

cdef extern from *:
    """
    #ifdef __x86_64__
    #include <cpuid.h>
    #define TP_HAS(feature) __builtin_cpu_supports(feature)
    #define tp_cpuid __get_cpuid
    #else
    #define TP_HAS(feature) 0
    #define tp_cpuid(...) 0
    #endif
    """
    bint cpuid "tp_cpuid"(unsigned leaf, unsigned* eax, unsigned* ebx, unsigned* ecx, unsigned* edx)
    # The compiler's -mavx2 allows these older instructions too.
    const bint SSE3 '(TP_HAS("sse3") && TP_HAS("ssse3"))'
    const bint SSE4 '(TP_HAS("sse4.1") && TP_HAS("sse4.2") && TP_HAS("popcnt"))'
    const bint AVX 'TP_HAS("avx")'
    const bint AVX2 'TP_HAS("avx2")'
    const bint FMA 'TP_HAS("fma")'
    const bint BMI 'TP_HAS("bmi")'
    const bint BMI2 'TP_HAS("bmi2")'
    const bint AVX512F 'TP_HAS("avx512f")'
    const bint AVX512VL 'TP_HAS("avx512vl")'
    const bint AVX512BW 'TP_HAS("avx512bw")'
    const bint AVX512DQ 'TP_HAS("avx512dq")'


cdef bint has_f16c() noexcept:
    """Older compilers do not know its name, so its bit is read."""
    cdef unsigned eax = 0, ebx = 0, ecx = 0, edx = 0
    return AVX and cpuid(1, &eax, &ebx, &ecx, &edx) and ecx >> 29 & 1


def processor_features() -> set[str]:
    """The compiler's -m flags whose code can run here, among those that the kernels are built with."""
    usable = {
        "avx2": SSE3 and SSE4 and AVX and AVX2, "fma": FMA, "f16c": has_f16c(), "bmi": BMI, "bmi2": BMI2,
        "avx512f": AVX512F, "avx512vl": AVX512VL, "avx512bw": AVX512BW, "avx512dq": AVX512DQ,
    }
    return {name for name in usable if usable[name]}


cdef long long now() noexcept nogil:
    cdef timespec time
    clock_gettime(CLOCK_MONOTONIC, &time)
    return time.tv_sec * 1000000000LL + time.tv_nsec


cpdef int limit_this_thread(int threads) noexcept nogil:
    """Override the process's limit for calls on this thread; 0 lifts that. Returns the old value."""
    global thread_limit
    threads, thread_limit = thread_limit, threads
    return threads


cpdef int current_limit() noexcept nogil:
    return thread_limit or process_limit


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
    if nanoseconds < SHORT_CALL or nanoseconds < expected_delay():
        return 1
    cdef int limit = current_limit()
    cdef bint asleep = limit > 1 and now() - last_finish > STILL_AWAKE
    # Every member is woken, and waited for, even if the job has no task for it.
    if nanoseconds < (2 + started / MEMBERS_TO_A_SHARE) * (SHARE_WHEN_ASLEEP if asleep else SHARE_WHEN_AWAKE):
        return 1
    return <int>min(nanoseconds / SHARE_WHEN_AWAKE, <double>limit)


cdef void* wait_for(void* gate) noexcept nogil:
    pthread_mutex_lock(<pthread_mutex_t*>gate)
    pthread_mutex_unlock(<pthread_mutex_t*>gate)
    return NULL


cdef int room_for_threads(int wanted) noexcept nogil:
    """How many the system lets us start at once."""
    cdef pthread_t[MAX_THREADS] threads
    cdef pthread_mutex_t gate
    cdef int count = 0, i
    pthread_mutex_init(&gate, NULL)
    pthread_mutex_lock(&gate)
    while count < wanted and not pthread_create(&threads[count], &as_openmp_starts_threads, wait_for, &gate):
        count += 1
    pthread_mutex_unlock(&gate)
    for i in range(count):
        pthread_join(threads[i], NULL)
    return count


cdef int members_for(int workers) noexcept nogil:
    """OpenMP ends the threads that a smaller team leaves out, so a team shrinks only with the limit.

    It also ends the process if a thread cannot start, so that is tried first, with one to spare. Where
    room is short, the team takes half of it, and a member does the work of several.
    """
    global refused_at, started
    cdef int wanted = workers - started, room
    if wanted > 1 and (not refused_at or now() - refused_at > ASK_AGAIN):
        if kmp_set_blocktime and shortens_spinning:
            kmp_set_blocktime(1)
        room = room_for_threads(wanted)
        refused_at = now() if room < wanted else 0
        started = workers - 1 if room == wanted else max(started, (started + room) // 2)
    started = min(started, max(workers, process_limit) - 1)
    return started + 1


cdef void deal(Queue* queue, Py_ssize_t tasks, int workers, double nanoseconds) noexcept nogil:
    global backward, last_deal, pause
    cdef Py_ssize_t lots = max(<Py_ssize_t>(nanoseconds / (LOT * workers)), 1) * workers
    cdef Share* part
    cdef int worker
    queue.workers = workers
    if workers > 1:
        queue.dealt = last_deal = now()
        queue.core = sched_getcpu()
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
    queue.unhelped = <Py_ssize_t>(tasks * min(1.0 / (3 * workers), UNHELPED / max(nanoseconds, 1.0)))
    for worker in range(workers):
        part = &queue.shares[worker]
        part.taken = 0
        part.start = queue.shares[worker - 1].stop if worker else 0
        part.stop = (tasks * (worker + 1) + workers - 1) // workers if workers > 1 else tasks


cdef bint renew(Worker* worker) noexcept nogil:
    cdef Queue* queue = worker.queue
    cdef Share* part = queue.shares
    cdef Py_ssize_t lot
    cdef long long delay = now() - queue.dealt if worker.stop == 0 and queue.workers > 1 else 0
    if delay > LATE:
        delays[0] = delay
    # With one lot each, looking for more would only pull cache lines between cores.
    cdef int shares = queue.workers if queue.tasks > queue.grain * queue.workers else 1
    while worker.finished < shares:
        part = &queue.shares[(worker.number + worker.finished) % queue.workers]
        if shares == 1:
            lot = part.taken
            part.taken += 1
        elif worker.finished and (
            __atomic_load_n(&part.taken, __ATOMIC_RELAXED) + queue.unhelped >= part.stop - part.start
        ):
            lot = part.stop - part.start
        else:
            lot = __atomic_fetch_add(&part.taken, 1, __ATOMIC_RELAXED)
        if lot < part.stop - part.start:
            lot = part.stop - 1 - lot if queue.backward else part.start + lot
            worker.next = lot * queue.grain
            worker.stop = min(worker.next + queue.grain, queue.tasks)
            return True
        worker.finished += 1
    return False


cdef inline void take_part(const Team* team, Work work, void* plan, Queue* queue, int number) noexcept nogil:
    cdef Worker worker = Worker(number, team.scratch + number * team.worker_bytes, queue, 0, 0, 0)
    work(plan, &worker)


cdef void leave_core(int core, int workers) noexcept nogil:
    """In a VM, Linux may wake a member on its leader's core again and again, with others idle."""
    cdef cpu_set_t allowed, others
    if sched_getaffinity(0, sizeof(allowed), &allowed) == 0 and CPU_COUNT(&allowed) >= workers:
        others = allowed
        CPU_CLR(core, &others)
        sched_setaffinity(0, sizeof(others), &others)
        sched_setaffinity(0, sizeof(allowed), &allowed)


cdef void take_part_as_member(
    const Team* team, Work work, void* plan, Queue* queue, int number, const fenv_t* callers
) noexcept nogil:
    """In the caller's floating-point mode, which may flush subnormals."""
    cdef fenv_t own
    if number:
        if sched_getcpu() == queue.core and omp_get_thread_num():
            leave_core(queue.core, queue.workers)
        fegetenv(&own)
        fesetenv(callers)
    take_part(team, work, plan, queue, number)
    if number:
        fesetenv(&own)


cdef void share(const Team* team, Work work, void* plan, Py_ssize_t tasks, double nanoseconds) noexcept nogil:
    """One round of tasks, all of which are done when it returns."""
    cdef Queue queue
    cdef fenv_t mode
    cdef int workers = min(team.size, tasks), members, number
    if workers <= 1:
        deal(&queue, tasks, 1, nanoseconds)
        take_part(team, work, plan, &queue, 0)
        return
    members = members_for(workers)
    fegetenv(&mode)
    deal(&queue, tasks, workers, nanoseconds)
    for number in prange(workers, num_threads=members, schedule="static", chunksize=1):
        take_part_as_member(team, work, plan, &queue, number, &mode)


cdef int run_rounds(
    Lead lead, void* plan, int threads, double nanoseconds, Py_ssize_t worker_bytes, Py_ssize_t shared_bytes
) except -1:
    """Run a job with scratch space, and without the GIL unless it is short."""
    global last_finish
    cdef Py_ssize_t size = threads * worker_bytes + shared_bytes
    cdef Team team = Team(threads, NULL, worker_bytes)
    if size:
        team.scratch = take_scratch(size)
    if threads == 1 and nanoseconds < LONG_CALL:
        lead(plan, &team)
    else:
        with nogil:
            lead(plan, &team)
    if nanoseconds >= SHORT_CALL:
        last_finish = now()
    if size:
        return_scratch(team.scratch)
    return 0


cdef struct Round:
    Work work
    void* plan
    Py_ssize_t tasks
    double nanoseconds


cdef void lead_one_round(const Round* only, const Team* team) noexcept nogil:
    share(team, only.work, only.plan, only.tasks, only.nanoseconds)


cdef int run_tasks(
    Work work, void* plan, Py_ssize_t tasks, int threads, double nanoseconds, Py_ssize_t worker_bytes
) except -1:
    """As `run_rounds`, for one round. `threads` is at most what `team_size` gave."""
    cdef Round only = Round(work, plan, tasks, nanoseconds)
    return run_rounds(<Lead>lead_one_round, &only, max(min(threads, tasks), 1), nanoseconds, worker_bytes, 0)


def configure(size_t stack_bytes, bint brief_spin):
    """0 bytes leaves the system's default."""
    global shortens_spinning
    shortens_spinning = brief_spin
    if stack_bytes:
        pthread_attr_setstacksize(&as_openmp_starts_threads, stack_bytes)


def set_lowest_limit(limits, int default):
    """In one step, which no other thread can come between."""
    global process_limit
    process_limit = min(limits, default=default)
    delays[0] = 0


def available_cpus() -> int:
    """The size of the process's CPU affinity."""
    return omp_get_num_procs()


def dismiss():
    """End the calling thread's team. The next parallel loop starts a new one."""
    global started
    started = 0
    omp_pause_resource_all(omp_pause_soft)
