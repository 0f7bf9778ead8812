"""The threads of the BLAS under SciPy's LAPACK, and how many of ours may call it at once.

MKL and OpenMP builds of OpenBLAS keep their limit per thread, so each worker sets its own. Others keep
one for the process, so overlapping calls share it: the lowest holds until the last has left. That goes
past threadpoolctl, which gives such a limit to the first Python thread that sets it. No Python code
runs in `enter` or `leave` once they count a call, so nothing can interrupt them.
"""

from libc.limits cimport INT_MAX

from tenprim._runtime.loading cimport allow_forks, defer_forks, wait_a_moment

import ctypes
import re

ctypedef int (*Getter)() noexcept nogil
ctypedef int (*Setter)(long threads) noexcept nogil

cdef enum Scope:
    UNKNOWN
    PROCESS
    THREAD
    THREAD_OVERRIDE  # the setter returns the old override, which may be none

cdef Scope scope = UNKNOWN
cdef Getter get_limit = NULL
cdef Setter set_limit = NULL
cdef int seats = INT_MAX  # for further callers
cdef list requests = []
cdef int users_limit = 0, our_limit = 0


cdef int find_controls(str extension) except -1:
    """Look among the libraries that an extension module links to, so NumPy's own BLAS is left alone."""
    global get_limit, scope, seats, set_limit
    library = ctypes.CDLL(extension)
    choices = [
        ("MKL_Get_Max_Threads", "MKL_Set_Num_Threads_Local", THREAD_OVERRIDE),
        ("flexiblas_get_num_threads", "flexiblas_set_num_threads", PROCESS),
        ("bli_thread_get_num_threads", "bli_thread_set_num_threads", PROCESS),
    ]
    for name in ("openblas", "scipy_openblas"):
        if hasattr(library, f"{name}_get_config"):
            if library[f"{name}_get_parallel"]() == 2:
                choices.append(("omp_get_max_threads", "omp_set_num_threads", THREAD))
            choices.append((f"{name}_get_num_threads", f"{name}_set_num_threads", PROCESS))
            # It has a buffer for each of so many callers, besides those of its own threads.
            config = ctypes.CFUNCTYPE(ctypes.c_char_p)((f"{name}_get_config", library))()
            seats = int((re.findall(rb"MAX_THREADS=(\d+)", config) or [1])[0])
    for getter, setter, kind in choices:
        if hasattr(library, getter) and hasattr(library, setter):
            get_limit = <Getter><size_t>ctypes.cast(library[getter], ctypes.c_void_p).value
            set_limit = <Setter><size_t>ctypes.cast(library[setter], ctypes.c_void_p).value
            scope = kind
            break
    return 0


cdef int apply_requests() except -1:
    global our_limit, users_limit
    if scope != PROCESS:
        return 0
    cdef int found = get_limit()
    if found != our_limit:
        users_limit = found
    our_limit = min(users_limit, <int>min(requests)) if requests else users_limit
    if our_limit != found:
        set_limit(our_limit)
    return 0


cdef int enter(int callers, int threads) except -1:
    """Returns how many of the callers may go in, each with so many of BLAS's threads. `leave` takes that."""
    global seats
    while True:
        defer_forks(True)
        if seats:
            break
        allow_forks()
        wait_a_moment()
    callers = min(callers, seats)
    seats -= callers
    requests.append(threads)
    apply_requests()
    return callers


cdef int leave(int callers, int threads) except -1:
    global seats
    seats += callers
    allow_forks()
    requests.remove(threads)
    return apply_requests()


cdef int limit_here(int threads) noexcept nogil:
    """Where the limit is per thread, lower this one's. Returns what `restore_here` takes."""
    cdef int before = get_limit() if scope >= THREAD else 0, override
    if before <= threads:
        return -1
    override = set_limit(threads)
    return override if scope == THREAD_OVERRIDE else before


cdef void restore_here(int before) noexcept nogil:
    if before >= 0:
        set_limit(before)
