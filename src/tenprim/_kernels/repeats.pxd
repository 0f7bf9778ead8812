"""Repeating each slice by a count of its own."""

from libc.string cimport memcpy

from tenprim._kernels.abi.moves cimport Repeats
from tenprim._kernels.blocks cimport copy_run, read
from tenprim._kernels.simd cimport *

cdef enum:
    MOST_STORES = 4  # that cost less than a mispredicted branch
    LONG_RUN = 256  # bytes, from which the library's copy is the quicker


cdef inline vector slice_at(vector like, const Repeats* job, bint fills) noexcept nogil:
    if not fills:
        return read(like, job.source, job.source_end - job.source)
    return reinterpret(like, load_quads(job.source, 0)) if job.run == 16 else broadcast(like, job.source)


cdef inline void repeat_briefly(vector like, Repeats* job, bint fills, int stores) noexcept nogil:
    """Up to a count that needs more, make as many stores for each, so that counts upset no branch.

    The next slice overwrites what was too much.
    """
    cdef Py_ssize_t step = VECTOR_BYTES if fills else job.run
    cdef size_t most = stores * (VECTOR_BYTES // job.run if fills else 1), count
    cdef vector value
    cdef int i
    while job.source < job.source_end:
        while job.at < job.length:
            count = job.counts[job.at]
            if count > most or job.out + stores * VECTOR_BYTES > job.out_end:
                return
            value = slice_at(like, job, fills)
            for i in range(stores):
                store(value, job.out + i * step)
            job.out += count * job.run
            job.source += job.run
            job.at += 1
        job.at = 0


cdef inline void repeat_one(vector like, Repeats* job, bint fills) noexcept nogil:
    cdef size_t count = min(<size_t>(job.counts[job.at] - job.made), <size_t>job.total)
    cdef char* end = job.out + min(<Py_ssize_t>count * job.run, job.out_end - job.out)
    cdef char* last = min(end, job.out_end - VECTOR_BYTES)
    cdef vector value
    if job.run <= VECTOR_BYTES and job.out < last:
        value = slice_at(like, job, fills)
        if fills:  # the rest are aligned
            store(value, job.out)
            job.out += VECTOR_BYTES - (<size_t>job.out % VECTOR_BYTES & -job.run)
        while job.out < last:
            store(value, job.out)
            job.out += VECTOR_BYTES if fills else job.run
    while job.out < end:
        if VECTOR_BYTES <= job.run < LONG_RUN:
            copy_run(job.out, job.source, job.run)
        else:
            memcpy(job.out, job.source, job.run)
        job.out += job.run
    job.out, job.made = end, 0
    job.source += job.run
    job.at = job.at + 1 if job.at + 1 < job.length else 0


cdef inline void repeat_slices(vector like, Repeats job, Py_ssize_t size) noexcept nogil:
    """Slices of a constant `size` fill a vector. With 0, a store holds one slice at most.

    Both ends are watched, as another thread may change the counts.
    """
    job.run = size or job.run
    # For twice the mean count, which few exceed.
    cdef double stores = 2.0 * job.total / job.length * (<double>size / VECTOR_BYTES if size else 1)
    cdef bint brief = job.run <= VECTOR_BYTES and stores <= 2 * MOST_STORES
    while job.out < job.out_end and job.source < job.source_end:
        if brief and not job.made:
            if stores <= 1:
                repeat_briefly(like, &job, size != 0, 1)
            elif stores <= 2:
                repeat_briefly(like, &job, size != 0, 2)
            else:
                repeat_briefly(like, &job, size != 0, MOST_STORES)
        if job.source < job.source_end:
            repeat_one(like, &job, size != 0)


cdef inline void repeat(const Repeats* job) noexcept nogil:
    if job.run == 1:
        repeat_slices(U8, job[0], 1)
    elif job.run == 2:
        repeat_slices(U16, job[0], 2)
    elif job.run == 4:
        repeat_slices(U32, job[0], 4)
    elif job.run == 8:
        repeat_slices(U64, job[0], 8)
    elif job.run == 16:
        repeat_slices(U8, job[0], 16)
    else:
        repeat_slices(U8, job[0], 0)
